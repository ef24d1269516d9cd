//! The `services` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Address;

/// Where each service serves gRPC.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Services {
    pub ingest: Endpoint,
    pub store: Endpoint,
    pub router: Endpoint,
    pub scheduler: Endpoint,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Endpoint {
    /// What the service binds.
    pub listen: Option<Address>,
    /// Where others reach it, if not at `listen`.
    pub address: Option<Address>,
}
