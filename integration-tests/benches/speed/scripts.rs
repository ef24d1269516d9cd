//! The whole path with a script, beside the same path with the equal rules.

use heptad_integration_tests::{Message, Receiver};

use crate::load::PER_FILE;
use crate::report::Report;
use crate::rig::Rig;
use crate::workload::Workload;

const RULES: &str = include_str!("../../../crates/config/benches/equal_rules.yaml");
const SCRIPT: &str = include_str!("../../../crates/config/benches/ten_lines.js");

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let messages: Vec<Message> = workload.messages("J", count).collect();
    let (by_rules, expected) = rate(&messages, RULES.trim()).await;
    let (by_script, received) =
        rate(&messages, &serde_json::json!([{ "script": { "code": SCRIPT } }]).to_string()).await;
    assert_eq!(received, expected);
    report.add_rate("Folder, tables, a script, one link", by_script, by_rules, 0.8);
}

async fn rate(messages: &[Message], steps: &str) -> (f64, Vec<String>) {
    let receiver = Receiver::start().await;
    let rig = Rig::new(&format!(
        "sources: {{ feed: {{ folder: {{ path: in }} }} }}\n\
         links: {{ emr: {{ mllp: {{ address: '{}' }} }} }}\n\
         destinations: {{ all: {{ link: emr, transform: {steps} }} }}",
        receiver.address()
    ))
    .await;
    rig.write_files("in", messages.iter().cloned(), PER_FILE);
    let seconds = rig.drain().await.seconds;
    (
        messages.len() as f64 / seconds,
        receiver.received().iter().map(|message| message.field("PID", 18)).collect(),
    )
}
