//! Moves the audit trail from the broker, where every service writes it, to Postgres.

pub(crate) mod patients;

use std::sync::Arc;
use std::time::Duration;

use heptad_access::Registry;
use heptad_proto::v1::{AuditEntry, Keyring};
use heptad_runtime::Part;
use tonic::Status;
use tonic::service::Routes;

use crate::copy::{column, without_nul};
use crate::{Error, Store};

const COLLECT_EVERY: Duration = Duration::from_secs(2);

pub(crate) async fn run(store: &Store, part: &Part) -> Result<(), Error> {
    loop {
        collect(store).await?;
        part.clear_problem();
        tokio::time::sleep(COLLECT_EVERY).await;
    }
}

/// An entry leaves the broker only after its commit, and may be inserted again.
pub(crate) async fn collect(store: &Store) -> Result<(), Error> {
    let (ids, entries): (Vec<String>, Vec<AuditEntry>) = store.bus.pending_audit().await?.into_iter().unzip();
    if !entries.is_empty() {
        insert(store, &entries).await?;
    }
    for id in ids {
        store.bus.settle_audit(&id).await?;
    }
    Ok(())
}

async fn insert(store: &Store, entries: &[AuditEntry]) -> Result<(), Error> {
    let mut connection = store.database.writers().acquire().await?;
    let texts =
        |text: fn(&AuditEntry) -> &str| column(entries, |entry| without_nul(text(entry)).into_owned());
    let statement = sqlx::query(
        "INSERT INTO heptad_audit (id, happened_at, actor, role, action, operation, detail, peer, denied)
         SELECT id, heptad_time(at), actor, role, action, operation, detail, peer, denied
         FROM unnest($1::uuid[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[],
             $8::text[], $9::boolean[]) new (id, at, actor, role, action, operation, detail, peer, denied)
         ON CONFLICT DO NOTHING",
    );
    statement
        .bind(column(entries, |entry| entry.id.parse().unwrap_or_else(|_| uuid::Uuid::now_v7())))
        .bind(column(entries, |entry| entry.happened_at))
        .bind(texts(|entry| &entry.actor))
        .bind(column(entries, |entry| entry.role().word()))
        .bind(texts(|entry| &entry.action))
        .bind(texts(|entry| &entry.operation))
        .bind(texts(|entry| &entry.detail))
        .bind(texts(|entry| &entry.peer))
        .bind(column(entries, |entry| entry.denied))
        .execute(&mut *connection)
        .await?;
    patients::note(store, &mut connection, entries).await
}

/// Writes straight to Postgres while NATS is away, so that messages can still be looked up.
pub(crate) struct EitherServer(pub Arc<Store>);

#[tonic::async_trait]
impl Registry for EitherServer {
    async fn keyring(&self) -> Result<Keyring, Status> {
        self.0.bus.keyring().await
    }

    async fn record(&self, entry: AuditEntry) -> Result<(), Status> {
        let Err(failure) = self.0.bus.record(entry.clone()).await else { return Ok(()) };
        insert(&self.0, &[entry]).await.map_err(|_| failure)
    }

    fn add_routes(&self, routes: Routes) -> Routes {
        self.0.bus.add_routes(routes)
    }
}
