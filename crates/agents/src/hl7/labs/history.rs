//! Goes through all that was said of one order, and decides which earlier result each report replaces.
//!
//! HL7 gives a result no id that can be relied on. A report takes an earlier one's place only on good evidence.
//! In doubt it gets its own, since a result shown twice does less harm than one that was overwritten.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Stage;
use crate::hl7::documents::{State, Thread};
use crate::hl7::fields::Moment;

/// What one message says of one observation.
#[derive(Default)]
pub(super) struct Report {
    /// OBX-3, OBX-4 and OBX-21.
    pub observation: String,
    pub moment: Moment,
    /// The clinical time.
    pub time: String,
    pub set_id: String,
    /// A hash of each value.
    pub values: Vec<u64>,
    pub stage: Stage,
    /// Whether its order is marked as corrected.
    pub in_correction: bool,
    /// Whether its order has a number.
    pub is_numbered: bool,
    /// One for each of its documents.
    pub names: Vec<String>,
    pub source: String,
    pub action: Action,
}

#[derive(Default)]
pub(super) enum Action {
    /// One state for each name.
    Set(Vec<State>),
    #[default]
    Withdraw,
    /// Status U, which repeats no value.
    MakeFinal,
    /// Withdraws all that the order has had so far.
    Cancel,
}

/// An observation at one clinical time, as it stands.
struct Slot {
    /// The last report that took effect. A withdrawal without values has those that it withdrew.
    last: Report,
    threads: Vec<Thread>,
}

/// The slots of one observation.
#[derive(Default)]
pub(super) struct History {
    slots: Vec<Slot>,
    by_occasion: HashMap<String, Vec<usize>>,
}

impl History {
    pub fn replay(mut reports: Vec<Report>) -> Vec<Thread> {
        reports.sort_by_cached_key(|report| {
            let Moment { stated, sent, .. } = report.moment;
            (
                (stated, sent),
                matches!(report.action, Action::MakeFinal),
                report.moment.clone(),
                report.observation.clone(),
            )
        });
        let mut histories: BTreeMap<String, Self> = BTreeMap::new();
        let mut reports = reports.into_iter().peekable();
        while let Some(first) = reports.next() {
            if let Action::Cancel = first.action {
                histories
                    .values_mut()
                    .flat_map(|history| &mut history.slots)
                    .for_each(|slot| slot.cancel(&first));
                continue;
            }
            let mut batch = vec![first];
            while let Some(next) = reports.next_if(|next| {
                (&next.moment, &next.observation) == (&batch[0].moment, &batch[0].observation)
            }) {
                batch.push(next);
            }
            histories.entry(batch[0].observation.clone()).or_default().enter(batch);
        }
        histories.into_values().flat_map(|history| history.slots).flat_map(|slot| slot.threads).collect()
    }

    /// Takes all the reports of one message together, so that none of them takes another's slot.
    fn enter(&mut self, batch: Vec<Report>) {
        let places = self.assign(&batch);
        for (mut report, place) in batch.into_iter().zip(places) {
            let place = place.unwrap_or(self.slots.len());
            match self.slots.get_mut(place) {
                Some(slot) => slot.take(report),
                None if matches!(report.action, Action::MakeFinal) => continue,
                None => {
                    let mut threads = Vec::new();
                    write(&mut threads, &mut report);
                    self.slots.push(Slot { last: report, threads });
                }
            }
            let alike = self.by_occasion.entry(self.slots[place].last.occasion()).or_default();
            if !alike.contains(&place) {
                alike.push(place);
            }
        }
    }

    /// For each report, the slot that it takes over, if any.
    fn assign(&self, batch: &[Report]) -> Vec<Option<usize>> {
        let same_values = |new: &Report, old: &Report| {
            !new.values.is_empty() && new.values.iter().all(|value| old.values.contains(value))
        };
        let same_set_id = |new: &Report, old: &Report| {
            new.set_id == old.set_id && (new.is_numbered || new.is_resend_of(old))
        };
        let all = |new: &Report, old: &Report| same_values(new, old) && new.set_id == old.set_id;
        let mut places = vec![None; batch.len()];
        let mut taken = HashSet::new();
        for (is_evidence, must_be_alone) in [
            (&all as &dyn Fn(&Report, &Report) -> bool, false),
            (&same_values, false),
            (&same_set_id, false),
            (&Report::may_succeed, true),
        ] {
            for (report, place) in batch.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
                let occasion = report.occasion();
                let alike = self.by_occasion.get(&occasion).into_iter().flatten().copied();
                let mut free = alike.filter(|&place| {
                    self.slots[place].last.occasion() == occasion && !taken.contains(&place)
                });
                *place = if must_be_alone {
                    free.next().filter(|&place| {
                        free.next().is_none() && is_evidence(report, &self.slots[place].last)
                    })
                } else {
                    free.find(|&place| is_evidence(report, &self.slots[place].last))
                };
                taken.extend(*place);
            }
        }
        // In a numbered order even the time may be corrected, if there is no question which result is meant.
        let left = Vec::from_iter(
            (0..batch.len()).filter(|&index| places[index].is_none() && batch[index].is_numbered),
        );
        if !left.is_empty() && self.slots.len() <= batch.len() {
            let free = Vec::from_iter((0..self.slots.len()).filter(|place| !taken.contains(place)));
            for (index, place) in left.into_iter().zip(free) {
                places[index] =
                    Some(place).filter(|&place| batch[index].may_succeed(&self.slots[place].last));
            }
        }
        places
    }
}

