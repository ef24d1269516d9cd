use super::*;

#[test]
fn a_value_stays_text_and_other_bytes_stay_as_they_were() {
    assert_turns(
        "set: { path: PID-5.1, value: 'A|B' }",
        "PID|1||\\X41\\||X^Y^^~Z||  \nzz junk",
        "PID|1||\\X41\\||A\\F\\B^Y^^~Z||  \nzz junk",
    );
    assert_turns("set: { path: PID-2, value: 0012 }", "PID|1|a^b~c|d", "PID|1|0012|d");
    assert_turns("set: { path: ZPI-2.2, value: N }", "PID|1", "PID|1\nZPI||^N");
}

#[test]
fn templates_copies_and_clears_run_in_order() {
    let steps = "set: { path: PID-1, template: '{PID-2.2}^{{{PID-2}}}{ZZZ-1}' }, copy: { from: PID-2, to: PID-4 }, clear: [PID-2, PID-9]";
    assert_turns(steps, "PID||a\\T\\b^c~d", "PID|c\\S\\{a\\T\\b}|||a\\T\\b^c~d");
    assert_turns("set: { path: PID-1, components: [x, '', '{PID-2}', ''] }", "PID||y", "PID|x^^y|y");
    assert_turns(
        "copy: { from: PID-1.2, to: PID-2 }, copy: { from: PID-1, to: PID-3.2 }",
        "PID|a^b&c",
        "PID|a^b&c|b^c|^a",
    );
}

#[test]
fn a_missing_key_has_its_stated_result() {
    let map = |keys| format!("map: {{ path: PV1-1, values: {{ 01: 'A^1' }}, {keys} }}");
    assert_turns(&map("missing: fail"), "PV1|01^bed", "PV1|A\\S\\1^bed");
    assert_turns(&map("missing: fail, to: PV1-2"), "PV1|01", "PV1|01|A\\S\\1");
    assert_turns(&map("missing: fail"), "PV1|\"\"", "PV1|\"\"");
    assert_turns(&map("missing: keep"), "PV1|1", "PV1|1");
    assert_turns(&map("missing: clear"), "PV1|1^bed", "PV1|^bed");
    assert_turns(&map("default: U"), "PV1|1", "PV1|U");
    let parked = transform(&format!("trim: PV1-1, {{ name: wards, {} }}", map("missing: fail")), "PV1|WARD9");
    assert_eq!(parked.unwrap_err(), "step `wards`: the value of PV1-1 is not a key of the table: 'WARD9'");
}

#[test]
fn text_steps_spare_structure_nulls_and_formatting() {
    assert_turns(
        "case: { path: ZZZ-1, to: upper }",
        "ZZZ|é^b\\.br\\c\\.sp\\~\\H\\d\\E\\x|e",
        "ZZZ|É^B\\.br\\C\\.sp\\~\\H\\D\\E\\X|e",
    );
    assert_turns("case: { path: ZZZ-1, to: title }", "ZZZ|O'TEST-PATIENT^ANN", "ZZZ|O'Test-Patient^Ann");
    assert_turns("trim: ZZZ-1", "ZZZ| a ^ b|c", "ZZZ|a^b|c");
    assert_turns(
        r"replace: { path: ZZZ-1, regex: '(\d)-', with: '${1}|' }",
        "ZZZ|1-2^3-",
        "ZZZ|1\\F\\2^3\\F\\",
    );
    assert_turns("pad: { path: ZZZ-1, width: 4, with: 0 }", "ZZZ|12^A", "ZZZ|0012^A");
    assert_turns("pad: { path: ZZZ-1, width: 4, with: 0, side: right }", "ZZZ|\"\"", "ZZZ|\"\"");
    assert_turns("truncate: { path: ZZZ-1, length: 2 }", "ZZZ|é\\F\\cd^long", "ZZZ|é\\F\\^long");
    assert_turns("trim: ZZZ-3, clear: PV1-1", "ZZZ|a", "ZZZ|a");
}

