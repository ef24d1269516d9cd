//! Records and the agents that keep them.

mod access;
mod bundles;
mod identity;
mod jobs;
mod merges;
mod outside;
mod tables;
mod web;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use heptad_integration_tests::{Engine, Message, Output, binary};
use serde_json::Value;
use tokio::process::Command;

/// The agent `sync`, on all that comes in.
const FROM_TABLES: &str = "
  sync:
    zone: UTC
    enrol: { schema: HL7 }
    handlers: [labs: {}, allergies: {}, immunizations: {}]";

/// An engine with a folder source, a bin for debug traffic, and some agents.
struct Clinic {
    engine: Engine,
    fed: AtomicUsize,
}

impl Clinic {
    async fn new(agents: &str) -> Self {
        Self { engine: Engine::new(&Self::yaml(agents)).await, fed: AtomicUsize::new(0) }
    }

    async fn start(agents: &str) -> Self {
        let clinic = Self::new(agents).await;
        clinic.start_all();
        clinic.drained().await;
        clinic
    }

    fn yaml(agents: &str) -> String {
        let sources = "sources: { lab: { folder: { path: in, poll: 50ms } }, late: { folder: { path: late, poll: 50ms } } }";
        format!("{sources}\nbins: {{ debug: {{ match: {{ MSH-11: D }} }} }}\nagents:{agents}")
    }

    /// Waits until the messages are stored and routed.
    async fn feed(&self, messages: &[Message]) {
        self.feed_into("in", messages).await;
    }

    async fn feed_into(&self, folder: &str, messages: &[Message]) {
        let fed = self.fed.fetch_add(messages.len(), Ordering::Relaxed) + messages.len();
        self.drop_messages(&format!("{folder}/{fed}.hl7"), messages);
        self.wait_for_count("heptad_routings", fed).await;
    }

    /// Runs `sync`, and gives its counts that are not 0.
    async fn sync(&self) -> String {
        counts(&self.json(&["jobs", "run", "sync"]).await)
    }

    /// Makes a record of `NUMBER^^^EXAMPLE`, and subscribes it.
    async fn admit(&self, number: &str, agent: &str) -> String {
        let record = self.json(&["records", "create", &format!("{number}^^^EXAMPLE")]).await;
        self.run(&["records", "subscribe", number, agent]).await;
        record["id"].as_str().unwrap().to_owned()
    }

    /// What a record's current documents have at a JSON pointer, sorted.
    async fn chart(&self, record: &str, pointer: &str) -> Vec<String> {
        let chart = self.json(&["records", "show", record]).await;
        let bodies =
            chart["documents"].as_array().unwrap().iter().map(|document| &document["versions"][0]["body"]);
        let values =
            bodies.filter_map(|body| body.pointer(pointer)).map(|value| value.to_string().replace('"', ""));
        let mut values: Vec<String> = values.collect();
        values.sort();
        values
    }

    /// Has the exports of these records checked by a FHIR library that shares no code with the engine.
    async fn validate(&self, records: &[&str]) {
        let python = built("../python-tests/bin/python");
        let mut check = Command::new(python);
        check.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/validate_fhir.py"));
        for (index, record) in records.iter().enumerate() {
            let name = format!("bundle-{index}.json");
            self.write(&name, self.run(&["records", "export", record]).await);
            check.arg(self.path(name));
        }
        let output = Output::of(&mut check).await;
        assert!(output.success, "{}", output.stderr);
    }
}

impl Deref for Clinic {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

/// A program that `make test` puts beside the one under test.
fn built(name: &str) -> PathBuf {
    let path = binary().with_file_name(name);
    assert!(path.exists(), "there is no {}; `make test` makes it", path.display());
    path
}

fn counts(run: &Value) -> String {
    let names = ["added", "updated", "unchanged", "archived", "failed"].into_iter();
    Vec::from_iter(names.filter(|name| run[name] != 0).map(|name| format!("{} {name}", run[name]))).join(", ")
}

fn reasons(run: &Value) -> String {
    Vec::from_iter(
        run["failures"].as_array().unwrap().iter().map(|failure| failure["reason"].as_str().unwrap()),
    )
    .join("\n")
}

/// One sodium result of an order.
fn result(control_id: &str, patient: &str, order: &str, value: &str, status: &str) -> Message {
    Message::new(&format!(
        "MSH|^~\\&|LAB|EXAMPLE|||20260105101000||ORU^R01|{control_id}|P|2.5
         PID|1||{patient}^^^EXAMPLE^MR||TEST^PATIENT||19700101|F
         OBR|1||{order}|LYTES^Electrolytes^L|||20260105090000
         OBX|1|NM|2951-2^Sodium^LN||{value}|mmol/L^^UCUM|135-145|N|||{status}"
    ))
}

const VALUE: &str = "/valueQuantity/value";
