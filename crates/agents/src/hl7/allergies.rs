//! Allergies, from AL1 and IAM. The two share their first five fields.

use heptad_hl7::Segment;

use super::fields::{Reading, concept, first_of, id, repetition_concept, text, upper};
use super::ledger::{Ledger, Marks, Statement};
use crate::Content;
use crate::fhir::Allergy;

/// With `archive_missing`, a message's AL1 are all that its sender knows of.
pub(super) fn read(reading: &Reading, archive_missing: bool, ledger: &mut Ledger) {
    let listed: Vec<Statement> = reading.named("AL1").filter_map(|al1| statement(reading, al1)).collect();
    let is_whole_list = archive_missing && !listed.is_empty();
    let changes = reading.named("IAM").filter_map(|iam| statement(reading, iam));
    ledger.enter(reading, listed.into_iter().chain(changes).collect());
    if is_whole_list {
        ledger.withdraw_earlier(reading, &format!("{}|allergen|", reading.sender));
    }
}

fn statement(reading: &Reading, (index, segment): (usize, Segment)) -> Option<Statement> {
    let is_iam = segment.name().as_str() == "IAM";
    let of_iam = |field| if is_iam { text(segment.field(field)) } else { String::new() };
    let substance = concept(segment.field(3));
    let key = match (of_iam(7), substance.key()) {
        (unique, _) if !unique.is_empty() => id(&["id", &unique]),
        (_, allergen) if allergen.is_empty() => return None,
        // Senders give one code, such as 0 or OTHER, to all that they have no code for.
        (_, allergen) => id(&["allergen", &allergen, &substance.label().to_lowercase()]),
    };
    let group = format!("{}|{key}", reading.sender);
    // The latest word on an allergen stands, whatever came before.
    let marks = Marks { is_numbered: true, ..Marks::default() };
    let status = of_iam(17).to_uppercase();
    if of_iam(6).eq_ignore_ascii_case("D") || status == "E" {
        return Some(Statement { group, marks, content: Content::Withdrawn });
    }
    let mut notes = reading.notes(index);
    let onset = if is_iam { first_of([of_iam(11), of_iam(13)]) } else { text(segment.field(6)) };
    let allergy = Allergy {
        substance,
        category: upper(segment.field(2)),
        severity: text(segment.field(4)),
        reactions: segment
            .field(5)
            .parts()
            .map(|reaction| repetition_concept(reaction).label().to_owned())
            .collect(),
        status,
        onset: reading.time(&onset, &mut notes),
        notes,
    };
    Some(Statement { group, marks, content: Content::Current(allergy.into_resource()) })
}
