//! The `links` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::present;
use crate::{Address, Config, Findings, LocalPath, TimeSpan};

/// A receiver of messages. It has one of `mllp` and `folder`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Link {
    #[serde(deserialize_with = "present")]
    pub mllp: Option<MllpLink>,
    #[serde(deserialize_with = "present")]
    pub folder: Option<FolderLink>,
    /// The longest wait between tries. Default: 30s.
    pub retry_max: TimeSpan,
    /// The most messages of a queue that go out again after a crash, from 1 to 16. Default: 16.
    pub max_repeats: u32,
}

#[derive(Debug, Clone, Copy)]
pub enum Transport<'a> {
    Mllp(&'a MllpLink),
    Folder(&'a FolderLink),
}

impl Link {
    pub fn transport(&self) -> Transport<'_> {
        self.transports().next().expect("a checked link has a transport")
    }

    fn transports(&self) -> impl Iterator<Item = Transport<'_>> {
        self.mllp.iter().map(Transport::Mllp).chain(self.folder.iter().map(Transport::Folder))
    }
}

impl Default for Link {
    fn default() -> Self {
        Self { mllp: None, folder: None, retry_max: TimeSpan::from_secs(30), max_repeats: 16 }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MllpLink {
    pub address: Address,
    /// Default: 1.
    #[serde(default = "default_connections")]
    pub connections: u32,
    /// Default: 30s.
    #[serde(default = "default_ack_timeout")]
    pub ack_timeout: TimeSpan,
}

fn default_connections() -> u32 {
    1
}

fn default_ack_timeout() -> TimeSpan {
    TimeSpan::from_secs(30)
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FolderLink {
    pub path: LocalPath,
    /// Three letters or digits. Default: hl7.
    #[serde(default = "default_extension")]
    pub extension: String,
}

fn default_extension() -> String {
    "hl7".to_owned()
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (name, link) in &config.links {
        if link.transports().count() != 1 {
            findings.fault(&["links", name], "a link has exactly one of `mllp` and `folder`");
        }
        if !(1..=16).contains(&link.max_repeats) {
            findings.fault(&["links", name, "max_repeats"], "`max_repeats` is from 1 to 16");
        }
        if link.mllp.as_ref().is_some_and(|mllp| mllp.connections == 0) {
            findings.fault(&["links", name, "mllp", "connections"], "`connections` is at least 1");
        }
        if let Some(FolderLink { extension, .. }) = &link.folder
            && !(extension.len() == 3 && extension.chars().all(|c| c.is_ascii_alphanumeric()))
        {
            findings.fault(&["links", name, "folder", "extension"], "`extension` is 3 letters or digits");
        }
    }
}
