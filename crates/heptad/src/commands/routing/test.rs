//! `heptad test`

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use heptad_config::Config;
use heptad_config::route_tests::{Answer, Case, Sent as Expected};
use heptad_formats::{Document, Format, Options, Take, Value};
use heptad_hl7::{Charset, Message, Piece, RawMessage, ReadOptions};
use heptad_rules::{Arrival, Body, Change, LogLine, Offline, World, diff, unknown_name};
use heptad_runtime::Causes;
use serde::Serialize;

use super::input;
use super::trial::{Judged, Sent, Trial, contrasted, quoted};
use crate::invocation::Invocation;
use crate::output::{self, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// The cases to run. Default: all
    names: Vec<String>,
}

#[derive(Serialize)]
struct TestResult<'a> {
    name: &'a str,
    passed: bool,
    differences: Vec<String>,
    logs: Vec<LogLine>,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.config()?;
    let known = config.tests.names();
    if let Some(name) = arguments.names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!(unknown_name("test", name, &known));
    }
    let chosen = config
        .tests
        .iter()
        .filter(|(name, _)| arguments.names.is_empty() || arguments.names.iter().any(|n| n == name));
    let judge = |(name, case)| {
        let mut logs = Vec::new();
        let differences = run_case(&config, case, &mut logs)
            .unwrap_or_else(|error| vec![Causes(error.as_ref()).to_string()]);
        TestResult { name, passed: differences.is_empty(), differences, logs }
    };
    let results: Vec<_> = chosen.map(judge).collect();
    if results.is_empty() {
        output::note(format_args!("{} has no `tests`", invocation.config_path.display()));
    }
    let failed = results.iter().filter(|result| !result.passed).count();
    invocation.answer(&results, |results| {
        let lines = results.iter().flat_map(|TestResult { name, passed, differences, logs }| {
            let heading = format!("{}  {name}\n", if *passed { "ok  " } else { "FAIL" });
            std::iter::once(heading)
                .chain(differences.iter().map(|line| format!("        {line}\n")))
                .chain([super::trial::logged(logs)])
        });
        lines.chain([format!("{} passed, {failed} failed", results.len() - failed)]).collect()
    })?;
    ensure!(failed == 0, "{} failed", counted(failed, "test"));
    Ok(())
}

/// `state` starts as the case says, and carries from each of its messages to the next.
fn world_of(case: &Case) -> Rc<dyn World> {
    let json = |text: &str| Value::from_json(text).unwrap_or_else(|_| Value::Text(text.to_owned()));
    let answer = |Answer { rows, status, body }: &Answer| {
        let rows =
            rows.as_ref().map(|rows| json(&rows.as_str().map_or_else(|| rows.to_string(), str::to_owned)));
        let rows = match rows {
            Some(Value::List(rows)) => rows,
            other => Vec::from_iter(other),
        };
        let (count, text) = (rows.len(), Value::Text(body.clone()));
        format!(
            r#"{{"rows":{},"count":{count},"status":{},"headers":{{}},"text":{text}}}"#,
            Value::List(rows),
            status.unwrap_or(200)
        )
    };
    let world = Offline::default();
    world.state.replace(
        case.state.iter().map(|(key, value)| (key.to_owned(), Some(json(value).to_string()))).collect(),
    );
    world.answers.replace(
        case.answers.iter().map(|(name, all)| (name.to_owned(), all.iter().map(answer).collect())).collect(),
    );
    Rc::new(world)
}

