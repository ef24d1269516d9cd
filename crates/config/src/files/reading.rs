//! Which files a source takes, and when.

use heptad_formats::Format;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::findings::Checker;
use crate::{ByteSize, traps};

macro_rules! reading_keys {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// Default: the format's usual one.
            #[serde(default)]
            pub extension: $crate::files::Extension,
            /// The names to take, in place of `extension`, such as LAB_*.txt. Letter case does not count.
            pub pattern: Option<$crate::files::NamePattern>,
            /// Also takes the files of subfolders.
            #[serde(default)]
            pub recursive: bool,
            /// The wait after a look that finds nothing. Default: 5s.
            #[serde(default = "crate::values::seconds::<5>")]
            pub poll: $crate::TimeSpan,
            /// Which file comes first. Default: oldest_first.
            #[serde(default)]
            pub order: $crate::files::FileOrder,
            /// A file that changed more recently is left alone. Default: 1s in a folder, 5s over SFTP, and 0 in S3.
            #[serde(default = "crate::values::seconds::<1>")]
            pub min_age: $crate::TimeSpan,
            /// A smaller file is left alone. Default: 50 for HL7, and otherwise 1.
            #[serde(default = "crate::files::default_min_size")]
            pub min_size: $crate::ByteSize,
            /// With `done`, x.hl7 is taken only once x.hl7.done is there.
            pub marker: Option<$crate::files::Extension>,
            /// Leaves files where they are, and remembers which were read.
            #[serde(default)]
            pub leave: bool,
            /// Whether .gz and .zip files are unpacked. Default: true, but false for the format `binary`.
            pub unpack: Option<bool>,
            /// A file that would unpack to more is rejected. Default: 1GiB.
            #[serde(default = "crate::files::default_max_unpacked")]
            pub max_unpacked: $crate::ByteSize,
        }

        impl $name {
            /// The keys that every source of files has.
            pub fn reading(&self) -> $crate::files::Reading {
                let Self { extension, pattern, recursive, poll, order, min_age, min_size, marker, leave, unpack, max_unpacked, .. } = self.clone();
                $crate::files::Reading { extension, pattern, recursive, poll, order, min_age, min_size, marker, leave, unpack, max_unpacked }
            }

            /// `name` has no folders.
            pub fn takes(&self, name: &std::ffi::OsStr) -> bool {
                match &self.pattern {
                    Some(pattern) => pattern.matches(name),
                    None => self.extension.strip(name).is_some(),
                }
            }

            /// With a pattern, `extension` only names the source's claims, and so stands for that pattern.
            #[allow(dead_code, reason = "`Reading` itself is made from what is filled in")]
            pub(crate) fn fill_in(&mut self, format: heptad_formats::Format, min_age: u64, is_given: impl Fn(&str) -> bool) {
                if let Some(pattern) = &self.pattern {
                    self.extension = pattern.digest();
                } else if !is_given("extension") {
                    self.extension = $crate::files::Extension(format.extension().to_owned());
                }
                if format != heptad_formats::Format::Hl7 && !is_given("min_size") {
                    self.min_size = $crate::ByteSize(1);
                }
                if !is_given("min_age") {
                    self.min_age = $crate::TimeSpan::from_secs(min_age);
                }
            }
        }
    };
}
pub(crate) use reading_keys;

reading_keys! {
    /// What every source of files is told.
    Reading {}
}

pub(crate) fn default_min_size() -> ByteSize {
    ByteSize(50)
}

pub(crate) fn default_max_unpacked() -> ByteSize {
    ByteSize(1 << 30)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileOrder {
    #[default]
    OldestFirst,
    NewestFirst,
    /// As a person would sort them: 9.hl7 comes before 10.hl7.
    #[serde(alias = "by_name")]
    Name,
}

impl Reading {
    /// The most that a packed file may hold, unless such files are taken as they are.
    pub fn unpack_limit(&self, format: Format) -> Option<u64> {
        self.unpack.unwrap_or(format != Format::Binary).then_some(self.max_unpacked.0)
    }

    pub(crate) fn check(&self, checker: &mut Checker, has_archive: bool) {
        checker.time("poll", self.poll);
        checker.require(
            self.marker.as_ref() != Some(&self.extension),
            "marker",
            "must differ from `extension`",
        );
        checker.require(
            self.marker.as_ref().is_none_or(|it| !it.0.is_empty()),
            "marker",
            "is an extension, such as done",
        );
        checker.require(
            !(self.leave && has_archive),
            "leave",
            "keeps files in place, so there is no `archive`",
        );
        let is_unpacked = ["gz", "zip"].iter().any(|kind| self.extension.0.rsplit('.').next() == Some(kind));
        if traps::is_packed(&self.extension.0) && (!is_unpacked || self.extension.0.ends_with("tar.gz")) {
            checker.warn(
                "extension",
                "only .gz and .zip are unpacked; each of these is kept whole in rejected/",
            );
        }
    }
}
