//! Whose message it is. Search, erasing, the audit trail and the records all go by this.
//!
//! [`Message::patients`](crate::Message::patients) reads each [`Person`] that a message is about, and
//! [`Person::likeness`] weighs one against a person who is known. An equal number is never enough: it may be
//! another authority's, another kind of number, a placeholder, or one that a family shares.

mod identifier;
mod patient;
mod person;
mod placeholders;
#[cfg(test)]
mod tests;

pub use self::identifier::{Authority, Identifier};
pub use self::patient::{Change, Former, Patient};
pub use self::person::{Demographics, Difference, Likeness, Person};
pub use self::placeholders::Placeholders;
use crate::Part;

/// Longer text is no identifier or name. Cut short, two might become one.
pub const MAX_TEXT_BYTES: usize = 256;
/// Of one person. Further ones are not read.
pub const MAX_IDENTIFIERS: usize = 64;

/// Empty for what is null or too long.
fn text(part: Part) -> String {
    let value = part.value().trim().replace('\0', "");
    if value != "\"\"" && value.len() <= MAX_TEXT_BYTES { value } else { String::new() }
}

/// Only the letters and digits, in upper case.
fn bare(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_uppercase).collect()
}
