//! What the rules make of a stored message.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use heptad_config::Config;
use heptad_connectors::link::KEPT_REPLY_BYTES;
use heptad_connectors::reply;
use heptad_proto::v1::{Answer, Question, Queued, Routed, RoutedCopy, ScriptLog, Stored};
use heptad_rules::{Addressed, Arrival, Body, Outgoing, Run, Scope, Stage, World};
use prost::Message as _;

/// Each sender waits for its answer before it asks again, so questions need not keep one line. This many go side by side.
const QUESTION_LINES: u64 = 64;

/// What a lane's messages are routed by.
pub(crate) struct Policy {
    pub config: Arc<Config>,
    /// The source's name in `config`.
    pub source: String,
    /// By destination, the queue that it had before an edit, and keeps until that is empty.
    pub old_queues: BTreeMap<String, String>,
    /// Set when the rules that were meant for the source are not known any more.
    pub parks_unmatched: bool,
}

impl Policy {
    pub fn new(config: Arc<Config>, source: &str) -> Self {
        Self { config, source: source.to_owned(), old_queues: BTreeMap::new(), parks_unmatched: false }
    }
}

pub(crate) struct Decided {
    pub routed: Routed,
    /// A second run could come to another result.
    pub is_unrepeatable: bool,
}

/// Copies are numbered in the order of the destinations in the file, and then of their parts. An error is an outage.
pub(crate) fn decide(policy: &Policy, stored: &Stored, world: &Rc<dyn World>) -> Result<Decided, String> {
    let arrival = Arrival {
        source: policy.source.clone(),
        origin: stored.origin.clone(),
        accepted_at: heptad_proto::time::timestamp(stored.accepted_at).unwrap_or_default(),
        receipt: uuid::Uuid::from_slice(&stored.receipt_id).unwrap_or_default(),
    };
    let (run, only) = (Run::new(arrival, world.clone()), stored.only.as_ref());
    run.start_with(stored.context.as_ref().map_or("", |context| &context.variables));
    let (rules, body) = (&policy.config.rules, Body::stored(&stored.format, &stored.body, &stored.charset));
    let outcome =
        rules.apply(body, &run, Scope { only: only.map(|only| &*only.destination), explains: false });
    let answers_itself =
        stored.question().is_some_and(|question| question.destination.is_empty()) && outcome.is_ok();
    let steps = rules.steps(Stage::Reply, &policy.source).filter(|_| answers_itself);
    let own_answer = steps.map(|steps| reply::by_steps(steps, body, &run));
    let logs = run
        .finish()?
        .into_iter()
        .map(|line| ScriptLog { destination: line.destination, text: line.text })
        .collect();
    let mut routed = Routed { rules_version: policy.config.rules_version.clone(), logs, ..Routed::default() };
    let failure = match outcome {
        Err(failure) => Some(failure.to_string()),
        Ok(outcome) if policy.parks_unmatched && outcome.bin.is_none() && outcome.destinations.is_empty() => {
            Some(format!("its source {} left the configuration before it was routed", stored.source))
        }
        Ok(outcome) => {
            let part = only.and_then(|only| only.part);
            let is_wanted =
                |copy: &RoutedCopy| copy.failure.is_some() || part.is_none_or(|part| part == copy.part);
            routed.copies.extend(outcome.destinations.into_iter().flat_map(copies).filter(is_wanted));
            routed.bin = outcome.bin;
            None
        }
    };
    routed
        .copies
        .extend(failure.map(|failure| RoutedCopy { failure: Some(failure), ..RoutedCopy::default() }));
    for copy in &mut routed.copies {
        policy.old_queues.get(&copy.destination).inspect(|queue| copy.queue.clone_from(queue));
    }
    (0..).zip(&mut routed.copies).for_each(|(number, copy)| copy.number = number);
    routed.answer = match own_answer {
        Some(answer) => Some(note_own_answer(&mut routed, answer)),
        None => stored.question().and_then(|question| lack_of_answer(question, &routed)),
    };
    Ok(Decided { routed, is_unrepeatable: run.is_unrepeatable() })
}

