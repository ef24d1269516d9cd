use super::*;
use crate::Charset;

const A: &str = "MSH|^~\\&|A\rPID|1\r";
const B: &str = "MSH|^~\\&|B\rPID|2\r";

/// Each piece as text, having checked that byte-by-byte reading finds the same ones.
fn pieces_with(file: &[u8], options: ReadOptions) -> Vec<String> {
    let whole = split(file, options);
    let mut splitter = Splitter::new(options);
    file.chunks(1).for_each(|byte| splitter.push(byte));
    splitter.finish();
    assert_eq!(std::iter::from_fn(|| splitter.pop()).collect::<Vec<_>>(), whole);
    let describe = |piece: &Piece| match piece {
        Piece::Message(message) => message.text().into_owned(),
        Piece::Unreadable(unreadable) => format!("unreadable: {}", unreadable.error),
        Piece::Warning(warning) => format!("warning: {warning}"),
    };
    whole.iter().map(describe).collect()
}

fn pieces(file: impl AsRef<[u8]>) -> Vec<String> {
    pieces_with(file.as_ref(), ReadOptions::default())
}

#[test]
fn wrapping_makes_no_difference() {
    let (a, b) = (A.trim_end(), B.trim_end());
    for file in [
        format!("{A}{B}"),
        format!("{a}\n\n{b}\n"),
        format!("{A}{B}").replace('\r', "\n"),
        format!("\r\n{A}  \r{B}\x1A").replace('\r', "\r\n"),
        format!("\u{FEFF}{A}\u{FEFF}{B}"),
        format!("\u{FEFF}{a}\u{FEFF}{b}"),
        format!("\x0B{A}\x1C\r\0\0\n \x0B{b}\x1C\r"),
        format!("\x0B{a}\x1C\x0B{b}\x1C"),
        format!("FHS|^~\\&\rBHS|^~\\&|X\r{A}{b}\nBTS|2\nFTS|1"),
    ] {
        assert_eq!(pieces(&file), [A, B], "{file:?}");
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide: Vec<u8> = format!("\u{FEFF}{file}").encode_utf16().flat_map(to_bytes).collect();
            assert_eq!(pieces(wide), [A, B], "{file:?}");
        }
    }
}

#[test]
fn text_that_resembles_a_boundary_stays_data() {
    for text in [
        "a\nPID|2",
        "a\nMSH|high",
        "a\nMSH: 12",
        "a\nBTS||F",
        "a\x0Bb",
        "a\x1Cb",
        "a\u{FEFF}b",
        "MSH|^~\\&|X",
    ] {
        let message = format!("{A}OBX|{text}\r");
        assert_eq!(pieces(format!("{message}{B}")), [&message, B]);
    }
}

#[test]
fn titles_and_wrong_counts_give_warnings() {
    assert_eq!(
        pieces(format!("Export\nBHS|^~\\&\r{A}BTS|2\rFTS|3\r")),
        [
            "warning: skipped 1 line(s) of text outside any message",
            A,
            "warning: BTS-1 counts 2 messages, but the batch holds 1",
            "warning: FTS-1 counts 3 batches, but the file holds 1",
        ]
    );
}

#[test]
fn an_unreadable_message_costs_its_neighbours_nothing() {
    let joined = "MSH|^~\\&|C\rPID|3MSH|^~\\&|D||||||ADT^A08|1|P|2.5\rPID|4\r";
    for (bad, reason) in [
        (b"MSH|\r".as_slice(), "ends before MSH-3"),
        (b"MSH|^~\\&|\x92\r", "byte 0x92 at offset 9 is not valid UTF-8; set `charset`"),
        (b"MSH|^~\\&|\x92|||||||||||||||KLINGON\r", "MSH-18 names an unknown character set"),
        (b"\x1C\rPID|1\r", "does not start with an MSH"),
        (joined.as_bytes(), "in the middle of segment 2"),
    ] {
        let found = pieces([A.as_bytes(), bad, B.as_bytes()].concat());
        assert!(matches!(&found[..], [a, bad, b] if a == A && bad.contains(reason) && b == B), "{found:?}");
    }
}

#[test]
fn a_mark_wins_over_the_setting_and_the_setting_over_msh_18() {
    let options = ReadOptions { charset: Some(Charset::WINDOWS_1252), ..ReadOptions::default() };
    let message = "MSH|^~\\&|é|||||||||||||||8859/5\r";
    let narrow = Charset::WINDOWS_1252.encode(message).unwrap();
    assert_eq!(pieces_with(format!("\u{FEFF}{message}{message}").as_bytes(), options), [message, message]);
    assert_eq!(pieces_with(&narrow, options), [message]);
    assert_eq!(pieces(&narrow), [message.replace('é', "щ")]);
}

#[test]
fn a_message_past_the_limit_is_refused_in_bounded_memory() {
    let options = ReadOptions { max_bytes: 100, ..ReadOptions::default() };
    let found = pieces_with(format!("{A}OBX|{}\r{B}", "x".repeat(9000)).as_bytes(), options);
    assert!(matches!(&found[..], [large, b] if large.contains("larger than") && b == B), "{found:?}");

    let mut splitter = Splitter::new(options);
    splitter.push(A.as_bytes());
    (0..1000).for_each(|_| splitter.push(&[b'x'; 1000]));
    assert!(splitter.buffer.capacity() < 20_000);
}

#[test]
fn the_start_of_a_refused_message_never_passes_for_a_whole_one() {
    let file = format!("{A}OBX|{}\r", "x".repeat(9000));
    let found = split(file.as_bytes(), ReadOptions { max_bytes: 100, ..ReadOptions::default() });
    let [Piece::Unreadable(kept)] = &found[..] else { panic!("{found:?}") };
    assert_eq!(pieces(&kept.bytes), [format!("unreadable: {}", ReadError::Partial)]);
}
