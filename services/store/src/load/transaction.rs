//! One transaction of a lane, in two halves. The first does most of the writing, and may run while the
//! batch before it is still open. The second takes the lane's next places, so it runs in order.

use foldhash::{HashMap, HashSet};

use heptad_proto::v1::{Context, Stored};
use sqlx::{Postgres, Transaction};
use uuid::Uuid;

use super::journal::{self, Entry, LaneId, Recorded};
use super::messages::Written;
use super::{Batch, Depth, Incoming, Judgement, LoadOutcome, write_messages};
use crate::{Error, Store, contexts};

/// What to make of the messages that can be loaded.
#[derive(Clone, Copy)]
pub(super) enum Intent<'a> {
    Load(Depth),
    Park { reason: &'a str },
}

/// Dropping it rolls back.
pub(super) struct Open<'a> {
    transaction: Transaction<'static, Postgres>,
    lane: &'a LaneId,
    batch: &'a Batch,
    messages: &'a [Incoming],
    recorded: HashMap<Uuid, Recorded>,
    entries: Vec<Entry<'a>>,
    written: Written,
    holds_lane: bool,
}

impl<'a> Open<'a> {
    /// Writes `messages`, which are part of `batch`, to the schema's tables. Known receipts are left out.
    pub async fn begin(
        store: &Store,
        lane: &'a LaneId,
        batch: &'a Batch,
        messages: &'a [Incoming],
        intent: Intent<'a>,
        now: i64,
    ) -> Result<Self, Error> {
        let mut transaction = store.database.writers().begin().await?;
        let ids: Vec<Uuid> = messages.iter().map(|message| message.id).collect();
        let recorded = journal::recorded(&mut transaction, &ids).await?;
        let mut seen: HashSet<Uuid> = recorded.keys().copied().collect();
        let unknown: Vec<&Incoming> = messages.iter().filter(|message| seen.insert(message.id)).collect();

        let holds = lane.holds(&mut transaction, &unknown).await?;
        let originals = journal::originals(&mut transaction, &unknown).await?;
        let mut loadable = Vec::with_capacity(unknown.len());
        let mut decided = Vec::with_capacity(unknown.len());
        for &incoming in &unknown {
            let aside =
                |verdict, reason| Some(Entry { incoming, judgement: Judgement::aside(verdict), reason });
            decided.push(match (&incoming.content, intent) {
                (Err(reason), _) if incoming.document.is_none() => {
                    aside(LoadOutcome::Rejected, Some(reason.as_str()))
                }
                (_, Intent::Park { reason }) => aside(LoadOutcome::Parked, Some(reason)),
                _ if incoming.receipt.resend.is_some() => {
                    let kept_in = journal::follows(incoming).and_then(|id| originals.get(&id).copied());
                    Some(Entry {
                        incoming,
                        judgement: Judgement { kept_in, ..Judgement::aside(LoadOutcome::Resend) },
                        reason: None,
                    })
                }
                (Err(_), _) => aside(LoadOutcome::New, None),
                (Ok(content), _) if content.key.is_some_and(|key| holds.keys.contains(&key)) => {
                    aside(LoadOutcome::Held, None)
                }
                (Ok(content), _) => {
                    loadable.push((incoming, content));
                    None
                }
            });
        }

        let depth = match intent {
            Intent::Load(depth) if !holds.whole_lane => depth,
            _ => Depth::Receipt,
        };
        let written =
            write_messages(&mut transaction, &batch.schema, &loadable, &batch.needs, depth, now).await?;
        let mut loaded = (loadable.iter().zip(&written.judgements))
            .map(|(&(incoming, _), &judgement)| Entry { incoming, judgement, reason: None });
        let entries: Vec<Entry> =
            decided.into_iter().filter_map(|entry| entry.or_else(|| loaded.next())).collect();
        Box::pin(super::documents::write(&mut transaction, &entries)).await?;
        Ok(Self {
            transaction,
            lane,
            batch,
            messages,
            recorded,
            entries,
            written,
            holds_lane: depth == Depth::Receipt,
        })
    }

    /// Whether the next batch, if it has begun, has missed something that it must wait behind.
    pub fn holds_any(&self) -> bool {
        self.entries.iter().any(|entry| entry.judgement.verdict == LoadOutcome::Held)
    }

    /// Commits, and returns what is to be routed. A known receipt comes with the place it got then.
    pub async fn commit(mut self, store: &Store) -> Result<Vec<Stored>, Error> {
        let schema = &self.batch.schema;
        let mark = store.marks.of(&self.lane.key);
        let new =
            journal::record(&mut self.transaction, self.lane, mark, schema, &self.entries, self.holds_lane)
                .await?;
        let earlier = Vec::from_iter(self.messages.iter().filter_map(journal::follows));
        let inherited = contexts::read(&mut self.transaction, &earlier).await?;
        // A resend or an edit starts with the variables of its original. Nobody waits for its answer.
        let context_of = |incoming: &Incoming| match journal::follows(incoming) {
            Some(earlier) => inherited.get(&earlier).map(|it| Context { question: None, ..it.clone() }),
            None => incoming.receipt.context.clone(),
        };
        let kept =
            self.entries.iter().filter_map(|entry| Some((entry.incoming.id, context_of(entry.incoming)?)));
        let kept = Vec::from_iter(kept);
        contexts::rows(kept.iter().map(|(id, context)| (*id, context))).send(&mut self.transaction).await?;
        self.written.announce(&mut self.transaction, schema, store.has_after_load(schema)).await?;
        self.transaction.commit().await?;
        new.last().inspect(|(_, last)| store.marks.raise(&self.lane.key, last.place));
        store.process.report().add_handled(new.len());
        let verdicts = self
            .entries
            .iter()
            .map(|entry| (&*entry.incoming.receipt.source, entry.judgement.verdict.as_str()));
        heptad_telemetry::metrics::stored(verdicts);

        self.recorded.extend(new);
        let to_route = |incoming: &Incoming| {
            let recorded = self.recorded.remove(&incoming.id).filter(|recorded| recorded.routed)?;
            Some(recorded.stored(incoming, context_of(incoming)))
        };
        Ok(self.messages.iter().filter_map(to_route).collect())
    }
}
