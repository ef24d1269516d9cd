use heptad_config::Tls;
use heptad_integration_tests::{
    Engine, HttpServer, Kind, Message, Page, Receiver, Sender, Service, free_address, http_client,
};

use super::{assert_has, running, states_are, tested, to_link};

#[tokio::test]
async fn sources_share_a_port_guard_their_doors_and_tell_the_rules_of_the_request() {
    let (emr, address) = (Receiver::start().await, free_address());
    let port =
        format!("listen: {address}, tls: {{ certificate: tls/server.pem, key: tls/server.key }}, hold: 2s");
    let engine = Engine::new(&format!(
        "sources:
  hl7: {{ http: {{ {port}, path: /hl7/, auth: {{ basic: {{ user: lab, password: hush-1 }} }} }}, max_message_size: 2kB }}
  orders: {{ http: {{ {port}, path: /hl7/orders, auth: {{ bearer: hush-2 }}, methods: [POST, GET] }}, format: json }}
  closed: {{ http: {{ {port}, path: /closed, allow: [10.0.0.0/8] }} }}
links: {{ emr: {{ mllp: {{ address: {} }} }}, disk: {{ folder: {{ path: out, name: '{{vars.http.method}} {{vars.http.query.ward}} {{$.mrn}}' }} }} }}
destinations:
  emr: {{ sources: [hl7], link: emr, transform: [{{ script: \"msg.set('MSH-5', vars.http.path + vars.http.headers['x-site'])\" }}] }}
  disk: {{ sources: [orders], link: disk }}",
        emr.address()
    ))
    .await;
    engine.write_certificates();
    engine.start_all();
    drop(Sender::connect(address).await);
    let client = http_client(&Tls { ca: Some(engine.path("tls/ca.pem").into()), ..Tls::default() });
    let post = |path: &str, body: &[u8]| client.post(format!("https://{address}{path}")).body(body.to_vec());
    let as_lab = |path: &str, body: &[u8]| {
        post(path, body).basic_auth("lab", Some("hush-1")).header("X-Site", "-north")
    };
    let message = Message::adt("A", "P1");

    engine.ready(Service::Ingest).await;
    let answer = Page::of(as_lab("/hl7/in?access_token=hush-3", &message.0).header("Cookie", "hush-4")).await;
    assert_eq!((answer.status, Message(answer.text.into()).field("MSA", 1)), (200, "AA".to_owned()));
    assert_eq!(emr.wait_for(1).await[0].field("MSH", 5), "/hl7/in-north");
    let refused = [
        (post("/hl7", &message.0).basic_auth("lab", Some("wrong")), 401),
        (as_lab("/hl7/orders", b"{}"), 401),
        (as_lab("/hl7x", &message.0), 404),
        (post("/closed", &message.0), 403),
        (as_lab("/hl7", &[b'x'; 3000]), 413),
        (client.get(format!("https://{address}/hl7")).basic_auth("lab", Some("hush-1")), 405),
        (as_lab("/hl7", b"no HL7"), 400),
    ];
    for (request, status) in refused {
        assert_eq!(Page::of(request).await.status, status);
    }
    Page::of(post("/hl7/orders?ward=A%26E", br#"{"mrn": "7"}"#).bearer_auth("hush-2"))
        .await
        .shows(&["receipts"]);
    Page::of(client.get(format!("https://{address}/hl7/orders?mrn=8&ward=B")).bearer_auth("hush-2"))
        .await
        .shows(&["receipts"]);
    states_are(&engine, &["delivered", "rejected", "delivered", "delivered"]).await;
    assert_eq!(super::tree(&engine.path("out")), ["GET B 8", "POST A&E 7"]);
    assert_eq!(
        engine
            .sql("select count(*), count(*) filter (where variables like '%hush%') from heptad_contexts")
            .await,
        ["4|0"]
    );

    let first = engine.sql("select id from heptad_journal where control_id = 'A'").await.remove(0);
    engine.run(&["messages", "resend", &first]).await;
    assert_eq!(emr.wait_for(2).await[1].field("MSH", 5), "/hl7/in-north", "a resend knows the request too");
    assert_eq!(tested(&engine, "sources", "hl7").await, "ok");
    engine.stop_server(Kind::Nats).await;
    let answer = Page::of(as_lab("/hl7", &Message::adt("B", "P1").0)).await;
    assert_eq!((answer.status, Message(answer.text.into()).field("MSA", 1)), (503, "AR".to_owned()));
}

#[tokio::test]
async fn a_link_encodes_each_value_for_its_place_and_renews_its_token() {
    let tokens = HttpServer::start(|number, _| {
        ("200 OK", format!(r#"{{"access_token": "t{number}", "expires_in": "3600"}}"#).into())
    })
    .await;
    let api = HttpServer::start(|number, _| {
        (if number == 1 { "401 Unauthorized" } else { "204 No Content" }, Vec::new())
    })
    .await;
    let engine = running(&to_link(&format!(
        "http: {{ url: 'http://{}/Patient/{{PID-3.1}}?a=1', method: DELETE, query: {{ 'by name': '{{PID-5.1}} & co' }},
           auth: {{ oauth: {{ token_url: 'http://{}/token', client_id: heptad, client_secret: hush }} }} }}",
        api.address, tokens.address
    )))
    .await;
    engine.drop_messages(
        "in/a.hl7",
        &[Message::adt("A", "../x?y#z@evil.example"), Message::adt("B", "2"), Message::adt("C", "3")],
    );
    let requests = api.wait_for(4).await;
    assert_eq!(
        requests[0].line,
        "DELETE /Patient/..%2Fx%3Fy%23z%40evil.example?a=1&by%20name=TEST%20%26%20co HTTP/1.1"
    );
    assert!(requests[0].body.0.is_empty());
    let shown = Vec::from_iter(requests.iter().map(|request| &request.headers["authorization"]));
    assert_eq!(shown, ["Bearer t0", "Bearer t0", "Bearer t1", "Bearer t1"]);
    states_are(&engine, &["delivered"; 3]).await;
}

#[tokio::test]
async fn a_script_judges_an_answer_and_a_source_takes_it() {
    let soap = HttpServer::start(|number, _| {
        let status = ["busy", "stored", "unknown patient"][number.min(2)];
        ("200 OK\r\nContent-Type: text/xml", format!("<answer><status>{status}</status></answer>").into())
    })
    .await;
    let engine = Engine::new(&format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }}, answers: {{}} }}
links:
  soap:
    http: {{ url: 'http://{}/', content_type: application/soap+xml }}
    retry_max: 200ms
    answer:
      to: answers
      script: |
        const status = msg.get('$.status');
        if (status === 'busy') return 'retry';
        if (status !== 'stored') throw new Error(`${{status}} for ${{hl7(vars.message).get('MSH-10')}}`);
destinations: {{ soap: {{ sources: [lab], link: soap }} }}",
        soap.address
    ))
    .await;
    engine.drop_messages("in/a.hl7", &Message::series("A", 2));
    // With ingest away, an answer waits, and its message is not sent again.
    for service in [Service::Ingest, Service::Store, Service::Router] {
        engine.start(service);
    }
    states_are(&engine, &["queued", "queued"]).await;
    engine.replica(Service::Ingest).stop().await;
    engine.start(Service::Scheduler);
    engine.wait_for_problem("answer waits").await;
    engine.start(Service::Ingest);

    states_are(&engine, &["delivered", "parked", "unmatched", "unmatched"]).await;
    assert_eq!(soap.wait_for(3).await[0].headers["content-type"], "application/soap+xml");
    assert_has(&engine.run(&["links", "parked", "soap"]).await, &["unknown patient for A-2"]);
    let answers = "select control_id, json->'answer'->>'status' from heptad_bodies body join heptad_contexts using (receipt_id)
                   join heptad_receipts on id = parent order by serial";
    assert_eq!(engine.sql(answers).await, ["A-1|stored", "A-2|unknown patient"]);
}
