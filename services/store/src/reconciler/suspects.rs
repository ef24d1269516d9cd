//! Finds messages that the tables wait for and the broker no longer has.
//!
//! What is open in the tables at one moment is somewhere on its way through the broker. A probe follows that way
//! to its end. Whatever is open even then will never end by itself.

use std::collections::BTreeMap;
use std::fmt;

use heptad_bus::{Lane, Probe, Subject};
use heptad_proto::v1::{Discrepancy, DiscrepancyKind, Holds, Only, Target};
use uuid::Uuid;

use crate::copy::column;
use crate::{Error, Store};

/// Of one lane or queue, at a time.
const MAX_SUSPECTS: i64 = 1000;
const STEP_RECEIPTS: i64 = 20_000;

/// How many of a lane's receipts are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// Some of those since the last check.
    Step,
    SinceLastCheck,
    All,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    /// Receipts that are not routed.
    Lane(Lane),
    /// Copies that are queued.
    Queue { link: String, queue: String },
}

pub(super) struct Suspects {
    pub group: Group,
    /// Receipts, each with the destination and part of its copy if the group is a queue. The oldest come first.
    items: Vec<(Uuid, String, i32)>,
    stage: Stage,
}

enum Stage {
    /// They may wait in the tables, for the router to take them from there.
    Unprobed,
    Probing(Probe),
    Missing,
}

/// The oldest open messages of each lane and queue.
pub(super) async fn find(store: &Store, depth: Depth) -> Result<Vec<Suspects>, Error> {
    let mut transaction = store.database.readers().begin().await?;
    if depth != Depth::Step {
        sqlx::raw_sql("SET LOCAL statement_timeout = 0").execute(&mut *transaction).await?;
    }
    let lanes: Vec<(String, Vec<Uuid>)> = sqlx::query_as(
        "WITH checked AS (
             SELECT lanes.id, key, open, least(first_open - interval '1 microsecond', last_read) AS until, since
             FROM heptad_lanes lanes LEFT JOIN heptad_reconciled ON lane = lanes.id,
             LATERAL (SELECT coalesce(CASE WHEN NOT $1 THEN routed_until END, '-infinity') AS since) start,
             LATERAL (
                 SELECT max(stored_at) AS last_read, min(stored_at) FILTER (WHERE is_open) AS first_open,
                        (array_agg(id ORDER BY stored_at) FILTER (WHERE is_open))[:$3::int] AS open
                 FROM (
                     SELECT id, stored_at, routed AND closed_as IS NULL
                            AND (SELECT true FROM heptad_routings WHERE receipt_id = id) IS NULL AS is_open
                     FROM heptad_receipts WHERE lane = lanes.id AND stored_at > since
                     ORDER BY stored_at LIMIT $2) receipts) found
             WHERE lanes.stored_at > since),
         noted AS (
             INSERT INTO heptad_reconciled SELECT id, until FROM checked WHERE until > since ORDER BY id
             ON CONFLICT (lane) DO UPDATE SET routed_until = excluded.routed_until)
         SELECT key, open FROM checked WHERE open IS NOT NULL",
    )
    .bind(depth == Depth::All)
    .bind((depth == Depth::Step).then_some(STEP_RECEIPTS))
    .bind(MAX_SUSPECTS as i32)
    .fetch_all(&mut *transaction)
    .await?;
    type Copies = Vec<(Uuid, String, i32)>;
    let queues: Vec<(String, String, Copies)> = sqlx::query_as(
        "SELECT link, queue, array(
             SELECT (receipt_id, destination, part) FROM (
                 SELECT receipt_id, destination, part FROM heptad_deliveries copy
                 WHERE state = 'queued' AND (copy.link, copy.queue) = (busy.link, busy.queue)
                 ORDER BY changed_at LIMIT $1) oldest
             JOIN heptad_receipts ON id = receipt_id ORDER BY stored_at, part)
         FROM (SELECT DISTINCT link, queue FROM heptad_deliveries WHERE state = 'queued') busy",
    )
    .bind(MAX_SUSPECTS)
    .fetch_all(&mut *transaction)
    .await?;
    transaction.commit().await?;

    let lanes = lanes.into_iter().filter_map(|(key, ids)| {
        Some((Group::Lane(Lane::from_key(&key)?), ids.into_iter().map(|id| (id, String::new(), 0)).collect()))
    });
    let queues = queues.into_iter().map(|(link, queue, copies)| (Group::Queue { link, queue }, copies));
    Ok(lanes.chain(queues).map(|(group, items)| Suspects { group, items, stage: Stage::Unprobed }).collect())
}

