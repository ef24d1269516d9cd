//! A source's queue is what the store and the router have yet to do for it.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use heptad_bus::{Bus, Error, Lane, Stream, Subject, Unit};
use heptad_client as client;
use heptad_config::Config;
use heptad_proto::time::now;
use heptad_proto::v1::problem_service_client::ProblemServiceClient;
use heptad_proto::v1::{
    Condition, Direction, FlowState, QueueSummary, TallySourcesRequest, Trouble, Waiting,
};
use heptad_runtime::{Causes, Service};

use super::list::{STORE_ANSWERS_WITHIN, add, on_broker};

/// The parts that a service's working replicas have, or why none works.
type Work = Result<Vec<Trouble>, String>;

pub async fn queues(bus: &Bus) -> Result<Vec<QueueSummary>, Error> {
    let config = bus.process().config();
    let (rates, store, router) =
        tokio::join!(rates(&config), work_of(&config, Service::Store), work_of(&config, Service::Router));
    let overrides = bus.overrides().await?;
    let lanes = [bus.lanes(Stream::Received).await?, bus.lanes(Stream::Stored).await?];

    let busy = [bus.busy_lanes(Stream::Received).await?, bus.busy_lanes(Stream::Stored).await?];

    let mut queues = Vec::new();
    for (name, source) in &config.sources {
        let [received, stored] =
            lanes.each_ref().map(|lanes| lanes.iter().filter(|lane| lane.source() == name));
        let trouble = trouble(&store, received).or_else(|| trouble(&router, stored));
        let [received, stored] =
            busy.each_ref().map(|lanes| lanes.iter().filter(|lane| lane.source() == name));
        let received = received.map(async |lane| bus.backlog(&Subject::received(lane)).await);
        let stored = stored.map(async |lane| bus.backlog(&Subject::stored(lane)).await);
        let (received, stored) = tokio::try_join!(try_join_all(received), try_join_all(stored))?;
        let waiting = received.into_iter().chain(stored).map(on_broker).fold(Waiting::default(), add);

        let flowing = if waiting.depth == 0 { FlowState::Idle } else { FlowState::Sending };
        let (state, reason) = trouble.unwrap_or((flowing, String::new()));
        let rate = rates.as_ref().and_then(|rates| rates.get(name)).copied().unwrap_or_default();
        queues.push(QueueSummary {
            name: name.clone(),
            direction: Direction::In.into(),
            link: String::new(),
            priority: overrides.source_priority(&config, name).get().into(),
            configured_priority: source.priority.get().into(),
            priority_overridden: overrides.of_source(name).is_some(),
            waiting: Some(waiting),
            condition: Some(Condition { state: state.into(), reason, rate, ..Condition::default() }),
        });
    }
    Ok(queues)
}

async fn rates(config: &Config) -> Option<BTreeMap<String, f64>> {
    let ask = async {
        let mut store = ProblemServiceClient::new(client::connect(config, Service::Store).await.ok()?);
        store.tally_sources(TallySourcesRequest { since_at: now() }).await.ok()
    };
    let tallies = tokio::time::timeout(STORE_ANSWERS_WITHIN, ask).await.ok()??.into_inner().sources;
    Some(tallies.into_iter().map(|tally| (tally.source, tally.rate)).collect())
}

async fn work_of(config: &Config, service: Service) -> Work {
    let (mut work, mut failure) = (None::<Vec<_>>, String::new());
    for answer in client::statuses(config, service).await {
        match answer {
            Ok(replica) => match replica.troubles.iter().find(|trouble| trouble.is_wait()) {
                Some(wait) => failure = wait.sentence(service.name()),
                None => work.get_or_insert_default().extend(replica.troubles),
            },
            Err(error) => failure = Causes(&error).to_string(),
        }
    }
    work.ok_or(failure)
}

fn trouble<'a>(work: &Work, mut lanes: impl Iterator<Item = &'a Lane>) -> Option<(FlowState, String)> {
    let parts = match work {
        Ok(parts) => parts,
        Err(reason) => return Some((FlowState::Down, reason.clone())),
    };
    lanes.find_map(|lane| {
        let name = lane.to_string();
        let own = parts.iter().find(|trouble| trouble.component() == lane.kind() && trouble.name == name)?;
        Some((FlowState::Retrying, own.cause.clone()))
    })
}
