//! What the rules make of a stored message.

use std::collections::BTreeMap;
use std::error::Error;

use heptad_config::Config;
use heptad_hl7::{Charset, Message};
use heptad_proto::v1::{Queued, Routed, RoutedCopy, Stored};
use heptad_rules::{Decision, Destination, Original, Output, Prepared};
use prost::Message as _;

/// Copies are numbered in the order of the destinations in the file, and then of their parts.
pub(crate) fn decide(config: &Config, stored: &Stored) -> Routed {
    let mut routed = Routed { rules_version: config.rules_version.clone(), ..Routed::default() };
    // Ingest lets nothing unreadable through. Should that fail, the message is parked and the lane goes on.
    if let Err(error) = apply_rules(config, stored, &mut routed) {
        let failure = Some(format!("the stored message cannot be read: {error}"));
        routed.copies.push(RoutedCopy { failure, ..RoutedCopy::default() });
    }
    (0..).zip(&mut routed.copies).for_each(|(number, copy)| copy.number = number);
    routed
}

fn apply_rules(config: &Config, stored: &Stored, routed: &mut Routed) -> Result<(), Box<dyn Error>> {
    let charset: Charset = stored.charset.parse()?;
    let text = charset.decode(&stored.body)?;
    let message = Message::parse_in(&text, charset)?;
    let original = Original { bytes: &stored.body, charset, message: &message };
    let only = stored.only.as_ref();
    match config.rules.route(&stored.source, &message) {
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
