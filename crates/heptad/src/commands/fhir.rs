//! `heptad fhir`

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heptad_config::Config;
use heptad_fhir::{Coverage, Settings};
use heptad_hl7::{Message, Piece, ReadOptions, Splitter};
use serde::Serialize;

use crate::invocation::Invocation;
use crate::output::{self, Table, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of HL7 v2 messages
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// In place of the Bundles, list the fields with values that reach no element
    #[arg(long)]
    unmapped: bool,
    /// Read the files with this source's character set and size limit
    #[arg(long)]
    source: Option<String>,
}

#[derive(Default, Serialize)]
struct Report {
    messages: usize,
    filled: usize,
    mapped: usize,
    /// By path.
    unmapped: BTreeMap<String, Gap>,
}

#[derive(Serialize)]
struct Gap {
    name: String,
    /// How many segments have it.
    count: usize,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let has_none =
        invocation.config_path == Path::new("heptad.yaml") && !invocation.config_path.try_exists()?;
    let config = if has_none { Config::default() } else { invocation.config()? };

    let options = match &arguments.source {
        None => ReadOptions::default(),
        Some(name) => {
            let names = Vec::from_iter(config.sources.keys().map(String::as_str));
            let source = config
                .sources
                .get(name)
                .with_context(|| heptad_rules::unknown_name("source", name, &names))?;
            source.split_options().read
        }
    };

    let (mut report, mut failed, mut empty) = (Report::default(), 0, 0);
    for file in &arguments.files {
        let mut number = 0;
        read(file, options, |piece| {
            if let Piece::Warning(warning) = &piece {
                output::note(format_args!("warning: {}: {warning}", file.display()));
                return Ok(());
            }
            number += 1;
            match convert(piece, &config.fhir, arguments.unmapped.then_some(&mut report)) {
                Ok(line) => output::write(line.as_bytes()),
                Err(error) => {
                    failed += 1;
                    output::note(format_args!("{}, message {number}: {error}", file.display()));
                    Ok(())
                }
            }
        })?;
        if number == 0 {
            empty += 1;
            output::note(format_args!("{} holds no message", file.display()));
        }
    }
    if arguments.unmapped {
        invocation.answer(&report, Report::describe)?;
    }
    ensure!(failed == 0, "{} could not be converted", counted(failed, "message"));
    ensure!(empty == 0, "{} held no message", counted(empty, "file"));
    Ok(())
}

fn read(file: &Path, options: ReadOptions, mut visit: impl FnMut(Piece) -> Result<()>) -> Result<()> {
    let failure = || format!("cannot read {}", file.display());
    let (mut reader, mut splitter) =
        (BufReader::new(File::open(file).with_context(failure)?), Splitter::new(options));
    while let chunk @ [_, ..] = reader.fill_buf().with_context(failure)? {
        let length = chunk.len();
        splitter.push(chunk);
        reader.consume(length);
        std::iter::from_fn(|| splitter.pop()).try_for_each(&mut visit)?;
    }
    splitter.finish();
    std::iter::from_fn(|| splitter.pop()).try_for_each(visit)
}

/// The line to print, which is empty if the message is counted in a report.
fn convert(piece: Piece, settings: &Settings, report: Option<&mut Report>) -> Result<String> {
    let raw = match piece {
        Piece::Message(raw) => raw,
        Piece::Unreadable(unreadable) => return Err(unreadable.error.into()),
        Piece::Warning(_) => return Ok(String::new()),
    };
    let text = raw.charset.decode(&raw.bytes)?;
    let message = Message::parse_in(&text, raw.charset)?;
    let Some(report) = report else { return Ok(heptad_fhir::bundle(&message, settings)? + "\n") };
    report.add(heptad_fhir::coverage(&message, settings)?);
    Ok(String::new())
}

impl Report {
    fn add(&mut self, coverage: Coverage) {
        self.messages += 1;
        self.filled += coverage.filled;
        self.mapped += coverage.mapped;
        for field in coverage.unmapped {
            self.unmapped.entry(field.path).or_insert(Gap { name: field.name, count: 0 }).count += 1;
        }
    }

    fn describe(&self) -> String {
        let mut gaps = Vec::from_iter(&self.unmapped);
        gaps.sort_by_cached_key(|(path, _)| {
            path.parse::<heptad_hl7::Path>()
                .ok()
                .map(|path| (path.segment.to_string(), path.field, path.component))
        });
        let mut table = Table::new(["Unmapped", "Times", "Name"]);
        gaps.into_iter().for_each(|(path, gap)| table.row([path, &gap.count.to_string(), &gap.name]));
        let table = if table.is_empty() { String::new() } else { format!("{table}\n") };
        let (share, messages) = (self.mapped * 100 / self.filled.max(1), counted(self.messages, "message"));
        format!(
            "{table}{} of {} filled fields in {messages} are mapped ({share}%).\n",
            self.mapped, self.filled
        )
    }
}
