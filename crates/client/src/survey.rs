//! How the engine is at one moment. It holds no patient data, so every role may see it.

use std::collections::BTreeMap;

use heptad_config::{Config, Feeds};
use heptad_proto::time;
use heptad_proto::v1::ingest_service_client::IngestServiceClient;
use heptad_proto::v1::*;
use heptad_runtime::{Causes, Service};
use tonic::Status;

use crate::services::{self, promptly};

/// A part of the survey, or why it is missing.
pub type Known<T> = Result<T, String>;

#[derive(Clone)]
pub struct Survey {
    pub taken_at: i64,
    pub services: Vec<(Service, Vec<Known<StatusResponse>>)>,
    pub sources: Known<Sources>,
    pub queues: Known<ListQueuesResponse>,
    pub tallies: Known<TallySourcesResponse>,
    pub streams: Known<Vec<StreamUsage>>,
    pub jobs: Known<Vec<Job>>,
}

/// By name, over all replicas of ingest.
pub type Sources = BTreeMap<String, SourceActivity>;

impl Survey {
    pub async fn take(config: &Config) -> Self {
        let statuses = async |service| {
            let replicas = crate::statuses(config, service).await.into_iter();
            (service, replicas.map(|replica| replica.map_err(|error| Causes(&error).to_string())).collect())
        };
        let since_at = time::ago(config.alerts.window.0);
        let (services, sources, queues, tallies, streams, jobs) = tokio::join!(
            futures::future::join_all(Service::ALL.map(statuses)),
            sources(config),
            queues(config),
            promptly(async {
                services::problems(config).await?.tally_sources(TallySourcesRequest { since_at }).await
            }),
            promptly(async {
                services::shared(config).await?.0.measure_streams(MeasureStreamsRequest {}).await
            }),
            promptly(async { services::jobs(config).await?.list_jobs(ListJobsRequest {}).await }),
        );
        Self {
            taken_at: time::now(),
            services,
            // An origin may be a file that is named after a patient.
            sources: known(sources).map(|mut sources| {
                sources.values_mut().for_each(|source| source.last_origin.clear());
                sources
            }),
            queues: known(queues),
            tallies: known(tallies),
            streams: known(streams).map(|answer| answer.streams),
            jobs: known(jobs).map(|answer| answer.jobs),
        }
    }

    /// Without what is about other feeds.
    pub fn within(mut self, feeds: &Feeds) -> Self {
        self.sources.iter_mut().for_each(|sources| sources.retain(|name, _| feeds.has_source(name)));
        self.queues.iter_mut().for_each(|listed| keep_queues(listed, feeds));
        self.tallies.iter_mut().for_each(|tallies| keep_tallies(tallies, feeds));
        for replica in self.services.iter_mut().flat_map(|(_, replicas)| replicas).flatten() {
            replica.troubles.retain(|trouble| match trouble.component() {
                Component::Source => feeds.has_source(&trouble.name),
                Component::Link => feeds.has_link(&trouble.name),
                _ => feeds.are_all() || trouble.is_wait(),
            });
        }
        self
    }

    pub fn replicas(&self) -> impl Iterator<Item = &StatusResponse> {
        self.services.iter().flat_map(|(_, replicas)| replicas).flatten()
    }

    pub fn answers(&self, service: Service) -> bool {
        self.replicas().any(|replica| replica.service == service.name())
    }

    pub fn tally(&self, source: &str) -> Option<&SourceTally> {
        self.source_tallies().find(|tally| tally.source == source)
    }

    pub fn source_tallies(&self) -> impl Iterator<Item = &SourceTally> {
        self.tallies.iter().flat_map(|tallies| &tallies.sources)
    }

    pub fn destination(&self, name: &str) -> DestinationTally {
        self.tallies.iter().find_map(|tallies| tallies.destinations.get(name).copied()).unwrap_or_default()
    }

    /// Ingest forgets at a restart, and the store knows only what has reached it.
    pub fn last_message_at(&self, source: &str) -> i64 {
        let seen = self.sources.as_ref().ok().and_then(|sources| sources.get(source));
        let stored = self.tally(source).map_or(0, |tally| tally.last_accepted_at);
        seen.map_or(0, |seen| seen.last_message_at).max(stored)
    }

    pub fn source_problem(&self, source: &str) -> Option<&str> {
        self.troubles_of(Component::Source)
            .find(|trouble| trouble.name == source)
            .map(|trouble| &*trouble.cause)
    }

    pub fn troubles(&self) -> impl Iterator<Item = &Trouble> {
        self.replicas().flat_map(|replica| &replica.troubles)
    }

    pub fn troubles_of(&self, component: Component) -> impl Iterator<Item = &Trouble> {
        self.troubles().filter(move |trouble| trouble.component() == component)
    }

    pub fn links(&self) -> impl Iterator<Item = &LinkSummary> {
        self.queues.iter().flat_map(|listed| &listed.links)
    }

    pub fn all_queues(&self) -> impl Iterator<Item = &QueueSummary> {
        self.queues.iter().flat_map(|listed| &listed.queues)
    }

    /// An empty link names a source's incoming queue.
    pub fn queue(&self, link: &str, name: &str) -> Option<&QueueSummary> {
        self.all_queues().find(|queue| queue.link == link && queue.name == name)
    }
}

pub fn keep_queues(listed: &mut ListQueuesResponse, feeds: &Feeds) {
    listed.links.retain(|link| feeds.has_link(&link.name));
    listed.queues.retain(|queue| feeds.has_queue(&queue.link, &queue.name));
}

fn keep_tallies(tallies: &mut TallySourcesResponse, feeds: &Feeds) {
    tallies.sources.retain(|tally| feeds.has_source(&tally.source));
    tallies.destinations.retain(|name, _| feeds.has_destination(name));
}

pub fn known<T>(answer: Result<T, Status>) -> Known<T> {
    answer.map_err(|status| status.message().to_owned())
}

pub async fn queues(config: &Config) -> Result<ListQueuesResponse, Status> {
    promptly(async { services::scheduler(config).await?.list_queues(ListQueuesRequest {}).await }).await
}

/// Fails only if no replica answers.
pub async fn sources(config: &Config) -> Result<Sources, Status> {
    let ask = async |replica: Result<_, _>| {
        let mut ingest = IngestServiceClient::new(replica.map_err(services::unavailable)?);
        promptly(ingest.list_sources(ListSourcesRequest {})).await
    };
    let replicas = crate::replicas(config, Service::Ingest).await;
    let answers = futures::future::join_all(replicas.into_iter().map(ask)).await;
    if let Some(Err(failure)) = answers.first().filter(|_| answers.iter().all(Result::is_err)) {
        return Err(failure.clone());
    }
    let mut sources = Sources::new();
    for seen in answers.into_iter().flatten().flat_map(|answer| answer.sources) {
        let Some(total) = sources.get_mut(&seen.name) else {
            sources.insert(seen.name.clone(), seen);
            continue;
        };
        (total.accepted, total.rejected) = (total.accepted + seen.accepted, total.rejected + seen.rejected);
        total.peers.extend(seen.peers);
        if seen.last_message_at > total.last_message_at {
            (total.last_message_at, total.last_origin) = (seen.last_message_at, seen.last_origin);
        }
    }
    Ok(sources)
}
