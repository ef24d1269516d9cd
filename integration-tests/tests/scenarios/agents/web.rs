//! Web services, played by a server that shares no code with the engine.

use std::sync::Arc;

use heptad_integration_tests::{HttpRequest, HttpServer};
use serde_json::json;

use super::*;

type Reply = (&'static str, Vec<u8>);

fn ok(body: Value) -> Reply {
    ("200 OK", body.to_string().into_bytes())
}

fn bundle(resources: Vec<Value>, next: Option<String>) -> Reply {
    let entries = Vec::from_iter(resources.into_iter().map(|resource| json!({ "resource": resource })));
    let links = Vec::from_iter(next.map(|url| json!({ "relation": "next", "url": url })));
    ok(json!({ "resourceType": "Bundle", "type": "searchset", "link": links, "entry": entries }))
}

/// Knows P1 as `a1`, and gives that patient for P2 as well. In stage 1, one result is corrected and one withdrawn.
fn fhir_server(stage: usize, nth: usize, request: &HttpRequest) -> Reply {
    let observation = |id: &str, patient: &str, status: &str, value: usize| {
        json!({ "resourceType": "Observation", "id": id, "meta": { "versionId": nth.to_string() }, "status": status,
            "code": { "text": id }, "subject": { "reference": format!("Patient/{patient}") }, "valueQuantity": { "value": value } })
    };
    let patient = json!({ "reference": "Patient/a1" });
    let (target, credential) = (request.line.split(' ').nth(1).unwrap(), &*request.headers["authorization"]);
    match target {
        "/token" if credential == "Basic aGVwdGFkOnNlY3JldA==" => {
            ok(json!({ "access_token": format!("t{stage}") }))
        }
        _ if credential != format!("Bearer t{stage}") || nth == 4 => ("401 Unauthorized", vec![]),
        _ if nth == 2 => ("429 Too Many Requests\r\nRetry-After: 1", vec![]),
        "/r4/Patient?identifier=urn%3Amrn%7CP1" | "/r4/Patient?identifier=urn%3Amrn%7CP2" => {
            let identifiers = json!([{ "system": "urn:mrn", "value": "P1" }]);
            bundle(vec![json!({ "resourceType": "Patient", "id": "a1", "identifier": identifiers })], None)
        }
        "/r4/Observation?patient=a1&category=laboratory" => {
            let next = format!("http://{}/r4?page=2", request.headers["host"]);
            bundle(
                vec![observation("o1", "a1", "final", 140 + stage), observation("o2", "b2", "final", 9)],
                Some(next),
            )
        }
        "/r4?page=2" => bundle(vec![observation("o3", "a1", ["final", "entered-in-error"][stage], 4)], None),
        "/r4/AllergyIntolerance?patient=a1" => {
            bundle(vec![json!({ "resourceType": "AllergyIntolerance", "id": "x", "patient": patient })], None)
        }
        "/r4/Immunization?patient=a1" => {
            let shot = json!({ "resourceType": "Immunization", "id": "x", "patient": patient, "status": "completed",
                "vaccineCode": { "text": "Influenza" }, "occurrenceDateTime": "2025-10-14" });
            bundle(vec![shot], None)
        }
        _ => ("404 Not Found", vec![]),
    }
}

#[tokio::test]
async fn a_fhir_server_is_paged_through_with_oauth_and_strangers_are_refused() {
    let stage = Arc::new(AtomicUsize::new(0));
    let served = stage.clone();
    let server =
        HttpServer::start(move |nth, request| fhir_server(served.load(Ordering::Relaxed), nth, request))
            .await;
    let address = server.address;
    let auth = format!(
        "{{ oauth: {{ token_url: 'http://{address}/token', client_id: heptad, client_secret: secret }} }}"
    );
    let handler = |kind| {
        format!(
            "\n      - {kind}: {{ authority: EXAMPLE, fhir: {{ url: 'http://{address}/r4/', system: 'urn:mrn', auth: {auth} }} }}"
        )
    };
    let handlers = ["labs", "allergies", "immunizations"].map(handler).concat();
    let clinic = Clinic::start(&format!("\n  sync:\n    retries: 0\n    handlers:{handlers}")).await;
    clinic.admit("P1", "sync").await;
    let run = clinic.json(&["jobs", "run", "sync"]).await;
    assert_eq!(
        (&*counts(&run), &*reasons(&run)),
        ("4 added, 1 failed", "a document's patient is not the record's")
    );
    assert!(run["seconds"].as_f64().unwrap() >= 1.0, "Retry-After was not honoured");
    clinic.validate(&["P1"]).await;

    stage.store(1, Ordering::Relaxed);
    clinic.admit("P2", "sync").await;
    assert_eq!(clinic.sync().await, "1 updated, 2 unchanged, 1 archived, 4 failed");
    assert_eq!(clinic.chart("P1", VALUE).await, ["141"]);
    assert!(clinic.chart("P2", "/resourceType").await.is_empty());
}

#[tokio::test]
async fn mapped_json_is_retried_and_one_patient_s_failure_holds_up_no_other() {
    let elsewhere = HttpServer::start(|_, _| ok(json!({ "data": [] }))).await;
    let (away, first_time) = (elsewhere.address, AtomicUsize::new(0));
    let server = HttpServer::start(move |_, request| {
        let item = |id: u32, time: &str| json!({ "id": id, "test": { "names": ["Sodium"] }, "value": 130 + id, "time": time });
        match request.line.split(' ').nth(1).unwrap() {
            _ if request.headers.get("x-key").is_none_or(|key| key != "k") => ("403 Forbidden", vec![]),
            "/labs/A%2F1" if first_time.fetch_add(1, Ordering::Relaxed) == 0 => ("503 Unavailable", vec![]),
            "/labs/A%2F1" => ok(json!({ "data": [item(1, "2026-01-05")], "more": "/labs/next" })),
            "/labs/next" => ok(json!({ "data": [item(2, "20260106"), item(3, "01/02/2026")], "more": null })),
            "/labs/DOWN" => ("500 Oops", vec![]),
            "/labs/AWAY" => ok(json!({ "data": [item(4, "")], "more": format!("http://{away}/") })),
            "/shots?mrn=A%2F1" => ("200 OK\r\nLink: </shots?page=2>; rel=\"next\"", b"[]".to_vec()),
            "/shots?page=2" => ok(json!([{ "id": "s", "patient": "A/1", "code": "88", "system": "CVX" }])),
            _ => ("404 Not Found", vec![]),
        }
    })
    .await;
    let address = server.address;
    let clinic = Clinic::start(&format!(
        "
  sync:
    handlers:
      - labs:
          authority: EXAMPLE
          json:
            url: http://{address}/labs/{{patient}}
            headers: {{ X-Key: k }}
            items: data
            next: more
            fields: {{ display: test.names.0 }}
      - immunizations: {{ authority: EXAMPLE, json: {{ url: 'http://{address}/shots?mrn={{patient}}', headers: {{ X-Key: k }} }} }}"
    ))
    .await;
    for number in ["DOWN", "AWAY", "UNKNOWN", "A/1"] {
        clinic.admit(number, "sync").await;
    }
    let run = clinic.json(&["jobs", "run", "sync"]).await;
    assert_eq!(counts(&run), "3 added, 3 failed");
    assert!(["500", "same server", "ISO 8601"].iter().all(|cause| reasons(&run).contains(cause)), "{run}");
    assert_eq!(clinic.chart("A/1", VALUE).await, ["131", "132"]);
    elsewhere.wait_for(0).await;
    clinic.validate(&["A/1"]).await;
    assert!(!clinic.logs().contains("DOWN"));
}

#[tokio::test]
async fn a_partial_answer_archives_nothing() {
    let stage = Arc::new(AtomicUsize::new(0));
    let server = HttpServer::start({
        let stage = stage.clone();
        move |_, _| {
            let item = |id| json!({ "id": id, "code": "NA", "value": id });
            match stage.load(Ordering::Relaxed) {
                0 => ok(json!({ "data": [item(1), item(2)] })),
                1 => ok(json!({ "data": [item(1)], "total": 2 })),
                2 => ok(json!({ "data": [item(1)], "meta": { "has_more": true } })),
                3 => ("206 Partial Content", ok(json!({ "data": [item(1)] })).1),
                _ => ok(json!({ "data": [item(1)], "total": 1 })),
            }
        }
    })
    .await;
    let source = format!("json: {{ url: 'http://{}/{{patient}}', items: data }}", server.address);
    let agents = format!(
        "\n  sync: {{ handlers: [labs: {{ authority: EXAMPLE, archive_missing: true, {source} }}] }}"
    );
    let clinic = Clinic::start(&agents).await;
    clinic.admit("P1", "sync").await;
    for expected in ["2 added", "1 unchanged", "1 unchanged", "1 unchanged", "1 unchanged, 1 archived"] {
        assert_eq!(clinic.sync().await, expected);
        stage.fetch_add(1, Ordering::Relaxed);
    }
}
