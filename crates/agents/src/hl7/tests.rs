use std::collections::BTreeMap;

use heptad_proto::v1::{PatientMessage, Relationship};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::*;
use crate::Content;

/// A record's documents and excerpts, as the store would keep them.
struct Chart {
    reader: Reader,
    known: BTreeMap<String, Relationship>,
    bodies: BTreeMap<String, Value>,
    kept: Vec<Excerpt>,
    refused: usize,
}

/// `TYPE@TIME segment / segment`, where both parts of the header may be left out.
fn message(number: usize, written: &str) -> PatientMessage {
    let (header, segments) = written.split_once("> ").unwrap_or(("@", written));
    let (kind, time) = header.split_once('@').unwrap_or((header, ""));
    let kind = if kind.is_empty() { "ORU^R01" } else { kind };
    let text = format!(
        "MSH|^~\\&|LAB|H|||20260105{time}||{kind}|{number}|P|2.5.1\rPID|1\r{}\r",
        segments.replace(" / ", "\r")
    );
    PatientMessage { receipt_id: format!("{number:036}"), text, ..PatientMessage::default() }
}

impl Chart {
    fn new(kind: Kind) -> Self {
        let reader = Reader { kind, zone: TimeZone::UTC, lists_are_whole: true };
        Self { reader, known: BTreeMap::new(), bodies: BTreeMap::new(), kept: Vec::new(), refused: 0 }
    }

    /// After these messages, each read in a run of its own. They must give the same in the opposite order.
    fn of(kind: Kind, messages: &[impl AsRef<str>]) -> Self {
        let messages =
            Vec::from_iter(messages.iter().enumerate().map(|(number, text)| message(number, text.as_ref())));
        let chart = Self::after(kind, messages.clone());
        assert_eq!(chart.contents(), Self::after(kind, messages.into_iter().rev().collect()).contents());
        chart
    }

    fn after(kind: Kind, mut messages: Vec<PatientMessage>) -> Self {
        let mut chart = Self::new(kind);
        for (position, message) in (1..).zip(&mut messages) {
            message.position = position;
            chart.run(std::slice::from_ref(message), position == 1);
        }
        // Reading everything again, as after a merge is undone, must change nothing.
        let (before, refused) = (chart.bodies.clone(), chart.refused);
        chart.run(&messages, true);
        assert_eq!(chart.bodies, before, "after reading {messages:?} again");
        Self { refused, ..chart }
    }

    fn run(&mut self, messages: &[PatientMessage], is_everything: bool) {
        let mut news = News { is_everything, ..News::default() };
        messages.iter().for_each(|message| self.reader.take(message.clone(), "record", &mut news));
        let topics = news.topics();
        let is_topical = |kept: &&Excerpt| {
            topics.as_ref().is_none_or(|topics| kept.topics.iter().any(|topic| topics.contains(&**topic)))
        };
        let kept = Vec::from_iter(self.kept.iter().filter(is_topical).cloned());
        for found in self.reader.changes("record", &self.known, &kept, &news) {
            let relationship = self.known.entry(found.source_id.clone()).or_default();
            (relationship.source_id, relationship.memo) = (found.source_id.clone(), found.memo);
            relationship.archived = matches!(found.content, Content::Withdrawn);
            match found.content {
                Content::Current(body) => {
                    relationship.digest = body.digest();
                    self.bodies.insert(found.source_id, body.to_string().parse().unwrap())
                }
                Content::Withdrawn => self.bodies.remove(&found.source_id),
            };
        }
        self.refused += news.refused.len();
        self.kept.retain(|kept| !news.excerpts.contains(kept));
        self.kept.extend(news.excerpts);
    }

    fn contents(&self) -> Vec<String> {
        let mut contents = Vec::from_iter(self.bodies.values().map(Value::to_string));
        contents.sort();
        contents
    }

    /// What the documents have at a JSON pointer, sorted.
    fn show(&self, pointer: &str) -> String {
        let values = self.bodies.values().filter_map(|body| body.pointer(pointer));
        let mut values = Vec::from_iter(
            values.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
        );
        values.sort();
        values.join(" ")
    }
}

fn obx(set_id: u32, value: &str, status: &str, time: &str) -> String {
    format!("OBX|{set_id}|NM|GLU||{value}||||||{status}|||{time}")
}

