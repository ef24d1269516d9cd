//! Cuts a script into tokens. Patterns, templates and XML are read by the parser, which knows where they may stand.

/// Longest first.
const SIGNS: &str =
    ">>>= === !== >>> <<= >>= ... **= => == != <= >= && || ++ -- += -= *= /= %= &= |= ^= << >> ** .. ::";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    Number,
    Text,
    Sign,
    /// A string or a comment that is never closed.
    Unclosed,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// In the spaces and comments before it.
    pub line_feeds: usize,
}

impl<'a> Token<'a> {
    /// The first one at or after `from`.
    pub fn read(source: &'a str, from: usize) -> Self {
        let rest = after_blanks(&source[from..]);
        let start = source.len() - rest.len();
        let (kind, length) = match rest.chars().next() {
            None => (Kind::End, 0),
            Some(_) if rest.starts_with("/*") => (Kind::Unclosed, 2),
            Some(quote @ ('"' | '\'')) => {
                text_length(rest, quote).map_or((Kind::Unclosed, 1), |length| (Kind::Text, length))
            }
            Some(_) if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) => {
                (Kind::Number, number_length(rest))
            }
            Some(first) if is_in_name(first) => (Kind::Name, name_length(rest)),
            Some(first) => (
                Kind::Sign,
                SIGNS.split(' ').find(|sign| rest.starts_with(sign)).map_or(first.len_utf8(), str::len),
            ),
        };
        Self { kind, text: &rest[..length], start, line_feeds: source[from..start].matches('\n').count() }
    }

    pub fn end(self) -> usize {
        self.start + self.text.len()
    }
}

fn after_blanks(mut rest: &str) -> &str {
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || is_invisible(c));
        if rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if let Some((_, after)) = rest.strip_prefix("/*").and_then(|inside| inside.split_once("*/")) {
            rest = after;
        } else {
            return rest;
        }
    }
}

/// Such as come along when code is pasted from a page. Rhino passes over them.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

pub(crate) fn name_length(rest: &str) -> usize {
    rest.find(|c| !is_in_name(c)).unwrap_or(rest.len())
}

fn number_length(rest: &str) -> usize {
    let mut end = name_length(rest);
    if rest[end..].starts_with('.') && rest[..end].bytes().all(|byte| byte.is_ascii_digit()) {
        end += 1 + name_length(&rest[end + 1..]);
    }
    if rest[..end].ends_with(['e', 'E'])
        && !rest[..end].contains(['x', 'X'])
        && rest[end..].starts_with(['+', '-'])
    {
        end += 1 + name_length(&rest[end + 1..]);
    }
    end
}

fn text_length(rest: &str, quote: char) -> Option<usize> {
    let mut characters = rest.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => drop(characters.next()),
            (_, '\n') => return None,
            (at, c) if c == quote => return Some(at + 1),
            _ => {}
        }
    }
}

/// Of a regular expression, with its flags.
pub(crate) fn pattern_length(rest: &str) -> Option<usize> {
    let (mut characters, mut in_class) = (rest.char_indices().skip(1), false);
    loop {
        match characters.next()? {
            (_, '\\') => drop(characters.next().filter(|(_, c)| *c != '\n')?),
            (_, '\n') => return None,
            (_, c @ ('[' | ']')) => in_class = c == '[',
            (at, '/') if !in_class => return Some(at + 1 + name_length(&rest[at + 1..])),
            _ => {}
        }
    }
}

/// What a string literal stands for, unless it has an escape that is not a plain one.
pub(crate) fn unquoted(literal: &str) -> Option<String> {
    let (mut value, mut characters) = (String::new(), literal[1..literal.len() - 1].chars());
    while let Some(c) = characters.next() {
        value.push(match c {
            '\\' => characters.next().filter(char::is_ascii_punctuation)?,
            c => c,
        });
    }
    Some(value)
}
