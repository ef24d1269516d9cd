//! The `console` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::is_web_url;
use crate::values::present;
use crate::{Address, Config, Findings, TimeSpan, Tls};

/// The web console.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Console {
    /// Default: 127.0.0.1:8470, or any free port when that is taken.
    pub listen: Option<Address>,
    /// Serves HTTPS. With `ca`, each browser must show a certificate from it.
    #[serde(deserialize_with = "present")]
    pub tls: Option<Tls>,
    /// Where people reach the console, if that is through a proxy. Alerts link to it.
    pub url: Option<String>,
    /// How long a sign-in lasts. Default: 12h.
    pub session: TimeSpan,
    /// On every page, so that a test engine is not taken for the live one.
    pub name: Option<String>,
    /// Of the band that has the name. Default: grey.
    #[serde(alias = "color")]
    pub colour: Colour,
    /// Lets those who have the right change rules, scripts and lookups in the console. Default: false.
    pub editing: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Colour {
    #[default]
    #[serde(alias = "gray")]
    Grey,
    Red,
    Orange,
    Green,
    Blue,
}

impl Default for Console {
    fn default() -> Self {
        Self {
            listen: None,
            tls: None,
            url: None,
            session: TimeSpan::from_secs(12 * 3600),
            name: None,
            colour: Colour::default(),
            editing: false,
        }
    }
}

impl Console {
    /// Whether browsers come by HTTPS, be it to the console or to a proxy.
    pub fn is_encrypted(&self) -> bool {
        let url = self.url.as_deref().and_then(|url| url::Url::parse(url).ok());
        self.tls.is_some() || url.is_some_and(|url| url.scheme() == "https")
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let console = &config.console;
    if console.tls.as_ref().is_some_and(|tls| tls.certificate.is_none() || tls.key.is_none()) {
        findings.fault(&["console", "tls"], "a listener's `tls` needs `certificate` and `key`");
    }
    if console.url.as_deref().is_some_and(|url| !is_web_url(url)) {
        findings.fault(&["console", "url"], "`url` starts with http:// or https://");
    }
    if !(1..=30 * 24 * 3600).contains(&console.session.0.as_secs()) {
        findings.fault(&["console", "session"], "`session` is from 1s to 30d");
    }
    if console.listen.as_ref().is_some_and(|listen| !listen.is_loopback()) && !console.is_encrypted() {
        let cause = "credentials and patient data would cross the network in clear; set `tls`, or the https \
                     `url` of a proxy";
        findings.warn(&["console", "listen"], cause);
    }
}
