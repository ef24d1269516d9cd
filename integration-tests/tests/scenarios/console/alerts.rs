use heptad_integration_tests::{
    Engine, Inbox, Kind, Message, Receiver, Service, eventually, eventually_eq, free_address,
};
use serde_json::Value;

use super::{Clinic, UNREADABLE, refused};

/// The events that the webhook has had for one kind of alert.
fn events(webhook: &Inbox, kind: &str) -> Vec<String> {
    let notices = webhook.received().into_iter().map(|body| serde_json::from_str::<Value>(&body).unwrap());
    notices
        .filter(|notice| notice["kind"] == kind)
        // Whether a look catches the large message on its way through these is a matter of timing.
        .filter(|notice| notice["subject"] != "RECEIVED" && notice["subject"] != "STORED")
        .map(|notice| notice["event"].as_str().unwrap().to_owned())
        .collect()
}

async fn told(webhook: &Inbox, kind: &str, expected: &[&str]) {
    eventually_eq(kind, expected.to_vec(), async || events(webhook, kind)).await;
}

#[tokio::test]
async fn each_channel_is_told_once_through_its_own_outage_a_second_console_and_a_restart() {
    let (webhook, mail) = (Inbox::http().await, Inbox::smtp().await);
    let clinic = Clinic::open(&[&format!(
        "alerts: {{ webhook: {{ url: 'http://{}/hidden' }},
           email: {{ server: '{}', security: plain, from: heptad@example.org, to: oncall@example.org }} }}",
        webhook.address, mail.address
    )])
    .await;
    let (engine, first) = (&clinic.engine, clinic.engine.replica(Service::Console));
    assert_eq!(engine.run(&["alerts"]).await, "No alerts.\n");
    webhook.refuse(true);
    engine.drop_messages("in/a.hl7", &[refused("N1", "P1")]);
    first.logged("the webhook answered 503").await;
    eventually_eq("mails", 1, async || mail.received().len()).await;
    assert!(engine.refused(&["alerts"]).await.contains("1 alert up"));
    assert!(engine.run(&["status"]).await.contains("1 message parked on link emr"));

    engine.start(Service::Console).logged("serves gRPC").await;
    webhook.refuse(false);
    told(&webhook, "parked", &["started"]).await;
    first.stop().await;
    engine.drop_messages("in/b.hl7", &[Message::adt("D1", "P1").replacing("|P|", "|D|")]);
    told(&webhook, "unmatched", &["started"]).await;
    engine.run(&["messages", "discard", &clinic.receipt("N1", "parked").await]).await;
    told(&webhook, "parked", &["started", "cleared"]).await;

    eventually_eq("mails", 3, async || mail.received().len()).await;
    let mails = mail.received();
    assert!(
        mails[0].contains("RCPT TO:<oncall@example.org>")
            && mails[0].contains("Subject: [Heptad] Warning: 1 message parked")
    );
    assert!(mails[2].contains("Subject: [Heptad] Cleared: 1 message parked"), "{mails:?}");
    assert_eq!(engine.run(&["alerts", "test"]).await, "email: sent\nwebhook: sent\n");
    assert!(!engine.logs().contains("hidden"));
}

#[tokio::test]
async fn what_goes_wrong_with_feeds_links_and_servers_starts_and_clears() {
    let (webhook, emr) = (Inbox::http().await, free_address());
    let engine = Engine::new(&format!(
        "
        sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }}, quiet: {{ folder: {{ path: quiet }} }} }}
        links: {{ emr: {{ mllp: {{ address: {emr} }}, retry_max: 200ms }} }}
        destinations: {{ all: {{ link: emr }} }}
        agents: {{ sync: {{ enrol: {{ schema: HL7 }}, handlers: [{{ labs: {{ ccr: {{ path: absent }}, authority: EXAMPLE }} }}] }} }}
        broker: {{ max_bytes: 4MiB }}
        alerts:
          webhook: {{ url: 'http://{}' }}
          down_for: 1s
          broker_percent: 10
          silence: {{ quiet: {{ after: 1s }} }}
          queues: {{ DEFAULT: {{ depth: 1, age: 1s }} }}",
        webhook.address
    ))
    .await;
    engine.start_all();
    engine.ready(Service::Store).await;
    engine.start(Service::Console);
    let large = Message::adt("SAME", "P1").with(&format!("NTE|1||{}", "x".repeat(500_000)));
    engine.drop_messages("in/a.hl7", &[large, Message::adt("SAME", "P2")]);
    engine.write("in/b.hl7", UNREADABLE);
    let passing = ["link_down", "queue_deep", "queue_old", "broker_full"];
    for kind in passing.into_iter().chain(["source_silent", "rejected", "control_id_reused"]) {
        told(&webhook, kind, &["started"]).await;
    }
    engine.try_run(&["jobs", "run", "sync"]).await;
    told(&webhook, "job_failed", &["started"]).await;

    let _emr = Receiver::at(emr).await;
    for kind in passing {
        told(&webhook, kind, &["started", "cleared"]).await;
    }
    for (server, kind) in [(Kind::Postgres, "postgres_down"), (Kind::Nats, "broker_down")] {
        engine.stop_server(server).await;
        eventually(kind, async || {
            events(&webhook, kind).pop().filter(|event| event == "started").ok_or("not yet")
        })
        .await;
        engine.restart_server(server).await;
        eventually(kind, async || {
            events(&webhook, kind).pop().filter(|event| event == "cleared").ok_or("not yet")
        })
        .await;
    }
    assert_eq!(events(&webhook, "rejected"), ["started"], "an outage clears nothing");
}
