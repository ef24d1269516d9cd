//! Turns a file's bytes into text.

use std::borrow::Cow;

use encoding_rs::Encoding;
use heptad_hl7::Charset;

use crate::Malformed;

/// The text, and the set that it was in. A byte order mark overrides `charset`, and is dropped.
pub fn decode(bytes: &[u8], charset: Charset) -> Result<(Cow<'_, str>, Charset), Malformed> {
    let marked =
        Encoding::for_bom(bytes).and_then(|(encoding, length)| Some((encoding.name().parse().ok()?, length)));
    let (charset, mark): (Charset, usize) = marked.unwrap_or((charset, 0));
    let bytes = &bytes[mark..];
    let text = charset.decode(bytes).map_err(|error| {
        let before = charset.decode_lossy(&bytes[..error.offset.min(bytes.len())]);
        not_in(charset, line_at(&before, before.len()))
    })?;
    Ok((text, charset))
}

pub(crate) fn not_in(charset: Charset, line: usize) -> Malformed {
    Malformed(format!(
        "line {line} is not {charset}; save the file as UTF-8, or set `charset`, such as windows-1252"
    ))
}

/// Counted from 1, whatever ends the lines.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    with_line_feeds(&text[..offset]).matches('\n').count() + 1
}

pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
