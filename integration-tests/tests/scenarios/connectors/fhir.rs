use heptad_integration_tests::{HttpServer, Message, Site};
use serde_json::{Value, json};

use super::{assert_has, running, states_are, to_link, wait_for_file};

const AUTHORITY: &str = "fhir: { zone: UTC, authorities: { EXAMPLE: 'https://example.org/mrn' } }";

fn outcome(words: &str) -> Value {
    json!({ "resourceType": "OperationOutcome", "issue": [{ "severity": "error", "code": "invalid", "diagnostics": words }] })
}

fn answer(response: Value) -> Vec<u8> {
    json!({ "resourceType": "Bundle", "type": "transaction-response", "entry": [{ "response": response }] })
        .to_string()
        .into()
}

#[tokio::test]
async fn a_link_posts_bundles_and_parks_what_the_server_refuses_in_any_way() {
    let server = HttpServer::start(|number, _| match number {
        0 => ("200 OK", answer(json!({ "status": "503 Service Unavailable" }))),
        2 => ("422 Unprocessable Entity", outcome("no such ward").to_string().into()),
        3 => {
            ("200 OK", answer(json!({ "status": "409 Conflict", "outcome": outcome("two patients match") })))
        }
        4 => ("200 OK", b"<h1>Sign in</h1>".to_vec()),
        _ => ("200 OK", answer(json!({ "status": "201 Created" }))),
    })
    .await;
    let link = to_link(&format!("http: {{ url: 'http://{}/r4', format: fhir }}", server.address));
    let engine = running(&format!("{link}\n{AUTHORITY}")).await;
    let mut messages = Message::series("A", 5);
    messages.push(Message::adt("PART", "P1").with("DSC|MORE"));
    engine.drop_messages("in/a.hl7", &messages);
    states_are(&engine, &["delivered", "parked", "parked", "parked", "delivered", "parked"]).await;

    let requests = server.wait_for(6).await;
    assert_eq!(requests[0].body, requests[1].body, "a repeat has the same bytes");
    for header in ["content-type", "accept"] {
        assert_eq!(requests[0].headers[header], "application/fhir+json");
    }
    engine.write("first.hl7", &messages[0].0);
    assert_eq!(engine.run(&["fhir", "first.hl7"]).await.trim(), requests[0].body.text());
    assert_has(&requests[0].body.text(), &["https://example.org/mrn"]);
    assert_has(
        &engine.run(&["links", "parked", "out"]).await,
        &["no such ward", "two patients match", "not FHIR's JSON", "one part of a message"],
    );
}

#[tokio::test]
async fn the_step_and_the_function_give_the_commands_bundle_with_its_digits() {
    let engine = running(&format!(
        "{AUTHORITY}
sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ step: {{ folder: {{ path: out, name: step }} }}, script: {{ folder: {{ path: out, name: script }} }} }}
destinations:
  step: {{ link: step, transform: [{{ fhir: {{}} }}] }}
  script: {{ link: script, transform: [{{ script: \"const bundle = fhir(msg); bundle.language = msg.get('ZPI-1'); return bundle\" }}] }}"
    ))
    .await;
    let message = Message::oru("A", "P1").replacing("|139|", "|139.50|").with("ZPI|de");
    engine.write("a.hl7", &message.0);
    let bundle = engine.run(&["fhir", "a.hl7"]).await.trim().to_owned();
    assert_has(&bundle, &[r#""value":139.50"#]);
    engine.drop_messages("in/a.hl7", &[message]);
    wait_for_file(&engine.path("out/step"), bundle.as_bytes()).await;
    let extended = format!(r#"{},"language":"de"}}"#, bundle.strip_suffix('}').unwrap());
    wait_for_file(&engine.path("out/script"), extended.as_bytes()).await;

    let site = Site::new(&to_link("http: { url: 'http://localhost/', format: fhir, method: GET }"));
    assert_has(&site.refused(&["check"]).await, &["`fhir` is sent by POST"]);
}
