//! Profiles, validates, de-identifies and compares HL7 v2 messages. It does no I/O.
//!
//! [`validate::findings`] and [`deidentify::Deidentifier::copy`] work on one message and keep nothing.
//! [`profile::Profile`], [`validate::Summary`] and [`compare::Comparison`] take one message after another, in memory
//! that does not grow with their number.

pub mod compare;
pub mod deidentify;
mod format;
pub mod profile;
mod report;
pub mod spec;
mod standard;
pub mod validate;

pub use crate::format::Format;
pub use crate::report::{Label, Listing};

use heptad_hl7::{Delimiters, Message, Part};

/// What a sender writes to say that a value is to be deleted.
const EXPLICIT_NULL: &str = "\"\"";

/// Whether it holds more than separators and spaces.
fn has_value(part: Part, message: &Message) -> bool {
    part.raw().chars().any(|character| character != ' ' && !separates(character, message))
}

fn separates(character: char, message: &Message) -> bool {
    let Delimiters { component, repetition, subcomponent, .. } = *message.delimiters();
    character == component || Some(character) == repetition || Some(character) == subcomponent
}

/// Such as `ADT^A01`, whatever the delimiters, or `ACK` where there is no event.
fn type_of(message: &Message) -> String {
    let code = report::shortened(message.header().field(9).value().trim()).to_uppercase();
    match report::shortened(&message.event()) {
        "" => code,
        event => format!("{code}^{event}"),
    }
}

/// Works on the message with each ADD joined to the segment that it continues.
fn with_whole<T>(message: &Message, work: impl FnOnce(&Message) -> T) -> T {
    let joined = message.joined();
    let whole = joined.as_deref().and_then(|text| Message::parse_in(text, message.charset()).ok());
    work(whole.as_ref().unwrap_or(message))
}

/// A message from indented lines, under a header of this type and version.
#[cfg(test)]
fn sample(kind: &str, version: &str, lines: &str) -> String {
    let segments = String::from_iter(lines.lines().flat_map(|line| [line.trim_start(), "\r"]));
    format!("MSH|^~\\&|APP|SITE|||20260105081500||{kind}|C1|P|{version}\r{segments}")
}
