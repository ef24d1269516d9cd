//! Turns what was thrown into a file, a line and a reason.

use heptad_rules::{Code, ScriptError};
use rquickjs::{Coerced, Ctx, Error};

const MAX_REASON_BYTES: usize = 1_000;

/// `codes` are the script and then the libraries. The innermost frame that is in one of them is blamed.
pub(crate) fn describe(ctx: &Ctx, error: &Error, codes: &[&Code]) -> ScriptError {
    let thrown = ctx.catch();
    let stack = thrown.as_exception().and_then(|exception| exception.stack()).unwrap_or_default();
    let mut reason = match thrown {
        _ if !error.is_exception() => error.to_string(),
        // With no memory left, the engine cannot even make an error.
        thrown if thrown.is_null() => "InternalError: out of memory".to_owned(),
        thrown => thrown
            .get::<Coerced<String>>()
            .map_or_else(|_| "something without a text was thrown".to_owned(), |text| text.0),
    };
    ctx.catch();
    reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    let in_frame = |frame: &str| {
        codes.iter().find_map(|code| {
            let (_, place) = frame
                .split_once(&format!("({}:", code.file))
                .or_else(|| frame.split_once(&format!("at {}:", code.file)))?;
            Some((*code, place.split([':', ')']).next()?.parse::<usize>().ok()?))
        })
    };
    let (code, line) = match stack.lines().find_map(in_frame).or_else(|| bare_throw(&reason, codes)) {
        // What closes the wrapper stands on a line past the last.
        Some((code, line)) => {
            (code, Some(line.min(code.line + code.text.trim_end().lines().count().max(1) - 1)))
        }
        None => (codes[0], (codes[0].line > 1).then_some(codes[0].line)),
    };
    ScriptError { file: code.file.clone(), line, reason }
}

/// `throw 'text'` has no stack, so its line is found by that text, or by being the only one.
fn bare_throw<'c>(reason: &str, codes: &[&'c Code]) -> Option<(&'c Code, usize)> {
    let lines = codes
        .iter()
        .flat_map(|&code| (code.line..).zip(code.text.lines()).map(move |(line, text)| (code, line, text)));
    let throws =
        lines.filter_map(|(code, line, text)| Some((code, line, text.split_once("throw ")?.1.trim())));
    let throws = Vec::from_iter(throws.filter(|(.., thrown)| !thrown.starts_with("new ")));
    let opens_reason = |thrown: &str| {
        thrown
            .split(['\'', '"', '`', '$'])
            .nth(1)
            .is_some_and(|text| !text.is_empty() && reason.starts_with(text))
    };
    let only = throws.first().filter(|_| throws.len() == 1 && !reason.contains("Error: "));
    throws.iter().find(|(.., thrown)| opens_reason(thrown)).or(only).map(|&(code, line, _)| (code, line))
}
