//! Delivers over MLLP: one connection, with one message in flight.

mod callers;
mod connection;
mod matching;

use std::time::Duration;

use futures::{FutureExt, SinkExt, StreamExt};
use heptad_bus::Lease;
use heptad_config::links::{AwaitedAck, MllpLink, OnAck};
use heptad_hl7::Message;
use heptad_hl7::ack::{Code, Reply, ReplyError};
use heptad_mllp::{COMMIT_ACK, COMMIT_NAK};
use heptad_proto::v1::{Answer, Queued};
use heptad_runtime::Causes;
use tokio::time::timeout;

use self::connection::{Connection, Connector};
use self::matching::Match;
use crate::link::{Attempt, Batch, LateAck, SendResult, Transport, charset_of, header_of};

/// How long a peer that sends no ACK is given to show that it closes after each message.
const CLOSES_WITHIN: Duration = Duration::from_millis(250);

pub struct Mllp {
    config: MllpLink,
    on_ack: OnAck,
    connector: Connector,
    /// Only kept after an exchange that ended in step, so nothing late can be taken for an answer.
    connection: Option<Connection>,
    late_acks: Vec<LateAck>,
}

/// What a message's header says about its answer.
#[derive(Default)]
struct Expectation {
    control_id: String,
    /// MSH-15, when it tells the receiver not to answer a message that it accepts.
    declines_ack: Option<&'static str>,
}

impl Expectation {
    fn of(copy: &Queued) -> Self {
        let text = header_of(copy);
        let Ok(message) = Message::parse_in(&text, charset_of(copy)) else { return Self::default() };
        let accept_type = message.header().field(15).value();
        Self {
            control_id: message.header().field(10).decoded().into_owned(),
            declines_ack: ["NE", "ER"].into_iter().find(|code| accept_type.eq_ignore_ascii_case(code)),
        }
    }
}

/// Why an exchange ended without an answer.
enum Failure {
    /// The connection was closed with nothing said.
    Closed(String),
    Other(SendResult),
}

impl Failure {
    fn unanswered(attempt: Attempt) -> Self {
        Self::Other(SendResult::Unanswered(attempt))
    }
}

impl From<heptad_mllp::Error> for Failure {
    fn from(error: heptad_mllp::Error) -> Self {
        match error {
            heptad_mllp::Error::HoldsFrameEnd => Self::Other(SendResult::Unsendable(Attempt::plain(error))),
            heptad_mllp::Error::Io(error) => {
                Self::Closed(format!("the connection broke: {}", Causes(&error)))
            }
            error => Self::unanswered(Attempt::plain(format_args!("no whole answer: {error}"))),
        }
    }
}

impl Mllp {
    pub fn new(config: &MllpLink, on_ack: OnAck) -> Self {
        Self {
            config: config.clone(),
            on_ack,
            connector: Connector::new(config),
            connection: None,
            late_acks: Vec::new(),
        }
    }

