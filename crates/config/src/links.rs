//! The `links` section.

mod answers;
mod database;
mod email;
mod folder;
mod http;
mod mllp;
mod pace;

use heptad_rules::ScriptSource;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::answers::{Action, Answer, OnAck};
pub use self::database::DatabaseLink;
pub use self::email::EmailLink;
pub use self::folder::FolderLink;
pub(crate) use self::http::header;
pub use self::http::{BodyFormat, HttpLink, Method};
pub use self::mllp::{AwaitedAck, MllpLink};
pub(crate) use self::pace::Zone;
pub use self::pace::{Hours, RateLimit};
pub use crate::files::LineEnd;
use crate::files::{S3Link, SftpLink, Writing};
use crate::findings::Checker;
use crate::values::present;
use crate::{Config, Findings, TimeSpan, Tls};

const MAX_REPEATS: u32 = 16;
const MAX_CONNECTIONS: u32 = 64;

const KINDS: &str = "`mllp`, `folder`, `http`, `script`, `sftp`, `s3`, `database`, `email` and `source`";

/// A receiver of messages. It has one of its first nine keys.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Link {
    /// Sends over MLLP.
    #[serde(deserialize_with = "present")]
    pub mllp: Option<MllpLink>,
    /// Writes files into a folder.
    #[serde(deserialize_with = "present")]
    pub folder: Option<FolderLink>,
    /// Sends HTTP requests.
    #[serde(deserialize_with = "present")]
    pub http: Option<HttpLink>,
    /// Runs for each copy, and sends it through `connections`.
    #[serde(deserialize_with = "present")]
    pub script: Option<ScriptSource>,
    /// Writes files to an SFTP server.
    #[serde(deserialize_with = "present")]
    pub sftp: Option<Box<SftpLink>>,
    /// Writes files into an S3 bucket.
    #[serde(deserialize_with = "present")]
    pub s3: Option<Box<S3Link>>,
    /// Runs SQL for each copy.
    #[serde(deserialize_with = "present")]
    pub database: Option<Box<DatabaseLink>>,
    /// Sends e-mail.
    #[serde(deserialize_with = "present")]
    pub email: Option<Box<EmailLink>>,
    /// The source that takes each copy as a new message.
    pub source: Option<String>,
    /// What is done with the receiver's answer.
    pub answer: Answer,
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
    /// A message that was sent this many times without an answer is parked. Default: never.
    pub max_unanswered: Option<u32>,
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
    Sftp(&'a SftpLink),
    S3(&'a S3Link),
    Database(&'a DatabaseLink),
    Email(&'a EmailLink),
    Source(&'a str),
}

impl<'a> LinkKind<'a> {
    /// Its key in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mllp(_) => "mllp",
            Self::Folder(_) => "folder",
            Self::Http(_) => "http",
            Self::Script(_) => "script",
            Self::Sftp(_) => "sftp",
            Self::S3(_) => "s3",
            Self::Database(_) => "database",
            Self::Email(_) => "email",
            Self::Source(_) => "source",
        }
    }

    /// Where it sends to, as every role may see it.
    pub fn address(self) -> String {
        match self {
            Self::Mllp(mllp) => mllp.place(),
            Self::Folder(folder) => folder.path.display().to_string(),
            Self::Http(http) => http.origin(),
            Self::Script(ScriptSource::File(file)) => file.clone(),
            Self::Script(ScriptSource::Code(_)) => "a script".to_owned(),
            Self::Sftp(sftp) => sftp.server().location(),
            Self::S3(s3) => s3.server().location(),
            Self::Database(database) => database.url.to_string(),
            Self::Email(email) => email.account.iter().map(|account| account.server.to_string()).collect(),
            Self::Source(source) => source.to_owned(),
        }
    }

    pub fn tls(self) -> Option<&'a Tls> {
        match self {
            Self::Mllp(mllp) => mllp.tls.as_ref(),
            Self::Http(http) => Some(&http.tls),
            Self::S3(s3) => Some(&s3.tls),
            Self::Folder(_)
            | Self::Script(_)
            | Self::Sftp(_)
            | Self::Database(_)
            | Self::Email(_)
            | Self::Source(_) => None,
        }
    }

    /// For a link to files.
    pub fn writing(self) -> Option<Writing> {
        match self {
            Self::Folder(folder) => Some(folder.writing()),
            Self::Sftp(sftp) => Some(sftp.writing()),
            Self::S3(s3) => Some(s3.writing()),
            Self::Mllp(_)
            | Self::Http(_)
            | Self::Script(_)
            | Self::Database(_)
            | Self::Email(_)
            | Self::Source(_) => None,
        }
    }

    fn check(self, config: &Config, link: &mut Checker) {
        if let Self::Source(source) = self {
            return link.require_known("source", "source", source, config.sources.keys());
        }
        let checker = &mut link.within(self.name());
        self.writing().inspect(|writing| writing.check(checker));
        match self {
            Self::Mllp(mllp) => mllp.check(checker),
            Self::Http(http) => http.check(checker),
            Self::Sftp(sftp) => sftp.server().check(checker),
            Self::S3(s3) => s3.server().check(checker),
            Self::Database(database) => database.check(checker),
            Self::Email(email) => email.check(checker),
            Self::Folder(_) | Self::Script(_) | Self::Source(_) => {}
        }
    }
}

impl Link {
    pub fn kind(&self) -> LinkKind<'_> {
        self.kinds().next().expect("a checked link has a transport")
    }

    /// How long it may be idle on purpose while messages wait.
    pub fn longest_pause(&self) -> std::time::Duration {
        let gather = self.kind().writing().map(|writing| writing.gather.0).unwrap_or_default();
        gather + self.rate_limit.as_ref().map(|limit| limit.gap).unwrap_or_default()
    }

    /// Where it sends to. It may hold a secret.
    pub fn receiver(&self) -> String {
        match self.kind() {
            kind @ (LinkKind::Mllp(_) | LinkKind::Folder(_) | LinkKind::Sftp(_) | LinkKind::S3(_)) => {
                kind.address()
            }
            LinkKind::Database(database) => format!("{} {:?}", database.url, database.statement),
            LinkKind::Email(email) => format!("email {:?}", email.to),
            LinkKind::Source(source) => format!("source {source}"),
            LinkKind::Http(http) => http.url().to_string(),
            LinkKind::Script(script) => format!("{script:?}"),
        }
    }

    /// How many messages may be on their way at once.
    pub fn connections(&self) -> u32 {
        match self.kind() {
            LinkKind::Mllp(mllp) => mllp.connections,
            LinkKind::Http(http) => http.connections,
            _ => 1,
        }
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = LinkKind<'_>> {
        let kinds = [
            self.mllp.as_ref().map(LinkKind::Mllp),
            self.folder.as_ref().map(LinkKind::Folder),
            self.http.as_ref().map(LinkKind::Http),
            self.script.as_ref().map(LinkKind::Script),
            self.sftp.as_deref().map(LinkKind::Sftp),
            self.s3.as_deref().map(LinkKind::S3),
            self.database.as_deref().map(LinkKind::Database),
            self.email.as_deref().map(LinkKind::Email),
            self.source.as_deref().map(LinkKind::Source),
        ];
        kinds.into_iter().flatten()
    }
}

