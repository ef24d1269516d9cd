//! Turns what was read into receipts, by the settings of their source.

use std::fmt;
use std::sync::Arc;

use heptad_bus::{Bus, Lane, Subject, new_receipt};
use heptad_config::sources::{self, OrderKey};
use heptad_formats::{Document, Options, Splitter};
use heptad_hl7::{HeaderError, Message, Piece, RawMessage, ReadError, Unreadable, Warning};
use heptad_proto::ReceiptId;
use heptad_proto::v1::Receipt;
use heptad_rules::Refusal;
use xxhash_rust::xxh3::xxh3_64;

use crate::activity::Activity;

/// How much a splitter is given at a time.
pub const CHUNK_BYTES: usize = 64 << 10;
/// In one frame or call, all of whose receipts are in memory at once.
const MAX_MESSAGES: usize = 10_000;
const MAX_WARNINGS: usize = 8;

/// Takes what a listening source has read.
#[async_trait::async_trait]
pub trait Intake: Send + Sync {
    /// Waits until the broker has `arrivals` on disk, and counts them in `accepted` as it gets them. None is accepted
    /// before an earlier one, so a caller that gives up knows where its sender must start again.
    async fn accept(&self, source: &Source, arrivals: &[Arrival], accepted: &mut usize);

    fn activity(&self, source: &str) -> Arc<Activity>;

    fn bus(&self) -> &Bus;
}

/// A source's name, with its settings as they were at one moment.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub name: String,
    pub settings: sources::Source,
}

/// A receipt, and the lane of its source that it belongs in.
#[derive(Debug, Clone)]
pub struct Arrival {
    pub lane: u32,
    pub receipt: Receipt,
    /// Set by [`crate::screening`].
    pub refusal: Option<Refusal>,
}

/// A message, or what should have been one.
pub type Reading = Result<RawMessage, Unreadable>;

/// A message that was read, with the warnings that followed it.
pub struct Incoming {
    pub reading: Reading,
    pub warnings: Vec<String>,
}

impl Incoming {
    pub fn bytes(&self) -> &[u8] {
        self.reading.as_ref().map_or_else(|unreadable| &unreadable.bytes, |message| &message.bytes)
    }

    pub fn unreadable(bytes: &[u8], error: impl Into<ReadError>) -> Self {
        Unreadable { bytes: bytes.to_vec(), error: error.into() }.into()
    }
}

impl From<Unreadable> for Incoming {
    fn from(unreadable: Unreadable) -> Self {
        Self { reading: Err(unreadable), warnings: Vec::new() }
    }
}

/// Holds each message back until the next one comes, since a batch's wrong count follows its last message.
#[derive(Default)]
pub struct Annotator(Option<Incoming>);

impl Annotator {
    pub fn push(&mut self, piece: Piece, source: &Source) -> Option<Incoming> {
        let reading = match piece {
            Piece::Message(message) => Ok(message),
            Piece::Unreadable(unreadable) => Err(unreadable),
            // A title is no fault of any message.
            Piece::Warning(Warning::Text(_)) => return None,
            Piece::Warning(warning) => {
                tracing::warn!("source {source}: {warning}");
                if let Some(held) = self.0.as_mut().filter(|held| held.warnings.len() < MAX_WARNINGS) {
                    held.warnings.push(warning.to_string());
                }
                return None;
            }
        };
        self.0.replace(Incoming { reading, warnings: Vec::new() })
    }

    pub fn finish(&mut self) -> Option<Incoming> {
        self.0.take()
    }
}

impl Source {
    /// Whether it dials its sender, which only one replica may do.
    pub fn dials(&self) -> bool {
        self.settings.enabled && self.settings.mllp.as_ref().is_some_and(|mllp| mllp.connect.is_some())
    }

    /// The messages of a frame or a call. Never none.
    pub fn read(&self, content: &[u8], options: Options) -> Vec<Incoming> {
        let mut annotator = Annotator::default();
        let mut splitter = Splitter::new(options);
        let mut messages = Vec::new();
        for chunk in content.chunks(CHUNK_BYTES).map(Some).chain([None]) {
            match chunk {
                Some(chunk) => splitter.push(chunk),
                None => splitter.finish(),
            }
            messages.extend(
                std::iter::from_fn(|| splitter.pop()).filter_map(|piece| annotator.push(piece, self)),
            );
            if messages.len() >= MAX_MESSAGES {
                return vec![Incoming::unreadable(content, ReadError::TooManyMessages(MAX_MESSAGES))];
            }
        }
        messages
            .push(annotator.finish().unwrap_or_else(|| Incoming::unreadable(content, HeaderError::Missing)));
        messages
    }

    pub fn arrival(&self, id: ReceiptId, origin: &str, Incoming { reading, warnings }: Incoming) -> Arrival {
        let lane = reading.as_ref().map_or(0, |message| self.lane_of(message));
        let (body, charset, rejection) = match reading {
            Ok(RawMessage { bytes, charset }) => (bytes, charset, None),
            Err(Unreadable { bytes, error }) => {
                (bytes, self.settings.charset.unwrap_or_default(), Some(error.to_string()))
            }
        };
        let receipt =
            new_receipt(id, (&self.name, &self.settings), origin.to_owned(), body.into(), charset.name());
        let receipt =
            Receipt { rejection, warnings, format: self.settings.format.tag().to_owned(), ..receipt };
        Arrival { lane, receipt, refusal: None }
    }

    pub fn lane(&self, index: u32) -> Lane {
        Lane::new(&self.name, index, self.settings.lane_count())
    }

    pub fn subject(&self, index: u32) -> Subject<Receipt> {
        Subject::received(&self.lane(index))
    }

    /// The hash is part of the promise of order: every replica and every version must agree on it.
    fn lane_of(&self, message: &RawMessage) -> u32 {
        let key = match &self.settings.order_by {
            None => return 0,
            Some(OrderKey::Field(path)) => Message::parse_in(&message.text(), message.charset)
                .ok()
                .map(|message| message.get(path).into_owned()),
            Some(OrderKey::Value(path)) => {
                let document = Document::decode(self.settings.format, &message.bytes, message.charset).ok();
                document.and_then(|document| Some(document.values(path).first()?.to_string()))
            }
        };
        let key = key.unwrap_or_default();
        (xxh3_64(key.trim().as_bytes()) % u64::from(self.settings.lane_count())) as u32
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn one_patient_keeps_to_one_lane_and_patients_spread() {
        let settings = sources::Source { order_by: "PID-3.1".parse().ok(), ..Default::default() };
        let source = Source { name: "adt".to_owned(), settings };
        let lane = |patient: usize, sender: &str| {
            let text = format!("MSH|^~\\&|{sender}\rPID|1||{patient}^^^{sender}\r");
            let incoming = source.read(text.as_bytes(), Options::default()).remove(0);
            source.arrival(ReceiptId::fresh(), "", incoming).lane
        };
        assert!((0..100).all(|patient| lane(patient, "A") == lane(patient, "B")));
        assert_eq!((0..100).map(|patient| lane(patient, "A")).collect::<BTreeSet<_>>(), (0..8).collect());
    }
}
