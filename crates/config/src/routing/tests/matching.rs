use super::*;

#[track_caller]
fn assert_sorts(tests: &str, passing: &[&str], failing: &[&str]) {
    passing.iter().for_each(|body| assert!(holds(tests, body), "{tests} should hold for {body}"));
    failing.iter().for_each(|body| assert!(!holds(tests, body), "{tests} should fail for {body}"));
}

fn destinations(config: &Config, source: &str, text: &str) -> Vec<String> {
    match config.rules.route(source, &Message::parse(text).unwrap()) {
        Decision::Binned(bin) => vec![format!("bin {}", bin.name)],
        Decision::Unmatched => Vec::new(),
        Decision::Matched(all) => all.iter().map(|destination| destination.name.clone()).collect(),
    }
}

#[test]
fn all_paths_must_hold_and_a_list_means_any() {
    let config = config(
        "destinations: { d: { link: out, match: {
            MSH-9.1: [adt, SIU], MSH-9.2: [A08, A04, S01, S02, S03, S04], MSH-11: P } } }",
    );
    let goes =
        |kind, mode| !destinations(&config, "", &format!("MSH|^~\\&|||||||{kind}|1|{mode}")).is_empty();
    assert!(goes("ADT^A08", "P") && goes("SIU^S01", "P"));
    assert!(!goes("ORU^R01", "P") && !goes("ADT^A31", "P") && !goes("SIU^S01", "T"));
}

#[test]
fn bins_win_and_otherwise_every_destination_gets_its_copy_in_the_order_of_the_file() {
    let config = config(
        "sources: { lab: , adt: }\n\
         bins: { debug: { match: { ZZZ-1: D } } }\n\
         destinations: { z: { link: out }, a: { link: out, sources: [lab] } }",
    );
    assert_eq!(destinations(&config, "lab", &message("")), ["z", "a"]);
    assert_eq!(destinations(&config, "adt", &message("")), ["z"]);
    assert_eq!(destinations(&config, "lab", &message("ZZZ|d")), ["bin debug"]);
}

#[test]
fn values_keep_their_spelling() {
    for typed in ["N", "no", "0012", "2.30", "null", "NULL", "1e3", "0x1F", "true"] {
        for test in [typed.to_owned(), format!("[{typed}]"), format!("{{ exact: [{typed}] }}")] {
            assert_sorts(
                &format!("ZZZ-1: {test}"),
                &[&format!("ZZZ|{typed}")],
                &["ZZZ|12", "ZZZ|2.3", "ZZZ|false", ""],
            );
        }
    }
    assert_sorts("ZZZ-1: { exact: null }", &["ZZZ|null"], &["ZZZ|x"]);
}

#[test]
fn only_the_plain_comparison_ignores_case_and_punctuation() {
    assert_sorts("ZZZ-1: LAB Corp", &["ZZZ|LabCorp", "ZZZ|Lab:Corp", "ZZZ|lab\\T\\corp^x"], &["ZZZ|Lab"]);
    assert_sorts("ZZZ-1: { exact: O+ }", &["ZZZ|O+"], &["ZZZ|O-", "ZZZ|o+"]);
    assert_sorts("ZZZ-1: { prefix: [A-, B] }", &["ZZZ|A-1", "ZZZ|B"], &["ZZZ|a-1", "ZZZ|A1"]);
    assert_sorts("ZZZ-1: { contains: 'a|b' }", &["ZZZ|xa\\F\\by"], &["ZZZ|ab"]);
    assert_sorts(r"ZZZ-1: { regex: '^\d{3}$', not: '000' }", &["ZZZ|123"], &["ZZZ|1234", "ZZZ|000"]);
    assert_sorts("PV1-3: { in: wards }", &["PV1|||ICU^4"], &["PV1|||icu", ""]);
}

#[test]
fn absent_is_blank_and_the_explicit_null_is_not() {
    assert_sorts("PID-2: ''", &["", "PID|1", "PID|1||x", "PID|1|a~"], &["PID|1|\"\"", "PID|1|-"]);
    assert_sorts(r#"PID-2: '""'"#, &["PID|1|\"\""], &["", "PID|1|"]);
    assert_sorts("PID-2: { present: true }", &["PID|1|\"\"", "PID|1|~a"], &["", "PID|1"]);
    assert_sorts("PID-2: { present: false }", &["", "PID|1"], &["PID|1|~a"]);
}

#[test]
fn any_occurrence_passes_and_not_is_the_plain_opposite() {
    assert_sorts("OBX-2: NM", &["OBX|1|ST\nOBX|2|NM", "OBX|1|ST~NM"], &["OBX|1|ST", ""]);
    assert_sorts("OBX-2: { not: [NM] }", &["OBX|1|ST", ""], &["OBX|1|ST\nOBX|2|NM"]);
    assert_sorts("'OBX[2]-2[2]': NM", &["OBX|1\nOBX|2|ST~NM"], &["OBX|1|ST~NM\nOBX|2|NM", "OBX|1"]);
}

#[test]
fn ranges_hold_only_numbers_and_dates() {
    assert_sorts(
        "ZZZ-1: { number: { above: 5, max: 7.5 } }",
        &["ZZZ|+7.50", "ZZZ| 5.1"],
        &["ZZZ|5", "ZZZ|<6", "ZZZ|6e0", "ZZZ|1~9", ""],
    );
    assert_sorts("ZZZ-1: { number: { min: -1, below: 0 } }", &["ZZZ|-1", "ZZZ|-.5"], &["ZZZ|0", "ZZZ|NaN"]);
    assert_sorts(
        "ZZZ-1: { date: { from: 2026-01-31, to: 202602 } }",
        &["ZZZ|20260131", "ZZZ|20260228235959.9"],
        &["ZZZ|20260301", "ZZZ|202601302359", "ZZZ|soon"],
    );
    assert_sorts(
        "ZZZ-1: { date: { to: '2026-01-01T12:00Z' } }",
        &["ZZZ|202601011300+0100"],
        &["ZZZ|202601010800-0500"],
    );
}

#[test]
fn groups_nest() {
    let tests = "any: [ { ZZZ-1: a, ZZZ-2: b }, all: [ ZZZ-1: c, not: { ZZZ-2: d } ] ]";
    assert_sorts(tests, &["ZZZ|a|b", "ZZZ|c|b"], &["ZZZ|a|d", "ZZZ|c|d"]);
}

#[test]
fn same_asks_for_one_occurrence_or_repetition() {
    assert_sorts("same: { OBX-1: K, OBX-2: H }", &["OBX|NA|N\nOBX|K|A~H"], &["OBX|NA|H\nOBX|K|N", ""]);
    assert_sorts("same: { PID-1.2: X, PID-1.3: MR }", &["PID|1^Y^SS~2^X^MR"], &["PID|1^X^SS~2^Y^MR"]);
    assert_sorts("same: { OBR-1: CBC, OBX-1: H }", &["OBR|X\nOBR|CBC\nOBX|H"], &["OBR|CBC\nOBR|X\nOBX|H"]);
    assert_sorts("same: { OBX-1: H, OBR-1: CBC }", &["OBR|CBC\nOBX|H"], &["OBR|CBC\nOBX|N\nOBR|X\nOBX|H"]);
    assert_sorts(
        "same: [ { OBX-1: K, OBX-2: H }, { OBX-1: NA, OBX-2: L } ]",
        &["OBX|K|H\nOBX|NA|L"],
        &["OBX|K|H"],
    );
}
