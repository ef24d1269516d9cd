//! `${NAME}`, `${NAME:-default}`, and `$${` for a literal `${`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

const OPEN: &str = "\u{E000}";
const CLOSE: &str = "\u{E001}";

static TYPED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z_]\w*(?::-[^{}\n]*)?)\}").expect("a valid pattern"));
static MASKED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(\$?)\${OPEN}(\w+)(?::-([^{CLOSE}]*))?{CLOSE}")).expect("a valid pattern")
});

/// Swaps the braces of each reference for private characters, one for one, so that `{ path: ${DIR} }` is
/// YAML. Values go in only after parsing, where no `#` or `:` in a password can change the structure.
pub(super) fn mask(text: &str) -> Cow<'_, str> {
    TYPED.replace_all(text, format!("$${OPEN}${{1}}{CLOSE}"))
}

pub(super) fn unmask(text: &str) -> String {
    text.replace(OPEN, "{").replace(CLOSE, "}")
}

pub(super) fn expand(masked: &str, variables: Variables) -> Result<String, String> {
    let mut expanded = String::new();
    let mut copied = 0;
    for reference in MASKED.captures_iter(masked) {
        let whole = reference.get_match();
        let name = &reference[2];
        let value = match (&reference[1], reference.get(3)) {
            ("$", _) => unmask(&whole.as_str()[1..]),
            (_, Some(default)) => variables(name)
                .filter(|value| !value.is_empty())
                .unwrap_or_else(|| default.as_str().to_owned()),
            (_, None) => variables(name).ok_or_else(|| {
                format!("the environment variable {name} is not set; set it, or write `${{{name}:-default}}`")
            })?,
        };
        expanded.push_str(&masked[copied..whole.start()]);
        expanded.push_str(&value);
        copied = whole.end();
    }
    Ok(expanded + &masked[copied..])
}
