//! Weighs what a message says of a person against one who is known.

use std::fmt;

use super::placeholders::{is_no_birth_date, is_no_name};
use super::{Identifier, bare, text};
use crate::{Part, Precision, Segment, Timestamp};

/// What a PID says beside its numbers. What it does not say is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Demographics {
    /// PID-5.1.
    pub family_name: String,
    /// PID-5.2.
    pub given_name: String,
    /// YYYY-MM-DD.
    pub birth_date: String,
    /// male, female, other or unknown.
    pub sex: String,
}

/// A patient as one PID, or one record, describes them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Person {
    /// Without placeholders.
    pub identifiers: Vec<Identifier>,
    /// The name, birth date and sex.
    pub demographics: Demographics,
}

/// What two people have to do with each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// Nothing shows them to be one.
    None,
    /// They go by one number, and nothing speaks against it.
    Same,
    /// They go by different numbers, but share another, and a whole name and birth date too.
    Linked,
    /// They go by one number, and yet differ.
    Doubtful(Difference),
}

/// Why one number may stand for two people.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Difference {
    /// Both have a birth date, and not the same.
    #[error("the birth dates differ")]
    BirthDate,
    /// The given names differ, as those of twins do.
    #[error("the names differ")]
    Name,
    /// Some authority has given each another number.
    #[error("their other numbers differ")]
    Numbers,
}

impl Demographics {
    /// From a PID.
    pub fn read(pid: &Segment) -> Self {
        Self {
            birth_date: birth_date(pid.field(7)),
            sex: sex(pid.field(8)).to_owned(),
            ..Self::named(pid.field(5))
        }
    }

    pub(super) fn named(field: Part) -> Self {
        let name = field.part(1);
        Self { family_name: text(name.part(1)), given_name: text(name.part(2)), ..Self::default() }
    }

    /// What speaks against the two being one person. A new family name alone does not.
    pub fn difference(&self, other: &Self) -> Option<Difference> {
        let [family, given] = self.same_names(other);
        let same_birth = self.same_birth(other);
        if same_birth == Some(false) {
            Some(Difference::BirthDate)
        } else if given == Some(false) || family == Some(false) && given.is_none() && same_birth.is_none() {
            Some(Difference::Name)
        } else {
            None
        }
    }

    /// Whether both have a whole name and a birth date, and the same.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let are_opposite = matches!((&*self.sex, &*other.sex), ("male", "female") | ("female", "male"));
        self.same_birth(other) == Some(true)
            && self.same_names(other) == [Some(true); 2]
            && bare(&self.given_name) == bare(&other.given_name)
            && !are_opposite
    }

    /// Whether one may be a correction of the other: the birth date stays, or else the name does.
    pub fn may_correct(&self, other: &Self) -> bool {
        let names = self.same_names(other);
        match self.same_birth(other) {
            Some(same) => same || names == [Some(true); 2],
            None => names.contains(&Some(true)),
        }
    }

    fn same_birth(&self, other: &Self) -> Option<bool> {
        let known = |date: &str| date.parse().ok().filter(|date| !is_no_birth_date(*date));
        Some(known(&self.birth_date)? == known(&other.birth_date)?)
    }

    /// For the family name and the given name, where both have one. Senders cut names short, to an initial even.
    fn same_names(&self, other: &Self) -> [Option<bool>; 2] {
        let known = |name: &str| (!is_no_name(name)).then(|| bare(name));
        let both = |one: &str, other: &str| known(one).zip(known(other));
        [
            both(&self.family_name, &other.family_name).map(|(one, other)| one == other),
            both(&self.given_name, &other.given_name)
                .map(|(one, other)| one.starts_with(&other) || other.starts_with(&one)),
        ]
    }
}

impl Person {
    /// The number that the person goes by: the first chart number, or else the first of any kind.
    pub fn key(&self) -> Option<&Identifier> {
        let untyped = || self.identifiers.iter().find(|identifier| identifier.kind.is_empty());
        self.identifiers
            .iter()
            .find(|own| own.is_chart_number())
            .or_else(untyped)
            .or(self.identifiers.first())
    }

    /// The person's identifier that fits this one.
    pub fn holding(&self, identifier: &Identifier) -> Option<&Identifier> {
        self.identifiers.iter().find(|own| own.fits(identifier))
    }

    /// What this person, as a message has them, is to a `known` one, who has also gone by the `aliases`.
    pub fn likeness(&self, known: &Self, aliases: &[Demographics]) -> Likeness {
        let shared: Vec<_> = self.identifiers.iter().filter(|own| known.holding(own).is_some()).collect();
        let Some(key) = self.key().filter(|_| !shared.is_empty()) else { return Likeness::None };
        let has_other_number = self.identifiers.iter().any(|own| {
            known.identifiers.iter().any(|held| held.is_of_series(own))
                && !shared.iter().any(|both| both.is_of_series(own))
        });
        let described = || std::iter::once(&known.demographics).chain(aliases);
        let agrees = described().any(|known| self.demographics.agrees_with(known));
        // Beside a chart number, one such as a social security number may be a relative's or a slip of the hand.
        let goes_by_it = known.holding(key).is_some_and(|held| {
            let is_all_there_is = shared.len() == self.identifiers.len() && held.kind.is_empty();
            Some(held) == known.key() || held.is_chart_number() || key.is_chart_number() || is_all_there_is
        });
        if !goes_by_it {
            return if agrees && !has_other_number { Likeness::Linked } else { Likeness::None };
        }
        let differences: Option<Vec<_>> =
            described().map(|known| self.demographics.difference(known)).collect();
        match differences {
            Some(differences) => Likeness::Doubtful(differences[0]),
            None if has_other_number && !agrees => Likeness::Doubtful(Difference::Numbers),
            None => Likeness::Same,
        }
    }
}

/// Such as `4711^^^NORTH^MR Quill, Ada, born 1970-02-03`.
impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Demographics { family_name, given_name, birth_date, .. } = &self.demographics;
        let born = if birth_date.is_empty() { String::new() } else { format!("born {birth_date}") };
        let words = [family_name, given_name, &born].into_iter().filter(|words| !words.is_empty());
        let numbers = Vec::from_iter(self.identifiers.iter().map(Identifier::to_string)).join("~");
        f.write_str(format!("{numbers} {}", Vec::from_iter(words.cloned()).join(", ")).trim())
    }
}

fn birth_date(part: Part) -> String {
    let time = text(part).replace('-', "").get(..8).and_then(|date| date.parse::<Timestamp>().ok());
    let time = time.filter(|time| time.precision == Precision::Day && time.civil.year() > 0);
    time.map(|time| time.civil.date().to_string()).unwrap_or_default()
}

fn sex(part: Part) -> &'static str {
    match text(part).to_uppercase().as_str() {
        "" => "",
        "M" | "MALE" => "male",
        "F" | "FEMALE" => "female",
        "O" | "A" | "X" => "other",
        _ => "unknown",
    }
}
