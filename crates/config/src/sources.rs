//! The `sources` section.

mod folder;
mod mllp;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use heptad_hl7::{Charset, Path, ReadOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

pub use self::folder::{Extension, FileOrder, FolderSource};
pub use self::mllp::{AckMode, MllpSource, Network, WhenUnavailable};
use crate::schemas::Prefix;
use crate::values::present;
use crate::{ByteSize, Config, Findings, Priority, TimeSpan};

const MAX_LANES: u32 = 256;

/// A message and its transformed copy must fit in one gRPC answer.
const MESSAGE_SIZES: RangeInclusive<u64> = 1000..=120 << 20;

/// Where messages come from. With neither `folder` nor `mllp`, it takes only what is submitted to it.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    #[serde(deserialize_with = "present")]
    pub folder: Option<FolderSource>,
    #[serde(deserialize_with = "present")]
    pub mllp: Option<MllpSource>,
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
    pub order_by: Option<Path>,
    /// How many lanes share the values of `order_by`. Default: 8.
    pub lanes: Option<u32>,
    pub priority: Priority,
}

#[derive(Debug, Clone, Copy)]
pub enum SourceKind<'a> {
    Folder(&'a FolderSource),
    Mllp(&'a MllpSource),
}

impl<'a> SourceKind<'a> {
    /// Its key in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Folder(_) => "folder",
            Self::Mllp(_) => "mllp",
        }
    }

    /// Where it takes messages from, as every role may see it.
    pub fn address(self) -> String {
        match self {
            Self::Folder(folder) => folder.path.display().to_string(),
            Self::Mllp(mllp) => mllp.listen.to_string(),
        }
    }

    pub fn tls(self) -> Option<&'a crate::Tls> {
        match self {
            Self::Folder(_) => None,
            Self::Mllp(mllp) => mllp.tls.as_ref(),
        }
    }
}

impl Source {
    pub fn kind(&self) -> Option<SourceKind<'_>> {
        self.folder.as_ref().map(SourceKind::Folder).or(self.mllp.as_ref().map(SourceKind::Mllp))
    }

    /// Its folder or port, by which it is known again under another name. Empty if it has neither.
    pub fn place(&self) -> String {
        match self.kind() {
            Some(SourceKind::Folder(folder)) => format!("{} {:?}", folder.path.display(), folder.extension),
            Some(SourceKind::Mllp(mllp)) => mllp.listen.to_string(),
            None => String::new(),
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

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (name, source) in &config.sources {
        let mut fault = |key, cause: &str| findings.fault(&["sources", name, key], cause);
        if source.folder.is_some() && source.mllp.is_some() {
            fault("mllp", "a source has `folder` or `mllp`, not both");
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
        let earlier = || config.sources.iter().take_while(|(other, _)| *other != name);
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
            None => {}
        }
    }
}
