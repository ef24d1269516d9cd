use super::*;

const RESULT: &str =
    "MSH|^~\\&|LAB\rPID|1||7^^^A~8^^^A||Quill^Ada\rOBX|1|NM|NA||139\rOBX|2|NM|K||4.1\rNTE|1||ok\r";

fn routing<'a>(deliveries: &[(&'a str, Result<&'a str, &str>)]) -> Routing<'a> {
    let sent = |text: &'a str| Sent {
        bytes: text.as_bytes(),
        charset: Charset::UTF_8,
        is_hl7: text.starts_with("MSH"),
        variables: "",
    };
    let deliveries = deliveries.iter().map(|&(destination, text)| Delivery {
        destination,
        link: "out",
        queue: "default",
        copies: text.map(|text| vec![sent(text)]).map_err(str::to_owned),
    });
    Routing { deliveries: deliveries.collect(), stopped: None }
}

fn changes(before: &str, after: &str) -> String {
    let mut comparison = Comparison::default();
    comparison.add(&1, &[[before, after].map(|text| routing(&[("emr", Ok(text))]))]);
    let report = comparison.report();
    let paths = report.destinations.get("emr").unwrap().paths.iter().map(|(path, cases)| {
        assert_eq!((report.differing, cases.messages), (1, 1));
        format!("{path}: {} > {}", cases.examples[0].before, cases.examples[0].after)
    });
    Vec::from_iter(paths).join("; ")
}

#[test]
fn changes_are_grouped_by_the_narrowest_path() {
    for (old, new, expected) in [
        ("LAB", "LAB", ""),
        ("LAB", "LIS", "MSH-3: LAB > LIS"),
        ("^^^A", "^^^B", "PID-3.4: A > B"),
        ("~8^^^A", "", "PID-3: 7^^^A~8^^^A > 7^^^A"),
        ("|NM|", "|ST|", "OBX-2: NM > ST"),
        ("OBX|1|NM|NA||139\rOBX|2", "OBX|1", "OBX: OBX|1|NM|NA||139 > ; OBX-1: 2 > 1"),
        ("Ada\r", "Ada||1970\rPV1|1\r", "PID-7:  > 1970; PV1:  > PV1|1"),
    ] {
        assert_eq!(changes(RESULT, &RESULT.replace(old, new)), expected);
    }
    assert!(changes(RESULT, &RESULT.replace("ok", "ok||")).starts_with("(whole message)"));
    assert_eq!(changes(r#"{"a": [{"b": 1}], "c": 2}"#, r#"{"a": [{"b": 3}]}"#), "$.a.b: 1 > 3; $.c: 2 > ");
}

#[test]
fn each_destination_counts_what_it_gains_and_loses() {
    let (sent, parked) = (Ok(RESULT), Err("no such ward"));
    let old = || {
        routing(&[("same", sent), ("lost", sent), ("broken", sent), ("mended", parked), ("stuck", parked)])
    };
    let new =
        || routing(&[("same", sent), ("new", sent), ("broken", parked), ("mended", sent), ("stuck", parked)]);
    let mut comparison = Comparison::default();
    (0..4).for_each(|number| comparison.add(&number, &[[old(), new()]]));
    comparison.add(&"from three sources", &[[old(), old()], [old(), new()], [old(), new()]]);
    comparison.add(&"unchanged", &[[old(), old()]]);

    let report = comparison.report();
    let counts = report.destinations.0.iter().map(|(name, it)| {
        format!(
            "{name} {} {} {} {}",
            it.same, it.gained.messages, it.lost.messages, it.parked_by_both.messages
        )
    });
    assert_eq!(
        Vec::from_iter(counts),
        ["broken 1 0 5 0", "lost 1 0 5 0", "mended 0 5 0 2", "new 0 5 0 0", "same 6 0 0 0", "stuck 0 0 0 6"]
    );
    let examples = &report.destinations.get("broken").unwrap().lost.examples;
    assert_eq!(
        (report.differing, examples.len(), &*examples[0].after),
        (5, MAX_EXAMPLES, "parked: no such ward")
    );
}
