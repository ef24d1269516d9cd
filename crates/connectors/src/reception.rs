//! What a waiting sender brought, from its acceptance to the ACK or answer that each message is owed.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use heptad_bus::AwaitedAnswer;
use heptad_config::sources::AckMode;
use heptad_formats::{Format, Value};
use heptad_hl7::ack::{Acceptance, Code, Fault, Request};
use heptad_hl7::{Charset, Timestamp};
use heptad_proto::v1::{Answer, Question};
use heptad_proto::{ReceiptId, time};
use heptad_rules::{Body, Stage};
use heptad_runtime::failpoint;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::link::text_of;
use crate::reply;
use crate::screening::{run_on, screen};
use crate::script::Ledger;
use crate::source::{Arrival, Incoming, Intake, Source};

/// How long a publish, an answer or an ACK may still take once the source is to stop.
const STOP_GRACE: Duration = Duration::from_secs(5);
/// The types of query whose names do not start with Q.
const OTHER_QUERIES: [&str; 5] = ["MFQ", "NMQ", "OSQ", "SQM", "VXQ"];

pub(crate) struct Reception<'a> {
    intake: &'a dyn Intake,
    pub source: &'a Source,
    origin: &'a str,
    stop: &'a CancellationToken,
    pub arrivals: Vec<Arrival>,
    /// How many of the first arrivals the broker has.
    pub accepted: usize,
    /// By arrival, each with the end of its wait.
    awaited: HashMap<usize, (AwaitedAnswer, Instant)>,
}

/// A message that awaits its ACK.
pub(crate) struct Owed {
    pub id: ReceiptId,
    /// Of its arrival, if it has one.
    pub index: Option<usize>,
    pub request: Request,
    acceptance: Acceptance,
}

pub(crate) enum Outcome {
    Accepted,
    /// It is kept, but goes nowhere.
    Rejected,
    Answered(Answer),
    /// It is accepted, but the answer is not coming, for this reason.
    Unanswered(String),
    /// It must be sent again.
    Unavailable,
}

impl<'a> Reception<'a> {
    pub fn new(
        intake: &'a dyn Intake,
        source: &'a Source,
        origin: &'a str,
        stop: &'a CancellationToken,
    ) -> Self {
        Self { intake, source, origin, stop, arrivals: Vec::new(), accepted: 0, awaited: HashMap::new() }
    }

    /// Gives the message a receipt.
    pub fn add(&mut self, message: Incoming) -> Owed {
        let (charset, acceptance) = match &message.reading {
            Ok(readable) => (Some(readable.charset), Acceptance::Accepted),
            Err(unreadable) => {
                (self.source.settings.charset, Acceptance::Unreadable(Fault::from(&unreadable.error)))
            }
        };
        let (id, request) = (ReceiptId::fresh(), Request::new(message.bytes(), charset));
        self.arrivals.push(self.source.arrival(id, self.origin, message));
        Owed { id, index: Some(self.arrivals.len() - 1), request, acceptance }
    }

    /// Has the broker take the arrivals, for as long as the sender can be held.
    pub async fn accept(&mut self, hold: Duration) {
        let (stop, reply) = (self.stop, self.source.settings.reply.as_ref());
        let hold = reply.map_or(hold, |reply| hold.min(reply.timeout.0));
        let accept = async {
            screen(self.intake.bus(), &mut self.arrivals).await;
            self.await_answers().await;
            self.intake.accept(self.source, &self.arrivals, &mut self.accepted).await;
        };
        within(stop, hold, accept).await;
    }

    async fn await_answers(&mut self) {
        let Some(reply) = &self.source.settings.reply else { return };
        let (destination, until) = (reply.from.clone().unwrap_or_default(), Instant::now() + reply.timeout.0);
        let question = Question { destination, expires_at: time::now() + reply.timeout.0.as_micros() as i64 };
        let receipts = self.arrivals.iter_mut().map(|arrival| &mut arrival.receipt);
        for (index, receipt) in receipts.enumerate().filter(|(_, receipt)| receipt.rejection.is_none()) {
            // Only a connection that is closed for good refuses, and then nothing is accepted either.
            if let Ok(awaited) = self.intake.bus().await_answer(&receipt.id).await {
                receipt.context.get_or_insert_default().question = Some(question.clone());
                self.awaited.insert(index, (awaited, until));
            }
        }
    }

    /// Waits for the answer, if the message is a question.
    pub async fn outcome(&mut self, owed: &Owed) -> Outcome {
        let Some(index) = owed.index else {
            return if owed.acceptance == Acceptance::Accepted {
                Outcome::Accepted
            } else {
                Outcome::Rejected
            };
        };
        if index >= self.accepted {
            return Outcome::Unavailable;
        } else if self.arrivals[index].receipt.rejection.is_some() {
            return Outcome::Rejected;
        }
        let Some((awaited, until)) = self.awaited.remove(&index) else { return Outcome::Accepted };
        failpoint("ingest.question_accepted");
        match within(self.stop, Duration::MAX, timeout_at(until, awaited.arrival())).await {
            Some(Ok(answer)) if !answer.failure.is_empty() => Outcome::Unanswered(answer.failure),
            Some(Ok(answer)) if answer.unasked && is_query(&self.arrivals[index]) => {
                Outcome::Unanswered("no destination that answers takes this query".to_owned())
            }
            Some(Ok(answer)) if answer.body.is_empty() && answer.status == 0 => Outcome::Accepted,
            Some(Ok(answer)) => Outcome::Answered(answer),
            Some(Err(_)) | None => Outcome::Unanswered("the answer did not come in time".to_owned()),
        }
    }