impl Report {
    /// The clinical time or, with neither that nor an order number, the message.
    fn occasion(&self) -> String {
        match &self.moment.control_id {
            _ if self.is_numbered || !self.time.is_empty() => self.time.clone(),
            (0, _) => format!("position {}", self.moment.position),
            (_, control_id) => format!("message {control_id}"),
        }
    }

    fn is_resend_of(&self, earlier: &Self) -> bool {
        self.moment.control_id.0 > 0 && self.moment.control_id == earlier.moment.control_id
    }

    /// Whether the two may be one result at two stages.
    fn may_succeed(&self, earlier: &Self) -> bool {
        let is_overtaken = self.moment.ties_with(&earlier.moment)
            && (self.stage == Stage::Preliminary || earlier.stage == Stage::Amended);
        self.stage == Stage::Amended
            || self.in_correction
            || earlier.stage == Stage::Preliminary
            || self.is_resend_of(earlier)
            || is_overtaken
    }

    fn is_withdrawal(&self) -> bool {
        matches!(self.action, Action::Withdraw)
    }
}

impl Slot {
    fn take(&mut self, mut report: Report) {
        if self.outranks(&report) {
            // Its document, if it had one before the other came, is this one.
            return self.threads[0].names.append(&mut report.names);
        }
        match report.action {
            Action::MakeFinal if self.last.stage == Stage::Preliminary => {
                for thread in &mut self.threads {
                    if let State::Stands(resource) = &thread.state {
                        thread.set(State::Stands(resource.clone().text("status", "final")), &report.source);
                    }
                }
                (self.last.stage, self.last.moment) = (Stage::Final, report.moment);
            }
            Action::MakeFinal | Action::Cancel => {}
            // Of several values, a withdrawal may name just some.
            Action::Withdraw if self.names_some(&report) => {
                let named = self
                    .threads
                    .iter_mut()
                    .zip(&self.last.values)
                    .filter(|(_, value)| report.values.contains(value));
                named.for_each(|(thread, _)| thread.set(State::Withdrawn, &report.source));
            }
            Action::Withdraw | Action::Set(_) => {
                write(&mut self.threads, &mut report);
                if report.is_withdrawal() {
                    report.values.append(&mut self.last.values);
                }
                self.last = report;
            }
        }
    }

    /// Where the senders' times do not say which is the later, the statuses do.
    fn outranks(&self, report: &Report) -> bool {
        let last = &self.last;
        let shares_a_value = report.values.iter().any(|value| last.values.contains(value));
        last.moment.ties_with(&report.moment)
            && match (last.is_withdrawal(), report.is_withdrawal()) {
                // Some laboratories correct by a withdrawal and then a result with another value.
                (true, false) => shares_a_value || last.values.is_empty(),
                (false, true) => !shares_a_value && !report.values.is_empty(),
                (true, true) => false,
                (false, false) => report.stage < last.stage,
            }
    }

    fn names_some(&self, withdrawal: &Report) -> bool {
        let named = self.last.values.iter().filter(|value| withdrawal.values.contains(value)).count();
        self.last.values.len() == self.threads.len() && (1..self.threads.len()).contains(&named)
    }

    fn cancel(&mut self, cancellation: &Report) {
        self.threads.iter_mut().for_each(|thread| thread.set(State::Withdrawn, &cancellation.source));
        (self.last.action, self.last.stage, self.last.moment) =
            (Action::Withdraw, Stage::Amended, cancellation.moment.clone());
    }
}

/// An observation is replaced as a whole, so documents beyond the report's own are withdrawn.
fn write(threads: &mut Vec<Thread>, report: &mut Report) {
    let states =
        if let Action::Set(states) = &mut report.action { std::mem::take(states) } else { Vec::new() };
    threads.resize_with(threads.len().max(report.names.len()), Thread::default);
    let (mut names, mut states) = (report.names.drain(..), states.into_iter());
    for thread in threads {
        thread.names.extend(names.next());
        thread.set(states.next().unwrap_or_default(), &report.source);
    }
}
