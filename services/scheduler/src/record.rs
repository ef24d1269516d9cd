//! Makes what was sent durable: first the outcomes, then each queue's checkpoint.

use futures::future::try_join_all;
use heptad_bus::{Bus, Error, Versioned, name};
use heptad_proto::v1::{Checkpoint, Outcome};
use heptad_runtime::failpoint;

use crate::queue::Marks;

pub fn checkpoint_key(link: &str, queue: &str) -> String {
    format!("checkpoint.{}.{}", name::encode(link), name::encode(queue))
}

/// What has happened on a link since the last record.
pub struct Record {
    pub outcomes: Vec<Outcome>,
    pub progress: Vec<Progress>,
}

/// One queue's part of a record.
pub struct Progress {
    pub queue: String,
    /// How many copies it finished.
    pub finished: usize,
    /// `None` when there is nothing to write, as when only repeats were read.
    pub checkpoint: Option<Checkpoint>,
    /// Of the stored checkpoint.
    pub revision: u64,
    /// What to settle once the record is written.
    pub mark: Option<Marks>,
    /// Somebody else had written the checkpoint, so what this owner has in line may be out of date.
    pub contested: bool,
}

impl Record {
    /// Keeps what is still unwritten after a failure, so it may be called again.
    pub async fn write(&mut self, bus: &Bus, link: &str) -> Result<(), Error> {
        let finishes_copies = self.finishes_copies();
        if finishes_copies {
            failpoint("scheduler.sent");
        }
        bus.report(&self.outcomes).await?;
        self.outcomes.clear();
        if finishes_copies {
            failpoint("scheduler.outcomes_published");
        }
        try_join_all(self.progress.iter_mut().map(|progress| progress.write(bus, link))).await?;
        if finishes_copies {
            failpoint("scheduler.checkpointed");
        }
        Ok(())
    }

    /// If not, it holds only late_acks and failed tries, and nothing rests on it.
    pub fn moves_checkpoints(&self) -> bool {
        self.progress.iter().any(|progress| progress.checkpoint.is_some())
    }

    fn finishes_copies(&self) -> bool {
        self.progress.iter().any(|progress| progress.finished > 0)
    }
}

impl Progress {
    async fn write(&mut self, bus: &Bus, link: &str) -> Result<(), Error> {
        let key = checkpoint_key(link, &self.queue);
        while let Some(checkpoint) = &self.checkpoint {
            match bus.state().swap(&key, checkpoint, self.revision).await {
                Ok(revision) => (self.checkpoint, self.revision) = (None, revision),
                Err(Error::Conflict(_)) => {
                    // The merged checkpoint carries only the other owner's outcomes.
                    bus.report(&checkpoint.unreported).await?;
                    let Versioned { value, revision } = bus.state().get(&key).await?;
                    self.checkpoint = advanced(value.unwrap_or_default(), checkpoint);
                    (self.revision, self.contested) = (revision, true);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// `stored`, moved on in each lane where `ours` is further, or `None` if there is none.
///
/// Whoever finished a copy saw all before it finished too, so the further position is always true.
fn advanced(mut stored: Checkpoint, ours: &Checkpoint) -> Option<Checkpoint> {
    let further = ours.lanes.iter().filter(|(lane, position)| stored.lanes.get(*lane) < Some(position));
    let further: Vec<_> = further.map(|(lane, position)| (lane.clone(), *position)).collect();
    if further.is_empty() {
        return None;
    }
    stored.lanes.extend(further);
    Some(stored)
}

#[cfg(test)]
mod tests {
    use heptad_proto::v1::CopyPosition;

    use super::*;

    fn checkpoint(lanes: &[(&str, u32)]) -> Checkpoint {
        let lanes =
            lanes.iter().map(|&(lane, number)| (lane.to_owned(), CopyPosition { place: None, number }));
        Checkpoint { lanes: lanes.collect(), ..Checkpoint::default() }
    }

    #[test]
    fn a_stale_owner_never_moves_a_checkpoint_back() {
        let stored = checkpoint(&[("a", 9), ("b", 1)]);
        assert_eq!(advanced(stored.clone(), &checkpoint(&[("a", 3), ("b", 1)])), None);
        let merged = advanced(stored, &checkpoint(&[("a", 3), ("b", 2), ("c", 1)]));
        assert_eq!(merged, Some(checkpoint(&[("a", 9), ("b", 2), ("c", 1)])));
    }
}
