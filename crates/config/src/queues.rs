//! The `queues` section.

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

/// From 3 to 20 characters, not starting with punctuation.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct QueueName(String);

impl QueueName {
    pub fn as_str(&self) -> &str {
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
