use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Object;
use super::json::Json;

/// A code of one coding system.
#[derive(Debug, Clone, Default)]
pub struct Coding {
    /// Such as `2951-2`.
    pub code: String,
    /// What the code means, in words.
    pub display: String,
    /// A URI, or a name such as `LN`, `LOINC` or a sender's own.
    pub system: String,
}

/// A CodeableConcept.
#[derive(Debug, Clone, Default)]
pub struct Concept {
    /// The same thing in each coding system.
    pub codings: Vec<Coding>,
    /// Default: the first display, or else the first code.
    pub text: String,
}

impl Concept {
    /// With one coding.
    pub fn coded(code: &str, display: &str, system: &str) -> Self {
        let coding = Coding { code: code.to_owned(), display: display.to_owned(), system: system.to_owned() };
        Self { codings: vec![coding], text: String::new() }
    }

    /// With words and no code.
    pub fn text(text: &str) -> Self {
        Self { codings: Vec::new(), text: text.to_owned() }
    }

    /// Empty when it says nothing at all.
    pub fn label(&self) -> &str {
        let displays = self.codings.iter().map(|coding| &coding.display);
        let codes = self.codings.iter().map(|coding| &coding.code);
        let mut labels = [&self.text].into_iter().chain(displays).chain(codes).map(|label| label.trim());
        labels.find(|label| !label.is_empty()).unwrap_or_default()
    }

    /// What it is known by when only its wording changes.
    pub fn key(&self) -> String {
        let code = self.codings.iter().map(|coding| coding.code.trim()).find(|code| !code.is_empty());
        code.map_or_else(|| self.label().to_lowercase(), str::to_owned)
    }

    pub(crate) fn to_object(&self) -> Object {
        let coding = |coding: &Coding| {
            Object::new()
                .text("system", &system_uri(coding.system.trim()))
                .text("code", &Vec::from_iter(coding.code.split_whitespace()).join(" "))
                .text("display", &coding.display)
        };
        let codings = self.codings.iter().filter(|coding| !coding.code.trim().is_empty()).map(coding);
        Object::new().list("coding", codings).text("text", self.label())
    }

    /// For a member that FHIR requires.
    pub(crate) fn to_required_object(&self) -> Object {
        if self.label().is_empty() { absent() } else { self.to_object() }
    }
}

/// Stands in for a concept that FHIR requires.
pub(crate) fn absent() -> Object {
    term("data-absent-reason", "unknown")
}

/// A concept from one of FHIR's own code systems. Neither name may be empty.
pub(crate) fn term(system: &str, code: &str) -> Object {
    Object::new().write_member("coding", |json| {
        json.push_str(r#"[{"code":"#);
        code.write(json);
        json.extend([r#","system":"http://terminology.hl7.org/CodeSystem/"#, system, r#""}]"#]);
    })
}

pub(crate) fn system_uri(name: &str) -> String {
    if name.contains(':') && !name.contains(char::is_whitespace) {
        return name.to_owned();
    }
    let known = match name.to_uppercase().replace([' ', '-'], "").as_str() {
        "" => "",
        "LN" | "LOINC" => "http://loinc.org",
        "SCT" | "SNOMED" | "SNOMEDCT" => "http://snomed.info/sct",
        "CVX" => "http://hl7.org/fhir/sid/cvx",
        "NDC" => "http://hl7.org/fhir/sid/ndc",
        "RXNORM" | "RXN" => "http://www.nlm.nih.gov/research/umls/rxnorm",
        "UNII" => "http://fdasis.nlm.nih.gov",
        "CPT" | "C4" => "http://www.ama-assn.org/go/cpt",
        "UCUM" => "http://unitsofmeasure.org",
        _ => return format!("urn:heptad:coding-system:{}", utf8_percent_encode(name, NON_ALPHANUMERIC)),
    };
    known.to_owned()
}
