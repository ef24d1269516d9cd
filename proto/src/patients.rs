//! Patients as the protobuf carries them, and as the rules of identity weigh them.

use heptad_hl7::identity::{Authority, Demographics, Identifier, Person};

use crate::v1::{PatientIdentifier, Record};

impl From<&PatientIdentifier> for Identifier {
    fn from(identifier: &PatientIdentifier) -> Self {
        let PatientIdentifier { authority, value, universal_id, r#type, .. } = identifier.clone();
        let name = if authority == universal_id { String::new() } else { authority };
        Self { value, authority: Authority { name, universal_id }, kind: r#type.to_uppercase() }
    }
}

impl From<&Identifier> for PatientIdentifier {
    fn from(identifier: &Identifier) -> Self {
        Self {
            authority: identifier.authority.label().to_owned(),
            value: identifier.value.clone(),
            universal_id: identifier.authority.universal_id.clone(),
            r#type: identifier.kind.clone(),
            also_held_as: Vec::new(),
        }
    }
}

impl From<&Record> for Person {
    fn from(record: &Record) -> Self {
        let Record { identifiers, family_name, given_name, birth_date, sex, .. } = record.clone();
        Self {
            identifiers: identifiers.iter().map(Identifier::from).collect(),
            demographics: Demographics { family_name, given_name, birth_date, sex },
        }
    }
}

/// The record has no id.
impl From<&Person> for Record {
    fn from(person: &Person) -> Self {
        let Demographics { family_name, given_name, birth_date, sex } = person.demographics.clone();
        let identifiers = person.identifiers.iter().map(PatientIdentifier::from).collect();
        Self { identifiers, family_name, given_name, birth_date, sex, ..Self::default() }
    }
}
