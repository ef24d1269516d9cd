//! The `links` section.

mod answers;
mod folder;
mod http;
mod mllp;
mod pace;

use heptad_rules::ScriptSource;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::answers::{Action, OnAck};
pub use self::folder::{FolderLink, LineEnd};
pub(crate) use self::http::header;
pub use self::http::{BodyFormat, HttpLink, Method};
pub use self::mllp::{AwaitedAck, MllpLink};
pub(crate) use self::pace::Zone;
pub use self::pace::{Hours, RateLimit};
use crate::values::present;
use crate::{Config, Findings, TimeSpan, Tls};

const MAX_REPEATS: u32 = 16;
const MAX_CONNECTIONS: u32 = 64;

/// A receiver of messages. It has one of `mllp`, `folder`, `http` and `script`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Link {
    #[serde(deserialize_with = "present")]
    pub mllp: Option<MllpLink>,
    #[serde(deserialize_with = "present")]
    pub folder: Option<FolderLink>,
    #[serde(deserialize_with = "present")]
    pub http: Option<HttpLink>,
    /// Runs for each copy, and sends it through `connections`.
    #[serde(deserialize_with = "present")]
    pub script: Option<ScriptSource>,
    /// With false, its copies wait. Default: true.
    pub enabled: bool,
    /// The longest wait between tries. Default: 30s.
    pub retry_max: TimeSpan,
    /// The most messages of a queue that go out again after a crash, from 1 to 16. Default: 16.
    pub max_repeats: u32,
    /// What each negative ACK leads to.
    pub on_ack: OnAck,
    /// A message that is refused this many times with `retry` is parked. Default: 8.
    pub max_tries: u32,
    /// This many parked in a row hold the queue; 0 means never. Default: 5.
    pub hold_after: u32,
    /// The most messages to send, such as `50/s` or `600/m`.
    pub rate_limit: Option<RateLimit>,
    /// When the link may send. Default: always.
    pub hours: Option<Hours>,
}

#[derive(Debug, Clone, Copy)]
pub enum LinkKind<'a> {
    Mllp(&'a MllpLink),
    Folder(&'a FolderLink),
    Http(&'a HttpLink),
    Script(&'a ScriptSource),
}

impl<'a> LinkKind<'a> {
    /// Its key in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mllp(_) => "mllp",
            Self::Folder(_) => "folder",
            Self::Http(_) => "http",
            Self::Script(_) => "script",
        }
    }

    /// Where it sends to, as every role may see it.
    pub fn address(self) -> String {
        match self {
            Self::Mllp(mllp) => mllp.address.to_string(),
            Self::Folder(folder) => folder.path.display().to_string(),
            Self::Http(http) => http.origin(),
            Self::Script(ScriptSource::File(file)) => file.clone(),
            Self::Script(ScriptSource::Code(_)) => "a script".to_owned(),
        }
    }

    pub fn tls(self) -> Option<&'a Tls> {
        match self {
            Self::Mllp(mllp) => mllp.tls.as_ref(),
            Self::Folder(_) | Self::Script(_) => None,
            Self::Http(http) => Some(&http.tls),
        }
    }
}

impl Link {
    pub fn kind(&self) -> LinkKind<'_> {
        self.kinds().next().expect("a checked link has a transport")
    }

    /// How long it may be idle on purpose while messages wait.
    pub fn longest_pause(&self) -> std::time::Duration {
        let gather = match self.kind() {
            LinkKind::Folder(folder) => folder.gather.0,
            LinkKind::Mllp(_) | LinkKind::Http(_) | LinkKind::Script(_) => std::time::Duration::ZERO,
        };
        gather + self.rate_limit.as_ref().map(|limit| limit.gap).unwrap_or_default()
    }

    /// Where it sends to. It may hold a secret.
    pub fn receiver(&self) -> String {
        match self.kind() {
            kind @ (LinkKind::Mllp(_) | LinkKind::Folder(_)) => kind.address(),
            LinkKind::Http(http) => http.url().to_string(),
            LinkKind::Script(script) => format!("{script:?}"),
        }
    }

    /// How many messages may be on their way at once.
    pub fn connections(&self) -> u32 {
        match self.kind() {
            LinkKind::Mllp(mllp) => mllp.connections,
            LinkKind::Folder(_) | LinkKind::Script(_) => 1,
            LinkKind::Http(http) => http.connections,
        }
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = LinkKind<'_>> {
        let (folder, http) = (self.folder.iter().map(LinkKind::Folder), self.http.iter().map(LinkKind::Http));
        self.mllp
            .iter()
            .map(LinkKind::Mllp)
            .chain(folder)
            .chain(http)
            .chain(self.script.iter().map(LinkKind::Script))
    }
}

