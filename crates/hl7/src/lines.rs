//! Which line ends end a segment. That is a matter of each message.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

/// Bytes that fill the space between segments and messages: blanks, line ends, NUL, the start of an MLLP
/// frame, and the end-of-file mark of DOS.
pub(crate) fn is_padding(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | 0 | 0x0B | 0x0C | 0x1A)
}

/// Everything before the first line end.
pub(crate) fn first(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr2(b'\r', b'\n', bytes).unwrap_or(bytes.len())]
}

/// Where the lines of one message are, without their ends and without blank lines.
///
/// If MSH ends in LF, or a CRLF comes before the last line, every line end counts. Otherwise only CR
/// does, and LF is data unless it is the last thing in the message.
pub(crate) fn ranges(message: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let content = message.iter().rposition(|byte| !is_padding(*byte)).map_or(0, |last| last + 1);
    let (body, tail) = message.split_at(content);
    let lf_ends = memchr(b'\n', body)
        .is_some_and(|lf| lf == first(body).len() || memmem::find(body, b"\r\n").is_some());
    let next_end = move |bytes| if lf_ends { memchr2(b'\r', b'\n', bytes) } else { memchr(b'\r', bytes) };
    let only_header = first(body).len() == body.len();
    let last_end = next_end(tail)
        .filter(|_| !only_header)
        .or_else(|| tail.iter().position(|byte| !matches!(byte, b' ' | b'\t' | 0)));
    let message = &message[..content + last_end.unwrap_or(tail.len())];

    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = message.get(start..)?;
        let line = start..start + next_end(rest).unwrap_or(rest.len());
        start = line.end + 1;
        Some(line)
    })
    .filter(move |line| !message[line.clone()].iter().copied().all(is_padding))
}

/// The message with CR after each line, and no blank lines.
pub(crate) fn normalise(message: &[u8]) -> Vec<u8> {
    let mut normal = Vec::with_capacity(message.len() + 1);
    for line in ranges(message) {
        normal.extend_from_slice(&message[line]);
        normal.push(b'\r');
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_message_decides_its_own_line_ends() {
        for (typed, normal) in [
            ("MSH\nA\rB\r\nC", "MSH\rA\rB\rC\r"),
            ("MSH\r\n \r\nA \nB\r\n\x1A", "MSH\rA \rB\r"),
            ("MSH\rA\nB\r\nC\r", "MSH\rA\rB\rC\r"),
            ("MSH\rA\n\nPID|\rC\r\n", "MSH\rA\n\nPID|\rC\r"),
            ("MSH\rA\nB\n\n", "MSH\rA\nB\r"),
            ("MSH\rA\n\r", "MSH\rA\n\r"),
            ("MSH\n\r", "MSH\r"),
        ] {
            assert_eq!(normalise(typed.as_bytes()), normal.as_bytes(), "{typed:?}");
            assert_eq!(normalise(normal.as_bytes()), normal.as_bytes(), "{normal:?}");
        }
    }
}
