//! What a message can be found by. A term is a hash, so it has one size, and its index holds no name.

use std::borrow::Cow;

use heptad_hl7::{Message, Path, Segment};
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A message about more patients than this is found by the first ones.
const MAX_TERMS: usize = 2_000;
/// How much of a name's start is indexed.
const PREFIX_LETTERS: usize = 3;

/// Its number is part of each stored term.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Exact but for letter case, since erasing goes by it.
    PatientId = 1,
    NameWord,
    NamePrefix,
    /// A patient id without the zeros, accents or apostrophes that it has.
    LoosePatientId,
    Accession,
    Order,
    Account,
    Visit,
    BirthDate,
    /// A value of any of `search.fields`.
    SiteField,
}

impl Kind {
    /// Of a value as people type it.
    pub fn term(self, value: &str) -> i64 {
        let plain = plain(value.trim());
        let significant = plain.trim_start_matches('0');
        hash(if significant.is_empty() { &plain } else { significant }, self)
    }

    /// The fields of a segment that hold numbers, each with what kind of number.
    fn numbers_in(segment: &str) -> &'static [(usize, Self)] {
        match segment {
            "PID" => &[(18, Self::Account)],
            "PV1" => &[(19, Self::Visit), (50, Self::Visit)],
            "ORC" => &[(2, Self::Order), (3, Self::Order), (4, Self::Order), (3, Self::Accession)],
            "OBR" => &[(2, Self::Order), (3, Self::Order), (3, Self::Accession), (18, Self::Accession)],
            "SPM" => &[(2, Self::Accession), (30, Self::Accession)],
            "SAC" => &[(1, Self::Accession), (2, Self::Accession)],
            "IPC" => &[(1, Self::Accession)],
            _ => &[],
        }
    }
}

pub(crate) fn of_patient_id(id: &str) -> i64 {
    hash(&id.trim().to_lowercase(), Kind::PatientId)
}

/// The sets of terms of which a name must have one. `O'Néil` is `oneil`, or `o` and `neil`.
pub(crate) fn spellings_of(name: &str) -> Vec<Vec<i64>> {
    // The last finds what was stored before accents were dropped, and is not yet indexed anew.
    let spellings = [&*plain(name), &*without_accents(name), &*name.to_lowercase()]
        .map(|it| word_terms(it).collect::<Vec<_>>());
    let mut spellings = Vec::from(spellings);
    spellings.dedup();
    spellings.retain(|terms| !terms.is_empty());
    spellings
}

/// `None` for a word that is too short. It is [`plain`].
pub(crate) fn of_prefix(word: &str) -> Option<i64> {
    let (start, last) = word.char_indices().nth(PREFIX_LETTERS - 1)?;
    Some(hash(&word[..start + last.len_utf8()], Kind::NamePrefix))
}

pub(crate) fn of_message(message: &Message, site_fields: &[Path]) -> Vec<i64> {
    let numbers = message.patient_numbers();
    // Those that erasing goes by come first, so that no other takes their room.
    let mut terms = Vec::from_iter(numbers.iter().map(|number| of_patient_id(&number.value)).take(MAX_TERMS));
    let mut add = |more: &mut dyn Iterator<Item = i64>| terms.extend(more.take(MAX_TERMS - terms.len()));
    let is_padded = |id: &&String| id.starts_with('0') || !id.is_ascii() || id.contains('\'');
    add(&mut numbers
        .iter()
        .map(|number| &number.value)
        .filter(is_padded)
        .map(|id| Kind::LoosePatientId.term(id)));
    for name in names(message) {
        add(&mut of_words(&name));
        add(&mut words(&plain(&name)).filter_map(of_prefix));
    }
    for born in patients(message).map(|pid| pid.field(7).value()) {
        add(&mut born.get(..8).map(|date| Kind::BirthDate.term(date)).into_iter());
    }
    for segment in message.segments() {
        for &(field, kind) in Kind::numbers_in(segment.name().as_str()) {
            // A specimen's id has the placer's number and then the filler's.
            let components = if segment.name().as_str() == "SPM" && field == 2 { 2 } else { 1 };
            let values =
                segment.field(field).parts().flat_map(|it| it.parts().take(components)).map(|it| it.value());
            add(&mut values.filter(|value| has_value(value)).map(|value| kind.term(&value)));
        }
    }
    let values = site_fields.iter().flat_map(|path| message.get_all(path));
    add(&mut values.filter(|value| has_value(value)).map(|value| Kind::SiteField.term(&value)));
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// Any of its words finds it as a name would. Only `ids` find it as a patient's, which is what erasing goes by.
pub(crate) fn of_document(ids: &[impl AsRef<str>], value: &heptad_formats::Value) -> Vec<i64> {
    let mut terms = Vec::from_iter(ids.iter().map(|id| of_patient_id(id.as_ref())).take(MAX_TERMS));
    terms.extend(ids.iter().map(|id| Kind::LoosePatientId.term(id.as_ref())).take(MAX_TERMS - terms.len()));
    value.each_leaf(&mut |text| terms.extend(of_words(text).take(MAX_TERMS - terms.len())));
    terms.sort_unstable();
    terms.dedup();
    terms
}

pub(crate) fn patients<'a>(message: &Message<'a>) -> impl Iterator<Item = Segment<'a>> {
    message.segments().filter(|segment| segment.name().as_str() == "PID")
}

