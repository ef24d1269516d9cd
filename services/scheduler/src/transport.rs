//! The ways to hand messages to a receiver, and what a try can come to.

mod file_names;
mod folder;
mod http;
mod json;
mod mllp;
mod relay;

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use heptad_bus::{Bus, Tenure};
use heptad_config::links::{Action, Link, OnAck, Transport};
use heptad_hl7::Charset;
use heptad_hl7::ack::{Code, Reply};
use heptad_proto::v1::Queued;
use heptad_runtime::Causes;
use tokio::time::Instant;
use tracing::Span;

use self::folder::Folder;
use self::http::Http;
use self::mllp::Mllp;
use self::relay::Relay;

const CONNECT_WITHIN: Duration = Duration::from_secs(10);

/// How much of a receiver's answer is kept, and of its words in a delivery's detail.
const KEPT_REPLY_BYTES: usize = 64 << 10;
const KEPT_WORDS: usize = 2000;

/// Copies of one queue that are tried together, in order. Only folders and moves take more than one.
pub struct Parcel {
    pub queue: String,
    /// Never empty.
    pub copies: Vec<Queued>,
    pub move_to: Option<String>,
    pub started: Instant,
    pub span: Span,
}

impl Parcel {
    pub fn first(&self) -> &Queued {
        &self.copies[0]
    }
}

/// How a link's parcels are cut.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    /// How many copies of a queue may be sent before they are recorded.
    pub window: usize,
    pub most: usize,
    /// A smaller parcel waits for more copies, for as long as `gather`.
    pub least: usize,
    pub gather: Duration,
    /// The link has left the configuration, so its queues go nowhere unless an operator moves them.
    pub moves: bool,
}

impl Shape {
    pub fn of(link: Option<&Link>) -> Self {
        let singly = |window| Self { window, most: 1, least: 1, gather: Duration::ZERO, moves: false };
        let Some(link) = link else {
            return Self { most: relay::AT_ONCE, moves: true, ..singly(relay::AT_ONCE) };
        };
        let window = link.max_repeats as usize;
        match link.transport() {
            Transport::Folder(folder) if folder.messages_per_file > 1 => {
                let file = folder.messages_per_file as usize;
                Self { most: file, least: file, gather: folder.gather.0, ..singly(window.max(file)) }
            }
            Transport::Folder(_) if link.rate_limit.is_none() => Self { most: window, ..singly(window) },
            _ => singly(window),
        }
    }
}

/// What a try came to. Each failure of a transport is sorted into one of these, and nowhere else.
#[derive(Debug)]
pub enum Verdict {
    Accepted(Account),
    /// The file of each copy.
    Written(Vec<String>),
    Moved {
        to: String,
    },
    /// The receiver said no to this message.
    Refused(Action, Account),
    /// It may or may not have arrived. Its lane is retried for ever, while the others go on.
    Unanswered(Account),
    /// The link takes nothing. It is retried for ever, and not before `not_for` has passed.
    Down {
        account: Account,
        not_for: Duration,
    },
    /// This transport can never carry it.
    Unsendable(Account),
    /// Not sent, since the tenure is over.
    Withheld,
}

impl Verdict {
    fn down(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Down { account: Account::plain(Causes(error)), not_for: Duration::ZERO }
    }

    fn of_ack(ack: &Reply, frame: &[u8], on_ack: OnAck) -> Self {
        let action = match ack.code {
            Code::ApplicationAccept | Code::CommitAccept => {
                return Self::Accepted(Account::of_ack(ack, frame));
            }
            Code::ApplicationError => on_ack.ae,
            Code::ApplicationReject => on_ack.ar,
            Code::CommitError => on_ack.ce,
            Code::CommitReject => on_ack.cr,
        };
        Self::Refused(action, Account::of_ack(ack, frame))
    }
}

/// What there is to tell of a try.
#[derive(Debug, Default)]
pub struct Account {
    /// Our own words, which are fit for logs and status.
    pub summary: String,
    /// The receiver's words. Like `reply`, they may name a patient, and go only to the tables.
    words: String,
    pub reply: Bytes,
}

impl Account {
    pub fn plain(summary: impl ToString) -> Self {
        Self { summary: summary.to_string(), ..Self::default() }
    }

    fn with_reply(self, reply: &[u8]) -> Self {
        Self { reply: Bytes::copy_from_slice(&reply[..reply.len().min(KEPT_REPLY_BYTES)]), ..self }
    }

    fn with_words(self, words: &str) -> Self {
        Self {
            words: words.trim().chars().filter(|letter| *letter != '\0').take(KEPT_WORDS).collect(),
            ..self
        }
    }

    fn of_ack(ack: &Reply, frame: &[u8]) -> Self {
        let words = [std::slice::from_ref(&ack.text), &ack.errors].concat().join(" ");
        Self::plain(format_args!("the receiver answered {}", ack.code)).with_words(&words).with_reply(frame)
    }

    pub fn detail(&self) -> String {
        if self.words.is_empty() { self.summary.clone() } else { format!("{}: {}", self.summary, self.words) }
    }
}

/// What a receiver said against a copy after it had taken it.
pub struct Remark {
    pub queue: String,
    pub copy: Queued,
    pub account: Account,
}

/// Sends one parcel at a time.
pub enum Sender {
    Mllp(Box<Mllp>),
    Folder(Box<Folder>),
    Http(Box<Http>),
    Relay(Relay),
}

impl Sender {
    /// One for each connection that the link may have.
    pub fn for_link(bus: &Bus, name: &str, link: Option<&Link>) -> Vec<Self> {
        let Some(link) = link else { return vec![Self::Relay(Relay::new(bus, name))] };
        let sender = |_| match link.transport() {
            Transport::Mllp(mllp) => Self::Mllp(Box::new(Mllp::new(mllp, link.on_ack))),
            Transport::Folder(folder) => Self::Folder(Box::new(Folder::new(bus, name, folder))),
            Transport::Http(http) => Self::Http(Box::new(Http::new(http, link.on_ack))),
        };
        (0..link.connections()).map(sender).collect()
    }

    /// Begins nothing once the tenure is over, but sees through what it has begun.
    pub async fn send(&mut self, parcel: &Parcel, tenure: &Tenure) -> Verdict {
        match self {
            Self::Mllp(mllp) => mllp.send(parcel, tenure).await,
            Self::Folder(folder) => folder.send(parcel, tenure).await,
            Self::Http(http) => http.send(parcel, tenure).await,
            Self::Relay(relay) => relay.send(parcel).await,
        }
    }

    /// Takes in what the receiver has said since the last try.
    pub fn listen(&mut self) {
        if let Self::Mllp(mllp) = self {
            mllp.listen();
        }
    }

    pub fn remarks(&mut self) -> Vec<Remark> {
        match self {
            Self::Mllp(mllp) => std::mem::take(&mut mllp.remarks),
            _ => Vec::new(),
        }
    }
}

fn charset_of(copy: &Queued) -> Charset {
    copy.charset.parse().unwrap_or_default()
}

/// The text of a copy's MSH segment.
fn header_of(copy: &Queued) -> Cow<'_, str> {
    charset_of(copy).decode_lossy(copy.body.split(|byte| *byte == b'\r').next().unwrap_or_default())
}
