//! Replaces one value: wholly if it identifies, and otherwise wherever it holds something that does.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use heptad_hl7::{Message, Part};
use regex::Regex;

use super::dates::Shift;
use super::documents;
use super::invent::Inventor;
use super::known::{Found, Known};
use super::roles::Role;
use super::tokens::spliced;
use crate::Format;

const LONGEST_SHORT_CODE: usize = 3;

/// What identifies by its form alone: e-mail addresses, and US social security and telephone numbers.
static PATTERNS: LazyLock<[(Role, Regex); 3]> = LazyLock::new(|| {
    [
        (Role::Email, r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-zA-Z]{2,}"),
        (Role::Identifier, r"(?-u)\b\d{3}-\d{2}-\d{4}\b"),
        (Role::Phone, r"(?-u)(?:\(\d{3}\) ?|\b\d{3}[-.])\d{3}[-.]\d{4}\b"),
    ]
    .map(|(role, pattern)| (role, Regex::new(pattern).expect("the patterns are valid")))
});

pub(super) struct Scrubber<'a> {
    pub inventor: &'a Inventor,
    pub known: &'a Known,
    pub shift: Shift<'a>,
    pub message: &'a Message<'a>,
}

impl Scrubber<'_> {
    /// As HL7 text. Formatting commands such as `\.br\` stay, and so does the spelling of all that is not changed.
    pub fn replacement(&self, role: Role, value: Part) -> Option<String> {
        let raw = value.raw();
        let is_harmless = match role {
            Role::Kept => true,
            Role::Code => raw.len() <= LONGEST_SHORT_CODE,
            Role::Number => Format::Number.fits(raw),
            // Such as @PID.5.1, which names the field that is asked about.
            Role::Parameter => raw.starts_with('@'),
            _ => false,
        };
        if is_harmless {
            return None;
        }
        let delimiters = self.message.delimiters();
        let changed = self.stretches(raw).into_iter().filter_map(|span| {
            let real = delimiters.unescape(&raw[span.clone()], self.message.charset());
            let invented = Some(self.replace(role, &real)).filter(|invented| *invented != real)?;
            // Without an escape character, what cannot be written is left out.
            Some((span, delimiters.escape(&invented).unwrap_or_default().into_owned()))
        });
        Some(spliced(raw, changed))
    }

    /// The text between formatting commands.
    fn stretches(&self, raw: &str) -> Vec<Range<usize>> {
        let delimiters = self.message.delimiters();
        let (mut stretches, mut start, mut at) = (Vec::new(), 0, 0);
        while let Some(found) = delimiters.escape.and_then(|escape| raw[at..].find(escape)) {
            let opening = at + found;
            let sequence = delimiters.sequence(&raw[opening..]);
            at = sequence.map_or(raw.ceil_char_boundary(opening + 1), |(_, rest)| raw.len() - rest.len());
            if sequence.is_some_and(|(body, _)| {
                matches!(body, "H" | "N") || (body.starts_with('.') && body.len() <= 8)
            }) {
                stretches.push(std::mem::replace(&mut start, at)..opening);
            }
        }
        stretches.push(start..raw.len());
        stretches
    }

    fn replace(&self, role: Role, real: &str) -> String {
        match role {
            Role::Date => self.shift.field(real),
            Role::Parameter if real.len() >= 8 && Format::DateTime.fits(real) => self.shift.field(real),
            Role::Parameter if real.contains(char::is_numeric) => self.inventor.value(Role::Identifier, real),
            Role::Parameter if real.len() == 1 => real.to_owned(),
            Role::Custom if let Some(role) = self.known.role_of(real) => self.inventor.value(role, real),
            _ if role.identifies() => self.inventor.value(role, real),
            _ => self.search(real, role == Role::CodeText),
        }
    }

    fn search(&self, text: &str, spares_lone_words: bool) -> String {
        let mut found = self.known.find(text);
        if spares_lone_words {
            found = without_lone_words(text, &found);
        }
        for (role, pattern) in &*PATTERNS {
            found.extend(pattern.find_iter(text).map(|hit| Found { span: hit.range(), role: *role }));
        }
        let invented = |Found { span, role }| (span.clone(), self.inventor.value(role, &text[span]));
        let mut spans = Vec::from_iter(documents::encoded_runs(text).map(|span| (span, String::new())));
        spans.extend(found.into_iter().map(invented).chain(self.shift.in_text(text)));
        spans.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
        spliced(text, spans)
    }
}

/// Keeps numbers, and words that stand beside another that was found, as a given and a family name do.
fn without_lone_words(text: &str, found: &[Found]) -> Vec<Found> {
    let touches =
        |index: usize| found.get(index + 1).is_some_and(|next| next.span.start <= found[index].span.end + 4);
    let is_kept = |(index, it): &(usize, &Found)| {
        matches!(it.role, Role::Identifier | Role::Phone | Role::Email)
            || text[it.span.clone()].contains(char::is_numeric)
            || touches(*index)
            || (*index > 0 && touches(index - 1))
    };
    found.iter().enumerate().filter(is_kept).map(|(_, it)| it.clone()).collect()
}