/// Each message is a list of results under `obr`.
fn values(obr: &str, messages: &[&[String]]) -> String {
    let messages = Vec::from_iter(messages.iter().map(|results| format!("{obr} / {}", results.join(" / "))));
    Chart::of(Kind::Labs, &messages).show("/valueString")
}

/// Each is the time of a message, and the value and status of its one result.
fn timeline(steps: &[(&str, &str, &str)]) -> Chart {
    let step = |(time, value, status): &(&str, &str, &str)| {
        format!("@{time}> {NUMBERED} / {}", obx(1, value, status, ""))
    };
    Chart::of(Kind::Labs, &Vec::from_iter(steps.iter().map(step)))
}

const NUMBERED: &str = "OBR|1||F1|PANEL|||202601050800";
const UNNUMBERED: &str = "OBR|1|||PANEL|||202601050800";

#[test]
fn the_values_of_one_observation_are_corrected_as_a_whole_and_withdrawn_one_by_one() {
    for obr in [NUMBERED, UNNUMBERED] {
        let first = [obx(1, "a", "F", ""), obx(2, "b", "F", "")];
        assert_eq!(values(obr, &[&first, &first]), "a b");
        assert_eq!(values(obr, &[&first, &[obx(1, "a", "F", ""), obx(2, "c", "C", "")]]), "a c");
        assert_eq!(values(obr, &[&first, &[obx(1, "b", "C", ""), obx(2, "b", "F", "")]]), "b b");
        assert_eq!(values(obr, &[&first, &[obx(1, "b", "D", "")]]), "a");
        assert_eq!(values(obr, &[&first, &[obx(2, "c", "C", "")]]), "c");
    }
    let series = [obx(1, "a", "F", "202601050800"), obx(2, "b", "F", "202601050900")];
    assert_eq!(values(NUMBERED, &[&series, &[obx(1, "c", "C", "20260105090000")]]), "a c");
    assert_eq!(values(NUMBERED, &[&series, &[obx(1, "c", "C", "202601051000")]]), "a b c");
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
fn the_senders_time_decides_and_a_withdrawal_is_remembered() {
    for (steps, expected) in [
        (&[("1000", "a", "F"), ("1200", "c", "C"), ("1100", "b", "C")][..], "c"),
        (&[("1100", "a", "W"), ("1000", "a", "F")], ""),
        (&[("1000", "a", "F"), ("1000", "a", "W"), ("1000", "a", "F")], ""),
        (&[("1000", "a", "F"), ("1100", "a", "D"), ("1100", "b", "F")], "b"),
        (&[("1000", "a", "F"), ("1100", "b", "F"), ("1100", "a", "D")], "b"),
        (&[("1000", "a", "F"), ("1100", "", "D"), ("1100", "b", "F")], "b"),
        (&[("1000", "a", "F"), ("1100", "", "D"), ("1200", "a", "F")], "a"),
        (&[("1000", "a", "P"), ("1100", "a", "X")], ""),
        (&[("1000", "a", "N")], ""),
        (&[("1000", "a", "O")], ""),
    ] {
        assert_eq!(timeline(steps).show("/valueString"), expected, "{steps:?}");
    }
    // A resender's new MSH-7 does not make a report newer than its OBR-22.
    let report = |sent, changed, value| {
        format!("@{sent}> {NUMBERED}{}20260105{changed} / {}", "|".repeat(15), obx(1, value, "C", ""))
    };
    assert_eq!(
        Chart::of(Kind::Labs, &[report("1100", "1100", "new"), report("1200", "1000", "old")])
            .show("/valueString"),
        "new"
    );
}

#[test]
fn every_status_of_a_result_or_its_order_has_its_meaning() {
    for (codes, expected) in
        [("I", "registered"), ("PRS", "preliminary"), ("FUV", "final"), ("C", "corrected"), ("AB", "amended")]
    {
        codes.chars().for_each(|code| {
            assert_eq!(timeline(&[("", "a", &code.to_string())]).show("/status"), expected, "{code}")
        });
    }
    for (codes, expected) in
        [("OISN", "registered"), ("APRM", "preliminary"), ("F", "final"), ("C", "corrected"), ("XYZ", "")]
    {
        for code in codes.chars() {
            let message = format!("{NUMBERED}{}{code} / {}", "|".repeat(18), obx(1, "a", "", ""));
            assert_eq!(Chart::of(Kind::Labs, &[message]).show("/status"), expected, "{code}");
        }
    }
    let made_final = timeline(&[("1000", "a", "P"), ("1100", "", "U")]);
    assert_eq!([made_final.show("/valueString"), made_final.show("/status")], ["a", "final"]);
}

#[test]
fn a_cancelled_order_withdraws_its_own_results_only() {
    let result = obx(1, "a", "F", "");
    let both = format!("{NUMBERED} / {result} / OBR|2||F2|PANEL / {}", obx(1, "b", "F", ""));
    let cancelled = format!("{NUMBERED}{}X", "|".repeat(18));
    assert_eq!(Chart::of(Kind::Labs, &[&both, &cancelled]).show("/valueString"), "b");
}

#[test]
fn an_order_is_known_by_its_placer_number_until_it_has_a_filler_number() {
    let under =
        |numbers: &str, value, status| format!("OBR|1|{numbers}|PANEL / {}", obx(1, value, status, ""));
    let show = |messages: &[String]| Chart::of(Kind::Labs, messages).show("/valueString");
    assert_eq!(show(&[under("P1|", "a", "F"), under("P1|F1", "b", "C"), under("|F1", "c", "C")]), "c");
    assert_eq!(show(&[under("P1|F1", "a", "F"), under("P1|F2", "b", "F")]), "a b");
}

#[test]
fn a_report_of_many_lines_is_one_document() {
    let report = |status: &str, lines: &[&str]| {
        let lines =
            (1..).zip(lines).map(|(number, line)| format!(" / OBX|{number}|TX|PATH||{line}||||||{status}"));
        format!("{NUMBERED}{}", String::from_iter(lines))
    };
    let first = report("F", &["Skin & fat", "", "melanoma"]);
    assert_eq!(Chart::of(Kind::Labs, &[&first]).show("/valueString"), "Skin & fat\n\nmelanoma");
    assert_eq!(Chart::of(Kind::Labs, &[first, report("C", &["naevus"])]).show("/valueString"), "naevus");
}

#[test]
fn a_result_carries_all_that_its_message_says_of_it() {
    let message = "OBR|1||F1 / NTE|1||Haemolysed / OBX|1|SN|2345-7^Glucose^LN||>^7.5|mmol/L^^UCUM|3.9-5.5|H|||C|||202601050815 \
        / NTE|1||Fasting / SPM|1|||CSF^Spinal fluid";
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
        ("/note/1/text", "Haemolysed"),
        ("/specimen/display", "Spinal fluid"),
    ] {
        assert_eq!(chart.show(pointer), expected);
    }
    let specimen_first =
        "OUL^R22> SPM|1|||BLD / OBR|1||F1|A / OBX|1|ST|K||a / SPM|2|||UR / OBR|1||F2|A / OBX|1|ST|K||b";
    let chart = Chart::of(Kind::Labs, &[specimen_first]);
    assert!(chart.contents().iter().all(|body| body.contains("BLD") == body.contains("\"a\"")));
}

