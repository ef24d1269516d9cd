//! Decides a lane's messages so that a second try, after any crash, queues the same copies.
//!
//! Most decisions simply come out the same. One that rests on `state`, on a connection or on a script's budget is
//! committed to the tables, together with its changes to `state`, before any of its copies is queued.

use std::collections::BTreeMap;
use std::time::Instant;

use heptad_connectors::script::Ledger;
use heptad_proto::ReceiptId;
use heptad_proto::v1::outcome::Event;
use heptad_proto::v1::{Outcome, Routed, Stored};
use heptad_runtime::failpoint;

use super::{LONGEST_TURN, Owner};
use crate::decision::{Decided, Policy, decide};

impl Owner {
    /// The decisions for the first of `items`: at least one, and as many as one turn allows. An error is an outage.
    pub(super) async fn decide(
        &mut self,
        policy: &Policy,
        mut items: &[Stored],
    ) -> Result<Vec<Routed>, String> {
        let (config, mut ledger) = (&policy.config, Ledger::default());
        let id = |stored: &Stored| {
            ReceiptId::try_from(&stored.receipt_id).map(|id| id.to_string()).unwrap_or_default()
        };
        let mut looks_back = config.routes_by_world || config.routes_by_script && self.may_be_repeating;
        loop {
            let mut recorded = BTreeMap::new();
            if looks_back {
                self.slot.leave();
                recorded = Ledger::decisions(config, items.iter().map(id).collect()).await?;
                self.may_be_repeating = !recorded.is_empty();
            }
            // A script that waits must hold up no other lane.
            if !config.routes_by_world {
                self.take_turn().await;
            }
            let (began, mut decisions, mut outcomes, mut outage) =
                (Instant::now(), Vec::new(), Vec::new(), None);
            ledger.run(config, |world| {
                for stored in items {
                    // The rules may have changed since a decision was recorded. It stands all the same.
                    let known = stored
                        .routed
                        .clone()
                        .or_else(|| if recorded.is_empty() { None } else { recorded.remove(&id(stored)) });
                    let decided = known.map_or_else(
                        || decide(policy, stored, &world),
                        |routed| Ok(Decided { routed, is_unrepeatable: false }),
                    );
                    let Ok(Decided { routed, is_unrepeatable }) =
                        decided.map_err(|reason| outage = Some(reason))
                    else {
                        break;
                    };
                    outcomes.extend(
                        is_unrepeatable.then(|| outcome(stored, routed.clone(), heptad_proto::time::now())),
                    );
                    decisions.push(routed);
                    if config.routes_by_script && began.elapsed() > LONGEST_TURN {
                        break;
                    }
                }
            });
            if let Some(outage) = outage.filter(|_| decisions.is_empty()) {
                return Err(outage);
            }
            if outcomes.is_empty() {
                return Ok(decisions);
            }
            self.slot.leave();
            failpoint("router.scripts_ran");
            if ledger.commit(config, outcomes).await? {
                failpoint("router.scripts_committed");
                return Ok(decisions);
            }
            // Another lane changed `state` first. Fewer messages take less time, and so are likelier to win.
            (items, looks_back) = (&items[..decisions.len().div_ceil(2)], true);
        }
    }
}

pub(super) fn outcome(stored: &Stored, routed: Routed, happened_at: i64) -> Outcome {
    Outcome { receipt_id: stored.receipt_id.clone(), happened_at, event: Some(Event::Routed(routed)) }
}
