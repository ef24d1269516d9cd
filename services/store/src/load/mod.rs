//! From RECEIVED, through the tables, to STORED.
//!
//! `lane` reads and dispatches batches. `incoming` parses each receipt, `plan` judges duplicates, and
//! `transaction` writes it all. When that fails, `retry` finds a way. Small batches of new messages take
//! `express` instead.

mod batch;
mod cells;
mod depth;
mod documents;
mod express;
mod incoming;
mod journal;
mod lane;
mod messages;
mod plan;
mod retry;
mod segments;
mod transaction;
mod typed;

pub(crate) use self::batch::Batch;
pub(crate) use self::cells::Cells;
pub(crate) use self::depth::{Depth, DepthLimit};
pub(crate) use self::express::Express;
pub(crate) use self::incoming::Incoming;
pub(crate) use self::lane::{Admission, run_lane};
pub(crate) use self::messages::write_messages;
pub(crate) use self::plan::{Judgement, LoadOutcome};
pub(crate) use self::segments::{delete_cells, placement_warning, write_cells};
