use super::*;

const LINKS: &str = "links: { emr: { folder: { path: out } }, back: { folder: { path: x/../in } }, me: { mllp: { address: localhost:9 } } }
sources: { lab: { folder: { path: in } }, adt: { mllp: { listen: 0.0.0.0:9 } } }\n";

/// The faults, or else the warnings. `yaml` starts on line 3.
fn findings(yaml: &str) -> Result<Vec<String>, String> {
    match Config::parse("h", format!("{LINKS}{yaml}")) {
        Ok(config) => Ok(config.warnings.iter().map(ToString::to_string).collect()),
        Err(error) => Err(error.to_string()),
    }
}

/// `keys` are on line 6.
fn destination(keys: &str) -> Result<Vec<String>, String> {
    findings(&format!("destinations:\n  d:\n    link: emr\n    {keys}"))
}

#[test]
fn a_fault_in_a_destination_gives_its_line_and_cause() {
    for (keys, cause) in [
        ("match: { PID.3: x }", "cannot use `PID.3`: a path is written"),
        ("match: { PID-0: x }", "count from 1"),
        ("match: { anyy: [] }", "did you mean `any`?"),
        ("match: { any: { PID-1: a, PID-2: b } }", "`any` takes a list"),
        ("match: { PID-3: '-' }", "exact"),
        ("match: { PID-3: ['', x] }", "must be the only value"),
        ("match: { PID-3: }", "'' for blank"),
        ("match: { PID-3: { regex: '(' } }", "unclosed group"),
        ("match: { PID-3: { prefx: a } }", "did you mean `prefix`?"),
        ("match: { PID-3: { in: wards } }", "unknown lookup `wards`"),
        ("match: { PID-7: { date: { from: 01/02/2024 } } }", "year first"),
        ("match: { OBX-5: { number: { min: 2, max: 1 } } }", "no number is in the range"),
        ("sources: [labs]", "did you mean `lab`?"),
        ("sources: []", "found nothing"),
        ("queue: x", "3 to 20 characters"),
        ("charset: utf-16", "cannot be framed"),
        ("delimiters: '|^'", "five or six"),
        ("transform: [ sett: {} ]", "did you mean `set`?"),
        ("transform: [ { clear: PID-1, trim: PID-2 } ]", "two steps"),
        ("transform: [ clear: MSH-2 ]", "`delimiters`"),
        ("transform: [ set: { path: PID-1, value: '{PID-2}' } ]", "use `template`"),
        ("transform: [ set: { path: PID-1, template: '{PID}' } ]", "in {PID}"),
        ("transform: [ map: { path: PID-1, values: { a: b } } ]", "what a missing key gives"),
        ("transform: [ replace: { path: PID-1, regex: (a), with: $1x } ]", "no group `1x`"),
        ("transform: [ date: { path: PID-7, format: yyyyMMdd } ]", "%Y"),
        ("transform: [ date: { path: PID-7, zone: Nowhere } ]", "America/New_York"),
        ("transform: [ { for_each: OBX, split: { by: OBR } } ]", "under `for_each`"),
        ("transform: [ use: mask ]", "unknown transform `mask`"),
    ] {
        let fault = destination(keys).unwrap_err();
        assert!(fault.starts_with("h:6: ") && fault.contains(cause), "{keys}: {fault}");
    }
}

#[test]
fn faults_across_sections_are_all_listed() {
    let long = "x".repeat(76);
    let yaml =
        format!("transforms:\n  a: [ use: a ]\nbins:\n  all:\ndestinations:\n  {long}:\n    link: erm");
    assert_eq!(
        findings(&yaml).unwrap_err().lines().collect::<Vec<_>>(),
        [
            "h:4: `a` uses itself: a → a",
            "h:6: this bin would take every message; give it `match` or `sources`",
            "h:8: a name has 1 to 75 characters, on one line",
            "h:9: unknown link `erm`; did you mean `emr`?",
        ]
    );
}

#[test]
fn likely_slips_are_warned_of() {
    for (keys, cause) in [
        ("match: { OBX-5: [O+] }", "exact"),
        ("match: { MSH-9: ADT^A01 }", "each component"),
        ("transform: [ clear: NK1-2 ]", "only the first NK1"),
    ] {
        assert!(destination(keys).unwrap()[0].contains(cause), "{keys}");
    }
    let two_queues = |sources| {
        findings(&format!(
            "destinations: {{ a: {{ link: emr, sources: lab }}, b: {{ link: emr, queue: FAST, sources: {sources} }} }}"
        ))
    };
    assert!(two_queues("lab").unwrap()[0].contains("order holds only within a queue"));
    assert_eq!(two_queues("adt"), Ok(Vec::new()));
}

#[test]
fn a_loop_is_a_fault_unless_something_can_end_it() {
    let looping = |destinations: &str| findings(&format!("destinations: {{ {destinations} }}"));
    for endless in [
        "a: { link: back }",
        "a: { link: me, match: { MSH-9.1: ADT }, transform: { clear: MSH-5 } }",
        "a: { link: back, sources: adt }, b: { link: me, sources: lab }",
    ] {
        assert!(looping(endless).unwrap_err().contains("without end"), "{endless}");
    }
    assert!(
        looping("a: { link: back, match: { MSH-5: X }, transform: { clear: MSH-5 } }").unwrap()[0]
            .contains("can loop")
    );
    assert_eq!(looping("a: { link: back, sources: adt }"), Ok(Vec::new()));
}

#[test]
fn the_version_follows_the_rules_and_not_their_layout() {
    let version = |yaml| config(yaml).rules_version;
    let first = version("bins: { b: { match: { MSH-11: D } } }");
    assert_eq!(first, version("data_dir: x # elsewhere\nbins:\n  b:\n    match:\n      MSH-11: 'D'"));
    assert_ne!(first, version("bins: { b: { match: { MSH-11: T } } }"));
}
