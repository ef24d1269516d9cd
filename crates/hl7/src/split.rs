//! Cuts a stream of bytes into messages, in one pass and in the memory of one message.

mod envelope;
mod marker;
mod packed;
mod transcode;

use std::collections::VecDeque;

use self::envelope::Envelope;
use self::marker::Marker;
use self::transcode::Transcoder;
use crate::raw::Mark;
use crate::{RawMessage, ReadError, ReadOptions, Unreadable, lines};

/// What a file holds, in its order. The same bytes give the same pieces, however they were chunked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    /// One that can be parsed.
    Message(RawMessage),
    /// What should have been a message.
    Unreadable(Unreadable),
    /// About what came just before it.
    Warning(Warning),
}

/// Something odd that costs no message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Warning {
    /// BTS-1 is wrong.
    #[error("BTS-1 counts {declared} messages, but the batch holds {found}")]
    MessageCount {
        /// What the trailer says.
        declared: u64,
        /// What came.
        found: u64,
    },
    /// FTS-1 is wrong.
    #[error("FTS-1 counts {declared} batches, but the file holds {found}")]
    BatchCount {
        /// What the trailer says.
        declared: u64,
        /// What came.
        found: u64,
    },
    /// Text that is no message, such as a title, was passed over.
    #[error("skipped {0} line(s) of text outside any message")]
    Text(usize),
    /// The CSV row at this line has fewer cells than there are headings.
    #[error("line {0} has fewer cells than there are headings; the last ones are taken as blank")]
    ShortRow(usize),
}

/// All the pieces of a file or frame that is in memory.
pub fn split(bytes: &[u8], options: ReadOptions) -> Vec<Piece> {
    let mut splitter = Splitter::new(options);
    splitter.push(bytes);
    splitter.finish();
    splitter.pieces.into()
}

/// As [`Splitter::is_empty_batch`], for a file or frame that is in memory.
pub fn is_empty_batch(bytes: &[u8]) -> bool {
    let mut splitter = Splitter::new(ReadOptions::default());
    splitter.push(bytes);
    splitter.finish();
    splitter.is_empty_batch()
}

/// Takes a file chunk by chunk: [`push`](Self::push) one, [`pop`](Self::pop) the pieces that it
/// completed, and after the last one [`finish`](Self::finish) and pop the rest.
pub struct Splitter {
    options: ReadOptions,
    opening: Opening,
    transcoder: Transcoder,
    buffer: Vec<u8>,
    /// Where the open region starts in the buffer, and how far that has been looked at.
    start: usize,
    scanned: usize,
    region: Region,
    edge: Edge,
    mark: Mark,
    envelope: Envelope,
    pieces: VecDeque<Piece>,
}

/// What the first bytes have shown the file to be.
enum Opening {
    /// They are still being gathered.
    Unknown(Vec<u8>),
    Text,
    /// It was refused as a whole.
    Packed,
}

/// A message, or what lies between two.
#[derive(Default)]
struct Region {
    /// A message's field separator; `None` between messages.
    separator: Option<u8>,
    past_first_line: bool,
    lf_ends_segments: bool,
    /// The start of a region that outgrew the limit. The rest is dropped as it comes.
    oversize: Option<Vec<u8>>,
}

/// What came last, padding aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    Text,
    /// A break that may be data, so only an unmistakable header or trailer counts after it.
    Soft,
    SegmentEnd,
}

const BOM: &[u8] = b"\xEF\xBB\xBF";
const FRAME_START: u8 = 0x0B;
const FRAME_END: u8 = 0x1C;
/// Every decision is made on at most this many bytes.
const LOOKAHEAD: usize = 40;
/// How much is kept of a message that is too large.
const OVERSIZE_KEPT: usize = 4096;
/// Room for line ends, padding and blank lines, which do not count toward a message's size.
const SLACK: usize = 4096;

impl Splitter {
    /// At the start of a file or a frame.
    pub fn new(options: ReadOptions) -> Self {
        Self {
            options,
            opening: Opening::Unknown(Vec::new()),
            transcoder: Transcoder::new(options.charset),
            buffer: Vec::new(),
            start: 0,
            scanned: 0,
            region: Region::default(),
            edge: Edge::SegmentEnd,
            mark: Mark::None,
            envelope: Envelope::default(),
            pieces: VecDeque::new(),
        }
    }

    /// Takes the next bytes, cut anywhere.
    pub fn push(&mut self, mut chunk: &[u8]) {
        if let Opening::Unknown(start) = &mut self.opening {
            let (more, rest) = chunk.split_at(chunk.len().min(packed::SIGNATURE_BYTES - start.len()));
            start.extend_from_slice(more);
            chunk = rest;
            if start.len() == packed::SIGNATURE_BYTES {
                self.open();
            }
        }
        if matches!(self.opening, Opening::Text) {
            self.push_text(chunk);
        }
    }

    /// Refuses an archive, in which some messages might lie readable and others not.
    fn open(&mut self) {
        let Opening::Unknown(start) = &mut self.opening else { return };
        let start = std::mem::take(start);
        if let Some(kind) = packed::kind(&start) {
            self.opening = Opening::Packed;
            self.pieces.push_back(Piece::Unreadable(Unreadable::partial(&start, ReadError::Packed(kind))));
        } else {
            self.opening = Opening::Text;
            self.push_text(&start);
        }
    }

    fn push_text(&mut self, chunk: &[u8]) {
        self.transcoder.append(chunk, false, &mut self.buffer);
        self.scan(self.buffer.len().saturating_sub(LOOKAHEAD));
        self.drop_oversize();
        self.buffer.drain(..self.start);
        self.transcoder.drained(self.start);
        self.scanned -= std::mem::take(&mut self.start);
    }

