//! A source's `http`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::mllp::default_max_connections;
use crate::findings::Checker;
use crate::links::Method;
use crate::values::{present, seconds};
use crate::{Address, Auth, Network, TimeSpan, Tls};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpSource {
    /// Sources with different paths may share it.
    pub listen: Address,
    /// It takes this path and those under it. Default: all.
    #[serde(default)]
    path: String,
    /// Default: POST and PUT.
    #[serde(default = "default_methods")]
    pub methods: Vec<Method>,
    /// What a sender must show: `basic` or `bearer`. Default: nothing.
    pub auth: Option<Auth>,
    /// The addresses and networks that may send. Default: all.
    pub allow: Option<Vec<Network>>,
    /// With `ca`, every sender must show a certificate that it vouches for.
    #[serde(default, deserialize_with = "present")]
    pub tls: Option<Tls>,
    /// How long a sender is held while its message cannot be accepted. Default: 30s.
    #[serde(default = "seconds::<30>")]
    pub hold: TimeSpan,
    /// How long a request's headers, and then its body, may take. It also ends idle connections. Default: 30s.
    #[serde(default = "seconds::<30>")]
    pub read_timeout: TimeSpan,
    /// Default: 2000.
    #[serde(default = "default_max_connections")]
    pub max_connections: u16,
}

fn default_methods() -> Vec<Method> {
    vec![Method::Post, Method::Put]
}

impl HttpSource {
    /// With a slash before it and none after it, so the top is empty.
    pub fn path(&self) -> String {
        self.path.split('/').filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect()
    }

    pub fn takes(&self, path: &str) -> bool {
        path.strip_prefix(&self.path()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn url(&self) -> String {
        format!("{}://{}{}", if self.tls.is_some() { "https" } else { "http" }, self.listen, self.path())
    }

    /// Whether it agrees on all that is settled before a request's path is known.
    pub fn can_share_with(&self, other: &Self) -> bool {
        (&self.listen, &self.tls, self.read_timeout, self.max_connections)
            == (&other.listen, &other.tls, other.read_timeout, other.max_connections)
    }

    pub(super) fn check(&self, checker: &mut Checker) {
        checker.listener(self.tls.as_ref(), self.allow.as_deref());
        let is_plain = !self.path.contains(['?', '#', '*', '{', ' ']);
        checker.require(is_plain, "path", "is a plain path such as /hl7, which also takes those under it");
        checker.require(!self.methods.is_empty(), "methods", "needs a method, such as POST");
        let is_usable = match &self.auth {
            Some(Auth::Bearer(secret) | Auth::Basic { password: secret, .. }) => {
                !secret.expose().trim().is_empty()
            }
            Some(Auth::Oauth { .. }) => false,
            None => true,
        };
        checker.require(
            is_usable,
            "auth",
            "of a source is `basic` or `bearer`, with a secret that is not blank",
        );
        if self.auth.is_some() && self.tls.is_none() && !self.listen.is_loopback() {
            checker.warn("auth", "without `tls`, the secret crosses the network in clear");
        }
        checker.time("hold", self.hold);
        checker.time("read_timeout", self.read_timeout);
        checker.require(self.max_connections > 0, "max_connections", "is at least 1");
    }
}
