//! `heptad route`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use heptad_config::Config;
use heptad_hl7::Piece;
use serde::Serialize;

use super::input::{self, Origin};
use super::trial::Trial;
use crate::invocation::Invocation;
use crate::output::{self, counted, safe};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of HL7 messages
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The source to take them for. Default: the one whose folder holds the file, or else each in turn
    #[arg(long)]
    source: Option<String>,
    /// Also print each whole message that would be sent
    #[arg(long)]
    full: bool,
}

#[derive(Serialize)]
struct Entry {
    file: String,
    /// Counted from 1.
    message: usize,
    sources: Vec<String>,
    #[serde(flatten)]
    result: Reading,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Reading {
    Routed(Trial),
    Rejected { state: &'static str, reason: String },
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.config()?;
    let (mut entries, mut rejected) = (Vec::new(), 0);
    for file in &arguments.files {
        let origins = input::origins(&config, arguments.source.as_deref(), Some(file))?;
        for origin in &origins {
            try_file(&config, file, origin, |entry| {
                rejected += usize::from(matches!(entry.result, Reading::Rejected { .. }));
                if invocation.json {
                    entries.push(entry);
                    return Ok(());
                }
                output::print(describe(&entry, origins.len() > 1, arguments.full))
            })?;
        }
    }
    if invocation.json {
        output::print_json(&entries)?;
    }
    ensure!(rejected == 0, "{} could not be read", counted(rejected, "message"));
    Ok(())
}

fn try_file(
    config: &Config,
    file: &Path,
    origin: &Origin,
    mut visit: impl FnMut(Entry) -> Result<()>,
) -> Result<()> {
    let mut message = 0;
    input::read_file(file, origin.options, |piece| {
        let result = match piece {
            Piece::Message(raw) => {
                Reading::Routed(Trial::new(&config.rules, origin.source(), &raw.bytes, raw.charset)?)
            }
            Piece::Unreadable(unreadable) => {
                Reading::Rejected { state: "rejected", reason: unreadable.error.to_string() }
            }
            Piece::Warning(warning) => {
                output::note(format_args!("warning: {}: {warning}", file.display()));
                return Ok(());
            }
        };
        message += 1;
        visit(Entry { file: file.display().to_string(), message, sources: origin.sources.clone(), result })
    })?;
    ensure!(message > 0, "{} holds no message", file.display());
    Ok(())
}

fn describe(entry: &Entry, source_matters: bool, full: bool) -> String {
    let from = if source_matters { format!(" from {}", entry.sources.join(" or ")) } else { String::new() };
    let place = safe(&format!("{}, message {}{from}", entry.file, entry.message));
    let trial = match &entry.result {
        Reading::Routed(trial) => trial,
        Reading::Rejected { reason, .. } => return format!("{place} is rejected: {reason}\n\n"),
    };
    let mut text =
        format!("{place} ({} {}) {}\n{trial}", safe(&trial.kind), safe(&trial.control_id), trial.summary());
    for tried in trial.reached().filter(|_| full) {
        for sent in &tried.sent {
            text += &format!("  {} sends:\n", tried.judged.name);
            text.extend(sent.text.split_terminator('\r').map(|segment| format!("      {}\n", safe(segment))));
        }
    }
    text + "\n"
}