    /// Ends the input, and with it the last message.
    pub fn finish(&mut self) {
        self.open();
        self.transcoder.append(&[], true, &mut self.buffer);
        self.scan(self.buffer.len());
        self.cut(0);
    }

    /// Whether all so far is a whole batch that says that it has no messages, and has none.
    pub fn is_empty_batch(&self) -> bool {
        self.envelope.is_empty_batch()
    }

    /// The next piece that is complete.
    pub fn pop(&mut self) -> Option<Piece> {
        self.pieces.pop_front()
    }

    fn scan(&mut self, until: usize) {
        while self.scanned < until {
            let ahead = &self.buffer[self.scanned..self.buffer.len().min(self.scanned + LOOKAHEAD)];
            match ahead {
                [b'\r', rest @ ..] => {
                    self.region.lf_ends_segments |= rest.starts_with(b"\n");
                    self.pass_break(Edge::SegmentEnd);
                }
                [b'\n', ..] => {
                    self.region.lf_ends_segments |=
                        !self.region.past_first_line || self.region.separator.is_none();
                    self.pass_break(if self.region.lf_ends_segments { Edge::SegmentEnd } else { Edge::Soft });
                }
                [FRAME_START, ..] => {
                    self.edge = self.edge.max(Edge::Soft);
                    self.scanned += 1;
                }
                [FRAME_END, rest @ ..] if self.edge == Edge::SegmentEnd || marker::ends_frame(rest) => {
                    self.cut(1)
                }
                _ if ahead.strip_prefix(BOM).is_some_and(|rest| self.starts_file(rest)) => {
                    self.cut(BOM.len());
                    self.mark = Mark::Own;
                }
                [byte, ..] if self.edge != Edge::Text && lines::is_padding(*byte) => self.scanned += 1,
                _ => {
                    if self.edge != Edge::Text {
                        self.start_line(self.marker(ahead, self.edge));
                    }
                    let rest = &self.buffer[self.scanned + 1..until];
                    self.scanned += 1 + next_break(rest);
                }
            }
        }
    }

    fn pass_break(&mut self, edge: Edge) {
        self.region.past_first_line = true;
        self.edge = self.edge.max(edge);
        self.scanned += 1;
    }

    fn marker(&self, line: &[u8], edge: Edge) -> Option<Marker> {
        let separator = self.region.separator.unwrap_or(b'|');
        marker::of(line, separator, edge == Edge::SegmentEnd, self.envelope.is_open())
    }

    /// Whether a byte order mark before `rest` starts a file, and is not a character of a value.
    fn starts_file(&self, rest: &[u8]) -> bool {
        self.region.separator.is_none()
            || self.marker(rest, self.edge).is_some()
            || (self.edge == Edge::SegmentEnd && !marker::looks_like_segment(rest))
    }

    fn start_line(&mut self, marker: Option<Marker>) {
        match marker {
            Some(Marker::Message { separator }) => {
                self.cut(0);
                self.region.separator = Some(separator);
            }
            Some(Marker::Envelope) => self.cut(0),
            None => {}
        }
        self.edge = Edge::Text;
    }

    /// The most that a region may hold before its line ends are made normal.
    fn max_region(&self) -> usize {
        self.options.max_bytes.saturating_add(self.options.max_bytes / 8).saturating_add(SLACK)
    }

    fn drop_oversize(&mut self) {
        if self.region.oversize.is_some() || self.scanned - self.start > self.max_region() {
            let open = &self.buffer[self.start..];
            self.region.oversize.get_or_insert_with(|| open[..OVERSIZE_KEPT].to_vec());
            self.start = self.scanned;
        }
    }

    /// Ends the open region where the scan stands, and opens the next one `skip` bytes on.
    fn cut(&mut self, skip: usize) {
        self.drop_oversize();
        let region = std::mem::take(&mut self.region);
        let bytes = &self.buffer[self.start..self.scanned];
        if let Some(start) = region.oversize {
            self.pieces.push_back(self.too_large(&start));
        } else if region.separator.is_some() {
            let piece = self.read(lines::normalise(bytes));
            self.pieces.push_back(match piece {
                Piece::Message(message) if self.transcoder.was_wide(self.start) => {
                    Piece::Message(message.declaring_utf_8())
                }
                other => other,
            });
        } else {
            self.envelope.read(bytes, &mut self.pieces);
        }
        if region.separator.is_some() {
            self.envelope.count_message();
            if self.mark == Mark::Own {
                self.mark = Mark::Earlier;
            }
        }
        self.scanned += skip;
        self.start = self.scanned;
        self.edge = Edge::SegmentEnd;
    }

    fn read(&self, bytes: Vec<u8>) -> Piece {
        if bytes.len() > self.options.max_bytes {
            return self.too_large(&bytes[..bytes.len().min(OVERSIZE_KEPT)]);
        }
        RawMessage::read(bytes, self.mark, &self.options).map_or_else(Piece::Unreadable, Piece::Message)
    }

    fn too_large(&self, start: &[u8]) -> Piece {
        Piece::Unreadable(Unreadable::partial(start, ReadError::TooLarge(self.options.max_bytes)))
    }
}

/// How many bytes come before the next one that may end a line or a message.
fn next_break(bytes: &[u8]) -> usize {
    // Searching in windows keeps the pass linear when one kind of break is rare and the other is not.
    let window = &bytes[..bytes.len().min(512)];
    let line = &window[..memchr::memchr2(b'\r', b'\n', window).unwrap_or(window.len())];
    memchr::memchr3(FRAME_START, FRAME_END, BOM[0], line).unwrap_or(line.len())
}

#[cfg(test)]
mod tests;
