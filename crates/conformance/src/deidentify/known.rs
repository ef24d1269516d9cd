//! The identifying values of one message, and where a text has them.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use heptad_hl7::{Precision, Timestamp};
use jiff::civil::Date;

use super::invent::is_generic;
use super::roles::Role;
use super::tokens::{fold, is_apostrophe, is_number, pieces, words};

/// Within a text, a shorter identifier is more likely a dose or a result.
const SHORTEST_IDENTIFIER: usize = 4;
/// From this length on, a number is found however it is punctuated.
const SHORTEST_SPACED_NUMBER: usize = 7;
const SHORTEST_STREET_WORD: usize = 5;
/// Longer values are replaced in their own fields, and not looked for.
const LONGEST_KEY: usize = 80;
const LONGEST_GAP: usize = 3;

#[derive(Default)]
pub(super) struct Known {
    /// By their folded spelling.
    values: HashMap<String, Value>,
    longest: usize,
    pub dates: HashSet<Date>,
}

struct Value {
    role: Role,
    /// As its field has it.
    spelling: String,
    /// Whether it is too ordinary a word to count in small letters.
    needs_capital: bool,
}

#[derive(Clone)]
pub(super) struct Found {
    pub span: Range<usize>,
    pub role: Role,
}

impl Known {
    pub fn learn(&mut self, role: Role, value: &str) {
        let value = value.trim();
        let words = || words(value).into_iter().map(|span| &value[span]);
        match role {
            Role::Date => {
                let time = value.parse::<Timestamp>().ok().filter(|time| time.precision >= Precision::Day);
                self.dates.extend(time.map(|time| time.civil.date()));
            }
            Role::Name => {
                words()
                    .filter(|word| !is_number(word))
                    .for_each(|word| self.insert(role, word, word.len() <= 2));
            }
            Role::Street => {
                self.insert(role, value, false);
                self.insert(role, value.trim_start_matches(|it: char| !it.is_alphabetic()), true);
                let telling = words().filter(|word| word.len() >= SHORTEST_STREET_WORD);
                telling.for_each(|word| self.insert(role, word, !is_number(word)));
            }
            Role::Place | Role::Region if value.len() > 3 => self.insert(role, value, false),
            Role::Identifier | Role::Phone | Role::Email => {
                self.insert(role, value, false);
                self.insert(role, value.trim_start_matches('0'), false);
                let numbers = words().filter(|word| is_number(word) && word.len() > SHORTEST_IDENTIFIER);
                numbers.for_each(|number| self.insert(role, number, false));
                if role == Role::Phone {
                    self.learn_short_forms(value);
                }
            }
            _ => {}
        }
    }

    /// A telephone number without its extension, and without its country or area code.
    fn learn_short_forms(&mut self, phone: &str) {
        let number =
            phone.trim_start_matches(|it: char| !it.is_ascii_digit()).split(char::is_alphabetic).next();
        let digits = String::from_iter(number.unwrap_or_default().matches(|it: char| it.is_ascii_digit()));
        for length in [digits.len(), 10, 7] {
            self.insert(Role::Phone, &digits[digits.len().saturating_sub(length)..], false);
        }
    }

    fn insert(&mut self, role: Role, spelling: &str, needs_capital: bool) {
        let key = fold(spelling);
        let is_lone_letter = key.chars().nth(1).is_none() && key.len() < 3;
        if is_lone_letter
            || key.len() > LONGEST_KEY
            || is_generic(role, &key)
            || key.bytes().all(|it| it == b'0')
        {
            return;
        }
        self.longest = self.longest.max(key.len());
        // A word that is a name is replaced as one, whatever else it is.
        if role == Role::Name || !self.values.contains_key(&key) {
            self.values.insert(key, Value { role, spelling: spelling.to_owned(), needs_capital });
        }
    }

    /// The role of the value that is the whole of `text`, however short.
    pub fn role_of(&self, text: &str) -> Option<Role> {
        let value = self.values.get(&fold(text))?;
        value.spelling.eq_ignore_ascii_case(text.trim()).then_some(value.role)
    }

    /// In order, and the longest where several start at one place.
    pub fn find(&self, text: &str) -> Vec<Found> {
        let pieces = pieces(text);
        let folded = Vec::from_iter(pieces.iter().map(|span| fold(&text[span.clone()])));
        let (mut found, mut key, mut first) = (Vec::new(), String::new(), 0);
        while first < pieces.len() {
            let (mut longest, mut is_spaced) = (None, false);
            key.clear();
            for last in first..pieces.len().min(first + LONGEST_KEY) {
                let gap = if last > first { &text[pieces[last - 1].end..pieces[last].start] } else { "" };
                if gap.len() > LONGEST_GAP || key.len() + folded[last].len() > self.longest {
                    break;
                }
                key += &folded[last];
                is_spaced |= !gap.is_empty() && !is_apostrophe(gap);
                let span = pieces[first].start..pieces[last].end;
                if let Some(value) =
                    self.values.get(&key).filter(|it| it.fits(&key, &text[span.clone()], is_spaced))
                {
                    longest = Some((last, Found { span, role: value.role }));
                }
            }
            first = longest.as_ref().map_or(first, |(last, _)| *last) + 1;
            found.extend(longest.map(|(_, longest)| longest));
        }
        found
    }
}

impl Value {
    /// Whether `text`, which has this value's letters and digits, means it.
    fn fits(&self, key: &str, text: &str, is_spaced: bool) -> bool {
        match self.role {
            _ if self.needs_capital && text.starts_with(char::is_lowercase) => false,
            Role::Name => !is_spaced,
            Role::Identifier | Role::Phone | Role::Email => {
                let is_as_spelled = !is_spaced || text.eq_ignore_ascii_case(&self.spelling);
                key.len() >= if is_as_spelled { SHORTEST_IDENTIFIER } else { SHORTEST_SPACED_NUMBER }
            }
            _ if is_number(key) && key.len() < SHORTEST_IDENTIFIER => false,
            _ => !is_spaced || self.spelling.contains(|it: char| !it.is_alphanumeric()),
        }
    }
}
