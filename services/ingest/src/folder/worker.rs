//! The owner of one folder.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use futures::future::try_join_all;
use heptad_bus::Tenure;
use heptad_config::sources::FolderSource;
use heptad_proto::v1::Receipt;
use heptad_runtime::folders::MountGuard;
use heptad_runtime::{Causes, failpoint};
use tokio::task::block_in_place;
use tokio::time::sleep;
use tracing::Instrument;

use super::claim::{Claim, Claims};
use super::dispose::{Fate, dispose};
use super::look::{Left, Looker};
use super::reader::{Finished, Reader};
use super::{Attempt, Error, Folder};
use crate::Ingest;
use crate::lanes::accepting;
use crate::source::{Arrival, Source};

/// How often a waiting owner checks the folder's own time, which changes when a file arrives.
const PEEK_EVERY: Duration = Duration::from_millis(100);
/// How soon a file that was still being written is tried again.
const WRITER_PATIENCE: Duration = Duration::from_millis(500);

/// A file that stays open for this long, with others waiting behind it, is a problem.
const HELD_UP_AFTER: Duration = Duration::from_secs(20);

struct Worker<'a> {
    ingest: &'a Ingest,
    source: &'a Source,
    settings: &'a FolderSource,
    tenure: &'a Tenure,
    mount: MountGuard,
    looker: Looker,
    left: Left,
    /// Since when files have waited behind one that is being written.
    held_since: Option<Instant>,
    kept_aside: u64,
    changed: u64,
}

/// A failure stops the folder, which keeps its order, until the next poll.
pub(super) async fn work(ingest: Arc<Ingest>, folder: Folder, tenure: Tenure) -> Result<(), Error> {
    let mut worker = Worker {
        ingest: &ingest,
        source: &folder.source,
        settings: &folder.settings,
        tenure: &tenure,
        mount: MountGuard::new(&folder.settings.path, &ingest.bus.process().config().data_dir),
        looker: Looker::default(),
        left: Left::default(),
        held_since: None,
        kept_aside: 0,
        changed: 0,
    };
    while worker.may_go_on().await {
        let (seen, began) = (worker.folder_time(), Instant::now());
        let outcome = worker.pass().await;
        worker.show(0);
        match outcome {
            Ok(wait) => {
                worker.report_hold_up();
                tenure.unless_ended(worker.rest(wait, seen, began.elapsed())).await;
            }
            Err(error) if !tenure.is_over() => {
                tenure
                    .part()
                    .set_confidential_problem(error.without_file_name(&folder.settings), Causes(&error));
                tenure.unless_ended(sleep(folder.settings.poll.0)).await;
            }
            Err(_) => {}
        }
    }
    Claims::new(&folder.settings).tidy();
    Ok(())
}

