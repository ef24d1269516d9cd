use std::time::Instant;

use heptad_runtime::Part;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// One stretch of owning a unit. It ends at shutdown, at a hand-over, when the unit changes or goes,
/// and when NATS is lost. The owner then starts nothing new, records what it has done, and returns.
#[derive(Debug, Clone)]
pub struct Lease {
    pub(crate) ended: CancellationToken,
    pub(crate) deadline: watch::Receiver<Instant>,
    pub(crate) part: Part,
}

impl Lease {
    /// Reads the clock, so it is right at once in a process that was frozen. Ask before each send.
    pub fn is_over(&self) -> bool {
        self.ended.is_cancelled() || Instant::now() > *self.deadline.borrow()
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Runs `future`, or drops it when the lease ends.
    pub async fn unless_ended<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        if self.is_over() { None } else { self.ended.run_until_cancelled(future).await }
    }

    /// The unit's line in the status.
    pub fn part(&self) -> &Part {
        &self.part
    }
}
