//! The protobuf package `heptad.v1`: what the services say to each other.
//!
//! Every message also serialises to JSON for the command line, with times, enums and bytes as text.

mod ids;
mod json;
pub mod time;
mod words;

pub use ids::{InvalidId, MessageId, ReceiptId};

#[allow(clippy::all, reason = "generated code")]
pub mod v1 {
    tonic::include_proto!("heptad.v1");
}

/// The encoded descriptors of the package, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
