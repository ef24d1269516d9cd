//! The duplicate check: decides, with no I/O, what each receipt does to the rows of HL7Data.

use foldhash::HashMap;
use uuid::Uuid;

use super::incoming::{Content, Digest, DuplicateKey, Incoming};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoadOutcome {
    New,
    /// A duplicate that differs in MSH-7 at most.
    Repeat,
    Revised,
    /// Revised, and about someone else.
    OtherPatient,
    /// Waits for a user's lock.
    Held,
    Resend,
    Rejected,
    /// Postgres refused its rows.
    Parked,
}

impl LoadOutcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Repeat => "repeat",
            Self::Revised => "revised",
            Self::OtherPatient => "other_patient",
            Self::Held => "held",
            Self::Resend => "resend",
            Self::Rejected => "rejected",
            Self::Parked => "parked",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Judgement {
    pub verdict: LoadOutcome,
    /// The MessageID and revision that have the receipt's bytes.
    pub kept_in: Option<(Uuid, i32)>,
    pub routed: bool,
}

impl Judgement {
    /// For a receipt that keeps its own bytes.
    pub fn aside(verdict: LoadOutcome) -> Self {
        Self {
            verdict,
            kept_in: None,
            routed: !matches!(verdict, LoadOutcome::Rejected | LoadOutcome::Parked),
        }
    }
}

/// A row of HL7Data, as far as the duplicate check is concerned.
#[derive(Debug, Clone)]
pub(super) struct RowState {
    pub id: Uuid,
    pub revision: i32,
    pub digest: Digest,
    pub patient_id: Option<String>,
    pub last_routed: i64,
    /// Someone else has it locked, so it cannot be changed now.
    pub is_locked: bool,
}

/// What the batch does to one row.
pub(super) struct Change<'a> {
    /// As it will be.
    pub row: RowState,
    /// The revision that the table has, unless the row is new.
    pub stored_revision: Option<i32>,
    /// The message that it will hold, unless it keeps the one it has.
    pub body: Option<(&'a Incoming, &'a Content)>,
    /// Revisions that came and went within the batch.
    pub superseded: Vec<(i32, &'a Incoming, &'a Content)>,
    pub loads: i32,
    pub first_loaded: i64,
    pub last_loaded: i64,
}

impl Change<'_> {
    /// Whether a worker or `after_load` has something new to do.
    pub fn is_news(&self) -> bool {
        self.stored_revision != Some(self.row.revision)
    }
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub changes: Vec<Change<'a>>,
    stored: HashMap<DuplicateKey, RowState>,
    by_key: HashMap<DuplicateKey, usize>,
}

impl<'a> Plan<'a> {
    pub fn new(stored: HashMap<DuplicateKey, RowState>) -> Self {
        Self { stored, ..Self::default() }
    }

    /// Judges the next message, which is loaded at `now`.
    pub fn add(&mut self, incoming: &'a Incoming, content: &'a Content, now: i64) -> Judgement {
        let Some(change) = content.key.and_then(|key| self.change_for(key, now)) else {
            return self.add_new(incoming, content, now);
        };
        let row = &mut change.row;
        let verdict = match (&row.patient_id, &incoming.summary.patient_id) {
            _ if row.digest.content == content.digest.content => LoadOutcome::Repeat,
            (Some(before), Some(now)) if before != now => LoadOutcome::OtherPatient,
            _ => LoadOutcome::Revised,
        };
        let window = i64::try_from(incoming.receipt.drop_repeats_ms).unwrap_or(i64::MAX).saturating_mul(1000);
        let accepted_at = incoming.receipt.accepted_at;
        let routed = verdict != LoadOutcome::Repeat || window == 0 || accepted_at - row.last_routed >= window;
        if routed {
            row.last_routed = accepted_at;
        }
        if verdict != LoadOutcome::Repeat {
            // The revision that the table has is copied to the history from there.
            if let Some((earlier, content)) =
                change.body.filter(|_| change.stored_revision != Some(row.revision))
            {
                change.superseded.push((row.revision, earlier, content));
            }
            row.revision += 1;
            row.patient_id.clone_from(&incoming.summary.patient_id);
        }
        if row.digest != content.digest {
            row.digest = content.digest;
            change.body = Some((incoming, content));
        }
        change.loads += 1;
        change.last_loaded = now;
        if row.is_locked {
            return Judgement { routed, ..Judgement::aside(LoadOutcome::Held) };
        }
        Judgement { verdict, kept_in: Some((row.id, row.revision)), routed }
    }

