//! Allergies, from AL1 and IAM. The two share their first five fields.

use std::collections::BTreeMap;

use heptad_hl7::identity::Placeholders;
use heptad_hl7::{Part, Segment};

use super::documents::{State, Thread};
use super::fields::{Moment, Reading, concept, first_of, repetition_concept, text, upper};
use super::legacy::Legacy;
use crate::fhir::{Allergy, Coding, Concept};

/// One sender's allergy, as it stands.
#[derive(Default)]
struct Known {
    /// IAM-7.
    unique_id: String,
    allergy: Allergy,
    thread: Thread,
    /// The message that last spoke of it.
    moment: Moment,
}

/// With `lists_are_whole`, a message's AL1 are all that its sender knows of.
pub(super) fn threads(readings: &[Reading], seeds: &[Legacy], lists_are_whole: bool) -> Vec<Thread> {
    let mut senders: BTreeMap<&str, Vec<Known>> = BTreeMap::new();
    seeds.iter().for_each(|seed| senders.entry(&seed.sender).or_default().push(Known::seeded(seed)));
    let mut readings = Vec::from_iter(readings);
    readings.sort_by_key(|reading| &reading.moment);
    for reading in readings {
        let known = senders.entry(&reading.sender).or_default();
        for (index, segment) in reading.named("AL1").chain(reading.named("IAM")) {
            enter(known, reading, index, segment);
        }
        let is_null = |al1: &Segment| {
            al1.field(3).part(1).part(1).raw() == "\"\""
                || al1.field(3).is_empty() && al1.field(1).raw() == "\"\""
        };
        let is_whole = |(_, al1): (usize, Segment)| {
            is_null(&al1) || lists_are_whole && !concept(al1.field(3)).key().is_empty()
        };
        if reading.named("AL1").any(is_whole) {
            for left_out in
                known.iter_mut().filter(|known| known.unique_id.is_empty() && known.moment < reading.moment)
            {
                left_out.thread.set(State::Withdrawn, &reading.source);
            }
        }
    }
    senders.into_values().flatten().map(|known| known.thread).collect()
}

fn enter(known: &mut Vec<Known>, reading: &Reading, index: usize, segment: Segment) {
    let of_iam = |field| if segment.name() == "IAM" { text(segment.field(field)) } else { String::new() };
    let (unique_id, action, substance) = (of_iam(7), of_iam(6).to_uppercase(), concept(segment.field(3)));
    let name = match (&*unique_id, substance.key()) {
        ("", key) if key.is_empty() => return,
        ("", key) => reading.name(&[&key, &substance.label().to_lowercase()]),
        (unique_id, _) => reading.name(&[unique_id, ""]),
    };
    let place = find(known, &unique_id, &substance).unwrap_or(known.len());
    if place == known.len() {
        known.push(Known::default());
    }
    let entry = &mut known[place];
    entry.thread.names.push(name);
    if reading.moment < entry.moment {
        return;
    }
    entry.moment = reading.moment.clone();
    entry.unique_id = first_of([unique_id, std::mem::take(&mut entry.unique_id)]);
    if action == "D" || of_iam(17).eq_ignore_ascii_case("E") {
        if entry.allergy.substance.label().is_empty() {
            entry.allergy.substance = substance;
        }
        entry.thread.set(State::Withdrawn, &reading.source);
    } else if action != "X" || entry.thread.names.len() == 1 {
        let before = std::mem::take(&mut entry.allergy);
        let is_update = matches!(&*action, "U" | "X");
        entry.allergy = read(reading, index, segment, if is_update { before } else { Allergy::default() });
        entry.thread.set(State::Stands(entry.allergy.clone().into_resource()), &reading.source);
    }
}

/// By its unique id, or else as the one allergy to that allergen.
fn find(known: &[Known], unique_id: &str, substance: &Concept) -> Option<usize> {
    let by_id = known.iter().position(|known| !unique_id.is_empty() && known.unique_id == unique_id);
    let is_candidate = |known: &Known| {
        (unique_id.is_empty() || known.unique_id.is_empty()) && is_same(&known.allergy.substance, substance)
    };
    let candidates = Vec::from_iter((0..known.len()).filter(|&place| is_candidate(&known[place])));
    let by_words = candidates
        .iter()
        .copied()
        .find(|&place| known[place].allergy.substance.label().eq_ignore_ascii_case(substance.label()));
    by_id.or(by_words).or(candidates.first().copied().filter(|_| candidates.len() == 1))
}

fn is_same(one: &Concept, other: &Concept) -> bool {
    let same = |one: &str, other: &str| one.to_lowercase() == other.to_lowercase();
    let coded = |concept: &Concept| concept.codings.iter().find(|coding| !coding.code.is_empty()).cloned();
    let (Some(a), Some(b)) = (coded(one), coded(other)) else {
        return !one.label().is_empty() && same(one.label(), other.label());
    };
    let fit = |one: &str, other: &str| one.is_empty() || other.is_empty() || same(one, other);
    // Senders give one code, such as 0 or OTHER, to all that they have no code for.
    let is_catch_all =
        a.system.is_empty() || Placeholders::default().contains(&a.code) || same(&a.code, "other");
    let is_standard =
        !is_catch_all && same(&a.system, &b.system) && a.system != "L" && !a.system.starts_with("99");
    a.code == b.code && fit(&a.system, &b.system) && (is_standard || fit(&a.display, &b.display))
}

/// A field that is left empty stays as it was `before`, and the explicit null clears it.
fn read(reading: &Reading, index: usize, segment: Segment, before: Allergy) -> Allergy {
    fn or<T>(field: Part, read: impl FnOnce(Part) -> T, before: T) -> T {
        if field.is_empty() { before } else { read(field) }
    }
    let mut notes = Some(reading.notes(index)).filter(|notes| !notes.is_empty()).unwrap_or(before.notes);
    let (onset, status) = match segment.name().as_str() {
        "IAM" => (
            segment.field(if segment.field(11).is_empty() { 13 } else { 11 }),
            or(segment.field(17), upper, before.status),
        ),
        _ => (segment.field(6), String::new()),
    };
    let substance = concept(segment.field(3));
    let is_worded = substance.codings.iter().any(|coding| !coding.display.is_empty())
        || before.substance.label().is_empty();
    let reactions =
        |field: Part| field.parts().map(|reaction| repetition_concept(reaction).label().to_owned()).collect();
    Allergy {
        substance: if is_worded || !substance.key().is_empty() && substance.key() != before.substance.key() {
            substance
        } else {
            before.substance
        },
        category: or(segment.field(2), upper, before.category),
        severity: or(segment.field(4), text, before.severity),
        reactions: or(segment.field(5), reactions, before.reactions),
        status,
        onset: or(onset, |onset| reading.time(&text(onset), &mut notes), before.onset),
        notes,
    }
}

impl Known {
    fn seeded(seed: &Legacy) -> Self {
        let thread =
            Thread { names: vec![seed.name.clone()], state: seed.state.clone(), source: String::new() };
        let mut known = Self { thread, moment: seed.moment(), ..Self::default() };
        match &seed.parts[..] {
            [_, key, label] => {
                let code = if key == label { String::new() } else { key.clone() };
                known.allergy.substance.codings.push(Coding {
                    code,
                    display: label.clone(),
                    system: String::new(),
                });
            }
            [_, unique_id] => known.unique_id.clone_from(unique_id),
            _ => {}
        }
        known
    }
}
