//! The `tests` section: messages with what the rules should make of them.

use heptad_formats::ValuePath;
use heptad_hl7::Path;
use heptad_rules::{Named, OneOrMore, Parsed, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::present;
use crate::{Config, Findings, LocalPath};

/// A `message` or a `file`, and what is expected of it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// The message, a segment to a line.
    pub message: Option<String>,
    /// A file of messages, each of which must pass.
    pub file: Option<LocalPath>,
    /// The source that it comes from. Needed when there are several and the rules tell them apart.
    pub source: Option<String>,
    /// The time at which it was accepted, such as 2026-03-01T08:00:00Z. Default: now.
    pub at: Option<Parsed<jiff::Timestamp>>,
    /// Fields, such as MSH-10, in which a whole message that is sent may differ.
    pub ignore: Vec<Parsed<Path>>,
    /// Exactly the destinations that it goes to; [] for none.
    #[serde(deserialize_with = "present")]
    pub destinations: Option<Vec<String>>,
    /// The bin that takes it.
    pub bin: Option<String>,
    /// What each destination sends. A list has an item for each part of a split message.
    pub sent: Named<OneOrMore<Sent>>,
    /// The destinations whose copy is parked, each with some words of the reason.
    pub parked: Named<Text>,
    /// Some words of the reason why its source's transform fails on it.
    pub rejected: Option<String>,
    /// What `state` holds at first, as JSON or as plain text.
    pub state: Named<Text>,
    /// By connection, its answer to each call in turn. The last is given again and again.
    pub answers: Named<OneOrMore<Answer>>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// Of a database. Values are text; to give numbers, write the whole list as JSON in quotes.
    pub rows: Option<serde_json::Value>,
    /// Of a web service. Default: 200.
    pub status: Option<u16>,
    /// Of a web service.
    pub body: String,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sent {
    /// By path, the whole of what it names, with escapes decoded.
    pub values: Named<Text>,
    /// The whole message, a segment to a line.
    pub message: Option<String>,
    /// A file with the whole message.
    pub file: Option<LocalPath>,
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let destinations = || config.rules.destinations().iter().map(|destination| &destination.name);
    for (name, case) in config.tests.iter() {
        if case.message.is_some() == case.file.is_some() {
            findings.fault(&["tests", name], "a test has one of `message` and `file`");
        }
        let (sent, parked) = (case.sent.names(), case.parked.names());
        if case.destinations.is_none()
            && case.bin.is_none()
            && case.rejected.is_none()
            && sent.is_empty()
            && parked.is_empty()
        {
            findings.fault(
                &["tests", name],
                "a test expects something: `destinations`, `bin`, `sent` or `parked`",
            );
        }
        if let Some(source) = &case.source {
            findings.require_known(&["tests", name, "source"], "source", source, config.sources.keys());
        }
        for connection in case.answers.names() {
            findings.require_known(
                &["tests", name, "answers", connection],
                "connection",
                connection,
                config.connections.keys(),
            );
        }
        if let Some(bin) = &case.bin {
            findings.require_known(
                &["tests", name, "bin"],
                "bin",
                bin,
                config.rules.bins().iter().map(|bin| &bin.name),
            );
        }
        let listed = case.destinations.iter().flatten().map(String::as_str).collect();
        for (key, named) in [("destinations", listed), ("sent", sent), ("parked", parked)] {
            for destination in named {
                findings.require_known(
                    &["tests", name, key, destination],
                    "destination",
                    destination,
                    destinations(),
                );
            }
        }
        for (destination, parts) in case.sent.iter() {
            for (index, part) in parts.iter().enumerate() {
                for path in part.values.names() {
                    if let (Err(error), Err(_)) = (path.parse::<Path>(), path.parse::<ValuePath>()) {
                        let keys = ["tests", name, "sent", destination, &index.to_string(), "values", path];
                        findings.fault(&keys, format!("cannot use `{path}`: {error}"));
                    }
                }
            }
        }
    }
}
