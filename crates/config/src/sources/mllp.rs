//! A source's `mllp`.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::findings::Checker;
use crate::values::{check_framing, one, present, seconds};
use crate::{Address, HexBytes, Network, TimeSpan, Tls};

/// It has one of `listen` and `connect`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MllpSource {
    /// Where senders connect to.
    pub listen: Option<Address>,
    /// A sender that waits to be dialled.
    pub connect: Option<Address>,
    /// Sent as it is, after dialling.
    pub greeting: Option<String>,
    /// The name in a dialled sender's certificate, if it is not the host in `connect`.
    pub server_name: Option<String>,
    /// What starts a frame. Default: 0B.
    #[serde(default = "HexBytes::mllp_start")]
    pub start_bytes: HexBytes,
    /// What ends a frame. With `none`, a silence or the connection's end does. Default: 1C 0D.
    #[serde(default = "HexBytes::mllp_end")]
    pub end_bytes: HexBytes,
    /// With 2, each frame gets a commit ACK first. Default: 1.
    #[serde(default = "one")]
    pub release: u32,
    /// The addresses and networks that may connect. Default: all.
    pub allow: Option<Vec<Network>>,
    /// With `ca`, every sender must show a certificate that it vouches for.
    #[serde(default, deserialize_with = "present")]
    pub tls: Option<Tls>,
    /// Which ACKs the sender gets. Default: auto.
    #[serde(default)]
    pub ack: AckMode,
    /// How long a sender is held while its message cannot be accepted. Default: 30s.
    #[serde(default = "seconds::<30>")]
    pub hold: TimeSpan,
    /// What happens after `hold`.
    #[serde(default)]
    pub when_unavailable: WhenUnavailable,
    /// Closes a connection that has sent no message for this long. Default: never.
    pub idle_timeout: Option<TimeSpan>,
    /// Closes a connection that stalls this long within a frame, a handshake or an ACK. Default: 30s.
    #[serde(default = "seconds::<30>")]
    pub read_timeout: TimeSpan,
    /// The silence after which TCP checks that the sender is still there. Default: 60s.
    #[serde(default = "seconds::<60>")]
    pub keepalive: TimeSpan,
    /// Default: 2000.
    #[serde(default = "default_max_connections")]
    pub max_connections: u16,
}

pub(super) fn default_max_connections() -> u16 {
    2000
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AckMode {
    /// As each message asks in MSH-15 and MSH-16.
    #[default]
    Auto,
    /// One AA, AE or AR, whatever the message asks.
    Original,
    None,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WhenUnavailable {
    /// Closes without an ACK, since many senders take any negative one as final.
    #[default]
    Close,
    /// Sends a negative ACK, then closes.
    Reject,
}

impl MllpSource {
    pub fn allows(&self, peer: IpAddr) -> bool {
        Network::admits(self.allow.as_deref(), peer)
    }

    /// The one that it listens on, or dials.
    pub fn address(&self) -> String {
        self.listen.iter().chain(&self.connect).map(Address::to_string).next().unwrap_or_default()
    }

    pub(super) fn check(&self, checker: &mut Checker) {
        match (&self.listen, &self.connect) {
            (Some(_), None) => {
                checker.listener(self.tls.as_ref(), self.allow.as_deref());
                checker.require(self.greeting.is_none(), "greeting", "is for `connect`");
                checker.require(self.server_name.is_none(), "server_name", "is for `connect`");
            }
            (None, Some(_)) => {
                self.tls.iter().for_each(|tls| checker.client_tls(tls));
                checker.require(self.allow.is_none(), "allow", "is for `listen`");
            }
            _ => checker.fault("`mllp` has one of `listen` and `connect`"),
        }
        check_framing(checker, self.release, &self.end_bytes);
        checker.require(self.max_connections > 0, "max_connections", "is at least 1");
        checker.time("hold", self.hold);
        checker.time("read_timeout", self.read_timeout);
        self.idle_timeout.iter().for_each(|idle| checker.time("idle_timeout", *idle));
        checker.require(
            (1..=9 * 3600).contains(&self.keepalive.0.as_secs()),
            "keepalive",
            "is from 1s to 9h",
        );
    }
}
