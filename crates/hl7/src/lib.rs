//! Reads, edits and acknowledges HL7 v2 messages. It does no I/O.
//!
//! Bytes become values in three steps:
//!
//! 1. A [`Splitter`] cuts a file or a frame into [`RawMessage`]s: the sender's bytes with CR after each
//!    segment, and the [`Charset`] they are in.
//! 2. [`Charset::decode`] turns those bytes into text.
//! 3. [`Message::parse`] borrows the text, and gives its values by [`Path`].
//!
//! An [`Editor`] changes a message, [`ack`] writes and reads replies, and [`identity`] says whose message it is.
//! Every position that HL7 numbers (occurrence, field, repetition, component, subcomponent) counts from 1. No error
//! quotes a patient's data.
//!
//! ```
//! use heptad_hl7::Message;
//!
//! let message = Message::parse("MSH|^~\\&|LAB\rPID|1||4711^^^NORTH||Quill^Ada\r")?;
//! assert_eq!(message.get(&"PID-5.2".parse()?), "Ada");
//!
//! let mut editor = message.edit();
//! editor.set(&"PID-5.1".parse()?, "Salt & Quill")?;
//! assert!(editor.to_string().ends_with("|Salt \\T\\ Quill^Ada\r"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

pub mod ack;
mod cells;
mod charset;
mod continuation;
mod delimiters;
pub mod dictionary;
mod editor;
mod escape;
mod grouping;
pub mod identity;
#[cfg(test)]
mod laws;
mod lines;
mod message;
mod path;
#[cfg(test)]
mod properties;
mod prose;
mod raw;
mod segment;
mod split;
mod structure;
mod timestamp;

pub use cells::Cell;
pub use charset::{Charset, DecodeError, EncodeError, UnknownCharset};
pub use continuation::Continued;
pub use delimiters::{Delimiters, HeaderError};
pub use editor::{EditError, Editor};
pub use grouping::Placement;
pub use message::Message;
pub use path::{Path, PathError, SegmentName, SegmentPath};
pub use raw::{RawMessage, ReadError, ReadOptions, Unreadable};
pub use segment::{Part, Segment};
pub use split::{Piece, Splitter, Warning, is_empty_batch, split};
pub use structure::{Departure, StructureCheck};
pub use timestamp::{Precision, Timestamp, TimestampError};