    async fn try_once(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let expected = Expectation::of(batch.first());
        self.read_unasked();
        self.connection.take_if(|connection| connection.committed.could_confuse(&expected.control_id));
        loop {
            let is_new = self.connection.is_none();
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => match lease.unless_ended(self.connector.connect(&self.config)).await {
                    Some(Ok(connection)) => connection,
                    Some(Err(error)) => return SendResult::down(&error),
                    None => return SendResult::Withheld,
                },
            };
            if lease.is_over() {
                return SendResult::Withheld;
            }
            match self.exchange(&mut connection, batch, &expected, is_new).await {
                Ok(result) if self.config.close_after_each => {
                    connection.close(self.awaits_nothing(batch)).await;
                    return result;
                }
                Ok(result) => {
                    self.connection = Some(connection);
                    return result;
                }
                // The peer closes after each message, or when idle, and its goodbye crossed our message.
                Err(Failure::Closed(_)) if !is_new => {}
                Err(Failure::Closed(how)) => return SendResult::Unanswered(unanswered(how, &expected)),
                Err(Failure::Other(result)) => return result,
            }
        }
    }

    fn awaits_nothing(&self, batch: &Batch) -> bool {
        self.config.ack == AwaitedAck::None && self.config.release == 1 && !batch.first().is_question()
    }

    /// Reads what has come unasked. The connection is dropped if it has ended, or is out of step.
    fn read_unasked(&mut self) {
        let (ignores_answers, allow_empty) =
            (self.config.ack == AwaitedAck::None, self.config.allow_empty_msa2);
        while let Some(Connection { frames, committed, .. }) = &mut self.connection {
            // The runtime's budget must not make a closed connection look merely quiet.
            let is_in_step = match tokio::task::unconstrained(frames.next()).now_or_never() {
                None if ignores_answers || !committed.is_empty() || !frames.codec().in_frame() => return,
                Some(Some(Ok(_))) if ignores_answers => true,
                Some(Some(Ok(frame))) => Reply::parse(&frame)
                    .is_ok_and(|ack| committed.take_up(&ack, &frame, allow_empty, &mut self.late_acks)),
                _ => false,
            };
            if !is_in_step {
                self.connection = None;
            }
        }
    }

    async fn exchange(
        &mut self,
        connection: &mut Connection,
        batch: &Batch,
        expected: &Expectation,
        is_new: bool,
    ) -> Result<SendResult, Failure> {
        let limit = self.config.ack_timeout;
        let stalled = |_| {
            Failure::unanswered(Attempt::plain(format_args!("the receiver did not read it within {limit}")))
        };
        timeout(limit.0, connection.frames.send(batch.first().body.clone())).await.map_err(stalled)??;

        if self.awaits_nothing(batch) {
            // Writing the next message into a connection that is about to close would lose it unnoticed.
            if is_new && !self.config.close_after_each {
                connection.wait_for_close(CLOSES_WITHIN).await?;
            }
            return Ok(SendResult::Accepted(Attempt::plain("sent; this link awaits no ACK")));
        }
        timeout(limit.0, self.answer(connection, batch, expected)).await.unwrap_or_else(|_| {
            let codec = connection.frames.codec();
            let silence = match (codec.in_frame(), codec.skipped()) {
                (false, _) if self.config.release == 2 => format!(
                    "no ACK within {limit}; if the receiver sends only commit ACKs, set `ack: none`"
                ),
                (false, _) if connection.is_release_2 => format!(
                    "no ACK within {limit}, only the commit ACK of MLLP release 2; if the receiver sends no other, set `ack: none`"
                ),
                (true, _) => format!("the answer was still unfinished after {limit}"),
                (_, 0) => format!("no ACK within {limit}"),
                (_, _) => format!("no ACK within {limit}, only bytes without an MLLP frame"),
            };
            Err(Failure::unanswered(unanswered(silence, expected)))
        })
    }

    async fn answer(
        &mut self,
        connection: &mut Connection,
        batch: &Batch,
        expected: &Expectation,
    ) -> Result<SendResult, Failure> {
        let (allow_empty, is_question) = (self.config.allow_empty_msa2, batch.first().is_question());
        loop {
            let closed = || Failure::Closed("the receiver closed the connection without an ACK".to_owned());
            let frame = connection.next().await.ok_or_else(closed)??;
            let wrong = |what: &dyn ToString| {
                Failure::unanswered(Attempt::plain(what.to_string()).with_reply(&frame))
            };
            if frame == COMMIT_ACK && self.config.ack == AwaitedAck::None && !is_question {
                return Ok(SendResult::Accepted(Attempt::plain("the receiver sent its commit ACK")));
            } else if frame == COMMIT_ACK {
                connection.is_release_2 = true;
                continue;
            } else if frame == COMMIT_NAK {
                return Err(wrong(
                    &"the receiver could not store it, and sent the negative commit ACK of MLLP release 2",
                ));
            }
            if connection.is_release_2 {
                // The ACK is in hand, so a connection that has closed meanwhile changes nothing.
                let _ = connection.frames.send(COMMIT_ACK).await;
            }
            let said = |summary: &dyn ToString| {
                Attempt::plain(summary.to_string())
                    .with_answer(Answer { body: frame.clone(), ..Answer::default() })
            };
            let ack = match Reply::parse(&frame) {
                Ok(ack) => ack,
                // Nothing names the question in such an answer, but the connection is in step.
                Err(ReplyError::NoMsa | ReplyError::NotHl7(_)) if is_question => {
                    return Ok(SendResult::Accepted(said(&"the receiver answered")));
                }
                Err(error) => return Err(Failure::unanswered(said(&error))),
            };
            if connection.committed.take_up(&ack, &frame, allow_empty, &mut self.late_acks) {
                continue;
            }
            match Match::of(&ack, &expected.control_id, allow_empty) {
                Match::Same => {}
                Match::Other => {
                    return Err(wrong(&"the ACK is for another message: MSA-2 is not its MSH-10"));
                }
                Match::Unnamed => {
                    return Err(wrong(
                        &"the ACK has no MSA-2; if the receiver never sends it, set `allow_empty_msa2`",
                    ));
                }
            }
            match (ack.code, self.config.ack) {
                (Code::CommitAccept, awaited) if is_question || awaited == AwaitedAck::Application => {
                    continue;
                }
                (Code::CommitAccept, _) => connection.committed.add(&expected.control_id, batch),
                _ => {}
            }
            return Ok(SendResult::of_ack(&ack, &frame, self.on_ack));
        }
    }
}

#[async_trait::async_trait]
impl Transport for Mllp {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let result = self.try_once(batch, lease).await;
        if matches!(result, SendResult::Down { .. } | SendResult::Unanswered(_)) {
            self.connector.forget_certificates();
        }
        result
    }

    fn listen(&mut self) {
        self.read_unasked();
    }

    fn is_called(&self) -> bool {
        self.connection.is_none()
            && matches!(&self.connector, Connector::Listens(callers) if callers.has_one())
    }

    fn late_acks(&mut self) -> Vec<LateAck> {
        std::mem::take(&mut self.late_acks)
    }
}

fn unanswered(how: String, expected: &Expectation) -> Attempt {
    Attempt::plain(match expected.declines_ack {
        Some(code) => {
            format!("{how}; its MSH-15 is {code}, which asks for none: change that, or set `ack: none`")
        }
        None => how,
    })
}
