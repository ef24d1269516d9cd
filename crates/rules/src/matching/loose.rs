//! The everyday comparison, to which `LAB Corp`, `LabCorp` and `Lab:Corp` are equal.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Left over when Turkish İ loses its case.
const DOT_ABOVE: char = '\u{307}';

/// Only the letters, digits and double quotes of `text`, without case.
pub(super) fn loose(text: &str) -> String {
    if text.is_ascii() {
        let kept = text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || *byte == b'"');
        return kept.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    }
    // Going through upper case makes ß equal ss, and ς equal σ.
    text.nfd()
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
        .filter(|&c| c.is_alphanumeric() || c == '"' || is_combining_mark(c) && c != DOT_ABOVE)
        .collect()
}

/// Whether `text` has a sign or a decimal point, which [`loose`] would drop.
pub(super) fn loses_meaning(text: &str) -> bool {
    let characters: Vec<char> = std::iter::once(' ').chain(text.chars()).chain([' ']).collect();
    characters.windows(3).any(|window| match *window {
        [_, '+' | '<' | '>' | '=' | '≤' | '≥' | '±' | '−', _] => true,
        [before, '-', after] => before.is_alphanumeric() != after.is_alphanumeric(),
        [before, '.' | ',', after] => after.is_ascii_digit() && !before.is_alphabetic(),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_punctuation_do_not_count_in_any_script() {
        for (a, b) in [
            ("LAB Corp", "Lab:Corp"),
            ("STRASSE", "straße"),
            ("ΟΔΟΣ", "οδος"),
            ("É", "e\u{301}"),
            ("İZMİR", "izmir"),
        ] {
            assert_eq!(loose(a), loose(b));
        }
        for (a, b) in [("東京", "大阪"), ("é", "e"), ("\"\"", ""), ("Киев", "Минск")] {
            assert_ne!(loose(a), loose(b));
        }
    }

    #[test]
    fn signs_and_points_are_noticed() {
        assert!(["O+", "A-", "-5", "1.5", ".5", "<5", "2,5"].into_iter().all(loses_meaning));
        assert!(!["2345-7", "Lab Corp.", "St. Mary", "A - B", "ADT_A01"].into_iter().any(loses_meaning));
    }
}
