//! A FHIR R4 server: a search for the patient, then one for the patient's resources.

use heptad_config::agents::{Kind, Web};
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use super::web::{Paging, Service, parse_url};
use super::{Lookup, check_count};
use crate::SourceError::{self, Unusable};
use crate::fhir::Object;
use crate::{Answer, Content, Found, Refusal};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    resource_type: String,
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

    /// The resources of that type on all pages. A server may add others, such as warnings.
    async fn search(
        &self,
        resource_type: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Vec<Object>, SourceError> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{resource_type}", self.base.path().trim_end_matches('/')));
        url.query_pairs_mut().extend_pairs(parameters);
        let mut paging = Paging::from(url);
        let mut resources = Vec::new();
        while let Some(url) = &paging.url {
            let bundle = self.service.get::<Bundle>(url).await?.map(|page| page.content);
            let bundle = bundle.filter(|bundle| bundle.resource_type == "Bundle");
            let bundle = bundle.ok_or_else(|| {
                Unusable(format!("a search for {resource_type} gave no Bundle; is `url` the base?"))
            })?;
            let is_wanted =
                |resource: &Object| resource.get::<String>("resourceType").as_deref() == Some(resource_type);
            resources.extend(bundle.entry.into_iter().map(|entry| entry.resource).filter(is_wanted));
            check_count(resources.len())?;
            paging.turn(bundle.link.into_iter().find(|link| link.relation == "next").map(|link| link.url))?;
        }
        Ok(resources)
    }

    /// The server's id for the patient. A server may ignore a search parameter, so its answer is checked.
    async fn patient(&self, number: &str) -> Result<Option<String>, SourceError> {
        let token = format!("{}|{}", escape(&self.system), escape(number));
        let patients = self.search("Patient", &[("identifier", &token)]).await?;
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
        let statuses = [member("status"), member("verificationStatus")["coding"][0]["code"].clone()];
        if statuses.iter().any(|status| matches!(status.as_str(), Some("entered-in-error" | "cancelled"))) {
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
        let Some(patient) = self.patient(number).await? else { return Ok(()) };
        let (resource_type, category) = match self.kind {
            Kind::Labs => ("Observation", Some(("category", "laboratory"))),
            Kind::Allergies => ("AllergyIntolerance", None),
            Kind::Immunizations => ("Immunization", None),
        };
        let parameters = Vec::from_iter([("patient", &*patient)].into_iter().chain(category));
        for resource in self.search(resource_type, &parameters).await? {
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
