//! Properties, calls, and E4X's ways to reach into XML.

use crate::expressions::{Expression, Shape};
use crate::tokens::Kind;
use crate::translator::{Parsed, Translator};
use crate::{METHODS, Value};

impl Translator<'_> {
    /// After `new`, the first arguments end it.
    pub fn members(&mut self, takes_calls: bool) -> Parsed<Expression> {
        let mut current = if self.is("new") { self.construction()? } else { self.primary()? };
        loop {
            let at = self.out.len();
            let (shape, value) = match self.token.text {
                "[" => {
                    self.copy();
                    self.inner_expression()?;
                    self.expect("]")?;
                    (Shape::Member(at), Value::Unknown)
                }
                "(" if takes_calls => (Shape::Other, self.arguments(current.value)?),
                "." if self.peek().text == "(" => (Shape::Other, self.predicate()?),
                "." | ".." => {
                    let is_descendant = self.replace("") == "..";
                    let at = self.out.len();
                    let is_plain =
                        !is_descendant && self.token.kind == Kind::Name && self.peek().text != "::";
                    match is_plain {
                        true => (Shape::Member(at), self.property(current.value)),
                        false => (Shape::Member(at), self.xml_key(if is_descendant { ".." } else { "" })?),
                    }
                }
                _ => return Ok(current),
            };
            current = Expression { start: current.start, shape, value };
        }
    }

    fn construction(&mut self) -> Parsed<Expression> {
        let start = self.out.len();
        self.copy();
        let class = self.nested(|this| this.members(false))?;
        if self.is("(") {
            self.arguments(class.value)?;
        }
        Ok(Expression::new(start, Shape::Other))
    }

    fn property(&mut self, object: Value) -> Value {
        let (name, is_called) = (self.token.text, self.peek().text == "(");
        if is_called {
            self.usage.methods.entry(name.to_owned()).or_insert(self.line);
        }
        let mark = if is_called && METHODS.split(' ').any(|method| method == name) { "$" } else { "" };
        self.replace(&format!(".{name}{mark}"));
        let (Value::Path(mut path), Some(reference)) = (object, self.usage.references.last_mut()) else {
            return Value::Unknown;
        };
        for path in [&mut path, &mut reference.path] {
            path.extend([".", name]);
        }
        Value::Path(path)
    }

    fn arguments(&mut self, callee: Value) -> Parsed<Value> {
        let (known, mut arguments) = (self.usage.references.len(), Vec::new());
        self.copy();
        self.list(")", |this| {
            this.take("...");
            this.assignment().map(|argument| arguments.push(argument.value))
        })?;
        let Value::Path(path) = callee else { return Ok(Value::Unknown) };
        let value = match &arguments[..] {
            [Value::Text(text, _)] => Value::Call(path, text.clone()),
            _ => Value::Unknown,
        };
        if let Some(reference) = self.usage.references[..known].last_mut() {
            reference.arguments = Some(arguments);
        }
        Ok(value)
    }

    fn predicate(&mut self) -> Parsed<Value> {
        self.replace("");
        self.replace(".$where($node=>(");
        self.nested(|this| {
            this.within.predicate = true;
            this.inner_expression()
        })?;
        self.expect_as(")", "))").map(|()| Value::Unknown)
    }

    /// `name`, `*`, `@name`, `@[key]`, `ns::name`, `*::name` or `ns::[key]`, as one key in brackets.
    pub fn xml_key(&mut self, prefix: &str) -> Parsed<Value> {
        self.out += &format!("[\"{prefix}{}\"+", if self.is("@") { "@" } else { "" });
        if self.is("@") {
            self.replace("");
        }
        if self.peek().text == "::" {
            let namespace = if self.is("*") { "\"*\"" } else { self.name()? };
            self.replace(&format!("$e4x.qualifier({namespace})+"));
            self.replace("");
        }
        if self.is("[") {
            self.replace("(");
            self.inner_expression()?;
            self.expect_as("]", ")]")?;
        } else {
            let name = if self.is("*") { "*" } else { self.name()? };
            self.replace(&format!("\"{name}\"]"));
        }
        Ok(Value::Unknown)
    }
}
