//! Shares by priority, measured at a real receiver.

use heptad_integration_tests::{Receiver, Service};

use super::*;

const WEIGHTS: [(&str, f64); 3] = [("LOW", 8.61), ("MID", 51.51), ("TOP", 201.0)];

/// Each message goes to all three queues, so that few must be stored for many to be sent.
fn three_queues(emr: &Receiver, link_of: impl Fn(&str) -> &str, rest: &str) -> String {
    let each = |line: &dyn Fn(&str) -> String| WEIGHTS.map(|(name, _)| line(name)).join(", ");
    let destination = |name: &str| {
        let mark = format!("transform: [{{ set: {{ path: MSH-5, value: {name} }} }}]");
        format!("{name}: {{ link: {}, queue: {name}, {mark} }}", link_of(name))
    };
    format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}\nlinks: {{ {} }}\ndestinations: {{ {} }}\n{rest}",
        each(&|name| format!("{name}: {{ {} }}", mllp(emr, ""))),
        each(&destination),
    )
}

/// Queues everything, and only then starts the scheduler.
async fn with_backlog(yaml: &str, count: usize) -> Engine {
    let engine = Engine::new(yaml).await;
    feed(&engine, "lab", count);
    for service in [Service::Ingest, Service::Store, Service::Router] {
        engine.start(service);
    }
    eventually_eq("messages routed", count as u64, async || engine.status(Service::Router).await.handled)
        .await;
    engine.start(Service::Scheduler);
    engine
}

/// From when every queue has been heard from.
async fn assert_shares(emr: &Receiver, count: usize) {
    let start = eventually("every queue to be sending", async || {
        let received = emr.received();
        let first = |(name, _)| received.iter().position(|message| message.field("MSH", 5) == name);
        WEIGHTS
            .map(first)
            .into_iter()
            .try_fold(0, |latest, first| first.map(|first| first.max(latest)))
            .ok_or(())
    })
    .await;
    let received = emr.wait_for(start + count).await;
    for (name, weight) in WEIGHTS {
        let got =
            received[start..start + count].iter().filter(|message| message.field("MSH", 5) == name).count();
        let due = count as f64 * weight / WEIGHTS.iter().map(|(_, weight)| weight).sum::<f64>();
        println!("{name}: {got} of {count}, and {due:.0} are due");
        assert!((got as f64 / due - 1.0).abs() < 0.1, "{name} got {got} of {count}, not {due:.0}");
    }
}

#[tokio::test]
async fn queues_share_a_link_by_their_weights() {
    let emr = Receiver::start().await;
    let queues = "queues: { LOW: { priority: 20 }, MID: { links: { TOP: } }, TOP: { priority: 30, links: { TOP: 100 } } }";
    let _engine = with_backlog(&three_queues(&emr, |_| "TOP", queues), 5600).await;
    assert_shares(&emr, 7000).await;
}

#[tokio::test]
async fn links_share_a_limited_number_of_senders_by_the_same_weights() {
    let emr = Receiver::start().await;
    // The first link to start holds the one sender until all are ready.
    emr.answer_only(0);
    let rest = "scheduler: { senders: 1 }\nqueues: { LOW: { priority: 20 }, TOP: { priority: 100 } }";
    let engine = with_backlog(&three_queues(&emr, |name| name, rest), 1300).await;
    for (name, _) in WEIGHTS {
        link_is(&engine, name, "sending 1300 0").await;
    }
    assert_eq!(emr.received().len(), 1);
    emr.answer_all();
    assert_shares(&emr, 1500).await;
}

#[tokio::test]
async fn an_operators_priority_takes_effect_survives_a_restart_and_can_be_reset() {
    let emr = Receiver::start().await;
    emr.answer_only(0);
    let queues = "queues: { LOW: { priority: 90 }, TOP: { links: { TOP: 20 } } }";
    let engine = with_backlog(&three_queues(&emr, |_| "TOP", queues), 1300).await;
    emr.wait_for(1).await;

    assert!(engine.refused(&["queues", "priority", "LOW", "19"]).await.contains("from 20 to 100"));
    assert!(engine.refused(&["queues", "priority", "LOWW", "20"]).await.contains("`LOW`"));
    assert!(engine.run(&["queues", "priority", "LOW", "20"]).await.contains("20 (configured: 90)"));
    engine.run(&["queues", "priority", "TOP", "100", "--link", "TOP"]).await;
    engine.run(&["queues", "priority", "lab", "70", "--incoming"]).await;
    // This returns once the link's owner has taken up all that came before.
    assert_eq!(engine.json(&["links", "retry", "TOP"]).await["followed"], true);
    emr.answer_all();
    assert_shares(&emr, 1500).await;

    engine.replica(Service::Scheduler).stop().await;
    engine.start_all();
    let priority = async |name| row(&engine, "queues", name).await["priority"].clone();
    assert_eq!([priority("LOW").await, priority("TOP").await, priority("lab").await], [20, 100, 70]);
    engine.run(&["queues", "reset", "TOP"]).await;
    engine.run(&["queues", "reset", "lab", "--incoming"]).await;
    assert_eq!([priority("LOW").await, priority("TOP").await, priority("lab").await], [20, 20, 50]);
}

#[tokio::test]
async fn sources_share_a_store_that_is_behind_by_their_priorities() {
    // More lanes than the store works on at once, on any machine.
    let source = |name| {
        format!(
            "{name}: {{ folder: {{ path: {name}, poll: 50ms }}, order_by: PID-3.1, lanes: 4, priority: 100 }}"
        )
    };
    let engine = Engine::new(&format!("sources: {{ {}, {} }}", source("bulk"), source("urgent"))).await;
    engine.start(Service::Ingest);
    engine.start(Service::Scheduler);
    let note = format!("NTE|1||{}", "x".repeat(20_000));
    for name in ["bulk", "urgent"] {
        let messages: Vec<Message> =
            messages_for(name, 1000).iter().map(|message| message.with(&note)).collect();
        engine.drop_messages(&format!("{name}/a.hl7"), &messages);
        eventually_eq("the source's depth", 1000, async || {
            row(&engine, "queues", name).await["waiting"]["depth"].clone()
        })
        .await;
    }
    engine.run(&["queues", "priority", "bulk", "20", "--incoming"]).await;

    engine.start(Service::Store);
    engine.wait_for_count("HL7_HL7Data where MsgControl like 'urgent%'", 1000).await;
    let ahead = "select count(*) from HL7_HL7Data where MsgControl like 'bulk%' and DateLoaded <= (
        select percentile_disc(0.7) within group (order by DateLoaded) from HL7_HL7Data where MsgControl like 'urgent%')";
    let ahead: usize = engine.sql(ahead).await[0].parse().unwrap();
    println!("{ahead} of bulk were stored before 700 of urgent");
    assert!(ahead < 350, "{ahead} of bulk were stored before 700 of urgent");
}
