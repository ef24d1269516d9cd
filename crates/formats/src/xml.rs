//! Reads XML as values, and changes one value in place. Namespaces are ignored. Nothing is fetched or expanded.

use std::collections::HashMap;

use heptad_hl7::Charset;
use roxmltree::{Document, Node, ParsingOptions};

use crate::path::{Step, is_same_name};
use crate::value::OWN_TEXT;
use crate::{MAX_DEPTH, Malformed, Value, ValuePath};

pub(crate) fn parse(text: &str) -> Result<Document<'_>, Malformed> {
    if text.split_once("<!DOCTYPE").is_some_and(|(_, rest)| rest.contains("<!ENTITY")) {
        return Err(Malformed("its DOCTYPE declares entities, which are never expanded".to_owned()));
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text.trim_start(), options)
        .map_err(|error| Malformed(format!("it is not XML: {error}")))?;
    let is_too_deep = |node: Node| node.is_element() && node.ancestors().nth(MAX_DEPTH + 1).is_some();
    if document.descendants().any(is_too_deep) { Err(Malformed::too_deep()) } else { Ok(document) }
}

/// The set that the declaration names. One that could be read byte by byte is not UTF-16, whatever it says.
pub fn declared_charset(bytes: &[u8]) -> Option<Charset> {
    let declaration = bytes.trim_ascii_start().strip_prefix(b"<?xml")?.split(|byte| *byte == b'>').next()?;
    let name = str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    name.parse().ok().filter(|charset: &Charset| !charset.name().starts_with("UTF-16"))
}

/// With a declaration that names `charset`.
pub fn declaring(text: &str, charset: Charset) -> String {
    let declared = text.split_once("?>").filter(|(declaration, _)| declaration.starts_with("<?xml "));
    format!("<?xml version=\"1.0\" encoding=\"{charset}\"?>{}", declared.map_or(text, |(_, rest)| rest))
}

/// An object with the root element. Attributes start with `@`, and an element that repeats is a list.
pub(crate) fn to_value(text: &str) -> Result<Value, Malformed> {
    let document = parse(text)?;
    let root = document.root_element();
    Ok(Value::Object(vec![(root.tag_name().name().to_owned(), content(root))]))
}

fn content(element: Node) -> Value {
    let text: String = element.children().filter(Node::is_text).filter_map(|node| node.text()).collect();
    let attributes =
        element.attributes().map(|it| (format!("@{}", it.name()), vec![Value::Text(it.value().to_owned())]));
    let (mut entries, mut places) = (Vec::from_iter(attributes), HashMap::new());
    for child in element.children().filter(Node::is_element) {
        let name = child.tag_name().name();
        let place = *places.entry(name).or_insert_with(|| {
            entries.push((name.to_owned(), Vec::new()));
            entries.len() - 1
        });
        entries[place].1.push(content(child));
    }
    if entries.is_empty() {
        return Value::Text(text);
    }
    if places.is_empty() || !text.trim().is_empty() {
        entries.push((OWN_TEXT.to_owned(), vec![Value::Text(text)]));
    }
    let one_or_list = |(key, mut all): (String, Vec<Value>)| {
        (key, if all.len() == 1 { all.remove(0) } else { Value::List(all) })
    };
    Value::Object(entries.into_iter().map(one_or_list).collect())
}

/// Replaces the text of the first element or attribute at `path`. Every other byte stays.
pub fn set(text: &str, path: &ValuePath, value: &str) -> Result<String, Malformed> {
    let (document, missing) =
        (parse(text)?, || Malformed(format!("there is no text or attribute at {path} to set")));
    let (root, mut changed) = (document.root_element(), text.trim_start().to_owned());
    let names_root =
        matches!(path.steps.first(), Some(Step::Key(key)) if is_same_name(root.tag_name().name(), key));
    let mut elements = vec![if names_root { document.root() } else { root }];
    for (number, step) in (1..).zip(&path.steps) {
        let children = elements.iter().flat_map(Node::children).filter(Node::is_element);
        let next: Vec<Node> = match step {
            Step::Key(key) => children
                .filter(|child| !key.starts_with('@') && is_same_name(child.tag_name().name(), key))
                .collect(),
            Step::Index(index) => Vec::from_iter(elements.get(*index).copied()),
            Step::Each => children.collect(),
            Step::Within => elements.iter().flat_map(Node::descendants).collect(),
        };
        if let (Step::Key(key), true) = (step, next.is_empty() && number == path.steps.len()) {
            let attribute =
                elements.iter().flat_map(Node::attributes).find(|it| is_same_name(it.name(), key));
            changed.replace_range(attribute.ok_or_else(missing)?.range_value(), &escape(value)?);
            return Ok(changed);
        }
        elements = next;
    }
    let element =
        elements.first().filter(|it| !it.children().any(|child| child.is_element())).ok_or_else(missing)?;
    let whole = &changed[element.range()];
    let name =
        whole[1..].split(|c: char| c.is_whitespace() || c == '/' || c == '>').next().unwrap_or_default();
    let attributes_end =
        element.attributes().map(|it| it.range().end - element.range().start).max().unwrap_or(0);
    let opening = &whole[..attributes_end + whole[attributes_end..].find('>').ok_or_else(missing)?];
    let replacement = format!("{}>{}</{name}>", opening.trim_end_matches('/'), escape(value)?);
    changed.replace_range(element.range(), &replacement);
    Ok(changed)
}

/// For an element's text or an attribute's value.
pub fn escape(text: &str) -> Result<String, Malformed> {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '"' => escaped += "&quot;",
            '\'' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", u32::from(character)),
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => {
                return Err(Malformed("XML cannot hold a control character".to_owned()));
            }
            _ => escaped.push(character),
        }
    }
    Ok(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDER: &str =
        "<o:order xmlns:o='urn:x' id='7'><!-- kept --><t unit='mg'>1.10</t><t/><by>A &amp; B</by></o:order>";

    #[test]
    fn elements_and_attributes_become_values() {
        let json = r##"{"order":{"@id":"7","t":[{"@unit":"mg","#text":"1.10"},""],"by":"A & B"}}"##;
        assert_eq!(to_value(ORDER).unwrap().to_string(), json);
    }

    #[test]
    fn setting_a_value_leaves_every_other_byte() {
        let set = |path: &str| set(ORDER, &path.parse().unwrap(), "<'");
        assert_eq!(set("$.order.@id").unwrap(), ORDER.replace('7', "&lt;&#39;"));
        assert_eq!(set("$.t").unwrap(), ORDER.replace("1.10", "&lt;&#39;"));
        assert_eq!(set("$.t[1]").unwrap(), ORDER.replace("<t/>", "<t>&lt;&#39;</t>"));
        assert!(set("$.order").is_err() && set("$.other").is_err());
    }

    #[test]
    fn entities_are_never_expanded_and_nesting_has_a_limit() {
        assert!(parse("<!DOCTYPE a SYSTEM 'a.dtd'><a/>").is_ok());
        assert!(
            parse("<!DOCTYPE a [<!ENTITY e SYSTEM 'file:///x'>]><a>&e;</a>")
                .unwrap_err()
                .0
                .contains("entities")
        );
        let nested = |depth: usize| to_value(&("<a>".repeat(depth) + &"</a>".repeat(depth)));
        assert!(nested(MAX_DEPTH).is_ok());
        assert_eq!(nested(100_000), Err(Malformed::too_deep()));
    }
}
