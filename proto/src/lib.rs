//! The protobuf package `heptad.v1`: what the services say to each other.
//!
//! Every message also serialises to JSON for the command line, with times, enums and bytes as text.

mod ids;
mod json;
mod patients;
pub mod time;
mod words;

use std::sync::LazyLock;

pub use ids::{InvalidId, MessageId, ReceiptId};
use prost_reflect::DescriptorPool;

#[allow(clippy::all, reason = "generated code")]
pub mod v1 {
    tonic::include_proto!("heptad.v1");
}

/// The encoded descriptors of the package, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

pub fn descriptors() -> &'static DescriptorPool {
    static POOL: LazyLock<DescriptorPool> =
        LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build wrote valid descriptors"));
    &POOL
}

impl v1::Receipt {
    /// Set when a resend or an edit is meant for one destination.
    pub fn limited_to(&self) -> Option<&v1::Only> {
        self.resend.as_ref().map_or(&self.only, |resend| &resend.only).as_ref()
    }
}

impl v1::Place {
    /// Just before this place, and not before the one that precedes it in its lane.
    pub fn before(self) -> Self {
        Self { stored_at: self.stored_at - 1, serial: self.serial.saturating_sub(1) }
    }
}
