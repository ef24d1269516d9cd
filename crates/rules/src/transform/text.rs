//! Steps that change text where it stands: `replace`, `trim`, `case`, `pad`, `truncate`, `ascii`
//! and `drop_trailing_delimiters`.

use std::str::FromStr;

use heptad_hl7::{Path, SegmentName};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::Draft;
use super::values::PathList;
use super::{Cause, Edit};
use crate::compiler::Compiler;
use crate::view::Focus;
use crate::written::{OneOrMore, Text};
use crate::{Parsed, Paths, traps};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Replace {
    /// Where to look.
    path: Parsed<Path>,
    /// The regular expression to find.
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
pub(super) struct Trim(PathList);

impl Edit for Trim {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        self.0.0.iter().try_for_each(|path| draft.change_all(path, |text| Ok(text.trim().to_owned())))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(self.0.0.clone())
    }
}

/// `all`, a segment's name, a path or a range.
#[derive(Debug, Clone)]
enum Extent {
    All,
    Segments(SegmentName),
    Paths(Paths),
}

impl FromStr for Extent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "all" | "true" => Ok(Self::All),
            _ => text.parse().map(Self::Segments).or_else(|_| text.parse().map(Self::Paths)),
        }
    }
}

impl Extent {
    fn covers(&self, segment: SegmentName) -> bool {
        matches!(self, Self::All) || matches!(self, Self::Segments(name) if *name == segment)
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Ascii(OneOrMore<Parsed<Extent>>);

impl Edit for Ascii {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let outer = draft.focus;
        for segment in 0..draft.outline.segments.len() {
            let name = draft.outline.name(segment);
            if self.0.iter().any(|extent| extent.covers(name)) {
                draft.focus = Some(Focus { segment, repetition: None });
                let escape = draft.syntax.delimiters.escape;
                let fields = (1..).zip(draft.view().segment(segment).fields());
                let odd = fields
                    .filter(|(_, field)| field.raw().contains(|c: char| !c.is_ascii() || Some(c) == escape));
                let paths = Vec::from_iter(
                    odd.map(|(number, _)| Path::new(name, number)).filter(|path| !path.is_delimiters()),
                );
                paths.iter().try_for_each(|path| draft.change_all(path, |text| Ok(folded(text))))?;
            }
        }
        draft.focus = outer;
        let paths = self
            .0
            .iter()
            .flat_map(|extent| if let Extent::Paths(paths) = &extent.0 { &paths.0[..] } else { &[] });
        paths.into_iter().try_for_each(|path| draft.change_all(path, |text| Ok(folded(text))))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        let paths = self
            .0
            .iter()
            .map(|extent| if let Extent::Paths(paths) = &extent.0 { Some(paths.0.clone()) } else { None });
        paths.collect::<Option<Vec<_>>>().map(|all| all.concat())
    }
}

/// Letter by letter, so that the stand-ins for formatting stay. A Greek mu must not turn micrograms into milligrams.
pub(super) fn folded(text: &str) -> String {
    let mut ascii = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            'µ' | 'μ' => ascii.push('u'),
            '⁰' | '¹' | '²' | '³' | '⁴'..='⁹' if ascii.ends_with("10") => {
                ascii.extend(["^", deunicode::deunicode_char(character).unwrap_or("?")])
            }
            '¼' | '½' | '¾' if ascii.ends_with(|c: char| c.is_ascii_digit()) => {
                ascii.extend([" ", deunicode::deunicode_char(character).unwrap_or("?").trim()])
            }
            '\0'..='\x7F' | '\u{100000}'.. => ascii.push(character),
            _ => ascii += deunicode::deunicode_char(character).unwrap_or("?"),
        }
    }
    ascii
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct DropTrailingDelimiters(OneOrMore<Parsed<Extent>>);

impl Edit for DropTrailingDelimiters {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        for index in 0..draft.outline.segments.len() {
            let segment = draft.view().segment(index);
            if !self.0.iter().any(|extent| extent.covers(segment.name())) {
                continue;
            }
            let tidy = |(number, field): (usize, heptad_hl7::Part)| match Path::new(segment.name(), number) {
                path if path.is_delimiters() || segment.is_prose(number) => None,
                path => Some((path, draft.syntax.without_trailing_separators(field.raw())))
                    .filter(|(_, tidy)| tidy != field.raw()),
            };
            for (path, raw) in Vec::from_iter((1..).zip(segment.fields()).filter_map(tidy)) {
                draft.editor.set_raw_at(index, &path, &raw)?;
            }
            draft.editor.drop_empty_last_fields(index);
        }
        Ok(())
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(Vec::new())
    }

    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        if self.0.iter().any(|extent| matches!(extent.0, Extent::Paths(_))) {
            compiler.fault("give `all`, or the names of segments");
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    /// What to change.
    path: Parsed<Path>,
    /// The letter case that it gets.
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
    /// The value to fill up.
    path: Parsed<Path>,
    /// In characters. A longer value stays whole.
    width: u16,
    /// One character.
    with: Parsed<char>,
    /// Where to fill. Default: left.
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
    /// The value to cut.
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
