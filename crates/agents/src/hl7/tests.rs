use std::collections::BTreeMap;

use heptad_proto::v1::Relationship;
use serde_json::Value;

use super::*;
use crate::Content;

/// A record's documents after some messages, each read in a run of its own.
struct Chart {
    tables: Tables,
    known: BTreeMap<String, Relationship>,
    bodies: BTreeMap<String, Value>,
    messages: Vec<PatientMessage>,
}

impl Chart {
    fn of(kind: Kind, messages: &[&str]) -> Self {
        let (name, schema) = (String::new(), String::new());
        let tables = Tables { name, kind, schema, zone: TimeZone::UTC, archive_missing: true };
        let mut chart =
            Self { tables, known: BTreeMap::new(), bodies: BTreeMap::new(), messages: Vec::new() };
        for (position, segments) in (1..).zip(messages) {
            let text = format!(
                "MSH|^~\\&|LAB|H|||20260105||ORU^R01|{position}\rPID|1\r{}\r",
                segments.replace(" / ", "\r")
            );
            let message = PatientMessage { position, text, ..PatientMessage::default() };
            chart.run(std::slice::from_ref(&message));
            chart.messages.push(message);
        }
        // Reading everything again, as after a merge is undone, must change nothing.
        let before = chart.bodies.clone();
        chart.run(&chart.messages.clone());
        assert_eq!(chart.bodies, before, "after reading {messages:?} again");
        chart
    }

    fn run(&mut self, messages: &[PatientMessage]) {
        let mut ledger = Ledger::new(&self.known);
        messages.iter().for_each(|message| self.tables.read(message, &mut ledger));
        for found in ledger.into_found() {
            match found.content {
                Content::Current(body) => {
                    self.bodies.insert(found.source_id.clone(), body.to_string().parse().unwrap())
                }
                Content::Withdrawn => self.bodies.remove(&found.source_id),
            };
            self.known.insert(found.source_id, Relationship { memo: found.memo, ..Relationship::default() });
        }
    }

    fn show(&self, pointer: &str) -> String {
        let values =
            self.bodies.values().map(|body| body.pointer(pointer).unwrap().to_string().replace('"', ""));
        Vec::from_iter(values).join(" ")
    }
}

fn obx(set_id: u32, value: &str, status: &str, time: &str) -> String {
    format!("OBX|{set_id}|ST|GLU||{value}||||||{status}|||{time}")
}

/// Each message is a list of results under `obr`.
fn values(obr: &str, messages: &[&[String]]) -> String {
    let messages = Vec::from_iter(messages.iter().map(|results| format!("{obr} / {}", results.join(" / "))));
    Chart::of(Kind::Labs, &Vec::from_iter(messages.iter().map(String::as_str))).show("/valueString")
}

const NUMBERED: &str = "OBR|1||F1|PANEL|||202601050800";
const UNNUMBERED: &str = "OBR|1|||PANEL|||202601050800";

#[test]
fn repeated_results_of_one_order_stay_apart_through_their_corrections() {
    for obr in [NUMBERED, UNNUMBERED] {
        let first = [obx(1, "a", "F", ""), obx(2, "b", "F", "")];
        assert_eq!(values(obr, &[&first, &first]), "a b");
        assert_eq!(values(obr, &[&first, &[obx(1, "a", "F", ""), obx(2, "c", "C", "")]]), "a c");
        assert_eq!(values(obr, &[&first, &[obx(1, "b", "C", ""), obx(2, "b", "F", "")]]), "b b");
        assert_eq!(values(obr, &[&first, &[obx(1, "b", "D", "")]]), "a");
    }
    let first = [obx(1, "a", "F", ""), obx(2, "b", "F", "")];
    assert_eq!(values(NUMBERED, &[&first, &[obx(2, "c", "C", "")]]), "a c");
    assert_eq!(values(UNNUMBERED, &[&first, &[obx(1, "c", "C", "")]]), "a b c");
}