fn run_case(config: &Config, case: &Case, logs: &mut Vec<LogLine>) -> Result<Vec<String>> {
    let origins = input::origins(config, case.source.as_deref(), case.file.as_deref())?;
    let [origin] = origins.as_slice() else {
        bail!("the result depends on the source; name it with `source`")
    };
    let messages = messages(case.message.as_deref(), case.file.as_deref(), origin.options.clone())?;
    let (mut differences, world) = (Vec::new(), world_of(case));
    let name = case.file.as_ref().and_then(|file| file.file_name()).unwrap_or_default().to_string_lossy();
    for (number, raw) in (1..).zip(&messages) {
        let body = Body { format: origin.options.format, bytes: &raw.bytes, charset: raw.charset };
        let mut arrival = Arrival::now(origin.source(), &name);
        arrival.accepted_at = case.at.map_or(arrival.accepted_at, |at| at.0);
        let found = match Trial::new(&config.rules, arrival, body, &world) {
            Ok(mut trial) => {
                logs.append(&mut trial.logs);
                let not_rejected = case
                    .rejected
                    .as_ref()
                    .map(|_| format!("expected to be rejected, but it {}", trial.summary()));
                let copies = compare_copies(case, &trial, origin.options.take)?;
                [Vec::from_iter(not_rejected), compare_route(case, &trial), copies].concat()
            }
            Err(mut rejection) => {
                logs.append(&mut rejection.logs);
                let is_expected =
                    case.rejected.as_ref().is_some_and(|words| rejection.reason.contains(words));
                Vec::from_iter((!is_expected).then(|| format!("rejected by {}", rejection.reason)))
            }
        };
        let prefix = if messages.len() > 1 { format!("message {number}: ") } else { String::new() };
        differences.extend(found.into_iter().map(|line| format!("{prefix}{line}")));
    }
    Ok(differences)
}

/// The messages of a case or of an expectation, written in place or kept in a file. Never none.
fn messages(text: Option<&str>, file: Option<&Path>, options: Options) -> Result<Vec<RawMessage>> {
    let mut pieces = Vec::new();
    if let Some(file) = file {
        input::read_file(file, options, |piece| {
            pieces.push(piece);
            Ok(())
        })?;
    } else if let Some(text) = text {
        // The configuration is text already, so it becomes the bytes that a sender would have sent.
        let charset =
            options.read.charset.or_else(|| Charset::declared_by(text.as_bytes()).ok()).unwrap_or_default();
        let bytes = charset.encode(text)?;
        let charset = Some(if charset.name().starts_with("UTF") { Charset::UTF_8 } else { charset });
        pieces = heptad_formats::split(
            &bytes,
            Options { read: ReadOptions { charset, ..options.read }, ..options },
        );
    }
    let mut messages = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Message(raw) => messages.push(raw),
            Piece::Unreadable(unreadable) => bail!("a message cannot be read: {}", unreadable.error),
            Piece::Warning(_) => {}
        }
    }
    ensure!(!messages.is_empty(), "there is no message to test with");
    Ok(messages)
}

fn compare_route(case: &Case, trial: &Trial) -> Vec<String> {
    let mut differences = Vec::new();
    let mut differ = |what: String, judged: Option<&Judged>| {
        differences.push(what);
        differences.extend(judged.into_iter().flat_map(Judged::reason_lines).map(|line| format!("  {line}")));
    };
    let bin_named = |name: &str| trial.bins.iter().find(|bin| bin.name == name);
    if let Some(bin) = case.bin.as_ref().filter(|bin| trial.bin.as_ref() != Some(bin)) {
        differ(format!("expected bin {bin}, but the message {}", trial.summary()), bin_named(bin));
    }
    for tried in &trial.destinations {
        let name = &tried.judged.name;
        let is_listed = case.destinations.as_ref().map(|listed| listed.contains(name));
        let is_expected =
            is_listed == Some(true) || case.sent.get(name).is_some() || case.parked.get(name).is_some();
        let is_reached = trial.reached().any(|reached| reached.judged.name == *name);
        let is_reached = is_reached && (tried.parked.is_some() || !tried.sent.is_empty());
        if is_expected && !is_reached {
            let cause = trial.bin.as_deref().and_then(bin_named).unwrap_or(&tried.judged);
            differ(format!("expected destination {name}, but the message {}", trial.summary()), Some(cause));
        } else if is_reached && is_listed == Some(false) {
            differ(format!("destination {name} was not expected"), Some(&tried.judged));
        }
    }
    differences
}

