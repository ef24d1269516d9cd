//! Recognises, in undecoded bytes, the lines that end a message.

use crate::{SegmentName, lines};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Marker {
    /// An MSH, with the first byte of its field separator.
    Message { separator: u8 },
    /// FHS, BHS, BTS or FTS.
    Envelope,
}

/// What the line at the start of `ahead` is, in a stream whose fields were last parted by `separator`.
///
/// After a true segment end, the name is enough. After a break that may be data, the line must be
/// unmistakable: a header with its delimiters, or a trailer with a count or of a batch that is open.
pub(super) fn of(ahead: &[u8], separator: u8, after_segment: bool, in_batch: bool) -> Option<Marker> {
    let name = SegmentName::from_bytes(ahead.get(..3)?)?;
    let is_header = match name.as_str() {
        "MSH" | "FHS" | "BHS" => true,
        "BTS" | "FTS" => false,
        _ => return None,
    };
    let rest = lines::first(&ahead[3..]);
    let named = rest.first().map_or(name.as_str().as_bytes() == &ahead[..3], |next| *next == separator);
    let found = if is_header {
        (named && after_segment) || declares_delimiters(rest, name != SegmentName::MSH)
    } else {
        named && (after_segment || in_batch || rest.get(1).is_some_and(u8::is_ascii_digit))
    };
    found.then(|| match name {
        SegmentName::MSH => Marker::Message { separator: rest.first().copied().unwrap_or(separator) },
        _ => Marker::Envelope,
    })
}

/// Whether a header's name is followed by a separator, some distinct delimiters and the separator again.
fn declares_delimiters(rest: &[u8], may_end_there: bool) -> bool {
    let Some((separator, rest)) = rest.split_first() else { return false };
    let can_delimit = |byte: &u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b' ' | 0);
    let length = rest.iter().position(|byte| byte == separator).or(may_end_there.then_some(rest.len()));
    can_delimit(separator)
        && length.is_some_and(|length| {
            let declared = rest[..length].trim_ascii_end();
            declared.iter().all(can_delimit)
                && (declared == b"^" || declared.windows(2).any(|pair| pair[0] != pair[1]))
        })
}

/// Whether an FS before `rest` closes an MLLP frame.
pub(super) fn ends_frame(rest: &[u8]) -> bool {
    rest.first().is_none_or(|next| *next != b' ' && lines::is_padding(*next))
}

pub(super) fn looks_like_segment(line: &[u8]) -> bool {
    matches!(line, [first, second, third, b'|', ..] if SegmentName::from_bytes(&[*first, *second, *third]).is_some())
}
