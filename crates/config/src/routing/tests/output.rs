use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn declaring(charset: &str, rest: &[u8]) -> Vec<u8> {
    [format!("{HEADER}||||||{charset}\r").as_bytes(), rest, b"\r"].concat()
}

#[test]
fn another_charset_is_written_and_declared() {
    let original = declaring("UNICODE UTF-8", "PID|é|\\XC3A9\\".as_bytes());
    assert_eq!(
        send("charset: 8859/1", &original, Charset::UTF_8),
        Ok(vec![declaring("8859/1", b"PID|\xE9|\xE9")])
    );
    let by_step = send("transform: { set: { path: MSH-18, value: 8859/1 } }", &original, Charset::UTF_8);
    assert_eq!(by_step, Ok(vec![declaring("8859/1", b"PID|\xE9|\xE9")]));
}

#[test]
fn a_character_that_the_charset_lacks_parks_the_copy() {
    for (charset, text) in [("windows-1252", "東"), ("8859/1", "€"), ("ascii", "é"), ("shift_jis", "¥")]
    {
        let failure =
            send(&format!("charset: {charset}"), message(&format!("PID||{text}")).as_bytes(), Charset::UTF_8);
        assert!(failure.unwrap_err().starts_with("output: PID-2 holds a character that"), "{charset}");
    }
    let set = "transform: { set: { path: PID-1, value: é } }";
    assert!(send(set, &declaring("ASCII", b"PID|"), Charset::UTF_8).is_err());
    assert_eq!(
        send(set, &declaring("8859/1", b"PID||\x80"), Charset::WINDOWS_1252),
        Ok(vec![declaring("8859/1", b"PID|\xE9|\x80")])
    );
}

#[test]
fn an_untouched_segment_keeps_the_spelling_of_its_sender() {
    // Shift-JIS has 0x8790 and 0x81E0 for one sign, and encoders write the second.
    let sent = send(
        "transform: { clear: PID-1 }",
        &declaring("", b"PID|x\rNTE|\x87\x90"),
        "shift_jis".parse().unwrap(),
    );
    assert_eq!(sent, Ok(vec![declaring("", b"PID|\rNTE|\x87\x90")]));
}

#[test]
fn other_delimiters_carry_the_same_values() {
    let sent = send("delimiters: '#*!?%'", b"MSH|^~\\&|A#\rPID|a^b&c~d|\\F\\*\\H\\\\.br\\\r", Charset::UTF_8);
    assert_eq!(sent, Ok(vec![b"MSH#*!?%#A?F?\rPID#a*b%c!d#|?S??H??.br?\r".to_vec()]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_message_gives_readable_copies_or_a_failure(
        body in r#"((PID|ORC|OBR|OBX|NTE|SPM|ZZZ|zz)(\|([a1 é^~&"\\]|\\(H|F|X41|\.br)\\){0,6}){0,4}\n){0,12}"#,
    ) {
        let keys = "delimiters: '#*!?%', charset: 8859/1, transform: [
            { for_each: OBX-2, when: { same: { OBX-2.1: a, OBX-2.2: '' } }, copy: { from: OBR-1, to: OBX-2.2 } },
            { for_each: OBX, case: { path: OBX-1, to: title } }, truncate: { path: PID-1, length: 1 },
            reorder_segments: [NTE, SPM, OBX, OBR], split: { by: OBX }, keep_first_repetition: PID-2,
            delete_segments: { names: SPM, with_children: true }, renumber: { names: NTE } ]";
        for part in send(keys, message(&body).as_bytes(), Charset::UTF_8).unwrap_or_default() {
            let text = Charset::WINDOWS_1252.decode(&part).unwrap();
            prop_assert_eq!(Message::parse(&text).unwrap().stray_lines(), 0);
        }
    }
}
