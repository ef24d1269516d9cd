use std::collections::BTreeMap;

use ::http::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Action, Checker, one, thirty_seconds};
use crate::{Secret, TimeSpan, Tls};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpLink {
    /// Where to send each message. Its path and query may have values in braces, as a template does.
    url: Secret,
    /// Default: POST.
    #[serde(default)]
    pub method: Method,
    /// Default: hl7.
    #[serde(default)]
    pub format: BodyFormat,
    /// Added to each request. Give a secret as `${NAME}`.
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    /// How many lanes or queues are sent side by side. Default: 1.
    #[serde(default = "one")]
    pub connections: u32,
    /// For the whole of a request and its answer. Default: 30s.
    #[serde(default = "thirty_seconds")]
    pub timeout: TimeSpan,
    /// For an https URL: a private authority, or a client certificate.
    #[serde(default)]
    pub tls: Tls,
    /// What a status leads to, in place of the default.
    #[serde(default)]
    pub on_status: BTreeMap<u16, Action>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BodyFormat {
    #[default]
    #[serde(alias = "HL7")]
    Hl7,
    #[serde(alias = "JSON")]
    Json,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    #[default]
    #[serde(alias = "post")]
    Post,
    #[serde(alias = "put")]
    Put,
    #[serde(alias = "patch")]
    Patch,
}

impl HttpLink {
    /// As typed, with its braces.
    pub fn url_template(&self) -> &str {
        self.url.expose()
    }
    /// It may hold a secret. Show [`HttpLink::origin`] in its place.
    pub fn url(&self) -> Url {
        self.url.expose().parse().expect("a checked link has a valid URL")
    }

    pub fn origin(&self) -> String {
        self.url().origin().ascii_serialization()
    }

    pub fn headers(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        self.headers.iter().filter_map(|(name, value)| header(name, value))
    }

    pub(super) fn check(&self, checker: &mut Checker) {
        let url = Url::parse(self.url.expose());
        let scheme = url.as_ref().map_or("", Url::scheme);
        let rule = "is a URL that starts with http:// or https://";
        checker.require(matches!(scheme, "http" | "https"), &["http", "url"], rule);
        checker.require(
            scheme != "http" || self.tls == Tls::default(),
            &["http", "tls"],
            "needs an https URL",
        );
        let has_fixed_host =
            !url.as_ref().ok().and_then(Url::host_str).is_some_and(|host| host.contains('{'));
        checker.require(has_fixed_host, &["http", "url"], "has values only in its path and query");
        checker.tls("http", &self.tls);
        checker.connections("http", self.connections);
        checker.time(&["http", "timeout"], self.timeout);
        for (name, value) in &self.headers {
            let rule = "is no valid header: its name is one word, and its value one line";
            checker.require(header(name, value).is_some(), &["http", "headers", name], rule);
        }
        for status in self.on_status.keys() {
            let keys = ["http", "on_status", &status.to_string()];
            checker.require((300..600).contains(status), &keys, "is not a status from 300 to 599");
        }
    }
}

/// A secret that was read from a file often ends with a line break.
pub(crate) fn header(name: &str, value: &Secret) -> Option<(HeaderName, HeaderValue)> {
    let mut value: HeaderValue = value.expose().trim().parse().ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}
