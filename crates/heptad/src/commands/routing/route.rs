//! `heptad route`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use heptad_config::Config;
use std::rc::Rc;
use std::sync::Arc;

use heptad_connectors::script::Ledger;
use heptad_hl7::Piece;
use heptad_rules::{Arrival, Body, LogLine, Offline, World};
use serde::Serialize;

use super::input::{self, Origin};
use super::trial::{Rejection, Trial};
use crate::invocation::Invocation;
use crate::output::{self, counted, safe};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of messages
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The source to take them for. Default: the one whose folder holds the file, or else each in turn
    #[arg(long)]
    source: Option<String>,
    /// Also print each whole message that would be sent
    #[arg(long)]
    full: bool,
    /// Let scripts call their connections for real. `state` stays in memory
    #[arg(long)]
    connect: bool,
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
    Rejected {
        state: &'static str,
        reason: String,
        /// Always empty.
        destinations: [(); 0],
        logs: Vec<LogLine>,
    },
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let config = Arc::new(invocation.config()?);
    Ledger::default().run(&config, |real| {
        let world = Offline { connections: arguments.connect.then_some(real), ..Offline::default() };
        try_files(&config, &arguments, &(Rc::new(world) as _), invocation)
    })
}

fn try_files(
    config: &Config,
    arguments: &Arguments,
    world: &Rc<dyn World>,
    invocation: &Invocation,
) -> Result<()> {
    let (mut entries, mut rejected) = (Vec::new(), 0);
    for file in &arguments.files {
        let origins = input::origins(config, arguments.source.as_deref(), Some(file))?;
        for origin in &origins {
            try_file(config, file, origin, world, |entry| {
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
    world: &Rc<dyn World>,
    mut visit: impl FnMut(Entry) -> Result<()>,
) -> Result<()> {
    let (mut message, name) = (0, file.file_name().unwrap_or_default().to_string_lossy());
    let rejected =
        |Rejection { reason, logs }| Reading::Rejected { state: "rejected", reason, destinations: [], logs };
    input::read_file(file, origin.options.clone(), |piece| {
        let result = match piece {
            Piece::Message(raw) => {
                let body = Body { format: origin.options.format, bytes: &raw.bytes, charset: raw.charset };
                Trial::new(&config.rules, Arrival::now(origin.source(), &name), body, world)
                    .map_or_else(rejected, Reading::Routed)
            }
            Piece::Unreadable(unreadable) => {
                rejected(Rejection { reason: unreadable.error.to_string(), logs: Vec::new() })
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
        Reading::Rejected { reason, logs, .. } => {
            return format!("{place} is rejected: {}\n{}\n", safe(reason), super::trial::logged(logs));
        }
    };
    let mut text = format!(
        "{place} ({}) {}\n{trial}",
        safe(format!("{} {}", trial.kind, trial.control_id).trim_end()),
        trial.summary()
    );
    for tried in trial.reached() {
        for sent in tried.sent.iter().filter(|sent| full || !sent.is_compared) {
            text += &format!("  {} sends:\n", tried.judged.name);
            text.extend(
                sent.text
                    .split(['\r', '\n'])
                    .filter(|line| !line.is_empty())
                    .map(|segment| format!("      {}\n", safe(segment))),
            );
        }
    }
    text + "\n"
}
