//! Work that is found in the tables: what users' locks put off, what their SQL submitted, what is too old.

mod held;
mod indexing;
mod outbox;
mod pruning;
mod unfilled;

use std::time::{Duration, Instant};

use foldhash::HashMap;
use heptad_runtime::{Causes, Part};

pub(crate) use self::indexing::{index, indexed_fields};
pub(crate) use self::pruning::prune;
use crate::error::Fault;
use crate::tables::Schema;
use crate::{Error, Store, traffic};

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Waiting for a table's lock holds up its writers, so a lock that was in the way is left alone for a while.
const LOCK_REST: Duration = Duration::from_secs(2);

const COUNT_EVERY: Duration = Duration::from_secs(10);
const SWEEP_EVERY: Duration = Duration::from_secs(10 * 60);

/// The most messages, and about the most bytes, that one step takes.
const STEP_MESSAGES: i64 = 500;
const STEP_BYTES: usize = 4 << 20;

/// What a user's lock can put off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Deferred {
    Held,
    Unfilled,
}

pub(crate) async fn run(store: &Store, part: &Part) -> Result<(), Error> {
    let mut resting: HashMap<(Deferred, String), Instant> = HashMap::default();
    let (mut swept, mut counted) = (Instant::now(), Instant::now());
    loop {
        let query = sqlx::query_as(
            "SELECT EXISTS (SELECT FROM heptad_outbox),
                 array(SELECT prefix FROM heptad_schemas WHERE EXISTS (SELECT FROM heptad_held WHERE schema = prefix)),
                 array(SELECT prefix FROM heptad_schemas WHERE EXISTS (SELECT FROM heptad_unfilled WHERE schema = prefix))",
        );
        let look = async { Ok(query.fetch_one(&store.database.writers()).await?) };
        let (has_outbox, held, unfilled): (bool, Vec<String>, Vec<String>) =
            store.database.in_time(look).await?;
        let mut progressed = has_outbox && store.database.in_time(outbox::relay(store)).await?;

        resting.retain(|_, since| since.elapsed() < LOCK_REST);
        let mut problem = None;
        let deferred = held.into_iter().map(|schema| (Deferred::Held, schema));
        for (work, prefix) in deferred.chain(unfilled.into_iter().map(|schema| (Deferred::Unfilled, schema)))
        {
            let schema = store.schema_named(prefix.clone())?;
            let key = (work, prefix);
            let outcome = if resting.contains_key(&key) {
                Ok(false)
            } else {
                store.database.in_time(work.step(store, &schema)).await
            };
            match outcome {
                Ok(true) => progressed = true,
                Ok(false) => {
                    problem =
                        Some(format!("messages of {} wait for a lock that another session holds", key.1))
                }
                Err(error) => {
                    problem = Some(format!("messages of {} wait: {}", key.1, Causes(&error)));
                    resting.insert(key, Instant::now());
                }
            }
        }
        problem.map_or_else(|| part.clear_problem(), |problem| part.set_problem(problem));

        let count = async { Ok(traffic::count_receipts(&store.database.readers()).await?) };
        if counted.elapsed() > COUNT_EVERY && !store.database.in_time(count).await? {
            counted = Instant::now();
        }
        if swept.elapsed() > SWEEP_EVERY {
            swept = Instant::now();
            store.bus.sweep().await?;
        }
        if !progressed {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

impl Deferred {
    /// Does some of it, and says whether it got anywhere. A message that Postgres refuses is given up.
    async fn step(self, store: &Store, schema: &Schema) -> Result<bool, Error> {
        let mut limit = STEP_MESSAGES;
        let mut refusal: Option<String> = None;
        let mut looked_again = false;
        loop {
            let done = match self {
                Self::Held => held::load(store, schema, limit, refusal.as_deref()).await,
                Self::Unfilled => unfilled::fill(store, schema, limit, refusal.as_deref()).await,
            };
            let Err(error) = done else { return done };
            match error.fault() {
                _ if schema.forget_if_changed(&store.database.writers(), &error).await => {}
                Fault::Race => {}
                Fault::Locked if !store.database.evict_frozen().await? => return Err(error),
                Fault::Locked => {}
                Fault::Missing(_) if !looked_again => {
                    looked_again = true;
                    schema.forget_catalog();
                }
                Fault::Missing(_) | Fault::Refused(_) if limit > 1 => limit /= 2,
                Fault::Missing(reason) | Fault::Refused(reason) if refusal.is_none() => {
                    refusal = Some(format!("Postgres refused it: {reason}"));
                }
                _ => return Err(error),
            }
        }
    }
}
