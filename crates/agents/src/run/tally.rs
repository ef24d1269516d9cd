use heptad_proto::v1::{RunCounts, RunFailure};
use parking_lot::Mutex;

use crate::Refusal;

const KEPT_FAILURES: usize = 10;
const MAX_REASON_CHARACTERS: usize = 400;

/// What a run has done so far. It can be read while the run goes on.
#[derive(Debug, Default)]
pub struct Tally {
    counts: Mutex<RunCounts>,
    failures: Mutex<Vec<RunFailure>>,
}

impl Tally {
    /// So far.
    pub fn counts(&self) -> RunCounts {
        *self.counts.lock()
    }

    /// The first few.
    pub fn failures(&self) -> Vec<RunFailure> {
        self.failures.lock().clone()
    }

    pub(crate) fn add(&self, more: RunCounts) {
        let RunCounts { added, updated, unchanged, archived, failed, records, enrolled, merged } = more;
        let mut counts = self.counts.lock();
        counts.added += added;
        counts.updated += updated;
        counts.unchanged += unchanged;
        counts.archived += archived;
        counts.failed += failed;
        counts.records += records;
        counts.enrolled += enrolled;
        counts.merged += merged;
    }

    pub(crate) fn fail(&self, record_id: &str, handler: &str, Refusal { reason, item }: Refusal) {
        self.counts.lock().failed += 1;
        let mut failures = self.failures.lock();
        if failures.len() < KEPT_FAILURES {
            let reason = reason.chars().take(MAX_REASON_CHARACTERS).collect();
            failures.push(RunFailure {
                record_id: record_id.to_owned(),
                handler: handler.to_owned(),
                reason,
                item,
            });
        }
    }
}
