//! A FHIR R4 server: a search for the patient, then one for the patient's resources.

use heptad_config::agents::{Kind, Web};
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use super::web::{Paging, Service, parse_url};
use super::{Lookup, check_count};
use crate::SourceError::{self, Unusable};
use crate::fhir::{Object, is_withdrawal};
use crate::{Answer, Content, Found, Refusal};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    resource_type: String,
    total: Option<usize>,
    #[serde(default)]
    meta: Value,
    #[serde(default)]
    link: Vec<Link>,
    #[serde(default)]
    entry: Vec<Entry>,
}

#[derive(Deserialize)]
struct Link {
    relation: String,
    url: String,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    resource: Object,
}

impl Bundle {
    /// A server that searched only in part, or holds something back, says so in an OperationOutcome or a tag.
    fn admits_gaps(&self) -> bool {
        let is_gap = |issue: &Value| issue["severity"] != "information" || issue["code"] != "informational";
        let marks = ["tag", "security"].into_iter().flat_map(|key| self.meta[key].as_array()).flatten();
        marks.into_iter().any(|mark| matches!(mark["code"].as_str(), Some("SUBSETTED" | "REDACTED")))
            || self.entry.iter().any(|entry| match entry.resource.get::<String>("resourceType").as_deref() {
                Some("OperationOutcome") => {
                    entry.resource.get::<Vec<Value>>("issue").is_none_or(|issues| issues.iter().any(is_gap))
                }
                other => other.is_none(),
            })
    }
}

pub(super) struct FhirServer {
    service: Service,
    base: Url,
    system: String,
    kind: Kind,
}

impl FhirServer {
    pub fn new(settings: &Web, kind: Kind) -> Result<Self, SourceError> {
        Ok(Self {
            service: Service::new(settings, "application/fhir+json")?,
            base: parse_url(settings.url.expose())?,
            system: settings.system.clone().unwrap_or_default(),
            kind,
        })
    }

    /// The resources of that type on all pages. Turns `is_whole` off if the server says that they may not be all.
    async fn search(
        &self,
        resource_type: &str,
        parameters: &[(&str, &str)],
        is_whole: &mut bool,
    ) -> Result<Vec<Object>, SourceError> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{resource_type}", self.base.path().trim_end_matches('/')));
        url.query_pairs_mut().extend_pairs(parameters);
        let mut paging = Paging::from(url);
        let (mut resources, mut total) = (Vec::new(), 0);
        while let Some(url) = &paging.url {
            let page = self.service.get::<Bundle>(url).await?;
            *is_whole &= page.as_ref().is_some_and(|page| !page.is_partial && !page.content.admits_gaps());
            let bundle = page.map(|page| page.content);
            let bundle = bundle.filter(|bundle| bundle.resource_type == "Bundle");
            let bundle = bundle.ok_or_else(|| {
                Unusable(format!("a search for {resource_type} gave no Bundle; is `url` the base?"))
            })?;
            let is_wanted =
                |resource: &Object| resource.get::<String>("resourceType").as_deref() == Some(resource_type);
            resources.extend(bundle.entry.into_iter().map(|entry| entry.resource).filter(is_wanted));
            check_count(resources.len())?;
            total = total.max(bundle.total.unwrap_or(0));
            paging.turn(bundle.link.into_iter().find(|link| link.relation == "next").map(|link| link.url))?;
        }
        *is_whole &= resources.len() >= total;
        Ok(resources)
    }

    /// The server's id for the patient. A server may ignore a search parameter, so its answer is checked.
    async fn patient(&self, number: &str, is_whole: &mut bool) -> Result<Option<String>, SourceError> {
        let token = format!("{}|{}", escape(&self.system), escape(number));
        let patients = self.search("Patient", &[("identifier", &token)], is_whole).await?;
        let has_number = |patient: &Object| {
            let identifiers = patient.get::<Vec<Value>>("identifier").unwrap_or_default();
            identifiers.iter().any(|held| held["system"] == *self.system && held["value"] == *number)
        };
        match &patients[..] {
            [] => Ok(None),
            [patient] if has_number(patient) => Ok(patient.get("id")),
            [_] => Err(Unusable("the server's patient is not the record's".to_owned())),
            _ => Err(Unusable("the server has several patients for the record's number".to_owned())),
        }
    }

    fn read(&self, resource: Object, resource_type: &str, patient: &str) -> Result<Found, Refusal> {
        let id: String = resource.get("id").ok_or_else(|| Refusal::new("a resource has no `id`", ""))?;
        let member = |key| resource.get::<Value>(key).unwrap_or_default();
        let about = member(resource.patient_key());
        let about = about["reference"].as_str().and_then(|reference| reference.split("/_history/").next());
        let on_this_server = format!("{}/", self.base.as_str().trim_end_matches('/'));
        if about.map(|about| about.trim_start_matches(&on_this_server))
            != Some(&*format!("Patient/{patient}"))
        {
            return Err(Refusal::of_other_patient(&id));
        }
        let source = format!("{resource_type}/{id} at {}", self.service.origin());
        let verification = member("verificationStatus");
        let verifications =
            verification["coding"].as_array().into_iter().flatten().map(|coding| &coding["code"]);
        if verifications.chain([&member("status")]).any(|status| status.as_str().is_some_and(is_withdrawal)) {
            return Ok(Found::new(&id, Content::Withdrawn, source));
        }
        let required: &[&str] = match self.kind {
            Kind::Labs => &["status", "code"],
            Kind::Allergies => &[],
            Kind::Immunizations => &["status", "vaccineCode"],
        };
        if let Some(missing) = required.iter().find(|key| member(key).is_null()) {
            return Err(Refusal::new(format!("a resource has no `{missing}`"), &id));
        }
        // The server's own bookkeeping and rendering change when the content does not.
        let key = resource.patient_key();
        Ok(Found::new(
            &id,
            Content::Current(resource.without("id").without("meta").without("text").without(key)),
            source,
        ))
    }
}

#[tonic::async_trait]
impl Lookup for FhirServer {
    async fn find(&self, number: &str, answer: &mut Answer) -> Result<(), SourceError> {
        let Some(patient) = self.patient(number, &mut answer.archive_missing).await? else { return Ok(()) };
        let (resource_type, category) = match self.kind {
            Kind::Labs => ("Observation", Some(("category", "laboratory"))),
            Kind::Allergies => ("AllergyIntolerance", None),
            Kind::Immunizations => ("Immunization", None),
        };
        let parameters = Vec::from_iter([("patient", &*patient)].into_iter().chain(category));
        for resource in self.search(resource_type, &parameters, &mut answer.archive_missing).await? {
            answer.add(self.read(resource, resource_type, &patient));
        }
        Ok(())
    }
}

/// In a search, a comma means "or".
fn escape(text: &str) -> String {
    ['\\', ',', '|', '$']
        .into_iter()
        .fold(text.to_owned(), |text, mark| text.replace(mark, &format!("\\{mark}")))
}
