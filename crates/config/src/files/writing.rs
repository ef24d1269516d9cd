//! How a link names and fills its files.

use heptad_formats::Format;
use heptad_rules::LinkTemplate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Extension;
use crate::findings::Checker;
use crate::traps;

macro_rules! writing_keys {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// Such as txt, or "" for none. Default: that of each copy's format.
            #[serde(default = "crate::files::default_extension")]
            pub extension: String,
            /// Set when `extension` is not given.
            #[serde(skip)]
            pub follows_format: bool,
            /// A template for each file's name, such as "{MSH-9.1}/{MSH-10}.hl7". Default: names that sort in order.
            pub name: Option<String>,
            /// Replaces a file of that name. Default: the new file gets a longer name.
            #[serde(default)]
            pub overwrite: bool,
            /// Adds to the file of that name, such as "{now:%Y%m%d}.hl7".
            #[serde(default)]
            pub append: bool,
            /// Puts FHS and BHS before a file's messages, and BTS and FTS after them.
            #[serde(default)]
            pub envelope: bool,
            /// With `done`, an empty x.hl7.done follows each x.hl7.
            pub marker: Option<String>,
            /// What ends each segment. Default: cr.
            #[serde(default)]
            pub line_end: $crate::files::LineEnd,
            /// The most messages in one file, up to 10,000. Default: 1.
            #[serde(default = "crate::values::one")]
            pub messages_per_file: u32,
            /// How long a file that is not full waits for more messages. Default: 1s.
            #[serde(default = "crate::values::seconds::<1>")]
            pub gather: $crate::TimeSpan,
        }

        impl $name {
            /// The keys that every link to files has.
            pub fn writing(&self) -> $crate::files::Writing {
                let Self { extension, follows_format, name, overwrite, append, envelope, marker, line_end, messages_per_file, gather, .. } = self.clone();
                $crate::files::Writing { extension, follows_format, name, overwrite, append, envelope, marker, line_end, messages_per_file, gather }
            }
        }
    };
}
pub(crate) use writing_keys;

writing_keys! {
    /// What every link to files is told.
    Writing {}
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

pub(crate) fn default_extension() -> String {
    "hl7".to_owned()
}

impl Writing {
    /// Without its dot.
    pub fn extension_for(&self, format: Format) -> &str {
        if self.follows_format { format.extension() } else { self.extension.trim_start_matches('.') }
    }

    pub(crate) fn check(&self, checker: &mut Checker) {
        checker.require(
            Extension::is_plain(&self.extension),
            "extension",
            "is letters and digits, such as txt",
        );
        let is_marker = |marker: &String| Extension::is_plain(marker) && !marker.trim_matches('.').is_empty();
        checker.require(
            self.marker.as_ref().is_none_or(is_marker),
            "marker",
            "is an extension, such as done",
        );
        if let Some(name) = &self.name {
            let is_within = name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'));
            checker.require(
                is_within,
                "name",
                "stays within the folder, and no part of it starts with a dot",
            );
            let is_known = LinkTemplate::new(name).texts().all(|text| !text.contains(['{', '}']));
            checker.require(
                is_known,
                "name",
                "has only paths in its braces, such as {MSH-10} or {vars.name}",
            );
        }
        for (key, is_set) in [("overwrite", self.overwrite), ("append", self.append)] {
            checker.require(!is_set || self.name.is_some(), key, "needs `name`");
        }
        let is_whole_file =
            self.overwrite || self.envelope || self.marker.is_some() || self.messages_per_file > 1;
        let rule =
            "never finishes a file, so it has no `overwrite`, `envelope`, `marker` or `messages_per_file`";
        checker.require(!(self.append && is_whole_file), "append", rule);
        if traps::is_packed(&self.extension) {
            checker.warn("extension", "the files hold plain HL7, whatever their extension");
        }
        checker.require(
            (1..=10_000).contains(&self.messages_per_file),
            "messages_per_file",
            "is from 1 to 10,000",
        );
    }
}
