//! `heptad profile`

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use heptad_conformance::Listing;
use heptad_conformance::profile::{Change, Drift, PathReport, Profile, Report, lengths, percent};
use heptad_proto::v1::Filter;
use jiff::Timestamp;
use serde::Serialize;

use super::input::{Files, Input, Selection, Unreadable};
use super::messages;
use crate::commands::messages::filter::parse_time;
use crate::invocation::Invocation;
use crate::output::{self, Table};

/// How many values of a path are shown, unless `--top` says.
const TOP_FOR_PEOPLE: usize = 3;
const TOP_IN_JSON: usize = 20;
const SHOWN_CHARACTERS: usize = 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many of the commonest values to show for each path. Default: 3, or 20 with --json
    #[arg(long, value_name = "COUNT")]
    top: Option<usize>,
    /// Also write the profile as a spec for `heptad validate`, to a new file
    #[arg(long, value_name = "FILE")]
    save_spec: Option<PathBuf>,
    /// Show what has changed since the messages of these files
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["against_since", "against_until"])]
    against: Vec<PathBuf>,
    /// Show what has changed since the stored messages of a period that starts at this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    against_since: Option<Timestamp>,
    /// The end of that period. Default: --since
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    against_until: Option<Timestamp>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Answer<T> {
    #[serde(flatten)]
    report: T,
    unreadable: u64,
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let input = arguments.selection.into_input()?;
    let earlier = earlier(&input, arguments.against, arguments.against_since, arguments.against_until)?;
    let mut unreadable = Unreadable::default();
    let profile = profile_of(&input, invocation, &mut unreadable).await?;
    if let Some(file) = &arguments.save_spec {
        save_spec(&profile, file)?;
    }
    let Some(earlier) = earlier else {
        let top = arguments.top.unwrap_or(if invocation.json { TOP_IN_JSON } else { TOP_FOR_PEOPLE });
        let answer = Answer { report: profile.report(top), unreadable: unreadable.0 };
        return invocation.answer(&answer, |answer| describe(&answer.report));
    };
    let earlier = profile_of(&earlier, invocation, &mut unreadable).await?;
    ensure!(earlier.messages() > 0, "the earlier period has no messages");
    ensure!(profile.messages() > 0, "the later period has no messages");
    let answer = Answer { report: profile.drift_from(&earlier), unreadable: unreadable.0 };
    invocation.answer(&answer, |answer| describe_drift(&answer.report))
}

/// The period to compare with. It is chosen and read like the later one, but for its files or its times.
fn earlier(
    later: &Input,
    paths: Vec<PathBuf>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Result<Option<Input>> {
    Ok(Some(match later {
        Input::Files(files) if !paths.is_empty() => Input::Files(Files { paths, ..files.clone() }),
        Input::Stored(_) if !paths.is_empty() => Input::Files(Files { paths, ..Files::default() }),
        _ if since.is_none() && until.is_none() => return Ok(None),
        Input::Files(_) => bail!("files are compared with files; name the earlier ones with --against"),
        Input::Stored(filter) => {
            let since_at = since.map_or(0, Timestamp::as_microsecond);
            let until_at = until.map_or(filter.since_at, Timestamp::as_microsecond);
            ensure!(until_at != 0, "say where the earlier period ends, with --since or --against-until");
            Input::Stored(Box::new(Filter { since_at, until_at, ..*filter.clone() }))
        }
    }))
}

async fn profile_of(input: &Input, invocation: &Invocation, unreadable: &mut Unreadable) -> Result<Profile> {
    let mut profile = Profile::default();
    let visited = input.each_message(invocation, |label, message| {
        message.map_or_else(|reason| unreadable.note(label, reason), |message| profile.add(message));
        Ok(())
    });
    visited.await?;
    ensure!(profile.messages() > 0 || unreadable.0 == 0, "no message could be read");
    Ok(profile)
}

/// A spec that is there may have been edited, so it is never replaced.
fn save_spec(profile: &Profile, path: &Path) -> Result<()> {
    ensure!(profile.messages() > 0, "there are no messages to make a spec from");
    ensure!(!path.exists(), "{} is there already; remove it, or name another file", path.display());
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
        .and_then(|()| File::create_new(path)?.write_all(profile.to_spec().as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    output::note(format_args!("Wrote {0}. Try it with `heptad validate --spec {0}`.", path.display()));
    Ok(())
}

fn describe(report: &Report) -> String {
    if report.messages == 0 {
        return "No messages.".to_owned();
    }
    let of_all = |count: u64| percent(count as f64 / report.messages as f64);
    let mut types = Table::new(["TYPE", "MESSAGES", "STRUCTURE"]);
    for (name, kind) in &report.types.0 {
        types.row([name, &kind.messages.to_string()]);
        for (structure, count) in &kind.structures.0 {
            types.row([&"" as &dyn Display, &format_args!("  {count}"), structure]);
        }
    }
    let mut segments = Table::new(["SEGMENT", "NAME", "IN MESSAGES", "OCCURRENCES", "MOST IN ONE"]);
    for (name, it) in &report.segments.0 {
        segments.row([
            name as &dyn Display,
            &it.title,
            &of_all(it.present),
            &it.occurrences,
            &it.most_in_a_message,
        ]);
    }
    let mut paths = Table::new(["PATH", "NAME", "FILLED", "LENGTH", "DIFFERENT", "COMMONEST"]);
    for (path, PathReport { title, filled, min_length, max_length, distinct, values, .. }) in &report.paths.0
    {
        let distinct = distinct.map_or("many".to_owned(), |count| count.to_string());
        // A component goes by its own name, which is the last.
        let name = cut(title.rsplit(": ").next().unwrap_or_default());
        paths.row([
            path,
            &name,
            &percent(*filled),
            &lengths(*min_length, *max_length),
            &distinct,
            &commonest(values),
        ]);
    }
    let unlisted = match report.unlisted {
        0 => String::new(),
        count => {
            format!("\nThere are too many different types, segments or paths; {count} values are left out.")
        }
    };
    format!("{}\n\n{types}\n{segments}\n{paths}{unlisted}", messages(report.messages))
}

fn commonest(values: &Listing<u64>) -> String {
    Vec::from_iter(values.0.iter().map(|(value, count)| format!("{} ({count})", cut(value)))).join(", ")
}

fn cut(text: &str) -> String {
    text.char_indices().nth(SHOWN_CHARACTERS).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn describe_drift(drift: &Drift) -> String {
    let heading = format!("{} before, and {} after.", messages(drift.messages_before), drift.messages_after);
    let mut table = Table::new(["PATH", "NAME", "CHANGE", "BEFORE", "AFTER"]);
    for Change { kind, path, title, before, after } in &drift.changes {
        table.row([path, title, kind.title(), before, after]);
    }
    if table.is_empty() { format!("{heading} Nothing has changed.") } else { format!("{heading}\n\n{table}") }
}
