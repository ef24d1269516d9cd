//! The `sources` section.

mod answers;
mod database;
mod folder;
mod formats;
mod http;
mod mllp;
mod timer;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use std::sync::Arc;

use heptad_formats::{Format, Options, Take};
use heptad_hl7::{Charset, ReadOptions};
use heptad_rules::{RefusalRule, Steps};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

pub use self::answers::{Acknowledge, Reply};
pub use self::database::DatabaseSource;
pub use self::folder::FolderSource;
pub use self::formats::{CsvOptions, Labels, OrderKey};
pub use self::http::HttpSource;
pub use self::mllp::{AckMode, MllpSource, WhenUnavailable};
pub use self::timer::TimerSource;
pub use crate::Network;
pub use crate::files::{Extension, FileOrder};
use crate::files::{Reading, S3Source, SftpSource};
use crate::findings::Checker;
use crate::schemas::Prefix;
use crate::specs::Validate;
use crate::values::present;
use crate::yaml::Document;
use crate::{Address, ByteSize, Config, Findings, Priority, TimeSpan};

const MAX_LANES: u32 = 256;

/// A message and its transformed copy must fit in one gRPC answer.
const MESSAGE_SIZES: RangeInclusive<u64> = 1000..=120 << 20;

/// Where messages come from. With none of its first seven keys, it takes only what is submitted or handed to it.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    /// Takes files from a folder.
    #[serde(deserialize_with = "present")]
    pub folder: Option<FolderSource>,
    /// Takes messages over MLLP.
    #[serde(deserialize_with = "present")]
    pub mllp: Option<MllpSource>,
    #[serde(deserialize_with = "present")]
    pub timer: Option<TimerSource>,
    /// Takes messages by HTTP.
    #[serde(deserialize_with = "present")]
    pub http: Option<Box<HttpSource>>,
    /// Takes files from an SFTP server.
    #[serde(deserialize_with = "present")]
    pub sftp: Option<Box<SftpSource>>,
    /// Takes files from an S3 bucket.
    #[serde(deserialize_with = "present")]
    pub s3: Option<Box<S3Source>>,
    /// Takes each row of a query as a message.
    #[serde(deserialize_with = "present")]
    pub database: Option<Box<DatabaseSource>>,
    /// With false, it takes nothing in. Default: true.
    pub enabled: bool,
    /// Default: hl7.
    pub format: Format,
    /// For JSON and text. Default: whole, but JSON Lines item by item.
    pub take: Option<Take>,
    /// How to read the format `csv`.
    pub csv: CsvOptions,
    pub labels: Labels,
    /// Runs once for each message, before any destination is matched. What is stored is what was received.
    pub transform: SourceSteps,
    /// Rejects some messages as they come. They are kept, and their sender gets a negative ACK.
    pub refuse: AmongRules<Vec<RefusalRule>>,
    /// Checks each message against a spec or the standard.
    #[serde(deserialize_with = "present")]
    pub validate: Option<Validate>,
    pub acknowledge: Acknowledge,
    #[serde(deserialize_with = "present")]
    pub reply: Option<Reply>,
    /// The prefix of the tables to load. Default: HL7.
    pub schema: Prefix,
    /// Whether a message with a known header replaces the earlier one. Default: true.
    pub check_duplicates: bool,
    /// An unchanged duplicate within this time is not routed again.
    pub drop_repeats: Option<TimeSpan>,
    /// Overrides MSH-18.
    #[serde(deserialize_with = "parsed")]
    #[schemars(with = "Option<String>")]
    pub charset: Option<Charset>,
    /// A larger message is rejected. Default: 64MiB.
    pub max_message_size: ByteSize,
    /// Keeps order per value of this path, in place of per source.
    #[serde(deserialize_with = "parsed")]
    #[schemars(with = "Option<String>")]
    pub order_by: Option<OrderKey>,
    /// How many lanes share the values of `order_by`. Default: 8.
    pub lanes: Option<u32>,
    /// Its share of the engine when that is behind, from 20 to 100. Default: 50.
    pub priority: Priority,
    /// A name that it shares with other sources, for the console and for limiting rights.
    pub group: AmongRules<String>,
}

// A change to it is none to its source, whose connections stay open. (A doc comment would reach the schema.)
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct AmongRules<T>(pub(crate) Arc<T>);

pub type SourceSteps = AmongRules<Steps>;

