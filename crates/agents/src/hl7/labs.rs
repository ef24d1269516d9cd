//! Results, from each OBX that stands under an OBR.

use heptad_hl7::Segment;

use super::fields::{Reading, concept, first_of, id, lines, text, unit, upper};
use super::ledger::{Ledger, Marks, Stage, Statement, fingerprint};
use crate::Content;
use crate::fhir::{Lab, Value};

struct Order<'a> {
    obr: Segment<'a>,
    /// What the ids of its results start with.
    key: String,
    is_numbered: bool,
}

pub(super) fn read(reading: &Reading, ledger: &mut Ledger) {
    let mut statements = Vec::new();
    let mut cancelled = Vec::new();
    for (index, obr) in reading.named("OBR") {
        let order = Order::new(reading, index, obr);
        let of_specimens = reading.children(index, "SPM").flat_map(|(spm, _)| reading.children(spm, "OBX"));
        let results = reading.children(index, "OBX").chain(of_specimens);
        statements.extend(results.filter_map(|(index, obx)| order.statement(reading, index, obx)));
        if order.is_numbered && upper(obr.field(25)) == "X" {
            cancelled.push(order.key);
        }
    }
    ledger.enter(reading, statements);
    cancelled.iter().for_each(|order| ledger.withdraw_earlier(reading, order));
}

impl<'a> Order<'a> {
    fn new(reading: &Reading<'a>, index: usize, obr: Segment<'a>) -> Self {
        let orc = reading.common_order(index);
        let number = |field| {
            first_of([text(obr.field(field)), orc.map(|orc| text(orc.field(field))).unwrap_or_default()])
        };
        let (kind, number) = match (number(3), number(2)) {
            (filler, _) if !filler.is_empty() => ("filler", filler),
            (_, placer) if !placer.is_empty() => ("placer", placer),
            _ => ("time", text(obr.field(7))),
        };
        // The susceptibilities of two isolates differ in nothing but their parent result, OBR-26.
        let parent = text(obr.field(26).part(1).part(2));
        let key =
            format!("{}|{}|", reading.sender, id(&[kind, &number, &concept(obr.field(4)).key(), &parent]));
        Self { obr, key, is_numbered: kind != "time" }
    }

    /// `None` for an OBX that has no value, and withdraws none.
    fn statement(&self, reading: &Reading, index: usize, obx: Segment) -> Option<Statement> {
        let status = first_of([upper(obx.field(11)), upper(self.obr.field(25))]);
        let value = lines(obx.field(5));
        let is_withdrawn = matches!(&*status, "D" | "W")
            || obx.field(5).raw() == "\"\""
            || status == "X" && value.trim().is_empty();
        if value.trim().is_empty() && !is_withdrawn {
            return None;
        }
        let test = concept(obx.field(3));
        let group = self.key.clone() + &id(&[&test.key(), obx.field(4).raw().trim(), &text(obx.field(21))]);
        let marks = Marks {
            time: first_of([text(obx.field(14)), text(self.obr.field(7))]),
            set_id: text(obx.field(1)),
            value: fingerprint(&value),
            stage: match &*status {
                _ if is_withdrawn => Stage::Amended,
                "C" | "A" | "B" | "X" => Stage::Amended,
                "P" | "R" | "S" | "I" | "O" => Stage::Preliminary,
                _ => Stage::Final,
            },
            in_correction: upper(self.obr.field(25)) == "C",
            is_numbered: self.is_numbered,
            ..Marks::default()
        };
        if is_withdrawn {
            return Some(Statement { group, marks, content: Content::Withdrawn });
        }
        let mut notes = reading.notes(index);
        let lab = Lab {
            test,
            value: Some(typed(reading, obx, value)),
            unit: unit(obx.field(6)),
            range: lines(obx.field(7)),
            flags: obx.field(8).parts().map(text).collect(),
            status,
            time: reading.time(&marks.time, &mut notes),
            notes,
        };
        Some(Statement { group, marks, content: Content::Current(lab.into_resource()) })
    }
}

/// `whole` is OBX-5 as text, which is what a value stays when it repeats or is not of its stated type.
fn typed(reading: &Reading, obx: Segment, whole: String) -> Value {
    let field = obx.field(5);
    if field.parts().count() > 1 {
        return Value::Text(whole);
    }
    match &*upper(obx.field(2)) {
        "NM" => Value::Number(whole),
        "SN" => Value::Number(field.part(1).parts().map(text).collect()),
        "CE" | "CWE" | "CNE" if !concept(field).label().is_empty() => Value::Coded(concept(field)),
        "DT" | "DTM" | "TS" => reading.time(&whole, &mut Vec::new()).map_or(Value::Text(whole), Value::Time),
        "" | "ST" if !obx.field(6).is_empty() => Value::Number(whole),
        _ => Value::Text(whole),
    }
}
