//! The file as a tree of text, with aliases and `<<` resolved and each node's place kept.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, Span};
use xxhash_rust::xxh3::Xxh3;

use super::{Fault, Variables, variables};

const MAX_DEPTH: usize = 64;
/// Bounds what aliases of aliases can expand to.
const MAX_NODES: usize = 1_000_000;

/// A range of characters in a file.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Place {
    /// 0 is the main file, and the included ones follow.
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone)]
pub(super) struct Node {
    pub place: Place,
    pub value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

#[derive(Clone, Default)]
pub(super) struct Scalar {
    pub text: String,
    pub quoted: bool,
    /// How it was typed, if `text` holds a variable's value. That may be a secret, so faults show this.
    pub typed: Option<String>,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(scalar) => Some(&scalar.text),
            _ => None,
        }
    }

    /// What names the child, and the child.
    pub fn child(&self, key: &str) -> Option<(&Self, &Self)> {
        match &self.value {
            Value::List(items) => items.get(key.parse::<usize>().ok()?).map(|item| (item, item)),
            // One item stands for a list of it.
            _ if key == "0" => Some((self, self)),
            Value::Map(entries) => entries.iter().find(|(k, _)| k.text() == Some(key)).map(|(k, v)| (k, v)),
            Value::Scalar(_) => None,
        }
    }

    pub fn find(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |node, key| Some(node.child(key)?.1))
    }

    /// Adds the sections of an included file. Each name within a section may be given once in all.
    pub fn absorb(&mut self, other: Self, levels: usize) -> Result<(), Fault> {
        match (&mut self.value, other.value) {
            (_, Value::Scalar(scalar)) if scalar.text.is_empty() => {}
            (Value::Scalar(scalar), value) if scalar.text.is_empty() => self.value = value,
            (Value::Map(entries), Value::Map(more)) => {
                for (key, value) in more {
                    match entries.iter_mut().find(|(known, _)| known.text() == key.text()) {
                        None => entries.push((key, value)),
                        Some((_, known)) if levels > 1 => {
                            known.absorb(Self { place: key.place, ..value }, levels - 1)?
                        }
                        Some(_) => {
                            return Err(Fault::at(
                                key.place,
                                format!("`{}` is given in another file too", key.text().unwrap_or_default()),
                            ));
                        }
                    }
                }
            }
            _ => {
                return Err(Fault::at(
                    other.place,
                    "only sections of names can be given in several files, and only the main one has `include`",
                ));
            }
        }
        Ok(())
    }

    /// The place of the last of `keys` that the file holds.
    pub fn place_of(&self, keys: &[String]) -> Place {
        let (mut named_at, mut node) = (self, self);
        for key in keys {
            let Some(child) = node.child(key) else { break };
            (named_at, node) = child;
        }
        named_at.place
    }

    /// Gives `visitor` each single value as it was typed, with the keys that lead to it.
    pub fn visit<'a>(&'a self, keys: &mut Vec<&'a str>, visitor: &mut impl FnMut(&[&str], &Self, &str)) {
        match &self.value {
            Value::Scalar(scalar) => visitor(keys, self, scalar.typed.as_ref().unwrap_or(&scalar.text)),
            Value::List(items) => items.iter().for_each(|item| item.visit(keys, visitor)),
            Value::Map(entries) => {
                for (key, value) in entries {
                    keys.push(key.text().unwrap_or_default());
                    value.visit(keys, visitor);
                    keys.pop();
                }
            }
        }
    }

    pub fn digest(&self, digest: &mut Xxh3) {
        match &self.value {
            Value::Scalar(Scalar { text, .. }) => digest.update(format!("{}:{text}", text.len()).as_bytes()),
            Value::List(items) => {
                digest.update(format!("{}[", items.len()).as_bytes());
                items.iter().for_each(|item| item.digest(digest));
            }
            Value::Map(entries) => {
                digest.update(format!("{}{{", entries.len()).as_bytes());
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|node| node.digest(digest));
            }
        }
    }
}

pub(super) fn parse(file: usize, text: &str, variables: Variables) -> Result<Node, Fault> {
    let masked = variables::mask(text);
    let events = Parser::new_from_str(&masked);
    let mut builder =
        Builder { file, keys: Vec::new(), events, variables, anchors: HashMap::new(), nodes: 0 };
    let empty = || Node { place: Place::default(), value: Value::Scalar(Scalar::default()) };
    let root = builder.node(0)?.unwrap_or_else(empty);
    while let Some(another) = builder.node(0)? {
        if another.text() != Some("") {
            return Err(Fault::at(
                another.place,
                "a second YAML document starts here; remove the `---` above",
            ));
        }
    }
    Ok(root)
}

