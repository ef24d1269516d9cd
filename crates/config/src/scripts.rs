//! The `scripts` and `connections` sections.

use std::collections::BTreeMap;

use ::http::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::links::header;
use crate::values::is_web_url;
use crate::{Auth, ByteSize, Config, DatabaseUrl, Findings, Secret, TimeSpan, Tls};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scripts {
    /// Files, or patterns such as lib/*.js, whose functions and constants every script can use.
    pub library: Vec<String>,
    /// The processor time that one run may take. Waiting for a connection does not count. Default: 1s.
    pub timeout: TimeSpan,
    /// What one run may take. Default: 64MiB.
    pub memory: ByteSize,
}

impl Default for Scripts {
    fn default() -> Self {
        Self { library: Vec::new(), timeout: TimeSpan::from_secs(1), memory: ByteSize(64 << 20) }
    }
}

/// Something that scripts may call. It has one of `database` and `http`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// A database, for `db(name)`.
    pub database: Option<DatabaseConnection>,
    /// A web service, for `http(name)`.
    pub http: Option<HttpConnection>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DatabaseConnection {
    pub url: DatabaseUrl,
    /// The most sessions that one replica opens. Default: 4.
    #[serde(default = "default_pool")]
    pub pool: u32,
    /// For one statement, with the wait for a session. Default: 10s.
    #[serde(default = "default_timeout")]
    pub timeout: TimeSpan,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpConnection {
    /// Scripts reach only what is under it.
    pub url: Secret,
    /// How to sign in.
    pub auth: Option<Auth>,
    /// Added to each request. Scripts cannot read them.
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    /// For the whole of a request and its answer. Default: 10s.
    #[serde(default = "default_timeout")]
    pub timeout: TimeSpan,
    /// For an https URL: a private authority, or a client certificate.
    #[serde(default)]
    pub tls: Tls,
}

fn default_pool() -> u32 {
    4
}

fn default_timeout() -> TimeSpan {
    TimeSpan::from_secs(10)
}

impl HttpConnection {
    pub fn headers(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        self.headers.iter().filter_map(|(name, value)| header(name, value))
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    if config.scripts.timeout.0.is_zero() {
        findings.fault(&["scripts", "timeout"], "`timeout` is longer than 0");
    }
    if config.scripts.memory.0 < 1_000_000 {
        findings.fault(&["scripts", "memory"], "`memory` is at least 1MB");
    }
    for (name, connection) in &config.connections {
        let mut require = |holds: bool, keys: &[&str], rule: &str| {
            if !holds {
                findings.fault(&[&["connections", name], keys].concat(), rule);
            }
        };

        match (&connection.database, &connection.http) {
            (Some(DatabaseConnection { pool, timeout, .. }), None) => {
                require((1..=64).contains(pool), &["database", "pool"], "`pool` is from 1 to 64");
                require(!timeout.0.is_zero(), &["database", "timeout"], "`timeout` is longer than 0");
            }
            (None, Some(http)) => {
                require(
                    is_web_url(http.url.expose()),
                    &["http", "url"],
                    "`url` starts with http:// or https://",
                );
                require(!http.timeout.0.is_zero(), &["http", "timeout"], "`timeout` is longer than 0");
                require(
                    http.headers().count() == http.headers.len(),
                    &["http", "headers"],
                    "a header's name is one word, and its value one line",
                );
            }
            _ => require(false, &[], "a connection has one of `database` and `http`"),
        }
    }
}
