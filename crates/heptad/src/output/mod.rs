//! What commands print. Text from messages and users reaches a terminal only as text.

mod table;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use heptad_config::ConfigError;
use heptad_runtime::Causes;
use serde::Serialize;

pub use table::Table;

/// The reader of our output has seen enough, as `head` does.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
struct ReaderLeft;

/// Prints lines for people. Control characters other than line feeds are spelled out.
pub fn print(text: impl Display) -> Result<()> {
    write(safe_lines(&text.to_string()).as_bytes())
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    write(&json)
}

/// Writes bytes as they are, for a program or a file to read.
pub fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => written.context("cannot write the output"),
    }
}

/// Tells the person something that is no part of the answer, on standard error.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(safe_lines(&text.to_string()).as_bytes());
}

/// Says why a command failed.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.is::<ReaderLeft>() {
        return ExitCode::SUCCESS;
    }
    match error.downcast_ref::<ConfigError>() {
        Some(faults) => note(faults.report()),
        None => note(format_args!("error: {}", Causes(error.as_ref()))),
    }
    ExitCode::FAILURE
}

/// One line in which nothing can move the cursor, restyle the terminal or reverse the reading order.
pub fn safe(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

fn safe_lines(text: &str) -> String {
    text.split_terminator('\n').map(|line| safe(line) + "\n").collect()
}

/// `1 link`, `2 links`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out_and_the_rest_is_left_alone() {
        assert_eq!(safe("MSH|^~\\&\rÅ \u{1b}[2J\u{202e}"), r"MSH|^~\&\rÅ \u{1b}[2J\u{202e}");
        assert_eq!(safe_lines("one\r\ntwo"), "one\\r\ntwo\n");
    }
}
