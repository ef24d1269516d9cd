//! What a receiver's answer leads to.

use heptad_rules::ScriptSource;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Send it again, up to `max_tries` times in all, and then park it.
    Retry,
    /// Set it aside for an operator, and go on.
    Park,
    /// Keep it first in line, and stop the queue until an operator acts.
    Hold,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "UPPERCASE")]
pub struct OnAck {
    /// Default: park.
    #[serde(alias = "ae")]
    pub ae: Action,
    /// Default: retry.
    #[serde(alias = "ar")]
    pub ar: Action,
    /// Default: retry.
    #[serde(alias = "ce")]
    pub ce: Action,
    /// Default: park.
    #[serde(alias = "cr")]
    pub cr: Action,
}

impl Default for OnAck {
    fn default() -> Self {
        Self { ae: Action::Park, ar: Action::Retry, ce: Action::Retry, cr: Action::Park }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// Judges it by returning delivered, retry, park or hold. With nothing returned, the link judges it.
    pub script: Option<ScriptSource>,
    /// The source that takes it as a new message.
    pub to: Option<String>,
}
