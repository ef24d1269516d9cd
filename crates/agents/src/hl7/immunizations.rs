//! Immunizations, from RXA and its RXR.

use heptad_hl7::Segment;

use super::fields::{Reading, concept, id, text, unit, upper};
use super::ledger::{Ledger, Marks, Stage, Statement};
use crate::Content;
use crate::fhir::Immunization;

/// What immunization registries send in place of an order number, a vaccine and an amount.
const NO_ORDER: &str = "9999";
const NO_VACCINE: &str = "998";
const NO_AMOUNT: &str = "999";

pub(super) fn read(reading: &Reading, ledger: &mut Ledger) {
    let statements = reading.named("RXA").filter_map(|(index, rxa)| statement(reading, index, rxa)).collect();
    ledger.enter(reading, statements);
}

fn statement(reading: &Reading, index: usize, rxa: Segment) -> Option<Statement> {
    let vaccine = concept(rxa.field(5));
    // Other drugs that were given come in RAS messages.
    if matches!(&*vaccine.key(), "" | NO_VACCINE) || reading.message_type() == "RAS" {
        return None;
    }
    let filler =
        reading.common_order(index).map(|orc| text(orc.field(3))).filter(|number| number != NO_ORDER);
    let filler = filler.unwrap_or_default();
    let action = upper(rxa.field(21));
    let given = text(rxa.field(3));
    let marks = Marks {
        time: given.chars().take("YYYYMMDD".len()).collect(),
        stage: if matches!(&*action, "U" | "D") { Stage::Amended } else { Stage::Final },
        is_numbered: !filler.is_empty(),
        ..Marks::default()
    };
    let group = format!("{}|{}", reading.sender, id(&[&filler, &vaccine.key()]));
    if action == "D" {
        return Some(Statement { group, marks, content: Content::Withdrawn });
    }
    let rxr = reading.children(index, "RXR").next().map(|(_, rxr)| rxr);
    let mut notes = reading.notes(index);
    let immunization = Immunization {
        vaccine,
        time: reading.time(&given, &mut notes),
        status: text(rxa.field(20)),
        refusal: concept(rxa.field(18)),
        dose: Some(text(rxa.field(6))).filter(|amount| amount != NO_AMOUNT).unwrap_or_default(),
        unit: unit(rxa.field(7)),
        lot: text(rxa.field(15)),
        manufacturer: concept(rxa.field(17)).label().to_owned(),
        route: rxr.map(|rxr| concept(rxr.field(1))).unwrap_or_default(),
        site: rxr.map(|rxr| concept(rxr.field(2))).unwrap_or_default(),
        notes,
    };
    Some(Statement { group, marks, content: Content::Current(immunization.into_resource()) })
}
