//! Steps and tests go by what a message means, where its bytes alone would mislead.

use super::*;

#[test]
fn text_with_a_bare_separator_is_seen_whole() {
    let report = "OBX|1|TX|R||Stain H&E, 10^9 cells: carcinoma";
    assert!(holds("OBX-5: { contains: carcinoma }", report));
    assert!(holds("NTE-3: { contains: urgent }", "NTE|1||Salt & water, urgent"));
    assert!(!holds("OBX-5: { contains: Positive }", "OBX|1|CE|R||P^Positive"));
}

#[test]
fn an_add_segment_continues_the_one_before_it() {
    let report = "OBX|1|TX|R||There is no\nADD| tumour||||||F";
    assert!(holds("OBX-5: { contains: no tumour }, OBX-11: F", report));
    assert_turns("set: { path: PID-1, value: 2 }", &format!("PID|1\n{report}"), &format!("PID|2\n{report}"));
    assert_turns("delete_segments: { names: OBX }", &format!("PID|1\n{report}"), "PID|1");
}

#[test]
fn delimiters_are_written_only_when_asked_for() {
    assert_turns("set: { path: PID-3, value: 'A^B' }", "PID|1", "PID|1||A\\S\\B");
    assert_turns(
        "set: { path: PID-3, hl7: '{PID-2}^^^N&1.2&ISO' }",
        "PID|1|7\\T\\8",
        "PID|1|7\\T\\8|7\\T\\8^^^N&1.2&ISO",
    );
    assert_turns("clear: PID-5.2", "PID|1||||A^B|x", "PID|1||||A|x");
}

#[test]
fn renumbering_touches_only_set_ids() {
    assert_turns("renumber: { names: [ACC, OBX] }", "ACC|2026\nOBR|1\nOBX|7", "ACC|2026\nOBR|1\nOBX|1");
}

#[test]
fn a_split_gives_each_order_its_own_specimen() {
    let text =
        message("PID|1\nSPM|1|BLOOD\nOBR|1\nOBX|1\nSPM|2|URINE\nOBR|2\nOBX|1").replace("ORU^R01", "OUL^R22");
    let parts = send("transform: [ split: { by: OBR } ]", text.as_bytes(), Charset::UTF_8).unwrap();
    let bodies = parts.iter().map(|part| str::from_utf8(part).unwrap().split_once('\r').unwrap().1);
    assert_eq!(
        Vec::from_iter(bodies),
        ["PID|1\rSPM|1|BLOOD\rOBR|1\rOBX|1\r", "PID|1\rSPM|2|URINE\rOBR|2\rOBX|1\r"]
    );
}
