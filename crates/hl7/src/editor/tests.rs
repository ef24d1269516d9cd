use super::*;

const HEADER: &str = "MSH|^~\\&|LAB\r";

fn path(text: &str) -> Path {
    text.parse().unwrap()
}

/// The segments after MSH, once `edit` has run.
fn edited(
    body: &str,
    edit: impl FnOnce(&mut Editor<'_>) -> Result<(), EditError>,
) -> Result<String, EditError> {
    let text = format!("{HEADER}{body}");
    let mut editor = Message::parse(&text).unwrap().edit();
    edit(&mut editor)?;
    Ok(editor.to_string().strip_prefix(HEADER).unwrap().to_owned())
}

#[test]
fn setting_replaces_the_whole_of_what_the_path_names() {
    for (at, value, expected) in [
        ("PID-2", "x", "PID|1|x|z \r"),
        ("PID-2.2", "x", "PID|1|a^x~d|z \r"),
        ("PID-2.2.2", "x", "PID|1|a^b&x~d|z \r"),
        ("PID-2[2]", "x", "PID|1|a^b&c~x|z \r"),
        ("PID-5[2].2.2", "x", "PID|1|a^b&c~d|z||~^&x \r"),
        ("PID-3", "A&E|\r", "PID|1|a^b&c~d|A\\T\\E\\F\\\\X0D\\ \r"),
        ("PID-9.2", "", "PID|1|a^b&c~d|z \r"),
        ("ZPI-2", "x", "PID|1|a^b&c~d|z \rZPI||x\r"),
    ] {
        assert_eq!(edited("PID|1|a^b&c~d|z \r", |editor| editor.set(&path(at), value)).unwrap(), expected);
    }
}

#[test]
fn header_fields_count_the_separator() {
    let mut editor = Message::parse(HEADER).unwrap().edit();
    editor.set(&path("MSH-5"), "EMR").unwrap();
    assert_eq!(editor.to_string(), "MSH|^~\\&|LAB||EMR\r");
}

#[test]
fn changes_that_would_break_the_message_are_refused() {
    assert_eq!(edited("", |editor| editor.set(&path("MSH-2"), "x")), Err(EditError::Delimiters));
    assert_eq!(edited("", |editor| editor.set_raw(&path("PID-3.1"), "a^b")), Err(EditError::Spills));
    assert_eq!(edited("", |editor| editor.insert_segment(0, "PID|1")), Err(EditError::Header));
    assert!(matches!(edited("", |editor| editor.set(&path("OBX[2]-1"), "x")), Err(EditError::NoSegment(_))));
    let mut editor = Message::parse("MSH|^~|LAB\r").unwrap().edit();
    assert_eq!(editor.set(&path("MSH-3"), "a^b"), Err(EditError::Undeclared("escape character")));
}

#[test]
fn repetitions_are_added_and_dropped() {
    let result = edited("PID|a~b|\r", |editor| {
        editor.add_repetition(&path("PID-1.2"), "c")?;
        editor.add_repetition(&path("PID-2"), "d")?;
        editor.retain_repetitions(&path("PID-1"), |_, repetition| repetition.value() != "a")
    });
    assert_eq!(result.unwrap(), "PID|b~^c|d\r");
}

#[test]
fn segments_are_added_dropped_and_reordered() {
    let result = edited("PV1|1\rZPI|1\rPID|1", |editor| {
        editor.retain_segments(|_, segment| segment.name() != "ZPI");
        editor.insert_segment(1, "EVN|A08")?;
        editor.sort_segments(|_, segment| segment.name());
        Ok(())
    });
    assert_eq!(result.unwrap(), "EVN|A08\rPID|1\rPV1|1\r");
}

#[test]
fn a_new_last_segment_gets_its_own_line_however_the_message_ended() {
    for (body, ended) in [("PID|1", "PID|1\r"), ("PID|1 \n", "PID|1 \r"), ("PID|1\rstray", "PID|1\rstray\r")]
    {
        assert_eq!(
            edited(body, |editor| editor.set(&path("ZPI-1"), "x")).unwrap(),
            format!("{ended}ZPI|x\r")
        );
    }
}
