use heptad_integration_tests::{Engine, Message, Receiver, Service, Site};

use super::{assert_has, crash_at};

#[tokio::test]
async fn a_source_link_hands_each_copy_on_once_and_in_order_with_the_journeys_linked() {
    let (emr, sent) = (Receiver::start().await, Message::series("A", 300));
    let engine = Engine::new(&format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }}, hub: {{}} }}
links: {{ onward: {{ source: hub }}, emr: {{ mllp: {{ address: {} }} }} }}
destinations:
  first: {{ sources: [lab], link: onward, transform: [{{ let: {{ site: north }} }}] }}
  second: {{ sources: [hub], link: emr, match: {{ vars.site: north }} }}",
        emr.address()
    ))
    .await;
    engine.drop_messages("in/a.hl7", &sent);
    engine.start_until(Service::Ingest, "ingest.published");
    let first = engine.start_until(Service::Scheduler, "scheduler.handed_over");
    engine.start_all();
    engine.replica(Service::Ingest).crashed().await;
    engine.run(&["links", "pause", "emr"]).await;
    engine.start(Service::Ingest);
    first.crashed().await;
    crash_at(&engine, Service::Scheduler, &["scheduler.sent"]).await;
    engine.ready(Service::Scheduler).await;
    engine.run(&["links", "resume", "emr"]).await;
    engine.wait_for_count("heptad_journal where state = 'delivered'", 600).await;

    assert_eq!(emr.received(), sent);
    let ids = engine.sql("select id from heptad_journal where control_id = 'A-1' order by source").await;
    assert_has(
        &engine.run(&["messages", "show", &ids[0]]).await,
        &[&format!("handed to hub from {}", ids[1])],
    );
    assert_has(
        &engine.run(&["messages", "show", &ids[1]]).await,
        &[&format!("handed to source hub as {}", ids[0])],
    );
}

#[tokio::test]
async fn a_way_that_leads_back_is_refused_whatever_its_kind() {
    let sftp = "address: 'a:22', user: lab, password: x, host_key: 'SHA256:x'";
    let s3 = "bucket: feeds, access_key: a, secret_key: b";
    for (source, link) in [
        ("{}".to_owned(), "source: lab".to_owned()),
        (
            "{ http: { listen: '127.0.0.1:8080', path: /a } }".to_owned(),
            "http: { url: 'http://localhost:8080/a/b' }".to_owned(),
        ),
        (
            "{ mllp: { connect: '127.0.0.1:2575' } }".to_owned(),
            "mllp: { listen: '127.0.0.1:2575' }".to_owned(),
        ),
        (
            format!("{{ sftp: {{ {sftp}, path: /in/, recursive: true }} }}"),
            format!("sftp: {{ {sftp}, path: /in/more }}"),
        ),
        (format!("{{ s3: {{ {s3}, prefix: in/ }} }}"), format!("s3: {{ {s3}, prefix: in }}")),
        ("{}".to_owned(), "mllp: { address: 'a:1' }, answer: { to: lab }".to_owned()),
    ] {
        let site = Site::new(&format!(
            "sources: {{ lab: {source} }}\nlinks: {{ out: {{ {link} }} }}\ndestinations: {{ all: {{ link: out }} }}"
        ));
        assert_has(&site.refused(&["check"]).await, &["`all` → source `lab`"]);
    }
}