impl Default for Link {
    fn default() -> Self {
        Self {
            mllp: None,
            folder: None,
            http: None,
            script: None,
            enabled: true,
            retry_max: TimeSpan::from_secs(30),
            max_repeats: MAX_REPEATS,
            on_ack: OnAck::default(),
            max_tries: 8,
            hold_after: 5,
            rate_limit: None,
            hours: None,
        }
    }
}

/// The `scheduler` section: what holds for all links.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scheduler {
    /// The most sends that one replica has under way, over all its links. Default: no limit.
    pub senders: Option<usize>,
}

fn one() -> u32 {
    1
}

fn thirty_seconds() -> TimeSpan {
    TimeSpan::from_secs(30)
}

/// Reports on the keys of one link.
struct Checker<'a> {
    link: &'a str,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    /// `rule` goes on from the key's name, as in "is at least 1".
    fn require(&mut self, holds: bool, keys: &[&str], rule: &str) {
        if !holds {
            let key = keys.last().copied().unwrap_or(self.link);
            self.findings.fault(&[&["links", self.link], keys].concat(), format!("`{key}` {rule}"));
        }
    }

    fn warn(&mut self, keys: &[&str], cause: String) {
        self.findings.warn(&[&["links", self.link], keys].concat(), cause);
    }

    fn connections(&mut self, transport: &str, count: u32) {
        let rule = format!("is from 1 to {MAX_CONNECTIONS}");
        self.require((1..=MAX_CONNECTIONS).contains(&count), &[transport, "connections"], &rule);
    }

    fn tls(&mut self, transport: &str, tls: &Tls) {
        let is_paired = tls.certificate.is_some() == tls.key.is_some();
        self.require(is_paired, &[transport, "tls"], "has both `certificate` and `key`, or neither");
        // Only a warning, since the files may be on the scheduler's machine alone.
        for (key, file) in [("ca", &tls.ca), ("certificate", &tls.certificate), ("key", &tls.key)] {
            if let Some(file) = file.as_ref().filter(|file| !file.exists()) {
                self.warn(&[transport, "tls", key], format!("there is no {}", file.display()));
            }
        }
    }

    fn time(&mut self, keys: &[&str], time: TimeSpan) {
        self.require(!time.0.is_zero(), keys, "is longer than 0");
    }
}

pub(crate) fn fill_in(config: &mut Config, document: &crate::yaml::Document) {
    for (name, folder) in
        config.links.iter_mut().filter_map(|(name, link)| Some((name, link.folder.as_mut()?)))
    {
        folder.follows_format = !document.has(&["links", name, "folder", "extension"]);
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    if config.scheduler.senders == Some(0) {
        findings.fault(&["scheduler", "senders"], "`senders` is at least 1");
    }
    for (name, link) in &config.links {
        if link.kinds().count() != 1 {
            findings
                .fault(&["links", name], "a link has exactly one of `mllp`, `folder`, `http` and `script`");
        }
        let mut checker = Checker { link: name, findings };
        checker.require(!name.is_empty(), &[], "is no name for a link");
        checker.require((1..=MAX_REPEATS).contains(&link.max_repeats), &["max_repeats"], "is from 1 to 16");
        checker.require(link.max_tries > 0, &["max_tries"], "is at least 1");
        checker.time(&["retry_max"], link.retry_max);
        if let Some(hours) = &link.hours {
            hours.check(&mut checker);
        }
        for transport in link.kinds() {
            match transport {
                LinkKind::Mllp(mllp) => mllp.check(&mut checker),
                LinkKind::Folder(folder) => folder.check(&mut checker),
                LinkKind::Http(http) => http.check(&mut checker),
                LinkKind::Script(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests;
