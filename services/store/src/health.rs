//! Gets the database ready, notices when it is away, and tells the status what is left to do.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use heptad_bus::Stream;
use heptad_config::schemas::Prefix;
use heptad_proto::v1::Component;
use heptad_runtime::{Backoff, Causes, Part};
use parking_lot::Mutex;

use crate::database::require_writable;
use crate::error::Fault;
use crate::tables::Needs;
use crate::{Error, Store, calls, records};

const POSTGRES: Component = Component::Postgres;
const PING_EVERY: Duration = Duration::from_secs(2);
const PING_WITHIN: Duration = Duration::from_secs(10);

pub(crate) struct Health {
    store: Arc<Store>,
    is_ready: AtomicBool,
    /// In the status only while there is something to say.
    troubles: Mutex<[Option<Part>; 5]>,
}

impl Health {
    pub fn new(store: Arc<Store>) -> Self {
        store.process.report().needs(POSTGRES);
        Self { store, is_ready: AtomicBool::new(false), troubles: Mutex::default() }
    }

    /// Waits until the database has the engine's tables. Fails only if it never can.
    pub async fn prepare(&self) -> Result<(), Error> {
        let mut backoff = Backoff::default();
        loop {
            let prepared = async {
                self.store.database.migrate().await?;
                self.make_schemas().await
            };
            match self.store.database.in_time(prepared).await {
                Ok(()) => break,
                Err(error @ (Error::Postgres(_) | Error::Silent | Error::ReadOnly)) => {
                    self.set_waiting(&error).await
                }
                Err(error) => return Err(error),
            }
            backoff.wait().await;
        }
        self.is_ready.store(true, Ordering::Relaxed);
        self.store.process.report().has(POSTGRES);
        Ok(())
    }

    /// Returns only when the database has come back as one that cannot be used.
    pub async fn watch(&self) -> Error {
        loop {
            let Err(error) = self.keep_in_touch().await;
            self.set_waiting(&error).await;
            // It may come back restored or empty.
            self.store.schemas.forget_catalogs();
            self.store.database.reconnect();
            if let Err(error) = self.prepare().await {
                return error;
            }
            self.store.database.reconnect();
        }
    }

    async fn keep_in_touch(&self) -> Result<std::convert::Infallible, Error> {
        let mut connection = self.store.database.connect("heptad store watch").await?;
        loop {
            tokio::time::sleep(PING_EVERY).await;
            let ping = tokio::time::timeout(PING_WITHIN, require_writable(&mut connection)).await;
            ping.unwrap_or(Err(Error::Silent))?;
            self.store.database.close_spares();
            self.store.database.in_time(self.make_schemas()).await?;
        }
    }

    /// So that queries work before the first message. It costs nothing once the schemas are known.
    async fn make_schemas(&self) -> Result<(), Error> {
        let config = self.store.process.config();
        let named = config.sources.values().map(|source| &source.schema).chain(config.schemas.keys());
        let mut prefixes: BTreeSet<Prefix> = named.cloned().collect();
        if prefixes.is_empty() {
            prefixes.insert(Prefix::default());
        }
        for prefix in &prefixes {
            match self.store.schemas.get(prefix).grow(&self.store.database.writers(), &Needs::default()).await
            {
                // That schema's lanes say so, and the others go on.
                Ok(_) | Err(Error::Retyped(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn set_waiting(&self, error: &Error) {
        self.is_ready.store(false, Ordering::Relaxed);
        let database = &self.store.database;
        self.store
            .process
            .report()
            .waiting_for(POSTGRES, format_args!("{}: {}", database.address(), Causes(error)));
        if error.fault() == Fault::Locked {
            let _ = database.evict_frozen().await;
        }
    }

    /// Also brings the status's troubles up to date, so that they cost nothing while nobody asks.
    pub async fn backlog(self: Arc<Self>) -> Option<u64> {
        if !self.is_ready.load(Ordering::Relaxed) {
            return None;
        }
        // Work moves from the tables to the broker and back, so the tables are counted on both sides.
        let before = self.backlog_in_tables().await.ok()?;
        let bus = &self.store.bus;
        let entries = tokio::try_join!(bus.entries(Stream::Received), bus.entries(Stream::Outcomes)).ok()?;
        let after = self.backlog_in_tables().await.ok()?;
        self.report_troubles().await.ok()?;
        Some(before.max(after).cast_unsigned() + entries.0 + entries.1)
    }

    async fn backlog_in_tables(&self) -> Result<i64, sqlx::Error> {
        let config = self.store.process.config();
        let calling = config.schemas.iter().filter(|(_, schema)| schema.after_load.is_some());
        sqlx::query_scalar(
            "SELECT (SELECT count(*) FROM heptad_outbox) + (SELECT count(*) FROM heptad_held)
                 + (SELECT count(*) FROM heptad_unfilled) + (SELECT count(*) FROM heptad_calls WHERE schema = ANY ($1))",
        )
        .bind(calling.map(|(prefix, _)| prefix.as_str()).collect::<Vec<_>>())
        .fetch_one(&self.store.database.readers())
        .await
    }

    async fn report_troubles(&self) -> Result<(), sqlx::Error> {
        let (rejected, parked, reused): (i64, i64, i64) = sqlx::query_as(
            "SELECT count(*) FILTER (WHERE verdict = 'rejected'), count(*) FILTER (WHERE verdict = 'parked'),
                 count(*) FILTER (WHERE verdict = 'other_patient')
             FROM heptad_receipts
             WHERE closed_as IS NULL AND (verdict = 'parked'
                 OR verdict IN ('rejected', 'other_patient') AND stored_at > now() - interval '1 day')",
        )
        .fetch_one(&self.store.database.readers())
        .await?;
        let doubts = records::count_doubts(&self.store.database.readers()).await?.cast_signed();
        let failed_calls = calls::count_failed(&self.store).await?.values().sum::<u64>().cast_signed();
        let troubles = [
            ("doubts", doubts, "or groups of messages may be another patient's; see `heptad records doubts`"),
            ("after_load", failed_calls, "failed in `after_load`; see `heptad problems`"),
            (
                "rejected",
                rejected,
                "could not be read in the last day; see `heptad messages --state rejected`",
            ),
            ("parked", parked, "were refused by Postgres; see `heptad messages --state parked`"),
            (
                "reused control ids",
                reused,
                "replaced another patient's with the same key in the last day; see `heptad messages --other-patient`",
            ),
        ];
        for (part, (name, count, advice)) in self.troubles.lock().iter_mut().zip(troubles) {
            if count == 0 {
                *part = None;
            } else {
                let part =
                    part.get_or_insert_with(|| self.store.process.report().part(Component::Messages, name));
                part.set_problem(format_args!("{count} message(s) {advice}"));
            }
        }
        Ok(())
    }
}
