//! The `sources` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::schemas::Prefix;
use crate::values::present;
use crate::{Address, Config, Findings, LocalPath, Priority, TimeSpan};

const MAX_LANES: u32 = 256;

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
    pub charset: Option<String>,
    /// Keeps order per value of this path, in place of per source.
    pub order_by: Option<String>,
    /// How many lanes share the values of `order_by`. Default: 8.
    pub lanes: Option<u32>,
    pub priority: Priority,
}

#[derive(Debug, Clone, Copy)]
pub enum Intake<'a> {
    Folder(&'a FolderSource),
    Mllp(&'a MllpSource),
}

impl Source {
    pub fn intake(&self) -> Option<Intake<'_>> {
        self.folder.as_ref().map(Intake::Folder).or(self.mllp.as_ref().map(Intake::Mllp))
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
            order_by: None,
            lanes: None,
            priority: Priority::default(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FolderSource {
    pub path: LocalPath,
    /// Default: hl7.
    #[serde(default = "default_extension")]
    pub extension: String,
    /// The wait after a look that finds nothing. Default: 5s.
    #[serde(default = "default_poll")]
    pub poll: TimeSpan,
    /// Where finished files go, in place of being deleted.
    pub archive: Option<LocalPath>,
    #[serde(default)]
    pub order: FileOrder,
}

fn default_extension() -> String {
    "hl7".to_owned()
}

fn default_poll() -> TimeSpan {
    TimeSpan::from_secs(5)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileOrder {
    #[default]
    OldestFirst,
    NewestFirst,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MllpSource {
    pub listen: Address,
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (name, source) in &config.sources {
        if source.folder.is_some() && source.mllp.is_some() {
            findings.fault(&["sources", name, "mllp"], "a source has `folder` or `mllp`, not both");
        }
        if source.lanes.is_some_and(|lanes| lanes > 1) && source.order_by.is_none() {
            findings
                .fault(&["sources", name, "lanes"], "`lanes` needs `order_by`, which picks a message's lane");
        }
        if source.lanes.is_some_and(|lanes| !(1..=MAX_LANES).contains(&lanes)) {
            findings.fault(&["sources", name, "lanes"], format!("`lanes` is from 1 to {MAX_LANES}"));
        }
    }
}
