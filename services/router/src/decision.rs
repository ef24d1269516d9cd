//! What the rules make of a stored message.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use heptad_config::Config;
use heptad_hl7::{Charset, Message};
use heptad_proto::v1::{Queued, Routed, RoutedCopy, Stored};
use heptad_rules::{Decision, Destination, Original, Output, Prepared};
use prost::Message as _;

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

/// Copies are numbered in the order of the destinations in the file, and then of their parts.
pub(crate) fn decide(policy: &Policy, stored: &Stored) -> Routed {
    let mut routed = Routed { rules_version: policy.config.rules_version.clone(), ..Routed::default() };
    let failure = match apply_rules(policy, stored, &mut routed) {
        // Ingest lets nothing unreadable through. Should that fail, the message is parked and the lane goes on.
        Err(error) => Some(format!("the stored message cannot be read: {error}")),
        Ok(()) if policy.parks_unmatched && routed.bin.is_none() && routed.copies.is_empty() => {
            Some(format!("its source {} left the configuration before it was routed", stored.source))
        }
        Ok(()) => None,
    };
    routed
        .copies
        .extend(failure.map(|failure| RoutedCopy { failure: Some(failure), ..RoutedCopy::default() }));
    for copy in &mut routed.copies {
        policy.old_queues.get(&copy.destination).inspect(|queue| copy.queue.clone_from(queue));
    }
    (0..).zip(&mut routed.copies).for_each(|(number, copy)| copy.number = number);
    routed
}

fn apply_rules(policy: &Policy, stored: &Stored, routed: &mut Routed) -> Result<(), Box<dyn Error>> {
    let charset: Charset = stored.charset.parse()?;
    let text = charset.decode(&stored.body)?;
    let message = Message::parse_in(&text, charset)?;
    let original = Original { bytes: &stored.body, charset, message: &message };
    let only = stored.only.as_ref();
    match policy.config.rules.route(&policy.source, &message) {
        Decision::Binned(bin) => routed.bin = Some(bin.name.clone()),
        Decision::Unmatched => {}
        Decision::Matched(destinations) => {
            let wanted =
                destinations.into_iter().filter(|d| only.is_none_or(|only| only.destination == d.name));
            let part = only.and_then(|only| only.part);
            let is_wanted =
                |copy: &RoutedCopy| copy.failure.is_some() || part.is_none_or(|part| part == copy.part);
            routed
                .copies
                .extend(wanted.flat_map(|destination| copies(destination, original)).filter(is_wanted));
        }
    }
    Ok(())
}

fn copies(destination: &Destination, original: Original) -> Vec<RoutedCopy> {
    let copy = RoutedCopy {
        destination: destination.name.clone(),
        link: destination.link.clone(),
        queue: destination.queue.clone(),
        ..RoutedCopy::default()
    };
    match destination.prepare(original) {
        Ok(Prepared::Untouched) => vec![copy],
        Ok(Prepared::Changed(outputs)) => (0..)
            .zip(outputs)
            .map(|(part, Output { bytes, charset })| RoutedCopy {
                part,
                body: Some(bytes.into()),
                charset: charset.name().to_owned(),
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

    /// Adds the copies that are not parked.
    pub fn add(&mut self, lane: &str, stored: &Stored, routed: &Routed) {
        for copy in routed.copies.iter().filter(|copy| copy.failure.is_none()) {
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
                },
            );
        }
    }
}
