//! Checks the laws on generated messages and files.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{Charset, Path, Piece, RawMessage, ReadOptions, laws};

const NAMES: &[&str] = &["PID", "OBR", "OBX", "NTE", "ZP1"];
const VALUES: &[&str] = &[
    "|", "|", "^", "~", "&", "\\", "#", "a", "é", "日", " ", "\"\"", "\\T\\", "\\X0D\\", "\\.br\\", "\\H\\",
    "MSH",
];
const TROUBLE: &[&[u8]] = &[
    b"MSH|^~\\&|",
    b"MSH",
    b"BHS|^~\\&",
    b"BTS|1",
    b"PID|1",
    b"|",
    b"x",
    b" ",
    b"\r",
    b"\n",
    b"\r\n",
    b"\x0B",
    b"\x1C",
    b"\0",
    b"\xEF\xBB\xBF",
    b"\xFF\xFEM\0S\0",
    b"\xFE\xFF",
    b"\x92",
    b"\x1B$B",
    b"a long stretch of ordinary text",
];

fn text_of(parts: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(parts), 0..16).prop_map(|parts| parts.concat())
}

/// With CR after each segment.
fn message() -> impl Strategy<Value = String> {
    let delimiters = select(&["^~\\&", "^~\\&#", "^~\\", "^~", "~^&\\"][..]);
    let segment = (select(NAMES), text_of(VALUES)).prop_map(|(name, fields)| format!("{name}|{fields}\r"));
    (delimiters, vec(segment, 0..6))
        .prop_map(|(delimiters, segments)| format!("MSH|{delimiters}|é|\r{}", segments.concat()))
}

fn path() -> impl Strategy<Value = Path> {
    let position = || option::of(1..4_usize);
    (select(&["MSH", "PID", "OBX"][..]), position(), 1..7_usize, position(), position(), position()).prop_map(
        |(name, occurrence, field, repetition, component, subcomponent)| Path {
            occurrence,
            repetition,
            component,
            subcomponent,
            ..Path::new(name.parse().unwrap(), field)
        },
    )
}

/// One message as a file that some program saved.
fn saved(message: &str, line_end: &str, form: u8) -> Vec<u8> {
    let text = message.replace('\r', line_end);
    let wide =
        |to_bytes: fn(u16) -> [u8; 2]| format!("\u{FEFF}{text}").encode_utf16().flat_map(to_bytes).collect();
    match form {
        0 => wide(u16::to_le_bytes),
        1 => wide(u16::to_be_bytes),
        2 => format!("\u{FEFF}Export{line_end}{line_end}{text}{line_end}").into(),
        3 => format!("\u{FEFF}\x0B{text}\x1C\r\0\0 ").into(),
        4 => format!("FHS|^~\\&{line_end}BHS|^~\\&{line_end}{text}BTS|1{line_end}FTS|1{line_end}").into(),
        _ => format!("\u{FEFF}{text}").into(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn parsing_then_writing_gives_the_same_text(text in message(), line_end in select(&["\r", "\n", "\r\n\r\n"][..])) {
        laws::reading_is_faithful(&text.replace('\r', line_end));
    }

    #[test]
    fn an_edit_changes_nothing_else(
        text in message(),
        path in path(),
        value in text_of(&["a", "é", "|", "^", "~", "&", "\\", "#", "\r", "\n", "\\T\\"]),
    ) {
        laws::an_edit_changes_nothing_else(&text, &path, &value);
    }

    #[test]
    fn files_saved_in_any_way_and_joined_give_their_messages(
        files in vec((message(), select(&["\r", "\n", "\r\n"][..]), 0..6_u8), 1..5),
        chunk_sizes in vec(1..90_usize, 1..5),
    ) {
        let joined: Vec<u8> = files.iter().flat_map(|(message, line_end, form)| saved(message, line_end, *form)).collect();
        let mut pieces = laws::chunking_makes_no_difference(&joined, &chunk_sizes, ReadOptions::default());
        pieces.retain(|piece| !matches!(piece, Piece::Warning(crate::Warning::Text(_))));
        let expected = files.into_iter().map(|(message, ..)| Piece::Message(RawMessage { bytes: message.into(), charset: Charset::UTF_8 }));
        prop_assert_eq!(pieces, expected.collect::<Vec<_>>());
    }

    #[test]
    fn any_bytes_give_the_same_pieces_in_any_chunks(parts in vec(select(TROUBLE), 0..60), chunk_sizes in vec(1..60_usize, 1..5)) {
        laws::chunking_makes_no_difference(&parts.concat(), &chunk_sizes, ReadOptions::default());
    }
}
