//! Tells which message an ACK is for.

use std::collections::VecDeque;

use bytes::Bytes;
use heptad_hl7::ack::{Code, Reply};
use heptad_proto::v1::Queued;

use crate::link::{Attempt, Batch, LateAck};

/// An application ACK that lags by more messages than this counts as one for another message.
const MAX_COMMITTED: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Match {
    Same,
    Other,
    Unnamed,
}

impl Match {
    pub fn of(ack: &Reply, control_id: &str, allow_empty: bool) -> Self {
        match ack.control_id.trim() {
            named if named == control_id.trim() => Self::Same,
            "" if allow_empty => Self::Same,
            "" => Self::Unnamed,
            _ => Self::Other,
        }
    }
}

/// The messages that got CA on one connection, and may yet get an application ACK on it.
#[derive(Default)]
pub struct Committed(VecDeque<Awaiting>);

struct Awaiting {
    control_id: String,
    queue: String,
    copy: Queued,
}

impl Committed {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, control_id: &str, batch: &Batch) {
        if self.0.len() == MAX_COMMITTED {
            self.0.pop_front();
        }
        // A slice would keep the whole of its batch in memory.
        let (receipt_id, first) = (Bytes::copy_from_slice(&batch.first().receipt_id), batch.first());
        let copy = Queued {
            receipt_id,
            destination: first.destination.clone(),
            part: first.part,
            ..Queued::default()
        };
        self.0.push_back(Awaiting {
            control_id: control_id.trim().to_owned(),
            queue: batch.queue.clone(),
            copy,
        });
    }

    /// Whether a late ACK could pass for the answer to a message with this control id.
    pub fn could_confuse(&self, control_id: &str) -> bool {
        self.0.iter().any(|awaiting| awaiting.control_id == control_id.trim())
    }

    /// Says whether `ack` is the application ACK of one of these. A negative one makes a late_ack.
    pub fn take_up(
        &mut self,
        ack: &Reply,
        frame: &Bytes,
        allow_empty: bool,
        late_acks: &mut Vec<LateAck>,
    ) -> bool {
        if matches!(ack.code, Code::CommitAccept | Code::CommitError | Code::CommitReject) {
            return false;
        }
        let is_for = |awaiting: &Awaiting| Match::of(ack, &awaiting.control_id, allow_empty) == Match::Same;
        let Some(Awaiting { queue, copy, .. }) =
            self.0.iter().position(is_for).and_then(|at| self.0.remove(at))
        else {
            return false;
        };
        if !ack.code.is_accept() {
            let summary = format!("the receiver answered CA, and later {}", ack.code);
            late_acks.push(LateAck {
                queue,
                copy,
                attempt: Attempt { summary, ..Attempt::of_ack(ack, frame) },
            });
        }
        true
    }
}
