//! A parsed message.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use crate::escape::Syntax;
use crate::{Charset, Delimiters, Editor, HeaderError, Part, Path, Segment, SegmentName, lines, segment};

/// One message, borrowing its text. Parsing finds the segments; fields are split when they are read.
///
/// A line that does not start with a segment's name is *stray*: it stays in the text, and holds no values.
#[derive(Debug, Clone)]
pub struct Message<'a> {
    pub(crate) text: &'a str,
    pub(crate) syntax: Syntax,
    /// Never empty: MSH comes first.
    pub(crate) spans: Vec<(SegmentName, Range<usize>)>,
    /// Where the last line's content ends.
    pub(crate) end: usize,
    stray_lines: usize,
}

impl<'a> Message<'a> {
    /// Parses a message that was sent in UTF-8. Only a broken MSH-1 or MSH-2 fails.
    pub fn parse(text: &'a str) -> Result<Self, HeaderError> {
        Self::parse_in(text, Charset::UTF_8)
    }

    /// Parses a message that was decoded from `charset`, which the bytes of its `\Xhh\` escapes are in.
    pub fn parse_in(text: &'a str, charset: Charset) -> Result<Self, HeaderError> {
        let delimiters = Delimiters::declared_by(&text[..lines::first(text.as_bytes()).len()])?;
        let mut spans = Vec::with_capacity(16);
        let (mut end, mut stray_lines) = (0, 0);
        for line in lines::ranges(text.as_bytes()) {
            end = line.end;
            let unindented = text[line.clone()].trim_start_matches([' ', '\t']);
            match segment::name_of(unindented, &delimiters) {
                Some(name) => spans.push((name, line.end - unindented.len()..line.end)),
                None => stray_lines += 1,
            }
        }
        if spans.first().is_none_or(|(name, _)| *name != SegmentName::MSH) {
            return Err(HeaderError::CutShort);
        }
        Ok(Self { text, syntax: Syntax { delimiters, charset }, spans, end, stray_lines })
    }

    /// The text that was parsed, unchanged.
    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// As MSH-1 and MSH-2 declare them.
    pub fn delimiters(&self) -> &Delimiters {
        &self.syntax.delimiters
    }

    /// What the bytes of its `\Xhh\` escapes are in.
    pub fn charset(&self) -> Charset {
        self.syntax.charset
    }

    /// The MSH segment.
    pub fn header(&self) -> Segment<'a> {
        self.view(&self.spans[0])
    }

    /// In order, MSH first.
    pub fn segments(&self) -> impl ExactSizeIterator<Item = Segment<'a>> + DoubleEndedIterator {
        self.spans.iter().map(|span| self.view(span))
    }

    /// In order.
    pub fn segments_named(&self, name: SegmentName) -> impl Iterator<Item = Segment<'a>> {
        self.spans.iter().filter(move |span| span.0 == name).map(|span| self.view(span))
    }

    /// How many lines are neither blank nor a segment, which deserves a warning.
    pub fn stray_lines(&self) -> usize {
        self.stray_lines
    }

    /// Whether it has a `\Cxxyy\` or `\Mxxyyzz\` escape, after which the bytes are in another character set.
    pub fn switches_charset(&self) -> bool {
        let Some(escape) = self.delimiters().escape else { return false };
        self.text
            .match_indices(escape)
            .filter_map(|(at, _)| self.delimiters().sequence(&self.text[at..]))
            .any(|(body, _)| {
                let is_switch = matches!(body.as_bytes(), [b'C', b'2', _, _, _] | [b'M', b'2', _, _, _, ..]);
                is_switch && body[1..].bytes().all(|byte| byte.is_ascii_hexdigit())
            })
    }

    /// The decoded value at `path`, empty when absent. Whatever the path leaves out is taken as 1.
    pub fn get(&self, path: &Path) -> Cow<'a, str> {
        self.part(path).map(|part| part.value()).unwrap_or_default()
    }

    /// The whole of what `path` names, or `None` without such a segment.
    pub fn part(&self, path: &Path) -> Option<Part<'a>> {
        self.occurrences(path).next().map(|segment| segment.part(path))
    }

    /// The decoded value in every occurrence and repetition that `path` leaves open, empty ones included.
    pub fn get_all(&self, path: &Path) -> impl Iterator<Item = Cow<'a, str>> {
        self.occurrences(path).flat_map(|segment| segment.parts(path)).map(|part| part.value())
    }

    /// Starts a changed copy. What is not edited stays as it is.
    pub fn edit(&self) -> Editor<'a> {
        Editor::new(self)
    }

    fn occurrences(&self, path: &Path) -> impl Iterator<Item = Segment<'a>> {
        let (skip, take) =
            path.occurrence.map_or((0, usize::MAX), |occurrence| (occurrence.wrapping_sub(1), 1));
        self.segments_named(path.segment).skip(skip).take(take)
    }

    pub(crate) fn view(&self, (name, span): &(SegmentName, Range<usize>)) -> Segment<'a> {
        Segment::new(*name, &self.text[span.clone()], self.syntax)
    }
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "MSH|^~\\&|LAB||||||ORU^R01|7|P|2.5 \rPID|1||1^^^A&B~2||TEST^PATIENT||\"\"\r\
                        OBX|1||||a\\T\\b~c\rwrapped text|F\robx|2\r";

    #[test]
    fn paths_read_decoded_values() {
        let message = Message::parse(TEXT).unwrap();
        for (path, value) in [
            ("MSH-1", "|"),
            ("MSH-2", "^~\\&"),
            ("MSH-3", "LAB"),
            ("MSH-9", "ORU"),
            ("MSH-9.2", "R01"),
            ("MSH-12", "2.5"),
            ("PID-3.4", "A"),
            ("PID-3.4.2", "B"),
            ("PID-3[2]", "2"),
            ("PID-3[3]", ""),
            ("PID-7", "\"\""),
            ("OBX-5", "a&b"),
            ("OBX[2]-1", "2"),
            ("ZZZ-1", ""),
        ] {
            assert_eq!(message.get(&path.parse().unwrap()), value, "{path}");
        }
    }

    #[test]
    fn open_paths_reach_every_occurrence_and_repetition() {
        let message = Message::parse(TEXT).unwrap();
        let all = |path: &str| message.get_all(&path.parse().unwrap()).collect::<Vec<_>>();
        assert_eq!(all("OBX-5"), ["a&b", "c", ""]);
        assert_eq!(all("OBX[1]-5[2]"), ["c"]);
        assert_eq!(all("PID-3.4.2"), ["B", ""]);
        assert!(all("ZZZ-1").is_empty());
    }

    #[test]
    fn a_stray_line_is_kept_and_counted_but_is_no_segment() {
        let message = Message::parse(TEXT).unwrap();
        assert_eq!((message.segments().len(), message.stray_lines()), (4, 1));
        assert_eq!(message.edit().to_string(), TEXT);
    }
}
