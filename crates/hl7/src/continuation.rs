//! Segments that go on past their line: in ADD segments (2.10.2.1), or in lines that a sender wrapped.

use std::ops::Range;

use crate::{Message, SegmentName};

/// A segment together with the ADD segments that continue it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Continued<'a> {
    /// The index of its first line among the message's segments.
    pub index: usize,
    /// As one segment.
    pub whole: String,
    /// As it was sent, on several lines.
    pub sent: &'a str,
}

impl<'a> Message<'a> {
    /// Each segment that an ADD continues.
    pub fn continued(&self) -> Vec<Continued<'a>> {
        let mut found: Vec<Continued> = Vec::new();
        for index in (1..self.spans.len()).filter(|&index| self.continues(index)) {
            if !self.continues(index - 1) {
                let whole = self.text[self.spans[index - 1].1.clone()].to_owned();
                found.push(Continued { index: index - 1, whole, sent: "" });
            }
            if let Some(last) = found.last_mut() {
                let Range { start, end } = self.spans[index].1;
                last.whole += &self.text[start + "ADD".len() + self.delimiters().field.len_utf8()..end];
                last.sent = &self.text[self.spans[last.index].1.start..end];
            }
        }
        found
    }

    /// The text with each ADD joined to the segment before it, if there is any. Parse that to read values whole.
    pub fn joined(&self) -> Option<String> {
        let continued = Some(self.continued()).filter(|continued| !continued.is_empty())?;
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for Continued { index, whole, sent } in continued {
            let start = self.spans[index].1.start;
            text.extend([&self.text[copied..start], &whole]);
            copied = start + sent.len();
        }
        Some(text + &self.text[copied..])
    }

    /// Whether it is one of several messages that hold one between them (2.10.2.2).
    pub fn is_fragment(&self) -> bool {
        self.spans.iter().enumerate().any(|(index, span)| match span.0.as_str() {
            "ADD" => !self.continues(index),
            // Style I asks for the next page of a query's answer.
            "DSC" => self.view(span).field(2).raw() != "I",
            _ => false,
        })
    }

    /// The lines after a segment that are no segments, without the line end before and after them.
    pub fn wrapped_lines(&self, index: usize) -> &'a str {
        let next = self.spans.get(index + 1).map_or(self.end, |(_, span)| span.start);
        self.spans.get(index).map_or("", |(_, span)| self.text[span.end..next].trim_ascii())
    }

    /// A bare ADD says that the rest is in the next message, and there an ADD after the header has that rest.
    fn continues(&self, index: usize) -> bool {
        let (name, span) = &self.spans[index];
        if *name != "ADD" || !self.text[span.clone()].contains(self.delimiters().field) {
            return false;
        }
        let before = self.spans[index - 1].0;
        let follows_header = before == SegmentName::MSH || before == "SFT" || before == "UAC";
        self.wrapped_lines(index - 1).is_empty() && (!follows_header || self.header().field(14).is_empty())
    }
}

#[cfg(test)]
mod tests {
    use crate::Message;

    #[test]
    fn add_continues_the_segment_before_it_byte_for_byte() {
        let text = "MSH|^~\\&|A\rOBX|1|TX|||one \rADD|two\rADD||mg\rNTE|1\rADD||x\r";
        let message = Message::parse(text).unwrap();
        assert_eq!(message.joined().unwrap(), "MSH|^~\\&|A\rOBX|1|TX|||one two|mg\rNTE|1|x\r");
        assert!(!message.is_fragment());
        assert_eq!(Message::parse("MSH|^~\\&|A\rOBX|1\r").unwrap().joined(), None);
    }

    #[test]
    fn a_segment_that_goes_on_in_another_message_makes_a_fragment() {
        for text in ["MSH|^~\\&|A\rOBX|1|NM|||12\rADD\rDSC|7\r", "MSH|^~\\&|A|||||||||||7\rADD|5|mg\r"] {
            let message = Message::parse(text).unwrap();
            assert_eq!((message.joined(), message.is_fragment()), (None, true));
        }
    }
}
