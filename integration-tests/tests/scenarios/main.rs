//! Scenarios: real processes against real Postgres and NATS, in a folder for each area.

#![allow(clippy::unwrap_used, reason = "all of this is test code")]

mod agents;
mod connectors;
mod console;
mod ingest;
mod operations;
mod router;
mod scheduler;
mod spine;
mod store;

async fn wait_for_backlog(
    site: &heptad_integration_tests::Site,
    service: heptad_integration_tests::Service,
    count: u64,
) {
    heptad_integration_tests::eventually_eq("the backlog", Some(count), async || {
        site.status(service).await.backlog
    })
    .await;
}
