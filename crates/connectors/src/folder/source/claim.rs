//! Moves files out of the senders' way, under a name that their receipt ids derive from.
//!
//! Files are gathered in `.heptad/claiming/ID.EXT`, which is then renamed to `.heptad/claimed/ID.EXT`. That
//! seals it: a frozen owner that wakes up can add nothing to a claim that its successor is reading. The
//! extension keeps apart the sources that share a folder.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use heptad_config::sources::{FileOrder, FolderSource};
use heptad_runtime::failpoint;
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use super::writers::has_writer;
use super::{Attempt, Error, sync_folder, unless_gone};
use crate::files::selection::{self, Entry, Left, Stamp};
use crate::folder::{listing, mount};
use crate::polled::Item;

/// A claim ends at either limit, so few files are out of sight at once.
const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 4 << 20;

pub struct Claims<'a> {
    settings: &'a FolderSource,
    claiming: PathBuf,
    claimed: PathBuf,
}

pub struct Claim {
    id: Uuid,
    pub path: PathBuf,
}

impl<'a> Claims<'a> {
    pub fn new(settings: &'a FolderSource) -> Self {
        let work = settings.path.join(".heptad");
        Self { settings, claiming: work.join("claiming"), claimed: work.join("claimed") }
    }

    /// What earlier owners left, oldest first. It must be finished before anything else is claimed.
    pub fn inherit(&self) -> Result<Vec<Claim>, Error> {
        for unsealed in self.list(&self.claiming)? {
            for name in unsealed.names()? {
                self.remove_orphaned_marker(&name)?;
            }
            self.seal(unsealed)?;
        }
        self.list(&self.claimed)
    }

    /// Claims files from the front of `ready`. It stops before one that cannot be opened or moved, and
    /// fails when that one is first.
    pub fn make(
        &self,
        ready: &mut VecDeque<Entry>,
        left: &mut Left,
        still_owner: impl Fn() -> bool,
    ) -> Result<Option<Claim>, Error> {
        let id = Uuid::now_v7();
        let claim = Claim { id, path: self.claiming.join(self.settings.extension.added_to(id)) };
        fs::create_dir_all(&claim.path).to("create", &claim.path)?;
        // Asked after the folder exists: any later owner will find it, and seal it.
        let room = if still_owner() { MAX_FILES } else { 0 };
        let (mut files, mut bytes, mut outcome) = (0, 0, Ok(()));
        while let Some(entry) = ready.front().filter(|_| files < room && bytes < MAX_BYTES) {
            match self.take(entry, &claim, left) {
                Ok(true) => (files, bytes) = (files + 1, bytes + entry.stamp.size),
                // Later files must not pass one that is still being written.
                Ok(false) if left.being_written > 0 && self.settings.order != FileOrder::NewestFirst => {
                    left.behind += ready.len() as u64 - 1;
                    ready.clear();
                }
                Ok(false) => {}
                Err(error) => {
                    outcome = Err(error);
                    break;
                }
            }
            ready.pop_front();
        }
        if files == 0 && outcome.is_ok() {
            return claim.close().map(|()| None);
        }
        if files == 0 && fs::remove_dir(&claim.path).is_ok() {
            return outcome.map(|()| None);
        }
        self.seal(claim).map(Some)
    }

    /// How many files are claimed.
    pub fn count(&self) -> Result<u64, Error> {
        let mut count = 0;
        for stage in [&self.claiming, &self.claimed] {
            for claim in self.list(stage)? {
                // A claim that has just moved on is counted too.
                count += claim.names()?.len().max(1) as u64;
            }
        }
        Ok(count)
    }

    /// Leaves no trace in a folder that has no claims.
    pub fn tidy(&self) {
        for folder in [&self.claiming, &self.claimed, &self.settings.path.join(".heptad")] {
            let _ = fs::remove_dir(folder);
        }
    }

