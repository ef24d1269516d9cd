use std::borrow::Cow;

use heptad_hl7::Part;
use serde_json::value::RawValue;

use super::Reading;
use crate::code_maps::{CodeMap, Row};
use crate::types::json::Json;
use crate::types::{self, Time, quantity};

/// A repetition, a component or a subcomponent.
///
/// Whatever gives its content marks it as used, and so does putting it into an `Object`. `peek` does not.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pub reading: &'a Reading<'a>,
    part: Part<'a>,
    is_repetition: bool,
    /// Whether it is known to have no separators, which saves looking for them.
    is_plain: bool,
}

/// Whether a part holds more than separators, blanks and the explicit null.
pub(crate) fn is_filled(part: Part) -> bool {
    let raw = part.raw().trim();
    if raw.starts_with(char::is_alphanumeric) {
        return true;
    }
    match raw {
        "" | "\"\"" => false,
        _ => {
            let mut leaves = part.parts().flat_map(|part| part.parts()).flat_map(|part| part.parts());
            leaves.any(|leaf| !matches!(leaf.raw().trim(), "" | "\"\""))
        }
    }
}

impl<'a> Value<'a> {
    pub(super) fn repetition(reading: &'a Reading<'a>, part: Part<'a>) -> Self {
        Self::new(reading, part, true)
    }

    fn new(reading: &'a Reading<'a>, part: Part<'a>, is_repetition: bool) -> Self {
        let is_plain = !part.raw().bytes().any(|byte| reading.may_separate(byte));
        Self { reading, part, is_repetition, is_plain }
    }

    /// A component, or a component's subcomponent.
    pub fn at(self, number: usize) -> Self {
        let part = match (self.is_plain, number) {
            (true, 1) => self.part,
            (true, _) => self.reading.nothing,
            _ if self.is_repetition && self.reading.lacks_component(self.part, number) => {
                self.reading.nothing
            }
            _ => return Self::new(self.reading, self.part.part(number), false),
        };
        Self { part, is_repetition: false, is_plain: true, ..self }
    }

    pub fn is_filled(self) -> bool {
        is_filled(self.part)
    }

    /// This, unless it is empty. Where the two are equal, using one is using both.
    pub fn or(self, other: Self) -> Self {
        if self.part.raw() == other.part.raw() {
            other.whole();
        }
        if self.is_filled() { self } else { other }
    }

    /// As it was sent, without using it.
    pub fn raw(self) -> &'a str {
        self.part.raw()
    }

    /// The part, without using it.
    pub fn part(self) -> Part<'a> {
        self.part
    }

    /// Uses all of it.
    pub fn whole(self) -> Part<'a> {
        self.reading.mark(self.part);
        self.part
    }

    /// Of a repetition the first component. An `&` that a sender did not escape is part of the text.
    fn first(self) -> Part<'a> {
        if self.is_repetition && !self.is_plain { self.part.part(1) } else { self.part }
    }

    /// The text, without using it.
    pub fn peek(self) -> Cow<'a, str> {
        if self.part.is_empty() { "".into() } else { cleaned(self.first()) }
    }

    /// The text in upper case, to decide by, without using it.
    pub fn upper(self) -> String {
        self.peek().to_uppercase()
    }

    /// Uses the text if `read` makes something of it.
    pub fn read<T>(self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let text = self.peek();
        let result = if text.is_empty() { None } else { read(&text) };
        result.inspect(|_| self.reading.mark(self.first()))
    }

    pub fn text(self) -> Cow<'a, str> {
        self.reading.mark(self.first());
        self.peek()
    }

    /// The whole as text, with any separators in it.
    pub fn prose(self) -> Cow<'a, str> {
        if self.is_filled() { cleaned(self.whole()) } else { "".into() }
    }

    pub fn mapped(self, map: &'static CodeMap) -> Option<&'static Row> {
        let row = self.at(1).read(|code| map.get(code))?;
        // The code's text and table say no more than the code.
        self.at(2).whole();
        self.at(3).whole();
        Some(row)
    }

    pub fn code(self, map: &'static CodeMap) -> Option<&'static str> {
        self.mapped(map).map(|row| row.code)
    }

    /// Table 0136.
    pub fn boolean(self) -> Option<bool> {
        self.read(|text| ["N", "Y"].iter().position(|code| text.eq_ignore_ascii_case(code))).map(|at| at == 1)
    }

    /// One that FHIR's integers can hold, and that is at least `least`.
    pub fn integer(self, least: i32) -> Option<i32> {
        self.read(|text| text.parse().ok().filter(|number| *number >= least))
    }

    /// With the digits that were sent.
    pub fn decimal(self) -> Option<Box<RawValue>> {
        self.read(|text| quantity::decimal(quantity::amount(text).filter(|amount| amount.0.is_empty())?.1))
    }

    pub fn time(self) -> Option<Time> {
        self.time_if(|_| true)
    }

    pub fn time_if(self, fits: impl FnOnce(&Time) -> bool) -> Option<Time> {
        self.at(1).at(1).read(|text| self.reading.time(text).filter(fits))
    }

    pub fn date(self) -> Option<String> {
        self.time().map(|time| time.date().to_owned())
    }
}

/// As its text.
impl Json for Value<'_> {
    fn is_plainly_empty(&self) -> bool {
        self.part.is_empty()
    }

    fn write(&self, json: &mut String) {
        self.text().write(json);
    }
}

/// Empty for the explicit null.
fn cleaned(part: Part) -> Cow<str> {
    let text = match part.decoded() {
        Cow::Borrowed(text) => types::cleaned(text),
        Cow::Owned(text) => types::cleaned(&text).into_owned().into(),
    };
    if text == "\"\"" { "".into() } else { text }
}
