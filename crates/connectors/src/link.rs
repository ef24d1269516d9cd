//! What a link must do, and what a try can come to.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use heptad_bus::Lease;
use heptad_config::links::{Action, OnAck};
use heptad_formats::Format;
use heptad_hl7::Charset;
use heptad_hl7::ack::{Code, Reply};
use heptad_proto::v1::{Answer, Queued};
use heptad_rules::{Arrival, Body, LinkTemplate, Offline, Run, World};
use heptad_runtime::Causes;
use tokio::time::Instant;
use tracing::Span;

/// Room for a query's answer, and for a receiver that echoes a large message.
pub(crate) const MAX_ANSWER_BYTES: usize = 16 << 20;

/// How much of a receiver's answer is kept, and of its words in a delivery's detail.
pub const KEPT_REPLY_BYTES: usize = 64 << 10;
pub(crate) const KEPT_WORDS: usize = 2000;

/// One connection to a receiver. The scheduler decides what goes when, retries, and records what happened.
///
/// - **Order.** A batch's copies must arrive in their order. No later copy of their lanes is given to any connection
///   until [`Transport::send`] has returned.
/// - **Repeats.** After any result but a success, and after a crash, the same copies come again. Give a repeat the
///   same name or key where the receiver can use that; `receipt_id` and `number` identify a copy.
/// - **Crashes.** Report success only once the receiver has the copies for good. When in doubt, say `Unanswered`.
/// - **Time.** Every wait has a deadline. Ask [`Lease::is_over`] just before sending, but see through what is begun.
#[async_trait::async_trait]
pub trait Transport: Send {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult;

    /// Takes in what the receiver has said since the last try. It must not wait.
    fn listen(&mut self) {}

    /// Whether a receiver that dials has just done so. A link that is down is then tried at once.
    fn is_called(&self) -> bool {
        false
    }

    /// What the receiver has said against copies after it had taken them.
    fn late_acks(&mut self) -> Vec<LateAck> {
        Vec::new()
    }
}

/// Copies of one queue that are tried together, in order. A link that takes one at a time is given one.
pub struct Batch {
    pub queue: String,
    /// Never empty.
    pub copies: Vec<Queued>,
    pub move_to: Option<String>,
    pub started: Instant,
    pub span: Span,
}

impl Batch {
    pub fn first(&self) -> &Queued {
        &self.copies[0]
    }

    pub(crate) fn front(&self, count: usize) -> Self {
        let Self { queue, move_to, started, span, .. } = self;
        let copies = self.copies[..count].to_vec();
        Self { queue: queue.clone(), copies, move_to: move_to.clone(), started: *started, span: span.clone() }
    }
}

/// What a try came to. Each failure of a transport is sorted into one of these, and nowhere else.
#[derive(Debug)]
pub enum SendResult {
    Accepted(Attempt),
    /// So many of the first copies are delivered, each with its detail, such as its file. The rest come again.
    Written(Vec<String>),
    Moved {
        to: String,
    },
    /// The receiver said no to this message.
    Refused(Action, Attempt),
    /// It may or may not have arrived. Its lane is retried, by default for ever, while the others go on.
    Unanswered(Attempt),
    /// The link takes nothing. It is retried for ever, and not before `not_for` has passed.
    Down {
        attempt: Attempt,
        not_for: Duration,
    },
    /// This transport can never carry it.
    Unsendable(Attempt),
    /// Not sent, since the lease is over.
    Withheld,
}

impl SendResult {
    pub fn down(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::down_because(Causes(error))
    }

    pub(crate) fn down_because(reason: impl ToString) -> Self {
        Self::Down { attempt: Attempt::plain(reason), not_for: Duration::ZERO }
    }

    pub(crate) fn attempt(&mut self) -> Option<&mut Attempt> {
        match self {
            Self::Accepted(attempt) | Self::Refused(_, attempt) | Self::Unanswered(attempt) => Some(attempt),
            Self::Down { attempt, .. } | Self::Unsendable(attempt) => Some(attempt),
            Self::Written(_) | Self::Moved { .. } | Self::Withheld => None,
        }
    }

    pub(crate) fn of_ack(ack: &Reply, frame: &Bytes, on_ack: OnAck) -> Self {
        let action = match ack.code {
            Code::ApplicationAccept | Code::CommitAccept => {
                return Self::Accepted(Attempt::of_ack(ack, frame));
            }
            Code::ApplicationError => on_ack.ae,
            Code::ApplicationReject => on_ack.ar,
            Code::CommitError => on_ack.ce,
            Code::CommitReject => on_ack.cr,
        };
        Self::Refused(action, Attempt::of_ack(ack, frame))
    }
}