fn compare_copies(case: &Case, trial: &Trial, take: Option<Take>) -> Result<Vec<String>> {
    let mut differences = Vec::new();
    for tried in trial.reached() {
        let name = &tried.judged.name;
        match (&tried.parked, case.parked.get(name), case.sent.get(name)) {
            (Some(reason), Some(words), _) if reason.contains(words.as_str()) => {}
            (Some(reason), ..) => differences.push(format!("{name}: parked by {reason}")),
            (None, Some(_), _) => differences.push(format!("{name}: expected to be parked, but it is sent")),
            (None, None, Some(expected)) if expected.len() != tried.sent.len() => {
                let expected = counted(expected.len(), "message");
                differences.push(format!("{name}: expected {expected}, but it sends {}", tried.sent.len()));
            }
            (None, None, Some(expected)) => {
                for (number, (expected, sent)) in (1..).zip(expected.iter().zip(&tried.sent)) {
                    let part = if tried.sent.len() > 1 { format!(", part {number}") } else { String::new() };
                    differences.extend(
                        compare_copy(case, expected, sent, take)?
                            .into_iter()
                            .map(|line| format!("{name}{part}: {line}")),
                    );
                }
            }
            (None, None, None) => {}
        }
    }
    Ok(differences)
}

fn differs(path: &str, expected: &str, seen: &str) -> String {
    let (expected, seen) = contrasted(expected, seen);
    format!("{path} is {seen}, expected {expected}")
}

/// JSON, XML and CSV are compared as values, so their layout does not count.
fn compare_document(expected: &Expected, sent: &Sent) -> Result<Vec<String>> {
    let (document, mut differences) = (Document::new(sent.format, sent.text.clone()), Vec::new());
    for (path, value) in expected.values.iter() {
        let seen = document.values(&path.parse().map_err(anyhow::Error::msg)?).join(", ");
        differences.extend((seen != value.as_str()).then(|| differs(path, value, &seen)));
    }
    let from_file = expected.file.as_ref().map(std::fs::read).transpose()?;
    if let Some(bytes) = from_file.or(expected.message.clone().map(String::into_bytes)) {
        let (wanted, _) = heptad_formats::text::decode(&bytes, Charset::UTF_8)?;
        let plain = |text: &str| heptad_formats::text::with_line_feeds(text.trim_end());
        let has_values = matches!(sent.format, Format::Json | Format::Xml | Format::Csv);
        let is_same = plain(&wanted) == plain(&sent.text)
            || has_values && Document::new(sent.format, &*wanted).value().ok() == Some(document.value()?);
        differences.extend((!is_same).then(|| differs("the text", &wanted, &sent.text)));
    }
    Ok(differences)
}

/// `take` is the source's.
fn compare_copy(case: &Case, expected: &Expected, sent: &Sent, take: Option<Take>) -> Result<Vec<String>> {
    if sent.format != Format::Hl7 {
        return compare_document(expected, sent);
    }
    let message = Message::parse_in(&sent.text, sent.charset)?;
    let mut differences = Vec::new();
    for (path, value) in expected.values.iter() {
        // The whole of the path counts, or `PID-5: ''` would pass with a given name left in.
        let part = message.part(&path.parse()?);
        let whole = part.map(|part| part.decoded()).unwrap_or_default();
        if whole != value.as_str() {
            differences.push(differs(path, value, &whole));
        }
    }
    if expected.message.is_some() || expected.file.is_some() {
        // Where a last segment can go out without its line end, that of the expected message counts as it is written.
        let end_counts = take == Some(Take::AsSent) || !sent.text.ends_with('\r');
        let options = Options {
            format: Format::Hl7,
            read: ReadOptions { charset: Some(sent.charset), ..ReadOptions::default() },
            take: end_counts.then_some(Take::AsSent),
            ..Options::default()
        };
        let wanted = messages(expected.message.as_deref(), expected.file.as_deref(), options)?;
        let [wanted] = wanted.as_slice() else {
            bail!("give each expected message its own item under `sent`")
        };
        let wanted = wanted.text();
        let mut changes = diff(&Message::parse(&wanted)?, &message);
        if changes.is_empty() && wanted != sent.text {
            differences.push(differs("the text", &wanted, &sent.text));
        }
        let is_ignored = |path: heptad_hl7::Path| {
            case.ignore.iter().any(|it| (it.segment, it.field) == (path.segment, path.field))
        };
        changes.retain(|change| !change.path.parse().is_ok_and(is_ignored));
        differences.extend(changes.into_iter().map(|Change { path, before, after }| match (before, after) {
            (Some(expected), Some(seen)) => differs(&path, &expected, &seen),
            (Some(expected), None) => format!("{path} is missing: {}", quoted(&expected)),
            (None, seen) => format!("{path} was not expected: {}", quoted(&seen.unwrap_or_default())),
        }));
    }
    Ok(differences)
}