impl Default for Link {
    fn default() -> Self {
        Self {
            mllp: None,
            folder: None,
            http: None,
            script: None,
            sftp: None,
            s3: None,
            database: None,
            email: None,
            source: None,
            answer: Answer::default(),
            max_unanswered: None,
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

fn check_connections(checker: &mut Checker, count: u32) {
    checker.require(
        (1..=MAX_CONNECTIONS).contains(&count),
        "connections",
        &format!("is from 1 to {MAX_CONNECTIONS}"),
    );
}

/// Warns of what looks like a path in braces and is none.
fn check_template(checker: &mut Checker, key: &str, template: &str) {
    let plain =
        String::from_iter(heptad_rules::LinkTemplate::new(&template.replace("{message}", "")).texts());
    if let Some(cause) = crate::traps::in_request(&plain, "") {
        checker.warn(key, cause);
    }
}

pub(crate) fn fill_in(config: &mut Config, document: &crate::yaml::Document) {
    for (name, link) in &mut config.links {
        let follows_format = |kind| !document.has(&["links", name, kind, "extension"]);
        link.folder.iter_mut().for_each(|folder| folder.follows_format = follows_format("folder"));
        link.sftp.iter_mut().for_each(|sftp| sftp.follows_format = follows_format("sftp"));
        link.s3.iter_mut().for_each(|s3| s3.follows_format = follows_format("s3"));
        link.email.iter_mut().for_each(|email| email.fill_in(config.alerts.email.as_ref()));
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    if config.scheduler.senders == Some(0) {
        findings.fault(&["scheduler", "senders"], "`senders` is at least 1");
    }
    for (name, link) in &config.links {
        let mut checker = findings.at(&["links", name]);
        if link.kinds().count() != 1 {
            checker.fault(format!("a link has exactly one of {KINDS}"));
        }
        if name.is_empty() {
            checker.fault("a link needs a name");
        }
        checker.require((1..=MAX_REPEATS).contains(&link.max_repeats), "max_repeats", "is from 1 to 16");
        checker.require(link.max_tries > 0, "max_tries", "is at least 1");
        checker.require(link.max_unanswered != Some(0), "max_unanswered", "is at least 1");
        checker.time("retry_max", link.retry_max);
        link.hours.iter().for_each(|hours| hours.check(&mut checker.within("hours")));
        link.kinds().for_each(|kind| kind.check(config, &mut checker));
        if let Some(source) = &link.answer.to {
            checker.within("answer").require_known("to", "source", source, config.sources.keys());
        }
        let is_answered = link.mllp.is_some() || link.http.is_some() || link.script.is_some();
        let rule = "is for `mllp`, `http` and `script`, whose receivers answer";
        checker.require(is_answered || link.answer == Answer::default(), "answer", rule);
        let listen = link.mllp.as_ref().and_then(|mllp| mllp.listen.as_ref()).filter(|_| link.enabled);
        let mut sources = config.sources.iter().filter(|(_, source)| source.enabled && listen.is_some());
        if let Some((source, _)) =
            sources.find(|(_, source)| source.kind().and_then(|kind| kind.listen()) == listen)
        {
            checker.within("mllp").fault(format!("source `{source}` listens on the same address"));
        }
    }
}

#[cfg(test)]
mod tests;
