//! What a link must do, and what a try can come to.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use heptad_bus::Lease;
use heptad_config::links::{Action, OnAck};
use heptad_hl7::Charset;
use heptad_hl7::ack::{Code, Reply};
use heptad_proto::v1::Queued;
use heptad_rules::{Arrival, Body, LinkTemplate, Offline, Run, World};
use heptad_runtime::Causes;
use tokio::time::Instant;
use tracing::Span;

pub(crate) const CONNECT_WITHIN: Duration = Duration::from_secs(10);

/// How much of a receiver's answer is kept, and of its words in a delivery's detail.
pub(crate) const KEPT_REPLY_BYTES: usize = 64 << 10;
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

    /// What the receiver has said against copies after it had taken them.
    fn late_acks(&mut self) -> Vec<LateAck> {
        Vec::new()
    }
}

/// Copies of one queue that are tried together, in order. Only folders and moves take more than one.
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
}

/// What a try came to. Each failure of a transport is sorted into one of these, and nowhere else.
#[derive(Debug)]
pub enum SendResult {
    Accepted(Attempt),
    /// The file of each copy.
    Written(Vec<String>),
    Moved {
        to: String,
    },
    /// The receiver said no to this message.
    Refused(Action, Attempt),
    /// It may or may not have arrived. Its lane is retried for ever, while the others go on.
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
        Self::Down { attempt: Attempt::plain(Causes(error)), not_for: Duration::ZERO }
    }

    pub(crate) fn of_ack(ack: &Reply, frame: &[u8], on_ack: OnAck) -> Self {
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
}

impl Attempt {
    pub fn plain(summary: impl ToString) -> Self {
        Self { summary: summary.to_string(), ..Self::default() }
    }

    pub(crate) fn with_reply(self, reply: &[u8]) -> Self {
        Self { reply: Bytes::copy_from_slice(&reply[..reply.len().min(KEPT_REPLY_BYTES)]), ..self }
    }

    pub(crate) fn with_words(self, words: &str) -> Self {
        Self {
            words: words.trim().chars().filter(|letter| *letter != '\0').take(KEPT_WORDS).collect(),
            ..self
        }
    }

    pub(crate) fn of_ack(ack: &Reply, frame: &[u8]) -> Self {
        let words = [std::slice::from_ref(&ack.text), &ack.errors].concat().join(" ");
        Self::plain(format_args!("the receiver answered {}", ack.code)).with_words(&words).with_reply(frame)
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
    let lane = heptad_bus::Lane::from_key(copy.lane.split(" via ").next().unwrap_or_default());
    let arrival = Arrival {
        source: lane.map(|lane| lane.source().to_owned()).unwrap_or_default(),
        origin: copy.origin.clone(),
        accepted_at: heptad_proto::time::timestamp(copy.accepted_at).unwrap_or_default(),
        receipt: uuid::Uuid::from_slice(&copy.receipt_id).unwrap_or_default(),
    };
    let run = Run::new(arrival, world);
    run.skip_draws((u64::from(copy.number) + 1) << 32);
    heptad_formats::Value::from_json(&copy.variables)
        .into_iter()
        .for_each(|variables| run.set_variables(variables));
    run
}

/// An error is fit for logs.
pub(crate) fn fill(
    template: &str,
    copy: &Queued,
    escape: impl Fn(&str) -> Result<String, String>,
) -> Result<String, String> {
    LinkTemplate::new(template).fill(body_of(copy), &run_of(copy, Rc::new(Offline::default())), escape)
}

/// The text of a copy's MSH segment.
pub(crate) fn header_of(copy: &Queued) -> Cow<'_, str> {
    charset_of(copy).decode_lossy(copy.body.split(|byte| *byte == b'\r').next().unwrap_or_default())
}
