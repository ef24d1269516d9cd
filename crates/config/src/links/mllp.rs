use schemars::JsonSchema;
use serde::Deserialize;

use super::{Checker, one, thirty_seconds};
use crate::values::present;
use crate::{Address, TimeSpan, Tls};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MllpLink {
    pub address: Address,
    /// How many lanes or queues are sent side by side. Default: 1.
    #[serde(default = "one")]
    pub connections: u32,
    /// Default: 30s.
    #[serde(default = "thirty_seconds")]
    pub ack_timeout: TimeSpan,
    /// Which ACK makes a delivery. Default: first.
    #[serde(default)]
    pub ack: AwaitedAck,
    /// Takes an ACK without MSA-2 as the answer to the message in flight.
    #[serde(default)]
    pub allow_empty_msa2: bool,
    /// Opens a new connection for each message.
    #[serde(default)]
    pub close_after_each: bool,
    /// Turns TLS on. `tls: {}` trusts the system's authorities.
    #[serde(default, deserialize_with = "present")]
    pub tls: Option<Tls>,
    /// The name in the receiver's certificate, if it is not the host in `address`.
    pub server_name: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AwaitedAck {
    /// AA or CA.
    #[default]
    First,
    /// AA. After a CA, the wait goes on.
    Application,
    /// The receiver sends none, so a message counts as delivered once it is written.
    None,
}

impl MllpLink {
    pub(super) fn check(&self, checker: &mut Checker) {
        checker.connections("mllp", self.connections);
        checker.time(&["mllp", "ack_timeout"], self.ack_timeout);
        match &self.tls {
            Some(tls) => checker.tls("mllp", tls),
            None => checker.require(self.server_name.is_none(), &["mllp", "server_name"], "needs `tls`"),
        }
    }
}
