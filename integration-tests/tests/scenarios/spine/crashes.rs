use heptad_integration_tests::{Service, eventually};

use super::hospital::{Hospital, REPEATS_PER_CRASH};

/// Kills the service at each failpoint in turn. Every successor has the last one's half-done work to take up.
async fn crash_at_each(service: Service, failpoints: &[&str]) -> Hospital {
    let mut hospital = Hospital::new().await;
    for failpoint in failpoints {
        let replica = hospital.engine.start_until(service, &format!("{failpoint}:2"));
        hospital.engine.start_all();
        hospital.feed_until_failpoint(&replica).await;
        replica.crashed().await;
        hospital.drop_file(20);
    }
    hospital.engine.start_all();
    hospital
}

#[tokio::test]
async fn ingest_may_die_between_any_two_writes_for_a_file() {
    let failpoints =
        ["ingest.file_claimed", "ingest.claim_sealed", "ingest.file_published", "ingest.file_removed"];
    crash_at_each(Service::Ingest, &failpoints).await.assert_promises(0).await;
}

#[tokio::test]
async fn ingest_may_die_between_keeping_a_message_and_answering_it() {
    let mut hospital = Hospital::new().await;
    let ingest = hospital.engine.start_until(Service::Ingest, "ingest.published:5");
    hospital.engine.start_all();
    let sending = hospital.send(10);
    ingest.crashed().await;
    hospital.engine.start_all();
    sending.await.unwrap();

    hospital.assert_promises_despite_resends(0, 1).await;
    let resent = "select MsgControl from HL7_HL7Data group by 1 having count(*) > 1";
    assert_eq!(hospital.engine.sql(resent).await, [hospital.by_socket[4].control_id()]);
}

#[tokio::test]
async fn the_store_may_die_between_any_two_writes() {
    let failpoints = ["store.written", "store.committed", "store.published", "store.outcomes_committed"];
    crash_at_each(Service::Store, &failpoints).await.assert_promises(0).await;
}

#[tokio::test]
async fn the_router_may_die_between_any_two_writes() {
    crash_at_each(Service::Router, &["router.queued", "router.recorded"]).await.assert_promises(0).await;
}

#[tokio::test]
async fn the_scheduler_may_die_between_any_two_writes() {
    let failpoints =
        ["scheduler.sent", "scheduler.outcomes_published", "scheduler.checkpointed", "scheduler.files_named"];
    let hospital = crash_at_each(Service::Scheduler, &failpoints).await;
    hospital.assert_promises(failpoints.len() * REPEATS_PER_CRASH).await;
}

/// Ends each service twice, while both sources are busy and that service is at work.
async fn interrupt_each_under_load(interrupt: impl AsyncFn(&Hospital, Service)) -> Hospital {
    let mut hospital = Hospital::new().await;
    hospital.engine.start_all();
    for service in [Service::ALL, Service::ALL].concat() {
        let handled = hospital.engine.status(service).await.handled;
        let sending = hospital.send(30);
        (0..5).for_each(|_| hospital.drop_file(40));
        let is_at_work =
            async || (hospital.engine.status(service).await.handled > handled).then_some(()).ok_or(());
        eventually(&format!("the {service} to be at work"), is_at_work).await;

        interrupt(&hospital, service).await;
        hospital.engine.start(service);
        sending.await.unwrap();
    }
    hospital
}

#[tokio::test]
async fn killing_any_service_under_load_loses_doubles_and_reorders_nothing() {
    let kill = async |hospital: &Hospital, service| hospital.engine.replica(service).kill().await;
    interrupt_each_under_load(kill).await.assert_promises_despite_resends(2 * REPEATS_PER_CRASH, 2).await;
}

#[tokio::test]
async fn a_clean_stop_under_load_repeats_nothing() {
    let stop = async |hospital: &Hospital, service| hospital.engine.replica(service).stop().await;
    interrupt_each_under_load(stop).await.assert_promises(0).await;
}
