//! Queues and links.

mod backlog;
mod folders;
mod http;
mod operating;
mod priorities;
mod receivers;
mod refusals;
mod replicas;
mod tls;

use heptad_integration_tests::{Engine, Message, Receiver, eventually, eventually_eq};
use serde_json::Value;

/// One source, `lab`, whose messages go by MSH-5 to the link of that name. Each link comes with its YAML.
fn site(links: &[(&str, String)]) -> String {
    let joined = |line: &dyn Fn(&str, &str) -> String| {
        links.iter().map(|(name, settings)| line(name, settings)).collect::<Vec<_>>().join(", ")
    };
    format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}\nlinks: {{ {} }}\ndestinations: {{ {} }}\n",
        joined(&|name, settings| format!("{name}: {{ retry_max: 200ms, {settings} }}")),
        joined(&|name, _| format!("{name}: {{ match: {{ MSH-5: {name} }}, link: {name} }}")),
    )
}

async fn running(yaml: &str) -> Engine {
    let engine = Engine::new(yaml).await;
    engine.start_all();
    engine
}

fn mllp(receiver: &Receiver, settings: &str) -> String {
    format!("mllp: {{ address: {}, {settings} }}", receiver.address())
}

/// `NAME-1` to `NAME-count`, with `name` in MSH-5.
fn messages_for(name: &str, count: usize) -> Vec<Message> {
    Message::series(name, count)
        .iter()
        .map(|message| message.replacing("|HEPTAD|", &format!("|{name}|")))
        .collect()
}

fn feed(engine: &Engine, name: &str, count: usize) -> Vec<Message> {
    let messages = messages_for(name, count);
    engine.drop_messages(&format!("in/{name}.hl7"), &messages);
    messages
}

fn number(message: &Message) -> usize {
    message.control_id().rsplit('-').next().unwrap().parse().unwrap()
}

fn numbers(messages: &[Message]) -> Vec<usize> {
    messages.iter().map(number).collect()
}

/// A row of `heptad links` or `heptad queues`, as soon as there is one.
async fn row(engine: &Engine, command: &str, name: &str) -> Value {
    eventually(&format!("{name} in `heptad {command}`"), async || {
        let output = engine.try_run(&[command, "--json"]).await;
        let rows: Vec<Value> = serde_json::from_str(&output.stdout).unwrap_or_default();
        rows.into_iter().find(|row| row["name"] == name).ok_or(output)
    })
    .await
}

/// Waits for the link's state, depth and parked count, as in `held 3 5`, and returns the reason for it.
async fn link_is(engine: &Engine, name: &str, expected: &str) -> String {
    let mut reason = String::new();
    eventually_eq(&format!("link {name}"), expected, async || {
        let link = row(engine, "links", name).await;
        let (condition, waiting) = (&link["condition"], &link["waiting"]);
        reason = condition["reason"].as_str().unwrap().to_owned();
        format!("{} {} {}", condition["state"].as_str().unwrap(), waiting["depth"], waiting["parked"])
    })
    .await;
    reason
}

/// A field of each of the link's parked messages.
async fn parked(engine: &Engine, link: &str, field: &str) -> Vec<String> {
    let rows = engine.json(&["links", "parked", link]).await;
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}
