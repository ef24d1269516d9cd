//! Changes to a message that leave every other byte as it was.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use crate::escape::Syntax;
use crate::segment::{self, Level};
use crate::{Delimiters, Message, Part, Path, Segment, SegmentName, SegmentPath};

/// A message being changed. `to_string` gives the result.
///
/// An `index` counts the segments as they now stand, from 0 for MSH, which always stays first.
#[derive(Debug, Clone)]
pub struct Editor<'a> {
    syntax: Syntax,
    lines: Vec<Line<'a>>,
}

#[derive(Debug, Clone)]
struct Line<'a> {
    name: SegmentName,
    text: Cow<'a, str>,
    /// All up to the next segment: spaces, the line end, stray lines.
    after: &'a str,
    /// Only for the segment that came last: how the message ended, which may be with no CR.
    ending: Option<&'a str>,
}

/// Why an edit was not made. The message is then as it was.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    /// MSH-1 and MSH-2 cannot be set as values.
    #[error("MSH-1 and MSH-2 declare the delimiters, and cannot be changed")]
    Delimiters,
    /// MSH must stay, and stay first.
    #[error("a message has one MSH segment, which comes first")]
    Header,
    /// The message lacks this segment.
    #[error("the message has no {0} segment")]
    NoSegment(SegmentPath),
    /// The path needs a delimiter that MSH-2 leaves out.
    #[error("the change needs the message's {0}, and MSH-2 declares none")]
    Undeclared(&'static str),
    /// The new text has a delimiter that would end its part.
    #[error("the text holds a line end, or a delimiter that would spill out of its place")]
    Spills,
    /// The text is not one segment.
    #[error("a segment starts with its name and the field separator")]
    NotASegment,
    /// The segment goes on in lines that are no segments, which the edit would cut off.
    #[error("the {0} segment goes on in a line that is no segment, so the change would land inside a value")]
    Wrapped(SegmentName),
}

impl<'a> Editor<'a> {
    /// Drops the field separators at the end of the segment at `index`, unless it goes on in another line.
    pub fn drop_empty_last_fields(&mut self, index: usize) {
        let separator = self.syntax.delimiters.field;
        if let Some(line) = self
            .lines
            .get_mut(index)
            .filter(|line| line.text.ends_with(separator) && line.after.trim().is_empty())
        {
            let kept = line.text.trim_end_matches(separator);
            // A header needs the separator after MSH-2.
            if index > 0 || kept.matches(separator).count() > 1 {
                line.text = kept.to_owned().into();
            }
        }
    }
    pub(crate) fn new(message: &Message<'a>) -> Self {
        let next_starts = message.spans.iter().skip(1).map(|(_, span)| span.start).chain([message.end]);
        let lines =
            message.segments().zip(&message.spans).zip(next_starts).map(|((segment, (_, span)), next)| {
                Line {
                    name: segment.name,
                    text: segment.text.into(),
                    after: &message.text[span.start + segment.text.len()..next],
                    ending: (next == message.end).then(|| &message.text[next..]),
                }
            });
        Self { syntax: message.syntax, lines: lines.collect() }
    }

    /// The message's own.
    pub fn delimiters(&self) -> &Delimiters {
        &self.syntax.delimiters
    }

