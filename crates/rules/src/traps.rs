//! Finds what is allowed, but is probably another language's spelling or HL7's own, and so does not do what it seems to.
//!
//! Each function gives the words of a warning.

use std::sync::LazyLock;

use heptad_hl7::{Path, SegmentName, dictionary};
use regex::Regex;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {$(
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("the pattern is fixed"));
    )*};
}

patterns! {
    ESCAPE = r"\\(?:[FSTREPHN]|X[0-9A-Fa-f]+|\.[a-z]{2}[+-]?\d*)\\";
    CONTROL = r"\\[rnt]($|[^a-z])|\\[rn]\\[rn]|\\x0[ADad]";
    PLACEHOLDER = r"\$\{[^}]*\}|\{\{?[A-Za-z][\w.\-\[\]]*\}\}?|\bmsg\[";
    // The caret of a power, an ampersand between words and a tilde for "about" are ordinary text.
    EVERYDAY = r"(?:10|\b[cdm]?m)\^-?\d|\s&\s|(?:^|\s)~\s?\d";
    WILDCARD = r"^[*%]\w|[\w.]\*|[[:alpha:]]%|^\w+\?+\w*$";
    SLASHED = r"^(?:m?/.+/[gimsux]*|s/.+/.*/[gimsux]*)$";
    REGULAR = r"^\^\w|\w\$$|\.[*+]|\[\w-\w\]|\w\[\w+\]|\\[dws]|\(\w+\|";
    CODES = r"^\(?\s*'?[A-Z0-9_]+'?(?:\s*(?:[,;]|\sOR\s|\sor\s)\s*'?[A-Z0-9_]+'?)+\s*\)?$|^[[:alpha:]]\w*(?:[,;]\w+)+$";
    OPERATOR = r"(?i)^(?:!|<>|==|not\s|like\s|in\s*\(|is\s)|^(?:null|nil|blank|empty)$";
    GLOB = r"^[\w ]{2,}(?:\*|\?+)[\w ]*$|^%?[\w ]+%$|^%[\w ]+$";
    // In a pattern: a caret that is escaped, in a class, or after a letter, where it can anchor nothing.
    CARET = r"\\\^|\[[^\]^][^\]]*\^[^\]]*\]|[[:alnum:]]\^";
    NEGATED_CLASS = r"\[\^[^\]]*\]";
    BACKREFERENCE = r"\\\d|\\g<|\$&";
    DATE_CODE = r"%[-_0^#:.\d]*[[:alpha:]]";
}

