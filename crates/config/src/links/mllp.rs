use schemars::JsonSchema;
use serde::Deserialize;

use super::check_connections;
use crate::findings::Checker;
use crate::values::{check_framing, one, present, seconds};
use crate::{Address, HexBytes, Network, TimeSpan, Tls};

/// It has one of `address` and `listen`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MllpLink {
    /// The receiver to dial.
    pub address: Option<Address>,
    /// Where a receiver that dials connects to.
    pub listen: Option<Address>,
    /// With `listen`: the addresses and networks that may connect. Default: all.
    pub allow: Option<Vec<Network>>,
    /// Sent as it is, after dialling.
    pub greeting: Option<String>,
    /// What starts a frame. Default: 0B.
    #[serde(default = "HexBytes::mllp_start")]
    pub start_bytes: HexBytes,
    /// What ends a frame. With `none`, a silence or the connection's end does. Default: 1C 0D.
    #[serde(default = "HexBytes::mllp_end")]
    pub end_bytes: HexBytes,
    /// With 2, each message awaits a commit ACK, and each answer gets one. Default: 1.
    #[serde(default = "one")]
    pub release: u32,
    /// How many lanes or queues are sent side by side. Default: 1.
    #[serde(default = "one")]
    pub connections: u32,
    /// Default: 30s.
    #[serde(default = "seconds::<30>")]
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
    /// The one that it dials, or listens on.
    pub fn place(&self) -> String {
        self.address.iter().chain(&self.listen).map(Address::to_string).next().unwrap_or_default()
    }

    pub(super) fn check(&self, checker: &mut Checker) {
        match (&self.address, &self.listen) {
            (Some(_), None) => {
                self.tls.iter().for_each(|tls| checker.client_tls(tls));
                checker.require(self.allow.is_none(), "allow", "is for `listen`");
            }
            (None, Some(listen)) => {
                checker.listener(self.tls.as_ref(), self.allow.as_deref());
                checker.require(self.connections == 1, "connections", "is 1 for a link that listens");
                checker.require(self.greeting.is_none(), "greeting", "is for `address`");
                if self.allow.is_none()
                    && self.tls.as_ref().is_none_or(|tls| tls.ca.is_none())
                    && !listen.is_loopback()
                {
                    checker.warn(
                        "listen",
                        "whoever connects gets the messages; set `allow`, or `tls` with `ca`",
                    );
                }
            }
            _ => checker.fault("`mllp` has one of `address` and `listen`"),
        }
        check_connections(checker, self.connections);
        check_framing(checker, self.release, &self.end_bytes);
        checker.time("ack_timeout", self.ack_timeout);
        checker.require(self.server_name.is_none() || self.tls.is_some(), "server_name", "needs `tls`");
        let is_parted = !self.end_bytes.is_empty() || self.ack != AwaitedAck::None || self.close_after_each;
        checker.require(
            is_parted,
            "end_bytes",
            "is `none` and no ACK is awaited, so messages need `close_after_each`",
        );
    }
}
