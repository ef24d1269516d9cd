//! Cuts any bytes into MLLP frames and into a file's messages, whole and in chunks.

#![no_main]

#[allow(dead_code, reason = "each target checks some of the laws")]
#[path = "../../crates/hl7/src/laws.rs"]
mod laws;

use bytes::{Bytes, BytesMut};
use heptad_hl7::*;
use heptad_mllp::Codec;
use tokio_util::codec::Decoder;

const LIMIT: usize = 300;

/// The frames, and whether the stream was refused after them.
fn frames(stream: &[u8], chunk_size: usize) -> (Vec<Bytes>, bool) {
    let (mut codec, mut buffer, mut frames) = (Codec::new(LIMIT), BytesMut::new(), Vec::new());
    for chunk in stream.chunks(chunk_size) {
        buffer.extend_from_slice(chunk);
        loop {
            match codec.decode(&mut buffer) {
                Ok(Some(frame)) => frames.push(frame),
                Ok(None) => break,
                Err(_) => return (frames, true),
            }
        }
        assert!(buffer.len() <= LIMIT + 1);
    }
    (frames, codec.decode_eof(&mut buffer).is_err())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [.., size, setting] = *bytes else { return };
    let chunk_size = usize::from(size) + 1;
    assert_eq!(frames(bytes, chunk_size), frames(bytes, bytes.len()));

    let charset = ["utf-16le", "shift_jis", "iso-2022-jp"].get(usize::from(setting % 8));
    let options = ReadOptions { charset: charset.and_then(|name| name.parse().ok()), max_bytes: LIMIT };
    laws::chunking_makes_no_difference(bytes, &[chunk_size, 1], options);
});
