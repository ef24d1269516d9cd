//! Reads files that cannot be claimed by moving them: those on a server, and those that are left in place.
//!
//! A claim is a list of names on the broker. A file is removed only if it is still as it was when it was listed.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use heptad_bus::{Bus, Lease, Versioned};
use heptad_config::files::Reading;
use heptad_proto::v1::FileClaim;
use heptad_runtime::failpoint;
use tokio::runtime::Handle;
use tokio_util::io::SyncIoBridge;
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

use super::memory::Memory;
use super::selection::{self, Entry, KEPT_ASIDE, Left, Selector};
use super::{Files, put, with_suffix};
use crate::polled::{Accepted, Condition, Item, Poll, PolledSource, SourceError, lasting_claim};

/// Their names fit in one value of the broker.
const CLAIM_FILES: usize = 500;

/// Where finished files go.
pub(crate) struct Archive {
    /// As [`Files`] takes it.
    pub folder: String,
    /// Its path within the source's folder, if it lies there.
    pub inside: Option<PathBuf>,
}

pub(crate) struct FileSource<F> {
    bus: Bus,
    files: F,
    reading: Reading,
    archive: Option<Archive>,
    /// By its place and not its name, so that a renamed source goes on where it was.
    place: String,
    selector: Selector,
    /// Read from the broker at the first poll, and after the broker failed.
    known: Option<Known>,
    /// The claimed files that are not finished, as they were listed.
    claimed: HashMap<OsString, Entry>,
    ready: VecDeque<Entry>,
    left: Left,
    /// Whether the last listing is recent, and found no more than `ready` and `left`.
    is_current: bool,
    kept_aside: u64,
}

struct Known {
    claim: FileClaim,
    revision: u64,
    /// For a source that leaves its files.
    memory: Option<Memory>,
}

impl<F: Files> FileSource<F> {
    pub fn new(bus: &Bus, place: &str, files: F, reading: Reading, archive: Option<Archive>) -> Self {
        let mut selector = Selector::default();
        selector.distrusts_clock = F::SHOWS_UPLOADS_BY_ITS_OWN_CLOCK;
        Self {
            bus: bus.clone(),
            files,
            reading,
            archive,
            place: format!("{:016x}", xxh3_64(place.as_bytes())),
            selector,
            known: None,
            claimed: HashMap::new(),
            ready: VecDeque::new(),
            left: Left::default(),
            is_current: false,
            kept_aside: 0,
        }
    }

    fn claim_key(&self) -> String {
        format!("claim.{}", self.place)
    }

    async fn recall(&self) -> Result<Known, heptad_bus::Error> {
        if self.reading.leave {
            let claim =
                FileClaim { id: lasting_claim(&self.place).as_bytes().to_vec().into(), names: Vec::new() };
            return Ok(Known {
                claim,
                revision: 0,
                memory: Some(Memory::load(&self.bus, format!("read.{}", self.place)).await?),
            });
        }
        let Versioned { value, revision } = self.bus.state().get(&self.claim_key()).await?;
        Ok(Known { claim: value.unwrap_or_default(), revision, memory: None })
    }

    /// Lists the files, and says how long to wait if none is ready. Those of an open claim come before all others.
    async fn look(&mut self, known: &mut Known) -> io::Result<Duration> {
        let (listed_at, inside) =
            (SystemTime::now(), self.archive.as_ref().and_then(|archive| archive.inside.as_deref()));
        let enters = |folder: &Path| selection::enters(&self.reading, inside, folder);
        let mut listed = self.files.list(&|folder| enters(folder.as_ref())).await?;
        listed.retain(|entry| Path::new(&entry.name).parent().is_none_or(enters));
        known.memory.iter_mut().for_each(|memory| memory.sift(&mut listed));
        known.claim.names.retain(|name| listed.iter().any(|entry| entry.name == **name));

        let mut scan = self.selector.select(&self.reading, listed, listed_at);
        let is_claimed = |entry: &Entry| known.claim.names.iter().any(|name| entry.name == **name);
        let claimed = scan.ready.iter().filter(|entry| is_claimed(entry)).count();
        if claimed > 0 || !known.claim.names.is_empty() && scan.left.young > 0 {
            scan.left.young += scan.ready.extract_if(.., |entry| !is_claimed(entry)).count() as u64;
        } else {
            known.claim.names.clear();
        }
        (self.ready, self.left) = (scan.ready.into(), scan.left);
        Ok(scan.ripe_in.unwrap_or(Duration::MAX).min(self.reading.poll.0))
    }