#[test]
fn each_isolate_has_its_own_susceptibilities_even_as_bare_flags() {
    let panel = |parent: &str, flag: &str| {
        format!("OBR|2||F1|MIC{}{parent} / OBX|1||AMP|||||{flag}|||F", "|".repeat(22))
    };
    let culture = "OBR|1||F1|CULTURE / OBX|1|CE|ANA|1|^Clostridium||||||F";
    let chart = Chart::of(
        Kind::Labs,
        &[panel("AER&Aerobic^1^E. coli", "R"), format!("{culture} / {}", panel("ANA^1", "S"))],
    );
    assert_eq!(chart.show("/interpretation/0/text"), "R S");
    assert_eq!(chart.show("/derivedFrom/0/display"), "Clostridium (ANA 1) E. coli (Aerobic 1)");
}

#[test]
fn no_value_or_unit_is_shown_as_raw_hl7_or_cut_short() {
    let show =
        |rest: &str, pointer| Chart::of(Kind::Labs, &[format!("{NUMBERED} / OBX|1|{rest}")]).show(pointer);
    for (rest, expected) in [
        ("CWE|X||A^Alpha~B^Beta", "Alpha\nBeta"),
        ("RP|X||https://x.example/?a&b^LIS^AP", "https://x.example/?a&b"),
        ("ED|X||^AP^PDF^Base64^QUJD", "An embedded document (application/pdf)"),
        ("NR|X||1^5", "1 to 5"),
        ("NA|X||1^2^3", "1, 2, 3"),
        ("XPN|X||Quill^Ada", "Quill Ada"),
        ("TX|X||one / second|||||F", "one\nsecond"),
        ("TX|X||one||||||F / end of report", "one"),
    ] {
        assert_eq!(show(rest, "/valueString"), expected);
    }
    assert_eq!(
        show("ED|X||^AP^PDF^Base64^QUJD / REVG||||||F", "/extension/0/valueAttachment/data"),
        "QUJDREVG"
    );
    for (sent, meant) in [
        ("10^9/L^^UCUM", "10^9/L"),
        ("x10^3/uL^x10^3/uL", "x10^3/uL"),
        ("mL/min/1.73m^2", "mL/min/1.73m^2"),
        ("10*9/L^10^9/L^UCUM", "10*9/L"),
        ("mg/(24.h)^24 hours", "mg/(24.h)"),
        ("mm^1 hour", "mm"),
    ] {
        assert_eq!(show(&format!("NM|X||7|{sent}"), "/valueQuantity/unit"), meant);
    }
    let fragment = Chart::of(Kind::Labs, &[format!("{NUMBERED} / OBX|1|NM|X||12 / ADD / DSC|7")]);
    assert_eq!((fragment.bodies.len(), fragment.refused), (0, 1));
}

