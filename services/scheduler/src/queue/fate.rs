//! Decides what becomes of each copy that was tried.

use heptad_config::links::{Action, Link};
use heptad_proto::v1::outcome::Event;
use heptad_proto::v1::{DeliveryState, Hold, Outcome, Queued, Tried};
use heptad_proto::{ReceiptId, time};

use super::Queue;
use crate::lineup;
use crate::transport::{Account, Parcel, Remark, Verdict};

/// While nothing can be recorded, failed tries past this many are left out, so that memory stays bounded.
const MAX_UNRECORDED_TRIES: usize = 1000;

impl Queue {
    /// Acts on a try, and returns how many copies it finished.
    pub fn conclude(&mut self, parcel: &Parcel, verdict: Verdict, link: &Link) -> usize {
        let (first, before) = (parcel.first(), self.lineup.len());
        self.at_risk -= parcel.copies.len();
        parcel.copies.iter().for_each(|copy| self.lineup.put_back(copy));
        match verdict {
            Verdict::Accepted(account) => self.deliver(first, account),
            Verdict::Written(files) => {
                for (copy, file) in parcel.copies.iter().zip(files) {
                    self.deliver(copy, Account::plain(file));
                }
            }
            Verdict::Moved { to } => {
                for copy in &parcel.copies {
                    let account = Account::plain(format!("moved from {} by an operator", self.link));
                    self.finish(
                        copy,
                        Tried { link: to.clone(), ..self.tried(copy, DeliveryState::Queued, account) },
                    );
                }
            }
            Verdict::Refused(action, account) => self.refuse(parcel, action, account, link),
            Verdict::Unsendable(account) => self.park(first, account),
            Verdict::Unanswered(account) => {
                self.lineup.rest(first, about(first, &account), parcel.started.elapsed(), link.retry_max.0);
                self.fail(first, account);
            }
            Verdict::Down { account, .. } => self.fail(first, account),
            Verdict::Withheld => {}
        }
        let finished = before - self.lineup.len();
        self.gauge.count(finished);
        self.skip_if_ordered();
        finished
    }

    /// Keeps what a receiver said of a copy after it had taken it.
    pub fn note(&mut self, Remark { copy, account, .. }: Remark) {
        let error = about(&copy, &account);
        tracing::warn!("link {}: {error}", self.link);
        self.gauge.note_error(error);
        self.report(&copy, self.tried(&copy, DeliveryState::Delivered, account));
    }

    pub(super) fn skip_if_ordered(&mut self) {
        let ordered = self.orders.skip.as_ref().and_then(|name| self.lineup.first_named(name));
        if let Some(copy) = ordered.cloned() {
            self.skipped = Some(lineup::name(&copy));
            self.park(&copy, Account::plain("skipped by an operator"));
        }
    }

    fn deliver(&mut self, copy: &Queued, account: Account) {
        self.checkpoint.parked_in_a_row = 0;
        self.finish(copy, self.tried(copy, DeliveryState::Delivered, account));
    }

    fn refuse(&mut self, parcel: &Parcel, action: Action, account: Account, link: &Link) {
        let copy = parcel.first();
        let reason = about(copy, &account);
        let trouble = self.lineup.rest(copy, reason.clone(), parcel.started.elapsed(), link.retry_max.0);
        trouble.refusals += 1;
        match action {
            Action::Hold => {
                self.hold(reason);
                self.fail(copy, account);
            }
            Action::Retry if trouble.refusals < link.max_tries => self.fail(copy, account),
            Action::Retry | Action::Park => {
                self.park(copy, account);
                self.checkpoint.parked_in_a_row += 1;
                let count = self.checkpoint.parked_in_a_row;
                if link.hold_after > 0 && count >= link.hold_after {
                    self.hold(format!("{count} messages in a row were parked; the last: {reason}"));
                }
            }
        }
    }

    fn park(&mut self, copy: &Queued, account: Account) {
        let error = format!("parked {}", about(copy, &account));
        tracing::warn!("link {}: {error}", self.link);
        self.gauge.note_error(error);
        self.finish(copy, self.tried(copy, DeliveryState::Parked, account));
    }

    fn hold(&mut self, reason: String) {
        let reason = format!("held until `heptad queues resume`: {reason}");
        self.checkpoint.hold = Some(Hold { reason, wakes: self.orders.wakes });
        self.unrecorded().moves_checkpoint = true;
    }

    /// Notes a try after which the copy stays in line.
    fn fail(&mut self, copy: &Queued, account: Account) {
        self.gauge.note_error(account.summary.clone());
        if self.unrecorded.outcomes.len() < MAX_UNRECORDED_TRIES {
            self.report(copy, self.tried(copy, DeliveryState::Queued, account));
        }
    }

    fn finish(&mut self, copy: &Queued, tried: Tried) {
        self.lineup.finish(copy);
        self.checkpoint.lanes.insert(copy.lane.clone(), lineup::position(copy));
        self.at_risk += 1;
        self.unrecorded.finished += 1;
        self.unrecorded.moves_checkpoint = true;
        self.report(copy, tried);
    }

    fn report(&mut self, copy: &Queued, tried: Tried) {
        heptad_runtime::metrics::tried(&tried, copy.accepted_at);
        let event = Some(Event::Tried(tried));
        self.unrecorded().outcomes.push(Outcome {
            receipt_id: copy.receipt_id.clone(),
            happened_at: time::now(),
            event,
        });
    }

    fn tried(&self, copy: &Queued, state: DeliveryState, account: Account) -> Tried {
        Tried {
            destination: copy.destination.clone(),
            part: copy.part,
            link: self.link.clone(),
            queue: self.name.clone(),
            state: state.into(),
            detail: account.detail(),
            reply: account.reply,
        }
    }
}

/// For logs and status, so it names the copy by its receipt and leaves out the receiver's words.
fn about(copy: &Queued, account: &Account) -> String {
    let receipt = ReceiptId::try_from(&copy.receipt_id).map(|id| id.to_string()).unwrap_or_default();
    format!("message {receipt}: {}", account.summary)
}