/// For text that a step writes as one value at `path`.
pub(crate) fn in_written(text: &str, path: &Path) -> Option<String> {
    let as_hl7 = "write it under `hl7`, in which `^~&\\` keep their meaning";
    if let Some(sequence) = ESCAPE.find(text) {
        Some(format!(
            "`{}` is sent as those very characters; to send an escape sequence, {as_hl7}",
            sequence.as_str()
        ))
    } else if CONTROL.is_match(text) {
        Some(r#"a backslash is sent as one; for a line break write \.br\ under `hl7`"#.to_owned())
    } else {
        let separator = separator_in(text, path, false)?;
        Some(format!(
            "`{separator}` is sent as text, escaped; to separate parts, use `components`, or {as_hl7}"
        ))
    }
}

/// For a `value`, in which nothing is filled in.
pub(crate) fn in_literal(text: &str) -> Option<String> {
    let found = PLACEHOLDER.find(text)?.as_str();
    Some(format!("`{found}` is sent as it is; `template` fills in paths such as {{PID-3.1}}"))
}

/// For text that the value at `path` is compared with. The everyday comparison `is_loose`.
pub(crate) fn in_compared(text: &str, path: &Path, is_loose: bool) -> Option<String> {
    if path.is_delimiters() {
        return None;
    }
    let is_prose = may_be_prose(path);
    Some(if SLASHED.is_match(text) || REGULAR.is_match(text) && (is_loose || !is_prose) {
        format!("`{text}` is compared as text; for a pattern write `{{ regex: … }}`, without slashes")
    } else if WILDCARD.is_match(text) && !text.contains("10*") {
        format!("`{text}` has no wildcards; use `prefix`, `contains` or `regex` without them")
    } else if CODES.is_match(text) || text.contains('|') {
        format!("`{text}` is one value; write a list as [A, B]")
    } else if is_loose && OPERATOR.is_match(text) {
        format!(
            "`{text}` is compared as text; write `{{ not: … }}`, or '' for blank, or `{{ exact: … }}` if it is meant"
        )
    } else if let Some(sequence) = ESCAPE.find(text) {
        format!(
            "values are compared with their escapes decoded, so `{}` is never found; write the character",
            sequence.as_str()
        )
    } else {
        let separator = separator_in(text, path, true)?;
        format!("`{text}` is compared with one part, in which `{separator}` is never found; {BY_PARTS}")
    })
}

const BY_PARTS: &str = "give each component its own path, as in `MSH-9.1: ADT` and `MSH-9.2: A01`";

/// For a regular expression that runs on each value at `path`.
pub(crate) fn in_pattern(pattern: &str, path: &Path) -> Option<String> {
    let outside_classes = NEGATED_CLASS.replace_all(pattern, "_");
    let has_caret =
        CARET.is_match(&outside_classes) && !(may_be_prose(path) && outside_classes.contains(r"\^"));
    let has_other = outside_classes.contains(r"\|") || outside_classes.contains('~');
    let has_ampersand = outside_classes.contains('&') && !may_be_text(path);
    Some(if SLASHED.is_match(pattern) {
        "the slashes are part of the pattern; leave them out, and write (?i) in front to ignore case"
            .to_owned()
    } else if GLOB.is_match(pattern) {
        format!("`{pattern}` is a regular expression, with no wildcards; `.*` is any text, and `^` the start")
    } else if has_caret || has_other || has_ampersand {
        format!("a pattern sees one part at a time, and never the delimiters between them; {BY_PARTS}")
    } else if ESCAPE.is_match(&pattern.replace(r"\\", r"\").replace(r"\\.", r"\.")) && pattern.contains(r"\\")
    {
        r"a pattern sees values with their escapes decoded; write the character, or \n for a line break"
            .to_owned()
    } else {
        return None;
    })
}

/// For what `replace` puts in.
pub(crate) fn in_replacement(text: &str, path: &Path) -> Option<String> {
    match BACKREFERENCE.find(text) {
        Some(found) => Some(format!(
            "`{}` is sent as it is; $1 is the first group, and $0 all that was found",
            found.as_str()
        )),
        None => in_written(text, path),
    }
}

/// For a key of a table, in which the value at `path` is looked up.
pub(crate) fn in_key(key: &str, path: &Path) -> Option<String> {
    if matches!(key, "*" | "%" | ".*") {
        return Some(format!(
            "the key `{key}` is no wildcard; `default` gives the result for all other values"
        ));
    }
    let separator = separator_in(key, path, true)?;
    Some(format!("a key has `{separator}`, but is compared with one part, in which that is never found"))
}

/// For a date format.
pub(crate) fn in_date_format(format: &str) -> Option<String> {
    let has = |codes: &[&str]| codes.iter().any(|code| format.contains(code));
    let rest = DATE_CODE.replace_all(format, " ");
    let cause = if has(&["%M"]) && !has(&["%H", "%I", "%k", "%l"]) || has(&["%Y%M", "%Y-%M"]) {
        "%M is the minute; the month is %m"
    } else if has(&["%H%m", "%H:%m"]) {
        "%m is the month; the minute is %M"
    } else if has(&["%D"]) && has(&["%Y", "%m"]) {
        "%D is a whole date; the day is %d"
    } else if has(&["%s"]) && has(&["%M"]) {
        "%s counts seconds since 1970; the second is %S"
    } else if has(&["%I", "%l"]) && !has(&["%p", "%P"]) {
        "%I counts hours to 12, and needs %p; %H counts to 24"
    } else if ["yy", "YY", "MM", "dd", "DD", "HH", "mm", "ss"].iter().any(|letters| rest.contains(letters)) {
        "letters without % stand for themselves; write %Y %m %d %H %M %S"
    } else {
        return None;
    };
    Some(cause.to_owned())
}

/// A separator that was probably meant as one. A value that `is_read` shows those of text as they are.
fn separator_in(text: &str, path: &Path, is_read: bool) -> Option<char> {
    let text = if is_read { text.into() } else { EVERYDAY.replace_all(text, "") };
    let is_text = |separator| match separator {
        '^' => may_be_prose(path) && (is_read || path.segment != SegmentName::OBX),
        '&' => may_be_text(path),
        _ => false,
    };
    ['^', '~', '&', '|'].into_iter().find(|&separator| text.contains(separator) && !is_text(separator))
}

fn is_result(path: &Path) -> bool {
    path.segment == SegmentName::OBX && path.field == 5
}

/// Whether all of what the path names can be one text, carets included.
fn may_be_prose(path: &Path) -> bool {
    path.component.is_none() && (is_result(path) || matches!(data_types(path), Some(("TX" | "FT", _))))
}

/// The same for ampersands.
fn may_be_text(path: &Path) -> bool {
    let is_text =
        |(field, component): (&str, Option<&str>)| matches!(component.unwrap_or(field), "ST" | "TX" | "FT");
    path.subcomponent.is_none() && (is_result(path) || data_types(path).is_some_and(is_text))
}

/// Of the field and, if that has any, of the component.
fn data_types(path: &Path) -> Option<(&'static str, Option<&'static str>)> {
    let field = dictionary::segment(path.segment)?.fields.get(path.field.checked_sub(1)?)?;
    let component = field.components.get(path.component.unwrap_or(1).checked_sub(1)?);
    Some((field.data_type, component.map(|component| component.data_type)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case is a path and a text.
    fn assert_named(find: impl Fn(&str, &Path) -> Option<String>, traps: &[&str], sound: &[&str]) {
        for (cases, expected) in [(traps, true), (sound, false)] {
            for (path, text) in cases.iter().map(|case| case.split_once(' ').unwrap()) {
                assert_eq!(find(text, &path.parse().unwrap()).is_some(), expected, "{path} {text}");
            }
        }
    }

    #[test]
    fn delimiters_and_escapes_in_written_text_are_named() {
        let traps = [
            "MSH-5 A^1.2^ISO",
            "PID-3.4 H&1.2&ISO",
            "PID-3 1~2",
            "OBX-5 A^B",
            r"OBX-5 a\.br\b",
            r"NTE-3 a\T\b",
            r"NTE-3 a\r\nb",
        ];
        let sound = [
            "OBX-6 10^9/L",
            "NTE-3 a^b & c",
            "OBR-4.2 D&C",
            "PID-5.1 Smith & Sons",
            "NTE-3 about ~5",
            r"NTE-3 C:\reports",
        ];
        assert_named(in_written, &traps, &sound);
    }

    #[test]
    fn lists_wildcards_and_patterns_of_other_languages_are_named_in_a_test() {
        let traps = [
            "MSH-9 ADT^A01",
            "PID-3.4 H&1.2",
            "MSH-9.2 A01,A04",
            "MSH-9.2 A01, A04",
            "MSH-9.2 A01|A04",
            "MSH-9.2 A01 or A04",
            "PV1-3.1 ICU*",
            "PV1-3.1 ICU%",
            "MSH-9.2 A0?",
            "MSH-9.2 /A0/",
            "MSH-9.2 A0[1-4]",
            "PV1-2 !O",
            "PID-19 null",
            r"NTE-3 a\T\b",
        ];
        let sound = [
            "OBX-5 a^b",
            "OBR-4.2 C&S",
            "OBX-6 %",
            "OBX-6 10*9/L",
            "OBX-6 mg/dL",
            "PID-5.1 Smith, Jr",
            "OBX-5 5%",
            "OBX-5 1,5 mg",
        ];
        assert_named(|text, path| in_compared(text, path, true), &traps, &sound);
    }

    #[test]
    fn a_pattern_that_cannot_match_as_meant_is_named() {
        let traps = [
            r"PID-11 \^+$",
            "MSH-9 ADT^A0",
            r"PID-5 [&^]",
            "PID-3 ~.*",
            "PV1-3 ICU*",
            "PID-5 /x/i",
            r"OBX-5 \\\.br\\",
            r"NTE-3 \\T\\",
        ];
        let sound = [
            "PID-5.1 ^Riv[^0-9]+$",
            "PID-3.1 ^0*",
            "MSH-9.2 ^(A01|^A04)$",
            r"OBX-5 10\^9",
            r"PID-13 \D",
            r"PID-5 [^^~]",
        ];
        assert_named(in_pattern, &traps, &sound);
    }

    #[test]
    fn a_date_format_of_another_language_is_named() {
        for format in ["%Y%M%d", "%Y%m%D", "%Y%m%d%H%m", "%Y%m%d %I:%M", "%Y-MM-dd"] {
            assert!(in_date_format(format).is_some(), "{format}");
        }
        for format in ["%Y%m%d%H%M%S%z", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M"] {
            assert_eq!(in_date_format(format), None, "{format}");
        }
    }
}
