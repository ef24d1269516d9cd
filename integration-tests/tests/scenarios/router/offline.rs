use heptad_integration_tests::{Message, Site};
use serde_json::json;

const RULES: &str = "
sources: { adt: , lab: }
links: { emr: { folder: { path: out } } }
bins:
  debug traffic: { match: { MSH-11: D } }
destinations:
  admissions:
    match: { MSH-9.1: [ADT, SIU], PV1-2: { not: [O] } }
    transform: [ set: { path: MSH-5, value: EMR }, delete_segments: { names: EVN } ]
    link: emr
  results: { match: { MSH-9.1: ORU }, link: emr }
";

#[tokio::test]
async fn route_shows_where_a_message_goes_why_and_what_changes() {
    let site = Site::new(RULES);
    site.drop_messages("a.hl7", &[Message::adt("1", "P1")]);
    assert_eq!(
        site.run(&["route", "a.hl7"]).await.trim_end(),
        "a.hl7, message 1 (ADT^A01 1) goes to admissions
  bin debug traffic: no
      MSH-11 is 'P', which fails D
  destination admissions: matches
      MSH-9.1 is 'ADT', which passes [ADT, SIU]
      PV1-2 is 'I', which passes not O
    to link emr, queue DEFAULT, in UTF-8
      MSH-5: 'HEPTAD' → 'EMR'
      EVN removed: 'EVN|A01|20260105081500'
  destination results: no
      MSH-9.1 is 'ADT', which fails ORU"
    );
}

#[tokio::test]
async fn route_tells_sources_apart_and_goes_on_past_an_unreadable_message() {
    let site = Site::new(&format!("{RULES}  lab only: {{ sources: lab, link: emr }}"));
    let binned = Message::oru("2", "P1").replacing("|P|", "|D|");
    site.drop_messages("a.hl7", &[Message::adt("1", "P1"), Message(b"MSH|^~\\&|\xFF|\r".to_vec()), binned]);

    let output = site.try_run(&["route", "a.hl7"]).await;
    assert!(!output.success);
    for line in [
        "message 1 from lab (ADT^A01 1) goes to admissions, lab only",
        "message 2 from adt is rejected",
        "not sent, since a bin",
    ] {
        assert!(output.stdout.contains(line), "{output:?}");
    }
    let output = site.try_run(&["route", "a.hl7", "--source", "adt", "--json"]).await;
    let entries: Vec<serde_json::Value> = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        entries.iter().map(|entry| &entry["state"]).collect::<Vec<_>>(),
        ["matched", "rejected", "binned"]
    );
    assert_eq!(
        entries[0]["destinations"][0]["sent"][0]["changes"][0],
        json!({ "path": "MSH-5", "before": "HEPTAD", "after": "EMR" })
    );
}

#[tokio::test]
async fn a_failing_test_says_what_differs_and_exits_with_an_error() {
    let site = Site::new(&format!(
        "{RULES}tests:
  right: {{ file: a.hl7, destinations: admissions, sent: {{ admissions: {{ values: {{ MSH-5: EMR }} }} }} }}
  wrong route: {{ file: a.hl7, destinations: [results] }}
  wrong bin: {{ file: a.hl7, bin: debug traffic }}
  wrong output: {{ file: a.hl7, sent: {{ admissions: {{ file: a.hl7, values: {{ PID-5: TEST }} }} }} }}
  no file: {{ file: b.hl7, destinations: [] }}"
    ));
    site.drop_messages("a.hl7", &[Message::adt("1", "P1")]);
    assert_eq!(site.run(&["test", "right"]).await, "ok    right\n1 passed, 0 failed\n");

    let output = site.try_run(&["test"]).await;
    assert!(!output.success);
    for line in [
        "destination admissions was not expected",
        "expected destination results, but the message goes to admissions",
        "MSH-9.1 is 'ADT', which fails ORU",
        "expected bin debug traffic",
        "admissions: PID-5 is 'TEST^PATIENT', expected 'TEST'",
        "admissions: MSH-5 is 'EMR', expected 'HEPTAD'",
        "admissions: EVN is missing",
        "b.hl7",
        "1 passed, 4 failed",
    ] {
        assert!(output.stdout.contains(line), "no {line:?} in {}", output.stdout);
    }
}

#[tokio::test]
async fn a_test_sees_a_last_line_end_only_where_it_can_be_missing() {
    let site = Site::new(
        "
sources: { plain: , exact: { take: as_sent } }
links: { emr: { folder: { path: out } } }
destinations: { all: { link: emr } }
tests:
  added anyway: { source: plain, file: open.hl7, sent: { all: { file: open.hl7 } } }
  left open: { source: exact, file: open.hl7, sent: { all: { file: open.hl7 } } }
  missing: { source: exact, file: open.hl7, sent: { all: { file: closed.hl7 } } }
  extra: { source: exact, file: closed.hl7, sent: { all: { file: open.hl7 } } }",
    );
    let Message(closed) = Message::adt("1", "P1");
    site.write("open.hl7", closed.trim_ascii_end());
    site.write("closed.hl7", closed);
    let printed = site.try_run(&["test"]).await.stdout;
    for line in ["ok    added anyway", "ok    left open", "FAIL  missing", "FAIL  extra"] {
        assert!(printed.contains(line), "no {line:?} in {printed}");
    }
}

#[tokio::test]
async fn the_json_schema_describes_every_section_and_step() {
    let schema = Site::empty().json(&["json-schema"]).await;
    assert_eq!(schema["additionalProperties"], false);
    assert!(
        ["sources", "links", "destinations", "tests"].iter().all(|key| schema["properties"][key].is_object())
    );
    assert!(schema.to_string().contains("filter_repetitions"));
}
