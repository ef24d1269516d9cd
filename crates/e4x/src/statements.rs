//! Statements and functions.

use crate::tokens::Kind;
use crate::translator::{Parsed, Translator, Within};

impl Translator<'_> {
    pub fn statement(&mut self) -> Parsed {
        self.nested(|this| match this.token.text {
            "{" => this.block(),
            ";" => this.expect(";"),
            "var" | "let" | "const" => this.declarations().and_then(|()| this.end_of_statement()),
            "function" => this.function(),
            "if" => this.conditions(),
            "for" => this.for_loop(),
            "while" | "with" => {
                this.within.repetition |= this.copy() == "while";
                this.parenthesised()?;
                this.statement()
            }
            "do" => {
                this.copy();
                this.within.repetition = true;
                this.statement()?;
                this.expect("while")?;
                this.parenthesised()?;
                this.take(";");
                Ok(())
            }
            "switch" => this.switch(),
            "try" => this.attempt(),
            "default" => this.default_namespace(),
            "return" | "throw" => {
                this.copy();
                if !this.is_at_end_of_statement() {
                    this.out.push(' ');
                    this.expression()?;
                }
                this.end_of_statement()
            }
            "break" | "continue" | "debugger" => {
                this.copy();
                if this.token.kind == Kind::Name && this.token.line_feeds == 0 {
                    this.copy();
                }
                this.end_of_statement()
            }
            _ if this.token.kind == Kind::Name && this.peek().text == ":" => {
                this.copy();
                this.copy();
                this.statement()
            }
            _ => this.expression().and_then(|_| this.end_of_statement()),
        })
    }

    fn is_at_end_of_statement(&self) -> bool {
        self.is(";") || self.is("}") || self.token.kind == Kind::End || self.token.line_feeds > 0
    }

    /// The semicolon is always written, since the next line may no longer start as it did.
    fn end_of_statement(&mut self) -> Parsed {
        if !self.is_at_end_of_statement() {
            return Err(self.expected("`;`"));
        }
        if !self.take(";") {
            self.out.insert(self.out.trim_end().len(), ';');
        }
        Ok(())
    }

    pub fn block(&mut self) -> Parsed {
        self.expect("{")?;
        while !self.is("}") && self.token.kind != Kind::End {
            self.statement()?;
        }
        self.expect("}")
    }

    fn parenthesised(&mut self) -> Parsed {
        self.expect("(")?;
        self.expression()?;
        self.expect(")")
    }

    /// A long row of `else if` does not count as nesting.
    fn conditions(&mut self) -> Parsed {
        while self.take("if") {
            self.parenthesised()?;
            self.statement()?;
            if !self.take("else") {
                return Ok(());
            }
        }
        self.out.push(' ');
        self.statement()
    }

    /// Rhino's `const` belongs to its function, as `var` does.
    fn declarations(&mut self) -> Parsed {
        if self.is("const") && self.within.repetition && !self.within.loop_head {
            self.usage.constants_in_loops.push(self.line);
        }
        self.replace(if self.is("let") { "let" } else { "var" });
        loop {
            let name = self.token.text;
            self.binding()?;
            if self.take("=") {
                let value = self.assignment()?.value;
                self.usage.assigned.entry(name.to_owned()).or_default().push(value);
            }
            if !self.take(",") {
                return Ok(());
            }
        }
    }

    /// A name, or a pattern of names.
    fn binding(&mut self) -> Parsed {
        if self.is("[") || self.is("{") {
            let first = self.usage.references.len();
            self.primary()?;
            self.declare_since(first);
        } else {
            self.declare(self.name()?);
            self.copy();
        }
        Ok(())
    }

    pub fn declare(&mut self, name: &str) {
        self.usage.declared.insert(name.to_owned());
        if !self.within.function {
            self.usage.top_level.insert(name.to_owned());
        }
    }

    /// For what was read as an expression, and turns out to bind names.
    pub fn declare_since(&mut self, first: usize) {
        for reference in self.usage.references.split_off(first) {
            match reference.path.contains('.') || reference.arguments.is_some() {
                true => self.usage.references.push(reference),
                false => self.declare(&reference.path),
            }
        }
    }

    pub fn function(&mut self) -> Parsed {
        self.expect("function")?;
        if self.token.kind == Kind::Name {
            self.binding()?;
        }
        self.parameters_and_body()
    }

    /// Rhino lets one expression stand for the body.
    pub fn parameters_and_body(&mut self) -> Parsed {
        self.nested(|this| {
            this.within = Within { function: true, ..Within::default() };
            this.expect("(")?;
            this.list(")", |this| {
                this.take("...");
                this.binding()?;
                if this.take("=") { this.assignment().map(drop) } else { Ok(()) }
            })?;
            if this.is("{") {
                return this.block();
            }
            this.out += "{return ";
            this.assignment()?;
            this.out.push('}');
            Ok(())
        })
    }

    fn for_loop(&mut self) -> Parsed {
        self.copy();
        let is_each = self.is("each") && !self.replace("").is_empty();
        self.expect("(")?;
        self.within.loop_head = true;
        let first = self.usage.references.len();
        match self.token.text {
            "var" | "let" | "const" => self.declarations()?,
            ";" => {}
            _ => drop(self.expression()?),
        }
        self.within.loop_head = false;
        if self.is("in") || self.is("of") {
            self.declare_since(first);
            self.replace(match self.token.text {
                _ if is_each => " of $e4x.each((",
                "in" => " in $e4x.keys((",
                _ => " of ((",
            });
            self.expression()?;
            self.out += "))";
        } else {
            for closing in [";", ")"] {
                self.expect(";")?;
                if !self.is(closing) {
                    self.expression()?;
                }
            }
        }
        self.expect(")")?;
        self.within.repetition = true;
        self.statement()
    }

    fn switch(&mut self) -> Parsed {
        self.copy();
        self.parenthesised()?;
        self.expect("{")?;
        while !self.take("}") {
            if self.take("case") {
                self.out.push(' ');
                self.expression()?;
                self.expect(":")?;
            } else if self.is("default") && self.peek().text == ":" {
                self.copy();
                self.copy();
            } else {
                self.statement()?;
            }
        }
        Ok(())
    }

    /// Rhino's row of `catch (e if test)` becomes one `catch` with a row of tests.
    fn attempt(&mut self) -> Parsed {
        self.copy();
        self.block()?;
        let (mut clauses, mut rethrows) = (0, false);
        while self.is("catch") {
            self.descend()?;
            self.replace(if clauses == 0 { "catch($caught){" } else { "else{" });
            self.expect_as("(", "")?;
            let name = self.name()?;
            self.usage.declared.insert(name.to_owned());
            self.replace(&format!("let {name}=$caught;"));
            rethrows = self.is("if");
            if rethrows {
                self.replace("if(");
                self.expression()?;
            }
            self.expect_as(")", if rethrows { ")" } else { "" })?;
            self.block()?;
            clauses += 1;
        }
        self.out += if rethrows { "else throw $caught;" } else { "" };
        self.out += &"}".repeat(clauses);
        if self.take("finally") { self.block() } else { Ok(()) }
    }

    fn default_namespace(&mut self) -> Parsed {
        for word in ["default", "xml", "namespace"] {
            self.expect_as(word, "")?;
        }
        self.expect_as("=", "$e4x.useNamespace(")?;
        self.assignment()?;
        self.out.push(')');
        self.end_of_statement()
    }
}
