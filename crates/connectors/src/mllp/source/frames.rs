//! Reads a connection's frames, within its deadlines and its share of memory.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use heptad_mllp::{COMMIT_ACK, COMMIT_NAK, Codec};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::Decoder;

use super::Listener;
use super::connection::Closed;
use crate::mllp::ENDING_SILENCE;

const FIRST_READ_BYTES: usize = 4 << 10;
const READ_BYTES: usize = 128 << 10;
/// A frame past this size needs one of the listener's permits.
const LARGE_FRAME_BYTES: usize = 512 << 10;
/// Slower than this, a frame counts as stalled however it trickles on.
const MIN_BYTES_PER_SECOND: u32 = 1024;
/// A peer that sends this much outside any frame does not speak MLLP.
const MAX_UNFRAMED_BYTES: u64 = 1 << 20;

/// How long a sender may be silent after bytes that are not properly framed, before they count as all there is.
const UNFRAMED_PATIENCE: Duration = Duration::from_secs(2);
const FRAME_END: &[u8] = b"\x1C\r";

/// What a connection brings.
pub enum Content {
    Frame(Bytes),
    /// HL7 outside any frame.
    Unframed(Vec<u8>),
    /// A frame, joined to the segments that came after its end.
    EndedEarly(Vec<u8>),
}

pub struct Frames<'a> {
    listener: &'a Listener,
    codec: Codec,
    buffer: BytesMut,
    /// Grows while the sender fills it, so that idle connections stay small.
    read_bytes: usize,
    /// Kept until the large frame has been answered.
    permit: Option<SemaphorePermit<'a>>,
    has_framed: bool,
}

impl<'a> Frames<'a> {
    pub fn new(listener: &'a Listener) -> Self {
        Self {
            listener,
            codec: listener.codec(),
            buffer: BytesMut::new(),
            read_bytes: FIRST_READ_BYTES,
            permit: None,
            has_framed: false,
        }
    }

    /// Waits for a frame, and adds it to `frames` with all that came along. Adds none at a clean end.
    /// Frames that came before a failure are added too.
    pub async fn read(
        &mut self,
        stream: &mut (impl AsyncRead + Unpin),
        frames: &mut Vec<Content>,
    ) -> Result<(), Closed> {
        if self.permit.take().is_some() {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        let settings = &self.listener.settings;
        let idle_until = settings.idle_timeout.map(|idle| Instant::now() + idle.0);
        let mut stalls_at = None;
        loop {
            self.decode(frames)?;
            if !frames.is_empty() {
                return Ok(());
            }
            if self.codec.skipped() > MAX_UNFRAMED_BYTES {
                return Err(Closed::Unframed);
            }
            if self.buffer.len() > LARGE_FRAME_BYTES && self.permit.is_none() {
                self.permit = self.listener.large_frames.acquire().await.ok();
                stalls_at = None;
            }
            let patience = || Instant::now() + settings.read_timeout.0;
            let is_misframed = self.is_misframed();
            let deadline = if is_misframed {
                Some(Instant::now() + UNFRAMED_PATIENCE.min(settings.read_timeout.0))
            } else if self.codec.is_open_ended() {
                Some(Instant::now() + ENDING_SILENCE)
            } else if self.codec.in_frame() {
                Some(*stalls_at.get_or_insert_with(patience))
            } else {
                idle_until
            };
            self.buffer.reserve(self.read_bytes);
            let mut limited = stream.take(self.read_bytes as u64);
            let reading = limited.read_buf(&mut self.buffer);
            let read = match deadline {
                Some(deadline) => match timeout_at(deadline, reading).await {
                    Ok(read) => read,
                    Err(_) if is_misframed => return Err(self.give_up(frames)),
                    Err(_) if self.codec.is_open_ended() => {
                        frames.push(Content::Frame(self.codec.cut(&mut self.buffer)));
                        return Ok(());
                    }
                    Err(_) if self.codec.in_frame() => return Err(Closed::Stalled),
                    Err(_) => return Ok(()),
                },
                None => reading.await,
            };
            let length = match read {
                // Many senders close without the farewell of TLS.
                Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => 0,
                read => read?,
            };
            if length == 0 && is_misframed {
                return Err(self.give_up(frames));
            }
            if length == 0 {
                frames.extend(self.codec.decode_eof(&mut self.buffer)?.map(Content::Frame));
                return if self.codec.skipped() > 0 { Err(Closed::Unframed) } else { Ok(()) };
            }
            if length == self.read_bytes {
                self.read_bytes = READ_BYTES.min(length * 4);
            }
            let earned = Duration::from_secs(length as u64) / MIN_BYTES_PER_SECOND;
            stalls_at = stalls_at.map(|at| patience().min(at + earned));
        }
    }

    fn decode(&mut self, frames: &mut Vec<Content>) -> Result<(), Closed> {
        loop {
            let frame = self.codec.decode(&mut self.buffer)?;
            if frame.is_some() || self.codec.in_frame() || self.codec.stray().ends_with(FRAME_END) {
                self.add_stray(frames);
            }
            let Some(frame) = frame else { return Ok(()) };
            self.has_framed = true;
            // A sender of release 2 confirms each of our ACKs.
            if ![COMMIT_ACK, COMMIT_NAK].contains(&&frame[..]) {
                frames.push(Content::Frame(frame));
            }
        }
    }

    /// Keeps what came outside any frame, unless it is nothing like HL7.
    fn add_stray(&mut self, frames: &mut Vec<Content>) {
        let stray = self.codec.take_stray();
        if !is_like_hl7(&stray) {
            return;
        }
        let stray = stray.trim_ascii_end();
        let stray =
            &stray[..stray.iter().rposition(|byte| !byte.is_ascii_control()).map_or(0, |last| last + 1)];
        let stray = &stray[stray.iter().take_while(|byte| byte.is_ascii_control()).count()..];
        match frames.pop_if(|last| matches!(last, Content::Frame(_)) && !stray.starts_with(b"MSH")) {
            Some(Content::Frame(start)) => {
                frames.push(Content::EndedEarly([&start, &b"\r"[..], stray, b"\r"].concat()))
            }
            _ => frames.push(Content::Unframed([stray, b"\r"].concat())),
        }
    }

    /// Whether the sender may think that it has sent a message, and be waiting for its ACK.
    fn is_misframed(&self) -> bool {
        if self.codec.in_frame() {
            // An end byte without its CR, or ETX in its place.
            return self.codec.is_standard()
                && matches!(self.buffer.trim_ascii_end().last(), Some(0x1C | 0x03));
        }
        let stray = self.codec.stray();
        !stray.is_empty() && (!self.has_framed || is_like_hl7(stray))
    }

    fn give_up(&mut self, frames: &mut Vec<Content>) -> Closed {
        if self.codec.in_frame() {
            let unended = self.buffer.trim_ascii_end();
            frames.push(Content::Unframed(unended[..unended.len() - 1].to_vec()));
        }
        self.add_stray(frames);
        Closed::Unframed
    }
}

/// Whether some line starts as a segment does.
fn is_like_hl7(bytes: &[u8]) -> bool {
    let is_segment =
        |line: &[u8]| line.get(3) == Some(&b'|') && line[..3].iter().all(u8::is_ascii_alphanumeric);
    bytes.split(u8::is_ascii_control).any(is_segment) || memchr::memmem::find(bytes, b"MSH|").is_some()
}
