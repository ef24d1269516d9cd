//! Network addresses.

use std::fmt;
use std::str::FromStr;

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
        host.parse::<std::net::IpAddr>().map_or(host.eq_ignore_ascii_case("localhost"), |ip| ip.is_loopback())
    }

    pub fn port(&self) -> u16 {
        self.port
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