struct Builder<'a, Events> {
    file: usize,
    /// Those that lead to the node that is being read.
    keys: Vec<String>,
    events: Events,
    variables: Variables<'a>,
    /// Each anchored node with the number of nodes in it.
    anchors: HashMap<usize, (Node, usize)>,
    nodes: usize,
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>> Builder<'a, Events> {
    /// The next node, or `None` at the end of the enclosing list, map or file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Fault> {
        while let Some((event, span)) =
            self.events.next().transpose().map_err(|error| syntax_fault(self.file, &error))?
        {
            let place = Place { file: self.file, start: span.start.index(), end: span.end.index() };
            if depth > MAX_DEPTH || self.nodes > MAX_NODES {
                let limits = format!("more than {MAX_DEPTH} levels or {MAX_NODES} values");
                return Err(Fault::at(place, limits));
            }
            if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
                let cause = format!("YAML reads `{}` as a tag; put the value in quotes", tag.original());
                return Err(Fault::at(place, cause));
            }
            let before = self.nodes;
            let value = match &event {
                Event::Scalar { value, style, .. } => Value::Scalar(self.scalar(value, *style, place)?),
                Event::SequenceStart { .. } => {
                    let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                    Value::List(items.collect::<Result<_, _>>()?)
                }
                Event::MappingStart { .. } => Value::Map(self.entries(depth + 1)?),
                Event::Alias { anchor_id, .. } => {
                    let anchored = self.anchors.get(anchor_id);
                    let (node, size) =
                        anchored.ok_or_else(|| Fault::at(place, "this alias contains itself"))?;
                    self.nodes += size;
                    node.value.clone()
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ => continue,
            };
            self.nodes += 1;
            let node = Node { place, value };
            if let Some(anchor) = event.anchor_id() {
                self.anchors.insert(anchor, (node.clone(), self.nodes - before));
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn scalar(&self, masked: &str, style: ScalarStyle, place: Place) -> Result<Scalar, Fault> {
        // The parser spells a value that was left out as `~`.
        let masked =
            if place.start == place.end || !style.is_plain() && masked.is_empty() { "" } else { masked };
        let keys = Vec::from_iter(self.keys.iter().map(String::as_str));
        let is_a_name = matches!(keys[..], ["lookups", ..] | [.., "values" | "headers" | "let", _]);
        if matches!(keys[..], [.., "script"] | [.., "script", "code"]) && !is_a_name {
            return Ok(Scalar { text: variables::unmask(masked), quoted: !style.is_plain(), typed: None });
        }
        let text = variables::expand(masked, self.variables).map_err(|cause| Fault::at(place, cause))?;
        let typed = (text != masked).then(|| variables::unmask(masked));
        Ok(Scalar { text, quoted: !style.is_plain(), typed })
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<(Node, Node)>, Fault> {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        while let Some(key) = self.node(depth)? {
            self.keys.push(key.text().unwrap_or_default().to_owned());
            let value = self.node(depth)?;
            self.keys.pop();
            let Some(mut value) = value else { break };
            if value.place.start == value.place.end {
                value.place = key.place;
            }
            match key.text() {
                None => return Err(Fault::at(key.place, "a key must be text; put it in quotes")),
                Some("<<") => merge(value, &mut merged)?,
                Some(name) if seen.insert(name.to_owned()) => entries.push((key, value)),
                Some(name) => return Err(Fault::at(key.place, format!("`{name}` is given twice"))),
            }
        }
        merged.retain(|(key, _): &(Node, Node)| key.text().is_some_and(|name| seen.insert(name.to_owned())));
        merged.append(&mut entries);
        Ok(merged)
    }
}

fn merge(node: Node, into: &mut Vec<(Node, Node)>) -> Result<(), Fault> {
    match node.value {
        Value::Map(entries) => into.extend(entries),
        Value::List(maps) => maps.into_iter().try_for_each(|map| merge(map, into))?,
        Value::Scalar(_) => return Err(Fault::at(node.place, "`<<` takes a map or a list of maps")),
    }
    Ok(())
}

fn syntax_fault(file: usize, error: &ScanError) -> Fault {
    let start = error.marker().index();
    Fault::at(
        Place { file, start, end: start + 1 },
        format!("not valid YAML: {}", variables::unmask(&error.info())),
    )
}
