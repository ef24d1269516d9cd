//! MLLP over TCP, with or without TLS.

pub(crate) mod link;
pub(crate) mod source;

/// Ends a frame that has no end bytes.
const ENDING_SILENCE: std::time::Duration = std::time::Duration::from_millis(500);
