//! Java's `.properties`, in which Mirth keeps and exports the configuration map.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"(\\\\)|\\(?:\r\n?|\n)[ \t]*"));
static ENTRY: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"^\s*((?:\\.|[^\s=:#!\\])(?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)$"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\\(?:u([0-9a-fA-F]{4})|(.))"));

pub(super) fn parse(text: &str) -> Vec<(String, String)> {
    let joined = CONTINUATION.replace_all(text, "$1");
    let entries = joined.split(['\r', '\n']).filter_map(|line| ENTRY.captures(line));
    entries.map(|entry| (unescaped(&entry[1]), unescaped(&entry[2]))).collect()
}

fn unescaped(text: &str) -> String {
    let character = |escape: &Captures| match escape.get(2).map(|letter| letter.as_str()) {
        Some("t") => "\t".to_owned(),
        Some("n") => "\n".to_owned(),
        Some("r") => "\r".to_owned(),
        Some(other) => other.to_owned(),
        None => {
            u32::from_str_radix(&escape[1], 16).ok().and_then(char::from_u32).unwrap_or('\u{fffd}').into()
        }
    };
    ESCAPE.replace_all(text, character).into_owned()
}
