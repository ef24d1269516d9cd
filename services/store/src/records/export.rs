//! A record as a FHIR R4 Bundle.

use heptad_proto::v1::{GetRecordResponse, Record};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    resource_type: &'static str,
    r#type: &'static str,
    timestamp: jiff::Timestamp,
    entry: Vec<Entry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    full_url: String,
    resource: Box<RawValue>,
}

pub(super) fn bundle(view: &GetRecordResponse) -> String {
    let entry = |id: &str, resource: serde_json::Result<_>| Entry {
        full_url: format!("urn:uuid:{id}"),
        resource: resource.expect("it was made as JSON"),
    };
    let patient =
        view.record.iter().map(|record| entry(&record.id, to_raw_value(&patient(record, &view.merged))));
    let documents = (view.documents.iter())
        .map(|document| entry(&document.id, RawValue::from_string(document.versions[0].body.clone())));
    let bundle = Bundle {
        resource_type: "Bundle",
        r#type: "collection",
        timestamp: heptad_proto::time::timestamp(heptad_proto::time::now()).unwrap_or_default(),
        entry: patient.chain(documents).collect(),
    };
    serde_json::to_string_pretty(&bundle).expect("a bundle is plain data")
}

fn patient(record: &Record, merged: &[Record]) -> Value {
    let uses = [(record, "usual")].into_iter().chain(merged.iter().map(|prior| (prior, "old")));
    let identifiers = uses.flat_map(|(holder, usage)| {
        holder.identifiers.iter().map(move |identifier| {
            json!({ "use": usage, "value": identifier.value, "assigner": { "display": identifier.authority } })
        })
    });
    without_blanks(json!({
        "resourceType": "Patient",
        "id": record.id,
        "identifier": Vec::from_iter(identifiers),
        "name": [{ "family": record.family_name, "given": [record.given_name] }],
        "gender": record.sex,
        "birthDate": record.birth_date,
    }))
    .unwrap_or_default()
}

/// FHIR allows no empty text, list or object.
fn without_blanks(value: Value) -> Option<Value> {
    match value {
        Value::String(text) => (!text.is_empty()).then(|| text.into()),
        Value::Array(items) => {
            let items: Vec<Value> = items.into_iter().filter_map(without_blanks).collect();
            (!items.is_empty()).then(|| items.into())
        }
        Value::Object(members) => {
            let members: Map<String, Value> =
                members.into_iter().filter_map(|(key, value)| Some((key, without_blanks(value)?))).collect();
            (!members.is_empty()).then(|| members.into())
        }
        other => Some(other),
    }
}
