//! The `queues` section.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Config, Findings, Priority};

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Queue {
    /// The priority on every link.
    pub priority: Option<Priority>,
    /// Priorities on single links, which override `priority`.
    pub links: BTreeMap<String, Option<Priority>>,
}

impl Config {
    /// The priority that the file gives a queue on one link.
    pub fn queue_priority(&self, link: &str, queue: &str) -> Priority {
        let queue = self.queues.get(queue);
        queue
            .and_then(|queue| queue.links.get(link).copied().flatten().or(queue.priority))
            .unwrap_or_default()
    }
}

/// From 3 to 20 characters, not starting with punctuation.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct QueueName(String);

impl QueueName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for QueueName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for QueueName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_valid = (3..=20).contains(&name.chars().count())
            && name.starts_with(char::is_alphanumeric)
            && !name.contains(char::is_control);
        if !is_valid {
            return Err(format!(
                "a queue's name has 3 to 20 characters and starts with a letter or digit, unlike `{name}`"
            ));
        }
        Ok(Self(name))
    }
}

impl fmt::Display for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (name, queue) in &config.queues {
        for link in queue.links.keys() {
            findings.require_known(
                &["queues", name.as_str(), "links", link],
                "link",
                link,
                config.links.keys(),
            );
        }
    }
}
