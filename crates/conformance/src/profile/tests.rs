use serde_json::json;

use super::*;
use crate::sample;

fn profile<'a>(messages: impl IntoIterator<Item = (&'a str, String)>) -> Profile {
    let mut profile = Profile::default();
    for (kind, lines) in messages {
        profile.add(&Message::parse(&sample(kind, "2.5", &lines)).unwrap());
    }
    profile
}

fn two_messages() -> Profile {
    profile([
        ("ADT^A01", "PID|1||1~22||Quill^Ada||19700101|F||||039".to_owned()),
        (
            "ORU^R01^ORU_R01",
            "PID|1||3||Reed||^|M\nOBX|1|TX|||10^9 \\T\\ more\nOBX|2|NM|||4\nOBX|3".to_owned(),
        ),
    ])
}

#[test]
fn paths_count_messages_and_values_count_every_occurrence() {
    let report = serde_json::to_value(two_messages().report(10)).unwrap();
    let paths = &report["paths"];
    assert_eq!(report["types"]["ORU^R01"], json!({ "messages": 1, "structures": { "MSH PID OBX+": 1 } }));
    assert_eq!(
        (&paths["PID-8"]["present"], &paths["PID-8"]["values"]),
        (&json!(2), &json!({ "F": 1, "M": 1 }))
    );
    assert_eq!(paths["PID-5.1"]["values"], json!({ "Quill": 1, "Reed": 1 }));
    assert_eq!((&paths["PID-5"], &paths["PID-7"]["present"]), (&json!(null), &json!(1)));
    assert_eq!((&paths["PID-3"]["max_repetitions"], &paths["PID-3"]["max_length"]), (&json!(2), &json!(2)));
    assert_eq!(paths["OBX-5"]["values"], json!({ "10^9 & more": 1, "4": 1 }));
    assert_eq!((&paths["OBX-5"]["present"], &paths["OBX-5"]["filled"]), (&json!(1), &json!(2.0 / 3.0)));
    assert_eq!(paths["MSH-2"]["values"], json!({ "^~\\&": 2 }));
}

#[test]
fn a_drift_shows_what_the_sender_changed_and_not_that_patients_differ() {
    let period =
        |first: u32, line: fn(u32) -> String| profile((first..first + 9).map(|n| ("ADT^A01", line(n))));
    let usual = |n| format!("PID|1||{n}||Name{n}||19700{}01|F|||Street{n}\nPV1|1|I|WARD4", n % 9 + 1);
    let changed = |n| format!("PID|1||000{n}||Name{n}^Ada||1970-01-{n}|W\nPV1|1|I|WARD5\nZPV|1");
    let earlier = period(10, usual);
    assert!(period(20, usual).drift_from(&earlier).changes.is_empty());

    let changes = period(20, changed).drift_from(&earlier).changes;
    assert_eq!(
        Vec::from_iter(
            changes.iter().map(|it| format!("{} {:?} {} > {}", it.path, it.kind, it.before, it.after))
        ),
        [
            "PID-3 Length 2 > 5",
            "PID-5.2 New 0% > 100%",
            "PID-7 Form all DTM > not all DTM",
            "PID-7 Length 8 > 10",
            "PID-8 Values F (9) > W (9)",
            "PID-11 Gone 100% > 0%",
            "PV1-3 Values WARD4 (9) > WARD5 (9)",
            "ZPV New 0% > 100%",
        ]
    );
}

#[test]
fn a_drafted_spec_lists_codes_and_nothing_of_a_patient() {
    let spec = two_messages().to_spec();
    for line in ["PID-8: { required: true, values: ['F', 'M'] }", "PID-7: { required: false, type: DTM }"] {
        assert!(spec.contains(line), "{spec}");
    }
    assert!(!["Quill", "1970", "039"].iter().any(|value| spec.contains(value)), "{spec}");
}

#[test]
fn what_is_past_the_limits_is_counted_and_not_kept() {
    let report = profile([("ADT^A01", format!("ZZZ{}", "|x".repeat(2 * MAX_PATHS)))]).report(1);
    assert_eq!(report.paths.0.len(), MAX_PATHS);
    assert!(report.unlisted >= MAX_PATHS as u64);
}