    /// False for a file that has gone or is still being written.
    fn take(&self, entry: &Entry, claim: &Claim, left: &mut Left) -> Result<bool, Error> {
        let path = self.settings.path.join(&entry.name);
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(false),
            opened => opened.to("open", &path)?,
        };
        if Stamp::from(file.metadata().to("examine", &path)?) != entry.stamp || has_writer(&file) {
            left.being_written += 1;
            return Ok(false);
        }
        if path.is_symlink() {
            // A relative link would dangle once it has moved.
            let target = path.canonicalize().to("follow", &path)?;
            let link = claim.path.with_extension("link");
            std::os::unix::fs::symlink(target, &link)
                .and_then(|()| fs::rename(&link, &path))
                .to("claim", &path)?;
        }
        let claimed = claim.path.join(&entry.name);
        if let Some(subfolder) = claimed.parent().filter(|parent| *parent != claim.path) {
            fs::create_dir_all(subfolder).to("create", subfolder)?;
        }
        if unless_gone(fs::rename(&path, claimed)).to("claim", &path)?.is_none() {
            return Ok(false);
        }
        failpoint("ingest.file_claimed");
        if let Some(marker) = entry.marker.as_ref().map(|marker| self.settings.path.join(marker)) {
            unless_gone(fs::remove_file(&marker)).to("remove", &marker)?;
        }
        Ok(true)
    }

    /// A marker that outlived its file would vouch for the next upload of that name.
    fn remove_orphaned_marker(&self, name: &OsStr) -> Result<(), Error> {
        let file = self.settings.path.join(name);
        if let Some(marker) = self.settings.marker.as_ref().filter(|_| !file.exists()) {
            let marker = file.with_added_extension(marker.to_string());
            unless_gone(fs::remove_file(&marker)).to("remove", &marker)?;
        }
        Ok(())
    }

    /// Durable before anything is published: a claim that a power cut undid would be read under new ids.
    fn seal(&self, Claim { id, path: gathered }: Claim) -> Result<Claim, Error> {
        let path = self.claimed.join(gathered.file_name().unwrap_or_default());
        fs::create_dir_all(&self.claimed).to("create", &self.claimed)?;
        fs::rename(&gathered, &path).to("seal", &gathered)?;
        let claim = Claim { id, path };
        for subfolder in claim.subfolders()? {
            sync_folder(&claim.path.join(&subfolder))?;
            unless_gone(mount::sync(&self.settings.path.join(&subfolder))).to("sync", &self.settings.path)?;
        }
        claim.path.ancestors().take(4).try_for_each(sync_folder)?;
        failpoint("ingest.claim_sealed");
        Ok(claim)
    }

    fn list(&self, stage: &Path) -> Result<Vec<Claim>, Error> {
        let entries = unless_gone(fs::read_dir(stage)).to("list", stage)?.into_iter().flatten();
        let names: Vec<OsString> =
            entries.map(|entry| Ok(entry?.file_name())).collect::<Result<_, _>>().to("list", stage)?;
        let claims = names.into_iter().filter_map(|name| {
            let id = Uuid::try_parse_ascii(self.settings.extension.strip(&name)?).ok()?;
            Some(Claim { id, path: stage.join(name) })
        });
        let mut claims: Vec<Claim> = claims.collect();
        claims.sort_by_key(|claim| claim.id);
        Ok(claims)
    }
}

impl Claim {
    fn names(&self) -> Result<Vec<OsString>, Error> {
        listing::names(&self.path, |_| true).to("list", &self.path)
    }

    /// Each comes before the one that it lies in.
    fn subfolders(&self) -> Result<Vec<PathBuf>, Error> {
        let found = std::cell::RefCell::new(Vec::new());
        let enters = |folder: &Path| {
            found.borrow_mut().insert(0, folder.to_owned());
            true
        };
        listing::names(&self.path, enters).to("list", &self.path)?;
        Ok(found.take())
    }

    /// Renaming keeps a file's time, so this is the order in which they were claimed.
    pub fn files(&self, settings: &FolderSource) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        for name in self
            .names()?
            .into_iter()
            .filter(|name| Path::new(name).file_name().is_some_and(|name| settings.takes(name)))
        {
            let path = self.path.join(&name);
            entries.push(Entry::new(name, fs::metadata(&path).to("examine", &path)?.into()));
        }
        selection::sort(&mut entries, settings.order);
        Ok(entries)
    }

    pub fn item(&self, file: &Entry, may_resume: bool) -> Item {
        Item { accepted: if may_resume { self.progress(file) } else { 0 }, ..Item::new(self.id, &file.name) }
    }

    /// Notes that a file's first messages are accepted. Losing the note only costs repeats, which the
    /// store drops, so it is not synced and may fail.
    pub fn note_progress(&self, file: &Entry, accepted: u64) {
        let _ = fs::write(self.progress_path(), format!("{accepted} {}", Self::fingerprint(file)));
    }

    /// How many messages of the file, as it is now, are known to be accepted.
    pub fn progress(&self, file: &Entry) -> u64 {
        let note = fs::read_to_string(self.progress_path()).unwrap_or_default();
        let accepted =
            note.split_once(' ').filter(|(_, fingerprint)| *fingerprint == Self::fingerprint(file));
        accepted.and_then(|(accepted, _)| accepted.parse().ok()).unwrap_or(0)
    }

    pub fn close(self) -> Result<(), Error> {
        let _ = fs::remove_file(self.progress_path());
        let mut folders =
            self.subfolders()?.into_iter().map(|folder| self.path.join(folder)).chain([self.path.clone()]);
        folders.try_for_each(|folder| unless_gone(fs::remove_dir(&folder)).map(drop).to("remove", &folder))
    }

    fn fingerprint(file: &Entry) -> String {
        format!("{:x}", xxh3_128(format!("{:?} {:?}", file.name, file.stamp).as_bytes()))
    }

    fn progress_path(&self) -> PathBuf {
        self.path.with_extension("progress")
    }
}
