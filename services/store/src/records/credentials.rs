//! Agents' secrets and tickets. Only their hashes are kept, and every call looks its ticket up anew.

use heptad_config::agents::check_name;
use heptad_proto::v1::*;
use sha2::{Digest, Sha256};
use sqlx::PgConnection;
use uuid::Uuid;

use super::Refusal;
use crate::Store;

const TICKET_LIFE_SECONDS: f64 = 300.0;

/// An agent that has shown a valid ticket.
pub(super) struct Agent(String);

impl Agent {
    pub fn name(&self) -> &str {
        &self.0
    }
}

pub(super) async fn register(
    store: &Store,
    request: RegisterAgentRequest,
) -> Result<RegisterAgentResponse, Refusal> {
    let name = &request.name;
    check_name(name).map_err(Refusal::Invalid)?;
    let secret = unguessable();
    let mut transaction = store.database.records().begin().await?;
    let registered = sqlx::query(
        "INSERT INTO heptad_agents AS agent (name, secret_hash) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET secret_hash = $2, revoked_at = NULL WHERE agent.revoked_at IS NULL OR NOT $3",
    );
    let registered = registered.bind(name).bind(hash(&secret)).bind(request.unless_revoked);
    if registered.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Refusal::Denied(format!(
            "agent `{name}` is revoked; `heptad jobs register` lets it in again"
        )));
    }
    void_tickets(&mut transaction, name).await?;
    transaction.commit().await?;
    Ok(RegisterAgentResponse { secret })
}

pub(super) async fn revoke(store: &Store, name: &str) -> Result<(), Refusal> {
    let mut transaction = store.database.records().begin().await?;
    require_known(store, &mut transaction, name).await?;
    let revoke = "INSERT INTO heptad_agents (name, revoked_at) VALUES ($1, now())
                  ON CONFLICT (name) DO UPDATE SET secret_hash = NULL, revoked_at = now()";
    sqlx::query(revoke).bind(name).execute(&mut *transaction).await?;
    void_tickets(&mut transaction, name).await?;
    Ok(transaction.commit().await?)
}

pub(super) async fn list(store: &Store) -> Result<ListAgentsResponse, Refusal> {
    let agents: Vec<(String, i64, i64)> = sqlx::query_as(
        "SELECT name, coalesce(heptad_micros(revoked_at), 0),
             (SELECT count(*) FROM heptad_subscriptions WHERE agent = name AND active)
         FROM heptad_agents ORDER BY name",
    )
    .fetch_all(&store.database.readers())
    .await?;
    let summary = |(name, revoked_at, records): (String, i64, i64)| AgentSummary {
        name,
        revoked_at,
        records: records.cast_unsigned(),
    };
    Ok(ListAgentsResponse { agents: agents.into_iter().map(summary).collect() })
}

/// An agent is known once it is configured or registered.
pub(super) async fn require_known(
    store: &Store,
    connection: &mut PgConnection,
    name: &str,
) -> Result<(), Refusal> {
    let registered = sqlx::query("SELECT FROM heptad_agents WHERE name = $1").bind(name);
    if store.process.config().agents.contains_key(name)
        || registered.fetch_optional(connection).await?.is_some()
    {
        return Ok(());
    }
    Err(Refusal::NotFound(format!("no agent `{name}` is configured or registered")))
}

pub(super) async fn issue_ticket(
    store: &Store,
    request: GetTicketRequest,
) -> Result<GetTicketResponse, Refusal> {
    let ticket = unguessable();
    // The lock makes a revocation either come first, or wait and then see this ticket.
    let expires_at: Option<i64> = sqlx::query_scalar(
        "WITH agent AS (SELECT name FROM heptad_agents WHERE name = $1 AND secret_hash = $2 FOR SHARE),
         expired AS (DELETE FROM heptad_tickets WHERE agent = (SELECT name FROM agent) AND expires_at < now())
         INSERT INTO heptad_tickets SELECT $3, name, now() + make_interval(secs => $4) FROM agent
         RETURNING heptad_micros(expires_at)",
    )
    .bind(&request.agent)
    .bind(hash(request.secret.trim()))
    .bind(hash(&ticket))
    .bind(TICKET_LIFE_SECONDS)
    .fetch_optional(&store.database.records())
    .await?;
    let expires_at =
        expires_at.ok_or(Refusal::Unauthenticated("the agent's secret is wrong, replaced or revoked"))?;
    Ok(GetTicketResponse { ticket, expires_at })
}

pub(super) async fn holder(store: &Store, ticket: Option<&[u8]>) -> Result<Agent, Refusal> {
    let ticket = ticket.ok_or(Refusal::Unauthenticated("a ticket is needed; GetTicket gives one"))?;
    let name = sqlx::query_scalar("SELECT agent FROM heptad_tickets WHERE hash = $1 AND expires_at > now()");
    let name = name.bind(hash(ticket)).fetch_optional(&store.database.records()).await?;
    name.map(Agent).ok_or(Refusal::Unauthenticated("the ticket has expired or was revoked"))
}

async fn void_tickets(connection: &mut PgConnection, name: &str) -> Result<(), sqlx::Error> {
    sqlx::query("DELETE FROM heptad_tickets WHERE agent = $1").bind(name).execute(connection).await.map(drop)
}

/// 244 random bits, which need no slow hash.
fn unguessable() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

fn hash(secret: impl AsRef<[u8]>) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}
