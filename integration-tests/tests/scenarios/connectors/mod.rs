//! Each kind of source and link, against its real server.

mod databases;
mod email;
mod fhir;
mod folders;
mod http;
mod onward;
mod replies;
mod s3;
mod sftp;
mod sockets;
mod validation;

use std::fs;
use std::path::Path;

use heptad_integration_tests::{Engine, Message, Service, Site, eventually};

async fn running(yaml: &str) -> Engine {
    let engine = Engine::new(yaml).await;
    engine.start_all();
    engine
}

/// A folder `in`, all of whose messages go to the link `out`.
fn to_link(link: &str) -> String {
    format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ out: {{ retry_max: 200ms, {link} }} }}
destinations: {{ all: {{ link: out }} }}"
    )
}

/// The source `lab`, all of whose messages go to an MLLP receiver.
fn from_source(source: &str, receiver: &heptad_integration_tests::Receiver) -> String {
    format!(
        "sources: {{ lab: {{ {source} }} }}
links: {{ emr: {{ mllp: {{ address: {} }} }} }}
destinations: {{ all: {{ link: emr }} }}",
        receiver.address()
    )
}

fn joined(messages: &[Message]) -> Vec<u8> {
    messages.iter().flat_map(|message| &message.0).copied().collect()
}

/// Every file under a folder, hidden ones too, in order.
fn tree(folder: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => names.extend(tree(&entry.path()).iter().map(|inner| format!("{name}/{inner}"))),
            false => names.push(name),
        }
    }
    names.sort();
    names
}

/// Runs one replica after another, each of which is killed at its failpoint, and then one that stays.
async fn crash_at(engine: &Engine, service: Service, failpoints: &[&str]) {
    let mut replica = engine.start_until(service, failpoints[0]);
    engine.start_all();
    for failpoint in &failpoints[1..] {
        replica.crashed().await;
        replica = engine.start_until(service, failpoint);
    }
    replica.crashed().await;
    engine.start(service);
}

/// The step at which `heptad links test` or `heptad sources test` fails, with its detail, or `ok`.
async fn tested(site: &Site, command: &str, name: &str) -> String {
    let output = site.try_run(&[command, "test", name, "--json"]).await;
    let test: serde_json::Value =
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let failed = test["steps"].as_array().unwrap().iter().find(|step| step["passed"] == false);
    assert_eq!(output.success, failed.is_none(), "{output:?}");
    failed.map_or("ok".to_owned(), |step| {
        format!("{}: {}", step["step"].as_str().unwrap(), step["detail"].as_str().unwrap())
    })
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

/// Waits until the state of every receipt, in the order of their acceptance, is as expected.
async fn states_are(engine: &Engine, expected: &[&str]) {
    engine.wait_for_rows("select state from heptad_journal order by accepted_at, serial", expected).await;
}

async fn wait_for_file(path: &Path, expected: &[u8]) {
    let look = async || match fs::read(path) {
        Ok(found) if found == expected => Ok(()),
        found => Err(found.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())),
    };
    eventually(&format!("{}", path.display()), look).await;
}
