//! One message's bytes: finding their character set, and checking that they can be read.

use std::borrow::Cow;

use crate::charset::is_plain_ascii;
use crate::{Charset, DecodeError, HeaderError, Message, Path, SegmentName, UnknownCharset};

/// A source's settings for reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReadOptions {
    /// Overrides MSH-18, and yields to a byte order mark.
    pub charset: Option<Charset>,
    /// A larger message is unreadable, and only its start is kept.
    pub max_bytes: usize,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { charset: None, max_bytes: 64 << 20 }
    }
}

/// A message that is known to decode and parse: the sender's bytes with CR after each segment, and
/// without blank lines, a byte order mark or framing. UTF-16 has become UTF-8.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RawMessage {
    /// As received, with CR after each segment.
    pub bytes: Vec<u8>,
    /// Of `bytes`.
    pub charset: Charset,
}

/// What should have been a message, and why it is not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreadable {
    /// All of it, unless it is [partial](Self::partial).
    pub bytes: Vec<u8>,
    /// Why.
    pub error: ReadError,
}

/// The last line of a message of which only the start was kept.
const CUT_OFF: &[u8] = b"\r(the rest of this message is missing)\r";

impl Unreadable {
    /// Whether `bytes` were made by [`Unreadable::partial`].
    pub fn is_partial(bytes: &[u8]) -> bool {
        bytes.ends_with(CUT_OFF)
    }

    /// Marks the bytes as cut off, so that they cannot pass for a whole message when they are submitted again.
    pub fn partial(start: &[u8], error: ReadError) -> Self {
        Self { bytes: [start, CUT_OFF].concat(), error }
    }
}

/// Why bytes are no message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// They have no usable MSH.
    #[error(transparent)]
    Header(#[from] HeaderError),
    /// They are not text in their character set.
    #[error("{0}; set `charset` on the source to the character set that the sender uses")]
    Bytes(DecodeError),
    /// MSH-18 names a set that is not known.
    #[error("MSH-18 names an {0}; set `charset` on the source to the one that the sender uses")]
    Charset(UnknownCharset),
    /// There are more than this many.
    #[error("the message is larger than the source's `max_message_size` of {0} bytes")]
    TooLarge(usize),
    /// There are more than [`RawMessage::MAX_SEGMENTS`] segments.
    #[error("the message has more than {} segments", RawMessage::MAX_SEGMENTS)]
    TooManySegments,
    /// A second MSH starts in the middle of a line, at this place.
    #[error("another message's MSH starts in the middle of segment {0}; a line end is missing before it")]
    RunTogether(usize),
    /// The sender began a new frame before this one ended.
    #[error("the sender began another frame before it ended this one")]
    Abandoned,
    /// They are only the start of a message, as kept of an earlier fault.
    #[error("only the start of this message was kept; its sender must send it again")]
    Partial,
    /// One frame or call has more than this many messages.
    #[error("one frame or call holds more than {0} messages; send them as a file, or in several")]
    TooManyMessages(usize),
    /// They are an archive or a compressed file, of this kind.
    #[error("it is {0}; unpack it, and put the files that it holds in its place")]
    Packed(&'static str),
    /// They came outside any MLLP frame.
    #[error(
        "it came outside any MLLP frame; the sender must start each message with 0x0B and end it with 0x1C 0x0D"
    )]
    Unframed,
    /// Their frame ended before their last segment.
    #[error("it holds the bytes that end an MLLP frame (0x1C 0x0D) before its last segment")]
    EndedEarly,
    /// They are not in the source's format. The reason quotes none of them.
    #[error("{0}")]
    Malformed(String),
}

/// What a byte order mark says about a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    None,
    /// It is UTF-8.
    Own,
    /// It is UTF-8, unless it comes from another file that was joined to the marked one.
    Earlier,
}

impl RawMessage {
    /// In one message.
    pub const MAX_SEGMENTS: usize = 1_000_000;

    /// Decoded.
    pub fn text(&self) -> Cow<'_, str> {
        self.charset.decode_lossy(&self.bytes)
    }

    /// For a message that was UTF-16: a receiver reads by MSH-18, which must not name another set.
    pub(crate) fn declaring_utf_8(self) -> Self {
        const MSH_18: Path = Path::new(SegmentName::MSH, 18);
        let redeclared = Message::parse(&self.text()).ok().and_then(|message| {
            let declared = message.get(&MSH_18);
            if declared.trim().is_empty() || declared.to_ascii_uppercase().contains("UTF-8") {
                return None;
            }
            let mut editor = message.edit();
            editor.set(&MSH_18, "UNICODE UTF-8").ok().map(|()| editor.to_string())
        });
        Self { bytes: redeclared.map_or(self.bytes, String::into_bytes), charset: self.charset }
    }

    /// Checks bytes whose line ends are normal already.
    pub(crate) fn read(bytes: Vec<u8>, mark: Mark, options: &ReadOptions) -> Result<Self, Unreadable> {
        match charset_of(&bytes, mark, options).and_then(|charset| check(&bytes, charset).map(|()| charset)) {
            Ok(charset) => Ok(Self { bytes, charset }),
            Err(error) => Err(Unreadable { bytes, error }),
        }
    }
}

/// Stands for half a UTF-16 character. No UTF-8 holds it, so it rejects its message and no other.
pub(crate) const BROKEN_UTF_16: &[u8] = b"\xED\xA0\x80";

fn charset_of(bytes: &[u8], mark: Mark, options: &ReadOptions) -> Result<Charset, ReadError> {
    let fits_mark = || match str::from_utf8(bytes) {
        Ok(text) => !text.contains('\x1B'),
        Err(misfit) => bytes[misfit.valid_up_to()..].starts_with(BROKEN_UTF_16),
    };
    if mark == Mark::Own || (mark == Mark::Earlier && fits_mark()) {
        return Ok(Charset::UTF_8);
    }
    match options.charset.map(Charset::narrowed).map_or_else(|| Charset::declared_by(bytes), Ok) {
        Err(_) if is_plain_ascii(bytes) => Ok(Charset::UTF_8),
        declared => declared.map_err(ReadError::Charset),
    }
}

fn check(bytes: &[u8], charset: Charset) -> Result<(), ReadError> {
    if bytes.ends_with(CUT_OFF) {
        return Err(ReadError::Partial);
    }
    if memchr::memchr_iter(b'\r', bytes).count() > RawMessage::MAX_SEGMENTS {
        return Err(ReadError::TooManySegments);
    }
    let text = charset.decode(bytes).map_err(ReadError::Bytes)?;
    let message = Message::parse(&text)?;
    run_together(&message).map_or(Ok(()), |position| Err(ReadError::RunTogether(position)))
}

/// The position of a segment that holds a second whole header, as when a file without a last line end was
/// joined to another. Read as one message, it would put one patient's results under another's name.
fn run_together(message: &Message<'_>) -> Option<usize> {
    let header = message.header();
    let opening = &header.raw()[..3 + header.field(1).raw().len() + header.field(2).raw().len()];
    if !message.as_str()[3..].contains(opening) {
        return None;
    }
    let is_whole =
        |line: &str| Message::parse(line).is_ok_and(|inner| inner.header().field(12).raw().starts_with("2."));
    (1..).zip(message.segments()).find_map(|(position, segment)| {
        let inner = segment.raw()[3..].find(opening).map(|at| &segment.raw()[3 + at..]);
        (inner.is_some_and(is_whole) || (position > 1 && segment.name() == SegmentName::MSH))
            .then_some(position)
    })
}
