//! A source's `folder`.

use std::ffi::OsStr;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{ByteSize, Findings, LocalPath, TimeSpan, traps};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FolderSource {
    pub path: LocalPath,
    /// Default: hl7.
    #[serde(default)]
    pub extension: Extension,
    /// The wait after a look that finds nothing. Default: 5s.
    #[serde(default = "seconds::<5>")]
    pub poll: TimeSpan,
    /// Where finished files go, in place of being deleted.
    pub archive: Option<LocalPath>,
    #[serde(default)]
    pub order: FileOrder,
    /// A file that changed more recently is left alone. Default: 1s.
    #[serde(default = "seconds::<1>")]
    pub min_age: TimeSpan,
    /// A smaller file is left alone. Default: 50.
    #[serde(default = "default_min_size")]
    pub min_size: ByteSize,
    /// With `done`, x.hl7 is taken only once x.hl7.done is there.
    pub marker: Option<Extension>,
}

pub(super) fn seconds<const N: u64>() -> TimeSpan {
    TimeSpan::from_secs(N)
}

fn default_min_size() -> ByteSize {
    ByteSize(50)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileOrder {
    #[default]
    OldestFirst,
    NewestFirst,
}

/// How a file's name ends, in any letter case: `hl7`, `.hl7` and `*.HL7` are the same.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Extension(String);

impl Extension {
    /// The bytes of `name` before this extension and its dot, if it has them.
    pub fn strip<'a>(&self, name: &'a OsStr) -> Option<&'a [u8]> {
        let name = name.as_encoded_bytes();
        let (stem, end) = name.split_at(name.len().checked_sub(self.0.len())?);
        stem.strip_suffix(b".").filter(|_| end.eq_ignore_ascii_case(self.0.as_bytes()))
    }
}

impl Default for Extension {
    fn default() -> Self {
        Self("hl7".to_owned())
    }
}

impl TryFrom<String> for Extension {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bare = text.trim_start_matches('*').trim_start_matches('.');
        if bare.is_empty() || !bare.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'))
        {
            return Err(format!("expected one file extension such as hl7, found `{text}`"));
        }
        Ok(Self(bare.to_ascii_lowercase()))
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl FolderSource {
    pub(super) fn check(&self, name: &str, findings: &mut Findings) {
        let mut fault = |key, cause: &str| findings.fault(&["sources", name, "folder", key], cause);
        if self.poll.0.is_zero() {
            fault("poll", "`poll` must be longer than 0");
        }
        if self.marker.as_ref() == Some(&self.extension) {
            fault("marker", "`marker` must differ from `extension`");
        }
        if traps::is_packed(&self.extension.0) {
            let cause = "such files are not unpacked; each is kept whole in rejected/";
            findings.warn(&["sources", name, "folder", "extension"], cause);
        }
    }
}
