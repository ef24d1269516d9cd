//! Keeps an edit of the configuration from stranding or reordering the messages that are under way.

use std::sync::Arc;
use std::time::Duration;

use heptad_bus::{Error, Lane, Probe, Subject};
use heptad_config::Config;
use heptad_proto::v1::{Division, Place, Route, Settings};
use heptad_rules::Destination;
use tokio::time::Instant;

use super::Owner;
use crate::decision::Policy;

/// How much later than ingest a router may see a changed file. A Kubernetes volume takes a minute.
const CONFIG_LAG: Duration = Duration::from_secs(90);

impl Owner {
    /// What to route the lane's messages by. With `next`, the place of the first that is yet to be routed, the lane
    /// also goes over to the links and queues of an edit.
    pub(super) async fn policy(&mut self, next: Option<Place>) -> Result<Policy, Error> {
        let mut policy = self.policy_of_source().await?;
        if self.followed.as_ref().is_some_and(|followed| Arc::ptr_eq(followed, &policy.config)) {
            return Ok(policy);
        }
        let next = next.filter(|_| self.lane.is_first_hand());
        if let Some(next) = next {
            self.follow_routes(&policy, next).await?;
        }
        let old_queue = |to: &Destination| {
            let route = self
                .holds
                .routes
                .get(&to.name)
                .filter(|route| route.link == to.link && route.queue != to.queue)?;
            Some((to.name.clone(), route.queue.clone()))
        };
        policy.old_queues = policy.config.rules.destinations().iter().filter_map(old_queue).collect();
        self.followed = (next.is_some() && policy.old_queues.is_empty()).then(|| policy.config.clone());
        Ok(policy)
    }

    /// A source that is not in the configuration was renamed, was removed, or is yet to be added here.
    async fn policy_of_source(&self) -> Result<Policy, Error> {
        let (source, began) = (self.lane.source(), Instant::now());
        loop {
            let policy = Policy::new(self.router.process.config(), source);
            if policy.config.sources.contains_key(source) {
                return Ok(policy);
            }
            let Some(known) =
                self.router.bus.state().get::<Division>(&Lane::division_key(source)).await?.value
            else {
                return Ok(policy);
            };
            let mut sources = policy.config.sources.iter().filter(|_| !known.place.is_empty());
            if let Some((name, _)) = sources.find(|(_, settings)| settings.place() == known.place) {
                return Ok(Policy::new(policy.config.clone(), name));
            }
            let (last_config, loaded_at) = self.router.history.of(source);
            match last_config {
                _ if !self.lane.is_first_hand() => return Ok(policy),
                Some(config) => return Ok(Policy::new(config, source)),
                None if known.added_at < loaded_at || began.elapsed() > CONFIG_LAG => {
                    return Ok(Policy { parks_unmatched: true, ..policy });
                }
                None => {}
            }
            let pause = tokio::time::sleep(Duration::from_millis(100));
            self.lease.unless_ended(pause).await.ok_or(Error::Interrupted)?;
        }
    }

    async fn follow_routes(&mut self, policy: &Policy, next: Place) -> Result<(), Error> {
        let (config, before) = (policy.config.clone(), self.holds.clone());
        self.holds.routes.clear();
        for destination in config.rules.destinations().iter().filter(|to| to.takes_from(&policy.source)) {
            let mut route = route_to(&config, &destination.link, &destination.queue);
            match before.routes.get(&destination.name) {
                // Two queues keep no order between them.
                Some(old)
                    if old.link == route.link && old.queue != route.queue && self.is_in_use(old).await? =>
                {
                    route = old.clone();
                }
                Some(old) if is_renamed(&config, old, &route) && self.is_in_use(old).await? => {
                    self.follow_renamed_link(old, &route.link, next).await?;
                }
                _ => {}
            }
            self.holds.routes.insert(destination.name.clone(), route);
        }
        if *self.holds != before {
            self.holds.save(&self.router.bus).await?;
            self.describe_holds();
        }
        Ok(())
    }

    async fn is_in_use(&self, route: &Route) -> Result<bool, Error> {
        let subject = Subject::queue(&route.link, &route.queue);
        Ok(self.holds.has(&route.link) || self.router.bus.oldest(&subject).await?.is_some())
    }

    /// Has the old name's messages moved, and holds new ones back until those are delivered.
    async fn follow_renamed_link(&mut self, old: &Route, link: &str, next: Place) -> Result<(), Error> {
        let order = |settings: &mut Settings| {
            let queues = &mut settings.links.entry(old.link.clone()).or_default().queues;
            queues.entry(old.queue.clone()).or_default().move_to = Some(link.to_owned());
        };
        self.router.bus.change_settings(order).await?;
        self.holds.fed_until.entry(link.to_owned()).or_insert(next.before());
        self.holds.renamed_from.insert(link.to_owned(), old.link.clone());
        Ok(())
    }

    /// Whether a held link still has to deliver what came under its old name.
    pub(super) async fn waits_for_old_name(&mut self, link: &str) -> Result<bool, Error> {
        let Some(old) = self.holds.renamed_from.get(link).cloned() else { return Ok(false) };
        let new_probe = || Probe::default().then(&Subject::link(&old)).then(&Subject::link(link));
        if self.holds.has(&old)
            || !self
                .renames
                .entry(link.to_owned())
                .or_insert_with(new_probe)
                .advance(&self.router.bus)
                .await?
        {
            return Ok(true);
        }
        self.renames.remove(link);
        self.holds.renamed_from.remove(link);
        self.holds.save(&self.router.bus).await.map(|()| false)
    }
}

fn route_to(config: &Config, link: &str, queue: &str) -> Route {
    let receiver = config.links.get(link).map(|link| link.receiver()).unwrap_or_default();
    Route {
        link: link.to_owned(),
        queue: queue.to_owned(),
        receiver: xxhash_rust::xxh3::xxh3_64(receiver.as_bytes()),
    }
}

fn is_renamed(config: &Config, old: &Route, new: &Route) -> bool {
    old.receiver == new.receiver && !config.links.contains_key(&old.link)
}
