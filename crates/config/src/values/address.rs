//! Network addresses.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

/// A host and a port: `127.0.0.1:2575`, `emr.example.org:2575` or `[::1]:2575`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Address {
    text: String,
    port: u16,
}

impl Address {
    /// In the form that `bind` and `connect` take.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Without the brackets of an IPv6 address.
    pub fn host(&self) -> &str {
        self.text.rsplit_once(':').map_or("", |(host, _)| host.trim_matches(['[', ']']))
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.host();
        host.parse::<IpAddr>().map_or(host.eq_ignore_ascii_case("localhost"), |ip| ip.is_loopback())
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The host and port of a URL. `default_port` is for schemes other than the web's.
    pub fn of_url(url: &url::Url, default_port: u16) -> Option<Self> {
        format!("{}:{}", url.host_str()?, url.port_or_known_default().unwrap_or(default_port)).parse().ok()
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |host: &str| {
            !host.is_empty()
                && host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'))
        };
        text.rsplit_once(':')
            .filter(|(host, _)| is_name(host) || text.parse::<std::net::SocketAddr>().is_ok())
            .and_then(|(_, port)| port.parse().ok())
            .map(|port| Self { text: text.to_owned(), port })
            .ok_or_else(|| format!("expected a host and a port such as 127.0.0.1:2575, found `{text}`"))
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// One address, or a network such as `10.1.0.0/16`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Network(#[schemars(with = "String")] IpNet);

impl Network {
    /// Without an `allow` list, all may connect.
    pub fn admits(allow: Option<&[Self]>, peer: IpAddr) -> bool {
        allow.is_none_or(|allow| allow.iter().any(|network| network.0.contains(&peer.to_canonical())))
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network
            .map(Self)
            .map_err(|_| format!("expected an IP address or a network such as 10.1.0.0/16, found `{text}`"))
    }
}
