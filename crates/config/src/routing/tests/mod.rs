//! The rules, tested as users write them.

mod findings;
mod formats;
mod matching;
mod meaning;
mod mirth;
mod output;
mod scripts;
mod structure;
mod values;

use std::rc::Rc;

use heptad_formats::Format;
use heptad_hl7::{Charset, Message};
use heptad_rules::{Arrival, Body, Decision, Offline, Original, Prepared, Run, Scope};

use crate::Config;

const HEADER: &str = "MSH|^~\\&|LAB Corp|F|||20260105101000||ORU^R01|C1|P|2.5";

fn config(yaml: &str) -> Config {
    Config::parse("heptad.yaml", format!("links: {{ out: {{ folder: {{ path: out }} }} }}\n{yaml}")).unwrap()
}

/// The header, then a segment from each line of `body`.
fn message(body: &str) -> String {
    std::iter::once(HEADER).chain(body.lines().map(str::trim_start)).flat_map(|line| [line, "\r"]).collect()
}

/// What all destinations send, or the first failure. The message always arrives in the same way.
fn apply(config: &Config, format: Format, text: &str, world: &Rc<Offline>) -> Result<Vec<String>, String> {
    let accepted_at = "2026-01-05T10:00:00Z".parse().unwrap();
    let run = Run::new(
        Arrival { accepted_at, receipt: Default::default(), ..Arrival::now("any", "a.hl7") },
        world.clone(),
    );
    let outcome = config.rules.apply(
        Body { format, bytes: text.as_bytes(), charset: Charset::UTF_8 },
        &run,
        Scope::default(),
    );
    run.finish()?;
    let mut sent = Vec::new();
    for addressed in outcome.map_err(|failure| failure.to_string())?.destinations {
        let copies = addressed.copies.map_err(|failure| failure.to_string())?;
        sent.extend(copies.into_iter().map(|copy| {
            copy.changed.map_or(text.to_owned(), |output| String::from_utf8(output.bytes).unwrap())
        }));
    }
    Ok(sent)
}

/// Whether the match holds. The explanation must agree.
fn holds(tests: &str, body: &str) -> bool {
    let config = config(&format!(
        "lookups: {{ wards: {{ values: {{ ICU: a, ER: b }} }} }}\n\
         destinations: {{ d: {{ link: out, match: {{ {tests} }} }} }}"
    ));
    let text = message(body);
    let message = Message::parse(&text).unwrap();
    let matched = matches!(config.rules.route("any", &message), Decision::Matched(_));
    assert_eq!(config.rules.explain("any", &message).destinations[0].1.holds, matched, "{tests}");
    matched
}

/// What a destination with these keys sends, or why it parks the copy.
fn send(keys: &str, bytes: &[u8], charset: Charset) -> Result<Vec<Vec<u8>>, String> {
    let config = config(&format!(
        "transforms: {{ anonymous: [ clear: PID-5, use: no notes ], no notes: [ delete_segments: {{ names: NTE }} ] }}\n\
         destinations: {{ d: {{ link: out, {keys} }} }}"
    ));
    let text = charset.decode(bytes).unwrap();
    let message = Message::parse_in(&text, charset).unwrap();
    match config.rules.destinations()[0].prepare(Original { bytes, charset, message: &message }) {
        Ok(Prepared::Untouched) => Ok(vec![bytes.to_vec()]),
        Ok(Prepared::Changed(outputs)) => Ok(outputs.into_iter().map(|output| output.bytes).collect()),
        Err(failure) => Err(failure.to_string()),
    }
}

fn transform(steps: &str, body: &str) -> Result<Vec<String>, String> {
    let parts = send(&format!("transform: [ {steps} ]"), message(body).as_bytes(), Charset::UTF_8)?;
    Ok(parts.into_iter().map(|part| String::from_utf8(part).unwrap()).collect())
}

#[track_caller]
fn assert_turns(steps: &str, before: &str, after: &str) {
    assert_eq!(transform(steps, before), Ok(vec![message(after)]), "{steps}");
}
