//! Records what a release stores, for the upgrade scenario: `HEPTAD_BINARY=RELEASE cargo run --example record_format FOLDER`.

#![allow(clippy::unwrap_used, reason = "it is a test")]

use heptad_integration_tests::{Engine, Kind, Message, Output, Service, eventually, eventually_eq};
use tokio::process::Command;

const CONFIGURATION: &str = "
    sources: { lab: { folder: { path: in, poll: 50ms } } }
    links: { emr: { mllp: { address: 127.0.0.1:1 }, retry_max: 100ms } }
    destinations: { all: { link: emr } }
    agents: { sync: { zone: UTC, enrol: {}, handlers: [labs: {}] } }";

#[tokio::main]
async fn main() {
    let folder = std::path::absolute(std::env::args().nth(1).expect("name a folder")).unwrap();
    let (engine, messages) = (Engine::new(CONFIGURATION).await, Message::series("OLD", 12));
    engine.start_all();
    engine.drop_messages("in/queued.hl7", &messages[..4]);
    engine.wait_for_count("heptad_journal where state = 'queued'", 4).await;
    engine.run(&["jobs", "run", "sync"]).await;
    engine.run(&["tokens", "create", "wall", "--role", "viewer"]).await;

    engine.replica(Service::Router).stop().await;
    engine.drop_messages("in/stored.hl7", &messages[4..8]);
    engine.wait_for_count("heptad_journal where state = 'stored'", 4).await;

    // From here on, each failed try stays in OUTCOMES.
    engine.replica(Service::Store).stop().await;
    let last_try = async || engine.json(&["links"]).await[0]["condition"]["last_error_at"].clone();
    let before = last_try().await;
    engine.drop_messages("in/received.hl7", &messages[8..]);
    eventually_eq("the files left", Some(0), async || engine.status(Service::Ingest).await.backlog).await;
    eventually("another try", async || Some(last_try().await).filter(|now| *now != before).ok_or(())).await;
    for service in [Service::Ingest, Service::Scheduler] {
        engine.replica(service).stop().await;
    }
    engine.stop_server(Kind::Nats).await;

    let (url, folder) = (engine.url(Kind::Postgres), folder.display());
    let script = format!(
        "mkdir -p '{folder}'; pg_dump --no-owner --file tables.sql '{url}'
         tar --owner=0 --group=0 -czf '{folder}/site.tar.gz' tables.sql heptad.yaml data/secret data/nats/jetstream"
    );
    let output = Output::of(Command::new("sh").args(["-ec", &script]).current_dir(engine.path(""))).await;
    assert!(output.success, "{}", output.stderr);
}
