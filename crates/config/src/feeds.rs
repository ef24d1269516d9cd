//! A feed is a source, with the destinations that take from it and their links.

use std::collections::{BTreeMap, BTreeSet};

use crate::Config;

/// Some of a site's feeds, or all of them.
#[derive(Debug, Clone, Default)]
pub struct Feeds(Option<Chosen>);

#[derive(Debug, Clone, Default)]
struct Chosen {
    sources: BTreeSet<String>,
    destinations: BTreeSet<String>,
    links: BTreeSet<String>,
    /// The links that other sources feed.
    shared_links: BTreeSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum OutsideFeeds {
    #[error("source `{0}` is not among your feeds")]
    Source(String),
    #[error("name a link that only your feeds use")]
    Link,
}

impl Config {
    /// `names` are those of sources or groups. With none, it is all feeds.
    pub fn feeds(&self, names: &[String]) -> Feeds {
        if names.is_empty() {
            return Feeds::default();
        }
        let members = self.sources.iter().filter(|(_, source)| names.contains(&source.group.0));
        // A source that has left the configuration still has its messages.
        let sources = names.iter().chain(members.map(|(name, _)| name)).cloned().collect();
        let mut chosen = Chosen { sources, ..Chosen::default() };
        for destination in self.rules.destinations() {
            let (named, is_own) = (destination.sources(), |source| chosen.sources.contains(source));
            if named.is_empty() || !named.iter().all(is_own) {
                chosen.shared_links.insert(destination.link.clone());
            }
            if named.is_empty() || named.iter().any(is_own) {
                chosen.destinations.insert(destination.name.clone());
                chosen.links.insert(destination.link.clone());
            }
        }
        Feeds(Some(chosen))
    }

    /// Each group's sources. Those without a group are under the empty name.
    pub fn groups(&self) -> BTreeMap<&str, Vec<String>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (name, source) in &self.sources {
            groups.entry(source.group.0.as_str()).or_default().push(name.clone());
        }
        groups
    }

    /// Of groups, and then of sources.
    pub fn feed_names(&self) -> Vec<&str> {
        let groups = self.groups().into_keys().filter(|name| !name.is_empty());
        groups.chain(self.sources.keys().map(String::as_str)).collect()
    }
}

impl Feeds {
    pub fn are_all(&self) -> bool {
        self.0.is_none()
    }

    /// `None` for all.
    pub fn sources(&self) -> Option<Vec<String>> {
        self.0.as_ref().map(|chosen| chosen.sources.iter().cloned().collect())
    }

    pub fn has_source(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|chosen| chosen.sources.contains(name))
    }

    pub fn has_destination(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|chosen| chosen.destinations.contains(name))
    }

    pub fn has_link(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|chosen| chosen.links.contains(name))
    }

    /// An empty link names a source's incoming queue.
    pub fn has_queue(&self, link: &str, name: &str) -> bool {
        if link.is_empty() { self.has_source(name) } else { self.has_link(link) }
    }

    pub fn require_source(&self, name: &str) -> Result<(), OutsideFeeds> {
        self.has_source(name).then_some(()).ok_or_else(|| OutsideFeeds::Source(name.to_owned()))
    }

    /// Steering a link that other feeds use too would hold up their messages.
    pub fn require_own_link(&self, name: &str) -> Result<(), OutsideFeeds> {
        let is_shared = self.0.as_ref().is_some_and(|chosen| chosen.shared_links.contains(name));
        (self.has_link(name) && !is_shared).then_some(()).ok_or(OutsideFeeds::Link)
    }
}
