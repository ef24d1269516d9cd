//! MLLP framing: `VT content FS CR`. It knows only bytes.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use memchr::memmem;
use tokio_util::codec::{Decoder, Encoder};

const START: &[u8] = b"\x0B";
const END: &[u8] = b"\x1C\r";

/// How much of a frame that is too large comes back in the error.
const OVERSIZE_KEPT: usize = 4096;

/// How much of what lies between two frames is kept.
const MAX_STRAY_BYTES: usize = 1 << 20;

/// All that a frame of MLLP release 2 holds to confirm the frame before it, or to refuse it.
pub const COMMIT_ACK: &[u8] = b"\x06";
pub const COMMIT_NAK: &[u8] = b"\x15";

/// Reads frames of a bounded size, and writes any.
///
/// Bytes between frames are set aside for [`Codec::take_stray`]. Inside a frame, only the whole of the end bytes ends it: a lone FS or VT is content.
#[derive(Clone)]
pub struct Codec {
    max_content: usize,
    start: Box<[u8]>,
    end: Box<[u8]>,
    /// Inside a frame, how much of its content is known not to hold the end.
    searched: Option<usize>,
    skipped: u64,
    stray: Vec<u8>,
}

/// Leaves out the stray bytes, which may be patient data.
impl std::fmt::Debug for Codec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Codec").field("searched", &self.searched).finish_non_exhaustive()
    }
}

#[derive(thiserror::Error)]
pub enum Error {
    /// `start` is the frame's beginning, enough to answer it.
    #[error("a frame is larger than {limit} bytes")]
    TooLarge { limit: usize, start: Bytes },
    #[error("the connection closed in the middle of a frame")]
    Unfinished,
    #[error("the content holds the bytes that end a frame, which are usually 0x1C 0x0D")]
    HoldsFrameEnd,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Leaves out a frame's content, which is patient data.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Codec {
    pub fn new(max_content: usize) -> Self {
        Self::framed_by(START, END, max_content)
    }

    /// Without `start`, a frame begins at the first byte that is no blank. Without `end`, it lasts until
    /// [`Codec::cut`] or the connection's end.
    pub fn framed_by(start: &[u8], end: &[u8], max_content: usize) -> Self {
        Self {
            max_content,
            start: start.into(),
            end: end.into(),
            searched: None,
            skipped: 0,
            stray: Vec::new(),
        }
    }

    pub fn is_standard(&self) -> bool {
        (&*self.start, &*self.end) == (START, END)
    }

    /// Whether a frame has begun that no bytes will end.
    pub fn is_open_ended(&self) -> bool {
        self.end.is_empty() && self.in_frame()
    }

    /// Ends such a frame with what has come.
    pub fn cut(&mut self, buffer: &mut BytesMut) -> Bytes {
        self.searched = None;
        buffer.split().freeze()
    }

    /// What has come outside any frame since it was last taken, from its first byte that is no blank.
    pub fn stray(&self) -> &[u8] {
        &self.stray
    }

    pub fn take_stray(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.stray)
    }

    /// Whether a frame has begun and not yet ended.
    pub fn in_frame(&self) -> bool {
        self.searched.is_some()
    }

    /// How many bytes other than blanks and NULs were skipped since the last frame began.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Skips to just after the next start byte, if there is one.
    fn open_frame(&mut self, buffer: &mut BytesMut) {
        let start = match &*self.start {
            [] => buffer.iter().position(|byte| *byte != 0 && !byte.is_ascii_whitespace()),
            start => memmem::find(buffer, start),
        };
        let outside = &buffer[..start.unwrap_or(buffer.len() - begun(buffer, &self.start))];
        self.skipped +=
            outside.iter().filter(|byte| **byte != 0 && !byte.is_ascii_whitespace()).count() as u64;
        let blanks = outside
            .iter()
            .take_while(|byte| self.stray.is_empty() && (**byte == 0 || byte.is_ascii_whitespace()))
            .count();
        self.stray.extend(outside[blanks..].iter().take(MAX_STRAY_BYTES - self.stray.len()));
        buffer.advance(outside.len() + start.map_or(0, |_| self.start.len()));
        if start.is_some() {
            (self.searched, self.skipped) = (Some(0), 0);
        }
    }
}

fn find_end(bytes: &[u8], end: &[u8]) -> Option<usize> {
    memmem::find(bytes, end).filter(|_| !end.is_empty())
}

/// How many of the last bytes may be the beginning of `mark`.
fn begun(bytes: &[u8], mark: &[u8]) -> usize {
    (1..mark.len()).rev().find(|length| bytes.ends_with(&mark[..*length])).unwrap_or(0)
}

