//! Which names a source takes.

use std::ffi::OsStr;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// How a file's name ends, in any letter case: `hl7`, `.hl7` and `*.HL7` are the same. `""` is for names without a dot.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Extension(pub(crate) String);

impl Extension {
    /// The bytes of `name` before this extension and its dot, if it has them.
    pub fn strip<'a>(&self, name: &'a OsStr) -> Option<&'a [u8]> {
        let name = name.as_encoded_bytes();
        if self.0.is_empty() {
            return Some(name).filter(|name| !name.contains(&b'.'));
        }
        let (stem, end) = name.split_at(name.len().checked_sub(self.0.len())?);
        stem.strip_suffix(b".").filter(|_| end.eq_ignore_ascii_case(self.0.as_bytes()))
    }

    pub fn added_to(&self, stem: impl fmt::Display) -> String {
        if self.0.is_empty() { stem.to_string() } else { format!("{stem}.{self}") }
    }

    pub(super) fn is_plain(text: &str) -> bool {
        text.len() <= 64 && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'))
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
        if bare.is_empty() != text.is_empty() || !Self::is_plain(bare) {
            return Err(format!(
                "expected one file extension such as hl7, found `{text}`; `pattern` takes wildcards"
            ));
        }
        Ok(Self(bare.to_ascii_lowercase()))
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A name with `*` and `?`, or a list of them.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "heptad_rules::OneOrMore<String>")]
pub struct NamePattern(Vec<glob::Pattern>);

impl NamePattern {
    pub(crate) fn matches(&self, name: &OsStr) -> bool {
        let name = name.to_string_lossy().to_lowercase();
        self.0.iter().any(|pattern| pattern.matches(&name))
    }

    /// Names a source's claims, in place of an extension.
    pub(crate) fn digest(&self) -> Extension {
        let text = Vec::from_iter(self.0.iter().map(glob::Pattern::as_str)).join("/");
        Extension(format!("p{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes())))
    }
}

impl TryFrom<Vec<String>> for NamePattern {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        let parse = |text: &str| {
            let pattern = glob::Pattern::new(&text.to_lowercase()).ok();
            pattern.filter(|_| !text.is_empty() && !text.contains('/')).ok_or_else(|| {
                format!("expected a file's name with * or ?, such as LAB_*.txt, found `{text}`; `recursive` takes subfolders")
            })
        };
        parse(texts.first().map_or("", String::as_str))?;
        texts.iter().map(|text| parse(text)).collect::<Result<_, _>>().map(Self)
    }
}
