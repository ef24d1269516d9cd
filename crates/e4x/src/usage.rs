//! What a script declares and refers to, for those who must judge it without running it. Scopes are not told apart.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Debug, Clone, Default)]
pub struct Usage {
    pub references: Vec<Reference>,
    /// Each method that is called, with the line of its first call.
    pub methods: BTreeMap<String, usize>,
    /// Variables, parameters and functions, and names that are assigned to or tested with `typeof`.
    pub declared: BTreeSet<String>,
    /// Those of them that stand outside every function.
    pub top_level: BTreeSet<String>,
    /// The keys of its objects, and the properties that it assigns to.
    pub properties: BTreeSet<String>,
    /// What is assigned to each variable or dotted name.
    pub assigned: BTreeMap<String, Vec<Value>>,
    /// Every plain string.
    pub texts: BTreeSet<String>,
    /// The lines of each `const` in a loop, which in Rhino keeps its first value.
    pub constants_in_loops: Vec<usize>,
}

/// A name, and the properties that follow it with dots.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference {
    pub path: String,
    pub line: usize,
    /// `None` unless it is called.
    pub arguments: Option<Vec<Value>>,
}

impl Reference {
    pub fn root(&self) -> &str {
        self.path.split('.').next().unwrap_or_default()
    }
}

/// As much of an expression as can be told from its text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Value {
    /// With the place of the literal, quotes included.
    Text(String, Range<usize>),
    Path(String),
    /// A call with one string, such as `$cfg('url')`.
    Call(String, String),
    #[default]
    Unknown,
}