impl<T> PartialEq for AmongRules<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug, Clone, Copy)]
pub enum SourceKind<'a> {
    Timer(&'a TimerSource),
    Folder(&'a FolderSource),
    Mllp(&'a MllpSource),
    Http(&'a HttpSource),
    Sftp(&'a SftpSource),
    S3(&'a S3Source),
    Database(&'a DatabaseSource),
}

impl<'a> SourceKind<'a> {
    /// Its key in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Folder(_) => "folder",
            Self::Mllp(_) => "mllp",
            Self::Timer(_) => "timer",
            Self::Http(_) => "http",
            Self::Sftp(_) => "sftp",
            Self::S3(_) => "s3",
            Self::Database(_) => "database",
        }
    }

    /// Where it takes messages from, as every role may see it.
    pub fn address(self) -> String {
        match self {
            Self::Folder(folder) => folder.path.display().to_string(),
            Self::Mllp(mllp) => mllp.address(),
            Self::Timer(timer) => timer.schedule().to_string(),
            Self::Http(http) => http.url(),
            Self::Sftp(sftp) => sftp.server().location(),
            Self::S3(s3) => s3.server().location(),
            Self::Database(database) => database.url.to_string(),
        }
    }

    pub fn tls(self) -> Option<&'a crate::Tls> {
        match self {
            Self::Folder(_) | Self::Timer(_) | Self::Sftp(_) | Self::Database(_) => None,
            Self::Mllp(mllp) => mllp.tls.as_ref(),
            Self::Http(http) => http.tls.as_ref(),
            Self::S3(s3) => Some(&s3.tls),
        }
    }

    /// For a source of files.
    pub fn reading(self) -> Option<Reading> {
        match self {
            Self::Folder(folder) => Some(folder.reading()),
            Self::Sftp(sftp) => Some(sftp.reading()),
            Self::S3(s3) => Some(s3.reading()),
            Self::Timer(_) | Self::Mllp(_) | Self::Http(_) | Self::Database(_) => None,
        }
    }

    /// For a source on which every replica listens.
    pub fn listen(self) -> Option<&'a Address> {
        match self {
            Self::Mllp(mllp) => mllp.listen.as_ref(),
            Self::Http(http) => Some(&http.listen),
            Self::Folder(_) | Self::Timer(_) | Self::Sftp(_) | Self::S3(_) | Self::Database(_) => None,
        }
    }

    fn check(self, checker: &mut Checker) {
        match self {
            Self::Folder(folder) => folder.reading().check(checker, folder.archive.is_some()),
            Self::Mllp(mllp) => mllp.check(checker),
            Self::Timer(timer) => timer.check(checker),
            Self::Http(http) => http.check(checker),
            Self::Sftp(sftp) => {
                sftp.server().check(checker);
                sftp.reading().check(checker, sftp.archive.is_some());
            }
            Self::S3(s3) => {
                s3.server().check(checker);
                s3.reading().check(checker, s3.archive.is_some());
            }
            Self::Database(database) => database.check(checker),
        }
    }

    /// Why the two cannot both run, in words that follow the other's name.
    fn conflict_with(self, other: Self) -> Option<&'static str> {
        let shares_port = self.listen().is_some_and(|own| own.port() != 0 && other.listen() == Some(own));
        let files = |kind: Self| kind.reading().map(|reading| (kind.address(), reading.extension));
        match (self, other) {
            (Self::Http(own), Self::Http(other)) if shares_port && own.path() != other.path() => {
                (!own.can_share_with(other)).then_some(
                    "shares this address, and so needs the same `tls`, `read_timeout` and `max_connections`",
                )
            }
            _ if shares_port => Some("listens on the same address"),
            _ => (files(self).is_some() && files(self) == files(other)).then_some("reads the same files"),
        }
    }
}

impl Source {
    pub fn kind(&self) -> Option<SourceKind<'_>> {
        self.kinds().next()
    }

    fn kinds(&self) -> impl Iterator<Item = SourceKind<'_>> {
        let kinds = [
            self.folder.as_ref().map(SourceKind::Folder),
            self.mllp.as_ref().map(SourceKind::Mllp),
            self.timer.as_ref().map(SourceKind::Timer),
            self.http.as_deref().map(SourceKind::Http),
            self.sftp.as_deref().map(SourceKind::Sftp),
            self.s3.as_deref().map(SourceKind::S3),
            self.database.as_deref().map(SourceKind::Database),
        ];
        kinds.into_iter().flatten()
    }

    /// How its files and frames are cut into messages.
    pub fn split_options(&self) -> Options {
        let CsvOptions { delimiter, columns } = self.csv.clone();
        Options { format: self.format, read: self.read_options(), take: self.take, delimiter, columns }
    }

    /// Its folder or port, by which it is known again under another name. Empty if it has neither.
    pub fn place(&self) -> String {
        match self.kind().map(|kind| (kind, kind.reading())) {
            Some((kind, Some(reading))) => format!("{} {:?}", kind.address(), reading.extension),
            Some((kind @ (SourceKind::Mllp(_) | SourceKind::Http(_)), _)) => kind.address(),
            _ => String::new(),
        }
    }

    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            charset: self.charset,
            max_bytes: self.max_message_size.0.try_into().unwrap_or(usize::MAX),
        }
    }

    pub fn lane_count(&self) -> u32 {
        if self.order_by.is_some() { self.lanes.unwrap_or(8) } else { 1 }
    }
}

