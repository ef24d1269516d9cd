//! The commands for understanding a feed and changing it safely, on files or on stored messages.

pub mod compare;
pub mod deidentify;
mod input;
pub mod profile;
pub mod validate;

use crate::output::{counted, safe};

/// `1 message`, `2 messages`.
fn messages(count: u64) -> String {
    counted(usize::try_from(count).unwrap_or(usize::MAX), "message")
}

/// A value from a message, within one line.
fn shown(value: &str) -> String {
    if value.is_empty() { "nothing".to_owned() } else { format!("'{}'", safe(value)) }
}
