//! Reads a folder: scan it, claim files by moving them, and remove or archive them when they are accepted.

mod claim;
mod dispose;

mod writers;

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use heptad_bus::{Bus, Lease};
use heptad_config::sources::FolderSource;
use heptad_runtime::Causes;
use tokio::task::block_in_place;
use tokio::time::sleep;

use self::claim::{Claim, Claims};
use self::dispose::{Disposal, dispose_all};
use super::listing::{self, unless_gone};
use super::mount::{self, MountGuard};
use crate::files::selection::{self, Entry, Left, Scan, Selector};
use crate::polled::{Accepted, Condition, Item, Poll, PolledSource, SourceError};

/// How often a waiting owner checks the folder's own time, which changes when a file arrives.
const PEEK_EVERY: Duration = Duration::from_millis(100);
/// How soon a file that was still being written is tried again.
const WRITER_PATIENCE: Duration = Duration::from_millis(500);
/// A file that stays open for this long, with others waiting behind it, is a problem.
const HELD_UP_AFTER: Duration = Duration::from_secs(20);
/// A smaller file is read anew after a crash.
const RESUMED_BYTES: u64 = 800 << 10;

pub struct Folder {
    settings: FolderSource,
    mount: MountGuard,
    selector: Selector,
    /// The first is being read.
    claims: VecDeque<Claim>,
    /// The files of that one, as they were before they were read.
    files: HashMap<OsString, Entry>,
    ready: VecDeque<Entry>,
    /// The wait after the last scan, unless something is claimed meanwhile.
    due_wait: Option<Duration>,
    /// The folder's own time before that scan, and how long the scan took.
    scanned: (Option<SystemTime>, Duration),
    left: Left,
    /// Since when files have waited behind one that is being written.
    held_since: Option<Instant>,
    kept_aside: u64,
    changed: u64,
    has_changed_file: bool,
}

impl Folder {
    pub fn new(bus: &Bus, settings: &FolderSource) -> Self {
        Self {
            settings: settings.clone(),
            mount: MountGuard::new(&settings.path, &bus.process().config().data_dir),
            selector: Selector::default(),
            claims: VecDeque::new(),
            files: HashMap::new(),
            ready: VecDeque::new(),
            due_wait: None,
            scanned: (None, Duration::ZERO),
            left: Left::default(),
            held_since: None,
            kept_aside: 0,
            changed: 0,
            has_changed_file: false,
        }
    }

    fn next_items(&mut self, lease: &Lease) -> Result<Poll, Error> {
        while !lease.is_over() {
            if let Some(claim) = self.claims.pop_front() {
                let files = claim.files(&self.settings)?;
                if files.is_empty() {
                    claim.close()?;
                    continue;
                }
                let items =
                    files.iter().map(|file| claim.item(file, file.stamp.size > RESUMED_BYTES)).collect();
                self.files = files.into_iter().map(|file| (file.name.clone(), file)).collect();
                (self.due_wait, self.held_since) = (None, None);
                self.claims.push_front(claim);
                return Ok(Poll::Claimed(items));
            } else if !self.ready.is_empty() {
                let claims = Claims::new(&self.settings);
                self.claims.extend(claims.make(&mut self.ready, &mut self.left, || !lease.is_over())?);
            } else if let Some(wait) = self.due_wait.take() {
                return Ok(Poll::Idle(if self.left.being_written > 0 {
                    wait.min(WRITER_PATIENCE)
                } else {
                    wait
                }));
            } else {
                self.scan()?;
            }
        }
        Ok(Poll::Idle(Duration::ZERO))
    }

    /// What earlier owners left comes first.
    fn scan(&mut self) -> Result<(), Error> {
        let (poll, began) = (self.settings.poll.0, Instant::now());
        self.mount.ensure().to("use", &self.settings.path)?;
        self.claims = Claims::new(&self.settings).inherit()?.into();
        if self.claims.is_empty() {
            let (changed_at, scan) = (self.folder_time(), self.select()?);
            self.due_wait = Some(scan.ripe_in.map_or(poll, |ripe_in| ripe_in.min(poll)));
            (self.left, self.ready, self.scanned) =
                (scan.left, scan.ready.into(), (changed_at, began.elapsed()));
        }
        Ok(())
    }

    fn select(&mut self) -> Result<Scan, Error> {
        let (top, reading, listed_at) = (&*self.settings.path, self.settings.reading(), SystemTime::now());
        let archive = self.settings.archive.as_ref().filter(|_| reading.recursive);
        let archive = archive.and_then(|archive| {
            Some(archive.canonicalize().ok()?.strip_prefix(top.canonicalize().ok()?).ok()?.to_owned())
        });
        let names = listing::names(top, |folder| selection::enters(&reading, archive.as_deref(), folder));
        let entries =
            names.and_then(|names| listing::entries(top, names, |name| selection::is_wanted(&reading, name)));
        Ok(self.selector.select(&reading, entries.to("list", top)?, listed_at))
    }

