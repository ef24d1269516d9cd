use schemars::JsonSchema;
use serde::Deserialize;

use super::{Checker, one};
use crate::{LocalPath, TimeSpan, traps};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FolderLink {
    pub path: LocalPath,
    /// Three letters or digits, or a longer usual one such as json. Default: that of each copy's format.
    #[serde(default = "default_extension")]
    pub extension: String,
    /// Set when `extension` is not given.
    #[serde(skip)]
    pub follows_format: bool,
    /// A template for each file's name, such as "{MSH-9.1}/{MSH-10}.hl7". Default: names that sort in order.
    pub name: Option<String>,
    /// What ends each segment. Default: cr.
    #[serde(default)]
    pub line_end: LineEnd,
    /// The most messages in one file, up to 10,000. Default: 1.
    #[serde(default = "one")]
    pub messages_per_file: u32,
    /// How long a file that is not full waits for more messages. Default: 1s.
    #[serde(default = "default_gather")]
    pub gather: TimeSpan,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LineEnd {
    #[default]
    #[serde(alias = "CR")]
    Cr,
    #[serde(alias = "LF")]
    Lf,
    #[serde(alias = "CRLF")]
    CrLf,
}

impl LineEnd {
    pub fn bytes(self) -> &'static [u8] {
        match self {
            Self::Cr => b"\r",
            Self::Lf => b"\n",
            Self::CrLf => b"\r\n",
        }
    }
}

fn default_extension() -> String {
    "hl7".to_owned()
}

fn default_gather() -> TimeSpan {
    TimeSpan::from_secs(1)
}

impl FolderLink {
    pub(super) fn check(&self, checker: &mut Checker) {
        let is_plain = self.extension.len() == 3 && self.extension.chars().all(|c| c.is_ascii_alphanumeric());
        let is_usual = ["json", "jsonl", "html", "tiff", "jpeg", "docx", "xlsx"].contains(&&*self.extension);
        checker.require(is_plain || is_usual, &["folder", "extension"], "is 3 letters or digits");
        if let Some(name) = &self.name {
            let is_within = name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'));
            checker.require(
                is_within,
                &["folder", "name"],
                "stays within the folder, and no part of it starts with a dot",
            );
            let is_known =
                heptad_rules::LinkTemplate::new(name).texts().all(|text| !text.contains(['{', '}']));
            checker.require(
                is_known,
                &["folder", "name"],
                "has only paths in its braces, such as {MSH-10} or {vars.name}",
            );
            checker.require(self.messages_per_file == 1, &["folder", "name"], "is for files of one message");
        }
        if traps::is_packed(&self.extension) {
            checker.warn(
                &["folder", "extension"],
                "the files hold plain HL7, whatever their extension".to_owned(),
            );
        }
        let fits = (1..=10_000).contains(&self.messages_per_file);
        checker.require(fits, &["folder", "messages_per_file"], "is from 1 to 10,000");
    }
}
