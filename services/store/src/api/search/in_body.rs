//! The part of a search that only a message's text can answer.

use heptad_formats::{Document, Format, ValuePath};
use heptad_hl7::identity::Identifier;
use heptad_hl7::{Message, Path};
use heptad_proto::v1::{Filter, ReceiptSummary};

use super::Refusal;
use crate::bodies;
use crate::terms::{self, Kind};

pub(super) struct BodyTests {
    /// Each with the value in lower case that some occurrence must have.
    paths: Vec<(Path, String)>,
    /// The same for the other formats.
    values: Vec<(ValuePath, String)>,
    /// Numbers that were given with their authority or type.
    numbers: Vec<Identifier>,
    /// These two are [`terms::plain`].
    prefixes: Vec<String>,
    contains: String,
}

impl BodyTests {
    /// Leaves the bare number in the filter, for the index.
    pub fn new(filter: &mut Filter) -> Result<Self, Refusal> {
        let test = |(path, value): (&String, &String)| match path.parse::<Path>() {
            Ok(path) => Ok((path, value.to_lowercase())),
            Err(error) => Err(Refusal::Invalid(format!("{path}: {error}"))),
        };
        let (values, paths): (Vec<_>, Vec<_>) =
            filter.paths.iter().partition(|(path, _)| path.starts_with('$'));
        let paths = paths.into_iter().map(test).collect::<Result<_, _>>()?;
        let values = values.into_iter().map(|(path, value)| Ok((path.parse()?, value.to_lowercase())));
        let values =
            values.collect::<Result<_, &str>>().map_err(|error| Refusal::Invalid(error.to_owned()))?;
        let mut numbers = Vec::new();
        for typed in [&mut filter.patient, &mut filter.text].into_iter().filter(|typed| typed.contains("^^^"))
        {
            let number = Identifier::typed(typed);
            typed.clone_from(&number.value);
            numbers.push(Identifier { value: number.value.to_lowercase(), ..number });
        }
        let mut typed = filter.name_prefix.clone();
        for starred in
            [&mut filter.text, &mut filter.name].into_iter().filter(|typed| typed.trim_end().ends_with('*'))
        {
            typed = format!("{typed} {}", std::mem::take(starred));
        }
        let prefixes = Vec::from_iter(terms::words(&terms::plain(&typed)).map(str::to_owned));
        if !typed.trim().is_empty() && prefixes.iter().all(|word| terms::of_prefix(word).is_none()) {
            return Err(Refusal::Invalid("give at least three letters of the name".to_owned()));
        }
        Ok(Self { paths, values, numbers, prefixes, contains: terms::plain(filter.contains.trim()) })
    }

    /// What an index can say of these tests. `indexed` are the paths that it knows.
    pub fn terms(&self, indexed: &[String]) -> Vec<i64> {
        let fields = self
            .paths
            .iter()
            .filter(|(path, value)| terms::has_value(value) && indexed.contains(&path.to_string()));
        let prefixes = self.prefixes.iter().filter_map(|word| terms::of_prefix(word));
        fields.map(|(_, value)| Kind::SiteField.term(value)).chain(prefixes).collect()
    }

    pub fn is_empty(&self) -> bool {
        !self.needs_hl7() && self.values.is_empty() && self.contains.is_empty()
    }

    fn needs_hl7(&self) -> bool {
        !(self.paths.is_empty() && self.numbers.is_empty() && self.prefixes.is_empty())
    }

    fn names_start_so(&self, message: &Message) -> bool {
        let names = terms::plain(&Vec::from_iter(terms::names(message)).join(" "));
        self.prefixes.iter().all(|prefix| terms::words(&names).any(|word| word.starts_with(prefix)))
    }

    pub fn hold_for(&self, receipt: &ReceiptSummary) -> bool {
        let text = || bodies::joined(&receipt.body, &receipt.charset);
        if !self.contains.is_empty() && !terms::plain(&text()).contains(&self.contains) {
            return false;
        }
        if !self.values.is_empty() {
            let document = Document::decode(
                Format::of_tag(&receipt.format),
                &receipt.body,
                receipt.charset.parse().unwrap_or_default(),
            );
            let has = |document: &Document, (path, wanted): &(ValuePath, String)| {
                document.values(path).iter().any(|value| value.to_lowercase() == *wanted)
            };
            return !self.needs_hl7()
                && document.is_ok_and(|document| self.values.iter().all(|test| has(&document, test)));
        }
        !self.needs_hl7()
            || Message::parse(&text()).is_ok_and(|message| {
                let mut held = message.patient_numbers();
                held.iter_mut().for_each(|number| number.value = number.value.to_lowercase());
                self.numbers.iter().all(|wanted| held.iter().any(|number| number.is_meant_by(wanted)))
                    && self.names_start_so(&message)
                    && self.paths.iter().all(|(path, wanted)| {
                        message.get_all(path).any(|value| value.to_lowercase() == *wanted)
                    })
            })
    }
}
