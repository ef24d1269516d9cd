//! Finds code that is put into a map. A map is stored between scripts, and keeps only data.

use std::sync::LazyLock;

use heptad_e4x::{Reference, Value};
use regex::{Captures, Regex};

use super::Script;

const PUTS: [&str; 6] = ["globalMap.put", "globalChannelMap.put", "channelMap.put", "$g", "$gc", "$c"];

/// A function, an object literal that has one, or an instance of `class`.
const CODE: &str =
    r"\s*(?:(?:new\s+)?(?:\{[^;]*?:\s*)?(?:function\b|(?:\w+|\([\w, ]*\))\s*=>)|new\s+(?<class>\w+)\s*\()";

static ASSIGNED: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(&format!(r"(?<name>\w+)(?:\.\w+)?\s*={CODE}")));
static GIVEN: LazyLock<Regex> = LazyLock::new(|| crate::pattern(&format!(r"\A\([^,\n]*,{CODE}")));
static DECLARED: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\bfunction\s+(\w+)"));

/// As far as the script's own text tells.
pub(super) fn puts_code(script: &Script, call: &Reference) -> bool {
    let text = &script.text;
    let is_function = |name: &str| DECLARED.captures_iter(text).any(|found| &found[1] == name);
    let is_code = |found: Captures| found.name("class").is_none_or(|class| is_function(class.as_str()));
    match call.arguments.as_deref().filter(|_| PUTS.contains(&&*call.path)) {
        Some([_, Value::Path(name)]) => {
            is_function(name)
                || ASSIGNED.captures_iter(text).filter(|found| &found["name"] == name).any(is_code)
        }
        Some([_, Value::Unknown]) => {
            let start = text.split_inclusive('\n').take(call.line - 1).map(str::len).sum();
            let arguments = text[start..].split_once(&call.path).map(|(_, rest)| rest.trim_start());
            arguments.and_then(|arguments| GIVEN.captures(arguments)).is_some_and(is_code)
        }
        _ => false,
    }
}
