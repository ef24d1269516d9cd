//! Turns HL7 v2 messages into FHIR R4, after HL7's v2-to-FHIR guide. It does no I/O.
//!
//! [`bundle`] converts a message, [`coverage`] says what that leaves out, and [`judge`] reads a server's answer.
//!
//! `segments` has a table for each segment, and `data_types` one for each data type. They read the message
//! through `reading`, which notes what was used, and put resources into `entries`, which makes them conditional.

#![warn(missing_docs)]

mod answer;
mod code_maps;
mod coverage;
mod data_types;
mod entries;
mod reading;
mod segments;
mod settings;
mod systems;
#[cfg(test)]
mod tests;
pub mod types;

use heptad_hl7::Message;
use heptad_hl7::identity::Difference;

pub use crate::answer::{Refusal, judge};
pub use crate::coverage::{Coverage, Unmapped};
use crate::reading::Reading;
pub use crate::settings::Settings;

/// Why a message gives no Bundle. It quotes no patient's data.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A server would make one patient of two people.
    #[error("two PID segments have the same patient number, but {0}")]
    Doubtful(Difference),
    /// A server would take the part for the whole.
    #[error("it is one part of a message that was sent in several")]
    Fragment,
    /// `leave_out` has taken away all there was.
    #[error("none of the message's segments has a FHIR resource")]
    Empty,
}

/// The message as a transaction Bundle, in one line of JSON. The same message and settings give the same text.
pub fn bundle(message: &Message, settings: &Settings) -> Result<String, Error> {
    with_whole_segments(message, |message| segments::convert(&Reading::new(message, settings)))
}

/// Which of the message's values reach its Bundle.
pub fn coverage(message: &Message, settings: &Settings) -> Result<Coverage, Error> {
    with_whole_segments(message, |message| {
        let reading = Reading::new(message, settings).tracking();
        segments::convert(&reading)?;
        Ok(Coverage::of(message, &reading.into_used()))
    })
}

/// A value that goes on in an ADD segment or on the next line would otherwise be cut short.
fn with_whole_segments<T>(
    message: &Message,
    read: impl FnOnce(&Message) -> Result<T, Error>,
) -> Result<T, Error> {
    if message.is_fragment() {
        return Err(Error::Fragment);
    }
    let parse = |text| Message::parse_in(text, message.charset()).ok();
    let joined = message.joined();
    let whole = joined.as_deref().and_then(parse);
    let whole = whole.as_ref().unwrap_or(message);
    let unwrapped = (whole.stray_lines() > 0).then(|| unwrapped(whole));
    read(unwrapped.as_deref().and_then(parse).as_ref().unwrap_or(whole))
}

/// Lines that are no part of a segment stay, so that they can be reported.
fn unwrapped(message: &Message) -> String {
    let whole = |(index, segment): (usize, heptad_hl7::Segment)| {
        let lines = message.wrapped_lines(index);
        match types::read::unwrapped(message, segment, &lines.replace("\r\n", "\r").replace('\n', "\r")) {
            same if same == segment.raw() => format!("{same}\r{lines}\r"),
            longer => longer + "\r",
        }
    };
    message.segments().enumerate().map(whole).collect()
}
