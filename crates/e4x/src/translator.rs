//! The parser's state. Each token is copied as it is read, and text is put in around what has been copied.

use crate::tokens::{Kind, Token};
use crate::{MAX_DEPTH, SyntaxError, Translation, Usage};

pub(crate) type Parsed<T = ()> = Result<T, SyntaxError>;

pub(crate) struct Translator<'a> {
    pub source: &'a str,
    /// The next one, which is not yet copied.
    pub token: Token<'a>,
    /// That of `token`.
    pub line: usize,
    pub out: String,
    pub usage: Usage,
    pub within: Within,
    depth: usize,
}

/// What stands around the token.
#[derive(Clone, Copy, Default)]
pub(crate) struct Within {
    pub function: bool,
    pub repetition: bool,
    pub predicate: bool,
    /// The start of a `for`, where `in` is no operator.
    pub loop_head: bool,
}

impl<'a> Translator<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut translator = Self {
            source,
            token: Token::read("", 0),
            line: 1,
            out: String::with_capacity(source.len()),
            usage: Usage::default(),
            within: Within::default(),
            depth: 0,
        };
        translator.resume(0);
        translator
    }

    pub fn script(mut self) -> Parsed<Translation> {
        while self.token.kind != Kind::End {
            self.statement()?;
        }
        Ok(Translation { code: self.out, usage: self.usage })
    }

    /// Goes on at an offset. Of spaces and comments, only the line feeds are kept.
    pub fn resume(&mut self, from: usize) {
        self.token = Token::read(self.source, from);
        self.line += self.token.line_feeds;
        self.out.extend(std::iter::repeat_n('\n', self.token.line_feeds));
        self.out.extend((self.token.start > from).then_some(' '));
    }

    /// Writes something else for the token, and gives the token's own text.
    pub fn replace(&mut self, with: &str) -> &'a str {
        let token = self.token;
        self.out += with;
        self.line += token.text.matches('\n').count();
        self.resume(token.end());
        token.text
    }

    pub fn copy(&mut self) -> &'a str {
        self.replace(self.token.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.token.text == text
    }

    pub fn peek(&self) -> Token<'a> {
        Token::read(self.source, self.token.end())
    }

    /// Copies the token if it is this one.
    pub fn take(&mut self, text: &str) -> bool {
        self.is(text) && !self.copy().is_empty()
    }

    pub fn expect(&mut self, text: &str) -> Parsed {
        self.expect_as(text, text)
    }

    pub fn expect_as(&mut self, text: &str, written: &str) -> Parsed {
        if !self.is(text) {
            return Err(self.expected(&format!("`{text}`")));
        }
        self.replace(written);
        Ok(())
    }

    /// The token's text, if it is a name. It stays the next token.
    pub fn name(&self) -> Parsed<&'a str> {
        (self.token.kind == Kind::Name).then_some(self.token.text).ok_or_else(|| self.expected("a name"))
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        self.error(match self.token.kind {
            Kind::End => format!("expected {what}, but the script ends"),
            Kind::Unclosed => format!("this `{}` is never closed", self.token.text),
            Kind::Text => format!("expected {what}, not a string"),
            _ => format!("expected {what}, not `{:.40}`", self.token.text),
        })
    }

    pub fn error(&self, reason: impl Into<String>) -> SyntaxError {
        SyntaxError { line: self.line, reason: reason.into() }
    }

    /// Puts text around all that was written since `start`.
    pub fn wrap(&mut self, start: usize, before: &str, after: &str) {
        self.out.insert_str(start, before);
        self.out += after;
    }

    /// Takes back all that was written since `start`, but its line feeds.
    pub fn retract(&mut self, start: usize) -> String {
        let taken = self.out.split_off(start);
        self.out.extend(taken.matches('\n'));
        taken
    }

    /// Counts a level, until the [`Self::nested`] around it ends.
    pub fn descend(&mut self) -> Parsed {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => Err(self.error(format!("it nests more than {MAX_DEPTH} deep"))),
            false => Ok(()),
        }
    }

    /// What `inside` changes of `within` ends with it.
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outside = (self.depth, self.within);
        self.descend()?;
        let result = inside(self);
        (self.depth, self.within) = outside;
        result
    }

    /// Items with commas between them, up to and with `closing`.
    pub fn list(&mut self, closing: &str, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let outside = std::mem::take(&mut self.within.loop_head);
        while !self.is(closing) {
            item(self)?;
            if !self.take(",") {
                break;
            }
        }
        self.within.loop_head = outside;
        self.expect(closing)
    }
}
