//! Steps that change text where it stands: `replace`, `trim`, `case`, `pad` and `truncate`.

use heptad_hl7::Path;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::Draft;
use super::{Cause, Edit};
use crate::compiler::Compiler;
use crate::written::{OneOrMore, Text};
use crate::{Parsed, traps};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Replace {
    path: Parsed<Path>,
    regex: Parsed<Regex>,
    /// `$1` or `${1}` is the first group, and `$$` a dollar sign.
    with: Text,
}

impl Edit for Replace {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        draft.change_all(&self.path, |text| Ok(self.regex.replace_all(text, self.with.as_str()).into()))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![*self.path])
    }

    /// The regex crate would put nothing for an unknown group, and takes `$1A` for one.
    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        compiler.at("regex", |compiler| compiler.warn_of(traps::in_pattern(self.regex.as_str(), &self.path)));
        compiler.at("with", |compiler| compiler.warn_of(traps::in_replacement(&self.with, &self.path)));
        for reference in self.with.split("$$").flat_map(|text| text.split('$').skip(1)) {
            let is_name = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
            let group: String = reference.trim_start_matches('{').chars().take_while(is_name).collect();
            let exists = group.parse().is_ok_and(|number: usize| number < self.regex.captures_len())
                || self.regex.capture_names().flatten().any(|name| name == group);
            if !group.is_empty() && !exists {
                compiler
                    .fault(format!("the regex has no group `{group}`; write ${{1}}A for group 1, then A"));
            }
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Trim(OneOrMore<Parsed<Path>>);

impl Edit for Trim {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        self.0.iter().try_for_each(|path| draft.change_all(path, |text| Ok(text.trim().to_owned())))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(self.0.iter().map(|path| path.0).collect())
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    path: Parsed<Path>,
    to: LetterCase,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LetterCase {
    Upper,
    Lower,
    Title,
}

impl Edit for Case {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let title = |word: &str| {
            let lower = word.to_lowercase();
            let mut letters = lower.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
        };
        draft.change_all(&self.path, |text| {
            Ok(match self.to {
                LetterCase::Upper => text.to_uppercase(),
                LetterCase::Lower => text.to_lowercase(),
                LetterCase::Title => text
                    .split_inclusive(|c: char| c.is_whitespace() || c.is_ascii_punctuation())
                    .map(title)
                    .collect(),
            })
        })
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![*self.path])
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Pad {
    path: Parsed<Path>,
    /// In characters. A longer value stays whole.
    width: u16,
    /// One character.
    with: Parsed<char>,
    #[serde(default)]
    side: Side,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Side {
    #[default]
    Left,
    Right,
}

impl Edit for Pad {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        draft.change_first(&self.path, |text| {
            let filler =
                self.with.to_string().repeat(usize::from(self.width).saturating_sub(text.chars().count()));
            Ok(match self.side {
                Side::Left => filler + text,
                Side::Right => text.to_owned() + &filler,
            })
        })
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![*self.path])
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Truncate {
    path: Parsed<Path>,
    /// In characters, of which an escape sequence is one.
    length: usize,
}

impl Edit for Truncate {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        draft.change_first(&self.path, |text| Ok(text.chars().take(self.length).collect()))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![*self.path])
    }
}
