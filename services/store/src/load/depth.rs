use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A lock that was in the way is not waited for again for this long.
const REMEMBERED_FOR: Duration = Duration::from_secs(3);

/// How much of a message a load writes. Whatever it leaves, upkeep writes once the user's lock is gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// The receipt alone, since HL7Data is locked.
    Receipt,
    /// Also the row in HL7Data, with `Loaded` 0.
    Row,
    Cells,
}

impl Depth {
    pub fn shallower(self) -> Self {
        if self == Self::Cells { Self::Row } else { Self::Receipt }
    }
}

/// The depth that a schema's locks allowed of late.
#[derive(Debug, Default)]
pub(crate) struct DepthLimit(Mutex<Option<(Depth, Instant)>>);

impl DepthLimit {
    pub fn get(&self) -> Depth {
        self.0
            .lock()
            .filter(|(_, since)| since.elapsed() < REMEMBERED_FOR)
            .map_or(Depth::Cells, |(depth, _)| depth)
    }

    pub fn set(&self, depth: Depth) {
        *self.0.lock() = Some((depth, Instant::now()));
    }
}
