//! The `console` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Address;

/// The web console.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Console {
    /// Default: 127.0.0.1:8470.
    pub listen: Address,
}

impl Default for Console {
    fn default() -> Self {
        Self { listen: "127.0.0.1:8470".parse().expect("a valid address") }
    }
}
