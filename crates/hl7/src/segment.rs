//! Views of a segment and of its parts. They borrow the message's text, and split it only when asked.

use std::borrow::Cow;

use crate::escape::Syntax;
use crate::{Delimiters, Path, SegmentName};

/// One line of a message.
#[derive(Debug, Clone, Copy)]
pub struct Segment<'a> {
    pub(crate) name: SegmentName,
    /// From the name on, without the spaces at its end.
    pub(crate) text: &'a str,
    pub(crate) syntax: Syntax,
}

/// A field, a repetition, a component or a subcomponent. One that is absent is empty.
#[derive(Debug, Clone, Copy)]
pub struct Part<'a> {
    raw: &'a str,
    level: Level,
    syntax: Syntax,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Field,
    Repetition,
    Component,
    Subcomponent,
    /// MSH-1 and MSH-2, whose characters neither separate nor escape.
    Literal,
}

impl Level {
    /// The separator inside a part of this level, and the level of what it separates.
    pub(crate) fn inside(self, delimiters: &Delimiters) -> (Option<char>, Self) {
        match self {
            Self::Field => (delimiters.repetition, Self::Repetition),
            Self::Repetition => (Some(delimiters.component), Self::Component),
            Self::Component => (delimiters.subcomponent, Self::Subcomponent),
            Self::Subcomponent | Self::Literal => (None, self),
        }
    }
}

/// The name of the segment on `line`, if it is one.
pub(crate) fn name_of(line: &str, delimiters: &Delimiters) -> Option<SegmentName> {
    let (name, rest) = line.split_at_checked(3)?;
    // Without a separator, only upper case tells a segment from a word.
    let is_bare =
        || rest.bytes().all(|byte| byte == b' ') && !name.bytes().any(|byte| byte.is_ascii_lowercase());
    SegmentName::from_bytes(name.as_bytes()).filter(|_| rest.starts_with(delimiters.field) || is_bare())
}

impl<'a> Segment<'a> {
    pub(crate) fn new(name: SegmentName, line: &'a str, syntax: Syntax) -> Self {
        Self { name, text: line.trim_end_matches(' '), syntax }
    }

    /// Its first three letters.
    pub fn name(&self) -> SegmentName {
        self.name
    }

    /// The segment as sent, without its line end and the spaces before that.
    pub fn raw(&self) -> &'a str {
        self.text
    }

    /// Fields 1, 2, 3… In MSH, field 1 is the field separator itself.
    pub fn fields(&self) -> impl Iterator<Item = Part<'a>> + use<'a> {
        let Self { name, text, syntax } = *self;
        let separator = syntax.delimiters.field;
        let is_header = name == SegmentName::MSH;
        let first = text.get(3..3 + separator.len_utf8()).filter(|_| is_header);
        first.into_iter().chain(text.split(separator).skip(1)).enumerate().map(move |(index, raw)| Part {
            raw,
            level: if is_header && index < 2 { Level::Literal } else { Level::Field },
            syntax,
        })
    }

    /// Counted from 1, as HL7 does for MSH too. One that is absent is empty.
    pub fn field(&self, number: usize) -> Part<'a> {
        let absent = Part { raw: "", level: Level::Field, syntax: self.syntax };
        number.checked_sub(1).and_then(|index| self.fields().nth(index)).unwrap_or(absent)
    }

    /// What `path` names in this segment, whatever segment and occurrence the path gives.
    pub fn part(&self, path: &Path) -> Part<'a> {
        path.steps().fold(self.field(path.field), |part, position| part.part(position))
    }

    /// What `path` names in each repetition of its field, or in the one that it gives. Never nothing: an
    /// empty field has one empty repetition.
    pub fn parts(&self, path: &Path) -> impl Iterator<Item = Part<'a>> + use<'a> {
        let path = *path;
        let field = self.field(path.field);
        let chosen = path.repetition.map(|repetition| field.part(repetition));
        let every = chosen.is_none().then(|| field.parts()).into_iter().flatten();
        chosen.into_iter().chain(every).map(move |repetition| {
            path.steps().skip(1).fold(repetition, |part, position| part.part(position))
        })
    }
}

impl<'a> Part<'a> {
    /// The part as sent, with its separators and escape sequences.
    pub fn raw(&self) -> &'a str {
        self.raw
    }

    /// The explicit null is not empty.
    pub fn is_empty(&self) -> bool {
        self.raw.is_empty()
    }

    /// The parts one level down: a field's repetitions, a repetition's components, a component's
    /// subcomponents. There is always at least one.
    pub fn parts(&self) -> impl Iterator<Item = Part<'a>> + use<'a> {
        let Self { raw, level, syntax } = *self;
        let (separator, level) = level.inside(&syntax.delimiters);
        // No segment holds a CR, so it stands in for a separator that is not declared.
        raw.split(separator.unwrap_or('\r')).map(move |raw| Part { raw, level, syntax })
    }

    /// One of [`Part::parts`], counted from 1.
    pub fn part(&self, position: usize) -> Part<'a> {
        position.checked_sub(1).and_then(|index| self.parts().nth(index)).unwrap_or(Part { raw: "", ..*self })
    }

    /// The first subcomponent of the first component of the first repetition, decoded.
    pub fn value(&self) -> Cow<'a, str> {
        let mut part = *self;
        while !matches!(part.level, Level::Subcomponent | Level::Literal) {
            part = part.part(1);
        }
        part.decoded()
    }

    /// The whole part with its escape sequences decoded, and its separators left in place.
    pub fn decoded(&self) -> Cow<'a, str> {
        if self.level == Level::Literal { self.raw.into() } else { self.syntax.unescape(self.raw) }
    }
}
