use super::*;

const ORDERS: &str = "PID|1\nNTE|p\nORC|a\nOBR|1|a\nOBX|1|N\nNTE|x\nOBX|2|H\nZDS|a\nORC|b\nOBR|2|b\nOBX|1|H";

#[test]
fn segments_are_added_where_asked() {
    assert_turns(
        "add_segment: { text: 'ZPI|{PID-1}^x', after: PID }",
        "PID|a\\F\\\nPV1|",
        "PID|a\\F\\\nZPI|a\\F\\^x\nPV1|",
    );
    assert_turns(
        "add_segment: { text: 'EVN|', before: PID }, add_segment: { text: 'ZZZ|' }",
        "PID|",
        "EVN|\nPID|\nZZZ|",
    );
    let note = "{ for_each: OBX, when: { OBX-2: H }, add_segment: { text: 'NTE|{OBX-1}', after: OBX } }";
    assert_turns(note, "OBX|1|H\nOBX|2|N\nOBX|3|H", "OBX|1|H\nNTE|1\nOBX|2|N\nOBX|3|H\nNTE|3");
    let failure = transform("add_segment: { text: 'ZZZ|', after: PV1 }", "PID|").unwrap_err();
    assert_eq!(failure, "step 1 (add_segment): the message has no PV1 segment");
}

#[test]
fn segments_are_deleted_with_what_is_under_them_and_renumbered() {
    let steps =
        "delete_segments: { names: OBR, where: { OBR-2: a }, with_children: true }, renumber: { names: OBR }";
    assert_turns(steps, "OBR|1|a\nNTE|1\nOBX|1\nNTE|1\nOBR|2|b\nOBX|1\nZZZ|", "OBR|1|b\nOBX|1\nZZZ|");
    let steps = "delete_segments: { names: OBX, where: { OBX-2: N }, with_children: true }, delete_segments: { names: ['Z*', ORC] }, renumber: { names: OBX }";
    assert_turns(steps, ORDERS, "PID|1\nNTE|p\nOBR|1|a\nOBX|1|H\nOBR|2|b\nOBX|1|H");
    assert_turns(
        "keep_segments: [PID, OBX], renumber: { names: OBX, continuous: true }",
        ORDERS,
        "PID|1\nOBX|1|N\nOBX|2|H\nOBX|3|H",
    );
}

#[test]
fn reordering_keeps_groups_whole_and_patients_apart() {
    assert_turns(
        "reorder_segments: [PID, NK1, PV1]",
        "EVN|\nPV1|\nPV2|\nZZZ|\nNK1|1\nNK1|2\nPID|",
        "EVN|\nPID|\nZZZ|\nNK1|1\nNK1|2\nPV1|\nPV2|",
    );
    assert_turns(
        "reorder_segments: [OBR, TQ1, OBX]",
        "OBR|1\nOBX|1\nNTE|\nTQ1|\nOBR|2\nOBX|2",
        "OBR|1\nTQ1|\nOBX|1\nNTE|\nOBR|2\nOBX|2",
    );
    assert_turns("reorder_segments: [PID, PV1]", "PID|1\nPV1|1\nPID|2\nPV1|2", "PID|1\nPV1|1\nPID|2\nPV1|2");
}

#[test]
fn each_part_of_a_split_has_its_own_group_patient_and_control_id() {
    let parts = |bodies: &[&str]| {
        Ok((1..).zip(bodies).map(|(n, body)| message(body).replace("|C1|", &format!("|C1-{n}|"))).collect())
    };
    assert_eq!(
        transform("split: { by: OBR }, renumber: { names: OBR }", ORDERS),
        parts(&[
            "PID|1\nNTE|p\nORC|a\nOBR|1|a\nOBX|1|N\nNTE|x\nOBX|2|H\nZDS|a",
            "PID|1\nNTE|p\nORC|b\nOBR|1|b\nOBX|1|H"
        ])
    );
    assert_eq!(
        transform("split: { by: OBX }", "PID|1\nPV1|1\nOBR|a\nOBX|1\nOBX|2\nPID|2\nOBR|b\nOBX|3"),
        parts(&["PID|1\nPV1|1\nOBR|a\nOBX|1", "PID|1\nPV1|1\nOBR|a\nOBX|2", "PID|2\nOBR|b\nOBX|3"])
    );
    assert_turns("split: { by: OBR }", "OBR|1\nOBX|1", "OBR|1\nOBX|1");
    assert!(
        transform("split: { by: OBR }", &"OBR|\n".repeat(10_001)).unwrap_err().contains("more than 10000")
    );
}