    /// As they now stand.
    pub fn segments(&self) -> impl ExactSizeIterator<Item = Segment<'_>> + DoubleEndedIterator {
        self.lines.iter().map(|line| Segment::new(line.name, &line.text, self.syntax))
    }

    /// By its index, from 0.
    pub fn segment(&self, index: usize) -> Option<Segment<'_>> {
        self.lines.get(index).map(|line| Segment::new(line.name, &line.text, self.syntax))
    }

    /// The index of a segment: of its first occurrence, unless the path gives another.
    pub fn index_of(&self, path: SegmentPath) -> Option<usize> {
        let mut named = self.lines.iter().enumerate().filter(|(_, line)| line.name == path.name);
        named.nth(path.occurrence.unwrap_or(1).checked_sub(1)?).map(|(index, _)| index)
    }

    /// As [`Message::get`], with the changes so far.
    pub fn get(&self, path: &Path) -> Cow<'_, str> {
        self.part(path).map(|part| part.value()).unwrap_or_default()
    }

    /// As [`Message::part`], with the changes so far.
    pub fn part(&self, path: &Path) -> Option<Part<'_>> {
        Some(self.segment(self.index_of(segment_of(path))?)?.part(path))
    }

    /// Replaces the whole of what `path` names with one value, escaped as needed. A missing segment is
    /// added at the end, if it is the next occurrence.
    pub fn set(&mut self, path: &Path, value: &str) -> Result<(), EditError> {
        self.set_raw(path, &self.syntax.delimiters.escape(value)?)
    }

    /// As [`Editor::set`], for text that is HL7 already: its escapes and lower-level separators count.
    pub fn set_raw(&mut self, path: &Path, raw: &str) -> Result<(), EditError> {
        if let Some(index) = self.index_of(segment_of(path)) {
            return self.set_raw_at(index, path, raw);
        }
        if raw.is_empty() {
            return Ok(());
        }
        let present = self.lines.iter().filter(|line| line.name == path.segment).count();
        if path.occurrence.unwrap_or(1) != present + 1 {
            return Err(EditError::NoSegment(segment_of(path)));
        }
        let mut text = Cow::Borrowed(path.segment.as_str());
        replace(&mut text, &self.syntax.delimiters, path, raw)?;
        self.insert_segment(self.lines.len(), &text)
    }

    /// As [`Editor::set_raw`] in the segment at `index`, whatever occurrence the path gives.
    pub fn set_raw_at(&mut self, index: usize, path: &Path, raw: &str) -> Result<(), EditError> {
        let line = self.lines.get_mut(index).filter(|line| line.name == path.segment);
        let line = line.ok_or(EditError::NoSegment(segment_of(path)))?;
        if !line.after.trim_ascii().is_empty() {
            let segment = Segment::new(line.name, &line.text, self.syntax);
            if path.field >= segment.fields().count() && segment.part(path).raw() != raw {
                return Err(EditError::Wrapped(line.name));
            }
        }
        replace(&mut line.text, &self.syntax.delimiters, path, raw)
    }

    /// Empties what `path` names. What is absent stays absent.
    pub fn clear(&mut self, path: &Path) -> Result<(), EditError> {
        self.set_raw(path, "")
    }

    /// Sets `path` in a new last repetition of its field.
    pub fn add_repetition(&mut self, path: &Path, value: &str) -> Result<(), EditError> {
        let field = self.part(&whole_field(path)).filter(|field| !field.is_empty());
        let present = field.map_or(0, |field| field.parts().count());
        self.set(&Path { repetition: Some(present + 1), ..*path }, value)
    }

    /// Drops the repetitions of `path`'s field for which `keep`, given each with its position, is false.
    pub fn retain_repetitions(
        &mut self,
        path: &Path,
        mut keep: impl FnMut(usize, Part<'_>) -> bool,
    ) -> Result<(), EditError> {
        let path = whole_field(path);
        let Some(field) = self.part(&path) else { return Ok(()) };
        let kept = (1..).zip(field.parts()).filter(|(position, repetition)| keep(*position, *repetition));
        let kept: Vec<_> = kept.map(|(_, repetition)| repetition.raw()).collect();
        let raw = kept.join(&self.syntax.delimiters.repetition.map(String::from).unwrap_or_default());
        self.set_raw(&path, &raw)
    }

    /// Puts a segment, written in the message's delimiters, at `index` or else at the end.
    pub fn insert_segment(&mut self, index: usize, raw: &str) -> Result<(), EditError> {
        let name = segment::name_of(raw, &self.syntax.delimiters).ok_or(EditError::NotASegment)?;
        if index == 0 || name == SegmentName::MSH {
            return Err(EditError::Header);
        }
        if raw.contains(['\r', '\x1C']) {
            return Err(EditError::Spills);
        }
        self.lines.insert(
            index.min(self.lines.len()),
            Line { name, text: raw.to_owned().into(), after: "\r", ending: None },
        );
        Ok(())
    }

    /// Drops the segments after MSH for which `keep`, given each with its index, is false.
    pub fn retain_segments(&mut self, mut keep: impl FnMut(usize, Segment<'_>) -> bool) {
        let mut next = 0;
        self.lines.retain(|line| {
            let index = next;
            next += 1;
            index == 0 || keep(index, Segment::new(line.name, &line.text, self.syntax))
        });
    }

    /// Sorts the segments after MSH by a key made from each and its index. Equal ones keep their order.
    pub fn sort_segments<K: Ord>(&mut self, mut key: impl FnMut(usize, Segment<'_>) -> K) {
        let keyed = (1..)
            .zip(self.lines.drain(1..))
            .map(|(index, line)| (key(index, Segment::new(line.name, &line.text, self.syntax)), line));
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_by(|(left, _), (right, _)| left.cmp(right));
        self.lines.extend(keyed.into_iter().map(|(_, line)| line));
    }
}

fn segment_of(path: &Path) -> SegmentPath {
    SegmentPath { name: path.segment, occurrence: path.occurrence }
}

fn whole_field(path: &Path) -> Path {
    Path { repetition: None, component: None, subcomponent: None, ..*path }
}

/// Puts `raw` at `path` in a segment's text, adding the separators that it takes to get there.
fn replace(
    text: &mut Cow<'_, str>,
    delimiters: &Delimiters,
    path: &Path,
    raw: &str,
) -> Result<(), EditError> {
    if path.is_delimiters() || path.field == 0 {
        return Err(EditError::Delimiters);
    }
    // A line feed is data only in a message whose MSH does not end at it.
    if raw.contains(['\r', '\x1C', delimiters.field])
        || (path.segment == SegmentName::MSH && raw.contains('\n'))
    {
        return Err(EditError::Spills);
    }
    let mut place = Place { span: 0..text.len(), missing: String::new() };
    // The name comes before the first separator, and in MSH that separator is itself field 1.
    place.narrow(text, delimiters.field, path.field + usize::from(path.segment != SegmentName::MSH));
    let mut level = Level::Field;
    for position in path.steps() {
        let (separator, inner) = level.inside(delimiters);
        match separator {
            Some(separator) if raw.contains(separator) => return Err(EditError::Spills),
            Some(separator) => place.narrow(text, separator, position),
            None if position == 1 => {}
            None if raw.is_empty() => return Ok(()),
            None if level == Level::Field => return Err(EditError::Undeclared("repetition separator")),
            None => return Err(EditError::Undeclared("subcomponent separator")),
        }
        level = inner;
    }
    if text[place.span.clone()] != *raw {
        text.to_mut().replace_range(place.span, &(place.missing + raw));
    }
    Ok(())
}

/// Where a part is, or would be after the `missing` separators.
struct Place {
    span: Range<usize>,
    missing: String,
}

impl Place {
    fn narrow(&mut self, text: &str, separator: char, position: usize) {
        for passed in 1..position {
            let Some(at) = text[self.span.clone()].find(separator) else {
                self.span.start = self.span.end;
                self.missing.extend(std::iter::repeat_n(separator, position - passed));
                return;
            };
            self.span.start += at + separator.len_utf8();
        }
        if let Some(length) = text[self.span.clone()].find(separator) {
            self.span.end = self.span.start + length;
        }
    }
}

impl fmt::Display for Editor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, line) in (1..).zip(&self.lines) {
            f.write_str(&line.text)?;
            f.write_str(line.after)?;
            if let Some(ending) = line.ending {
                f.write_str(if position == self.lines.len() { ending } else { "\r" })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
