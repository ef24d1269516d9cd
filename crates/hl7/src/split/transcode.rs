//! Turns a UTF-16 stream into UTF-8, and passes any other on as it is.

use encoding_rs::{Decoder, DecoderResult};

use crate::Charset;

pub(super) enum Transcoder {
    /// Waiting for enough bytes to tell whether they are a byte order mark.
    Undecided {
        setting: Option<Charset>,
        start: Vec<u8>,
    },
    Passing,
    Decoding(Decoder),
}

/// Stands for a broken UTF-16 character. No UTF-8 holds it, so it rejects its message and no other.
const MISFIT: u8 = 0xFF;

impl Transcoder {
    pub fn new(setting: Option<Charset>) -> Self {
        Self::Undecided { setting, start: Vec::new() }
    }

    pub fn is_transcoding(&self) -> bool {
        matches!(self, Self::Decoding(_))
    }

    pub fn append(&mut self, mut chunk: &[u8], last: bool, output: &mut Vec<u8>) {
        match self {
            Self::Passing => output.extend_from_slice(chunk),
            Self::Undecided { setting, start } => {
                let (wanted, rest) = chunk.split_at(chunk.len().min(3 - start.len()));
                start.extend_from_slice(wanted);
                if start.len() == 3 || last {
                    let start = std::mem::take(start);
                    let decoder = Charset::of_bom(&start).or(*setting).and_then(Charset::wide_decoder);
                    *self = decoder.map_or(Self::Passing, Self::Decoding);
                    self.append(&start, false, output);
                    self.append(rest, last, output);
                }
            }
            Self::Decoding(decoder) => {
                let mut decoded = [0; 4096];
                loop {
                    let (result, read, written) =
                        decoder.decode_to_utf8_without_replacement(chunk, &mut decoded, last);
                    output.extend_from_slice(&decoded[..written]);
                    chunk = &chunk[read..];
                    match result {
                        DecoderResult::InputEmpty => break,
                        DecoderResult::OutputFull => {}
                        DecoderResult::Malformed(..) => output.push(MISFIT),
                    }
                }
            }
        }
    }
}
