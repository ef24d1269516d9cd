//! Documents as format 1 wrote them, with no excerpt behind them.
//!
//! One whose message is still stored is taken over by that message's statement of the same name. One whose message
//! was pruned stands in for its statement, so that a later correction still finds it.

use heptad_config::agents::Kind;
use heptad_proto::v1::Relationship;
use serde::Deserialize;

use super::documents::State;
use super::fields::{Moment, name};
use super::labs::Stage;

pub(super) struct Legacy {
    pub receipt_id: String,
    pub name: String,
    pub topic: String,
    pub sender: String,
    /// The parts of its source id after the sender.
    pub parts: Vec<String>,
    pub marks: Marks,
    pub state: State,
}

/// Its memo.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Marks {
    pub time: String,
    pub set_id: String,
    pub value: u64,
    pub stage: Stage,
    pub sent: i64,
}

impl Legacy {
    /// Fails with the name of a document that is of today's format, or with none for one that cannot be read.
    pub fn of(relationship: &Relationship, kind: Kind) -> Result<Self, Option<&str>> {
        if !relationship.memo.starts_with('{') {
            return Err(Some(&relationship.memo));
        }
        Self::read(relationship, kind).ok_or(None)
    }

    fn read(relationship: &Relationship, kind: Kind) -> Option<Self> {
        let marks: Marks = serde_json::from_str(&relationship.memo).ok()?;
        let receipt_id = relationship.source.rsplit_once(", receipt ")?.1.get(..36)?.to_owned();
        let group: Vec<&str> = relationship.source_id.rsplit_once('#')?.0.split('|').collect();
        let sender = group.get(..2)?.join("|");
        let plain = |part: &&str| part.replace("\\F", "|").replace("\\N", "#").replace("\\\\", "\\");
        let parts: Vec<String> = group[2..].iter().map(plain).collect();
        let (topic, name) = match (kind, &parts[..]) {
            (Kind::Labs, [_, _, service, _, test, sub_id, _]) => (
                super::labs::topic(&sender, service),
                name(&receipt_id, &[service, test, sub_id, &marks.set_id]),
            ),
            (Kind::Allergies, [_, key, rest @ ..]) => {
                (sender.clone(), name(&receipt_id, &[key, rest.first().map_or("", String::as_str)]))
            }
            (Kind::Immunizations, [_, vaccine]) => {
                (sender.clone(), name(&receipt_id, &[vaccine, &marks.time]))
            }
            _ => return None,
        };
        let state = if relationship.archived { State::Withdrawn } else { State::Untouched };
        Some(Self { receipt_id, name, topic, sender, parts, marks, state })
    }

    pub fn moment(&self) -> Moment {
        let sent = self.marks.sent.saturating_mul(1_000_000);
        Moment { stated: sent, sent, ..Moment::default() }
    }
}
