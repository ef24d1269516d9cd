//! Ties the database to its broker. A broker that is new is told what the tables still hold for it.

use std::collections::BTreeMap;

use heptad_bus::{Lane, Stream, Versioned};
use heptad_proto::v1::Component;
use heptad_proto::v1::{Holds, Place};
use heptad_runtime::{Backoff, Causes};

use crate::{Error, Store};

const OWN_BROKER: Component = Component::OwnBroker;

/// The id of the database with which this process last found the broker paired.
#[derive(Default)]
pub(crate) struct Pairing(tokio::sync::Mutex<Option<String>>);

impl Pairing {
    /// A store that is refused must take no lease, so it waits here before it joins its replicas.
    pub async fn wait(&self, store: &Store) {
        let (report, mut backoff) = (store.process.report(), Backoff::default());
        loop {
            store.bus.ready().await;
            match self.ensure(store).await {
                Ok(()) => return report.has(OWN_BROKER),
                Err(error @ Error::Bus(heptad_bus::Error::Foreign)) => {
                    report.waiting_for(OWN_BROKER, Causes(&error))
                }
                Err(error) => tracing::info!("cannot check whose broker this is yet: {}", Causes(&error)),
            }
            backoff.wait().await;
        }
    }

    /// Nothing may be stored or handed on before this has succeeded.
    pub async fn ensure(&self, store: &Store) -> Result<(), Error> {
        let mut paired = self.0.lock().await;
        loop {
            match store.database.in_time(pair(store, paired.as_deref())).await {
                Err(Error::Bus(heptad_bus::Error::Conflict(_))) => {}
                done => return done.map(|id| *paired = Some(id)),
            }
        }
    }
}

async fn pair(store: &Store, last_id: Option<&str>) -> Result<String, Error> {
    let (id, instance): (String, String) = sqlx::query_as(
        "SELECT id::text, concat(heptad_micros(pg_postmaster_start_time()), '/', oid)
         FROM heptad_installation, pg_database WHERE datname = current_database()",
    )
    .fetch_one(&store.database.readers())
    .await?;
    let Versioned { value, revision } = store.bus.pairing().await?;
    let found = value.unwrap_or_default();
    if last_id == Some(&id) && (&found.database_id, &found.database_instance) == (&id, &instance) {
        return Ok(id);
    }
    let own = store.bus.pairing_for(&found, id.clone(), instance, last_id.is_some()).await?;
    if last_id != Some(&id) {
        store.marks.clear();
    }
    if found.database_id.is_empty() {
        refill(store).await?;
    } else if found.database_id != id {
        store.marks.forget(&store.bus).await?;
        notice(
            store,
            "database",
            "the broker was used with another database, whose messages these tables lack",
        )
        .await?;
    }
    if own != found {
        store.bus.pair(&own, revision).await?;
    }
    Ok(id)
}

/// Has the router take from the tables all that is open there. A lane that the broker knows is left alone.
async fn refill(store: &Store) -> Result<(), Error> {
    let pool = store.database.readers();
    let oldest: Vec<(String, Option<String>, i64, i64)> = sqlx::query_as(
        "SELECT key, link, heptad_micros(min(open.stored_at)), min(open.serial)
         FROM heptad_lanes lanes JOIN (
             SELECT lane, link, stored_at, serial FROM heptad_deliveries JOIN heptad_receipts ON id = receipt_id
             WHERE state = 'queued'
             UNION ALL
             SELECT lanes.id, NULL, first.* FROM heptad_lanes lanes LEFT JOIN heptad_reconciled ON lane = lanes.id, LATERAL (
                 SELECT stored_at, serial FROM heptad_journal
                 WHERE lane = lanes.id AND stored_at > coalesce(routed_until, '-infinity') AND state = 'stored'
                 ORDER BY stored_at LIMIT 1) first) open ON open.lane = lanes.id
         GROUP BY key, link",
    )
    .fetch_all(&pool)
    .await?;
    let mut lanes = BTreeMap::<String, Holds>::new();
    for (lane, link, stored_at, serial) in oldest {
        let (holds, before) =
            (lanes.entry(lane).or_default(), Place { stored_at, serial: serial.cast_unsigned() }.before());
        match link {
            Some(link) => drop(holds.fed_until.insert(link, before)),
            None => holds.unrouted_after = Some(before),
        }
    }
    for (lane, holds) in lanes.iter().filter_map(|(key, holds)| Some((Lane::from_key(key)?, holds))) {
        match store.bus.state().swap(&lane.holds_key(), holds, 0).await {
            Ok(_) | Err(heptad_bus::Error::Conflict(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }

    let has_run =
        sqlx::query_scalar("SELECT EXISTS (SELECT FROM heptad_lanes WHERE serial > 0)").fetch_one(&pool);
    if has_run.await? && store.bus.last_sequence(Stream::Stored).await? == 0 {
        let summary = "it was empty, so what waited is queued again from the tables; messages that were accepted \
                       but not yet stored, tokens and pauses are gone";
        notice(store, "data of the broker", summary).await?;
    }
    Ok(())
}

async fn notice(store: &Store, subject: &str, summary: &str) -> Result<(), Error> {
    let insert = sqlx::query("INSERT INTO heptad_notices (subject, summary) VALUES ($1, $2)");
    insert.bind(subject).bind(summary).execute(&store.database.writers()).await?;
    Ok(())
}
