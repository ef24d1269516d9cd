use super::*;
use crate::sample;

const ADMISSION: &str = "EVN|A01|20260105081500
    PID|1||4711^^^NORTH^MR||Quill^Ada||19700101|F
    PV1|1|I|WARD4^401";
const RESULT: &str = "PID|1||4711||Quill^Ada
    OBR|1|||NA^Sodium
    OBX|1|NM|NA||139||||||F
    OBX|2|NM|K||4.1||||||F";

fn found(text: &str, spec: Option<&Spec>) -> String {
    let findings = findings(&Message::parse(text).unwrap(), spec);
    Vec::from_iter(findings.iter().map(|it| format!("{} {:?} {}", it.severity, it.kind, it.place))).join(", ")
}

#[test]
fn sound_messages_have_no_findings_in_any_version() {
    for version in heptad_hl7::dictionary::VERSIONS {
        assert_eq!(found(&sample("ORU^R01", version, RESULT), None), "", "{version}");
    }
    assert_eq!(found(&sample("ADT^A08", "2.5.1", ADMISSION), None), "");
}

#[test]
fn each_fault_gives_one_finding_at_its_path() {
    let (admission, result) = (sample("ADT^A01", "2.5", ADMISSION), sample("ORU^R01", "2.5", RESULT));
    for (message, old, new, expected) in [
        (&admission, "PV1|", "ZV1|", "error Structure PV1"),
        (&admission, "401\r", "401\rNK1|1\r", "error Structure NK1"),
        (&admission, "401\r", "401\rXYZ|1\r", "warning Structure XYZ"),
        (&admission, "401\r", "401\rwrapped text\r", "error Structure message"),
        (&admission, "ADT^A01", "ZZZ^Z01", "warning Structure MSH-9"),
        (&admission, "Quill^Ada", "^^", "error Required PID-5"),
        (&admission, "19700101", "1970-01-01", "error Type PID-7"),
        (&admission, "19700101", "\"\"", ""),
        (&admission, "^MR|", "^MR~7^^^^^^tomorrow|", "error Type PID-3[2].7"),
        (&admission, "Ada", "Ada^^^^^CURRENT", "warning Table PID-5.7"),
        (&admission, "|F\r", "|Q\r", "warning Table PID-8"),
        (&admission, "|F\r", "|F~M\r", "warning Repetition PID-8"),
        (&admission, "|P|", "|X|", "error Table MSH-11.1"),
        (&admission, "|2.5", "|2.55", "error Table MSH-12"),
        (&admission, "A01|20260105081500", "A01|20260105081500||||||x", "warning Unexpected EVN-8"),
        (&result, "4.1", "high", "error Type OBX[2]-5"),
        (&result, "4.1", "4.\rADD|1", ""),
        (&result, "NM|K||4.1", "SN|K||<^low", "error Type OBX[2]-5.2"),
        (&result, "NM|K", "|K", "error Required OBX[2]-2"),
        (&result, "NM|K", "CWE|K", "warning Table OBX[2]-2"),
        (&result, "139||||||F", "139||||||Q", "error Table OBX-11"),
    ] {
        assert!(message.contains(old), "{old}");
        assert_eq!(found(&message.replace(old, new), None), expected, "{new}");
    }
}

#[test]
fn the_version_decides_what_is_required() {
    let untimed = |version| sample("ORU^R01", version, RESULT).replace("20260105081500", "");
    assert_eq!([found(&untimed("2.3"), None), found(&untimed("2.4"), None)], ["", "error Required MSH-7"]);
}

#[test]
fn a_spec_has_rules_for_all_messages_and_for_each_type() {
    let spec: Spec = serde_json::from_value(serde_json::json!({
        "segments": { "PID": "required", "NK1": "unused" },
        "fields": {
            "PID-3.1": { "required": true, "pattern": "[0-9]{4}", "max_length": 4 },
            "PID-3": { "max_repetitions": 1, "severity": "warning" },
            "PID-7": { "type": "DT" },
            "PID-19": { "unused": true },
        },
        "types": { "ADT": { "segments": { "PV1": "required" }, "fields": { "PID-8": { "values": ["F"] } } } },
    }))
    .unwrap();
    let admission = sample("ADT^A01", "2.5", ADMISSION);
    for (old, new, expected) in [
        ("EVN|A01|20260105081500\r", "", ""),
        ("PID|", "NK1|", "error Structure PID, error Structure NK1"),
        ("PV1|", "ZV1|", "error Structure PV1"),
        ("ADT^A01", "ORU^R01", "error Structure MSH-9"),
        ("4711", "", "error Required PID-3.1"),
        ("4711", "47110", "error Pattern PID-3.1, error Length PID-3.1"),
        ("^MR", "^MR~471A", "error Pattern PID-3[2].1, warning Repetition PID-3"),
        ("19700101", "197001011200", "error Type PID-7"),
        ("|F\r", "|M|||||||||||078051120\r", "error Unexpected PID-19, error Table PID-8"),
    ] {
        assert_eq!(found(&admission.replace(old, new), Some(&spec)), expected, "{new}");
    }
}

#[test]
fn a_summary_counts_messages_and_only_its_examples_quote_them() {
    let mut summary = Summary::default();
    for (number, value) in ["high", "high", "4", "low"].into_iter().enumerate() {
        let text = sample("ORU^R01", "2.5", &RESULT.replace("139", value).replace("4.1", value));
        let message = Message::parse(&text).unwrap();
        let findings = findings(&message, None);
        assert!(findings.iter().all(|finding| !finding.to_string().contains(value)));
        summary.add(&number, &message, findings);
    }
    let report = summary.report();
    let [group] = &report.findings[..] else { panic!("{report:?}") };
    assert_eq!((report.messages, report.with_errors, group.messages), (4, 3, 3));
    let examples = Vec::from_iter(group.examples.iter().map(|it| format!("{} {}", it.message, it.value)));
    assert_eq!(examples, ["0 high", "3 low"]);
}