    async fn next_items(&mut self, known: &mut Known, lease: &Lease) -> Result<Poll, SourceError> {
        if let Some(memory) = &mut known.memory {
            memory.save(&self.bus).await?;
        }
        let was_claimed = std::mem::take(&mut self.claimed);
        let (mut wait, had_claim) = (Duration::ZERO, !known.claim.id.is_empty());
        if self.ready.is_empty() || !was_claimed.is_empty() {
            self.is_current = false;
            let Some(looked) = lease.unless_ended(self.look(known)).await else {
                return Ok(Poll::Idle(wait));
            };
            wait =
                looked.map_err(|error| SourceError::plain(format_args!("cannot list its files: {error}")))?;
            self.is_current = true;
        }
        let entries = Vec::from_iter(self.ready.drain(..self.ready.len().min(CLAIM_FILES)));
        if known.memory.is_none() && known.claim.names.is_empty() && (had_claim || !entries.is_empty()) {
            let names = Vec::from_iter(entries.iter().map(|entry| entry.name.to_string_lossy().into_owned()));
            let id = if names.is_empty() { Vec::new() } else { Uuid::now_v7().as_bytes().to_vec() };
            known.claim = FileClaim { id: id.into(), names };
            known.revision = self.bus.state().swap(&self.claim_key(), &known.claim, known.revision).await?;
            failpoint("ingest.files_listed");
        }
        let claim = Uuid::from_slice(&known.claim.id).unwrap_or_default();
        let items = Vec::from_iter(entries.iter().map(|entry| Item::new(claim, &entry.name)));
        self.claimed = entries.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
        Ok(if items.is_empty() { Poll::Idle(wait) } else { Poll::Claimed(items) })
    }

    async fn finish_one(&mut self, item: &Item, keep_because: Option<&str>) -> Result<(), SourceError> {
        let Some(entry) = self.claimed.get(&item.name).cloned() else { return Ok(()) };
        if let Some(memory) = self.known.as_mut().and_then(|known| known.memory.as_mut()) {
            memory.add(&entry);
        } else if !self
            .dispose(&entry, keep_because)
            .await
            .map_err(|error| SourceError::about(item, "put away", error))?
        {
            tracing::warn!(
                "a file changed while it was read, and is read again; a message may have been taken half-written, so \
                 have the sender rename finished files or use `marker`"
            );
            return Ok(());
        }
        self.kept_aside += u64::from(keep_because.is_some());
        self.claimed.remove(&item.name);
        self.known.iter_mut().for_each(|known| known.claim.names.retain(|name| item.name != **name));
        Ok(())
    }

    /// False if the file has changed, and must be read again.
    async fn dispose(&mut self, entry: &Entry, keep_because: Option<&str>) -> io::Result<bool> {
        let name = &*entry.name.to_string_lossy();
        match self.files.stamp(name).await? {
            Some(stamp) if stamp != entry.stamp => return Ok(false),
            Some(_) => {}
            None => return Ok(true),
        }
        match (keep_because, &self.archive) {
            (Some(reason), _) => {
                let kept = self.move_into(KEPT_ASIDE, name).await?;
                put(&self.files, ".heptad-", &format!("{kept}.reason"), format!("{reason}\n")).await?;
            }
            (None, Some(archive)) => {
                self.move_into(&format!("{}/{}", archive.folder, jiff::ZonedDateTime::now().date()), name)
                    .await?;
            }
            (None, None) => self.files.remove(name).await?,
        }
        failpoint("ingest.file_removed");
        // A file without its marker would never be finished, so the marker goes last.
        if let Some(marker) = &entry.marker {
            self.files.remove(&marker.to_string_lossy()).await?;
        }
        Ok(true)
    }

    /// Under another name if its own is taken. Returns where it went.
    async fn move_into(&self, folder: &str, name: &str) -> io::Result<String> {
        let usual = format!("{folder}/{name}");
        let other = with_suffix(&usual, &format!(".{}", Uuid::now_v7()));
        for target in [usual, other] {
            if self.files.rename(name, &target).await? {
                return Ok(target);
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

#[async_trait::async_trait]
impl<F: Files> PolledSource for FileSource<F> {
    async fn claim(&mut self, lease: &Lease) -> Result<Poll, SourceError> {
        let mut known = match self.known.take() {
            Some(known) => known,
            None => self.recall().await?,
        };
        let poll = self.next_items(&mut known, lease).await.inspect_err(|_| self.ready.clear());
        // A listing that failed wrote nothing to the broker. After any other failure, what it holds is in doubt.
        self.known = (poll.is_ok() || !self.is_current).then_some(known);
        poll
    }

    fn open(&mut self, item: &Item) -> Result<Box<dyn Read + Send>, SourceError> {
        let download = Handle::current().block_on(self.files.open(&item.name.to_string_lossy(), 0));
        Ok(Box::new(SyncIoBridge::new(download.map_err(|error| SourceError::about(item, "open", error))?)))
    }

    async fn finish(&mut self, accepted: &[Accepted]) -> Result<(), SourceError> {
        for Accepted { item, keep_because } in accepted {
            self.finish_one(item, keep_because.as_deref()).await?;
        }
        Ok(())
    }

    fn retry_after(&self) -> Duration {
        self.reading.poll.0.min(Duration::from_secs(30))
    }

    fn condition(&mut self) -> Condition {
        let waiting = (self.ready.len() + self.claimed.len()) as u64;
        let mut detail = format!("{waiting} files waiting{}", self.left);
        let read = self.known.as_ref().and_then(|known| known.memory.as_ref()).map_or(0, Memory::len) as u64;
        let unreadable = if self.reading.leave { "of them unreadable" } else { "kept aside in rejected/" };
        let counts = [(read, "read and left in place"), (self.kept_aside, unreadable)];
        detail.extend(
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}")),
        );
        Condition { waiting: waiting + self.left.young + u64::from(!self.is_current), detail, problem: None }
    }
}
