//! The `broker` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::present;
use crate::{ByteSize, Config, Findings, LocalPath, Tls};

/// How the engine's streams are kept on NATS.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Broker {
    /// Copies of each stream in a NATS cluster, from 1 to 5. Default: 1.
    pub replicas: usize,
    /// Each stream's budget. Default: 1GiB.
    pub max_bytes: ByteSize,
    /// Requires TLS of the NATS at `nats_url`: a private authority, or a client certificate.
    #[serde(deserialize_with = "present")]
    pub tls: Option<Tls>,
    /// A `.creds` file, or a file with an NKey's seed, to sign in to the NATS at `nats_url` with.
    pub credentials: Option<LocalPath>,
    /// Lets this engine take over a NATS that another engine has used. That one must have stopped.
    pub adopt: bool,
}

impl Default for Broker {
    fn default() -> Self {
        Self { replicas: 1, max_bytes: ByteSize(1 << 30), tls: None, credentials: None, adopt: false }
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    if !(1..=5).contains(&config.broker.replicas) {
        findings.fault(&["broker", "replicas"], "`replicas` is a whole number from 1 to 5");
    }
    if config.broker.tls.is_some() && config.nats_url.is_none() {
        findings.fault(&["broker", "tls"], "`tls` needs `nats_url`; the private NATS is on loopback");
    }
    if config.broker.credentials.is_some() && config.nats_url.is_none() {
        findings.fault(&["broker", "credentials"], "`credentials` needs `nats_url`");
    }
    if config.broker.max_bytes < ByteSize(1 << 20) {
        findings.fault(&["broker", "max_bytes"], "`max_bytes` must hold one batch: at least 1MiB");
    }
}