/// What there is to tell of a try.
#[derive(Debug, Default)]
pub struct Attempt {
    /// Our own words, which are fit for logs and status.
    pub summary: String,
    /// The receiver's words. Like `reply`, they may name a patient, and go only to the tables.
    pub(crate) words: String,
    pub reply: Bytes,
    /// The whole of what the receiver said to this very copy.
    pub(crate) answer: Option<Box<Answer>>,
    /// What a waiting sender was given, if that was not the receiver's answer as it came.
    pub sequel: Option<Box<Attempt>>,
}

impl Attempt {
    pub fn plain(summary: impl ToString) -> Self {
        Self { summary: summary.to_string(), ..Self::default() }
    }

    pub(crate) fn with_reply(self, reply: &[u8]) -> Self {
        Self { reply: Bytes::copy_from_slice(&reply[..reply.len().min(KEPT_REPLY_BYTES)]), ..self }
    }

    pub(crate) fn with_answer(self, answer: Answer) -> Self {
        let attempt = self.with_reply(&answer.body);
        Self { answer: Some(Box::new(answer)), ..attempt }
    }

    pub fn after_tries(self, tries: u32) -> Self {
        Self {
            summary: format!(
                "no answer in {tries} tries, so it may or may not have arrived: {}",
                self.summary
            ),
            ..self
        }
    }

    pub(crate) fn with_words(self, words: &str) -> Self {
        Self {
            words: words.trim().chars().filter(|letter| *letter != '\0').take(KEPT_WORDS).collect(),
            ..self
        }
    }

    pub(crate) fn of_ack(ack: &Reply, frame: &Bytes) -> Self {
        let words = [std::slice::from_ref(&ack.text), &ack.errors].concat().join(" ");
        Self::plain(format_args!("the receiver answered {}", ack.code))
            .with_words(&words)
            .with_answer(Answer { body: frame.clone(), ..Answer::default() })
    }

    pub fn detail(&self) -> String {
        if self.words.is_empty() { self.summary.clone() } else { format!("{}: {}", self.summary, self.words) }
    }
}

/// What a receiver said against a copy after it had taken it.
pub struct LateAck {
    pub queue: String,
    pub copy: Queued,
    pub attempt: Attempt,
}

pub(crate) fn charset_of(copy: &Queued) -> Charset {
    copy.charset.parse().unwrap_or_default()
}

pub(crate) fn body_of(copy: &Queued) -> Body<'_> {
    Body::stored(&copy.format, &copy.body, &copy.charset)
}

/// Each copy has its own random numbers, which are the same at each try.
pub(crate) fn run_of(copy: &Queued, world: Rc<dyn World>) -> Run {
    let lane = heptad_bus::Lane::of_copy(copy);
    let arrival = Arrival {
        source: lane.map(|lane| lane.source().to_owned()).unwrap_or_default(),
        origin: copy.origin.clone(),
        accepted_at: heptad_proto::time::timestamp(copy.accepted_at).unwrap_or_default(),
        receipt: uuid::Uuid::from_slice(&copy.receipt_id).unwrap_or_default(),
    };
    let run = Run::new(arrival, world);
    run.skip_draws((u64::from(copy.number) + 1) << 32);
    run.start_with(&copy.variables);
    run
}

/// `{message}` is the whole copy. An error is fit for logs.
pub(crate) fn fill(
    template: &str,
    copy: &Queued,
    escape: impl Fn(&str) -> Result<String, String>,
) -> Result<String, String> {
    let run = run_of(copy, Rc::new(Offline::default()));
    let pieces =
        template.split("{message}").map(|piece| LinkTemplate::new(piece).fill(body_of(copy), &run, &escape));
    match &pieces.collect::<Result<Vec<_>, _>>()?[..] {
        [whole] => Ok(whole.clone()),
        pieces => Ok(pieces.join(&escape(&text_of(body_of(copy)))?)),
    }
}

/// For a place where a value can mean nothing but itself.
pub(crate) fn as_it_is(text: &str) -> Result<String, String> {
    Ok(text.to_owned())
}

/// Binary data comes as Base64.
pub(crate) fn text_of(body: Body) -> String {
    match body.format {
        Format::Binary => BASE64_STANDARD.encode(body.bytes),
        _ => body.charset.decode_lossy(body.bytes).into_owned(),
    }
}

/// The text of a copy's MSH segment.
pub(crate) fn header_of(copy: &Queued) -> Cow<'_, str> {
    charset_of(copy).decode_lossy(copy.body.split(|byte| *byte == b'\r').next().unwrap_or_default())
}
