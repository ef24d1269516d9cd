//! Reads folders: look, claim, publish, remove.
//!
//! A receipt's id follows from its claim, its file and its place in that file. So whoever reads a claim
//! again, after a crash or as a stale owner, publishes the same ids in the same order.

mod claim;
mod dispose;
mod look;
mod reader;
mod worker;
mod writers;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::{fmt, io};

use heptad_bus::{Unit, name};
use heptad_config::sources::FolderSource;

use self::claim::Claims;
use self::look::Looker;
use crate::Ingest;
use crate::source::Source;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot {action} {path:?}")]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error(transparent)]
    Bus(#[from] heptad_bus::Error),
}

impl Error {
    /// A sender may name a file after a patient.
    fn without_file_name(&self, settings: &FolderSource) -> String {
        match self {
            Self::File { action, path, source } if *path != *settings.path => {
                format!("cannot {action} a file or folder of {:?}: {source}", &*settings.path)
            }
            other => heptad_runtime::Causes(other).to_string(),
        }
    }
}

trait Attempt<T> {
    /// Names what was tried, as in "cannot open …".
    fn to(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> Attempt<T> for io::Result<T> {
    fn to(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::File { action, path: path.to_owned(), source })
    }
}

/// Another process may take a file away at any moment, which is no fault.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn sync_folder(path: &Path) -> Result<(), Error> {
    heptad_runtime::folders::sync(path).to("sync", path)
}

/// A source that reads a folder, which one replica does at a time.
#[derive(Debug, Clone, PartialEq)]
struct Folder {
    source: Source,
    settings: FolderSource,
}

impl Unit for Folder {
    fn kind(&self) -> &'static str {
        "source"
    }

    fn key(&self) -> String {
        name::encode(&self.source.name)
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

fn configured(ingest: &Ingest) -> Vec<Folder> {
    let config = ingest.bus.process().config();
    let folders = config.sources.iter().filter_map(|(name, source)| {
        Some(Folder {
            settings: source.folder.clone()?,
            source: Source { name: name.clone(), settings: source.clone() },
        })
    });
    folders.collect()
}

/// Works on this replica's share of the folders, until shutdown.
pub async fn read_all(ingest: &Arc<Ingest>) {
    let owner = ingest.clone();
    let work = move |folder, tenure| worker::work(owner.clone(), folder, tenure);
    ingest.bus.share(|| async { Ok(configured(ingest)) }, work).await;
}

/// How many files are claimed, ready, or only too young, whichever replica owns their folder.
pub async fn backlog(ingest: &Arc<Ingest>) -> Option<u64> {
    let ingest = ingest.clone();
    let count = move || {
        let counts = configured(&ingest).into_iter().map(|Folder { source, settings }| {
            // A long folder is not listed again for each question. Files are counted in the order in
            // which they move, so none slips between two counts.
            let unclaimed = match ingest.activities.of(&source.name).files_ahead.load(Ordering::Relaxed) {
                0 => Looker::default().look(&settings).ok()?.expected(),
                ahead => ahead,
            };
            Some(unclaimed + Claims::new(&settings).count().ok()?)
        });
        counts.sum()
    };
    tokio::task::spawn_blocking(count).await.ok()?
}
