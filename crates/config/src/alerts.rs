//! The `alerts` section.

use std::collections::{BTreeMap, BTreeSet};

use email_address::EmailAddress;
use http::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::links::{Hours, header};
use crate::values::is_web_url;
use crate::values::present;
use crate::{Address, Config, Findings, LocalPath, Secret, TimeSpan, Tls};

/// When to raise an alert, and whom to tell.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    #[serde(deserialize_with = "present")]
    pub webhook: Option<Webhook>,
    #[serde(deserialize_with = "present")]
    pub email: Option<Email>,
    /// Kinds of alert that are never raised.
    pub disable: BTreeSet<AlertKind>,
    /// How long each source may send nothing, or each destination get nothing, by its name. Where a source has
    /// the same name, write a destination as `destination NAME`.
    pub silence: BTreeMap<String, Silence>,
    /// How long a link, a service or a server may be down. Default: 45s.
    pub down_for: TimeSpan,
    /// The most messages that may wait in a queue. Default: 10000.
    pub queue_depth: u64,
    /// The longest that a message may wait in a queue. Default: 15m.
    pub queue_age: TimeSpan,
    /// Other limits for single queues, by name.
    pub queues: BTreeMap<String, QueueLimits>,
    /// How long an unmatched message or a reused control id keeps its alert up. Default: 1h.
    pub window: TimeSpan,
    /// The share of `broker.max_bytes` that counts as nearly full. Default: 80.
    pub broker_percent: u8,
    /// How long before its end a certificate is reported. Default: 30d.
    pub certificate_within: TimeSpan,
}

impl Default for Alerts {
    fn default() -> Self {
        Self {
            webhook: None,
            email: None,
            disable: BTreeSet::new(),
            silence: BTreeMap::new(),
            down_for: TimeSpan::from_secs(45),
            queue_depth: 10_000,
            queue_age: TimeSpan::from_secs(15 * 60),
            queues: BTreeMap::new(),
            window: TimeSpan::from_secs(3600),
            broker_percent: 80,
            certificate_within: TimeSpan::from_secs(30 * 24 * 3600),
        }
    }
}

macro_rules! alert_kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
        pub enum AlertKind {
            $(#[serde(rename = $name)] $kind,)*
        }

        impl AlertKind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

alert_kinds! {
    ServiceDown = "service_down",
    PostgresDown = "postgres_down",
    BrokerDown = "broker_down",
    BrokerFull = "broker_full",
    LinkDown = "link_down",
    SourceDown = "source_down",
    SourceSilent = "source_silent",
    DestinationSilent = "destination_silent",
    Stalled = "stalled",
    Missing = "missing",
QueueDeep = "queue_deep",
    QueueOld = "queue_old",
    Parked = "parked",
    Rejected = "rejected",
    Unmatched = "unmatched",
    ControlIdReused = "control_id_reused",
    JobFailed = "job_failed",
    PatientDoubt = "patient_doubt",
    AfterLoadFailed = "after_load_failed",
    CertificateExpiring = "certificate_expiring",
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Silence {
    /// Only expected hours count toward this.
    pub after: TimeSpan,
    /// When messages are expected. Default: always.
    pub hours: Option<Hours>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QueueLimits {
    /// In place of `queue_depth`.
    pub depth: Option<u64>,
    /// In place of `queue_age`.
    pub age: Option<TimeSpan>,
}

/// Gets a JSON object by POST when an alert starts, and when it clears.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// Where to post.
    pub url: Secret,
    /// Added to each request. Give a secret as `${NAME}`.
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    /// For an https URL: a private authority, or a client certificate.
    #[serde(default)]
    pub tls: Tls,
}

impl Webhook {
    pub fn headers(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        self.headers.iter().filter_map(|(name, value)| header(name, value))
    }
}

/// Gets a mail when an alert starts, and when it clears.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Email {
    /// The SMTP server, such as `mail.example.org:587`.
    pub server: Address,
    /// Default: starttls.
    #[serde(default)]
    pub security: MailSecurity,
    /// A private authority that vouches for the server.
    pub ca: Option<LocalPath>,
    /// Who signs in to the server. Default: nobody.
    pub user: Option<String>,
    /// The password of `user`.
    pub password: Option<Secret>,
    /// The name that Heptad greets the server with. Default: this host's full name, or else the domain of `from`.
    pub hello: Option<String>,
    /// The sender's address.
    pub from: String,
    /// The addresses to tell.
    pub to: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MailSecurity {
    #[default]
    Starttls,
    Tls,
    Plain,
}

impl Email {
    /// All but its recipients.
    pub(crate) fn check_account(&self, checker: &mut crate::findings::Checker) {
        let is_host = |name: &String| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
        checker.require(
            self.hello.as_ref().is_none_or(is_host),
            "hello",
            "is a host's name, such as heptad.example.org",
        );
        if !EmailAddress::is_valid(&self.from) {
            checker.within("from").fault(format!("`{}` is not an e-mail address", self.from));
        }
        checker.require(self.user.is_some() == self.password.is_some(), "user", "and `password` go together");
        if self.user.is_some() && self.security == MailSecurity::Plain && !self.server.is_loopback() {
            checker
                .within("security")
                .fault("the password would cross the network in clear; use starttls or tls");
        }
    }
}

impl Config {
    /// The destination that a key of `alerts.silence` names, unless it names a source.
    pub fn silent_destination<'a>(&self, key: &'a str) -> Option<&'a str> {
        let names = [Some(key), key.strip_prefix("destination ")].into_iter().flatten();
        let mut known = names.filter(|name| self.rules.destinations().iter().any(|to| to.name == *name));
        known.next().filter(|_| !self.sources.contains_key(key))
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let alerts = &config.alerts;
    for (name, silence) in &alerts.silence {
        if config.silent_destination(name).is_none() {
            let known = config.sources.keys().chain(config.rules.destinations().iter().map(|to| &to.name));
            findings.require_known(&["alerts", "silence", name], "source", name, known);
        }
        if !(1..=90 * 24 * 3600).contains(&silence.after.0.as_secs()) {
            findings.fault(&["alerts", "silence", name, "after"], "`after` is from 1s to 90d");
        }
    }
    let queues = config.rules.destinations().iter().map(|destination| &destination.queue);
    for name in alerts.queues.keys() {
        let known = queues.clone().chain(config.sources.keys());
        findings.require_known(&["alerts", "queues", name], "queue", name, known);
    }
    if !(1..=100).contains(&alerts.broker_percent) {
        findings.fault(&["alerts", "broker_percent"], "`broker_percent` is from 1 to 100");
    }
    if let Some(webhook) = &alerts.webhook {
        if !is_web_url(webhook.url.expose()) {
            findings.fault(&["alerts", "webhook", "url"], "`url` starts with http:// or https://");
        }
        for (name, _) in webhook.headers.iter().filter(|(name, value)| header(name, value).is_none()) {
            let cause = "a header's name is one word, and its value one line";
            findings.fault(&["alerts", "webhook", "headers", name], cause);
        }
    }
    if let Some(email) = &alerts.email {
        let mut checker = findings.at(&["alerts", "email"]);
        email.check_account(&mut checker);
        checker.require(!email.to.is_empty(), "to", "needs an address");
        for address in email.to.iter().filter(|address| !EmailAddress::is_valid(address)) {
            checker.within("to").fault(format!("`{address}` is not an e-mail address"));
        }
    }
}
