//! HTTP links, against a server that shares no code with the engine.

use heptad_integration_tests::{HttpServer, Service};

use super::*;

#[tokio::test]
async fn statuses_retry_or_park_and_a_repeat_carries_the_same_key() {
    let api = HttpServer::start(|nth, request| match nth {
        0 => ("503 Unavailable", vec![]),
        1 => ("500 Oops", vec![]),
        2 => ("307 Moved\r\nLocation: /elsewhere", vec![]),
        4 => ("422 Unprocessable", b"no such ward".to_vec()),
        5 => ("200 OK", request.body.ack("AE").0),
        6 => ("409 Conflict", vec![]),
        7 => ("429 Slow down\r\nRetry-After: 600", vec![]),
        _ => ("202 Accepted", vec![]),
    })
    .await;
    let json = HttpServer::start(|_, _| ("200 OK", b"{}".to_vec())).await;
    let settings = "headers: { Authorization: 'Bearer ${TOKEN}' }, on_status: { 409: retry }";
    let links = [
        ("api", format!("http: {{ url: 'http://{}/hl7?key=${{TOKEN}}', {settings} }}", api.address)),
        ("json", format!("http: {{ url: 'http://{}', format: json }}", json.address)),
    ];
    // Only the scheduler is given the secret.
    let engine = running(&site(&links).replace("${TOKEN}", "${TOKEN:-none}")).await;
    engine.replica(Service::Scheduler).stop().await;
    engine.start_with(Service::Scheduler, &[("TOKEN", "hush")]);
    let (sent, as_json) = (feed(&engine, "api", 4), feed(&engine, "json", 1));

    let is_slowed = async || link_is(&engine, "api", "down 1 2").await.contains("429");
    eventually_eq("the reason to name the status", true, is_slowed).await;
    assert_eq!(
        parked(&engine, "api", "detail").await,
        ["the receiver answered 422 Unprocessable Entity: no such ward", "the receiver answered AE"]
    );
    assert!(!(engine.logs() + &engine.run(&["links", "--json"]).await).contains("hush"));
    api.wait_for(8).await;
    engine.run(&["links", "retry", "api"]).await;
    let requests = api.wait_for(9).await;
    link_is(&engine, "api", "idle 0 2").await;

    let bodies: Vec<Message> = requests.iter().map(|request| request.body.clone()).collect();
    assert_eq!(bodies, [0, 0, 0, 0, 1, 2, 3, 3, 3].map(|index| sent[index].clone()));
    for (one, next) in requests.iter().zip(&requests[1..]) {
        assert_eq!(one.headers["idempotency-key"] == next.headers["idempotency-key"], one.body == next.body);
        assert_eq!(
            (&*next.line, &*next.headers["authorization"]),
            ("POST /hl7?key=hush HTTP/1.1", "Bearer hush")
        );
        assert_eq!(next.headers["content-type"], "application/hl7-v2; charset=UTF-8");
    }
    let document: Value = serde_json::from_slice(&json.wait_for(1).await[0].body.0).unwrap();
    assert_eq!(document["hl7"], *as_json[0].text());
    assert_eq!(document["segments"][2]["fields"]["5"][0]["2"], "PATIENT");
}
