use std::collections::BTreeMap;

use ::http::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Action, check_connections};
use crate::findings::Checker;
use crate::values::{is_web_url, one, seconds};
use crate::{Auth, Secret, TimeSpan, Tls};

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
    /// Default: that of the copy's format.
    pub content_type: Option<String>,
    /// Added to the URL. Each value is a template.
    #[serde(default)]
    pub query: BTreeMap<String, Secret>,
    /// Sent as a form, in place of the message. Each value is a template, which may have {message}.
    #[serde(default)]
    pub form: BTreeMap<String, Secret>,
    /// How to sign in.
    pub auth: Option<Auth>,
    /// Added to each request. Each value is a template. Give a secret as `${NAME}`.
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    /// How many lanes or queues are sent side by side. Default: 1.
    #[serde(default = "one")]
    pub connections: u32,
    /// For the whole of a request and its answer. Default: 30s.
    #[serde(default = "seconds::<30>")]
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
    /// A FHIR R4 transaction Bundle, whose answer is read too.
    #[serde(alias = "FHIR")]
    Fhir,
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
    #[serde(alias = "get")]
    Get,
    #[serde(alias = "delete")]
    Delete,
    #[serde(alias = "head")]
    Head,
    #[serde(alias = "options")]
    Options,
}

impl Method {
    pub fn has_body(self) -> bool {
        matches!(self, Self::Post | Self::Put | Self::Patch)
    }
}

impl From<Method> for ::http::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Post => Self::POST,
            Method::Put => Self::PUT,
            Method::Patch => Self::PATCH,
            Method::Get => Self::GET,
            Method::Delete => Self::DELETE,
            Method::Head => Self::HEAD,
            Method::Options => Self::OPTIONS,
        }
    }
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
        checker.require(matches!(scheme, "http" | "https"), "url", rule);
        checker.require(scheme != "http" || self.tls == Tls::default(), "tls", "needs an https URL");
        let host = url.as_ref().ok().and_then(Url::host_str);
        checker.require(
            !host.is_some_and(|host| host.contains('{')),
            "url",
            "has values only in its path and query",
        );
        if let Some(Auth::Oauth { token_url, .. }) = &self.auth {
            checker.within("auth").within("oauth").require(is_web_url(token_url), "token_url", rule);
        }
        let is_type = |text: &String| text.contains('/') && HeaderValue::from_str(text).is_ok();
        checker.require(
            self.content_type.as_ref().is_none_or(is_type),
            "content_type",
            "is a type such as text/xml",
        );
        checker.require(
            self.form.is_empty() || self.method.has_body(),
            "form",
            "needs POST, PUT or PATCH; use `query`",
        );
        let posts_message = self.form.is_empty() && self.method == Method::Post;
        checker.require(
            self.format != BodyFormat::Fhir || posts_message,
            "format",
            "`fhir` is sent by POST, without a `form`",
        );
        checker.client_tls(&self.tls);
        check_connections(checker, self.connections);
        checker.time("timeout", self.timeout);
        for (name, value) in &self.headers {
            let rule = "is no valid header: its name is one word, and its value one line";
            checker.within("headers").require(header(name, value).is_some(), name, rule);
            let names_host = name.eq_ignore_ascii_case("host") && value.expose().contains('{');
            checker.within("headers").require(!names_host, name, "cannot come from a message");
        }
        for status in self.on_status.keys() {
            let rule = "is not a status from 300 to 599";
            checker.within("on_status").require((300..600).contains(status), &status.to_string(), rule);
        }
    }
}

/// A secret that was read from a file often ends with a line break.
pub(crate) fn header(name: &str, value: &Secret) -> Option<(HeaderName, HeaderValue)> {
    let mut value: HeaderValue = value.expose().trim().parse().ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}
