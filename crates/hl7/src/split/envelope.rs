//! What lies between messages: batch headers and trailers, titles, and segments that lost their MSH.

use std::collections::VecDeque;

use super::{Piece, Warning, marker};
use crate::{HeaderError, Unreadable, lines};

/// The counts that BTS and FTS are checked against.
#[derive(Default)]
pub(super) struct Envelope {
    messages: u64,
    batches: u64,
    in_batch: bool,
    open: bool,
    /// Whether a trailer has ended a batch, and whether the file has had anything but envelopes with right counts.
    has_closed: bool,
    has_content: bool,
}

impl Envelope {
    /// Whether a header has been seen, so that a trailer is to be expected.
    pub fn is_open(&self) -> bool {
        self.open
    }

    pub fn is_empty_batch(&self) -> bool {
        self.has_closed && !self.has_content
    }

    pub fn count_message(&mut self) {
        self.has_content = true;
        if !self.in_batch {
            self.start_batch();
        }
        self.messages += 1;
    }

    fn start_batch(&mut self) {
        (self.messages, self.in_batch) = (0, true);
        self.batches += 1;
    }

    /// Reads a region, which holds at most one envelope segment, at its start.
    pub fn read(&mut self, region: &[u8], pieces: &mut VecDeque<Piece>) {
        let Some(start) = region.iter().position(|byte| !lines::is_padding(*byte)) else { return };
        let mut rest = &region[start..];
        let first = lines::first(rest);
        if marker::of(first, b'|', true, true).is_some() || (self.open && is_trailer(first)) {
            let had_content = self.has_content;
            let warning = self.read_segment(first);
            (self.has_closed, self.has_content) =
                (first[1].eq_ignore_ascii_case(&b'T'), had_content || warning.is_some());
            pieces.extend(warning.map(Piece::Warning));
            rest = &rest[first.len()..];
        }
        let text = || {
            let all = rest.split(|byte| matches!(byte, b'\r' | b'\n'));
            all.filter(|line| !line.iter().copied().all(lines::is_padding))
        };
        self.has_content |= text().next().is_some() && self.open;
        if text().any(|line| marker::looks_like_segment(line.trim_ascii_start()) || holds_header(line)) {
            pieces.push_back(Piece::Unreadable(Unreadable {
                bytes: rest.to_vec(),
                error: HeaderError::Missing.into(),
            }));
        } else if let lines @ 1.. = text().count() {
            pieces.push_back(Piece::Warning(Warning::Text(lines)));
        }
    }

    fn read_segment(&mut self, line: &[u8]) -> Option<Warning> {
        let count = line.get(4..).unwrap_or_default().split(|byte| !byte.is_ascii_digit()).next();
        let declared = count.and_then(|digits| str::from_utf8(digits).ok()?.parse::<u64>().ok());
        match line[..3].to_ascii_uppercase().as_slice() {
            b"FHS" => *self = Self { open: true, ..Self::default() },
            b"BHS" => {
                self.open = true;
                self.start_batch();
            }
            b"BTS" => {
                self.in_batch = false;
                let found = std::mem::take(&mut self.messages);
                return declared
                    .filter(|count| *count != found)
                    .map(|declared| Warning::MessageCount { declared, found });
            }
            _ => {
                let found = std::mem::take(self).batches;
                return declared
                    .filter(|count| *count != found)
                    .map(|declared| Warning::BatchCount { declared, found });
            }
        }
        None
    }
}

fn is_trailer(line: &[u8]) -> bool {
    matches!(line, [b'B' | b'F', b'T', b'S', separator, ..] if separator.is_ascii_punctuation())
}

/// A header behind other text on its line must not pass for a title.
fn holds_header(line: &[u8]) -> bool {
    memchr::memmem::find(line, b"MSH|^").is_some()
}
