//! What follows a receiver's answer, on a link of any kind: a script judges it, a source takes it, a sender gets it.

use std::collections::HashMap;
use std::sync::Arc;

use heptad_bus::{Bus, Lane, Lease};
use heptad_config::links::{Action, Link};
use heptad_formats::{Format, Value};
use heptad_proto::time;
use heptad_proto::v1::{Answer, CopyName, Queued};
use heptad_rules::{Body, Outgoing, Run, Stage, Steps};
use parking_lot::Mutex;

use crate::link::{Attempt, Batch, LateAck, SendResult, Transport, body_of, run_of, text_of};
use crate::onward;
use crate::reply::{self, Readable};
use crate::script::Ledger;

const EXPIRED: &str = "not sent, since its sender had stopped waiting for the answer";

pub(crate) struct Answering {
    transport: Box<dyn Transport>,
    link: Arc<Shared>,
}

struct Shared {
    bus: Bus,
    name: String,
    /// The source that takes the answers.
    to: Option<String>,
    /// By lane: a copy that was answered while the store or ingest was away. It must not be sent a second time.
    unfinished: Mutex<HashMap<String, (CopyName, SendResult)>>,
}

impl Answering {
    pub fn around(
        bus: &Bus,
        name: &str,
        link: &Link,
        transports: impl Iterator<Item = Box<dyn Transport>>,
    ) -> Vec<Box<dyn Transport>> {
        let (to, unfinished) = (link.answer.to.clone(), Mutex::default());
        let link = Arc::new(Shared { bus: bus.clone(), name: name.to_owned(), to, unfinished });
        transports.map(|transport| Box::new(Self { transport, link: link.clone() }) as _).collect()
    }
}

#[async_trait::async_trait]
impl Transport for Answering {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let (copy, now) = (batch.first(), time::now());
        let name = CopyName { receipt_id: copy.receipt_id.clone(), number: copy.number };
        let earlier = self.link.unfinished.lock().remove(&copy.lane).filter(|(known, _)| *known == name);
        let expired = batch.copies.iter().position(|copy| copy.is_question() && copy.expires_at < now);
        let mut result = match (earlier, expired) {
            (Some((_, result)), _) => result,
            (None, Some(0)) => return SendResult::Unsendable(Attempt::plain(EXPIRED)),
            (None, Some(count)) => self.transport.send(&batch.front(count), lease).await,
            (None, None) => self.transport.send(batch, lease).await,
        };
        let has_work = self.link.to.is_some()
            || self.link.judge().is_some()
            || batch.copies.iter().any(Queued::is_question);
        if has_work && let Err(outage) = Box::pin(self.link.follow_up(batch, &mut result)).await {
            self.link.unfinished.lock().insert(copy.lane.clone(), (name, result));
            return SendResult::down_because(format_args!("a receiver's answer waits: {outage}"));
        }
        result
    }

    fn listen(&mut self) {
        self.transport.listen();
    }

    fn is_called(&self) -> bool {
        self.transport.is_called()
    }

    fn late_acks(&mut self) -> Vec<LateAck> {
        self.transport.late_acks()
    }
}

impl Shared {
    fn judge(&self) -> Option<Steps> {
        self.bus.process().config().rules.steps(Stage::Answer, &self.name).cloned()
    }

    /// An error is an outage, after which this may be called again.
    async fn follow_up(&self, batch: &Batch, result: &mut SendResult) -> Result<(), String> {
        let copy = batch.first();
        let answer = result.attempt().and_then(|attempt| attempt.answer.clone());
        // A negative answer is an answer too, and the sender's to act on.
        if copy.is_question()
            && answer.is_some()
            && let SendResult::Refused(_, attempt) = result
        {
            *result = SendResult::Accepted(std::mem::take(attempt));
        }
        if let Some((steps, answer)) = self.judge().zip(answer.as_deref()) {
            let verdict = self.run(copy, answer, |body, run| verdict(&steps, body, run)).await?;
            apply(verdict, result);
        }
        let is_final = matches!(result, SendResult::Accepted(_) | SendResult::Refused(Action::Park, _));
        let worth_keeping =
            answer.as_deref().filter(|answer| is_final && !answer.body.trim_ascii().is_empty());
        if let Some((source, answer)) = self.to.as_ref().zip(worth_keeping) {
            onward::hand_over_answer(&self.bus, source, copy, answer).await?;
        }

        if let SendResult::Written(details) = result {
            for question in batch.copies.iter().take(details.len()).filter(|copy| copy.is_question()) {
                self.bus.send_answer(&question.receipt_id, Answer::default()).await;
            }
        } else if copy.is_question() && (is_final || matches!(result, SendResult::Unsendable(_))) {
            let answer = match (answer, &mut *result) {
                (Some(answer), result) => self.transformed(copy, *answer, result).await?,
                (None, SendResult::Accepted(_)) => Answer::default(),
                (None, _) => Answer::failure("the message could not be delivered"),
            };
            self.bus.send_answer(&copy.receipt_id, answer).await;
        }
        Ok(())
    }

