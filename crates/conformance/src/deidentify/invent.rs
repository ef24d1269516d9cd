//! Makes up names and numbers, by HMAC-SHA-256 of the real ones.

use ring::hmac;

use super::roles::Role;
use super::tokens::{cased_like, fold, is_number, spliced, words};

const CONSONANTS: &[u8] = b"bdfghjklmnprstvwz";
const VOWELS: &[u8] = b"aeiou";
const ENDINGS: [&str; 12] = ["", "n", "r", "l", "s", "th", "nd", "rt", "ck", "m", "ld", "x"];
const FEISTEL_ROUNDS: usize = 6;
/// They say what kind of thing a word is, and not which one.
const TITLES: [&str; 11] = ["DR", "MR", "MRS", "MS", "MISS", "PROF", "JR", "SR", "MD", "RN", "PHD"];
const KINDS_OF_PLACE: [&str; 30] = [
    "STREET",
    "ST",
    "ROAD",
    "RD",
    "AVENUE",
    "AVE",
    "LANE",
    "LN",
    "DRIVE",
    "BOULEVARD",
    "BLVD",
    "WAY",
    "PLACE",
    "COURT",
    "APT",
    "APARTMENT",
    "SUITE",
    "UNIT",
    "FLAT",
    "FLOOR",
    "PO",
    "BOX",
    "HOSPITAL",
    "CLINIC",
    "INC",
    "LTD",
    "LLC",
    "OF",
    "THE",
    "AND",
];

#[derive(Clone)]
pub(super) struct Inventor(hmac::Key);

/// One letter or digit of an identifier, as a number below `radix`.
#[derive(Clone, Copy)]
struct Digit {
    value: u8,
    radix: u8,
}

/// Whether a folded word stays as it is in a value of this role.
pub(super) fn is_generic(role: Role, word: &str) -> bool {
    TITLES.contains(&word) || (role != Role::Name && KINDS_OF_PLACE.contains(&word))
}