#[test]
fn the_obx_of_an_order_are_no_results() {
    for (kind, control, count) in
        [("ORM^O01", "NW", 0), ("OML^O21", "NW", 0), ("DFT^P03", "RE", 0), ("ORM^O01", "RE", 1)]
    {
        let message = format!("{kind}> ORC|{control} / {NUMBERED} / {}", obx(1, "a", "F", ""));
        assert_eq!(Chart::of(Kind::Labs, &[message]).bodies.len(), count, "{kind} {control}");
    }
}

#[test]
fn allergies_follow_the_latest_list_and_each_deletion() {
    let show = |messages: &[&str]| Chart::of(Kind::Allergies, messages).show("/code/text");
    let both = "AL1|1|DA|0^Latex / AL1|2|DA|0^Penicillin";
    assert_eq!(show(&[both, "PV1|1"]), "Latex Penicillin");
    assert_eq!(show(&[both, "AL1|1|DA|0^Penicillin|SV"]), "Penicillin");
    assert_eq!(show(&[&format!("@1200> {both}"), "@1000> AL1|1|DA|0^Penicillin"]), "Latex Penicillin");
    assert_eq!(show(&[both, r#"AL1|""|""|"""#]), "");
    assert_eq!(show(&[both, "IAM|1|DA|0^Latex|||D"]), "Penicillin");
    assert_eq!(show(&[both, "IAM|1|DA|0|||D"]), "Latex Penicillin");
    assert_eq!(show(&["IAM|1||7980^Penicillin^RXNORM|||A|7", "IAM|1||7980|||D"]), "");
    assert_eq!(show(&["IAM|1||^Nuts|||A|7", "IAM|1||^Peanuts|||U|7"]), "Peanuts");
    assert_eq!(show(&["IAM|1||^Nuts|||A|7", "IAM|1|||||D|7"]), "");
}

#[test]
fn an_allergy_keeps_what_an_update_leaves_out() {
    let after = |change: &str| {
        let chart = Chart::of(Kind::Allergies, &["IAM|1||P^Penicillin|MI|Hives|A|7", change]);
        ["/code/text", "/reaction/0/severity", "/reaction/0/manifestation/0/text"]
            .map(|pointer| chart.show(pointer))
            .join(",")
    };
    assert_eq!(after("IAM|1||P|||X|7"), "Penicillin,mild,Hives");
    assert_eq!(after("IAM|1||P|SV||U|7"), "Penicillin,severe,Hives");
    assert_eq!(after(r#"IAM|1||P|""||U|7"#), "Penicillin,,Hives");
}

fn rxa(order: &str, vaccine: &str, day: &str, lot: &str, action: &str) -> String {
    format!("VXU^V04> ORC|RE||{order} / RXA|0|1|{day}||{vaccine}|0.5|mL||||||||{lot}|||||CP|{action}")
}

#[test]
fn doses_are_told_apart_by_their_order_vaccine_and_day() {
    let (first, second) = (rxa("9999", "08", "20250101", "a", "A"), rxa("V2", "08", "20250201", "b", "A"));
    let show = |last: &str| Chart::of(Kind::Immunizations, &[&*first, &second, last]).show("/lotNumber");
    assert_eq!(show(&first), "a b");
    assert_eq!(show(&rxa("V2", "03", "20250201", "c", "U")), "a c");
    assert_eq!(show(&rxa("V2", "03", "20250201", "c", "A")), "a b c");
    assert_eq!(show(&rxa("V2", "08", "20250201", "", "X")), "a b");
    assert_eq!(show(&rxa("9999", "08", "20250101", "", "D")), "b");
    assert_eq!(
        show(&rxa("D1", "7052^Morphine^RXNORM", "20250301", "d", "A").replace("VXU^V04", "RAR^RAR")),
        "a b"
    );
}

#[test]
fn a_document_of_format_1_is_taken_over_whether_or_not_its_message_is_still_there() {
    let original = message(1, &format!("@1000> {NUMBERED} / {}", obx(1, "a", "F", "")));
    for messages in [vec![original], Vec::new()] {
        let (mut chart, id) = (Chart::new(Kind::Labs), "LAB|H|filler|F1|PANEL||GLU||#1");
        let relationship = Relationship {
            source_id: id.to_owned(),
            memo: r#"{"time":"202601050800","set_id":"1","stage":"final","sent":1767607200}"#.to_owned(),
            source: format!("message 1 from LAB H, receipt {:036}", 1),
            ..Relationship::default()
        };
        chart.known.insert(id.to_owned(), relationship);
        chart.run(&messages, true);
        assert!(!chart.known[id].archived);
        chart.run(&[message(2, &format!("@1100> {NUMBERED} / {}", obx(1, "b", "C", "")))], false);
        assert_eq!((chart.known.len(), chart.show("/valueString")), (1, "b".to_owned()));
    }
}

/// Messages of one kind, drawn from so few values that they meet.
fn histories() -> impl Strategy<Value = (Kind, Vec<String>)> {
    let pick = |options: &'static [&'static str]| proptest::sample::select(options);
    let result = (
        1..3_u32,
        pick(&["a", "b", ""]),
        pick(&["P", "F", "C", "D", "W", "U", "X"]),
        pick(&["", "202601050900"]),
    );
    let results = proptest::collection::vec(
        result.prop_map(|(id, value, status, time)| obx(id, value, status, time)),
        0..3,
    );
    let labs =
        (pick(&["|F1", "P1|", "P1|F1", "P1|F2", "|"]), pick(&["A", "B"]), pick(&["", "X", "C"]), results)
            .prop_map(|(numbers, service, status, results)| {
                format!("OBR|1|{numbers}|{service}{}{status} / {}", "|".repeat(21), results.join(" / "))
            });
    let allergies = (
        pick(&["AL1", "IAM"]),
        pick(&["0^Latex", "0^Nuts", "0", "P^Pen^RX", "\"\""]),
        pick(&["", "SV"]),
        pick(&["A", "U", "D", "X"]),
        pick(&["", "7"]),
    )
        .prop_map(|(name, allergen, severity, action, id)| {
            format!("{name}|1||{allergen}|{severity}||{action}|{id}")
        });
    let doses = (
        pick(&["V1", "V2", "9999"]),
        pick(&["03", "08"]),
        pick(&["20250101", "20250201"]),
        pick(&["a", "b"]),
        pick(&["A", "U", "D", "X"]),
    )
        .prop_map(|(order, vaccine, day, lot, action)| {
            rxa(order, vaccine, day, lot, action).replace("VXU^V04> ", "")
        });
    let timed = |kind: Kind, header: &'static str, segments: BoxedStrategy<String>| {
        let message = (pick(&["1000", "1100", "1200"]), segments)
            .prop_map(move |(time, segments)| format!("{header}@{time}> {segments}"));
        proptest::collection::vec(message, 1..7).prop_map(move |messages| (kind, messages))
    };
    prop_oneof![
        timed(Kind::Labs, "ORU^R01", labs.boxed()),
        timed(Kind::Allergies, "ADT^A60", allergies.boxed()),
        timed(Kind::Immunizations, "VXU^V04", doses.boxed()),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_order_of_arrival_changes_a_record(
        (kind, sent, arrived) in histories().prop_flat_map(|(kind, written)| {
            let sent = Vec::from_iter(written.iter().enumerate().map(|(number, text)| message(number, text)));
            (Just(kind), Just(sent.clone()), Just(sent).prop_shuffle())
        })
    ) {
        prop_assert_eq!(Chart::after(kind, arrived).contents(), Chart::after(kind, sent).contents());
    }
}