/// Moves each probe on as far as it can go now.
pub(super) async fn follow(store: &Store, all: impl IntoIterator<Item = &mut Suspects>) -> Result<(), Error> {
    let all = Vec::from_iter(all);
    let is_needed = all.iter().any(|suspects| matches!(suspects.stage, Stage::Unprobed));
    let holds = if is_needed { store.bus.holds().await? } else { BTreeMap::new() };
    for suspects in all {
        if matches!(suspects.stage, Stage::Unprobed) && !suspects.group.is_held(&holds) {
            suspects.stage = Stage::Probing(suspects.group.probe());
        }
        if let Stage::Probing(probe) = &mut suspects.stage
            && probe.advance(&store.bus).await?
        {
            suspects.stage = Stage::Missing;
        }
        if matches!(suspects.stage, Stage::Missing) {
            suspects.keep_open(store).await?;
        }
    }
    Ok(())
}

impl Group {
    fn is_held(&self, holds: &BTreeMap<Lane, Holds>) -> bool {
        match self {
            Self::Lane(lane) => holds.get(lane).is_some_and(|holds| holds.unrouted_after.is_some()),
            Self::Queue { link, .. } => holds.values().any(|holds| holds.fed_until.contains_key(link)),
        }
    }

    fn probe(&self) -> Probe {
        let probe = match self {
            Self::Lane(lane) => Probe::default().then(&Subject::received(lane)).then(&Subject::stored(lane)),
            Self::Queue { link, queue } => {
                Probe::default().then(&Subject::queue_front(link, queue)).then(&Subject::queue(link, queue))
            }
        };
        probe.then(&Subject::outcomes())
    }
}

impl fmt::Display for Group {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lane(lane) => write!(formatter, "lane {lane}"),
            Self::Queue { link, queue } => write!(formatter, "queue {queue} on {link}"),
        }
    }
}

impl Suspects {
    pub fn is_cleared(&self) -> bool {
        self.items.is_empty()
    }

    pub fn is_judged(&self) -> bool {
        matches!(self.stage, Stage::Missing)
    }

    pub fn discrepancy(&self) -> Option<Discrepancy> {
        let (kind, what) = match self.group {
            _ if !self.is_judged() || self.is_cleared() => return None,
            Group::Lane(_) => (DiscrepancyKind::Unrouted, "stored but were never routed"),
            Group::Queue { .. } => (DiscrepancyKind::Unqueued, "queued but are not on the broker"),
        };
        let count = self.items.len() as u64;
        let at_least = if count == MAX_SUSPECTS as u64 { "at least " } else { "" };
        let summary =
            format!("{at_least}{count} message(s) were {what}; `heptad verify --repair` sends them");
        Some(Discrepancy { kind: kind.into(), subject: self.group.to_string(), count, summary })
    }

    pub fn targets(&self) -> Vec<Target> {
        let target = |(id, destination, part): &(Uuid, String, i32)| Target {
            receipt_id: id.to_string(),
            only: matches!(self.group, Group::Queue { .. })
                .then(|| Only { destination: destination.clone(), part: Some(part.cast_unsigned()) }),
        };
        self.items.iter().map(target).collect()
    }

    /// Hands missing copies to an operator, as any other that could not be delivered.
    pub async fn park(&self, store: &Store) -> Result<(), Error> {
        let park = sqlx::query(
            "UPDATE heptad_deliveries SET state = 'parked', changed_at = now(), detail = 'it was missing from the broker'
             WHERE state = 'queued' AND (receipt_id, destination, part) IN (SELECT * FROM unnest($1::uuid[], $2::text[], $3::int[]))",
        );
        let park = park.bind(self.ids()).bind(column(&self.items, |item| &*item.1));
        park.bind(column(&self.items, |item| item.2)).execute(&store.database.writers()).await?;
        Ok(())
    }

    pub fn ids(&self) -> Vec<Uuid> {
        column(&self.items, |item| item.0)
    }

    async fn keep_open(&mut self, store: &Store) -> Result<(), Error> {
        let (link, queue) = match &self.group {
            Group::Lane(_) => (None, None),
            Group::Queue { link, queue } => (Some(link), Some(queue)),
        };
        let open = sqlx::query_as(
            "SELECT suspect, name, piece FROM unnest($1::uuid[], $2::text[], $3::int[]) WITH ORDINALITY item (suspect, name, piece, position)
             WHERE CASE WHEN $4::text IS NULL
                 THEN (SELECT state = 'stored' FROM heptad_journal WHERE id = suspect)
                 ELSE (SELECT state = 'queued' AND link = $4 AND queue = $5 FROM heptad_deliveries
                       WHERE (receipt_id, destination, part) = (suspect, name, piece)) END
             ORDER BY position",
        );
        let open = open.bind(self.ids()).bind(column(&self.items, |item| &*item.1));
        let open = open.bind(column(&self.items, |item| item.2)).bind(link).bind(queue);
        self.items = open.fetch_all(&store.database.readers()).await?;
        Ok(())
    }
}
