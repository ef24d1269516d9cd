//! Operators. Those to which E4X gives a meaning become calls, unless an operand shows that no XML is involved.

use crate::Value;
use crate::translator::{Parsed, Translator};

/// What was just written.
pub(crate) struct Expression {
    /// Where it starts in the output.
    pub start: usize,
    pub shape: Shape,
    pub value: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A string, a number or a boolean.
    Primitive,
    /// `null` or `undefined`.
    Nothing,
    Name,
    /// With the place in the output of its last `.` or `[`.
    Member(usize),
    Other,
}

impl Expression {
    pub fn new(start: usize, shape: Shape) -> Self {
        Self { start, shape, value: Value::Unknown }
    }
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" | "===" | "!==" => 6,
        "<" | ">" | "<=" | ">=" | "instanceof" | "in" => 7,
        "<<" | ">>" | ">>>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        "**" => 11,
        _ => return None,
    })
}

impl Translator<'_> {
    pub fn expression(&mut self) -> Parsed<Expression> {
        let mut expression = self.assignment()?;
        while self.take(",") {
            self.assignment()?;
            expression = Expression::new(expression.start, Shape::Other);
        }
        Ok(expression)
    }

    /// Within brackets, `in` is an operator again.
    pub fn inner_expression(&mut self) -> Parsed<Expression> {
        let outside = std::mem::take(&mut self.within.loop_head);
        self.expression().inspect(|_| self.within.loop_head = outside)
    }

    pub fn assignment(&mut self) -> Parsed<Expression> {
        self.nested(|this| {
            let first = this.usage.references.len();
            let left = this.binary(1)?;
            let start = left.start;
            match this.token.text {
                "?" => {
                    this.copy();
                    this.assignment()?;
                    this.expect(":")?;
                    this.assignment()?;
                }
                "=>" => {
                    this.within.function = true;
                    this.declare_since(first);
                    this.copy();
                    if this.is("{") { this.block()? } else { drop(this.assignment()?) }
                }
                "=" => this.assign(left, first)?,
                "+=" => this.add_to(&left)?,
                "-=" | "*=" | "/=" | "%=" | "**=" | "<<=" | ">>=" | ">>>=" | "&=" | "|=" | "^=" => {
                    this.copy();
                    this.assignment()?;
                }
                _ => return Ok(left),
            }
            Ok(Expression::new(start, Shape::Other))
        })
    }

    fn assign(&mut self, target: Expression, first_reference: usize) -> Parsed {
        match target.shape {
            Shape::Member(at) => {
                let key = self.out[at..].trim_matches(|c: char| ".[]'\"".contains(c) || c.is_whitespace());
                self.usage.properties.insert(key.to_owned());
            }
            _ => self.declare_since(first_reference),
        }
        self.copy();
        let value = self.assignment()?.value;
        if let Value::Path(path) = target.value {
            self.usage.assigned.entry(path).or_default().push(value);
        }
        Ok(())
    }

    fn add_to(&mut self, target: &Expression) -> Parsed {
        if let Value::Path(path) = &target.value {
            self.usage.assigned.entry(path.clone()).or_default().push(Value::Unknown);
        }
        let sign = self.out.len();
        self.copy();
        if self.assignment()?.shape == Shape::Primitive {
            return Ok(());
        }
        let added = self.out.split_off(sign).split_off("+=".len());
        match target.shape {
            Shape::Member(at) => {
                self.as_arguments(at);
                self.wrap(target.start, " $e4x.addTo(", &format!(",()=>({added}))"));
            }
            Shape::Name => self.out += &format!("=$e4x.add({},{added})", self.out[target.start..].trim()),
            _ => return Err(self.error("`+=` needs a variable or a property on its left")),
        }
        Ok(())
    }

    /// Turns the `object.key` or `object[key]` that was just written into `object,key`.
    fn as_arguments(&mut self, at: usize) {
        if self.out[at..].starts_with('.') {
            let key = self.retract(at);
            self.out += &format!(",\"{}\"", key[1..].trim());
        } else if let Some(closing) = self.out.rfind(']') {
            self.out.replace_range(closing..=closing, ")");
            self.out.replace_range(at..=at, ",(");
        }
    }

    fn binary(&mut self, lowest: u8) -> Parsed<Expression> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.token.text).filter(|level| *level >= lowest) {
            if self.is("in") && self.within.loop_head {
                break;
            }
            let at = self.out.len();
            let operator = self.copy();
            let shapes = [left.shape, self.nested(|this| this.binary(level + 1))?.shape];
            let is_primitive = shapes.map(|shape| shape == Shape::Primitive);
            let call = match operator {
                _ if shapes.contains(&Shape::Nothing) => None,
                "+" if !is_primitive.contains(&true) => Some(" $e4x.add("),
                "in" => Some(" $e4x.has("),
                "==" if is_primitive.contains(&false) => Some(" $e4x.equal("),
                "!=" if is_primitive.contains(&false) => Some(" !$e4x.equal("),
                _ => None,
            };
            if let Some(call) = call {
                self.out.replace_range(at..at + operator.len(), ",");
                self.wrap(left.start, call, ")");
            }
            // The calls of a row such as `a + b + c` are within each other.
            if call.is_some() && precedence(self.token.text) == Some(level) {
                self.descend()?;
            }
            let may_be_xml = matches!(operator, "||" | "&&") || operator == "+" && call.is_some();
            left = Expression::new(left.start, if may_be_xml { Shape::Other } else { Shape::Primitive });
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression> {
        let start = self.out.len();
        match self.token.text {
            "!" | "~" | "+" | "-" | "++" | "--" | "void" => {
                let shape = if self.copy() == "void" { Shape::Nothing } else { Shape::Primitive };
                self.nested(Self::unary)?;
                return Ok(Expression::new(start, shape));
            }
            "typeof" => {
                self.replace("");
                let operand = self.nested(Self::unary)?;
                match (operand.shape, operand.value) {
                    (Shape::Name, Value::Path(name)) => {
                        self.wrap(
                            start,
                            &format!("(typeof {name}==\"undefined\"?\"undefined\":$e4x.type("),
                            "))",
                        );
                        self.usage.declared.insert(name);
                    }
                    _ => self.wrap(start, " $e4x.type(", ")"),
                }
            }
            "delete" => {
                self.replace("");
                if let Shape::Member(at) = self.nested(Self::unary)?.shape {
                    self.as_arguments(at);
                    self.wrap(start, " $e4x.remove(", ")");
                } else {
                    self.wrap(start, " delete ", "");
                }
            }
            _ => {
                let operand = self.members(true)?;
                if self.token.line_feeds > 0 || !(self.take("++") || self.take("--")) {
                    return Ok(operand);
                }
            }
        }
        Ok(Expression::new(start, Shape::Primitive))
    }
}