    fn change_for(&mut self, key: DuplicateKey, now: i64) -> Option<&mut Change<'a>> {
        if let Some(row) = self.stored.remove(&key) {
            self.by_key.insert(key, self.changes.len());
            let stored_revision = Some(row.revision);
            let (body, superseded) = (None, Vec::new());
            self.changes.push(Change {
                row,
                stored_revision,
                body,
                superseded,
                loads: 0,
                first_loaded: now,
                last_loaded: now,
            });
        }
        self.by_key.get(&key).map(|&index| &mut self.changes[index])
    }

    fn add_new(&mut self, incoming: &'a Incoming, content: &'a Content, now: i64) -> Judgement {
        self.by_key.extend(content.key.map(|key| (key, self.changes.len())));
        self.changes.push(Change {
            row: RowState {
                id: content.fresh_id,
                revision: 1,
                digest: content.digest,
                patient_id: incoming.summary.patient_id.clone(),
                last_routed: incoming.receipt.accepted_at,
                is_locked: false,
            },
            stored_revision: None,
            body: Some((incoming, content)),
            superseded: Vec::new(),
            loads: 1,
            first_loaded: now,
            last_loaded: now,
        });
        Judgement { verdict: LoadOutcome::New, kept_in: Some((content.fresh_id, 1)), routed: true }
    }
}

#[cfg(test)]
mod tests {
    use super::super::incoming::tests::incoming;
    use super::*;

    fn message(time: u32, patient: &str, name: &str) -> Incoming {
        incoming(&format!("MSH|^~\\&|A||||{time}||ADT^A08|7\rPID|1||{patient}||{name}\r"))
    }

    fn judge<'a>(plan: &mut Plan<'a>, messages: &'a [Incoming]) -> Vec<Judgement> {
        messages.iter().map(|message| plan.add(message, message.loadable().unwrap(), 0)).collect()
    }

    #[test]
    fn duplicates_within_a_batch_fold_into_one_row() {
        let messages =
            [message(1, "P1", "A"), message(2, "P1", "A"), message(2, "P1", "B"), message(2, "P2", "B")];
        let mut plan = Plan::default();
        let judged: Vec<_> =
            judge(&mut plan, &messages).iter().map(|j| (j.verdict, j.kept_in.unwrap().1)).collect();
        assert_eq!(
            judged,
            [
                (LoadOutcome::New, 1),
                (LoadOutcome::Repeat, 1),
                (LoadOutcome::Revised, 2),
                (LoadOutcome::OtherPatient, 3)
            ]
        );

        let [change] = &plan.changes[..] else { panic!("more than one row") };
        let superseded: Vec<_> =
            change.superseded.iter().map(|(revision, earlier, _)| (*revision, earlier.id)).collect();
        assert_eq!(superseded, [(1, messages[1].id), (2, messages[2].id)]);
        assert_eq!((change.loads, change.body.unwrap().0.id), (4, messages[3].id));
    }

    #[test]
    fn repeats_are_dropped_for_a_time_after_the_last_one_routed() {
        let messages = [(0, "A"), (6, "A"), (12, "A"), (13, "B"), (14, "B")].map(|(minute, name)| {
            let mut message = message(minute, "P1", name);
            message.receipt.drop_repeats_ms = 10 * 60_000;
            message.receipt.accepted_at = i64::from(minute) * 60_000_000;
            message
        });
        let routed: Vec<_> =
            judge(&mut Plan::default(), &messages).iter().map(|judged| judged.routed).collect();
        assert_eq!(routed, [true, false, true, true, false]);
    }
}
