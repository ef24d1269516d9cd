//! Finds the links and queues that there are, and works on this replica's share of the links.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use heptad_bus::{Bus, Error, Overrides, Unit, name};
use heptad_config::Config;
use heptad_config::links::Link;
use heptad_fair::Limiter;
use heptad_proto::v1::Component;
use tokio::sync::watch;

use crate::dispatch;

/// The names of the queues, by link.
pub type QueueNames = BTreeMap<String, BTreeSet<String>>;

#[derive(Debug, Clone, PartialEq)]
pub struct LinkUnit {
    pub name: String,
    /// `None` for a link that has left the configuration, but still has messages.
    pub config: Option<Link>,
}

impl fmt::Display for LinkUnit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.name)
    }
}

impl Unit for LinkUnit {
    fn kind(&self) -> Component {
        Component::Link
    }

    fn key(&self) -> String {
        name::encode(&self.name)
    }
}

/// What the links of one replica share.
#[derive(Clone)]
pub struct Replica {
    pub bus: Bus,
    /// Keyed by link and queue.
    pub senders: Limiter<(String, String)>,
    pub overrides: watch::Receiver<Arc<Overrides>>,
    pub queue_names: watch::Receiver<QueueNames>,
}

pub async fn work_on_links(bus: Bus) {
    let (found, queue_names) = watch::channel(QueueNames::new());
    let senders = Limiter::new(0);
    let replica = Replica {
        bus: bus.clone(),
        senders: senders.clone(),
        overrides: bus.follow_overrides(),
        queue_names,
    };
    let units = || async {
        let config = bus.process().config();
        senders.resize(config.scheduler.senders.unwrap_or(usize::MAX));
        let names = find_queues(&bus, &config).await?;
        let unit = |name: &String| LinkUnit { name: name.clone(), config: config.links.get(name).cloned() };
        let units = names.keys().map(unit).collect();
        found.send_if_modified(|known| std::mem::replace(known, names) != *known);
        Ok(units)
    };
    bus.share(units, move |link, lease| dispatch::run(replica.clone(), link, lease)).await;
}

/// Every configured link and queue, and any other that has messages on the broker.
pub async fn find_queues(bus: &Bus, config: &Config) -> Result<QueueNames, Error> {
    let mut names: QueueNames = config.links.keys().map(|link| (link.clone(), BTreeSet::new())).collect();
    let configured = config.rules.destinations().iter().map(|to| (to.link.clone(), to.queue.clone()));
    for (link, queue) in configured.chain(bus.queues().await?) {
        names.entry(link).or_default().insert(queue);
    }
    Ok(names)
}
