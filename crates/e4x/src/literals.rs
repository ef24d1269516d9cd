//! What an expression starts with: names, and literals of every kind.

use crate::expressions::{Expression, Shape};
use crate::tokens::{Kind, pattern_length, unquoted};
use crate::translator::{Parsed, Translator};
use crate::{Reference, Value};

const RESERVED: &str = "break case catch class const continue default do else finally for if in instanceof return \
    switch throw try var while with";

/// Within XML: how each kind of section opens and closes. Braces mean nothing there.
const SECTIONS: [(&str, &str); 3] = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];

impl Translator<'_> {
    pub fn primary(&mut self) -> Parsed<Expression> {
        let (start, token) = (self.out.len(), self.token);
        let mut shape = Shape::Other;
        match (token.kind, token.text) {
            (Kind::Text, literal) => {
                let text = unquoted(self.copy());
                self.usage.texts.extend(text.clone());
                let place = token.start..token.start + literal.len();
                let value = text.map_or(Value::Unknown, |text| Value::Text(text, place));
                return Ok(Expression { start, shape: Shape::Primitive, value });
            }
            (Kind::Number, _) | (_, "true" | "false") => {
                self.copy();
                shape = Shape::Primitive;
            }
            (_, "null" | "undefined") => {
                self.copy();
                shape = Shape::Nothing;
            }
            (_, "this") => drop(self.copy()),
            (_, "function") => self.function()?,
            (_, "(") => return self.group(),
            (_, "[") => {
                self.copy();
                self.list("]", |this| {
                    this.take("...");
                    if this.is(",") { Ok(()) } else { this.assignment().map(drop) }
                })?;
            }
            (_, "{") => {
                self.copy();
                self.list("}", Self::entry)?;
            }
            (_, "/" | "/=") => {
                let rest = &self.source[token.start..];
                let length =
                    pattern_length(rest).ok_or_else(|| self.error("this pattern is never closed"))?;
                self.out += &rest[..length];
                self.resume(token.start + length);
            }
            (_, "`") => self.template()?,
            (_, "<") => self.markup()?,
            _ if self.within.predicate && (self.is("@") || self.is("*") || self.peek().text == "::") => {
                self.out += " $node";
                self.xml_key("")?;
            }
            (Kind::Name, name) if !RESERVED.split(' ').any(|word| word == name) => return Ok(self.variable()),
            _ => return Err(self.expected("a value")),
        }
        Ok(Expression::new(start, shape))
    }

    /// In a predicate, a name is a child of the node in hand before it is a variable.
    fn variable(&mut self) -> Expression {
        let (start, name) = (self.out.len(), self.token.text);
        if self.within.predicate && self.peek().text != "(" {
            self.replace(&format!(
                " $e4x.child($node,\"{name}\",typeof {name}==\"undefined\"?undefined:{name})"
            ));
            return Expression::new(start, Shape::Other);
        }
        self.usage.references.push(Reference { path: name.to_owned(), line: self.line, arguments: None });
        self.copy();
        Expression { start, shape: Shape::Name, value: Value::Path(name.to_owned()) }
    }

    /// An expression in parentheses, or the parameters of an arrow function.
    fn group(&mut self) -> Parsed<Expression> {
        let (start, opening, mut items) = (self.out.len(), self.token.start, Vec::new());
        self.copy();
        self.list(")", |this| {
            this.take("...");
            this.assignment().map(|item| items.push(item))
        })?;
        let Some(only) = items.pop().filter(|_| items.is_empty()) else {
            return Ok(Expression::new(start, Shape::Other));
        };
        let is_operand =
            ["typeof", "delete"].iter().any(|word| self.source[..opening].trim_end().ends_with(word));
        Ok(match only.shape {
            // `delete` and `typeof` need the name or the property itself.
            Shape::Name | Shape::Member(_) if is_operand => {
                let closing = self.out.trim_end().len() - 1;
                self.out.replace_range(closing..=closing, " ");
                self.out.replace_range(start..=start, " ");
                Expression { start, ..only }
            }
            Shape::Primitive | Shape::Nothing => Expression { start, ..only },
            _ => Expression::new(start, Shape::Other),
        })
    }

    /// Of an object.
    fn entry(&mut self) -> Parsed {
        if self.take("...") {
            return self.assignment().map(drop);
        }
        if (self.is("get") || self.is("set")) && self.peek().kind != Kind::Sign {
            self.copy();
        }
        match self.token.kind {
            Kind::Name if matches!(self.peek().text, "," | "}" | "=") => return self.assignment().map(drop),
            Kind::Name | Kind::Text | Kind::Number => {
                let key = self.copy().trim_matches(['"', '\'']);
                self.usage.properties.insert(key.to_owned());
            }
            _ => {
                self.expect("[")?;
                self.assignment()?;
                self.expect("]")?;
            }
        }
        if self.take(":") { self.assignment().map(drop) } else { self.parameters_and_body() }
    }

    /// Reads an expression from `from` on, and gives the offset after its closing brace.
    fn embedded(&mut self, from: usize) -> Parsed<usize> {
        self.resume(from);
        self.inner_expression()?;
        if self.is("}") { Ok(self.token.end()) } else { Err(self.expected("`}`")) }
    }

    fn template(&mut self) -> Parsed {
        let (mut at, mut is_escaped) = (self.token.end(), false);
        self.out.push('`');
        while let Some(c) = self.source[at..].chars().next() {
            at += c.len_utf8();
            self.out.push(c);
            self.line += usize::from(c == '\n');
            if c == '`' && !is_escaped {
                self.resume(at);
                return Ok(());
            }
            if c == '$' && !is_escaped && self.source[at..].starts_with('{') {
                self.out.push('{');
                at = self.embedded(at + 1)?;
                self.out.push('}');
            }
            is_escaped = c == '\\' && !is_escaped;
        }
        Err(self.error("a template is never closed"))
    }

    /// An XML literal becomes the text of its markup, with the values in braces escaped for their places.
    fn markup(&mut self) -> Parsed {
        let never_closed = self.error("this XML is never closed");
        let (source, mut at) = (self.source, self.token.start);
        // The offset at which the tag in hand starts, and the quote of the value in hand.
        let (mut open_elements, mut tag, mut quote) = (0usize, None, None);
        self.out += " $e4x.literal(`";
        loop {
            let rest = &source[at..];
            let section = SECTIONS.iter().find(|(opening, _)| tag.is_none() && rest.starts_with(opening));
            let c = rest.chars().next().ok_or_else(|| never_closed.clone())?;
            let mut length = c.len_utf8();
            match (c, tag, section) {
                (_, _, Some((_, closing))) => {
                    length = rest.find(closing).ok_or_else(|| never_closed.clone())? + closing.len();
                }
                _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
                ('{', ..) => {
                    self.out += match tag {
                        None => "${$e4x.content((",
                        Some(_) if source[..at].trim_end().ends_with('=') => "${$e4x.quoted((",
                        Some(_) => "${((",
                    };
                    at = self.embedded(at + 1)?;
                    self.out += "))}";
                    continue;
                }
                ('<', None, _) => tag = Some(at),
                ('"' | '\'', Some(_), _) => quote = Some(c),
                ('>', Some(start), _) => {
                    tag = None;
                    if source[start..].starts_with("</") {
                        open_elements = open_elements.saturating_sub(1);
                    } else if !source[..at].ends_with('/') {
                        open_elements += 1;
                    }
                }
                _ => {}
            }
            for c in rest[..length].chars() {
                self.out.extend("`\\$".contains(c).then_some('\\').into_iter().chain([c]));
                self.line += usize::from(c == '\n');
            }
            at += length;
            if open_elements == 0 && tag.is_none() {
                self.out += "`)";
                self.resume(at);
                return Ok(());
            }
        }
    }
}
