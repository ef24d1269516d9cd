//! One frame: the receipts that it gives, and the answers that it is owed.

use heptad_config::sources::AckMode;
use heptad_hl7::ack::{Acceptance, Code, Fault, Request};
use heptad_hl7::{ReadError, Timestamp, Unreadable};
use heptad_proto::ReceiptId;

use super::frames::Content;
use crate::source::{Arrival, Incoming, Source};

/// A new frame's start, found within a frame that its sender gave up on.
const RESTART: &[u8] = b"\x0BMSH|^";

pub struct Exchange {
    messages: Vec<Received>,
    /// How many arrivals there are up to and including this frame's.
    pub end: usize,
    is_batch: bool,
}

struct Received {
    id: ReceiptId,
    request: Request,
    acceptance: Acceptance,
}

impl Exchange {
    /// Adds the receipts to `arrivals`.
    pub fn of(source: &Source, origin: &str, content: Content, arrivals: &mut Vec<Arrival>) -> Self {
        match content {
            Content::Frame(frame) => Self::read(source, origin, &frame, arrivals),
            Content::EndedEarly(bytes) => {
                Self::new(source, origin, vec![Incoming::unreadable(&bytes, ReadError::EndedEarly)], arrivals)
            }
            // An answer could pass for that of the sender's next frame.
            Content::Unframed(bytes) => {
                arrivals.push(source.arrival(
                    ReceiptId::fresh(),
                    origin,
                    Incoming::unreadable(&bytes, ReadError::Unframed),
                ));
                Self { messages: Vec::new(), end: arrivals.len(), is_batch: false }
            }
        }
    }

    /// Puts a warning on a message whose MSH-13 is not one more than the last on its connection.
    pub fn check_sequence(&self, last: &mut Option<i64>, arrivals: &mut [Arrival]) {
        for Received { id, request, .. } in &self.messages {
            let Some(number) = request.sequence_number() else { continue };
            let expected = last.replace(number).filter(|last| *last > 0).map(|last| last.saturating_add(1));
            if let Some(expected) = expected.filter(|expected| number > 0 && number != *expected) {
                let own = arrivals.iter_mut().filter(|arrival| arrival.receipt.id == id.0.as_bytes()[..]);
                own.for_each(|own| {
                    own.receipt.warnings.push(format!("its sequence number is {number}, not {expected}"))
                });
            }
        }
    }

    /// A blank frame has no receipt, and is only refused. Nor has a header that asks for a sequence number.
    fn read(source: &Source, origin: &str, frame: &[u8], arrivals: &mut Vec<Arrival>) -> Self {
        let (abandoned, frame) = frame.split_at(memchr::memmem::rfind(frame, RESTART).unwrap_or(0));
        if !abandoned.trim_ascii().is_empty() {
            arrivals.push(source.arrival(
                ReceiptId::fresh(),
                origin,
                Unreadable::partial(abandoned, ReadError::Abandoned).into(),
            ));
        }
        let messages = source.read(frame, source.settings.split_options());
        if matches!(&messages[..], [only] if only.reading.is_err()) && heptad_hl7::is_empty_batch(frame) {
            return Self { messages: Vec::new(), end: arrivals.len(), is_batch: true };
        }
        let before = arrivals.len();
        let exchange = Self::new(source, origin, messages, arrivals);
        let asks_for_number = matches!(&exchange.messages[..], [only] if only.request.sequence_number().is_some_and(|number| number < 1));
        if frame.trim_ascii().is_empty()
            || asks_for_number && !frame.trim_ascii().iter().any(|byte| matches!(byte, b'\r' | b'\n'))
        {
            arrivals.truncate(before);
        }
        Self { end: arrivals.len(), ..exchange }
    }

    pub fn too_large(source: &Source, origin: &str, start: &[u8], arrivals: &mut Vec<Arrival>) -> Self {
        let error = ReadError::TooLarge(source.settings.read_options().max_bytes);
        Self::new(source, origin, vec![Unreadable::partial(start, error).into()], arrivals)
    }

    fn new(source: &Source, origin: &str, messages: Vec<Incoming>, arrivals: &mut Vec<Arrival>) -> Self {
        let receive = |message: Incoming| {
            let (charset, acceptance) = match &message.reading {
                Ok(readable) => (Some(readable.charset), Acceptance::Accepted),
                Err(unreadable) => {
                    (source.settings.charset, Acceptance::Unreadable(Fault::from(&unreadable.error)))
                }
            };
            let (id, request) = (ReceiptId::fresh(), Request::new(message.bytes(), charset));
            arrivals.push(source.arrival(id, origin, message));
            Received { id, request, acceptance }
        };
        Self {
            is_batch: messages.len() > 1,
            messages: messages.into_iter().map(receive).collect(),
            end: arrivals.len(),
        }
    }

    /// The frames to send once the broker has the receipts.
    pub fn answers(&self, mode: AckMode) -> Vec<Vec<u8>> {
        self.frames(mode, None)
    }

    /// The frames that say to send it again.
    pub fn refusals(&self, mode: AckMode) -> Vec<Vec<u8>> {
        let fault = Fault::internal("the message cannot be accepted now and must be sent again");
        self.frames(mode, Some(&Acceptance::Unavailable(fault)))
    }

    /// A frame of several messages is answered by one frame, which holds a batch of ACKs.
    fn frames(&self, mode: AckMode, overruled: Option<&Acceptance>) -> Vec<Vec<u8>> {
        let now = Timestamp::from(&jiff::ZonedDateTime::now());
        let mut acks = Vec::new();
        for Received { id, request, acceptance } in &self.messages {
            let acceptance = overruled.unwrap_or(acceptance);
            let codes = match mode {
                AckMode::Auto => request.codes(acceptance),
                AckMode::Original if !request.is_acknowledgement() => {
                    vec![Request::original_code(acceptance)]
                }
                AckMode::Original | AckMode::None => Vec::new(),
            };
            acks.extend(
                codes.into_iter().map(|code| request.answer(code, acceptance, &control_id(*id, code), now)),
            );
        }
        let is_owed_nothing = acks.is_empty() && (!self.messages.is_empty() || mode == AckMode::None);
        if !self.is_batch || is_owed_nothing {
            return acks;
        }
        let (header, trailer) = (format!("BHS|^~\\&|||||{now}\r"), format!("BTS|{}\r", acks.len()));
        vec![[header.as_bytes(), &acks.concat(), trailer.as_bytes()].concat()]
    }
}

/// The code and the end of the receipt's id, within the 20 characters that older versions allow MSH-10.
fn control_id(receipt: ReceiptId, code: Code) -> String {
    format!("{code}{:016x}", receipt.0.as_u64_pair().1)
}
