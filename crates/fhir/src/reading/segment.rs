use heptad_hl7::Part;

use super::{Line, Reading, Value};
use crate::types::read;

/// A segment in its group. It may be absent, and then all its fields are empty.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub reading: &'a Reading<'a>,
    /// Counted from 0. Past the end for one that is absent.
    pub index: usize,
}

impl<'a> Segment<'a> {
    pub(super) fn at_index(reading: &'a Reading<'a>, index: usize) -> Self {
        Self { reading, index }
    }

    pub fn absent(reading: &'a Reading<'a>) -> Self {
        Self { reading, index: usize::MAX }
    }

    fn line(self) -> Option<&'a Line<'a>> {
        self.reading.lines.get(self.index)
    }

    pub fn exists(self) -> bool {
        self.line().is_some()
    }

    pub fn name(self) -> &'a str {
        self.line().map_or("", |line| line.name.as_str())
    }

    pub fn is(self, name: &str) -> bool {
        self.line().is_some_and(|line| line.name == name)
    }

    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// For the readers that the agents share.
    pub fn parsed(self) -> Option<heptad_hl7::Segment<'a>> {
        self.line().map(|line| line.segment)
    }

    /// With all its repetitions. Reading it does not count as using it.
    pub fn field(self, number: usize) -> Part<'a> {
        let own = self.line().and_then(|line| line.fields.get(number - 1));
        own.copied().unwrap_or(self.reading.nothing)
    }

    /// A field's first repetition.
    pub fn at(self, number: usize) -> Value<'a> {
        let field = self.field(number);
        Value::repetition(self.reading, if field.is_empty() { field } else { field.part(1) })
    }

    /// A field's repetitions that have a value.
    pub fn each(self, number: usize) -> impl Iterator<Item = Value<'a>> {
        let repetitions = Some(self.field(number))
            .filter(|field| !field.is_empty())
            .into_iter()
            .flat_map(|field| field.parts());
        repetitions.map(move |part| Value::repetition(self.reading, part)).filter(|value| value.is_filled())
    }

    /// The repetitions of several fields.
    pub fn each_of<const N: usize>(self, numbers: [usize; N]) -> impl Iterator<Item = Value<'a>> {
        numbers.into_iter().flat_map(move |number| self.each(number))
    }

    /// Uses the whole of a field as text, with a line for each repetition.
    pub fn lines(self, number: usize) -> String {
        self.reading.mark(self.field(number));
        read::lines(self.field(number))
    }

    pub fn children(self, name: &'static str) -> impl Iterator<Item = Self> {
        let children = self.line().into_iter().flat_map(|line| &line.children);
        children.map(move |&index| Self { index, ..self }).filter(move |child| child.is(name))
    }

    pub fn child(self, name: &'static str) -> Self {
        self.children(name).next().unwrap_or(Self::absent(self.reading))
    }

    pub fn parent(self) -> Self {
        Self { index: self.line().and_then(|line| line.parent).unwrap_or(usize::MAX), ..self }
    }

    /// The nearest segment above this one that has one of these names.
    pub fn ancestor(self, names: &[&str]) -> Self {
        let mut above = self.parent();
        while above.exists() && !names.contains(&above.name()) {
            above = above.parent();
        }
        above
    }

    /// The segments after this one, for as long as they have one of these names or are local.
    pub fn followers(self, names: &'static [&'static str]) -> impl Iterator<Item = Self> {
        let later = self.reading.segments(self.index.saturating_add(1)..self.reading.lines.len());
        later.take_while(move |next| names.contains(&next.name()) || next.name().starts_with('Z'))
    }

    /// NTE-3 of each note on it.
    pub fn notes(self) -> Vec<String> {
        self.children("NTE").map(|nte| nte.lines(3)).collect()
    }
}
