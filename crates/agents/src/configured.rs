//! Runs an agent of heptad.yaml: signs it in, enrols, and runs the built-in handlers.

use std::time::{Duration, Instant};

use heptad_client::{self as client, ClientError, Connection};
use heptad_config::Config;
use heptad_config::agents::{Agent, Origin};
use heptad_config::schemas::Prefix;
use heptad_proto::v1::record_service_client::RecordServiceClient;
use heptad_proto::v1::{EnrolRequest, IndexMessagesRequest, RegisterAgentRequest, RunCounts};
use heptad_runtime::{Backoff, Service};

use crate::hl7::Tables;
use crate::{Handler, Refusal, Run, Session, StoreError, Tally, outside};

/// How long a run waits for the router to decide on messages that were stored before it began.
const ROUTING_PATIENCE: Duration = Duration::from_secs(5);

/// How long a run waits for a store that is starting.
const STORE_PATIENCE: Duration = Duration::from_secs(20);

/// Why a configured agent's run ended early.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The store cannot be reached.
    #[error(transparent)]
    Connect(#[from] ClientError),
    /// The store refused a call.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Each run replaces the agent's secret, which shuts out a run that a frozen replica might still have.
pub async fn run_configured(
    config: &Config,
    name: &str,
    agent: &Agent,
    dry_run: bool,
    tally: &Tally,
) -> Result<(), RunError> {
    let (began, mut backoff) = (Instant::now(), Backoff::default());
    let (mut records, session) = loop {
        match sign_in(config, name).await {
            Err(RunError::Store(error)) if error.code() != tonic::Code::Unavailable => {
                return Err(error.into());
            }
            Err(_) if began.elapsed() < STORE_PATIENCE => backoff.wait().await,
            signed_in => break signed_in?,
        }
    };
    for schema in agent.schemas() {
        index(&session, schema).await?;
        let merges_only = !agent.enrol.iter().any(|enrol| enrol.schema == *schema);
        let request =
            EnrolRequest { agent: name.to_owned(), schema: schema.to_string(), merges_only, dry_run };
        enrol(&mut records, request, tally).await?;
    }
    let run = Run {
        handlers: handlers(agent, dry_run, tally).await,
        schemas: agent.schemas().into_iter().map(Prefix::to_string).collect(),
        concurrency: agent.concurrency as usize,
        timeout: agent.timeout.0,
        retries: agent.retries,
        dry_run,
    };
    Ok(run.execute(&session, tally).await?)
}

async fn sign_in(
    config: &Config,
    name: &str,
) -> Result<(RecordServiceClient<Connection>, Session), RunError> {
    let mut records = RecordServiceClient::new(client::connect(config, Service::Store).await?);
    let request = RegisterAgentRequest { name: name.to_owned(), unless_revoked: true };
    let secret = records.register_agent(request).await.map_err(StoreError::from)?.into_inner().secret;
    let session = Session::open(client::channel(config, Service::Store).await?, name, &secret).await?;
    Ok((records, session))
}

async fn index(session: &Session, schema: &Prefix) -> Result<(), StoreError> {
    let began_at = heptad_proto::time::now();
    let mut last_progress = Instant::now();
    loop {
        let step = session.index_messages(IndexMessagesRequest { schema: schema.to_string() }).await?;
        let awaits_router = (1..began_at).contains(&step.unrouted_at);
        // Under steady traffic there is always more, so the run stops at what was there when it began.
        if step.reached_at != 0 && (step.reached_at < began_at || awaits_router) {
            last_progress = Instant::now();
        } else if !awaits_router {
            return Ok(());
        } else if last_progress.elapsed() > ROUTING_PATIENCE {
            tracing::warn!("schema {schema} has messages that are not routed yet; a later run takes them");
            return Ok(());
        } else {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

async fn enrol(
    records: &mut RecordServiceClient<Connection>,
    request: EnrolRequest,
    tally: &Tally,
) -> Result<(), StoreError> {
    loop {
        let step = records.enrol(request.clone()).await?.into_inner();
        tally.add(RunCounts { enrolled: step.enrolled, merged: step.merged, ..RunCounts::default() });
        for (receipts, reason) in [
            (step.unplaced, "a message has only a placeholder for the patient's number"),
            (step.doubted, "a message may be another patient's; see `heptad records doubts`"),
        ] {
            receipts
                .iter()
                .for_each(|id| tally.fail("", "enrol", Refusal::new(reason, &format!("receipt {id}"))));
        }
        if !step.more {
            return Ok(());
        }
    }
}

/// A handler that cannot be set up is counted as a failure, and left out.
async fn handlers(agent: &Agent, dry_run: bool, tally: &Tally) -> Vec<Box<dyn Handler>> {
    let mut handlers: Vec<Box<dyn Handler>> = Vec::new();
    for settings in &agent.handlers {
        let mut refused = Vec::new();
        let zone = agent.zone();
        let made = match settings.source().origin() {
            Origin::Schema(schema) => {
                Ok(Box::new(Tables::new(settings, schema, zone, dry_run)) as Box<dyn Handler>)
            }
            Origin::Postgres(postgres) => outside::postgres(settings, postgres, agent),
            Origin::Fhir(web) => outside::fhir(settings, web),
            Origin::Json(web) => outside::json(settings, web, zone),
            Origin::Ccr(ccr) => outside::ccr(settings, ccr, zone, &mut refused).await,
        };
        match made {
            Ok(handler) => handlers.push(handler),
            Err(error) => refused.push(Refusal::new(error.to_string(), "")),
        }
        refused.into_iter().for_each(|refusal| tally.fail("", &settings.name(), refusal));
    }
    handlers
}