    /// The ACKs, as the source's `acknowledge` shapes them. An answer takes the place of the application's.
    pub async fn acks(&self, owed: &Owed, outcome: &Outcome, mode: AckMode) -> Vec<Bytes> {
        let Owed { id, request, .. } = owed;
        let arrival = owed.index.map(|index| &self.arrivals[index]);
        let refusal = arrival.and_then(|arrival| arrival.refusal.as_ref());
        let acceptance = match (outcome, refusal) {
            (Outcome::Unavailable, _) => Acceptance::Unavailable(Fault::internal(
                "the message cannot be accepted now and must be sent again",
            )),
            (Outcome::Unanswered(reason), _) => Acceptance::Unavailable(Fault::internal(reason)),
            (_, Some(refusal)) => Acceptance::Unreadable(Fault::internal(&refusal.text)),
            (_, None) => owed.acceptance.clone(),
        };
        let mut codes = match (mode, outcome) {
            (AckMode::Auto, Outcome::Answered(_)) => request.codes(&acceptance),
            (_, Outcome::Answered(_)) => Vec::new(),
            (_, Outcome::Unanswered(_)) => vec![Code::ApplicationReject],
            (AckMode::Auto, _) => request.codes(&acceptance),
            (AckMode::Original, _) if !request.is_acknowledgement() => {
                vec![Request::original_code(&acceptance)]
            }
            (AckMode::Original | AckMode::None, _) => Vec::new(),
        };
        codes.retain(|code| !matches!(outcome, Outcome::Answered(_)) || *code == Code::CommitAccept);

        let (now, mut acks) = (Timestamp::from(&jiff::ZonedDateTime::now()), Vec::new());
        for code in codes {
            let code =
                refusal.filter(|_| code == Code::ApplicationError).map_or(code, |refusal| refusal.code);
            let ack = Bytes::from(request.answer(code, &acceptance, &control_id(*id, code), now));
            acks.push(match arrival.filter(|_| !matches!(outcome, Outcome::Unavailable)) {
                Some(arrival) => self.shaped(ack, arrival).await,
                None => ack,
            });
        }
        acks.retain(|ack| !ack.is_empty());
        acks
    }

    /// If the steps fail, the ACK goes as it is: the message is accepted, and its sender must learn that.
    async fn shaped(&self, ack: Bytes, Arrival { receipt, .. }: &Arrival) -> Bytes {
        let config = self.intake.bus().process().config();
        let Some(steps) = config.rules.steps(Stage::Ack, &self.source.name) else { return ack };
        let message = Body::stored(&receipt.format, &receipt.body, &receipt.charset);
        let charset = if message.format == Format::Hl7 { message.charset } else { Charset::UTF_8 };
        let shape = |world| {
            let run = run_on(receipt, world);
            run.set_variable("message", Value::Text(text_of(message)));
            let shaped = reply::by_steps(steps, Body { format: Format::Hl7, bytes: &ack, charset }, &run);
            run.finish().and(shaped)
        };
        match Box::pin(Ledger::run_and_commit(&config, shape)).await {
            Ok(shaped) => shaped.map_or(ack, |answer| answer.body),
            Err(_) => {
                let id = ReceiptId::try_from(&receipt.id).map(|id| id.to_string()).unwrap_or_default();
                tracing::warn!(
                    "source {}: `acknowledge` failed on receipt {id}, which got the usual ACK",
                    self.source
                );
                ack
            }
        }
    }
}

/// Gives up on `work` after `limit`, or soon after the source is told to stop.
pub(crate) async fn within<T>(
    stop: &CancellationToken,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    let stopped = async {
        stop.cancelled().await;
        sleep(STOP_GRACE).await;
    };
    tokio::select! {
        biased;
        done = timeout(limit, work) => done.ok(),
        () = stopped => None,
    }
}

/// A plain AA would tell its sender that there is nothing to find.
fn is_query(Arrival { receipt, .. }: &Arrival) -> bool {
    let text = text_of(Body::stored(&receipt.format, &receipt.body, &receipt.charset));
    heptad_hl7::Message::parse(&text).is_ok_and(|message| {
        let kind = message.header().field(9).value().trim().to_ascii_uppercase();
        kind.starts_with('Q') || OTHER_QUERIES.contains(&&*kind)
    })
}

/// The code and the end of the receipt's id, within the 20 characters that older versions allow MSH-10.
fn control_id(receipt: ReceiptId, code: Code) -> String {
    format!("{code}{:016x}", receipt.0.as_u64_pair().1)
}
