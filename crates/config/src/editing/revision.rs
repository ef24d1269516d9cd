//! A checked change of the rules' files, which is saved or given as a patch.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use super::originals::Kind;
use super::texts::Text;
use super::{Refusal, Remark, Texts};
use crate::yaml::sections;
use crate::{Config, ConfigError, Problem};

pub struct Revision {
    pub config: Config,
    /// Those that the present configuration lacks.
    pub warnings: Vec<Remark>,
    files: BTreeMap<PathBuf, Change>,
}

struct Change {
    kind: Kind,
    /// `None` for a new file.
    before: Option<Vec<u8>>,
    after: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("{0} has changed since the engine read it; if that change is refused, `heptad status` says why")]
    Changed(String),
    #[error("cannot write {0}: {1}")]
    Unwritable(String, io::Error),
}

impl Revision {
    /// `returning` are whole files, by name, that the present rules do not use.
    pub(super) fn of(
        present: &Config,
        changes: &[(&Text, &str)],
        returning: &[(&str, &str)],
    ) -> Result<Self, Refusal> {
        let mut files = BTreeMap::new();
        for of_file in changes.chunk_by(|(one, _), (next, _)| one.file.path == next.file.path) {
            let file = of_file[0].0.file;
            let after =
                present.encoded(file, &rewritten(&present.decoded(file), of_file)?).map_err(Refusal::of)?;
            files.insert(
                file.path.clone(),
                Change { kind: file.kind, before: Some(file.bytes.to_vec()), after },
            );
        }
        for (name, content) in returning {
            let path = present.folder().join(name);
            files.insert(
                path.clone(),
                Change { kind: Kind::Rules, before: fs::read(path).ok(), after: (*content).into() },
            );
        }

        // Nothing is read from the disk, so a draft cannot name a file to see what is in it.
        let read = |kind, path: &Path| match files.get(path).filter(|change| change.kind == kind) {
            Some(change) => Ok(change.after.clone()),
            None => {
                (present.originals.get(kind, path).map(|original| original.bytes.to_vec())).ok_or_else(|| {
                    io::Error::other("a file is first named in the configuration's own files, and not here")
                })
            }
        };
        let remark = |problem: &Problem| Remark {
            line: if let [(text, draft)] = changes { line_in(text, draft, problem) } else { None },
            cause: problem.cause.clone(),
        };
        let main = read(Kind::Settings, &present.path).map_err(Refusal::of)?;
        let config = match Config::assemble(&present.path, &main, &|name| std::env::var(name).ok(), &read) {
            Ok(config) => config,
            Err(ConfigError::Faults(faults)) => return Err(Refusal(faults.iter().map(remark).collect())),
            Err(error) => return Err(Refusal::of(error)),
        };
        let is_new = |new: &&Problem| present.warnings.iter().all(|old| old.cause != new.cause);
        let warnings = config.warnings.iter().filter(is_new).map(remark).collect();
        files.retain(|_, change| change.before.as_ref() != Some(&change.after));
        Ok(Self { config, warnings, files })
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// For `patch -p1`, in the configuration's folder. It has no lines of context, which could hold a password.
    pub fn patch(&self) -> String {
        let of_file = |(path, Change { before, after, .. }): (&PathBuf, &Change)| {
            let name = self.config.short_name(path);
            let [before, after] = [before.as_deref().unwrap_or_default(), after].map(String::from_utf8_lossy);
            let lines = TextDiff::from_lines(&*before, &*after);
            lines
                .unified_diff()
                .context_radius(0)
                .header(&format!("a/{name}"), &format!("b/{name}"))
                .to_string()
        };
        self.files.iter().map(of_file).collect()
    }

    /// A file that is marked read-only counts as such even for root.
    pub fn can_be_saved(&self) -> bool {
        self.files.keys().map(|path| real(path)).all(|path| {
            let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&path);
            !path.metadata().is_ok_and(|file| file.permissions().readonly())
                && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
        })
    }

    /// Each file is replaced whole, and none before all are written.
    pub fn save(&self) -> Result<(), SaveError> {
        static SAVING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _alone = SAVING.lock();
        let mut drafts = Vec::new();
        for (path, Change { before, after, .. }) in &self.files {
            let name = self.config.short_name(path);
            if fs::read(path).ok() != *before {
                return Err(SaveError::Changed(name));
            }
            let path = real(path);
            drafts.push((
                draft_of(&path, after).map_err(|error| SaveError::Unwritable(name.clone(), error))?,
                path,
                name,
            ));
        }
        drafts.into_iter().try_for_each(|(draft, path, name)| {
            let placed = draft.persist(&path).map_err(|failure| failure.error);
            placed
                .and_then(|_| File::open(path.with_file_name(""))?.sync_all())
                .map_err(|error| SaveError::Unwritable(name, error))
        })
    }
}

/// From one version's texts to another's, for people.
pub fn diff(before: &Texts, after: &Texts) -> String {
    let names = std::collections::BTreeSet::from_iter(before.keys().chain(after.keys()));
    let of_text = |name: &String| {
        let [before, after] = [before, after].map(|texts| texts.get(name).map_or("", String::as_str));
        TextDiff::from_lines(before, after).unified_diff().header(name, name).to_string()
    };
    names.into_iter().map(of_text).collect()
}

/// A file's text with its changes.
fn rewritten(before: &str, changes: &[(&Text, &str)]) -> Result<String, Refusal> {
    let mut changes = changes.to_vec();
    // From the end, so that each leaves the lines of the others where they are.
    changes
        .sort_by_key(|(text, _)| std::cmp::Reverse(text.section.as_ref().map(|section| section.lines.start)));
    let after = changes.iter().fold(before.to_owned(), |file, (text, new)| match &text.section {
        Some(section) => section.replaced_in(&file, new),
        None => (*new).to_owned(),
    });
    let is_settings = changes[0].0.section.is_some();
    // What cannot be read is refused later, with its line.
    if is_settings
        && sections::settings(&after).is_some_and(|after| sections::settings(before) != Some(after))
    {
        return Err(Refusal::of("this would change settings outside the rules, as through an anchor"));
    }
    Ok(after)
}

fn line_in(text: &Text, draft: &str, problem: &Problem) -> Option<usize> {
    let line = match &text.section {
        Some(section) if Path::new(problem.file()) == text.file.path => {
            problem.line.checked_sub(section.lines.start)?
        }
        Some(_) => return None,
        // A fault in a script or a sheet lies where the file is named, and its cause has the line.
        None => {
            let rest = problem
                .cause
                .split_once(&text.name)?
                .1
                .trim_start_matches([':', ' '])
                .trim_start_matches("line ");
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?
        }
    };
    (1..=draft.lines().count()).contains(&line).then_some(line)
}

/// Behind any symbolic link, which is to stay one.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Beside the file, with its owner and its permissions.
fn draft_of(path: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    let old = path.metadata().ok();
    if let Some(old) = &old {
        // Only root may give a file away.
        let _ = std::os::unix::fs::fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
    }
    draft
        .as_file()
        .set_permissions(old.map_or(fs::Permissions::from_mode(0o644), |old| old.permissions()))?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
