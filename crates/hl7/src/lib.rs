//! Reads, edits and acknowledges HL7 v2 messages. It does no I/O.
//!
//! Bytes become values in three steps:
//!
//! 1. A [`Splitter`] cuts a file or a frame into [`RawMessage`]s: the sender's bytes with CR after each
//!    segment, and the [`Charset`] they are in.
//! 2. [`Charset::decode`] turns those bytes into text.
//! 3. [`Message::parse`] borrows the text, and gives its values by [`Path`].
//!
//! An [`Editor`] changes a message, and [`ack`] writes and reads replies. Every position that HL7
//! numbers (occurrence, field, repetition, component, subcomponent) counts from 1. No error quotes a
//! patient's data.

pub mod ack;
mod cells;
mod charset;
mod delimiters;
pub mod dictionary;
mod editor;
mod escape;
mod grouping;
#[cfg(test)]
mod laws;
mod lines;
mod message;
mod path;
#[cfg(test)]
mod properties;
mod raw;
mod segment;
mod split;
mod timestamp;

pub use cells::Cell;
pub use charset::{Charset, DecodeError, EncodeError, UnknownCharset};
pub use delimiters::{Delimiters, HeaderError};
pub use editor::{EditError, Editor};
pub use message::Message;
pub use path::{Path, PathError, SegmentName, SegmentPath};
pub use raw::{RawMessage, ReadError, ReadOptions, Unreadable};
pub use segment::{Part, Segment};
pub use split::{Piece, Splitter, Warning, split};
pub use timestamp::{Precision, Timestamp, TimestampError};
