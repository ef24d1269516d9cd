//! Cuts text into words and numbers, and spells them so that letter case and accents do not count.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Digit,
    Letter,
    /// Of a script that has no spaces between words, where each sign may start a name.
    Sign,
    Other,
}

fn class(character: char) -> Class {
    match character {
        _ if character.is_numeric() => Class::Digit,
        '\u{0E00}'..='\u{0EFF}' | '\u{2E80}'..='\u{D7FF}' | '\u{F900}'.. if character.is_alphabetic() => {
            Class::Sign
        }
        _ if character.is_alphabetic() || is_accent(character) => Class::Letter,
        _ => Class::Other,
    }
}

fn is_accent(character: char) -> bool {
    matches!(character, '\u{0300}'..='\u{036F}')
}

pub(super) fn is_apostrophe(gap: &str) -> bool {
    matches!(gap, "'" | "’" | "`")
}

/// The smallest pieces at which a value may start or end: `MRN4711` and `AdaQuill` have two each.
pub(super) fn pieces(text: &str) -> Vec<Range<usize>> {
    let (mut pieces, mut previous) = (Vec::<Range<usize>>::new(), ' ');
    for (at, character) in text.char_indices() {
        let (own, end) = (class(character), at + character.len_utf8());
        let goes_on = own == class(previous)
            && own != Class::Sign
            && !(previous.is_lowercase() && character.is_uppercase());
        match pieces.last_mut() {
            _ if own == Class::Other => {}
            Some(piece) if goes_on => piece.end = end,
            _ => pieces.push(at..end),
        }
        previous = character;
    }
    pieces
}

/// Whole words and numbers: `McDonald` and `O'Brien` are one each.
pub(super) fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = pieces(text);
    words.dedup_by(|next, word| {
        let gap = &text[word.end..next.start];
        let joins = (gap.is_empty() || is_apostrophe(gap))
            && !is_number(&text[word.start..])
            && !is_number(&text[next.start..]);
        word.end = if joins { next.end } else { word.end };
        joins
    });
    words
}

/// Whether it starts with a digit.
pub(super) fn is_number(word: &str) -> bool {
    word.starts_with(char::is_numeric)
}

/// Only the letters and digits, in upper case, and Latin ones without accents.
pub(super) fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for character in text.chars().filter(|it| it.is_alphanumeric() && !is_accent(*it)) {
        let is_latin =
            matches!(character, '0'..='\u{024F}' | '\u{1E00}'..='\u{1EFF}' | '\u{FF10}'..='\u{FF5A}');
        match deunicode::deunicode_char(character).filter(|_| is_latin) {
            Some(plain) => folded.extend(plain.chars().map(|letter| letter.to_ascii_uppercase())),
            None => folded.extend(character.to_uppercase()),
        }
    }
    folded
}

/// The text with each of `spans` replaced. They come in order, and one that overlaps an earlier one is passed over.
pub(super) fn spliced(text: &str, spans: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in spans {
        if span.start >= copied {
            result.extend([&text[copied..span.start], &replacement]);
            copied = span.end;
        }
    }
    result + &text[copied..]
}

/// `word` in capitals, in small letters or with one capital, as `model` is.
pub(super) fn cased_like(model: &str, word: &str) -> String {
    match (model.chars().any(char::is_uppercase), model.chars().any(char::is_lowercase)) {
        (true, false) => word.to_ascii_uppercase(),
        (false, true) => word.to_ascii_lowercase(),
        _ => word[..1].to_ascii_uppercase() + &word[1..].to_ascii_lowercase(),
    }
}
