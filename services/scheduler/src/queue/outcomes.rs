//! Decides what becomes of each copy that was tried.

use heptad_config::links::{Action, Link};
use heptad_connectors::link::{Attempt, Batch, LateAck, SendResult};
use heptad_proto::v1::outcome::Event;
use heptad_proto::v1::{DeliveryState, Hold, Outcome, Queued, Tried};
use heptad_proto::{ReceiptId, time};

use super::Queue;
use crate::buffer;

/// While nothing can be recorded, failed tries past this many are left out, so that memory stays bounded.
const MAX_UNRECORDED_TRIES: usize = 1000;

impl Queue {
    /// Acts on a try, and returns how many copies it finished.
    pub fn conclude(&mut self, batch: &Batch, result: SendResult, link: &Link) -> usize {
        let (first, before) = (batch.first(), self.buffer.len());
        self.at_risk -= batch.copies.len();
        batch.copies.iter().for_each(|copy| self.buffer.put_back(copy));
        match result {
            SendResult::Accepted(attempt) => self.deliver(first, attempt),
            SendResult::Written(files) => {
                for (copy, file) in batch.copies.iter().zip(files) {
                    self.deliver(copy, Attempt::plain(file));
                }
            }
            SendResult::Moved { to } => {
                for copy in &batch.copies {
                    let attempt = Attempt::plain(format!("moved from {} by an operator", self.link));
                    self.finish(
                        copy,
                        Tried { link: to.clone(), ..self.tried(copy, DeliveryState::Queued, attempt) },
                    );
                }
            }
            SendResult::Refused(action, attempt) => self.refuse(batch, action, attempt, link),
            SendResult::Unsendable(attempt) => self.park(first, attempt),
            SendResult::Unanswered(attempt) => {
                let trouble = self.buffer.rest(
                    first,
                    about(first, &attempt),
                    batch.started.elapsed(),
                    link.retry_max.0,
                );
                trouble.silences += 1;
                match link.max_unanswered.filter(|most| trouble.silences >= *most) {
                    Some(tries) => self.give_up(first, attempt.after_tries(tries), link),
                    None => self.fail(first, attempt),
                }
            }
            SendResult::Down { attempt, .. } => self.fail(first, attempt),
            SendResult::Withheld => {}
        }
        let finished = before - self.buffer.len();
        self.gauge.count(finished);
        self.skip_if_told();
        finished
    }

    /// Keeps what a receiver said of a copy after it had taken it.
    pub fn note(&mut self, LateAck { copy, attempt, .. }: LateAck) {
        let error = about(&copy, &attempt);
        tracing::warn!("link {}: {error}", self.link);
        self.gauge.note_error(error);
        self.report(&copy, self.tried(&copy, DeliveryState::Delivered, attempt));
    }

    pub(super) fn skip_if_told(&mut self) {
        let ordered = self.commands.skip.as_ref().and_then(|name| self.buffer.first_named(name));
        if let Some(copy) = ordered.cloned() {
            self.skipped = Some(buffer::name(&copy));
            self.park(&copy, Attempt::plain("skipped by an operator"));
        }
    }

    fn deliver(&mut self, copy: &Queued, mut attempt: Attempt) {
        // The journey gets both the receiver's answer and what the sender was given for it.
        if let Some(last) = attempt.sequel.take() {
            self.report(
                copy,
                self.tried(copy, DeliveryState::Queued, std::mem::replace(&mut attempt, *last)),
            );
        }
        self.checkpoint.parked_in_a_row = 0;
        self.finish(copy, self.tried(copy, DeliveryState::Delivered, attempt));
    }

    fn refuse(&mut self, batch: &Batch, action: Action, attempt: Attempt, link: &Link) {
        let copy = batch.first();
        let reason = about(copy, &attempt);
        let trouble = self.buffer.rest(copy, reason.clone(), batch.started.elapsed(), link.retry_max.0);
        trouble.refusals += 1;
        match action {
            Action::Hold => {
                self.hold(reason);
                self.fail(copy, attempt);
            }
            Action::Retry if trouble.refusals < link.max_tries => self.fail(copy, attempt),
            Action::Retry | Action::Park => self.give_up(copy, attempt, link),
        }
    }

    /// Parks a copy that the receiver would not take. Too many in a row point at the receiver, and hold the queue.
    fn give_up(&mut self, copy: &Queued, attempt: Attempt, link: &Link) {
        let reason = about(copy, &attempt);
        self.park(copy, attempt);
        self.checkpoint.parked_in_a_row += 1;
        let count = self.checkpoint.parked_in_a_row;
        if link.hold_after > 0 && count >= link.hold_after {
            self.hold(format!("{count} messages in a row were parked; the last: {reason}"));
        }
    }

    fn park(&mut self, copy: &Queued, attempt: Attempt) {
        let error = format!("parked {}", about(copy, &attempt));
        tracing::warn!("link {}: {error}", self.link);
        self.gauge.note_error(error);
        self.finish(copy, self.tried(copy, DeliveryState::Parked, attempt));
    }

    fn hold(&mut self, reason: String) {
        let reason = format!("held until `heptad queues resume`: {reason}");
        self.checkpoint.hold = Some(Hold { reason, wakes: self.commands.wakes });
        self.unrecorded().moves_checkpoint = true;
    }

    /// Notes a try after which the copy stays in line.
    fn fail(&mut self, copy: &Queued, attempt: Attempt) {
        self.gauge.note_error(attempt.summary.clone());
        if self.unrecorded.outcomes.len() < MAX_UNRECORDED_TRIES {
            self.report(copy, self.tried(copy, DeliveryState::Queued, attempt));
        }
    }

    fn finish(&mut self, copy: &Queued, tried: Tried) {
        self.buffer.finish(copy);
        self.checkpoint.lanes.insert(copy.lane.clone(), buffer::position(copy));
        self.at_risk += 1;
        self.unrecorded.finished += 1;
        self.unrecorded.moves_checkpoint = true;
        self.report(copy, tried);
    }

    fn report(&mut self, copy: &Queued, tried: Tried) {
        heptad_telemetry::metrics::tried(&tried, copy.accepted_at);
        let event = Some(Event::Tried(tried));
        self.unrecorded().outcomes.push(Outcome {
            receipt_id: copy.receipt_id.clone(),
            happened_at: time::now(),
            event,
        });
    }

    fn tried(&self, copy: &Queued, state: DeliveryState, attempt: Attempt) -> Tried {
        Tried {
            destination: copy.destination.clone(),
            part: copy.part,
            link: self.link.clone(),
            queue: self.name.clone(),
            state: state.into(),
            detail: attempt.detail(),
            reply: attempt.reply,
        }
    }
}

/// For logs and status, so it names the copy by its receipt and leaves out the receiver's words.
fn about(copy: &Queued, attempt: &Attempt) -> String {
    let receipt = ReceiptId::try_from(&copy.receipt_id).map(|id| id.to_string()).unwrap_or_default();
    format!("message {receipt}: {}", attempt.summary)
}
