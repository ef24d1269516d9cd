//! MLLP over TCP, with or without TLS.

pub(crate) mod link;
pub(crate) mod source;
