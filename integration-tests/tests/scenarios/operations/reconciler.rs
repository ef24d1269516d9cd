//! Promise 10: what is missing or stands still shows, whatever the cause, and `heptad verify` repairs it.

use std::net::SocketAddr;

use heptad_integration_tests::{
    Engine, Kind, Message, Receiver, Service, Signal, control_ids, eventually, free_address,
};

pub(super) fn configuration(emr: SocketAddr) -> String {
    format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}\n\
         links: {{ emr: {{ mllp: {{ address: {emr} }}, retry_max: 200ms }} }}\n\
         destinations: {{ all: {{ link: emr }} }}\n"
    )
}

/// The link is down.
pub(super) async fn with_queued(yaml: &str, messages: &[Message]) -> Engine {
    let engine = Engine::new(yaml).await;
    engine.start_all();
    engine.drop_messages("in/first.hl7", messages);
    engine.wait_for_count("heptad_journal where state = 'queued'", messages.len()).await;
    engine
}

async fn purge(engine: &Engine, stream: &str) {
    let url: async_nats::ServerAddr = engine.url(Kind::Nats).parse().unwrap();
    let (user, password) = (url.username().unwrap().to_owned(), url.password().unwrap().to_owned());
    let client =
        async_nats::ConnectOptions::with_user_and_password(user, password).connect(url).await.unwrap();
    async_nats::jetstream::new(client).get_stream(stream).await.unwrap().purge().await.unwrap();
}

async fn wait_for_alert(engine: &Engine, kind: &str) {
    eventually(kind, async || {
        let alerts = engine.try_run(&["alerts", "--json"]).await.stdout;
        if alerts.contains(&format!("\"{kind}\"")) { Ok(()) } else { Err(alerts) }
    })
    .await;
}

#[tokio::test]
async fn a_broker_that_lost_its_data_is_filled_again_in_order() {
    let (address, messages) = (free_address(), Message::series("A", 15));
    let engine = with_queued(&configuration(address), &messages[..5]).await;
    engine.replica(Service::Router).stop().await;
    engine.drop_messages("in/b.hl7", &messages[5..10]);
    engine.wait_for_count("heptad_journal where state = 'stored'", 5).await;

    engine.stop_server(Kind::Nats).await;
    std::fs::remove_dir_all(engine.path("data/nats/jetstream")).unwrap();
    engine.drop_messages("in/c.hl7", &messages[10..]);
    let emr = Receiver::at(address).await;
    engine.replica(Service::Scheduler).stop().await;
    engine.restart_server(Kind::Nats).await;
    engine.start_all();
    engine.wait_for_count("heptad_journal where state = 'delivered'", 15).await;
    assert_eq!(control_ids(&emr.received()), control_ids(&messages));

    engine.wait_for_problem("data of the broker").await;
    assert!(engine.run(&["verify", "--dismiss"]).await.contains("Seen: data of the broker"));
    engine.wait_for_no_problem().await;
}

#[tokio::test]
async fn messages_that_vanish_from_the_broker_show_and_are_repaired() {
    let (address, messages) = (free_address(), Message::series("A", 6));
    let engine = with_queued(&configuration(address), &messages[..3]).await;
    engine.replica(Service::Router).stop().await;
    engine.replica(Service::Scheduler).stop().await;
    engine.drop_messages("in/b.hl7", &messages[3..]);
    engine.wait_for_count("heptad_journal where state = 'stored'", 3).await;
    crate::wait_for_backlog(&engine, Service::Store, 0).await;
    purge(&engine, "QUEUED").await;
    purge(&engine, "STORED").await;

    let emr = Receiver::at(address).await;
    engine.start_all();
    engine.start(Service::Console);
    engine.wait_for_problem("queue DEFAULT on emr: 3 message(s) were queued but are not on the broker").await;
    engine.wait_for_problem("lane lab: 3 message(s) were stored but were never routed").await;
    wait_for_alert(&engine, "missing").await;
    assert!(engine.refused(&["verify"]).await.contains("missing"));

    assert!(engine.run(&["verify", "--repair"]).await.contains("Resent 6 messages"));
    assert_eq!(control_ids(&emr.wait_for(6).await), control_ids(&messages));
    engine.wait_for_no_problem().await;
    assert!(engine.run(&["verify"]).await.contains("Nothing is missing"));
}

#[tokio::test]
async fn a_drain_fails_while_messages_are_missing() {
    let engine = with_queued(&configuration(free_address()), &Message::series("A", 2)).await;
    for service in Service::ALL {
        engine.replica(service).stop().await;
    }
    purge(&engine, "QUEUED").await;
    let urls =
        format!("database_url: {}\nnats_url: {}\n", engine.url(Kind::Postgres), engine.url(Kind::Nats));
    engine.configure(&(configuration(free_address()) + &urls));
    let drain = engine.try_run(&["up", "--drain"]).await;
    assert!(!drain.success && !drain.stdout.contains("Drained"), "{}", drain.stdout);
    assert!(drain.stderr.contains("messages are missing"), "{}", drain.stderr);
}

#[tokio::test]
async fn a_queue_that_stands_still_for_no_known_reason_shows() {
    let emr = Receiver::start().await;
    let engine =
        Engine::new(&configuration(emr.address()).replace(" }, retry_max", ", ack_timeout: 1h }, retry_max"))
            .await;
    emr.answer_only(0);
    engine.start_all();
    engine.start(Service::Console);
    engine.drop_messages("in/a.hl7", &Message::series("A", 2));
    engine.wait_for_problem("stalled queue DEFAULT on emr").await;
    wait_for_alert(&engine, "stalled").await;
    emr.answer_all();
    engine.wait_for_no_problem().await;
}

#[tokio::test]
async fn a_destination_that_falls_silent_raises_an_alert_that_keeps_its_age() {
    let emr = Receiver::start().await;
    let engine =
        Engine::new(&(configuration(emr.address()) + "alerts: { silence: { all: { after: 1s } } }")).await;
    engine.start_all();
    engine.drop_messages("in/a.hl7", &Message::series("A", 1));
    engine.wait_for_count("heptad_destinations", 1).await;
    let console = engine.start(Service::Console);
    wait_for_alert(&engine, "destination_silent").await;
    let started_at = async || {
        let alerts = engine.try_run(&["alerts", "--json"]).await.stdout;
        alerts.lines().find(|line| line.contains("started_at")).map(str::to_owned)
    };
    let before = started_at().await;
    // The ledger is written in the round after the one that raised the alert.
    engine.replica(Service::Ingest).signal(Signal::KILL);
    eventually("a later round", async || match engine.status(Service::Console).await.parts {
        parts
            if parts.iter().any(|part| {
                part.name.starts_with("destination_silent") && !part.detail.ends_with(" 1 s")
            }) =>
        {
            Ok(())
        }
        parts => Err(parts),
    })
    .await;
    console.stop().await;
    engine.start_all();
    engine.start(Service::Console);
    heptad_integration_tests::eventually_eq("the alert's start", before, started_at).await;
    engine.ready(Service::Ingest).await;
    assert!(engine.json(&["sources"]).await[0]["last_message_at"].is_string());
}
