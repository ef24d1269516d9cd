//! Translates Rhino's JavaScript, with E4X (ECMA-357), to standard JavaScript with the same line numbers.
//!
//! The result needs a run-time library under the name `$e4x`, and XML values that answer to these keys:
//!
//! | Written | Becomes |
//! |---|---|
//! | `x.@id`, `x.*`, `x..OBX` | `x["@id"]`, `x["*"]`, `x["..OBX"]` |
//! | `x.length()` | `x.length$()`, since `x.length` is a child. [`METHODS`] has the names |
//! | `==`, `+`, `typeof`, `delete`, `for each`, `x.( )`, `ns::name`, `<a/>` | Calls to `$e4x` |
//!
//! It reads in one pass and builds no tree. What it lets through, the engine still has to compile.

mod expressions;
mod literals;
mod members;
mod statements;
mod tokens;
mod translator;
mod usage;

use crate::translator::Translator;
pub use crate::usage::{Reference, Usage, Value};

pub const MAX_BYTES: usize = 2 << 20;
/// Of statements, expressions and brackets within each other.
pub const MAX_DEPTH: usize = 120;

/// The methods of XML values, and those of strings, which XML with simple content has too.
pub const METHODS: &str = "addNamespace appendChild attribute attributes child childIndex children comments contains copy \
    descendants elements hasComplexContent hasOwnProperty hasSimpleContent inScopeNamespaces insertChildAfter \
    insertChildBefore length localName name namespace namespaceDeclarations nodeKind normalize parent prependChild \
    processingInstructions propertyIsEnumerable removeNamespace replace setChildren setLocalName setName setNamespace text \
    toString toXMLString valueOf charAt charCodeAt concat endsWith equals equalsIgnoreCase includes indexOf lastIndexOf \
    localeCompare match padEnd padStart repeat search slice split startsWith substr substring toLocaleLowerCase \
    toLocaleUpperCase toLowerCase toUpperCase trim trimEnd trimLeft trimRight trimStart";

#[derive(Debug, Clone)]
pub struct Translation {
    pub code: String,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: usize,
    pub reason: String,
}

/// `source` is the body of a function, whose lines end in LF.
pub fn translate(source: &str) -> Result<Translation, SyntaxError> {
    if source.len() > MAX_BYTES {
        return Err(SyntaxError { line: 1, reason: format!("a script has at most {} MiB", MAX_BYTES >> 20) });
    }
    Translator::new(source).script()
}

#[cfg(test)]
mod tests;
