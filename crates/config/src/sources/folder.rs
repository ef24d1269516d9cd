//! A source's `folder`.

use std::ffi::OsStr;
use std::fmt;

use heptad_formats::Format;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{ByteSize, Findings, LocalPath, TimeSpan, traps};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FolderSource {
    pub path: LocalPath,
    /// Default: the format's usual one.
    #[serde(default)]
    pub extension: Extension,
    /// The names to take, in place of `extension`, such as LAB_*.txt. Letter case does not count.
    pub pattern: Option<NamePattern>,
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
    /// A smaller file is left alone. Default: 50 for HL7, and otherwise 1.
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

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct NamePattern(glob::Pattern);

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pattern =
            glob::Pattern::new(&text.to_lowercase()).ok().filter(|_| !text.is_empty() && !text.contains('/'));
        pattern
            .map(Self)
            .ok_or_else(|| format!("expected a file's name with * or ?, such as LAB_*.txt, found `{text}`"))
    }
}

impl FolderSource {
    pub fn takes(&self, name: &OsStr) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.0.matches(&name.to_string_lossy().to_lowercase()),
            None => self.extension.strip(name).is_some(),
        }
    }

    /// With a pattern, `extension` only names the source's claims, and so stands for that pattern.
    pub(super) fn fill_in(&mut self, format: Format, is_given: impl Fn(&str) -> bool) {
        if let Some(pattern) = &self.pattern {
            self.extension =
                Extension(format!("p{:016x}", xxhash_rust::xxh3::xxh3_64(pattern.0.as_str().as_bytes())));
        } else if !is_given("extension") {
            self.extension = Extension(format.extension().to_owned());
        }
        if format != Format::Hl7 && !is_given("min_size") {
            self.min_size = ByteSize(1);
        }
    }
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
