//! XML from strangers: no DTD and so no entities, a bounded depth, and errors that quote nothing.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;
use roxmltree::{Document, Error, Node, ParsingOptions};

const MAX_DEPTH: usize = 64;
const MAX_NODES: u32 = 2_000_000;

static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)"#).expect("the pattern is fixed")
});

/// A byte order mark wins over the declaration.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let declared = DECLARED.captures(bytes).and_then(|found| Encoding::for_label(&found[1]));
    match declared.unwrap_or(UTF_8).output_encoding().decode(bytes) {
        (text, _, false) => Ok(text),
        (_, encoding, true) => {
            Err(format!("a file is not valid {}; name its encoding in `<?xml`", encoding.name()))
        }
    }
}

pub(super) struct Tree<'a>(Document<'a>);

impl<'a> Tree<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let options =
            ParsingOptions { allow_dtd: false, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
        let document =
            Document::parse_with_options(text.trim_start(), options).map_err(|error| match error {
                Error::DtdDetected => "a file has a DOCTYPE, which is not allowed".to_owned(),
                Error::NodesLimitReached => format!("a file has more than {MAX_NODES} nodes"),
                Error::NoRootNode | Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
                    "a file is empty or cut short".to_owned()
                }
                _ => format!("a file is not well-formed XML at {}", error.pos()),
            })?;
        if document.descendants().any(|node| node.ancestors().nth(MAX_DEPTH).is_some()) {
            return Err(format!("a file is nested more than {MAX_DEPTH} deep"));
        }
        Ok(Self(document))
    }

    pub fn root(&self) -> Element<'_> {
        Element(self.0.root_element())
    }
}

/// Its children are found by paths such as `Description/Text`, whatever their prefix and letter case.
#[derive(Clone, Copy)]
pub(super) struct Element<'a>(Node<'a, 'a>);

impl Element<'_> {
    pub fn is(self, name: &str) -> bool {
        self.0.tag_name().name().eq_ignore_ascii_case(name)
    }

    pub fn all(self, path: &str) -> Vec<Self> {
        path.split_terminator('/').fold(vec![self], |parents, name| {
            parents
                .iter()
                .flat_map(|parent| parent.0.children().map(Self))
                .filter(|child| child.is(name))
                .collect()
        })
    }

    /// The first text at any of the paths that `|` separates, or else nothing.
    pub fn text(self, paths: &str) -> String {
        let own = |element: Self| {
            let pieces = element.0.children().filter(Node::is_text).filter_map(|piece| piece.text());
            pieces.collect::<String>().trim().to_owned()
        };
        paths
            .split('|')
            .flat_map(|path| self.all(path))
            .map(own)
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String, String> {
        Ok(Tree::parse(&decode(bytes)?)?.root().text("b"))
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let text = "\r\n<?xml version='1.0' encoding='UTF-16'?><c:a xmlns:c='urn:x'><c:B>\r\n µ<!-- -->g </c:B></c:a>";
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin = b"<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a><b>\xb5g</b></a>";
        for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf16, latin] {
            assert_eq!(read(bytes).as_deref(), Ok("µg"));
        }
        assert!(read(b"<a><b>\xb5g</b></a>").unwrap_err().contains("not valid UTF-8"));
    }

    #[test]
    fn entities_and_deep_nesting_are_refused() {
        let entity = b"<!DOCTYPE a [<!ENTITY x SYSTEM 'other.txt'>]><a><b>&x;</b></a>";
        assert!(read(entity).unwrap_err().contains("DOCTYPE"));
        let deep = "<a>".repeat(100_000) + &"</a>".repeat(100_000);
        assert!(read(deep.as_bytes()).unwrap_err().contains("nested"));
    }
}
