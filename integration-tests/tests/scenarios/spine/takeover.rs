use heptad_integration_tests::Service;

use super::hospital::{Hospital, REPEATS_PER_CRASH};

/// Freezes the owner between two writes, lets a second replica go far ahead, and wakes the first.
async fn freeze_and_wake(service: Service, failpoint: &str) -> Hospital {
    let mut hospital = Hospital::new().await;
    let first = hospital.engine.start_until(service, &format!("{failpoint}:2:freeze"));
    hospital.engine.start_all();
    hospital.feed_until_failpoint(&first).await;

    let second = hospital.engine.start(service);
    hospital.drop_file(50);
    hospital.all_delivered().await;

    first.wake();
    (0..3).for_each(|_| hospital.drop_file(50));
    hospital.all_delivered().await;

    // Only the woken replica is left, so by the end it has surely acted on all that it had in hand.
    second.stop().await;
    hospital.drop_file(50);
    hospital
}

#[tokio::test]
async fn a_frozen_ingest_loses_its_folder_and_does_no_harm_on_waking() {
    freeze_and_wake(Service::Ingest, "ingest.claim_sealed").await.assert_promises(0).await;
}

#[tokio::test]
async fn a_store_frozen_inside_its_transaction_loses_its_locks_and_does_no_harm_on_waking() {
    freeze_and_wake(Service::Store, "store.written").await.assert_promises(0).await;
}

#[tokio::test]
async fn a_store_frozen_between_commit_and_publish_does_no_harm_on_waking() {
    freeze_and_wake(Service::Store, "store.committed").await.assert_promises(0).await;
}

#[tokio::test]
async fn a_frozen_router_loses_its_lanes_and_does_no_harm_on_waking() {
    freeze_and_wake(Service::Router, "router.queued").await.assert_promises(0).await;
}

#[tokio::test]
async fn a_frozen_scheduler_loses_its_links_and_sends_at_most_one_stale_message_on_waking() {
    freeze_and_wake(Service::Scheduler, "scheduler.sent").await.assert_promises(REPEATS_PER_CRASH + 1).await;
}
