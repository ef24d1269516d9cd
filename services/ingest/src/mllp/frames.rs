//! Reads a connection's frames, within its deadlines and its share of memory.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use heptad_mllp::Codec;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::Decoder;

use super::connection::Closed;
use super::listener::Listener;

const FIRST_READ_BYTES: usize = 4 << 10;
const READ_BYTES: usize = 128 << 10;
/// A frame past this size needs one of the listener's permits.
const LARGE_FRAME_BYTES: usize = 512 << 10;
/// Slower than this, a frame counts as stalled however it trickles on.
const MIN_BYTES_PER_SECOND: u32 = 1024;
/// A peer that sends this much outside any frame does not speak MLLP.
const MAX_UNFRAMED_BYTES: u64 = 1 << 20;

pub struct Frames<'a> {
    listener: &'a Listener,
    codec: Codec,
    buffer: BytesMut,
    /// Grows while the sender fills it, so that idle connections stay small.
    read_bytes: usize,
    /// Kept until the large frame has been answered.
    permit: Option<SemaphorePermit<'a>>,
}

impl<'a> Frames<'a> {
    pub fn new(listener: &'a Listener) -> Self {
        // The exact limit is the splitter's, which does not count line ends and blank lines.
        let limit = listener.source.settings.read_options().max_bytes;
        let codec = Codec::new(limit + limit / 8);
        Self { listener, codec, buffer: BytesMut::new(), read_bytes: FIRST_READ_BYTES, permit: None }
    }

    /// Waits for a frame, and adds it to `frames` with all that came along. Adds none at a clean end.
    /// Frames that came before a failure are added too.
    pub async fn read(
        &mut self,
        stream: &mut (impl AsyncRead + Unpin),
        frames: &mut Vec<Bytes>,
    ) -> Result<(), Closed> {
        if self.permit.take().is_some() {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        let settings = &self.listener.settings;
        let idle_until = settings.idle_timeout.map(|idle| Instant::now() + idle.0);
        let mut stalls_at = None;
        loop {
            while let Some(frame) = self.codec.decode(&mut self.buffer)? {
                frames.push(frame);
            }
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
            let deadline = if self.codec.in_frame() {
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
            if length == 0 {
                self.codec.decode_eof(&mut self.buffer)?;
                return if self.codec.skipped() > 0 { Err(Closed::Unframed) } else { Ok(()) };
            }
            if length == self.read_bytes {
                self.read_bytes = READ_BYTES.min(length * 4);
            }
            let earned = Duration::from_secs(length as u64) / MIN_BYTES_PER_SECOND;
            stalls_at = stalls_at.map(|at| patience().min(at + earned));
        }
    }
}