impl Inventor {
    pub fn new(key: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key))
    }

    /// From one to four years back, and never close to whole years.
    pub fn days_to_shift(&self) -> i64 {
        let [years, high, low, ..] = self.draw("dates", b"");
        -(365 * i64::from(1 + years % 3) + 35 + i64::from(u16::from_be_bytes([high, low]) % 295))
    }

    /// What stands for a name, a place, a number or an e-mail address.
    pub fn value(&self, role: Role, real: &str) -> String {
        match role {
            _ if role != Role::Identifier && real.contains('@') => self.email(real),
            Role::Region if real.trim().len() <= 3 => real.to_owned(),
            Role::Identifier => self.identifier(real),
            Role::Phone | Role::Email => self.phone(real),
            _ => self.each_word(role, real),
        }
    }

    fn each_word(&self, role: Role, real: &str) -> String {
        let invented = |word: &str| match fold(word) {
            _ if is_number(word) => self.identifier(word),
            folded if is_generic(role, &folded) => word.to_owned(),
            folded if folded.len() == 1 => cased_like(word, &self.initial(folded.as_bytes()[0])),
            folded => cased_like(word, &self.name(&folded)),
        };
        spliced(real, words(real).into_iter().map(|span| (span.clone(), invented(&real[span]))))
    }

    /// One of some seven million, none of which holds the real one.
    fn name(&self, folded: &str) -> String {
        let (mut bytes, real) = (self.draw("name", folded.as_bytes()), folded.to_ascii_lowercase());
        loop {
            let alphabets = [CONSONANTS, VOWELS].into_iter().cycle().take(6);
            let letters =
                alphabets.zip(bytes).map(|(letters, byte)| letters[usize::from(byte) % letters.len()]);
            let name =
                String::from_iter(letters.map(char::from)) + ENDINGS[usize::from(bytes[6]) % ENDINGS.len()];
            if real.is_empty() || !name.contains(&real) {
                return name;
            }
            bytes = self.draw("another name", &bytes);
        }
    }

    fn initial(&self, real: u8) -> String {
        let step = 1 + self.draw("initial", &[real])[0] % 25;
        char::from(b'A' + (real.saturating_sub(b'A') + step) % 26).to_string()
    }

    fn email(&self, real: &str) -> String {
        format!("{}@example.org", self.name(&real.trim().to_uppercase()))
    }

    /// The last seven digits, and the three before them, are each replaced as they would be alone. So a number
    /// stays the same with or without its area code, and when it is spread over components.
    fn phone(&self, real: &str) -> String {
        let mut invented = String::new();
        for stretch in Vec::from_iter(real.chars()).chunk_by(|a, b| a.is_alphabetic() == b.is_alphabetic()) {
            let text = String::from_iter(stretch);
            let digits = Vec::from_iter(text.rmatch_indices(char::is_numeric).map(|(at, _)| at));
            let [local, area] = [6, 9].map(|nth| digits.get(nth).copied().unwrap_or(0));
            match fold(&text).as_str() {
                "X" | "B" | "C" | "EXT" | "TEL" | "FAX" => invented += &text,
                _ if stretch[0].is_alphabetic() => invented += &self.each_word(Role::Name, &text),
                _ => invented.extend(
                    [&text[..area], &text[area..local], &text[local..]].map(|it| self.identifier(it)),
                ),
            }
        }
        invented
    }

    /// Another identifier of the same form, with the same punctuation and leading zeros. Two that differ in a
    /// letter or a digit never become one, or their patients would.
    fn identifier(&self, real: &str) -> String {
        let mut text = deunicode::deunicode(real).into_bytes();
        let places =
            text.iter_mut().filter(|byte| byte.is_ascii_alphanumeric()).skip_while(|byte| **byte == b'0');
        let (mut digits, mut targets) = (Vec::new(), Vec::new());
        for place in places {
            let (first, radix) = match *place {
                b'a'..=b'z' => (b'a', 26),
                b'A'..=b'Z' => (b'A', 26),
                _ if digits.is_empty() => (b'1', 9),
                _ => (b'0', 10),
            };
            digits.push(Digit { value: *place - first, radix });
            targets.push((place, first));
        }
        self.permute(&mut digits);
        targets.into_iter().zip(digits).for_each(|((place, first), digit)| *place = first + digit.value);
        text.into_iter().map(char::from).collect()
    }

    /// Enciphers, adds one and deciphers. That is one cycle through all values, so none stands for itself.
    fn permute(&self, digits: &mut [Digit]) {
        (0..FEISTEL_ROUNDS).for_each(|round| self.feistel_round(digits, round, true));
        for digit in digits.iter_mut() {
            digit.value = (digit.value + 1) % digit.radix;
            if digit.value > 0 {
                break;
            }
        }
        (0..FEISTEL_ROUNDS).rev().for_each(|round| self.feistel_round(digits, round, false));
    }

    /// Adds to one half, or takes from it, what the other half draws.
    fn feistel_round(&self, digits: &mut [Digit], round: usize, adds: bool) {
        let (left, right) = digits.split_at_mut(digits.len() / 2);
        let (changed, other) = if round.is_multiple_of(2) { (left, right) } else { (right, left) };
        let mut input = Vec::from_iter(other.iter().flat_map(|digit| [digit.value, digit.radix]));
        input.push(round as u8);
        for chunk in changed.chunks_mut(32) {
            let bytes = self.draw("identifier", &input);
            for (Digit { value, radix }, byte) in chunk.iter_mut().zip(bytes) {
                *value = (*value + if adds { byte % *radix } else { *radix - byte % *radix }) % *radix;
            }
            input = bytes.into();
        }
    }

    fn draw(&self, purpose: &str, input: &[u8]) -> [u8; 32] {
        let mut context = hmac::Context::with_key(&self.0);
        [purpose.as_bytes(), b"\0", input].into_iter().for_each(|part| context.update(part));
        context.sign().as_ref().try_into().expect("SHA-256 gives 32 bytes")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_identifiers_become_one_and_none_stays() {
        let inventor = Inventor::new(b"key");
        let real =
            Vec::from_iter((1..1200).flat_map(|n| [format!("{n}"), format!("0{n}"), format!("A-{n}")]));
        let invented = Vec::from_iter(real.iter().map(|real| inventor.identifier(real)));
        assert!(
            real.iter()
                .zip(&invented)
                .all(|(real, invented)| real != invented && real.len() == invented.len())
        );
        assert_eq!(HashSet::<_>::from_iter(invented).len(), real.len());
    }

    #[test]
    fn spellings_of_one_value_get_spellings_of_one_replacement() {
        let inventor = Inventor::new(b"key");
        for (role, one, other) in [
            (Role::Name, "O'Müller", "OMULLER"),
            (Role::Name, "Nu\u{301}n\u{303}ez", "núñez"),
            (Role::Identifier, "078-05-1120", "078051120"),
            (Role::Identifier, "ab12", "AB12"),
        ] {
            assert_eq!(fold(&inventor.value(role, one)), fold(&inventor.value(role, other)), "{one}");
        }
        assert_eq!(format!("00{}", inventor.identifier("4711")), inventor.identifier("004711"));
        let [area, local] = ["217", "555-0142"].map(|real| inventor.value(Role::Phone, real));
        assert_eq!(inventor.value(Role::Phone, "(217)555-0142"), format!("({area}){local}"));
    }
}