impl Worker<'_> {
    /// Waits out a pause. False once the tenure has ended.
    async fn may_go_on(&self) -> bool {
        if self.ingest.pauses.is_paused(&self.source.name) {
            self.tenure.part().set_detail("paused");
        }
        self.tenure.unless_ended(self.ingest.open_for(self.source)).await.is_some()
    }

    /// Works through what is claimed and then through one look. Returns how long to wait for the next.
    async fn pass(&mut self) -> Result<Duration, Error> {
        let (settings, claims) = (self.settings, Claims::new(self.settings));
        block_in_place(|| self.mount.ensure()).to("use", &settings.path)?;
        for claim in block_in_place(|| claims.inherit())? {
            self.finish(claim).await?;
        }
        let look = block_in_place(|| self.looker.look(settings))?;
        self.left = look.left;
        let mut wait = look.ripe_in.map_or(settings.poll.0, |ripe_in| ripe_in.min(settings.poll.0));
        let mut ready = VecDeque::from(look.ready);
        while !ready.is_empty() && self.may_go_on().await {
            self.show(ready.len());
            if let Some(claim) =
                block_in_place(|| claims.make(&mut ready, &mut self.left, || !self.tenure.is_over()))?
            {
                self.finish(claim).await?;
                self.held_since = None;
                self.tenure.part().clear_problem();
                wait = Duration::ZERO;
            }
        }
        Ok(if self.left.being_written > 0 { wait.min(WRITER_PATIENCE) } else { wait })
    }

    /// Returns with the claim unfinished only when the tenure has ended.
    async fn finish(&mut self, claim: Claim) -> Result<(), Error> {
        loop {
            let files = block_in_place(|| claim.files(self.settings))?;
            if files.is_empty() {
                return claim.close();
            }
            let changed_before = self.changed;
            let mut reader = Reader::new(self.source, &claim, files);
            while !reader.is_done() {
                if !self.may_go_on().await {
                    return Ok(());
                }
                let batch = block_in_place(|| reader.next_batch())?;
                let span =
                    accepting(&self.source.name, batch.arrivals.iter().map(|arrival| &arrival.receipt));
                self.publish(batch.arrivals).instrument(span).await?;
                failpoint("ingest.file_published");
                block_in_place(|| {
                    reader.note_progress();
                    batch.finished.iter().try_for_each(|file| self.dispose(&claim, file))
                })?;
            }
            if self.changed > changed_before {
                self.tenure.unless_ended(sleep(self.settings.min_age.0)).await;
            }
        }
    }

    async fn publish(&self, arrivals: Vec<Arrival>) -> Result<(), Error> {
        let mut lanes: BTreeMap<u32, Vec<Receipt>> = BTreeMap::new();
        for Arrival { lane, receipt } in arrivals {
            lanes.entry(lane).or_default().push(receipt);
        }
        try_join_all(lanes.into_iter().map(|(lane, receipts)| async move {
            self.ingest.bus.publish_patiently(&self.source.subject(lane), &receipts, self.tenure).await?;
            self.ingest.record(self.source, &receipts);
            Ok(())
        }))
        .await
        .map(drop)
    }

    fn dispose(&mut self, claim: &Claim, file: &Finished) -> Result<(), Error> {
        // A sender may name a file after a patient.
        let source = self.source;
        match dispose(self.settings, claim, file)? {
            Fate::Gone => failpoint("ingest.file_removed"),
            Fate::KeptAside => {
                self.kept_aside += 1;
                tracing::warn!(
                    "source {source}: kept a file aside in rejected/: {}",
                    file.keep.as_deref().unwrap_or_default()
                );
            }
            Fate::Changed => {
                self.changed += 1;
                tracing::warn!(
                    "source {source}: a file changed after it was claimed, and is read again; a message may \
                     have been taken half-written, so have the sender rename finished files or use `marker`"
                );
            }
        }
        Ok(())
    }

    fn report_hold_up(&mut self) {
        self.held_since = (self.left.behind > 0).then(|| self.held_since.unwrap_or_else(Instant::now));
        if self.held_since.is_some_and(|since| since.elapsed() > HELD_UP_AFTER) {
            self.tenure.part().set_problem(
                "a program keeps the oldest file open for writing, and later ones wait behind it",
            );
        } else {
            self.tenure.part().clear_problem();
        }
    }

    fn show(&self, files_ahead: usize) {
        self.ingest.activities.of(&self.source.name).files_ahead.store(files_ahead as u64, Ordering::Relaxed);
        let mut detail = format!("{files_ahead} files waiting{}", self.left);
        for (count, what) in
            [(self.kept_aside, "kept aside in rejected/"), (self.changed, "changed after being claimed")]
        {
            if count > 0 {
                detail += &format!("; {count} {what}");
            }
        }
        self.tenure.part().set_detail(detail);
    }

    fn folder_time(&self) -> Option<SystemTime> {
        block_in_place(|| fs::metadata(&self.settings.path).and_then(|folder| folder.modified()).ok())
    }

    /// Ends early when the folder changes, though never so early that looking takes up much of the time.
    async fn rest(&self, wait: Duration, seen: Option<SystemTime>, last_look: Duration) {
        let changed = async {
            sleep(PEEK_EVERY.max(last_look * 10)).await;
            while self.folder_time() == seen {
                sleep(PEEK_EVERY).await;
            }
        };
        let _ = tokio::time::timeout(wait, changed).await;
    }
}
