//! Shows and changes a site's rules, scripts and lookups, and nothing else of its files.
//!
//! `texts` cuts them out, `guard` refuses a draft that would reach further than they did, and a [`Revision`] is the
//! checked result, which can be saved.

mod guard;
mod originals;
mod revision;
#[cfg(test)]
mod tests;
mod texts;

use std::collections::BTreeMap;
use std::fmt;

pub use self::guard::Editor;
pub(crate) use self::originals::{Kind, Originals, Read};
pub use self::revision::{Revision, SaveError, diff};
use crate::Config;
use crate::yaml::sections;

/// By names such as `heptad.yaml: destinations` and `scripts/fix.js`.
pub type Texts = BTreeMap<String, String>;

/// A fault or a warning about a draft.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// Of the draft, from 1, if it lies there.
    pub line: Option<usize>,
    pub cause: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", Vec::from_iter(.0.iter().map(Remark::to_string)).join("\n"))]
pub struct Refusal(pub Vec<Remark>);

impl Refusal {
    fn of(cause: impl ToString) -> Self {
        Self(vec![Remark { line: None, cause: cause.to_string() }])
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(formatter, "line {line}: "))?;
        formatter.write_str(&self.cause)
    }
}

impl Config {
    /// The main file's sections are listed even when it lacks them.
    pub fn rule_texts(&self) -> Texts {
        let listed =
            self.texts().into_iter().filter(|text| !text.content.is_empty() || text.file.path == self.path);
        listed.map(|text| (text.name, text.content)).collect()
    }

    /// What the configuration would be with `content` in place of one text.
    pub fn revise(&self, name: &str, content: &str, editor: Editor) -> Result<Revision, Refusal> {
        let (texts, content) = (self.texts(), heptad_formats::text::with_line_feeds(content));
        let text = texts.iter().find(|text| text.name == name).ok_or_else(|| unknown(name))?;
        guard::check(self, &texts, text, &content, editor)?;
        Revision::of(self, &[(text, &content)], &[])
    }

    /// What it would be with the texts of an earlier version. Its version differs if other settings have changed since.
    pub fn restore(&self, earlier: &Texts) -> Result<Revision, Refusal> {
        let texts = self.texts();
        let changes = Vec::from_iter(texts.iter().filter_map(|text| {
            let then = earlier.get(&text.name).map(String::as_str).or(text.section.as_ref().map(|_| ""))?;
            (then != text.content).then_some((text, then))
        }));
        let gone = earlier
            .iter()
            .filter(|(name, then)| !then.is_empty() && texts.iter().all(|text| text.name != **name));
        let gone = Vec::from_iter(gone.map(|(name, then)| (name.as_str(), then.as_str())));
        match gone.iter().find(|(name, _)| name.contains(texts::IN_FILE)) {
            Some((name, _)) => {
                Err(Refusal::of(format!("there is no `{name}` any more; put it back by hand")))
            }
            None => Revision::of(self, &changes, &gone),
        }
    }

    /// What it would be with one more entry in a lookup.
    pub fn add_to_lookup(
        &self,
        name: &str,
        key: &str,
        value: &str,
        editor: Editor,
    ) -> Result<Revision, Refusal> {
        let unknown_lookup =
            || Refusal::of(heptad_rules::unknown_name("lookup", name, &self.lookups.names()));
        let lookup = self.lookups.get(name).ok_or_else(unknown_lookup)?;
        let with_entry = |text: &texts::Text| match lookup.file() {
            Some((file, _)) if text.file.path == self.folder().join(file) => {
                Some(lookup.with_row(&text.content, key, value))
            }
            Some(_) => None,
            None => sections::with_entry(&text.content, &["lookups", name, "values"], key, value).map(Ok),
        };
        let texts = self.texts();
        let found = texts.iter().find_map(|text| Some((&text.name, with_entry(text)?)));
        let (text, content) = found
            .ok_or_else(|| Refusal::of(format!("the lookup `{name}` can be changed only in its file")))?;
        self.revise(text, &content.map_err(Refusal::of)?, editor)
    }
}

fn unknown(name: &str) -> Refusal {
    Refusal::of(format!("the rules have no text `{name}` that can be shown"))
}
