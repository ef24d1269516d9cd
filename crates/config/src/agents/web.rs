//! A web service as a handler's source.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Checker, Field};
use crate::links::header;
use crate::values::is_web_url;
use crate::{Auth, Secret, Tls};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Web {
    /// For `fhir`, the server's base. For `json`, one patient's items, with `{patient}` for the number.
    pub url: Secret,
    /// How to sign in.
    pub auth: Option<Auth>,
    /// Added to each request. Give a secret as `${NAME}`.
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    /// For an https URL: a private authority, or a client certificate.
    #[serde(default)]
    pub tls: Tls,
    /// For `fhir`: the server's identifier system for the handler's `authority`.
    pub system: Option<String>,
    /// For `json`: where the list of items is, such as `data.results`. Default: the answer is the list.
    pub items: Option<String>,
    /// For `json`: where the URL of the next page is. Default: in the `Link` header.
    pub next: Option<String>,
    /// For `json`: where each field is in an item, such as `test.code`. Default: under the field's name.
    #[serde(default)]
    pub fields: BTreeMap<Field, String>,
}

impl Web {
    pub fn headers(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        self.headers.iter().filter_map(|(name, value)| header(name, value))
    }

    pub(super) fn check_fhir(&self, checker: &mut Checker) {
        self.check(checker);
        let rule = "is missing: a number alone may be another authority's, and so another patient's";
        checker.require(self.system.is_some(), "system", rule);
        checker.require(self.items.is_none(), "items", "is for `json`");
        checker.require(self.next.is_none(), "next", "is for `json`");
        checker.require(self.fields.is_empty(), "fields", "is for `json`");
    }

    pub(super) fn check_json(&self, checker: &mut Checker) {
        self.check(checker);
        let url_for = |patient| Url::parse(&self.url.expose().replace("{patient}", patient)).ok();
        let is_placed =
            url_for("a").zip(url_for("b")).is_none_or(|(a, b)| a != b && a.origin() == b.origin());
        checker.require(is_placed, "url", "has `{patient}` in its path or its query");
        checker.require(self.system.is_none(), "system", "is for `fhir`");
    }

    fn check(&self, checker: &mut Checker) {
        let rule = "is a URL that starts with http:// or https://";
        checker.require(is_web_url(self.url.expose()), "url", rule);
        if let Some(Auth::Oauth { token_url, .. }) = &self.auth {
            checker.within("auth").within("oauth").require(is_web_url(token_url), "token_url", rule);
        }
        let is_paired = self.tls.certificate.is_some() == self.tls.key.is_some();
        checker.require(is_paired, "tls", "has both `certificate` and `key`, or neither");
        for (name, value) in &self.headers {
            let rule = "is no valid header: its name is one word, and its value one line";
            checker.within("headers").require(header(name, value).is_some(), name, rule);
        }
    }
}
