//! The URIs of assigning authorities and coding systems.

use std::borrow::Cow;

use heptad_hl7::identity::Authority;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Settings;
use crate::types::system_uri;

pub(crate) const SSN: &str = "http://hl7.org/fhir/sid/us-ssn";
const NPI: &str = "http://hl7.org/fhir/sid/us-npi";
const IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Names of table 0396 beyond those that the agents know.
const CODING_SYSTEMS: &[(&[&str], &str)] = &[
    (&["I9", "I9C", "I9CDX", "I9CP", "ICD9", "ICD9CM"], "http://hl7.org/fhir/sid/icd-9-cm"),
    (&["I10", "ICD10"], "http://hl7.org/fhir/sid/icd-10"),
    (&["I10C", "ICD10CM"], "http://hl7.org/fhir/sid/icd-10-cm"),
    (&["I10P", "ICD10PCS"], "http://www.cms.gov/Medicare/Coding/ICD10"),
    (&["CPT4"], "http://www.ama-assn.org/go/cpt"),
    (&["HCPCS", "HPC"], "https://www.cms.gov/Medicare/Coding/HCPCSReleaseCodeSets"),
    (&["MVX"], "http://hl7.org/fhir/sid/mvx"),
    (&["NCIT"], "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl"),
    (&["CDCREC"], "urn:oid:2.16.840.1.113883.6.238"),
    (&["WC", "ATC"], "http://www.whocc.no/atc"),
    (&["DCM"], "http://dicom.nema.org/resources/ontology/DCM"),
    (&["MDC"], "urn:iso:std:iso:11073:10101"),
    (&["ISO639", "ISO6391"], "urn:ietf:bcp:47"),
    (&["ISO3166", "ISO31661"], "urn:iso:std:iso:3166"),
    (&["NULLFL"], "http://terminology.hl7.org/CodeSystem/v3-NullFlavor"),
];

pub(crate) fn is_uri(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    text.split_once(':').is_some_and(|(scheme, rest)| is_scheme(scheme) && !rest.is_empty())
        && !text.contains(char::is_whitespace)
}

/// An OID, a UUID or a URI, as a URI.
pub(crate) fn universal(id: &str) -> Option<String> {
    let is_number = |arc: &str| !arc.is_empty() && arc.bytes().all(|byte| byte.is_ascii_digit());
    if ["0.", "1.", "2."].iter().any(|root| id.starts_with(root)) && id.split('.').all(is_number) {
        Some(format!("urn:oid:{id}"))
    } else if let Some(uuid) = uuid::Uuid::try_parse(id).ok().filter(|_| id.contains('-')) {
        Some(uuid.urn().to_string())
    } else {
        (is_uri(id) && (id.contains("://") || id.starts_with("urn:"))).then(|| id.to_owned())
    }
}

/// A URI of our own for something that has only a local name.
pub(crate) fn local(what: &str, name: &str, kind: &str) -> String {
    let (name, colon) = (name.to_uppercase(), if kind.is_empty() { "" } else { ":" });
    let [name, kind] = [&*name, kind].map(|part| utf8_percent_encode(part, IN_A_NAME));
    ["urn:heptad:", what, ":"].into_iter().chain(name).chain([colon]).chain(kind).collect()
}

/// What decides whether two authorities are one: two with different OIDs may share a name.
pub(crate) fn name_of(authority: &Authority) -> &str {
    if authority.universal_id.is_empty() { &authority.name } else { &authority.universal_id }
}

/// The system of an authority's numbers of one type, whatever else it numbers.
pub(crate) fn series(authority: &Authority, kind: &str) -> String {
    local("authority", name_of(authority), if matches!(kind, "MR" | "MRN") { "" } else { kind })
}

impl Settings {
    /// What the site calls the system of these numbers.
    pub(crate) fn named_authority(&self, authority: &Authority, kind: &str) -> Option<&str> {
        self.named_series(authority, kind).or_else(|| self.authorities.get(name_of(authority)))
    }

    pub(crate) fn named_series(&self, authority: &Authority, kind: &str) -> Option<&str> {
        let kind = if matches!(kind, "" | "MRN") { "MR" } else { kind };
        self.authorities.get(&format!("{}^{kind}", name_of(authority)))
    }

    /// The system of numbers of this type (table 0203) from this authority.
    pub(crate) fn authority(&self, authority: &Authority, kind: &str) -> String {
        let well_known = match (name_of(authority), kind) {
            ("NPI", _) | (_, "NPI") => Some(NPI),
            ("SSA" | "USSSA" | "SSN", "SS" | "") => Some(SSN),
            _ => None,
        };
        (self.named_authority(authority, kind).or(well_known).map(str::to_owned))
            .or_else(|| universal(name_of(authority)))
            .unwrap_or_else(|| series(authority, kind))
    }

    /// Empty for an empty name.
    pub(crate) fn coding_system(&self, name: &str) -> Cow<'_, str> {
        if name.is_empty() {
            return "".into();
        }
        let bare = name.to_uppercase().replace([' ', '-', '_'], "");
        let known = || CODING_SYSTEMS.iter().find(|(names, _)| names.contains(&&*bare)).map(|(_, uri)| *uri);
        if let Some(uri) = self.coding_systems.get(name).or_else(known) {
            return uri.into();
        }
        match bare.strip_prefix("HL7") {
            Some(table) if table.len() == 4 && table.bytes().all(|byte| byte.is_ascii_digit()) => {
                format!("http://terminology.hl7.org/CodeSystem/v2-{table}").into()
            }
            _ => universal(name).unwrap_or_else(|| system_uri(name)).into(),
        }
    }
}
