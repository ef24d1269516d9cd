//! What a receiver's refusal leads to.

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