/// Puts it in the journey.
fn note_own_answer(routed: &mut Routed, answer: Result<Option<Answer>, String>) -> Answer {
    match answer {
        Ok(None) => Answer::default(),
        Ok(Some(answer)) => {
            let text = String::from_utf8_lossy(&answer.body[..answer.body.len().min(KEPT_REPLY_BYTES)]);
            routed.logs.push(ScriptLog { destination: "reply".to_owned(), text: text.into_owned() });
            routed.bin = routed.bin.take().or(routed.copies.is_empty().then(|| "reply".to_owned()));
            answer
        }
        Err(failure) => {
            let (failure, number) = (Some(format!("reply: {failure}")), routed.copies.len() as u32);
            routed.copies.push(RoutedCopy { failure, number, ..RoutedCopy::default() });
            routed.bin = None;
            Answer::failure(reply::FAILED)
        }
    }
}

/// What to tell the sender at once, if no link is going to.
fn lack_of_answer(question: &Question, routed: &Routed) -> Option<Answer> {
    let mut copies = routed.copies.iter();
    match copies.find(|copy| copy.destination == question.destination || copy.destination.is_empty()) {
        Some(copy) => copy.failure.is_some().then(|| Answer::failure("the message's transform failed")),
        None => Some(Answer { unasked: true, ..Answer::default() }),
    }
}

fn copies(Addressed { destination, copies, .. }: Addressed) -> Vec<RoutedCopy> {
    let copy = RoutedCopy {
        destination: destination.name.clone(),
        link: destination.link.clone(),
        queue: destination.queue.clone(),
        ..RoutedCopy::default()
    };
    match copies {
        Ok(copies) => (0..)
            .zip(copies)
            .map(|(part, Outgoing { format, changed, variables })| RoutedCopy {
                part,
                charset: changed.as_ref().map(|output| output.charset.name().to_owned()).unwrap_or_default(),
                body: changed.map(|output| output.bytes.into()),
                format: format.tag().to_owned(),
                variables,
                ..copy.clone()
            })
            .collect(),
        Err(failure) => vec![RoutedCopy { failure: Some(failure.to_string()), ..copy }],
    }
}

/// Copies to publish, by link and then by queue, each queue's in order.
#[derive(Default)]
pub(crate) struct Outbox(pub BTreeMap<String, BTreeMap<String, Vec<Queued>>>);

impl Outbox {
    pub fn bytes_for(&self, link: &str) -> u64 {
        let copies = self.0.get(link).into_iter().flat_map(BTreeMap::values).flatten();
        copies.map(|copy| copy.encoded_len() as u64).sum()
    }

    /// Adds the copies that are neither parked nor questions.
    pub fn add(&mut self, lane: &str, stored: &Stored, routed: &Routed) {
        let asked = stored.question().map(|question| &question.destination);
        self.push(lane, stored, routed.copies.iter().filter(|copy| Some(&copy.destination) != asked), 0);
    }

    /// Adds the copies whose answer a sender waits for.
    pub fn add_questions(&mut self, lane: &str, stored: &Stored, routed: &Routed) {
        let Some(Question { destination, expires_at }) = stored.question() else { return };
        let line = format!("{lane} question {}", stored.place.unwrap_or_default().serial % QUESTION_LINES);
        self.push(
            &line,
            stored,
            routed.copies.iter().filter(|copy| copy.destination == *destination),
            *expires_at,
        );
    }

    fn push<'a>(
        &mut self,
        lane: &str,
        stored: &Stored,
        copies: impl Iterator<Item = &'a RoutedCopy>,
        expires_at: i64,
    ) {
        for copy in copies.filter(|copy| copy.failure.is_none()) {
            let (body, charset) =
                copy.body.as_ref().map_or((&stored.body, &stored.charset), |body| (body, &copy.charset));
            self.0.entry(copy.link.clone()).or_default().entry(copy.queue.clone()).or_default().push(
                Queued {
                    receipt_id: stored.receipt_id.clone(),
                    message_id: stored.message_id.clone(),
                    lane: lane.to_owned(),
                    place: stored.place,
                    number: copy.number,
                    destination: copy.destination.clone(),
                    part: copy.part,
                    body: body.clone(),
                    charset: charset.clone(),
                    accepted_at: stored.accepted_at,
                    format: copy.format.clone(),
                    variables: copy.variables.clone(),
                    expires_at,
                    origin: stored.origin.clone(),
                },
            );
        }
    }
}
