//! Results, from each OBX that stands under an OBR.
//!
//! `order` reads what each message says, `value` gives OBX-5 its type, and `history` decides what replaces what.

mod history;
mod order;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::tz::TimeZone;
use serde::Deserialize;

use self::history::{Action, History, Report};
use self::order::Order;
use super::documents::{State, Thread};
use super::fields::{Reading, id};
use super::legacy::Legacy;
use crate::fhir::Time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Preliminary,
    #[default]
    Final,
    /// Corrected or withdrawn.
    Amended,
}

/// What a sender knows an order by.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct OrderKey {
    /// The sender and OBR-4.
    topic: String,
    filler: String,
    placer: String,
    /// OBR-7, for an order that has no number.
    time: String,
    /// The code and sub-id of OBR-26. The susceptibilities of two isolates differ in nothing else.
    parent: (String, String),
}

pub(super) fn topic(sender: &str, service: &str) -> String {
    format!("{sender}|{}", id(&[service]))
}

pub(super) fn topics(reading: &Reading) -> BTreeSet<String> {
    Order::all(reading).map(|order| order.key.topic).collect()
}

pub(super) fn threads(
    readings: &[Reading],
    seeds: &[Legacy],
    is_topical: impl Fn(&str) -> bool,
    zone: &TimeZone,
) -> Vec<Thread> {
    let mut said = Vec::from_iter(seeds.iter().filter_map(|seed| seeded(seed, zone)));
    for order in readings.iter().flat_map(Order::all).filter(|order| is_topical(&order.key.topic)) {
        said.extend(order.reports().into_iter().map(|report| (order.key.clone(), report)));
    }
    let fillers = fillers_by_placer(&said);
    let parents = parents_by_sub_id(&said);
    let mut orders: BTreeMap<OrderKey, Vec<Report>> = BTreeMap::new();
    for (mut key, report) in said {
        if let Some(Some(filler)) =
            fillers.get(&(key.topic.clone(), key.placer.clone())).filter(|_| key.filler.is_empty())
        {
            key.filler.clone_from(filler);
        }
        if !key.filler.is_empty() {
            key.placer.clear();
        }
        if let Some(Some(code)) =
            parents.get(&(key.topic.clone(), key.parent.1.clone())).filter(|_| key.parent.0.is_empty())
        {
            key.parent.0.clone_from(code);
        }
        orders.entry(key).or_default().push(report);
    }
    orders.into_values().flat_map(History::replay).collect()
}

/// An order has its placer number from the start, and may gain its filler number later.
fn fillers_by_placer(said: &[(OrderKey, Report)]) -> HashMap<(String, String), Option<String>> {
    only_values(said.iter().map(|(key, _)| (&key.topic, &key.placer, &key.filler)))
}

/// A correction may name its parent result by the sub-id alone.
fn parents_by_sub_id(said: &[(OrderKey, Report)]) -> HashMap<(String, String), Option<String>> {
    only_values(said.iter().map(|(key, _)| (&key.topic, &key.parent.1, &key.parent.0)))
}

/// For each topic and key, the value that goes with it, unless there are several.
fn only_values<'a>(
    rows: impl Iterator<Item = (&'a String, &'a String, &'a String)>,
) -> HashMap<(String, String), Option<String>> {
    let mut values = HashMap::new();
    for (topic, key, value) in rows.filter(|(_, key, value)| !key.is_empty() && !value.is_empty()) {
        values
            .entry((topic.clone(), key.clone()))
            .or_insert_with(|| Some(value.clone()))
            .take_if(|known| known != value);
    }
    values
}

fn seeded(seed: &Legacy, zone: &TimeZone) -> Option<(OrderKey, Report)> {
    let [kind, number, _, parent, test, sub_id, instance] = &seed.parts[..] else { return None };
    let of_kind = |wanted: &str| if kind == wanted { number.clone() } else { String::new() };
    let key = OrderKey {
        topic: seed.topic.clone(),
        filler: of_kind("filler"),
        placer: of_kind("placer"),
        time: comparable(&of_kind("time"), zone),
        parent: (String::new(), parent.clone()),
    };
    let report = Report {
        observation: id(&[test, sub_id, instance]),
        moment: seed.moment(),
        time: comparable(&seed.marks.time, zone),
        set_id: seed.marks.set_id.clone(),
        values: vec![seed.marks.value],
        stage: seed.marks.stage,
        is_numbered: kind != "time",
        names: vec![seed.name.clone()],
        action: if matches!(seed.state, State::Withdrawn) {
            Action::Withdraw
        } else {
            Action::Set(vec![State::Untouched])
        },
        ..Report::default()
    };
    Some((key, report))
}

/// One spelling for a time, whether or not it was sent with its seconds.
fn comparable(sent: &str, zone: &TimeZone) -> String {
    Time::parse(sent, zone)
        .and_then(|time| time.start(zone))
        .map_or_else(|| sent.to_owned(), |time| time.to_string())
}
