//! Finds the lines of a file that are rules, so that they can be shown and replaced without the rest.

use std::ops::Range;

use super::tree::{self, Node, Value};

pub(crate) const OF_SITE: [&str; 4] = ["destinations", "bins", "transforms", "lookups"];
const OF_SOURCE: [&str; 2] = ["transform", "refuse"];

/// Stands where a variable's value would, before its name. No file holds it.
pub(crate) const VARIABLE: char = '\0';

/// A key or a single value, with the keys that lead to it.
pub(crate) type Leaf = (Vec<String>, String);

pub(crate) struct Section {
    pub keys: Vec<String>,
    /// Counted from 0. Empty, at the file's end, for a section that the file lacks.
    pub lines: Range<usize>,
    pub indent: usize,
    /// Without the indent.
    pub text: String,
}

fn parse(text: &str) -> Result<Node, (usize, String)> {
    tree::parse(0, text, &|name| Some(format!("{VARIABLE}{name}"))).map_err(|fault| {
        (line_of(text, fault.place.unwrap_or_default().start) + 1, fault.cause.replace(VARIABLE, "$"))
    })
}

fn line_of(text: &str, characters: usize) -> usize {
    text.chars().take(characters).filter(|c| *c == '\n').count()
}

fn entries(node: &Node) -> &[(Node, Node)] {
    match &node.value {
        Value::Map(entries) => entries,
        _ => &[],
    }
}

fn flatten(node: &Node, keys: &mut Vec<String>, leaves: &mut Vec<Leaf>) {
    match &node.value {
        Value::Scalar(scalar) => leaves.push((keys.clone(), scalar.text.clone())),
        Value::List(items) => items.iter().for_each(|item| flatten(item, keys, leaves)),
        Value::Map(entries) => entries.iter().for_each(|entry| flatten_entry(entry, keys, leaves)),
    }
}

fn flatten_entry((key, value): &(Node, Node), keys: &mut Vec<String>, leaves: &mut Vec<Leaf>) {
    flatten(key, keys, leaves);
    keys.push(key.text().unwrap_or_default().to_owned());
    flatten(value, keys, leaves);
    keys.pop();
}

/// All that a text says, or the line and cause of its fault.
pub(crate) fn leaves(text: &str) -> Result<Vec<Leaf>, (usize, String)> {
    let mut leaves = Vec::new();
    flatten(&parse(text)?, &mut Vec::new(), &mut leaves);
    leaves.retain(|(keys, text)| !keys.is_empty() || !text.is_empty());
    Ok(leaves)
}

/// What a file says apart from its rules.
pub(crate) fn settings(text: &str) -> Option<Vec<Leaf>> {
    let is_rule = |(keys, text): &Leaf| match Vec::from_iter(keys.iter().chain([text]).map(String::as_str))[..]
    {
        ["sources", _, key, ..] => OF_SOURCE.contains(&key),
        [key, ..] => OF_SITE.contains(&key),
        [] => false,
    };
    Some(leaves(text).ok()?.into_iter().filter(|leaf| !is_rule(leaf)).collect())
}

/// Leaves out one that shares a line with other keys, or uses an anchor from outside itself.
pub(crate) fn find(text: &str) -> Vec<Section> {
    let Ok(root) = parse(text) else { return Vec::new() };
    let lines = Vec::from_iter(text.lines());
    let cut = |keys: &[&str], parent: &Node| {
        let entry = entries(parent).iter().find(|(key, _)| key.text() == keys.last().copied())?;
        let section = Section::starting(keys, &lines, line_of(text, entry.0.place.start))?;
        let mut expected = Vec::new();
        flatten_entry(entry, &mut Vec::new(), &mut expected);
        (leaves(&section.text).ok()? == expected).then_some(section)
    };
    let of_site = OF_SITE.into_iter().filter_map(|key| match root.child(key) {
        Some(_) => cut(&[key], &root),
        None => Some(Section {
            keys: vec![key.to_owned()],
            lines: lines.len()..lines.len(),
            indent: 0,
            text: String::new(),
        }),
    });
    let sources = root.find(&["sources"]).map_or(&[][..], entries);
    let of_sources = sources
        .iter()
        .flat_map(|(name, source)| OF_SOURCE.map(|key| cut(&["sources", name.text()?, key], source)));
    of_site.chain(of_sources.flatten()).collect()
}

impl Section {
    /// A comment after its last line belongs to what follows, and may hold a password.
    fn starting(keys: &[&str], lines: &[&str], start: usize) -> Option<Self> {
        let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let (indent, mut end) = (indent_of(lines.get(start)?), start + 1);
        for (index, line) in lines.iter().enumerate().skip(end).filter(|(_, line)| !line.trim().is_empty()) {
            let is_item = indent_of(line) == indent && line.trim_start().starts_with("- ");
            if indent_of(line) > indent || is_item {
                end = index + 1;
            } else if !line.trim_start().starts_with('#') {
                break;
            }
        }
        let text =
            lines[start..end].iter().flat_map(|line| [&line[indent.min(indent_of(line))..], "\n"]).collect();
        Some(Self {
            keys: keys.iter().map(|key| (*key).to_owned()).collect(),
            lines: start..end,
            indent,
            text,
        })
    }

    /// The file's text, with `new` in this section's place.
    pub fn replaced_in(&self, file: &str, new: &str) -> String {
        let line = |indent, line: &str| {
            format!("{:indent$}{line}\n", "", indent = if line.is_empty() { 0 } else { indent })
        };
        let before = file.lines().take(self.lines.start).map(|it| line(0, it));
        let after = file.lines().skip(self.lines.end).map(|it| line(0, it));
        before.chain(new.trim_end().lines().map(|it| line(self.indent, it))).chain(after).collect()
    }
}

/// Puts an entry first in the map at `keys`. `None` unless the text has such a map, with an entry.
pub(crate) fn with_entry(text: &str, keys: &[&str], key: &str, value: &str) -> Option<String> {
    let root = parse(text).ok()?;
    let map = root.find(keys)?;
    let byte = |characters| Some(text.char_indices().nth(characters)?.0);
    let (before, after) = text.split_at(byte(entries(map).first()?.0.place.start)?);
    // JSON's strings are YAML's too.
    let quoted = |text: &str| serde_json::Value::from(text).to_string().replace("${", "$${");
    let separator = if text[byte(map.place.start)?..].starts_with('{') {
        ", ".to_owned()
    } else {
        format!("\n{}", before.rsplit('\n').next()?)
    };
    Some(format!("{before}{}: {}{separator}{after}", quoted(key), quoted(value)))
}
