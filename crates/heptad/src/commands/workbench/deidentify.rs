//! `heptad deidentify`

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heptad_conformance::deidentify::{Deidentifier, LIMITS, encoded};
use serde::Serialize;

use super::input::{Files, Input, Selection, Unreadable};
use super::messages;
use crate::invocation::Invocation;
use crate::output::safe;

/// The file that stored messages go to.
const STORED_FILE: &str = "messages.hl7";
const NAMES_STAY: &str = "- File names stay as they are.";

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the copies
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// A secret. The same one gives the same invented people; without one, each run invents others
    #[arg(long, value_name = "TEXT", env = "HEPTAD_DEIDENTIFY_KEY", hide_env_values = true)]
    key: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Default, Serialize)]
struct Report {
    files: Vec<String>,
    messages: u64,
    values_replaced: u64,
    documents_removed: u64,
    unreadable: u64,
    limits: String,
}

struct Copier<'a> {
    deidentifier: Deidentifier,
    invocation: &'a Invocation,
    report: Report,
    unreadable: Unreadable,
}

pub async fn run(Arguments { into, key, selection }: Arguments, invocation: &Invocation) -> Result<()> {
    ensure!(
        key.as_ref().is_none_or(|key| !key.trim().is_empty()),
        "the key is blank; give a secret, or none"
    );
    let deidentifier = key.map_or_else(Deidentifier::random, |key| Ok(Deidentifier::new(key.as_bytes())))?;
    let copies = plan(selection.into_input()?, &into)?;
    fs::create_dir_all(&into).with_context(|| format!("cannot make the folder {}", into.display()))?;

    let mut copier =
        Copier { deidentifier, invocation, report: Report::default(), unreadable: Unreadable::default() };
    for (input, target) in &copies {
        copier.copy(input, target).await?;
    }
    let report = Report {
        unreadable: copier.unreadable.0,
        limits: format!("{LIMITS}\n{NAMES_STAY}"),
        ..copier.report
    };
    invocation.answer(&report, |report| {
        format!(
            "Wrote {} to {}. Values replaced: {}. Documents removed: {}.\n\n{}",
            messages(report.messages),
            safe(&into.display().to_string()),
            report.values_replaced,
            report.documents_removed,
            report.limits
        )
    })?;
    ensure!(report.unreadable == 0, "left out {} that could not be read", messages(report.unreadable));
    Ok(())
}

/// What goes to which file. No copy may take the place of an original, or of another copy.
fn plan(input: Input, folder: &Path) -> Result<Vec<(Input, PathBuf)>> {
    let Input::Files(Files { paths, source, charset }) = input else {
        return Ok(vec![(input, folder.join(STORED_FILE))]);
    };
    let resolved =
        |path: &PathBuf| path.canonicalize().with_context(|| format!("cannot read {}", path.display()));
    let originals: HashSet<PathBuf> = paths.iter().map(resolved).collect::<Result<_>>()?;
    let mut targets = HashSet::new();
    let copies = paths.into_iter().map(|path| {
        let target = folder.join(path.file_name().with_context(|| format!("{} is no file", path.display()))?);
        let is_original = target.canonicalize().is_ok_and(|target| originals.contains(&target));
        ensure!(
            !is_original,
            "a copy would replace the original {}; choose another folder",
            target.display()
        );
        ensure!(targets.insert(target.clone()), "two files would both be copied to {}", target.display());
        Ok((Input::Files(Files { paths: vec![path], source: source.clone(), charset }), target))
    });
    copies.collect()
}

impl Copier<'_> {
    /// The file appears only once it is whole, since a source may be watching the folder.
    async fn copy(&mut self, input: &Input, target: &Path) -> Result<()> {
        let unfinished = target.with_file_name(format!(".heptad-{}.tmp", std::process::id()));
        let before = self.report.messages;
        let mut copied = self.write(input, &unfinished).await;
        if copied.is_ok() && self.report.messages > before {
            copied =
                fs::rename(&unfinished, target).with_context(|| format!("cannot write {}", target.display()));
            self.report.files.push(target.display().to_string());
        }
        let _ = fs::remove_file(&unfinished);
        copied
    }

    async fn write(&mut self, input: &Input, path: &Path) -> Result<()> {
        let unwritable = || format!("cannot write {}", path.display());
        let mut file = BufWriter::new(File::create(path).with_context(unwritable)?);
        let visited = input.each_message(self.invocation, |label, message| {
            let Ok(message) = message.inspect_err(|reason| self.unreadable.note(label, reason)) else {
                return Ok(());
            };
            let copy = self.deidentifier.copy(message);
            self.report.messages += 1;
            self.report.values_replaced += copy.replaced;
            self.report.documents_removed += copy.documents;
            let bytes = encoded(&copy.text, message).with_context(|| format!("cannot copy {label}"))?;
            file.write_all(&bytes).with_context(unwritable)
        });
        visited.await?;
        file.flush().with_context(unwritable)
    }
}
