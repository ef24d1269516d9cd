//! The `sources` section.

mod folder;
mod formats;
mod mllp;
mod timer;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use std::sync::Arc;

use heptad_formats::{Format, Options, Take};
use heptad_hl7::{Charset, ReadOptions};
use heptad_rules::Steps;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

pub use self::folder::{Extension, FileOrder, FolderSource};
pub use self::formats::{CsvOptions, Labels, OrderKey};
pub use self::mllp::{AckMode, MllpSource, Network, WhenUnavailable};
pub use self::timer::TimerSource;
use crate::schemas::Prefix;
use crate::values::present;
use crate::yaml::Document;
use crate::{ByteSize, Config, Findings, Priority, TimeSpan};

const MAX_LANES: u32 = 256;

/// A message and its transformed copy must fit in one gRPC answer.
const MESSAGE_SIZES: RangeInclusive<u64> = 1000..=120 << 20;

/// Where messages come from. With no `folder`, `mllp` or `timer`, it takes only what is submitted to it.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    #[serde(deserialize_with = "present")]
    pub folder: Option<FolderSource>,
    #[serde(deserialize_with = "present")]
    pub mllp: Option<MllpSource>,
    #[serde(deserialize_with = "present")]
    pub timer: Option<TimerSource>,
    /// With false, it takes nothing in. Default: true.
    pub enabled: bool,
    /// Default: hl7.
    pub format: Format,
    /// For JSON and text. Default: whole, but JSON Lines item by item.
    pub take: Option<Take>,
    pub csv: CsvOptions,
    pub labels: Labels,
    /// Runs once for each message, before any destination is matched. What is stored is what was received.
    pub transform: SourceSteps,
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
    pub priority: Priority,
}

/// They are among the rules. So a change to them is none to the source, whose connections stay open.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct SourceSteps(pub(crate) Arc<Steps>);

impl PartialEq for SourceSteps {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug, Clone, Copy)]
pub enum SourceKind<'a> {
    Timer(&'a TimerSource),
    Folder(&'a FolderSource),
    Mllp(&'a MllpSource),
}

impl<'a> SourceKind<'a> {
    /// Its key in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Folder(_) => "folder",
            Self::Mllp(_) => "mllp",
            Self::Timer(_) => "timer",
        }
    }

    /// Where it takes messages from, as every role may see it.
    pub fn address(self) -> String {
        match self {
            Self::Folder(folder) => folder.path.display().to_string(),
            Self::Mllp(mllp) => mllp.listen.to_string(),
            Self::Timer(timer) => timer.schedule().to_string(),
        }
    }

    pub fn tls(self) -> Option<&'a crate::Tls> {
        match self {
            Self::Folder(_) | Self::Timer(_) => None,
            Self::Mllp(mllp) => mllp.tls.as_ref(),
        }
    }
}

impl Source {
    pub fn kind(&self) -> Option<SourceKind<'_>> {
        self.kinds().next()
    }

    fn kinds(&self) -> impl Iterator<Item = SourceKind<'_>> {
        let (mllp, timer) =
            (self.mllp.iter().map(SourceKind::Mllp), self.timer.iter().map(SourceKind::Timer));
        self.folder.iter().map(SourceKind::Folder).chain(mllp).chain(timer)
    }

    /// How its files and frames are cut into messages.
    pub fn split_options(&self) -> Options {
        let CsvOptions { delimiter, columns } = self.csv.clone();
        Options { format: self.format, read: self.read_options(), take: self.take, delimiter, columns }
    }

    /// Its folder or port, by which it is known again under another name. Empty if it has neither.
    pub fn place(&self) -> String {
        match self.kind() {
            Some(SourceKind::Folder(folder)) => format!("{} {:?}", folder.path.display(), folder.extension),
            Some(SourceKind::Mllp(mllp)) => mllp.listen.to_string(),
            Some(SourceKind::Timer(_)) | None => String::new(),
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
            folder: None,
            mllp: None,
            timer: None,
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
        if let Some(folder) = &mut source.folder {
            folder.fill_in(source.format, |key| document.has(&["sources", name, "folder", key]));
        }
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (name, source) in &config.sources {
        formats::check(name, source, findings);
        let mut fault = |key, cause: &str| findings.fault(&["sources", name, key], cause);
        if source.folder.is_some() && source.mllp.is_some() {
            fault("mllp", "a source has `folder` or `mllp`, not both");
        }
        if source.timer.is_some() && source.kinds().count() > 1 {
            fault("timer", "a source with `timer` has no `folder` or `mllp`");
        }
        if source.lanes.is_some_and(|lanes| lanes > 1) && source.order_by.is_none() {
            fault("lanes", "`lanes` needs `order_by`, which picks a message's lane");
        }
        if source.lanes.is_some_and(|lanes| !(1..=MAX_LANES).contains(&lanes)) {
            fault("lanes", &format!("`lanes` is from 1 to {MAX_LANES}"));
        }
        if !MESSAGE_SIZES.contains(&source.max_message_size.0) {
            fault("max_message_size", "`max_message_size` is from 1kB to 120MiB");
        }
        let earlier = || {
            config
                .sources
                .iter()
                .take_while(|(other, _)| *other != name)
                .filter(|(_, other)| other.enabled && source.enabled)
        };
        match source.kind() {
            Some(SourceKind::Folder(folder)) => {
                folder.check(name, findings);
                let same =
                    |other: &FolderSource| other.path == folder.path && other.extension == folder.extension;
                if let Some((other, _)) = earlier().find(|(_, other)| other.folder.as_ref().is_some_and(same))
                {
                    findings.fault(
                        &["sources", name, "folder"],
                        format!("source `{other}` reads the same files"),
                    );
                }
            }
            Some(SourceKind::Mllp(mllp)) => {
                mllp.check(name, findings);
                let same = |other: &MllpSource| other.listen == mllp.listen && mllp.listen.port() != 0;
                if let Some((other, _)) = earlier().find(|(_, other)| other.mllp.as_ref().is_some_and(same)) {
                    findings.fault(
                        &["sources", name, "mllp"],
                        format!("source `{other}` listens on the same address"),
                    );
                }
            }
            Some(SourceKind::Timer(timer)) => timer.check(name, findings),
            None => {}
        }
    }
}
