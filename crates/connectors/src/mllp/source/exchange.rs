//! One frame: the receipts that it gives, and the answers that it is owed.

use bytes::Bytes;
use heptad_config::sources::AckMode;
use heptad_formats::Format;
use heptad_hl7::{ReadError, Timestamp, Unreadable};

use super::frames::Content;
use crate::reception::{Outcome, Owed, Reception};
use crate::reply::Readable;
use crate::source::{Arrival, Incoming};

/// A new frame's start, found within a frame that its sender gave up on.
const RESTART: &[u8] = b"\x0BMSH|^";

pub struct Exchange {
    messages: Vec<Owed>,
    /// How many arrivals there are up to and including this frame's.
    pub end: usize,
    is_batch: bool,
}

impl Exchange {
    /// Adds the receipts to `reception`.
    pub fn of(content: Content, reception: &mut Reception) -> Self {
        match content {
            Content::Frame(frame) => Self::read(&frame, reception),
            Content::EndedEarly(bytes) => {
                Self::new(vec![Incoming::unreadable(&bytes, ReadError::EndedEarly)], reception)
            }
            // An answer could pass for that of the sender's next frame.
            Content::Unframed(bytes) => {
                reception.add(Incoming::unreadable(&bytes, ReadError::Unframed));
                Self::new(Vec::new(), reception)
            }
        }
    }

    /// Puts a warning on a message whose MSH-13 is not one more than the last on its connection.
    pub fn check_sequence(&self, last: &mut Option<i64>, arrivals: &mut [Arrival]) {
        for Owed { index, request, .. } in &self.messages {
            let Some(number) = request.sequence_number() else { continue };
            let expected = last.replace(number).filter(|last| *last > 0).map(|last| last.saturating_add(1));
            if let Some((expected, index)) =
                expected.filter(|expected| number > 0 && number != *expected).zip(*index)
            {
                arrivals[index]
                    .receipt
                    .warnings
                    .push(format!("its sequence number is {number}, not {expected}"));
            }
        }
    }

    /// A blank frame has no receipt, and is only refused. Nor has a header that asks for a sequence number.
    fn read(frame: &[u8], reception: &mut Reception) -> Self {
        let (abandoned, frame) = frame.split_at(memchr::memmem::rfind(frame, RESTART).unwrap_or(0));
        if !abandoned.trim_ascii().is_empty() {
            reception.add(Unreadable::partial(abandoned, ReadError::Abandoned).into());
        }
        let messages = reception.source.read(frame, reception.source.settings.split_options());
        if matches!(&messages[..], [only] if only.reading.is_err()) && heptad_hl7::is_empty_batch(frame) {
            return Self { is_batch: true, ..Self::new(Vec::new(), reception) };
        }
        let before = reception.arrivals.len();
        let mut exchange = Self::new(messages, reception);
        let asks_for_number = matches!(&exchange.messages[..], [only] if only.request.sequence_number().is_some_and(|number| number < 1));
        if frame.trim_ascii().is_empty()
            || asks_for_number && !frame.trim_ascii().iter().any(|byte| matches!(byte, b'\r' | b'\n'))
        {
            reception.arrivals.truncate(before);
            exchange.messages.iter_mut().for_each(|owed| owed.index = None);
        }
        Self { end: reception.arrivals.len(), ..exchange }
    }

    pub fn too_large(start: &[u8], reception: &mut Reception) -> Self {
        let error = ReadError::TooLarge(reception.source.settings.read_options().max_bytes);
        Self::new(vec![Unreadable::partial(start, error).into()], reception)
    }

    fn new(messages: Vec<Incoming>, reception: &mut Reception) -> Self {
        Self {
            is_batch: messages.len() > 1,
            messages: messages.into_iter().map(|message| reception.add(message)).collect(),
            end: reception.arrivals.len(),
        }
    }

    /// Whether it came as a frame, which release 2 confirms.
    pub fn is_framed(&self) -> bool {
        self.is_batch || !self.messages.is_empty()
    }

    /// The frames to send. Several messages are answered by one, which holds a batch. Unless the broker has all of
    /// them, each is told to come again.
    pub async fn answers(&self, reception: &mut Reception<'_>, mode: AckMode) -> Vec<Bytes> {
        let mut answers = Vec::new();
        for owed in &self.messages {
            let outcome = match self.end <= reception.accepted {
                true => fit_for_mllp(reception.outcome(owed).await, reception.source.settings.format),
                false => Outcome::Unavailable,
            };
            answers.extend(reception.acks(owed, &outcome, mode).await);
            if let Outcome::Answered(answer) = outcome {
                answers.push(answer.body);
            }
        }
        let is_owed_nothing = answers.is_empty() && (!self.messages.is_empty() || mode == AckMode::None);
        if !self.is_batch || is_owed_nothing {
            return answers;
        }
        let now = Timestamp::from(&jiff::ZonedDateTime::now());
        let (header, trailer) = (format!("BHS|^~\\&|||||{now}\r"), format!("BTS|{}\r", answers.len()));
        vec![[header.as_bytes(), &answers.concat(), trailer.as_bytes()].concat().into()]
    }
}

/// A web service's answer may be a bare status, or in a format that a sender of HL7 cannot read.
fn fit_for_mllp(outcome: Outcome, format: Format) -> Outcome {
    let Outcome::Answered(mut answer) = outcome else { return outcome };
    let readable = Readable::of(&answer);
    match (readable.body(), answer.status) {
        (_, 0) if !answer.body.is_empty() && answer.content_type.is_empty() => Outcome::Answered(answer),
        (body, _) if body.format == Format::Hl7 => {
            answer.body = Bytes::copy_from_slice(body.bytes);
            Outcome::Answered(answer)
        }
        (_, status @ 300..) => Outcome::Unanswered(format!("the receiver answered {status}")),
        _ if answer.body.is_empty() => Outcome::Accepted,
        (_, 0) => Outcome::Answered(answer),
        _ if format != Format::Hl7 => Outcome::Answered(answer),
        _ => Outcome::Unanswered("the receiver's answer is not HL7; give `reply` a transform".to_owned()),
    }
}
