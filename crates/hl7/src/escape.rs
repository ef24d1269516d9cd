//! Escape sequences, in both directions.

use std::borrow::Cow;
use std::fmt::Write;

use crate::{Charset, Delimiters, EditError};

/// All that it takes to read a value: the delimiters, and the set that `\Xhh\` bytes are in.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Syntax {
    pub delimiters: Delimiters,
    pub charset: Charset,
}

impl Syntax {
    /// Decodes escape sequences. Unknown and unclosed ones stay as typed.
    pub fn unescape<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(escape) = self.delimiters.escape.filter(|escape| text.contains(*escape)) else {
            return text.into();
        };
        let mut decoded = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(start) = rest.find(escape) {
            decoded.push_str(&rest[..start]);
            rest = self.take_sequence(&rest[start..], escape, &mut decoded);
        }
        decoded.push_str(rest);
        decoded.into()
    }

    /// Decodes what starts `text`, an escape character, and returns what follows it.
    fn take_sequence<'a>(&self, text: &'a str, escape: char, decoded: &mut String) -> &'a str {
        let Some((body, mut rest)) = sequence(text, escape) else {
            decoded.push(escape);
            return &text[escape.len_utf8()..];
        };
        let typed = |rest: &str| &text[..text.len() - rest.len()];
        if let Some(mut bytes) = hex(body) {
            // One character may be spread over neighbouring sequences.
            while let Some((more, after)) =
                sequence(rest, escape).and_then(|(body, after)| Some((hex(body)?, after)))
            {
                bytes.extend(more);
                rest = after;
            }
            decoded.push_str(self.charset.decode(&bytes).as_deref().unwrap_or(typed(rest)));
        } else if let Some(character) = self.character_named(body) {
            decoded.push(character);
        } else {
            decoded.push_str(typed(rest));
        }
        rest
    }

    fn character_named(&self, body: &str) -> Option<char> {
        if body == ".br" {
            return Some('\n');
        }
        let letter: char = body.parse().ok()?;
        self.delimiters.with_letters().find(|(_, named)| *named == letter).map(|(delimiter, _)| delimiter)
    }
}

/// The body of the sequence that starts `text`, and what follows it. Prose between two stray escape
/// characters is no sequence, so the second may still open one.
fn sequence(text: &str, escape: char) -> Option<(&str, &str)> {
    let (body, rest) = text.strip_prefix(escape)?.split_once(escape)?;
    let allowed =
        |byte: u8| byte.is_ascii_alphanumeric() || (body.starts_with('.') && b".+- ".contains(&byte));
    (!body.is_empty() && body.bytes().all(allowed)).then_some((body, rest))
}

fn hex(body: &str) -> Option<Vec<u8>> {
    let digits = body.strip_prefix('X').filter(|digits| !digits.is_empty())?;
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
}

impl Delimiters {
    /// Decodes the escape sequences of a value from a message that was sent in `charset`.
    pub fn unescape<'a>(&self, raw: &'a str, charset: Charset) -> Cow<'a, str> {
        Syntax { delimiters: *self, charset }.unescape(raw)
    }

    /// The body of the escape sequence that starts `text`, and what follows it.
    pub fn sequence<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        sequence(text, self.escape?)
    }

    /// Writes `value` so that it reads back as one value, and can end neither a segment nor a frame.
    pub fn escape<'a>(&self, value: &'a str) -> Result<Cow<'a, str>, EditError> {
        let letter = |character| self.with_letters().find(|(delimiter, _)| *delimiter == character);
        let is_control = |character| matches!(character, '\r' | '\n' | '\x0B' | '\x0C' | '\x1A' | '\x1C');
        if !value.contains(|character| is_control(character) || letter(character).is_some()) {
            return Ok(value.into());
        }
        let escape = self.escape.ok_or(EditError::Undeclared("escape character"))?;
        let mut escaped = String::with_capacity(value.len() + 8);
        for character in value.chars() {
            match letter(character) {
                Some((_, letter)) => escaped.extend([escape, letter, escape]),
                None if is_control(character) => {
                    write!(escaped, "{escape}X{:02X}{escape}", u32::from(character))
                        .expect("a String takes any text");
                }
                None => escaped.push(character),
            }
        }
        Ok(escaped.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STANDARD: Syntax = Syntax { delimiters: Delimiters::STANDARD, charset: Charset::UTF_8 };

    #[test]
    fn known_sequences_are_decoded() {
        assert_eq!(STANDARD.unescape(r"\F\\S\\T\\R\\E\\.br\\X0D0a\"), "|^&~\\\n\r\n");
        assert_eq!(STANDARD.unescape(r"\XC3\\XA9\"), "é");
        assert_eq!(Syntax { charset: Charset::WINDOWS_1252, ..STANDARD }.unescape(r"\XE9\"), "é");
        assert_eq!(STANDARD.unescape(r"\E\T\E\"), r"\T\");
    }

    #[test]
    fn unknown_and_unclosed_sequences_stay_as_typed() {
        for typed in
            [r"3\6", r"\H\T\N\", r"\.sp 2\F", r"\\", r"\X\", r"\X0\", r"\XZZ\", r"\XE9\", r"C:\temp\new\"]
        {
            assert_eq!(STANDARD.unescape(typed), typed);
        }
        assert_eq!(STANDARD.unescape(r"3\6 in A\T\E"), r"3\6 in A&E");
    }
}
