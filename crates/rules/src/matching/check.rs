//! What a path's values are tested for.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use heptad_hl7::Path;
use regex::Regex;

use super::loose::{loose, loses_meaning};
use super::ranges::{Dates, Numbers, compare};
use crate::compiler::Compiler;
use crate::lookup::Table;
use crate::reading::Reading;
use crate::traps;
use crate::view::View;

/// A value in a message.
pub(super) struct Seen<'v> {
    text: Cow<'v, str>,
    loose: OnceCell<String>,
}

impl<'v> Seen<'v> {
    pub fn new(text: Cow<'v, str>) -> Self {
        Self { text, loose: OnceCell::new() }
    }
}

/// A test of all the values at a path.
#[derive(Debug, Clone)]
pub(super) enum Check {
    AnyPasses(Test),
    /// Some value stands so to the first value of another path.
    Compares(Ordering, Reading),
    Not(Box<Check>),
    All(Vec<Check>),
}

/// A test of one value.
#[derive(Debug, Clone)]
pub(super) enum Test {
    Equals { typed: Vec<String>, loose: Vec<String> },
    Blank,
    Present,
    Exact(Vec<String>),
    Prefix(Vec<String>),
    Contains(Vec<String>),
    Regex(Vec<Regex>),
    Number(Numbers),
    Date(Dates),
    In { name: String, table: Arc<Table> },
}

impl Check {
    pub fn holds(&self, values: &[Seen], view: View) -> bool {
        match self {
            Self::AnyPasses(test) => values.iter().any(|value| test.passes(value)),
            Self::Compares(Ordering::Equal, other) => {
                let other = other.first(view);
                values.iter().any(|value| value.text == other)
            }
            Self::Compares(order, other) => {
                let other = other.first(view);
                values.iter().any(|value| compare(&value.text, &other) == Some(*order))
            }
            Self::Not(opposite) => !opposite.holds(values, view),
            Self::All(checks) => checks.iter().all(|check| check.holds(values, view)),
        }
    }

    /// The traps that it warns of are those of an HL7 `path`.
    pub fn compile(&mut self, path: Option<&Path>, compiler: &mut Compiler) {
        match self {
            Self::AnyPasses(Test::In { name, table }) => {
                *table = compiler.at("in", |compiler| compiler.table(name));
                compiler.warn_of(path.and_then(|path| table.trap_in_keys(path)));
            }
            Self::AnyPasses(Test::Equals { typed, .. }) => {
                // No two HL7 versions differ by their points alone.
                let is_version = path.is_some_and(|path| path.segment == "MSH" && path.field == 12);
                for value in typed.iter().filter(|value| loses_meaning(value) && !is_version) {
                    let read_as = loose(value);
                    compiler.warn(format!(
                        "`{value}` also matches `{read_as}`, since signs and points are ignored; \
                         write `{{ exact: \"{value}\" }}` if they count"
                    ));
                }
                compiler.warn_of(typed.iter().filter_map(|value| traps::in_compared(value, path?, true)));
            }
            Self::AnyPasses(Test::Exact(typed) | Test::Prefix(typed) | Test::Contains(typed)) => {
                compiler.warn_of(typed.iter().filter_map(|value| traps::in_compared(value, path?, false)));
            }
            Self::AnyPasses(Test::Regex(patterns)) => {
                compiler.warn_of(
                    patterns.iter().filter_map(|pattern| traps::in_pattern(pattern.as_str(), path?)),
                );
            }
            Self::AnyPasses(_) | Self::Compares(..) => {}
            Self::Not(opposite) => compiler.at("not", |compiler| opposite.compile(path, compiler)),
            Self::All(checks) => checks.iter_mut().for_each(|check| check.compile(path, compiler)),
        }
    }
}

impl Test {
    /// The test that a plain value, or a list of them, stands for.
    pub fn equals(typed: Vec<String>) -> Result<Self, String> {
        match typed.as_slice() {
            [] => return Err("an empty list matches nothing; write '' to test for blank".to_owned()),
            [only] if only.is_empty() => return Ok(Self::Blank),
            _ => {}
        }
        if typed.iter().any(String::is_empty) {
            return Err("'' tests for blank and must be the only value; use `any` to allow others".to_owned());
        }
        if let Some(value) = typed.iter().find(|value| loose(value).is_empty()) {
            return Err(format!(
                "`{value}` has no letter or digit, and all else is ignored; write `{{ exact: \"{value}\" }}`"
            ));
        }
        Ok(Self::Equals { loose: typed.iter().map(|value| loose(value)).collect(), typed })
    }

    fn passes(&self, value: &Seen) -> bool {
        let text = value.text.as_ref();
        match self {
            Self::Equals { loose: wanted, .. } => wanted.contains(value.loose.get_or_init(|| loose(text))),
            Self::Blank => text.trim().is_empty(),
            Self::Present => !text.trim().is_empty(),
            Self::Exact(wanted) => wanted.iter().any(|wanted| wanted == text),
            Self::Prefix(wanted) => wanted.iter().any(|wanted| text.starts_with(wanted)),
            Self::Contains(wanted) => wanted.iter().any(|wanted| text.contains(wanted)),
            Self::Regex(patterns) => patterns.iter().any(|pattern| pattern.is_match(text)),
            Self::Number(range) => range.contains(text),
            Self::Date(range) => range.contains(text),
            Self::In { table, .. } => table.get(text).is_some(),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AnyPasses(test) => test.fmt(f),
            Self::Compares(Ordering::Equal, other) => write!(f, "same_as {other}"),
            Self::Compares(Ordering::Greater, other) => write!(f, "greater_than {other}"),
            Self::Compares(Ordering::Less, other) => write!(f, "less_than {other}"),
            Self::Not(opposite) => write!(f, "not {opposite}"),
            Self::All(checks) => {
                write!(f, "({})", checks.iter().map(Self::to_string).collect::<Vec<_>>().join(" and "))
            }
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Equals { typed, .. } => f.write_str(&list(typed)),
            Self::Blank => f.write_str("blank"),
            Self::Present => f.write_str("present"),
            Self::Exact(wanted) => write!(f, "exact {}", list(wanted)),
            Self::Prefix(wanted) => write!(f, "prefix {}", list(wanted)),
            Self::Contains(wanted) => write!(f, "contains {}", list(wanted)),
            Self::Regex(patterns) => write!(f, "regex {}", list(patterns)),
            Self::Number(range) => write!(f, "number {range}"),
            Self::Date(range) => write!(f, "date {range}"),
            Self::In { name, .. } => write!(f, "in {name}"),
        }
    }
}

pub(super) fn list(items: &[impl ToString]) -> String {
    match items {
        [only] => only.to_string(),
        _ => format!("[{}]", items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
    }
}
