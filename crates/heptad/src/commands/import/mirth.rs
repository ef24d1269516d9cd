//! `heptad import mirth`

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use heptad_config::{Config, ConfigError};
use heptad_mirth::{Export, Fault, Site, SiteFile, State};
use serde_json::json;

use crate::invocation::Invocation;
use crate::output::{self, counted, safe};

/// An export is read whole.
const MAX_FILE_BYTES: u64 = 512 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Exports of channels, groups, code templates, global scripts, the configuration map, whole servers or messages; or folders of them
    #[arg(required = true, value_name = "FILE")]
    exports: Vec<PathBuf>,
    /// The site's folder, which is created if need be
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// Replace files that are there and differ
    #[arg(long)]
    force: bool,
}

pub fn run(Arguments { exports, into, force }: &Arguments, invocation: &Invocation) -> Result<()> {
    let mut export = Export::default();
    exports.iter().try_for_each(|path| read(path, &mut export))?;
    ensure!(
        export.has_channels(),
        "there is no channel in these exports; give the channels together with the rest"
    );
    let site = checked_site(&export)?;

    let differs = |(path, file): &(&String, &SiteFile)| {
        into.join(path).symlink_metadata().is_ok()
            && fs::read(into.join(path)).ok().is_none_or(|own| own != file.text.as_bytes())
    };
    if let Some((path, _)) = site.files.iter().find(differs).filter(|_| !force) {
        bail!(
            "{} exists already and differs, so nothing was written; choose another folder, or give --force",
            into.join(path).display()
        );
    }
    write(&site, into)?;

    invocation.answer(&json!({ "channels": site.channels }), |_| {
        let lines =
            site.channels.iter().map(|channel| format!("{:12} {}\n", channel.state, safe(&channel.name)));
        let counts = State::ALL.map(|state| {
            format!("{} {state}", site.channels.iter().filter(|channel| channel.state == state).count())
        });
        let tests = site.channels.iter().map(|channel| channel.tests).sum::<usize>();
        let tests = if tests > 0 {
            format!(" Run `heptad test` there, for {} from Mirth's messages.", counted(tests, "test"))
        } else {
            String::new()
        };
        format!(
            "{}\n{}. Read {} before you start it.{tests}",
            String::from_iter(lines),
            counts.join(", "),
            into.join("REPORT.md").display()
        )
    })
}

/// In a folder, what is no export is passed over with a warning.
fn read(path: &Path, export: &mut Export) -> Result<()> {
    let failure = || format!("cannot read {}", path.display());
    if !path.is_dir() {
        ensure!(
            fs::metadata(path).with_context(failure)?.len() <= MAX_FILE_BYTES,
            "{} is larger than {} MiB; export it in parts",
            path.display(),
            MAX_FILE_BYTES >> 20
        );
        return export
            .add(&path.to_string_lossy(), &fs::read(path).with_context(failure)?)
            .with_context(failure);
    }
    let mut entries =
        fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).with_context(failure)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        let is_export = path
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("xml") || own.eq_ignore_ascii_case("properties"));
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            read(&path, export)?;
        } else if is_export && let Err(error) = read(&path, export) {
            output::note(format_args!("warning: {error:#}"));
        }
    }
    Ok(())
}

/// Leaves out each channel that the configuration's own check refuses, so that the rest is valid.
fn checked_site(export: &Export) -> Result<Site> {
    let mut faults = Vec::new();
    loop {
        let (site, folder) = (Site::new(export, &faults).map_err(anyhow::Error::msg)?, tempfile::tempdir()?);
        write(&site, folder.path())?;
        let problems = match Config::load(folder.path().join("heptad.yaml")) {
            Ok(_) => return Ok(site),
            Err(ConfigError::Faults(problems)) => problems,
            Err(error) => return Err(error.into()),
        };
        let known = faults.len();
        for problem in &problems {
            let file =
                Path::new(problem.file()).strip_prefix(folder.path()).unwrap_or(Path::new(problem.file()));
            let channel = site.channel_at(&file.to_string_lossy(), problem.line);
            let cause = problem.cause.replace(&format!("{}/", folder.path().display()), "");
            faults.extend(channel.map(|channel| Fault { channel, cause }));
        }
        ensure!(faults.len() > known, "the site would not be valid: {}", problems[0].cause);
    }
}

fn write(site: &Site, folder: &Path) -> Result<()> {
    for (path, SiteFile { text, is_private }) in &site.files {
        let path = folder.join(path);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            // A file that is there would keep its mode, or be a link to elsewhere.
            if path.symlink_metadata().is_ok() {
                fs::remove_file(&path)?;
            }
            let mode = if *is_private { 0o600 } else { 0o666 };
            OpenOptions::new().write(true).create_new(true).mode(mode).open(&path)?.write_all(text.as_bytes())
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
