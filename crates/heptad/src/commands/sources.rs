//! `heptad sources`

use std::fmt::Display;

use anyhow::{Result, anyhow};
use heptad_client as client;
use heptad_client::survey;
use heptad_config::Config;
use heptad_proto::v1::Component;
use heptad_proto::v1::ingest_service_client::IngestServiceClient;
use heptad_proto::v1::problem_service_client::ProblemServiceClient;
use heptad_proto::v1::{PauseSourceRequest, SourceActivity, SourceTally, TallySourcesRequest};
use heptad_runtime::Service;
use serde::Serialize;

use crate::invocation::Invocation;
use crate::output::Table;

const STORE_ANSWERS_WITHIN: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every source, its peers and its last message (the default)
    List,
    /// Stop taking messages: files stay where they are, and senders are held
    Pause {
        /// The source's name
        source: String,
    },
    /// Go on after a pause
    Resume {
        /// The source's name
        source: String,
    },
    /// Connect as the source does, and say which step fails; it takes no message
    Test {
        /// The source's name
        source: String,
    },
}

/// One source, as all replicas together see it.
#[derive(Serialize)]
struct Source {
    #[serde(flatten)]
    activity: SourceActivity,
    detail: String,
    problem: Option<String>,
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.addresses()?;
    let request = match arguments.action.unwrap_or(Action::List) {
        Action::List => return invocation.answer(&list(&config).await?, |sources| describe(sources)),
        Action::Test { source } => return super::connection_test::source(source, invocation).await,
        Action::Pause { source } => PauseSourceRequest { source, paused: true },
        Action::Resume { source } => PauseSourceRequest { source, paused: false },
    };
    let mut ingest = IngestServiceClient::new(client::connect(&config, Service::Ingest).await?);
    ingest.pause_source(request.clone()).await.map_err(|status| anyhow!("{}", status.message()))?;
    invocation.answer(&request, |done| {
        format!("{} {}", if done.paused { "paused" } else { "resumed" }, done.source)
    })
}

async fn list(config: &Config) -> Result<Vec<Source>> {
    let seen = survey::sources(config).await.map_err(super::refusal)?.into_values();
    let mut sources =
        Vec::from_iter(seen.map(|activity| Source { activity, detail: String::new(), problem: None }));
    let statuses = client::statuses(config, Service::Ingest).await;
    for part in statuses
        .into_iter()
        .flatten()
        .flat_map(|status| status.parts)
        .filter(|part| part.kind == Component::Source.word())
    {
        if let Some(source) = sources.iter_mut().find(|source| source.activity.name == part.name) {
            source.detail = part.detail;
            source.problem = part.problem.or(source.problem.take());
        }
    }
    // Ingest forgets at a restart.
    if let Ok(tallies) = tokio::time::timeout(STORE_ANSWERS_WITHIN, tally(config)).await {
        for tally in tallies.unwrap_or_default() {
            let known =
                sources.iter_mut().map(|source| &mut source.activity).filter(|it| it.name == tally.source);
            known.for_each(|it| it.last_message_at = it.last_message_at.max(tally.last_accepted_at));
        }
    }
    Ok(sources)
}

async fn tally(config: &Config) -> Result<Vec<SourceTally>> {
    let mut store = ProblemServiceClient::new(client::connect(config, Service::Store).await?);
    let request = TallySourcesRequest { since_at: heptad_proto::time::now() };
    Ok(store.tally_sources(request).await?.into_inner().sources)
}

fn describe(sources: &[Source]) -> String {
    if sources.is_empty() {
        return "no sources are configured".to_owned();
    }
    let mut table =
        Table::new(["SOURCE", "KIND", "STATE", "ACCEPTED", "REJECTED", "LAST MESSAGE", "FROM", "DETAIL"]);
    let mut peers = Table::new(["SOURCE", "PEER", "CONNECTED", "MESSAGES", "LAST MESSAGE"]);
    for Source { activity, detail, problem } in sources {
        let SourceActivity { name, kind, accepted, rejected, last_origin, .. } = activity;
        let state = match (activity.paused, problem) {
            (true, _) => "paused",
            (false, Some(_)) => "stopped",
            (false, None) => "running",
        };
        let (last, detail) = (ago(activity.last_message_at), problem.as_ref().unwrap_or(detail));
        table.row([name as &dyn Display, kind, &state, accepted, rejected, &last, last_origin, detail]);
        for peer in &activity.peers {
            let (connected, last) = (ago(peer.connected_at), ago(peer.last_message_at));
            peers.row([name as &dyn Display, &peer.address, &connected, &peer.messages, &last]);
        }
    }
    if peers.is_empty() { table.to_string() } else { format!("{table}\n{peers}") }
}

fn ago(at: i64) -> String {
    if at == 0 { "-".to_owned() } else { format!("{} ago", super::delivery::listing::age(at)) }
}
