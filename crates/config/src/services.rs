//! The `services` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::present;
use crate::{Address, Config, Findings, Tls};

/// Where each service serves gRPC.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Services {
    /// Where ingest is.
    pub ingest: Endpoint,
    /// Where the store is.
    pub store: Endpoint,
    /// Where the router is.
    pub router: Endpoint,
    /// Where the scheduler is.
    pub scheduler: Endpoint,
    /// Where the console serves gRPC. Its pages are at the `listen` of the section `console`.
    pub console: Endpoint,
    /// Turns TLS on. Services show `certificate`; whoever calls them trusts `ca`, or else the system's authorities.
    #[serde(deserialize_with = "present")]
    pub tls: Option<Tls>,
    /// The name that `certificate` must have. Default: the host that is called.
    pub server_name: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Endpoint {
    /// What the service binds.
    pub listen: Option<Address>,
    /// Where others reach it, if not at `listen`.
    pub address: Option<Address>,
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let services = &config.services;
    match &services.tls {
        Some(tls) if tls.certificate.is_some() != tls.key.is_some() => {
            findings.fault(&["services", "tls"], "`tls` has both `certificate` and `key`, or neither");
        }
        None if services.server_name.is_some() => {
            findings.fault(&["services", "server_name"], "`server_name` needs `tls`");
        }
        _ => {}
    }
}