    fn dispose(&mut self, accepted: &[Accepted]) -> Result<(), Error> {
        let Some(claim) = self.claims.front() else { return Ok(()) };
        let files = Vec::from_iter(
            accepted
                .iter()
                .filter_map(|it| Some((self.files.get(&it.item.name)?, it.keep_because.as_deref()))),
        );
        let mut outcome = Ok(());
        for disposal in dispose_all(&self.settings, claim, &files) {
            outcome = outcome.and(disposal.map(|disposal| self.note(disposal)));
        }
        outcome
    }

    fn note(&mut self, disposal: Disposal) {
        let folder = self.settings.path.display();
        match disposal {
            Disposal::Gone => {}
            Disposal::KeptAside(reason) => {
                self.kept_aside += 1;
                tracing::warn!("kept a file aside in {folder}/rejected/: {reason}");
            }
            Disposal::Changed => {
                (self.changed, self.has_changed_file) = (self.changed + 1, true);
                tracing::warn!(
                    "a file of {folder} changed after it was claimed, and is read again; a message may \
                     have been taken half-written, so have the sender rename finished files or use `marker`"
                );
            }
        }
    }

    fn folder_time(&self) -> Option<SystemTime> {
        fs::metadata(&self.settings.path).and_then(|folder| folder.modified()).ok()
    }

    /// Forgets what was in hand, so that the next poll starts from what is on disk.
    fn failed(&mut self, error: Error) -> SourceError {
        (self.claims, self.ready, self.due_wait) = (VecDeque::new(), VecDeque::new(), None);
        let (in_full, Error { action, path, source }) = (Causes(&error).to_string(), error);
        let summary = match &*self.settings.path {
            folder if path == folder => in_full.clone(),
            folder => format!("cannot {action} a file or folder of {folder:?}: {source}"),
        };
        SourceError { summary, in_full }
    }
}

#[async_trait::async_trait]
impl PolledSource for Folder {
    async fn claim(&mut self, lease: &Lease) -> Result<Poll, SourceError> {
        if std::mem::take(&mut self.has_changed_file) {
            lease.unless_ended(sleep(self.settings.min_age.0)).await;
        }
        block_in_place(|| self.next_items(lease)).map_err(|error| self.failed(error))
    }

    fn open(&mut self, item: &Item) -> Result<Box<dyn Read + Send>, SourceError> {
        let path = self.claims.front().map(|claim| claim.path.join(&item.name)).unwrap_or_default();
        Ok(Box::new(File::open(&path).to("open", &path).map_err(|error| self.failed(error))?))
    }

    async fn finish(&mut self, accepted: &[Accepted]) -> Result<(), SourceError> {
        block_in_place(|| self.dispose(accepted)).map_err(|error| self.failed(error))
    }

    fn note_progress(&mut self, item: &Item, accepted: u64) {
        if let Some((claim, file)) = self.claims.front().zip(self.files.get(&item.name)) {
            claim.note_progress(file, accepted);
        }
    }

    /// Ends early when the folder changes, though never so early that scanning takes up much of the time.
    async fn rest(&mut self, at_most: Duration) {
        let (changed_at, took) = self.scanned;
        let changed = async {
            sleep(PEEK_EVERY.max(took * 10)).await;
            while block_in_place(|| self.folder_time()) == changed_at {
                sleep(PEEK_EVERY).await;
            }
        };
        let _ = tokio::time::timeout(at_most, changed).await;
    }

    fn retry_after(&self) -> Duration {
        self.settings.poll.0
    }

    fn condition(&mut self) -> Condition {
        let mut detail = format!("{} files waiting{}", self.ready.len(), self.left);
        let counts =
            [(self.kept_aside, "kept aside in rejected/"), (self.changed, "changed after being claimed")];
        detail.extend(
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}")),
        );
        self.held_since = (self.left.behind > 0).then(|| self.held_since.unwrap_or_else(Instant::now));
        let is_held_up = self.held_since.is_some_and(|since| since.elapsed() > HELD_UP_AFTER);
        let problem = "a program keeps the oldest file open for writing, and later ones wait behind it";
        Condition {
            waiting: self.ready.len() as u64,
            detail,
            problem: is_held_up.then(|| problem.to_owned()),
        }
    }

    /// Files are counted in the order in which they move, so none slips between two counts.
    fn backlog(&mut self, listed: Option<u64>) -> Option<u64> {
        // A long folder is not listed again for each question.
        let unclaimed = match listed {
            Some(listed @ 1..) => listed,
            _ => self.select().ok()?.expected(),
        };
        Some(unclaimed + Claims::new(&self.settings).count().ok()?)
    }

    fn stop(&mut self) {
        Claims::new(&self.settings).tidy();
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {path:?}")]
struct Error {
    action: &'static str,
    path: PathBuf,
    source: io::Error,
}

trait Attempt<T> {
    /// Names what was tried, as in "cannot open …".
    fn to(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> Attempt<T> for io::Result<T> {
    fn to(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error { action, path: path.to_owned(), source })
    }
}

fn sync_folder(path: &Path) -> Result<(), Error> {
    mount::sync(path).to("sync", path)
}
