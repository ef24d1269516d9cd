//! Agents outside the engine, on the public API.

use heptad_client as client;
use heptad_integration_tests::{Service, free_address};
use heptad_proto::v1::agent_service_client::AgentServiceClient;
use heptad_proto::v1::*;
use tonic::{Code, Request};

use super::*;

fn with<T>(ticket: &str, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("heptad-ticket", ticket.parse().unwrap());
    request
}

fn write(record: &str, revision: u64, about: &str) -> WriteDocumentsRequest {
    let body =
        format!(r#"{{"resourceType": "AllergyIntolerance", "patient": {{"reference": "Patient/{about}"}}}}"#);
    let document =
        DocumentWrite { handler: "h".into(), source_id: "1".into(), body: Some(body), ..Default::default() };
    let positions = [("h".to_owned(), format!("after {revision}"))].into();
    WriteDocumentsRequest { record_id: record.into(), revision, documents: vec![document], positions }
}

#[tokio::test]
async fn a_ticket_reaches_only_subscribed_records_and_ends_with_its_agent() {
    let clinic = Clinic::start(FROM_TABLES).await;
    let secret = clinic.run(&["jobs", "register", "visitor"]).await;
    let (own, other) = (clinic.admit("P1", "visitor").await, clinic.admit("P2", "sync").await);
    let mut api = AgentServiceClient::new(client::channel(&clinic.config(), Service::Store).await.unwrap());
    let credentials = |secret: &str| GetTicketRequest { agent: "visitor".into(), secret: secret.into() };
    assert_eq!(api.get_ticket(credentials("wrong")).await.unwrap_err().code(), Code::Unauthenticated);
    let list = ListSubscribedRequest::default;
    assert_eq!(api.list_subscribed(list()).await.unwrap_err().code(), Code::Unauthenticated);

    let ticket = api.get_ticket(credentials(&secret)).await.unwrap().into_inner().ticket;
    let [listed] = &api.list_subscribed(with(&ticket, list())).await.unwrap().into_inner().records[..] else {
        panic!()
    };
    assert_eq!(listed.record.as_ref().unwrap().id, own);
    let read = ReadSubscriptionRequest { record_id: other.clone() };
    assert_eq!(api.read_subscription(with(&ticket, read)).await.unwrap_err().code(), Code::PermissionDenied);
    let read = ReadMessagesRequest { record_id: other.clone(), schema: "HL7".into(), after: 0 };
    assert_eq!(api.read_messages(with(&ticket, read)).await.unwrap_err().code(), Code::PermissionDenied);

    let revision = listed.subscription.as_ref().unwrap().revision;
    let mut half_valid = write(&own, revision, &own);
    half_valid.documents.push(DocumentWrite {
        handler: "h".into(),
        source_id: "unknown".into(),
        ..Default::default()
    });
    for (request, code) in [
        (write(&other, revision, &other), Code::PermissionDenied),
        (write(&own, revision, &other), Code::InvalidArgument),
        (half_valid, Code::InvalidArgument),
        (write(&own, revision, &own), Code::Ok),
        (write(&own, revision, &own), Code::Aborted),
    ] {
        let answer = api.write_documents(with(&ticket, request)).await;
        assert_eq!(answer.map_or_else(|status| status.code(), |_| Code::Ok), code);
    }
    assert_eq!(clinic.sql("select count(*) from heptad_document_versions").await, ["1"]);

    clinic.sql("update heptad_tickets set expires_at = now()").await;
    assert_eq!(api.list_subscribed(with(&ticket, list())).await.unwrap_err().code(), Code::Unauthenticated);
    let ticket = api.get_ticket(credentials(&secret)).await.unwrap().into_inner().ticket;
    clinic.run(&["jobs", "revoke", "visitor"]).await;
    assert_eq!(api.list_subscribed(with(&ticket, list())).await.unwrap_err().code(), Code::Unauthenticated);
    assert_eq!(api.get_ticket(credentials(&secret)).await.unwrap_err().code(), Code::Unauthenticated);

    clinic.run(&["jobs", "revoke", "sync"]).await;
    assert!(clinic.refused(&["jobs", "run", "sync"]).await.contains("is revoked"));
    clinic.run(&["jobs", "register", "sync"]).await;
    assert_eq!(clinic.sync().await, "");
}

#[tokio::test]
async fn the_example_agent_works_as_its_guide_says() {
    let clinic = Clinic::new(" {}").await;
    let address = free_address().to_string();
    clinic.spawn(&["store", "--listen", &address], &[]);
    clinic.ready(Service::Store).await;
    let secret = clinic.run(&["jobs", "register", "flu clinic"]).await;
    clinic.admit("100001", "flu clinic").await;

    let run_with = async |lot: &str| {
        clinic.write(
            "shots.csv",
            format!("id,patient,date,lot\n1,100001,2025-10-14,{lot}\n2,100002,2025-10-15,A7\n"),
        );
        let mut agent = Command::new(built("examples/flu_clinic"));
        agent
            .arg(format!("http://{address}"))
            .arg(clinic.path("shots.csv"))
            .env("HEPTAD_AGENT_SECRET", &secret);
        let output = Output::of(&mut agent).await;
        assert!(output.success, "{}", output.stderr);
        counts(&output.stdout.parse().unwrap())
    };
    assert_eq!(run_with("A7").await, "1 added");
    assert_eq!(run_with("A7").await, "1 unchanged");
    assert_eq!(run_with("B2").await, "1 updated");
    assert_eq!(clinic.chart("100001", "/lotNumber").await, ["B2"]);
}
