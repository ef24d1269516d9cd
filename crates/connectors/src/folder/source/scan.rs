//! One scan at a folder: which files are ready, and in what order.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::{self, Metadata};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use heptad_config::sources::{FileOrder, FolderSource};

use super::{Attempt, Error, unless_gone};

/// What tells that a file has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub modified: SystemTime,
    pub size: u64,
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        Self { modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH), size: metadata.len() }
    }
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub name: OsString,
    pub stamp: Stamp,
    /// The name of its marker file, as that is spelled.
    pub marker: Option<OsString>,
}

pub fn sort(entries: &mut [Entry], order: FileOrder) {
    entries.sort_unstable_by(|one, other| {
        let by_age = one.stamp.modified.cmp(&other.stamp.modified);
        let by_age = if order == FileOrder::NewestFirst { by_age.reverse() } else { by_age };
        by_age.then_with(|| one.name.cmp(&other.name))
    });
}

/// The names in a folder. One that is not there has none.
pub fn names(folder: &Path) -> Result<Vec<OsString>, Error> {
    let entries = unless_gone(fs::read_dir(folder)).to("list", folder)?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.file_name())).collect::<Result<_, _>>().to("list", folder)
}

/// The files that were left alone, by reason.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Left {
    pub young: u64,
    pub being_written: u64,
    /// Ready, but later than one that is being written.
    pub behind: u64,
    pub small: u64,
    pub unmarked: u64,
    pub foreign: u64,
}

impl fmt::Display for Left {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reasons = [
            (self.young, "younger than min_age"),
            (self.being_written, "still being written"),
            (self.behind, "waiting behind that"),
            (self.small, "smaller than min_size"),
            (self.unmarked, "without a marker"),
            (self.foreign, "hidden or with another extension"),
        ];
        let mut lead = "; left alone: ";
        for (count, reason) in reasons.into_iter().filter(|(count, _)| *count > 0) {
            write!(f, "{}{count} {reason}", std::mem::replace(&mut lead, ", "))?;
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Scan {
    pub ready: Vec<Entry>,
    pub left: Left,
    /// How soon the first of the young files will be old enough.
    pub ripe_in: Option<Duration>,
}

impl Scan {
    /// The files that will be read without anybody's help.
    pub fn expected(&self) -> u64 {
        self.ready.len() as u64 + self.left.young
    }
}

/// Remembers files that are dated in the future, whose age is how long they have been seen unchanged.
#[derive(Default)]
pub struct Scanner {
    postdated: HashMap<OsString, (Stamp, Instant)>,
}

impl Scanner {
    pub fn scan(&mut self, settings: &FolderSource) -> Result<Scan, Error> {
        // Taken first: a listing may miss a file that arrives during it, so later ones must count as young.
        let now = SystemTime::now();
        let names = names(&settings.path)?;
        let markers: HashMap<&[u8], &OsString> =
            names.iter().filter_map(|name| Some((settings.marker.as_ref()?.strip(name)?, name))).collect();
        let known = std::mem::take(&mut self.postdated);
        let mut scan = Scan::default();
        for name in &names {
            let is_marker = settings.marker.as_ref().is_some_and(|marker| marker.strip(name).is_some());
            if is_marker {
                continue;
            }
            let path = settings.path.join(name);
            if !settings.takes(name) || is_hidden(name) {
                scan.left.foreign += u64::from(!path.is_dir());
                continue;
            }
            // A broken link counts as a file, which then cannot be opened.
            let metadata = fs::metadata(&path).or_else(|_| fs::symlink_metadata(&path));
            let Some(metadata) = unless_gone(metadata).to("examine", &path)? else { continue };
            let is_broken = metadata.is_symlink();
            if !metadata.is_file() && !is_broken {
                continue;
            }
            let stamp = Stamp::from(metadata);
            let marker = markers.get(name.as_encoded_bytes()).map(|marker| (*marker).clone());
            let age = now.duration_since(stamp.modified).unwrap_or_else(|_| {
                let since = known
                    .get(name)
                    .filter(|(seen, _)| *seen == stamp)
                    .map_or_else(Instant::now, |seen| seen.1);
                self.postdated.insert(name.clone(), (stamp, since));
                since.elapsed()
            });
            if settings.marker.is_some() && marker.is_none() {
                scan.left.unmarked += 1;
            } else if marker.is_none() && age < settings.min_age.0 {
                scan.left.young += 1;
                let ripe_in = settings.min_age.0 - age;
                scan.ripe_in = Some(scan.ripe_in.map_or(ripe_in, |sooner| sooner.min(ripe_in)));
            } else if stamp.size < settings.min_size.0 && !is_broken {
                scan.left.small += 1;
            } else {
                scan.ready.push(Entry { name: name.clone(), stamp, marker });
            }
        }
        sort(&mut scan.ready, settings.order);
        Ok(scan)
    }
}

/// Uploaders and editors keep their unfinished files under such names.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
