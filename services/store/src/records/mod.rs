//! Patients' records: who they are about, what they hold, and which agents may reach them.
//!
//! `sightings` notes which receipts name which patient. From there `enrol` makes records, follows merges and
//! raises `doubts`, and `messages` gives an agent what is new for one record. Agents write through `writes`, and
//! people read through `views`.

mod api;
mod credentials;
mod directory;
mod doubts;
mod enrol;
mod erase;
mod excerpts;
mod export;
mod filing;
mod merges;
mod messages;
mod operators;
mod people;
mod row;
mod sightings;
mod subscriptions;
mod views;
mod writes;

use heptad_config::schemas::Prefix;
use sqlx::{Postgres, Transaction};
use uuid::Uuid;

pub(crate) use self::api::add_routes;
pub(crate) use self::doubts::count_doubts;
pub(crate) use self::erase::{Holders, erase};
pub(crate) use self::people::identifiers_of;
use crate::{Error, Store};

/// SQL for the ids of the record `$1` and of all that are merged with it.
const FAMILY: &str =
    "ARRAY(SELECT id FROM heptad_records WHERE family = (SELECT family FROM heptad_records WHERE id = $1))";

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Denied(String),
    #[error("the subscription has changed since it was read")]
    Stale,
    #[error(transparent)]
    Store(#[from] Error),
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}

/// What only one transaction at a time may change, over all replicas.
#[derive(Clone, Copy)]
enum Turn {
    /// Identifiers, families and who is subscribed.
    Identities = 1,
    Sightings = 2,
}

impl Turn {
    async fn take(self, store: &Store) -> Result<Transaction<'static, Postgres>, sqlx::Error> {
        let mut transaction = store.database.records().begin().await?;
        sqlx::query("SET LOCAL lock_timeout = '30s'").execute(&mut *transaction).await?;
        sqlx::query("SELECT pg_advisory_xact_lock('heptad_records'::regclass::oid::int, $1)")
            .bind(self as i32)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction)
    }
}

fn parse_schema(name: &str) -> Result<Prefix, Refusal> {
    name.to_owned().try_into().map_err(Refusal::Invalid)
}

fn parse_record_id(text: &str) -> Result<Uuid, Refusal> {
    text.parse().map_err(|_| Refusal::Invalid("`record_id` is not a UUID".to_owned()))
}

/// A page of records, in the order of their ids.
struct Page {
    after: Uuid,
    limit: i64,
}

impl Page {
    fn new(token: &str, limit: u32) -> Result<Self, Refusal> {
        let after = if token.is_empty() { Ok(Uuid::nil()) } else { token.parse() };
        let after =
            after.map_err(|_| Refusal::Invalid("`page` is not what an earlier answer gave".to_owned()))?;
        Ok(Self { after, limit: if limit == 0 { 50 } else { limit.min(1_000).into() } })
    }

    /// The token of the page that follows these ids.
    fn next(&self, ids: &[Uuid]) -> String {
        ids.last().filter(|_| ids.len() as i64 == self.limit).map(Uuid::to_string).unwrap_or_default()
    }
}