/// Family, given and middle names; the later components are titles and codes.
pub(crate) fn names<'a>(message: &Message<'a>) -> impl Iterator<Item = Cow<'a, str>> {
    let names = patients(message).flat_map(|pid| pid.field(5).parts());
    names.flat_map(|name| name.parts().take(3)).map(|component| component.decoded())
}

/// Neither blank nor the explicit null.
pub(crate) fn has_value(value: &str) -> bool {
    !matches!(value.trim(), "" | "\"\"")
}

/// In lower case, without accents and apostrophes.
pub(crate) fn plain(text: &str) -> String {
    let mut plain = without_accents(text);
    plain.retain(|c| !is_apostrophe(c));
    plain
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() || is_apostrophe(c)).filter(|word| !word.is_empty())
}

fn is_apostrophe(character: char) -> bool {
    matches!(character, '\'' | '’' | '‘' | '`' | '´' | 'ʼ' | 'ʻ')
}

/// Other scripts are not turned into Latin letters, which would make different names one.
fn without_accents(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut plain = String::with_capacity(text.len());
    for character in text.to_lowercase().nfd() {
        match character {
            '\u{300}'..='\u{36f}' => {}
            'ß'..='ɏ' => plain.push_str(deunicode::deunicode_char(character).unwrap_or_default()),
            _ => plain.push(character),
        }
    }
    plain
}

fn of_words(text: &str) -> impl Iterator<Item = i64> + use<> {
    let mut terms = Vec::from_iter(word_terms(&without_accents(text)));
    if text.contains(is_apostrophe) {
        terms.extend(word_terms(&plain(text)));
    }
    terms.into_iter()
}

fn word_terms(text: &str) -> impl Iterator<Item = i64> {
    words(text).map(|word| hash(word, Kind::NameWord))
}

fn hash(text: &str, kind: Kind) -> i64 {
    xxh3_64_with_seed(text.as_bytes(), kind as u64).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms_of(segments: &str) -> Vec<i64> {
        of_message(&Message::parse(&format!("MSH|^~\\&|A\r{segments}\r")).unwrap(), &[])
    }

    fn finds(typed: &str, name: &str) -> bool {
        let terms = terms_of(&format!("PID|1||||{name}"));
        spellings_of(typed).iter().any(|spelling| spelling.iter().all(|term| terms.contains(term)))
    }

    #[test]
    fn a_message_is_found_by_every_id_and_each_word_of_a_name() {
        let terms = terms_of("PID|1|e2|A1^^^H~b2^^^K|\"\"|de la Test^Éva^^^Dr\rMRG|old9");
        assert!(["a1", "B2", "E2", "OLD9"].iter().all(|id| terms.contains(&of_patient_id(id))));
        assert!(finds("éva, TEST", "de la Test^Éva^^^Dr") && !finds("Dr", "de la Test^Éva^^^Dr"));
    }

    #[test]
    fn accents_and_apostrophes_do_not_count() {
        for (typed, name) in [
            ("oneil", "O'Néil"),
            ("O’Neil", "ONEIL"),
            ("O'Neil", "O Neil"),
            ("neil", "O'Neil"),
            ("Strauß", "STRAUSS"),
            ("lukasz soren", "Łukasz^Søren"),
            ("Müller", "Mu\u{308}ller"),
        ] {
            assert!(finds(typed, name), "{typed} {name}");
        }
        assert!(!finds("王", "汪"));
    }

    #[test]
    fn leading_zeros_count_only_in_the_term_that_erasing_goes_by() {
        let terms = terms_of("PID|1||00123\rSPM|1|P7&LAB^0042&LAB");
        assert!(
            [Kind::LoosePatientId.term("0123"), Kind::Accession.term("42")]
                .iter()
                .all(|term| terms.contains(term))
        );
        assert!(!terms.contains(&of_patient_id("123")));
    }
}
