//! Decides, with no I/O, what one patient of one message does to the records.

use heptad_hl7::identity::{Change, Former, Patient, Person};
use heptad_hl7::{Message, Timestamp};
use jiff::tz::TimeZone;
use uuid::Uuid;

use super::directory::{Directory, Owner};
use super::doubts::Raised;
use super::people::Weight;
use super::sightings::Receipt;

/// A patient in a message.
pub(super) struct Sighting<'a> {
    pub receipt: &'a Receipt,
    pub patient: Patient,
    weight: Weight,
    is_correction: bool,
}

/// What is to be written, beside the directory itself.
#[derive(Default)]
pub(super) struct Filing<'a> {
    pub records: Vec<Uuid>,
    /// The receipt that asks for it, the record that is merged away, and the survivor.
    pub merges: Vec<(Uuid, Uuid, Uuid)>,
    /// A record, and another that the evidence shows to be the same patient's.
    pub links: Vec<(Uuid, Uuid)>,
    pub doubts: Vec<Raised<'a>>,
}

impl<'a> Sighting<'a> {
    pub fn new(receipt: &'a Receipt, message: &Message, patient: Patient) -> Self {
        let header = message.header();
        let sent =
            header.field(7).value().parse::<Timestamp>().and_then(|sent| sent.to_instant(&TimeZone::UTC));
        let is_registered = header.field(9).value().eq_ignore_ascii_case("ADT");
        let weight = Weight { is_registered, stated: sent.map_or(0, |sent| sent.as_second()) };
        Self { receipt, patient, weight, is_correction: is_registered && message.corrects_patient() }
    }

    pub fn people(&self) -> impl Iterator<Item = &Person> {
        self.patient.formers.iter().map(|former| &former.person).chain([&self.patient.person])
    }
}

impl<'a> Filing<'a> {
    pub fn add(&mut self, directory: &mut Directory, seen: &'a Sighting) {
        let (person, receipt) = (&seen.patient.person, seen.receipt);
        let is_corrected =
            |id| directory.entry(id).descriptions().any(|known| person.demographics.may_correct(known));
        let record = match directory.owner(person) {
            Owner::Record(id) => id,
            Owner::Nobody => directory.add(person, seen.weight),
            Owner::Doubtful(ids, Some(_)) if seen.is_correction && ids.len() == 1 && is_corrected(ids[0]) => {
                ids[0]
            }
            Owner::Doubtful(records, difference) => {
                let reason = match difference {
                    Some(difference) => format!("a record has this patient's number, but {difference}"),
                    None => "several records fit this patient".to_owned(),
                };
                return self.doubts.push(Raised {
                    receipt,
                    patient: person,
                    records,
                    is_about_merge: false,
                    reason,
                });
            }
        };
        directory.update(record, person, seen.weight);
        self.records.push(record);
        self.links.extend(
            directory
                .linked(person)
                .filter(|other| !directory.are_family(record, *other))
                .map(|other| (record, other)),
        );
        for former in &seen.patient.formers {
            match follow(directory, person, record, former) {
                Ok(prior) => self.merges.extend(prior.map(|prior| (receipt.id, prior, record))),
                Err((others, reason)) => self.doubts.push(Raised {
                    receipt,
                    patient: &former.person,
                    records: [record].into_iter().chain(others).collect(),
                    is_about_merge: true,
                    reason: reason.to_owned(),
                }),
            }
        }
    }
}

/// The record to merge into the patient's, if any; or else the records in doubt, and why.
fn follow(
    directory: &mut Directory,
    patient: &Person,
    survivor: Uuid,
    former: &Former,
) -> Result<Option<Uuid>, (Vec<Uuid>, &'static str)> {
    let otherwise =
        former.otherwise.clone().map(|number| Person { identifiers: vec![number], ..former.person.clone() });
    let prior = match (
        directory.owner(&former.person),
        otherwise.map_or(Owner::Nobody, |other| directory.owner(&other)),
    ) {
        (Owner::Nobody, Owner::Nobody) => None,
        (Owner::Record(id), Owner::Nobody) | (Owner::Nobody, Owner::Record(id)) => Some(id),
        (Owner::Record(one), Owner::Record(other)) if directory.are_family(one, other) => Some(one),
        (Owner::Record(one), Owner::Record(other)) => {
            return Err((vec![one, other], "MRG has no authority, and its number fits two records"));
        }
        (Owner::Doubtful(records, _), _) | (_, Owner::Doubtful(records, _)) => {
            return Err((records, "the number in MRG fits several records, or one with another name"));
        }
    };
    let differs =
        |id| directory.entry(id).descriptions().all(|known| patient.demographics.difference(known).is_some());
    match (former.change, prior) {
        (_, Some(prior)) if directory.are_family(prior, survivor) => Ok(Some(prior)),
        (Change::Unclear, _) => {
            Err((Vec::from_iter(prior), "the message has several patients, and not an MRG after each PID"))
        }
        (Change::Move, None) => Ok(None),
        (Change::Move, Some(prior)) => Err((
            vec![prior],
            "an account or a visit moved from one patient to another; its documents have not moved",
        )),
        (Change::Correction, Some(prior)) if differs(prior) => Err((
            vec![prior],
            "a number was corrected, but the record under the old one has another name or birth date",
        )),
        (Change::Merge | Change::Correction, Some(prior)) => Ok(Some(prior)),
        // Messages under the old number may yet come. One that was wrong may then be its right owner's.
        (Change::Merge, None) => Ok(Some(directory.add(&former.person, Weight::default()))),
        (Change::Correction, None) => {
            let prior = Person { demographics: patient.demographics.clone(), ..former.person.clone() };
            Ok(Some(directory.add(&prior, Weight::default())))
        }
    }
}
