//! `heptad compare`

mod describe;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use heptad_client::compare::Comparer;
use heptad_config::Config;
use heptad_conformance::compare::Report;
use heptad_formats::{Format, Options};

use serde::Serialize;

use super::input::{self, Files, Input, Item, Selection, Unreadable};
use super::messages;
use crate::invocation::Invocation;

#[derive(clap::Args)]
pub struct Arguments {
    /// The old configuration. Its scripts and lookups are read from beside it
    #[arg(long, value_name = "OLD.yaml")]
    against: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    report: Report,
    unreadable: u64,
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let input = arguments.selection.into_input()?;
    let (old, new) = (Config::load(&arguments.against)?, invocation.config()?);
    let (mut comparer, mut unreadable) = (Comparer::new(&old.rules, &new.rules), Unreadable::default());
    let mut compare = |sources: &[&str], Item { place, body }: Item| {
        match body {
            Ok(body) => comparer.add(&place, body, sources.iter().map(|source| place.arrival(source))),
            Err(reason) => unreadable.note(&place, &reason),
        }
        Ok(())
    };
    match &input {
        Input::Stored(filter) => input::read_stored(&new, filter, |item| compare(&[""], item)).await?,
        Input::Files(files) => {
            for path in &files.paths {
                let (sources, options) = sources_for(path, files, &old, &new)?;
                input::read_file(path, options, |item| compare(&sources, item))?;
            }
        }
    }
    let answer = Answer { report: comparer.report(), unreadable: unreadable.0 };
    ensure!(answer.report.messages > 0 || answer.unreadable == 0, "no message could be read");
    invocation.answer(&answer, |answer| describe::report(&answer.report))?;
    ensure!(answer.report.differing == 0, "the rules differ on {}", messages(answer.report.differing));
    Ok(())
}

/// The named source, or else the one whose folder holds the file, or else one of each set that the rules treat alike.
/// The file is read as the first of them reads.
fn sources_for<'a>(
    path: &Path,
    files: &'a Files,
    old: &Config,
    new: &'a Config,
) -> Result<(Vec<&'a str>, Options)> {
    let holders = Vec::from_iter(new.sources.iter().filter_map(|(name, source)| {
        let folder = source.folder.as_ref()?.path.canonicalize().ok()?;
        (path.canonicalize().ok()?.parent() == Some(&folder)).then_some(name.as_str())
    }));
    let names = match (&files.source, &holders[..]) {
        (Some(named), _) => vec![named.as_str()],
        (None, [_]) => holders,
        (None, _) => unlike_sources(format_of(path, new), old, new),
    };
    match names.first() {
        Some(first) => files.options(new, first).map(|options| (names, options)),
        None => Ok((vec![""], files.with_charset(Options::default()))),
    }
}

/// The format that the file's name suggests, if a source has it, and otherwise HL7 before any other.
fn format_of(path: &Path, config: &Config) -> Option<Format> {
    let is_suggested =
        |format: &Format| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(format.extension()));
    config.sources.values().map(|source| source.format).min_by_key(|format| (!is_suggested(format), *format))
}

fn unlike_sources<'a>(format: Option<Format>, old: &Config, new: &'a Config) -> Vec<&'a str> {
    let mut first_by_treatment = BTreeMap::new();
    for (name, _) in new.sources.iter().filter(|(_, source)| Some(source.format) == format) {
        let treatment = [old, new].map(|Config { rules, .. }| {
            let bins = rules.bins().iter().map(|bin| bin.takes_from(name));
            let takers =
                Vec::from_iter(bins.chain(rules.destinations().iter().map(|it| it.takes_from(name))));
            (takers, rules.has_transform(name).then_some(name))
        });
        first_by_treatment.entry(treatment).or_insert(name.as_str());
    }
    let mut names = Vec::from_iter(first_by_treatment.into_values());
    names.sort_unstable();
    names
}