    /// By the steps under the asking source's `reply`, which leave their result in the journey.
    async fn transformed(
        &self,
        copy: &Queued,
        answer: Answer,
        result: &mut SendResult,
    ) -> Result<Answer, String> {
        let (config, lane) = (self.bus.process().config(), Lane::of_copy(copy));
        let Some(steps) = lane.and_then(|lane| config.rules.steps(Stage::Reply, lane.source())) else {
            return Ok(answer);
        };
        let (answer, sequel) =
            match self.run(copy, &answer, |body, run| reply::by_steps(steps, body, run)).await? {
                Ok(None) => return Ok(answer),
                Ok(Some(made)) => {
                    let sequel = Attempt::plain("the sender was given this answer").with_reply(&made.body);
                    let is_only_shaped =
                        made.body.is_empty() && (made.status != 0 || !made.headers.is_empty());
                    (
                        if is_only_shaped {
                            Answer { body: answer.body, content_type: answer.content_type, ..made }
                        } else {
                            made
                        },
                        sequel,
                    )
                }
                Err(failure) => (
                    Answer::failure(reply::FAILED),
                    Attempt::plain("the sender got a negative ACK").with_words(&failure),
                ),
            };
        result
            .attempt()
            .into_iter()
            .zip([sequel])
            .for_each(|(attempt, sequel)| attempt.sequel = Some(Box::new(sequel)));
        Ok(answer)
    }

    /// Does `work` on an answer, with `vars.message` and `vars.status` beside the copy's own variables.
    async fn run<T: Send>(
        &self,
        copy: &Queued,
        answer: &Answer,
        work: impl Fn(Body, &Run) -> T + Send + Sync,
    ) -> Result<T, String> {
        let readable = Readable::of(answer);
        let run = |world| {
            let run = run_of(copy, world);
            run.set_variable("message", Value::Text(text_of(body_of(copy))));
            if answer.status != 0 {
                run.set_variable("status", Value::Literal(answer.status.to_string()));
            }
            let result = work(readable.body(), &run);
            run.finish().map(|_| result)
        };
        Ledger::run_and_commit(&self.bus.process().config(), run).await
    }
}

enum Verdict {
    Delivered,
    Refused(Action),
    /// With the script's error.
    Failed(String),
}

fn verdict(steps: &Steps, answer: Body, run: &Run) -> Option<Verdict> {
    let word = match steps.apply(answer, run).map(|made| made.into_iter().next()) {
        Ok(Some(Outgoing { format: Format::Text, changed: Some(output), .. })) => output.bytes,
        Ok(Some(Outgoing { format: Format::Json, changed: Some(output), .. })) if output.bytes.len() <= 5 => {
            output.bytes
        }
        Ok(_) => return None,
        Err(failure) => return Some(Verdict::Failed(failure.to_string())),
    };
    Some(match &*word.trim_ascii().to_ascii_lowercase() {
        b"delivered" | b"true" => Verdict::Delivered,
        b"retry" => Verdict::Refused(Action::Retry),
        b"park" | b"false" => Verdict::Refused(Action::Park),
        b"hold" => Verdict::Refused(Action::Hold),
        b"null" => return None,
        _ => Verdict::Failed("it returned none of 'delivered', 'retry', 'park' and 'hold'".to_owned()),
    })
}

fn apply(verdict: Option<Verdict>, result: &mut SendResult) {
    let Some((verdict, attempt)) = verdict.zip(result.attempt()) else { return };
    let mut attempt = std::mem::take(attempt);
    if !attempt.summary.ends_with(JUDGED) {
        attempt.summary += JUDGED;
    }
    *result = match verdict {
        Verdict::Delivered => SendResult::Accepted(attempt),
        Verdict::Refused(action) => SendResult::Refused(action, attempt),
        Verdict::Failed(reason) => SendResult::Refused(Action::Park, attempt.with_words(&reason)),
    };
}

const JUDGED: &str = ", and the link's script judged that";