#[test]
fn a_further_final_result_overwrites_none() {
    let first = [obx(1, "a", "F", "202601050800")];
    assert_eq!(values(NUMBERED, &[&first, &[obx(1, "b", "F", "202601050900")]]), "a b");
    assert_eq!(values(NUMBERED, &[&first, &[obx(2, "b", "F", "202601050800")]]), "a b");
    assert_eq!(values(UNNUMBERED, &[&first, &[obx(1, "b", "F", "202601050800")]]), "a b");
    assert_eq!(values("OBR|1", &[&[obx(1, "a", "F", "")], &[obx(1, "a", "F", "")]]), "a a");
}

#[test]
fn a_result_moves_from_preliminary_to_final_to_corrected_and_never_back() {
    let stages = [
        obx(1, "p", "P", "202601050800"),
        obx(2, "f", "F", "202601050900"),
        obx(1, "c", "C", "202601051000"),
    ];
    assert_eq!(values(NUMBERED, &[&stages[..1], &stages[1..2]]), "f");
    assert_eq!(values(NUMBERED, &[&stages[..1], &stages[1..2], &stages[2..]]), "c");
    assert_eq!(values(NUMBERED, &[&[obx(1, "c", "C", "")], &[obx(1, "late", "F", "")]]), "c");
}

#[test]
fn a_cancelled_order_withdraws_its_own_results_only() {
    let result = obx(1, "a", "F", "");
    let both = format!("{NUMBERED} / {result} / OBR|2||F2|PANEL / {}", obx(1, "b", "F", ""));
    let cancelled = format!("{NUMBERED}{}X", "|".repeat(18));
    assert_eq!(Chart::of(Kind::Labs, &[&both, &cancelled]).show("/valueString"), "b");
}

#[test]
fn a_result_carries_its_code_unit_range_flag_status_time_and_notes() {
    let message = "OBR|1||F1 / OBX|1|SN|2345-7^Glucose^LN||>^7.5|mmol/L^^UCUM|3.9-5.5|H|||C|||202601050815 / NTE|1||Fasting";
    let chart = Chart::of(Kind::Labs, &[message]);
    for (pointer, expected) in [
        ("/code/coding/0/system", "http://loinc.org"),
        ("/valueQuantity/comparator", ">"),
        ("/valueQuantity/value", "7.5"),
        ("/valueQuantity/code", "mmol/L"),
        ("/referenceRange/0/high/value", "5.5"),
        ("/interpretation/0/coding/0/code", "H"),
        ("/status", "corrected"),
        ("/effectiveDateTime", "2026-01-05T08:15:00+00:00"),
        ("/note/0/text", "Fasting"),
    ] {
        assert_eq!(chart.show(pointer), expected);
    }
}

#[test]
fn allergies_follow_the_latest_list_and_each_deletion() {
    let show = |messages: &[&str]| Chart::of(Kind::Allergies, messages).show("/code/text");
    let both = "AL1|1|DA|0^Latex / AL1|2|DA|0^Penicillin";
    assert_eq!(show(&[both, "PV1|1"]), "Latex Penicillin");
    assert_eq!(show(&[both, "AL1|1|DA|0^Penicillin|SV"]), "Penicillin");
    assert_eq!(show(&[both, "IAM|1|DA|0^Latex|||D"]), "Penicillin");
    assert_eq!(show(&["IAM|1||^Nuts|||A|7", "IAM|1||^Peanuts|||U|7"]), "Peanuts");
    assert_eq!(show(&["IAM|1||^Nuts|||A|7", "IAM|1|||||D|7"]), "");
}

#[test]
fn doses_of_one_vaccine_are_told_apart_by_their_day() {
    let rxa = |day: &str, lot: &str, action: &str| {
        format!("ORC|RE||9999 / RXA|0|1|{day}||08^Hep B^CVX|0.5|mL||||||||{lot}|||||CP|{action}")
    };
    let (first, second) = (rxa("20250101", "a", "A"), rxa("20250201", "b", "A"));
    let show = |last: &str| Chart::of(Kind::Immunizations, &[&first, &second, last]).show("/lotNumber");
    assert_eq!(show(&first), "a b");
    assert_eq!(show(&rxa("20250201", "c", "U")), "a c");
    assert_eq!(show(&rxa("20250101", "", "D")), "b");
}
