//! Decides which earlier statement, if any, each new one replaces.
//!
//! HL7 gives a result no id that can be relied on. Statements that agree in all that HL7 does give form a
//! *group*, and each has a numbered *slot* in it; group and slot are its source id. A statement takes a slot that
//! is in use only on good evidence. In doubt it gets a new one, since a result shown twice does less harm than one
//! that was overwritten.

use std::collections::{BTreeMap, HashMap, VecDeque};

use heptad_proto::v1::Relationship;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::fields::Reading;
use crate::handler::shorten;
use crate::{Content, Found};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Preliminary,
    #[default]
    Final,
    /// Corrected or withdrawn.
    Amended,
}

/// What a statement is recognised by. It is the memo of its relationship.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Marks {
    /// The clinical time, as sent.
    pub time: String,
    pub set_id: String,
    /// A [`fingerprint`] of what it says.
    pub value: u64,
    pub stage: Stage,
    /// Whether the order that it stands under is marked as corrected.
    pub in_correction: bool,
    /// Whether its group has a number from the sender.
    pub is_numbered: bool,
    /// The rest is filled in from its message.
    pub message: u64,
    pub sent: i64,
    pub position: u64,
}

pub(super) fn fingerprint(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

pub(super) struct Statement {
    pub group: String,
    pub marks: Marks,
    pub content: Content,
}

/// What two statements must have in common to be the same, from the best evidence to the least.
#[derive(Clone, Copy)]
enum Evidence {
    All,
    Value,
    SetId,
    /// One of them says that it replaces or is to be replaced, and they are of the same time.
    Succession,
    /// The same, within a numbered order, whatever their times.
    SuccessionInOrder,
}

impl Evidence {
    const BEST_FIRST: [Self; 5] =
        [Self::All, Self::Value, Self::SetId, Self::Succession, Self::SuccessionInOrder];

    fn key(self, marks: &Marks) -> Option<(&str, &str, u64, u64)> {
        // Without an order number, only a resend of the same message may go by the set id.
        let message = if marks.is_numbered { 0 } else { marks.message };
        let occasion = if marks.time.is_empty() { message } else { 0 };
        match self {
            Self::All => Some((&marks.time, &marks.set_id, marks.value, occasion)),
            Self::Value => Some((&marks.time, "", marks.value, occasion)),
            Self::SetId => Some((&marks.time, &marks.set_id, 0, message)),
            Self::Succession => Some((&marks.time, "", 0, occasion)),
            Self::SuccessionInOrder => marks.is_numbered.then_some(("", "", 0, 0)),
        }
    }

    fn is_weak(self) -> bool {
        matches!(self, Self::Succession | Self::SuccessionInOrder)
    }
}

impl Marks {
    /// Whether the two may be one result at two stages. Messages are read again after a merge is undone, so
    /// either may be the later.
    fn may_succeed(&self, other: &Self) -> bool {
        let (earlier, later) = if self.position < other.position { (self, other) } else { (other, self) };
        later.stage == Stage::Amended
            || later.in_correction
            || earlier.stage == Stage::Preliminary
            || earlier.message == later.message
    }

    /// Whether it was overtaken: read again, or delivered after its own correction.
    fn is_older_than(&self, held: &Self) -> bool {
        self.position < held.position || self.stage < held.stage && self.sent <= held.sent
    }
}

/// One record's slots, and what the messages read so far have put in them.
pub(super) struct Ledger {
    groups: BTreeMap<String, BTreeMap<usize, Marks>>,
    found: BTreeMap<String, Found>,
}

impl Ledger {
    pub fn new(known: &BTreeMap<String, Relationship>) -> Self {
        let mut groups: BTreeMap<String, BTreeMap<usize, Marks>> = BTreeMap::new();
        for (source_id, relationship) in known {
            if let Some((group, Ok(slot))) =
                source_id.rsplit_once('#').map(|(group, slot)| (group, slot.parse()))
            {
                let marks = serde_json::from_str(&relationship.memo).unwrap_or_default();
                groups.entry(group.to_owned()).or_default().insert(slot, marks);
            }
        }
        Self { groups, found: BTreeMap::new() }
    }

    /// The last word on each slot that was touched.
    pub fn into_found(self) -> Vec<Found> {
        self.found.into_values().collect()
    }

    /// Takes all the statements of one message, so that none of them takes another's slot.
    pub fn enter(&mut self, reading: &Reading, statements: Vec<Statement>) {
        let mut by_group: BTreeMap<String, Vec<(Marks, Content)>> = BTreeMap::new();
        for Statement { group, marks, content } in statements {
            by_group.entry(shorten(&group)).or_default().push((stamped(marks, reading), content));
        }
        for (group, statements) in by_group {
            let held = self.groups.entry(group.clone()).or_default();
            let slots = assign(held, &Vec::from_iter(statements.iter().map(|(marks, _)| marks)));
            let mut last = held.last_key_value().map_or(0, |(slot, _)| *slot);
            for ((marks, content), slot) in statements.into_iter().zip(slots) {
                if slot.is_none() {
                    last += 1;
                }
                self.put(&group, slot.unwrap_or(last), marks, content, reading);
            }
        }
    }

    /// Withdraws what earlier messages put in the groups that start with `prefix`.
    pub fn withdraw_earlier(&mut self, reading: &Reading, prefix: &str) {
        let groups =
            self.groups.range(prefix.to_owned()..).take_while(|(group, _)| group.starts_with(prefix));
        let earlier: Vec<(String, usize, Marks)> = groups
            .flat_map(|(group, slots)| {
                slots.iter().map(|(slot, marks)| (group.clone(), *slot, marks.clone()))
            })
            .filter(|(.., marks)| marks.position < reading.position)
            .collect();
        for (group, slot, marks) in earlier {
            self.put(&group, slot, stamped(marks, reading), Content::Withdrawn, reading);
        }
    }

    fn put(&mut self, group: &str, slot: usize, marks: Marks, content: Content, reading: &Reading) {
        let slots = self.groups.entry(group.to_owned()).or_default();
        if slots.get(&slot).is_some_and(|held| marks.is_older_than(held)) {
            return;
        }
        let source_id = format!("{group}#{slot}");
        let memo = serde_json::to_string(&marks).expect("marks are plain data");
        self.found
            .insert(source_id.clone(), Found { source_id, content, source: reading.source.clone(), memo });
        slots.insert(slot, marks);
    }
}

fn stamped(marks: Marks, reading: &Reading) -> Marks {
    Marks { message: fingerprint(&reading.identity), sent: reading.sent, position: reading.position, ..marks }
}

/// For each new statement, the slot that it takes over, if any.
fn assign(held: &BTreeMap<usize, Marks>, new: &[&Marks]) -> Vec<Option<usize>> {
    let mut free: BTreeMap<usize, &Marks> = held.iter().map(|(slot, marks)| (*slot, marks)).collect();
    let mut slots = vec![None; new.len()];
    for evidence in Evidence::BEST_FIRST {
        let mut alike: HashMap<_, (Vec<usize>, VecDeque<usize>)> = HashMap::new();
        for (index, marks) in new.iter().enumerate().filter(|(index, _)| slots[*index].is_none()) {
            evidence.key(marks).into_iter().for_each(|key| alike.entry(key).or_default().0.push(index));
        }
        for (slot, marks) in &free {
            if let Some((_, candidates)) = evidence.key(marks).and_then(|key| alike.get_mut(&key)) {
                candidates.push_back(*slot);
            }
        }
        for (statements, candidates) in alike.into_values() {
            // With fewer statements than slots, their order does not say which is which.
            if evidence.is_weak() && statements.len() < candidates.len() {
                continue;
            }
            for (index, slot) in statements.into_iter().zip(candidates) {
                if !evidence.is_weak() || new[index].may_succeed(&held[&slot]) {
                    slots[index] = Some(slot);
                    free.remove(&slot);
                }
            }
        }
    }
    slots
}
