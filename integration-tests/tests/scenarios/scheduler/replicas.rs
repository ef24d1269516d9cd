//! Stopping, crashing and freezing a link's owner while a receiver is slow.

use heptad_integration_tests::{Kind, Service, Signal};

use super::*;

#[tokio::test]
async fn a_clean_stop_or_a_restart_of_the_broker_waits_for_the_ack_and_repeats_nothing() {
    let emr = Receiver::start().await;
    emr.answer_only(9);
    let engine = running(&site(&[("emr", mllp(&emr, ""))])).await;
    let sent = feed(&engine, "emr", 60);
    emr.wait_for(10).await;

    let first = engine.replica(Service::Scheduler);
    first.signal(Signal::TERM);
    first.logged("draining").await;
    emr.answer_only(29);
    assert!(first.exited().await.success());
    assert_eq!(emr.received().len(), 10);

    let second = engine.start(Service::Scheduler);
    emr.wait_for(30).await;
    engine.stop_server(Kind::Nats).await;
    second.logged("waiting for NATS").await;
    emr.answer_all();
    second.logged("cannot record what was sent").await;
    engine.restart_server(Kind::Nats).await;
    emr.wait_for(60).await;
    link_is(&engine, "emr", "idle 0 0").await;
    assert_eq!(emr.received(), sent);
}

#[tokio::test]
async fn another_replica_takes_over_with_at_most_the_repeats_allowed_and_a_woken_owner_sends_no_more() {
    let emr = Receiver::start().await;
    emr.answer_only(9);
    let engine = running(&site(&[("emr", mllp(&emr, "") + ", max_repeats: 1")])).await;
    feed(&engine, "emr", 60);
    emr.wait_for(10).await;

    engine.replica(Service::Scheduler).kill().await;
    let frozen = engine.start(Service::Scheduler);
    emr.answer_only(20);
    emr.wait_for(21).await;
    frozen.freeze();
    let heir = engine.start(Service::Scheduler);
    emr.answer_only(41);
    emr.wait_for(42).await;
    frozen.wake();
    frozen.stop().await;
    emr.answer_all();
    link_is(&engine, "emr", "idle 0 0").await;

    assert!(heir.is_running());
    assert_eq!(numbers(&emr.received()), (1..=10).chain(10..=20).chain(20..=60).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_successor_reports_the_outcomes_that_only_the_checkpoint_has() {
    let emr = Receiver::start().await;
    let engine = Engine::new(&site(&[("emr", mllp(&emr, "") + ", max_repeats: 1")])).await;
    let first = engine.start_until(Service::Scheduler, "scheduler.checkpointed:3");
    engine.start_all();
    let sent = feed(&engine, "emr", 3);
    first.crashed().await;
    let states = "select state from heptad_journal";
    // The earlier ones are reported too if the link had a lull.
    engine.wait_for_rows("select state from heptad_journal where control_id = 'emr-3'", &["queued"]).await;

    engine.start(Service::Scheduler);
    engine.drained().await;
    assert_eq!(engine.sql(states).await, ["delivered"; 3]);
    assert_eq!(emr.received(), sent);
}
