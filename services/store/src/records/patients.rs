//! Reads who a message is about, and decides whether that is the person of a record.

use heptad_hl7::{Message, Part, Precision, Segment, Timestamp};
use heptad_proto::v1::{PatientIdentifier, Record};

use crate::terms::has_value;

/// Keeps an identifier or a name within what an index takes.
pub(super) const MAX_TEXT_BYTES: usize = 256;
pub(super) const MAX_IDENTIFIERS: usize = 64;

const MERGE_EVENTS: [&str; 3] = ["A18", "A34", "A40"];

/// A PID and what follows it. Its people are records without an id.
pub(super) struct Patient<'a> {
    pub person: Record,
    /// Who is to be merged into this patient.
    pub priors: Vec<Record>,
    pub segments: Vec<Segment<'a>>,
}

/// Patients without an identifier are left out.
pub(super) fn of_message<'a>(message: &Message<'a>) -> Vec<Patient<'a>> {
    let header = message.header();
    let facility = designator(header.field(4).part(1));
    let mut event = text(header.field(9).part(1).part(2));
    let mut patients: Vec<Patient> = Vec::new();
    for segment in message.segments() {
        match (segment.name().as_str(), patients.last_mut()) {
            ("EVN", _) if event.is_empty() => event = text(segment.field(1)),
            ("PID", _) => {
                let person = Record {
                    birth_date: birth_date(segment.field(7)),
                    sex: sex(segment.field(8)).to_owned(),
                    ..person(segment, [3, 2], 5, &facility)
                };
                patients.push(Patient { person, priors: Vec::new(), segments: Vec::new() });
            }
            ("MRG", Some(patient)) if MERGE_EVENTS.iter().any(|merge| event.eq_ignore_ascii_case(merge)) => {
                let mut prior = person(segment, [1, 4], 7, &facility);
                prior.identifiers.retain(|identifier| !patient.person.identifiers.contains(identifier));
                patient.priors.extend((!prior.identifiers.is_empty()).then_some(prior));
            }
            _ => {}
        }
        if let Some(patient) = patients.last_mut() {
            patient.segments.push(segment);
        }
    }
    patients.retain(|patient| !patient.person.identifiers.is_empty());
    patients
}

/// Whether `seen`, which shares an identifier with `record`, is the same person.
///
/// A shared identifier is no proof: senders fill in the same placeholder for many patients.
pub(super) fn is_same(record: &Record, seen: &Record) -> bool {
    let shared: Vec<_> = seen.identifiers.iter().filter(|own| record.identifiers.contains(own)).collect();
    let is_contradicted = seen.identifiers.iter().any(|own| {
        let of_same_authority = |other: &PatientIdentifier| other.authority == own.authority;
        record.identifiers.iter().any(of_same_authority) && !shared.iter().copied().any(of_same_authority)
    });
    let knows_births = !record.birth_date.is_empty() && !seen.birth_date.is_empty();
    let has_same_birth = knows_births && record.birth_date == seen.birth_date;
    let has_same_name = record.family_name.eq_ignore_ascii_case(&seen.family_name)
        && record.given_name.eq_ignore_ascii_case(&seen.given_name);
    if seen.identifiers.first() == shared.first().copied() {
        !is_contradicted || has_same_birth && has_same_name
    } else {
        !is_contradicted && (has_same_birth || !knows_births)
    }
}

fn person(segment: Segment, identifier_fields: [usize; 2], name_field: usize, facility: &str) -> Record {
    let mut candidates =
        identifier_fields.into_iter().map(|field| identifiers(segment.field(field), facility));
    let name = segment.field(name_field).part(1);
    Record {
        identifiers: candidates.find(|found| !found.is_empty()).unwrap_or_default(),
        family_name: text(name.part(1)),
        given_name: text(name.part(2)),
        ..Record::default()
    }
}

fn identifiers(field: Part, facility: &str) -> Vec<PatientIdentifier> {
    let mut repetitions: Vec<Part> =
        field.parts().filter(|part| !text(*part).is_empty()).take(MAX_IDENTIFIERS).collect();
    // An account or a visit may have the number that another patient has.
    let names_a_person = |part: &Part| !matches!(&*part.part(5).value(), "AN" | "VN");
    if repetitions.iter().any(names_a_person) {
        repetitions.retain(names_a_person);
    }
    let mut found = Vec::new();
    for repetition in repetitions {
        let authority = Some(designator(repetition.part(4))).filter(|named| !named.is_empty());
        let identifier = PatientIdentifier {
            authority: authority.unwrap_or_else(|| facility.to_owned()),
            value: text(repetition),
        };
        if !found.contains(&identifier) {
            found.push(identifier);
        }
    }
    found
}

/// A hierarchic designator's local name, or else its universal id.
fn designator(part: Part) -> String {
    part.parts().take(2).map(text).find(|name| !name.is_empty()).unwrap_or_default()
}

/// Empty for what is null or too long: cut short, two identifiers might become one.
fn text(part: Part) -> String {
    let value = part.value().trim().replace('\0', "");
    if has_value(&value) && value.len() <= MAX_TEXT_BYTES { value } else { String::new() }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(pid: &str) -> Record {
        let text = format!("MSH|^~\\&|REG|HERE\rPID|1||{pid}\r");
        of_message(&Message::parse(&text).unwrap()).remove(0).person
    }

    #[test]
    fn an_identifier_without_an_authority_is_its_facility_s() {
        let identifiers = seen("7~8^^^&1.2.3&ISO~9^^^H^AN~\"\"~7").identifiers;
        let pairs: Vec<_> = identifiers.iter().map(|id| (&*id.value, &*id.authority)).collect();
        assert_eq!(pairs, [("7", "HERE"), ("8", "1.2.3")]);
    }

    #[test]
    fn a_shared_placeholder_does_not_make_two_patients_one() {
        let record = seen("1^^^H~999^^^SSA||TEST^ONE||19700101");
        for (pid, same) in [
            ("1^^^H", true),
            ("1^^^H||TEST^RENAMED||19700102", true),
            ("1^^^H~123^^^SSA||TEST^ONE||19700101", true),
            ("5^^^K~999^^^SSA||TEST^ONE||19700101", true),
            ("2^^^H~999^^^SSA||TEST^ONE||19700101", false),
            ("999^^^SSA~2^^^H||TEST^TWIN||19700101", false),
            ("5^^^K~999^^^SSA||TEST^OTHER||19800101", false),
        ] {
            assert_eq!(is_same(&record, &seen(pid)), same, "{pid}");
        }
    }

    #[test]
    fn only_a_merge_event_names_priors() {
        for (event, priors) in [("A18", 1), ("A34", 1), ("A40", 1), ("A47", 0)] {
            let text = format!("MSH|^~\\&|||||||ADT^{event}\rPID|1||1\rMRG|2\rPID|2||3\rMRG|3\r");
            let patients = of_message(&Message::parse(&text).unwrap());
            assert_eq!((patients[0].priors.len(), patients[1].priors.len()), (priors, 0), "{event}");
        }
    }
}
