//! Which of a listing's files are ready, and in what order.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use heptad_config::files::{FileOrder, Reading};

/// Within a source's folder: where files are kept that could not be read.
pub const KEPT_ASIDE: &str = "rejected";
/// How long a file must be seen unchanged where its own time cannot be trusted.
const SECOND_LOOK: Duration = Duration::from_secs(1);

/// What tells that a file has changed.
#[derive(Debug, Clone, Copy, Eq)]
pub struct Stamp {
    pub modified: SystemTime,
    pub size: u64,
    /// A digest of the server's own word for the content. It counts in place of the time.
    pub version: Option<u64>,
}

impl Stamp {
    pub fn identity(&self) -> (u64, u128) {
        let time = || self.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
        (self.size, self.version.map_or_else(time, u128::from))
    }
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        Self {
            modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
            size: metadata.len(),
            version: None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Entry {
    /// With its subfolders.
    pub name: OsString,
    pub stamp: Stamp,
    /// The name of its marker file, as that is spelled.
    pub marker: Option<OsString>,
}

impl Entry {
    pub fn new(name: impl Into<OsString>, stamp: Stamp) -> Self {
        Self { name: name.into(), stamp, marker: None }
    }
}

pub fn sort(entries: &mut [Entry], order: FileOrder) {
    entries.sort_by_cached_key(|entry| (name_key(&entry.name), entry.name.clone()));
    match order {
        FileOrder::OldestFirst => entries.sort_by_key(|entry| entry.stamp.modified),
        FileOrder::NewestFirst => entries.sort_by_key(|entry| std::cmp::Reverse(entry.stamp.modified)),
        FileOrder::Name => {}
    }
}

/// Each number gets its length before it, so that 9 comes before 10.
pub(super) fn name_key(name: &OsStr) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.as_encoded_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let number = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
            key.extend([b'0', number.len() as u8].iter().chain(number));
        } else {
            key.extend(run.to_ascii_lowercase());
        }
    }
    key
}

/// Whether a source looks into this subfolder. `archive` is its own, if that lies within its folder.
pub fn enters(reading: &Reading, archive: Option<&Path>, folder: &Path) -> bool {
    let is_hidden = folder.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    let is_own = folder.starts_with(KEPT_ASIDE) && !reading.leave
        || archive.is_some_and(|archive| folder.starts_with(archive));
    folder.as_os_str().is_empty() || reading.recursive && !is_hidden && !is_own
}

/// Uploaders and editors keep their unfinished files under hidden names.
pub fn is_wanted(reading: &Reading, name: &Path) -> bool {
    name.file_name().is_some_and(|name| reading.takes(name) && !name.as_encoded_bytes().starts_with(b"."))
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

/// Remembers since when it has seen a file unchanged, for files whose own time does not tell their age.
#[derive(Default)]
pub struct Selector {
    pub distrusts_clock: bool,
    seen: HashMap<OsString, (Stamp, Instant)>,
}

impl Selector {
    /// `listed_at` is from before the listing, which may miss a file that arrives during it. So later ones count as young.
    pub fn select(&mut self, reading: &Reading, mut listed: Vec<Entry>, listed_at: SystemTime) -> Scan {
        let markers = listed.extract_if(.., |entry| {
            reading.marker.as_ref().is_some_and(|it| it.strip(&entry.name).is_some())
        });
        let marked =
            |marker: Entry| Some((reading.marker.as_ref()?.strip(&marker.name)?.to_vec(), marker.name));
        let mut markers: HashMap<Vec<u8>, OsString> = markers.filter_map(marked).collect();
        let mut scan = Scan::default();
        scan.left.foreign =
            listed.extract_if(.., |entry| !is_wanted(reading, entry.name.as_ref())).count() as u64;
        sort(&mut listed, reading.order);

        let known = std::mem::take(&mut self.seen);
        for mut entry in listed {
            entry.marker = markers.remove(entry.name.as_encoded_bytes());
            let since = known
                .get(&entry.name)
                .filter(|(stamp, _)| *stamp == entry.stamp)
                .map_or_else(Instant::now, |it| it.1);
            let ripe_in = self.ripe_in(reading.min_age.0, &entry, since, listed_at);
            if reading.marker.is_some() && entry.marker.is_none() {
                scan.left.unmarked += 1;
            } else if entry.marker.is_none() && !ripe_in.is_zero() {
                scan.left.young += 1;
                scan.ripe_in = Some(scan.ripe_in.map_or(ripe_in, |sooner| sooner.min(ripe_in)));
            } else if entry.stamp.size < reading.min_size.0 {
                scan.left.small += 1;
            } else if reading.order == FileOrder::Name && scan.left.young > 0 {
                // It must not pass an earlier name.
                scan.left.young += 1;
            } else {
                scan.ready.push(entry);
            }
        }
        scan
    }

    fn ripe_in(
        &mut self,
        min_age: Duration,
        entry: &Entry,
        unchanged_since: Instant,
        now: SystemTime,
    ) -> Duration {
        let (by_clock, unchanged) =
            (now.duration_since(entry.stamp.modified).ok(), unchanged_since.elapsed());
        if let Some(age) = by_clock.filter(|_| !self.distrusts_clock) {
            return min_age.saturating_sub(age);
        }
        self.seen.insert(entry.name.clone(), (entry.stamp, unchanged_since));
        let age = by_clock.unwrap_or_default().max(unchanged);
        min_age.saturating_sub(age).max(SECOND_LOOK.min(min_age).saturating_sub(unchanged))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_as_a_person_would_sort_them() {
        let expected = ["2.hl7", "010.hl7", "11.hl7", "a9.hl7", "A10.hl7", "b/1.hl7", "b/20260102.hl7"];
        let stamp = Stamp { modified: SystemTime::UNIX_EPOCH, size: 1, version: None };
        let mut entries = Vec::from_iter(expected.iter().rev().map(|name| Entry::new(name, stamp)));
        sort(&mut entries, FileOrder::Name);
        assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry.name)), expected);
    }
}