#[test]
fn dates_change_format_and_zone_without_making_anything_up() {
    let date = |keys| format!("date: {{ path: ZZZ-1, {keys} }}");
    assert_turns(&date("zone: America/New_York"), "ZZZ|202607010130+0000^M", "ZZZ|202606302130-0400^M");
    assert_turns(
        &date("from_zone: America/Chicago, zone: UTC, format: '%Y-%m-%d %H:%M'"),
        "ZZZ|20260105180000",
        "ZZZ|2026-01-06 00:00",
    );
    assert_turns(&date("from_format: '%m/%d/%Y'"), "ZZZ|1/2/1970", "ZZZ|19700102");
    assert_turns(&date("zone: Asia/Tokyo"), "ZZZ|19700102", "ZZZ|19700102");
    assert_turns(&date("format: '%Y'"), "ZZZ|197003", "ZZZ|1970");
    for (keys, value, cause) in [
        ("zone: UTC", "202601051800", "`from_zone`"),
        ("format: '%Y%m%d'", "1970", "lacks"),
        ("zone: UTC", "20260230", "not a time"),
    ] {
        let failure = transform(&date(keys), &format!("ZZZ|{value}")).unwrap_err();
        assert!(failure.starts_with("step 1 (date): ") && failure.contains(cause), "{failure}");
    }
}

#[test]
fn when_and_for_each_look_at_the_occurrence_in_hand() {
    assert_turns("{ when: { PID-1: 2 }, clear: PID-1 }", "PID|1", "PID|1");
    let steps =
        "{ for_each: OBX, when: { OBX-2: NM }, set: { path: OBX-3, template: '{PID-1}{OBR-1}{OBX-1}' } }";
    assert_turns(
        steps,
        "PID|p\nOBR|a\nOBX|1|NM\nOBX|2|ST\nPID|q\nOBR|b\nOBX|1|NM",
        "PID|p\nOBR|a\nOBX|1|NM|pa1\nOBX|2|ST\nPID|q\nOBR|b\nOBX|1|NM|qb1",
    );
    let steps = "{ for_each: PID-1, when: { PID-1.2: SS }, steps: [ set: { path: PID-1.1, value: X }, case: { path: PID-1, to: lower } ] }";
    assert_turns(steps, "PID|1^MR~2^SS~3^SS", "PID|1^MR~x^ss~x^ss");
    let steps = "{ for_each: OBR, when: { OBR-1: b }, steps: [ { for_each: OBX, clear: OBX-1 } ] }";
    assert_turns(steps, "OBR|a\nOBX|1\nOBR|b\nOBX|1\nOBX|2", "OBR|a\nOBX|1\nOBR|b\nOBX|\nOBX|");
}

#[test]
fn named_lists_use_each_other() {
    assert_turns("use: anonymous", "PID|1||||TEST\nNTE|1", "PID|1||||");
}

#[test]
fn repetitions_are_added_filtered_and_cut_to_the_first() {
    assert_turns("add_repetition: { path: PID-1, components: [9, MR] }", "PID|1^SS", "PID|1^SS~9^MR");
    assert_turns("add_repetition: { path: PID-1, value: 9 }", "PID|", "PID|9");
    let filter = "filter_repetitions: { path: PID-1, keep: { PID-1.2: MR } }";
    assert_turns(filter, "PID|1^SS~2^MR~3^MR|x", "PID|2^MR~3^MR|x");
    assert_turns(&format!("{filter}, keep_first_repetition: PID-1"), "PID|1^SS~2^MR~3^MR", "PID|2^MR");
}

#[test]
fn a_flood_of_repetitions_is_matched_and_filtered_but_not_looped_over() {
    let flood = format!("PID|{}1^MR", "~".repeat(100_000));
    assert!(holds("same: { PID-1.1: 1, PID-1.2: MR }", &flood));
    assert_turns("filter_repetitions: { path: PID-1, keep: { PID-1.2: MR } }", &flood, "PID|1^MR");
    assert!(transform("{ for_each: PID-1, clear: PID-1.1 }", &flood).unwrap_err().contains("more than 5000"));
}