impl Default for Source {
    fn default() -> Self {
        Self {
            group: AmongRules::default(),
            folder: None,
            mllp: None,
            timer: None,
            http: None,
            sftp: None,
            s3: None,
            database: None,
            refuse: AmongRules::default(),
            validate: None,
            acknowledge: Acknowledge::default(),
            reply: None,
            enabled: true,
            format: Format::Hl7,
            take: None,
            csv: CsvOptions::default(),
            labels: Labels::default(),
            transform: SourceSteps::default(),
            schema: Prefix::default(),
            check_duplicates: true,
            drop_repeats: None,
            charset: None,
            max_message_size: ByteSize(ReadOptions::default().max_bytes as u64),
            order_by: None,
            lanes: None,
            priority: Priority::default(),
        }
    }
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(value: D) -> Result<Option<T>, D::Error> {
    let text = Option::<String>::deserialize(value)?;
    text.map(|text| text.parse().map_err(serde::de::Error::custom)).transpose()
}

/// The defaults that depend on other keys.
pub(crate) fn fill_in(config: &mut Config, document: &Document) {
    for (name, source) in &mut config.sources {
        let is_given = |kind| move |key: &str| document.has(&["sources", name, kind, key]);
        if source.database.as_ref().is_some_and(|it| it.column.is_none())
            && !document.has(&["sources", name, "format"])
        {
            source.format = Format::Json;
        }
        source.folder.iter_mut().for_each(|folder| folder.fill_in(source.format, 1, is_given("folder")));
        // Only its silence tells that an upload is over, while an object appears whole.
        source.sftp.iter_mut().for_each(|sftp| sftp.fill_in(source.format, 5, is_given("sftp")));
        source.s3.iter_mut().for_each(|s3| s3.fill_in(source.format, 0, is_given("s3")));
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (name, source) in &config.sources {
        formats::check(name, source, findings);
        let mut checker = findings.at(&["sources", name]);
        answers::check(config, (name, source), &mut checker);
        let has_key = source.lanes.is_none_or(|lanes| lanes <= 1) || source.order_by.is_some();
        checker.require(has_key, "lanes", "needs `order_by`, which picks a message's lane");
        let lanes_fit = source.lanes.is_none_or(|lanes| (1..=MAX_LANES).contains(&lanes));
        checker.require(lanes_fit, "lanes", &format!("is from 1 to {MAX_LANES}"));
        let size_fits = MESSAGE_SIZES.contains(&source.max_message_size.0);
        checker.require(size_fits, "max_message_size", "is from 1kB to 120MiB");

        let Some(kind) = source.kind() else { continue };
        for second in source.kinds().skip(1) {
            checker.within(second.name()).fault(format!(
                "a source has `{}` or `{}`, not both",
                kind.name(),
                second.name()
            ));
        }
        let mut checker = checker.within(kind.name());
        kind.check(&mut checker);
        let earlier = config.sources.iter().take_while(|(other, _)| *other != name);
        let mut running = earlier.filter(|(_, other)| other.enabled && source.enabled);
        if let Some((other, conflict)) =
            running.find_map(|(name, other)| Some((name, kind.conflict_with(other.kind()?)?)))
        {
            checker.fault(format!("source `{other}` {conflict}"));
        }
    }
}
