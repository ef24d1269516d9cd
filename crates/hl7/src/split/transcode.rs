//! Turns the UTF-16 stretches of a stream into UTF-8, and passes the rest on as it is.
//!
//! Files that were joined may differ, so the stream may change over at any file's start.

use encoding_rs::{Decoder, DecoderResult};

use super::BOM;
use crate::Charset;
use crate::raw::BROKEN_UTF_16;

/// How many bytes it takes to recognise a file's start.
const SIGNATURE: usize = 6;

pub(super) struct Transcoder {
    setting: Option<Charset>,
    started: bool,
    /// Set within UTF-16.
    decoder: Option<Decoder>,
    /// The last few bytes, which may begin a signature.
    pending: Vec<u8>,
    /// Where the output changes over, each place with whether UTF-16 follows.
    changes: Vec<(usize, bool)>,
}

impl Transcoder {
    pub fn new(setting: Option<Charset>) -> Self {
        Self { setting, started: false, decoder: None, pending: Vec::new(), changes: Vec::new() }
    }

    /// Whether the output at this offset came from UTF-16.
    pub fn was_wide(&self, offset: usize) -> bool {
        self.changes[..self.changes.partition_point(|(at, _)| *at <= offset)]
            .last()
            .is_some_and(|(_, is_wide)| *is_wide)
    }

    /// Call when the first `count` bytes have been taken from the output.
    pub fn drained(&mut self, count: usize) {
        let passed = self.changes.partition_point(|(at, _)| *at <= count);
        self.changes.drain(..passed.saturating_sub(1));
        self.changes.iter_mut().for_each(|(at, _)| *at = at.saturating_sub(count));
    }

    pub fn append(&mut self, chunk: &[u8], last: bool, output: &mut Vec<u8>) {
        let mut input = std::mem::take(&mut self.pending);
        input.extend_from_slice(chunk);
        if !self.started && (last || input.len() >= SIGNATURE) {
            self.started = true;
            let charset = Charset::of_bom(&input).or_else(|| unmarked_utf_16(&input)).or(self.setting);
            self.decoder = charset.and_then(Charset::wide_decoder);
            if self.decoder.is_some() {
                self.changes.push((output.len(), true));
                output.extend_from_slice(BOM);
            }
        }
        let mut rest = &input[..];
        while let Some((at, next)) = self.next_change(rest) {
            self.pass(&rest[..at], true, output);
            self.decoder = next.wide_decoder();
            self.changes.push((output.len(), self.decoder.is_some()));
            rest = &rest[at..];
        }
        // An even count keeps UTF-16 in step.
        let decided = if last { rest.len() } else { rest.len().saturating_sub(SIGNATURE) & !1 };
        self.pass(&rest[..decided], last, output);
        input.drain(..input.len() - rest.len() + decided);
        self.pending = input;
    }

    /// Where a file of another kind starts, and its kind.
    fn next_change(&self, bytes: &[u8]) -> Option<(usize, Charset)> {
        let signature = |at: usize| Some((at, starts_file(bytes[at..].first_chunk()?)?));
        match &self.decoder {
            None => memchr::memchr2_iter(0xFF, 0xFE, bytes).find_map(signature),
            Some(decoder) => {
                let mut starts = (0..bytes.len()).step_by(2).filter_map(signature);
                starts.find(|(_, charset)| charset.name() != decoder.encoding().name())
            }
        }
    }

    fn pass(&mut self, mut bytes: &[u8], ends_file: bool, output: &mut Vec<u8>) {
        let Some(decoder) = &mut self.decoder else { return output.extend_from_slice(bytes) };
        let mut decoded = [0; 4096];
        loop {
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut decoded, ends_file);
            output.extend_from_slice(&decoded[..written]);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => break,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => output.extend_from_slice(BROKEN_UTF_16),
            }
        }
    }
}

/// HL7 asks for no byte order mark, but a header's name in UTF-16 can be nothing else.
fn unmarked_utf_16(start: &[u8]) -> Option<Charset> {
    let (name, mark) = match *start {
        [a, 0, b, 0, c, 0, ..] => ([a, b, c], b"\xFF\xFE"),
        [0, a, 0, b, 0, c, ..] => ([a, b, c], b"\xFE\xFF"),
        _ => return None,
    };
    Charset::of_bom(mark).filter(|_| matches!(&name, b"MSH" | b"FHS" | b"BHS" | b"\x0BMS"))
}

/// UTF-16 shows by its mark and two ASCII characters. Any narrow set counts as UTF-8 here, and shows by a
/// mark or a header.
fn starts_file(bytes: &[u8; SIGNATURE]) -> Option<Charset> {
    match bytes {
        [0xFF, 0xFE, 1..0x80, 0, 1..0x80, 0] | [0xFE, 0xFF, 0, 1..0x80, 0, 1..0x80] => Charset::of_bom(bytes),
        [0xEF, 0xBB, 0xBF, 1..0x80, 1..0x80, 1..0x80] => Some(Charset::UTF_8),
        [b'M', b'S', b'H', b'|', b'^', b'~'] | [b'F' | b'B', b'H', b'S', b'|', b'^', b'~'] => {
            Some(Charset::UTF_8)
        }
        _ => None,
    }
}
