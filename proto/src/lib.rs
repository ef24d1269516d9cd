//! The protobuf package `heptad.v1`: what the services say to each other.
//!
//! Every message also serialises to JSON for the command line, with times, enums and bytes as text.
//!
//! ```
//! use heptad_proto::v1::{Component, Trouble};
//!
//! let trouble = Trouble { component: Component::Link.into(), name: "emr".into(), cause: "it is down".into() };
//! assert_eq!(trouble.sentence("scheduler"), "link emr: it is down");
//! ```

#![warn(missing_docs)]

mod ids;
mod json;
mod patients;
pub mod time;
mod trouble;
mod words;

use std::sync::LazyLock;

use prost_reflect::DescriptorPool;

pub use ids::{InvalidId, MessageId, ReceiptId};

/// The messages and services, generated from the `.proto` files, whose comments say what is not plain.
#[allow(clippy::all, missing_docs, reason = "generated code")]
pub mod v1 {
    tonic::include_proto!("heptad.v1");
}

/// The largest gRPC message: room for a 64 MiB HL7 message, its transformed copy and more.
pub const MAX_GRPC_BYTES: usize = 256 << 20;

/// The encoded descriptors of the package, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// [`DESCRIPTORS`], decoded.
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

impl v1::Stored {
    /// Set when its sender waits, or waited, for an answer.
    pub fn question(&self) -> Option<&v1::Question> {
        self.context.as_ref()?.question.as_ref()
    }
}

impl v1::Queued {
    /// Whether a sender waits, or waited, for its answer.
    pub fn is_question(&self) -> bool {
        self.expires_at != 0
    }
}

impl v1::Answer {
    /// Tells the sender that there will be none.
    pub fn failure(reason: impl Into<String>) -> Self {
        Self { failure: reason.into(), ..Self::default() }
    }
}

impl v1::ConnectionTest {
    /// The step that failed, if one did.
    pub fn failure(&self) -> Option<&v1::TestedStep> {
        self.steps.iter().find(|step| !step.passed)
    }
}

impl v1::Place {
    /// Just before this place, and not before the one that precedes it in its lane.
    pub fn before(self) -> Self {
        Self { stored_at: self.stored_at - 1, serial: self.serial.saturating_sub(1) }
    }
}
