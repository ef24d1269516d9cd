//! Puts together the view of every link and queue, from the broker, the owners and the store.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::try_join_all;
use heptad_bus::{Backlog, Bus, Error, Overrides, Subject};
use heptad_client as client;
use heptad_config::Config;
use heptad_proto::v1::{
    Condition, DeliveryCount, DeliveryState, Direction, FlowState, LinkSummary, ListDeliveriesRequest,
    ListQueuesResponse, QueueSummary, Waiting,
};
use heptad_runtime::Causes;
use jiff::Timestamp;

use super::{Refusal, incoming};
use crate::activity;
use crate::ownership::find_queues;
use crate::queue::REMOVED;

pub const STORE_ANSWERS_WITHIN: Duration = Duration::from_secs(5);

/// By link and queue. The store knows of copies that wait in the tables, and of parked ones.
struct Counts {
    queued: BTreeMap<(String, String), DeliveryCount>,
    parked: BTreeMap<(String, String), DeliveryCount>,
}

struct View<'a> {
    bus: &'a Bus,
    config: &'a Config,
    overrides: Overrides,
    counts: Option<Counts>,
}

pub async fn list(bus: &Bus) -> Result<ListQueuesResponse, Refusal> {
    let (mut response, incoming) = tokio::try_join!(outgoing(bus), incoming::queues(bus))?;
    response.queues.extend(incoming);
    Ok(response)
}

pub async fn outgoing(bus: &Bus) -> Result<ListQueuesResponse, Error> {
    let config = bus.process().config();
    let mut names = find_queues(bus, &config).await?;
    let mut response = ListQueuesResponse::default();
    let counts = count_in_store(&config).await.inspect_err(|why| {
        response
            .warnings
            .push(format!("depths are the broker's rough count, and parked messages are not known: {why}"));
    });
    for (link, queue) in counts.iter().flat_map(|counts| counts.queued.keys().chain(counts.parked.keys())) {
        names.entry(link.clone()).or_default().insert(queue.clone());
    }

    let view = View { bus, config: &config, overrides: bus.overrides().await?, counts: counts.ok() };
    for (link, queues) in try_join_all(names.iter().map(|(link, queues)| view.link(link, queues))).await? {
        response.links.push(link);
        response.queues.extend(queues);
    }
    Ok(response)
}

async fn count_in_store(config: &Config) -> Result<Counts, String> {
    let count = async |state: DeliveryState| {
        let mut store = client::store(config).await.map_err(|error| Causes(&error).to_string())?;
        let request = ListDeliveriesRequest { state: state.into(), counts_only: true, ..Default::default() };
        let answer = store.list_deliveries(request).await.map_err(|status| status.message().to_owned())?;
        let counts = answer.into_inner().counts.into_iter();
        Ok::<_, String>(counts.map(|count| ((count.link.clone(), count.queue.clone()), count)).collect())
    };
    let both = async { tokio::try_join!(count(DeliveryState::Queued), count(DeliveryState::Parked)) };
    let answer = tokio::time::timeout(STORE_ANSWERS_WITHIN, both).await;
    let (queued, parked) = answer.map_err(|_| "the store does not answer".to_owned())??;
    Ok(Counts { queued, parked })
}

impl View<'_> {
    async fn link(
        &self,
        name: &str,
        queue_names: impl IntoIterator<Item = &String>,
    ) -> Result<(LinkSummary, Vec<QueueSummary>), Error> {
        let link = self.config.links.get(name);
        let activity = self.bus.activity(name).await?.filter(activity::is_current);
        let (state, reason) = match (link, &activity) {
            (None, _) => (FlowState::Removed, REMOVED),
            (_, None) => (FlowState::Unowned, ""),
            _ => (FlowState::Idle, ""),
        };
        let otherwise = Condition { state: state.into(), reason: reason.to_owned(), ..Condition::default() };
        let activity = activity.unwrap_or_default();

        let mut queues = Vec::new();
        for queue in queue_names {
            let condition = activity.queues.get(queue).and_then(|queue| queue.condition.clone());
            let (configured, chosen) =
                (self.config.queue_priority(name, queue), self.overrides.of_queue(name, queue));
            queues.push(QueueSummary {
                name: queue.clone(),
                direction: Direction::Out.into(),
                link: name.to_owned(),
                priority: chosen.unwrap_or(configured).get().into(),
                configured_priority: configured.get().into(),
                priority_overridden: chosen.is_some(),
                waiting: Some(self.waiting(name, queue).await?),
                condition: Some(condition.unwrap_or_else(|| otherwise.clone())),
            });
        }
        let none_parked = Waiting { parked: self.counts.as_ref().map(|_| 0), ..Waiting::default() };
        let (kind, address) =
            link.map(|link| (link.kind().name(), link.kind().address())).unwrap_or_default();
        let summary = LinkSummary {
            name: name.to_owned(),
            kind: kind.to_owned(),
            address,
            owner: activity.owner,
            waiting: Some(queues.iter().filter_map(|queue| queue.waiting).fold(none_parked, add)),
            condition: Some(activity.condition.unwrap_or(otherwise)),
        };
        Ok((summary, queues))
    }

    async fn waiting(&self, link: &str, queue: &str) -> Result<Waiting, Error> {
        let Some(counts) = &self.counts else {
            return self.bus.backlog(&Subject::queue(link, queue)).await.map(on_broker);
        };
        let key = (link.to_owned(), queue.to_owned());
        let (depth, oldest_at) =
            counts.queued.get(&key).map_or((0, 0), |count| (count.count, count.oldest_at));
        Ok(Waiting { depth, oldest_at, parked: Some(counts.parked.get(&key).map_or(0, |count| count.count)) })
    }
}

pub fn on_broker(backlog: Backlog) -> Waiting {
    let oldest = backlog.oldest.and_then(|oldest| Timestamp::try_from(oldest).ok());
    Waiting { depth: backlog.items, oldest_at: oldest.map_or(0, Timestamp::as_microsecond), parked: None }
}

pub fn add(sum: Waiting, more: Waiting) -> Waiting {
    Waiting {
        depth: sum.depth + more.depth,
        oldest_at: [sum.oldest_at, more.oldest_at].into_iter().filter(|at| *at != 0).min().unwrap_or(0),
        parked: sum.parked.zip(more.parked).map(|(sum, more)| sum + more),
    }
}
