//! A source's `mllp`.

use std::net::IpAddr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::folder::seconds;
use crate::values::present;
use crate::{Address, Findings, TimeSpan, Tls};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MllpSource {
    pub listen: Address,
    /// The addresses and networks that may connect. Default: all.
    pub allow: Option<Vec<Network>>,
    /// With `ca`, every sender must show a certificate that it vouches for.
    #[serde(default, deserialize_with = "present")]
    pub tls: Option<Tls>,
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

fn default_max_connections() -> u16 {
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

/// One address, or a network such as `10.1.0.0/16`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Network(#[schemars(with = "String")] IpNet);

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network
            .map(Self)
            .map_err(|_| format!("expected an IP address or a network such as 10.1.0.0/16, found `{text}`"))
    }
}

impl MllpSource {
    pub fn allows(&self, peer: IpAddr) -> bool {
        let listed =
            |allowed: &Vec<Network>| allowed.iter().any(|network| network.0.contains(&peer.to_canonical()));
        self.allow.as_ref().is_none_or(listed)
    }

    pub(super) fn check(&self, name: &str, findings: &mut Findings) {
        let mut fault = |key, cause: &str| findings.fault(&["sources", name, "mllp", key], cause);
        if self.tls.as_ref().is_some_and(|tls| tls.certificate.is_none() || tls.key.is_none()) {
            fault("tls", "a listener's `tls` needs `certificate` and `key`");
        }
        if self.allow.as_ref().is_some_and(Vec::is_empty) {
            fault("allow", "an empty `allow` lets nobody in; leave it out to let all in");
        }
        if self.max_connections == 0 {
            fault("max_connections", "`max_connections` is at least 1");
        }
        let waits = [
            ("hold", Some(self.hold)),
            ("idle_timeout", self.idle_timeout),
            ("read_timeout", Some(self.read_timeout)),
        ];
        for (key, _) in waits.into_iter().filter(|(_, wait)| wait.is_some_and(|wait| wait.0.is_zero())) {
            fault(key, &format!("`{key}` must be longer than 0"));
        }
        if !(1..=9 * 3600).contains(&self.keepalive.0.as_secs()) {
            fault("keepalive", "`keepalive` is from 1s to 9h");
        }
    }
}
