//! Tables, duplicates, the user's own code, and search.

mod duplicates;
mod locks;
mod lone_messages;
mod own_code;
mod own_postgres;
mod recipes;
mod search;
mod tables;
mod upkeep;
mod workbench;

use std::sync::atomic::{AtomicUsize, Ordering};

use heptad_integration_tests::{Engine, Message, Service};
use serde_json::Value;

/// One folder, `in`, that feeds the schema ABC and the folder `out`.
const ONE_FEED: &str = "
sources:
  lab: { folder: { path: in, poll: 100ms, min_size: 1 }, schema: ABC }
links:
  out: { folder: { path: out } }
destinations:
  all: { link: out }
";

async fn running(yaml: &str) -> Engine {
    let engine = Engine::new(yaml).await;
    engine.start_all();
    engine.ready(Service::Store).await;
    engine.drained().await;
    engine
}

/// Drops the messages into a folder, as a file that sorts after all before it.
fn drop_into(engine: &Engine, folder: &str, messages: &[Message]) {
    static FILES: AtomicUsize = AtomicUsize::new(0);
    engine.drop_messages(&format!("{folder}/{:06}.hl7", FILES.fetch_add(1, Ordering::Relaxed)), messages);
}

async fn feed(engine: &Engine, messages: &[Message]) {
    drop_into(engine, "in", messages);
    engine.drained().await;
}

/// What `heptad messages` finds, oldest first.
async fn receipts(engine: &Engine, tests: &[&str]) -> Vec<Value> {
    let found = engine.json(&[&["messages", "--oldest-first"], tests].concat()).await;
    found["receipts"].as_array().unwrap().clone()
}

/// One field of each of those.
async fn found(engine: &Engine, tests: &[&str], field: &str) -> Vec<String> {
    receipts(engine, tests).await.iter().map(|receipt| receipt[field].as_str().unwrap().to_owned()).collect()
}

async fn problems(engine: &Engine) -> String {
    let status = engine.status(Service::Store).await;
    status
        .parts
        .into_iter()
        .filter_map(|part| part.problem)
        .chain(status.waiting_for)
        .collect::<Vec<_>>()
        .join("\n")
}