impl Decoder for Codec {
    type Item = Bytes;
    type Error = Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Bytes>, Error> {
        if !self.in_frame() {
            self.open_frame(buffer);
        }
        let Some(searched) = self.searched else { return Ok(None) };
        let end = find_end(&buffer[searched..], &self.end).map(|at| searched + at);
        let length = end.unwrap_or(buffer.len() - begun(buffer, &self.end));
        if length > self.max_content {
            let start = Bytes::copy_from_slice(&buffer[..self.max_content.min(OVERSIZE_KEPT)]);
            return Err(Error::TooLarge { limit: self.max_content, start });
        }
        if end.is_none() {
            self.searched = Some(length);
            return Ok(None);
        }
        self.searched = None;
        let content = buffer.split_to(length).freeze();
        buffer.advance(self.end.len());
        Ok(Some(content))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<Bytes>, Error> {
        match self.decode(buffer)? {
            None if self.is_open_ended() => Ok(Some(self.cut(buffer))),
            None if self.in_frame() => Err(Error::Unfinished),
            frame => Ok(frame),
        }
    }
}

impl<Content: AsRef<[u8]>> Encoder<Content> for Codec {
    type Error = Error;

    fn encode(&mut self, content: Content, buffer: &mut BytesMut) -> Result<(), Error> {
        let content = content.as_ref();
        // The content's last bytes and the end's first may make an end together, too.
        let seam = [&content[content.len().saturating_sub(self.end.len())..], &self.end].concat();
        let ends_early = find_end(&seam, &self.end).is_some_and(|at| at + self.end.len() < seam.len());
        if ends_early || find_end(content, &self.end).is_some() {
            return Err(Error::HoldsFrameEnd);
        }
        buffer.reserve(self.start.len() + content.len() + self.end.len());
        [&self.start, content, &self.end].into_iter().for_each(|bytes| buffer.put_slice(bytes));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn frames(stream: &[u8], chunk: usize, limit: usize) -> Result<Vec<Bytes>, Error> {
        frames_by(Codec::new(limit), stream, chunk)
    }

    fn frames_by(mut codec: Codec, stream: &[u8], chunk: usize) -> Result<Vec<Bytes>, Error> {
        let (mut buffer, mut frames) = (BytesMut::new(), Vec::new());
        for chunk in stream.chunks(chunk) {
            buffer.extend_from_slice(chunk);
            while let Some(frame) = codec.decode(&mut buffer)? {
                frames.push(frame);
            }
        }
        frames.extend(codec.decode_eof(&mut buffer)?);
        Ok(frames)
    }

    #[test]
    fn frames_may_be_split_anywhere_and_padded() {
        let stream = b"junk\x0Bone\x1C\r\0\n\x0B\x1C\r\x0Bt\x1Cw\x0Bo\x1C\x1C\r\n";
        for chunk in 1..=stream.len() {
            assert_eq!(frames(stream, chunk, 6).unwrap(), [&b"one"[..], b"", b"t\x1Cw\x0Bo\x1C"]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn what_was_framed_comes_back_in_any_chunks(
            contents in vec(vec(select(&[0x0B, 0x1C, b'\r', b'a', 0xFF][..]), 0..12), 0..8),
            padding in vec(select(&[0x1C, b'\r', 0, b'x'][..]), 0..4),
            chunk in 1..30_usize,
        ) {
            let (mut stream, mut sent) = (BytesMut::new(), Vec::new());
            for content in contents {
                stream.extend_from_slice(&padding);
                sent.extend(Codec::new(0).encode(&content, &mut stream).map(|()| content));
            }
            prop_assert_eq!(frames(&stream, chunk, 12).unwrap(), sent);
        }
    }

    #[test]
    fn a_frame_past_the_limit_is_refused_before_it_ends() {
        assert!(matches!(frames(b"\x0B12345", 1, 4), Err(Error::TooLarge { start, .. }) if start == "1234"));
    }

    #[test]
    fn other_start_and_end_bytes_or_none_will_do() {
        let cases: [(&[u8], &[u8], &[u8]); 3] = [
            (b"<<", b">>>", b"x<<<one>>>\n<<t>>o>>>"),
            (b"", b"\x03", b"\r\n<one\x03\nt>>o\x03\n"),
            (b"\x02", b"\x03", b"\x02<one\x03\x02t>>o\x03"),
        ];
        for (start, end, stream) in cases {
            for chunk in 1..=stream.len() {
                assert_eq!(
                    frames_by(Codec::framed_by(start, end, 9), stream, chunk).unwrap(),
                    ["<one", "t>>o"]
                );
            }
        }
        assert_eq!(frames_by(Codec::framed_by(b"", b"", 9), b"\none\rtwo", 2).unwrap(), ["one\rtwo"]);
        assert!(Codec::framed_by(b"", b">>", 9).encode(b"a>", &mut BytesMut::new()).is_err());
    }

    #[test]
    fn half_a_frame_is_no_frame() {
        assert!(matches!(frames(b"\x0Bone\x1C", 1, 9), Err(Error::Unfinished)));
    }

    #[test]
    fn content_cannot_end_its_own_frame() {
        let (mut codec, mut buffer) = (Codec::new(9), BytesMut::new());
        assert!(matches!(codec.encode(b"a\x1C\rb", &mut buffer), Err(Error::HoldsFrameEnd)));
        codec.encode(b"a", &mut buffer).unwrap();
        assert_eq!(buffer, &b"\x0Ba\x1C\r"[..]);
    }
}
