//! Folders, sockets and `heptad send`, and how real HL7 is read.

mod cases;
mod commands;
mod corpus;
mod folders;
mod large;
mod mllp;
mod strays;

use heptad_integration_tests::{Engine, Service, eventually};

/// Runs only ingest and the store, which is all that it takes to see what was accepted.
async fn loading(yaml: &str) -> Engine {
    let engine = Engine::new(yaml).await;
    engine.start(Service::Ingest);
    engine.start(Service::Store);
    engine
}

/// Waits until the folders are empty and all is stored.
async fn stored(engine: &Engine) {
    for service in [Service::Ingest, Service::Store] {
        let backlog = async || engine.status(service).await.backlog;
        heptad_integration_tests::eventually_eq("the backlog", Some(0), backlog).await;
    }
}

/// Waits until a source has these receipts in this order, each as its control id or as `rejected`.
async fn expect_receipts(engine: &Engine, source: &str, expected: &[impl AsRef<str>]) {
    let query = format!(
        "select case verdict when 'rejected' then verdict else control_id end
         from heptad_receipts where source = '{source}' order by serial"
    );
    engine.wait_for_rows(&query, expected).await;
}

/// Waits until what `heptad status` says of a source holds `text`.
async fn expect_status(engine: &Engine, source: &str, text: &str) {
    eventually(&format!("{source} to say {text:?}"), async || {
        let parts = engine.status(Service::Ingest).await.parts;
        let says = |part: &heptad_proto::v1::PartStatus| {
            part.name == source
                && [&part.detail].into_iter().chain(&part.problem).any(|said| said.contains(text))
        };
        if parts.iter().any(says) { Ok(()) } else { Err(parts) }
    })
    .await;
}
