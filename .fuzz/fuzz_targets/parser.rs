//! Reads and edits any text.

#![no_main]

#[allow(dead_code, reason = "each target checks some of the laws")]
#[path = "../../crates/hl7/src/laws.rs"]
mod laws;

use heptad_hl7::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = Charset::declared_by(bytes).unwrap_or_default().decode_lossy(bytes);
    laws::reading_is_faithful(&text);
    let _ = (text.parse::<Path>(), text.parse::<Timestamp>(), ack::Reply::parse(bytes));

    // The last bytes choose an edit, so that a sample message is a valid input as it is.
    let [.., segment, field, depth, _] = *bytes else { return };
    let segment = ["MSH", "PID", "OBX[2]"][usize::from(segment) % 3];
    let depth = ["", "[2]", ".2", "[3].1.2"][usize::from(depth) % 4];
    let path = format!("{segment}-{}{depth}", field % 8 + 1).parse().expect("a path");
    let value = &text[text.ceil_char_boundary(text.len().saturating_sub(usize::from(field / 32)))..];
    laws::an_edit_changes_nothing_else(&text, &path, value);
});
