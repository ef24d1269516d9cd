//! Removes every message that names one patient, and refuses where a number fits several.

use std::collections::{BTreeMap, BTreeSet};

use heptad_hl7::Message;
use heptad_hl7::identity::{Authority, Demographics, Identifier, Likeness, Person, Placeholders};
use heptad_proto::v1::{EraseRequest, EraseResponse};
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::summary::{COLUMNS, Found, add_bodies};
use super::{MAX_ITEMS, Refusal};
use crate::copy::without_nul;
use crate::records::{self, Holders};
use crate::removal::remove;
use crate::{Store, bodies, terms};

const LISTED_PEOPLE: usize = 20;

/// Whom the operator means.
struct Wanted {
    number: Identifier,
    /// What is empty here may be anything.
    demographics: Demographics,
}

/// A receipt that has the number's value.
struct Naming {
    found: Found,
    /// Those in it who are wanted.
    people: Vec<Person>,
    names_others: bool,
}

/// A person, with the family of their record if they have one.
type Described<'a> = (Option<Uuid>, &'a Person);

pub(super) async fn erase(store: &Store, request: EraseRequest) -> Result<EraseResponse, Refusal> {
    let placeholders = store.process.config().patients.placeholders();
    let wanted = Wanted::new(&request, &placeholders)?;
    let mut naming = receipts_naming(store, &wanted, &placeholders).await?;
    let all = naming.len();
    naming.retain(|naming| !naming.people.is_empty());

    let people = Vec::from_iter(BTreeSet::from_iter(naming.iter().flat_map(|naming| &naming.people)));
    let holders =
        Holders::of(&mut *store.database.readers().acquire().await?, &wanted.number, &people).await?;
    let mut records = holders.meant_by(&wanted.number);
    records.retain(|(_, person)| wanted.is_like(person));
    let of_records = records.iter().map(|&(family, person)| (Some(family), person));
    let of_messages = people.iter().map(|&person| (holders.family_of(person), person));
    require_one_person(&wanted.number, of_records.chain(of_messages))?;
    let family = records.first().map(|(family, _)| *family);

    let out_of_reach = out_of_reach(&naming, all - naming.len(), family);
    if !request.dry_run {
        let mut by_schema: BTreeMap<&str, Vec<Uuid>> = BTreeMap::new();
        for Naming { found, .. } in &naming {
            by_schema.entry(&found.summary.schema).or_default().push(found.id);
        }
        for (schema, receipts) in by_schema {
            let schema = store.schema_named(schema.to_owned())?;
            for step in receipts.chunks(MAX_ITEMS) {
                remove(&store.database.writers(), &schema, step).await?;
            }
        }
        if let Some(family) = family {
            records::erase(store, family).await?;
        }
        tracing::info!("erased {} receipt(s) of one patient", naming.len());
    }
    let messages =
        BTreeSet::from_iter(naming.iter().map(|Naming { found, .. }| found.message_id.unwrap_or(found.id)));
    Ok(EraseResponse {
        messages: messages.len() as u64,
        receipts: naming.len() as u64,
        out_of_reach,
        dry_run: request.dry_run,
    })
}

impl Wanted {
    fn new(request: &EraseRequest, placeholders: &Placeholders) -> Result<Self, Refusal> {
        let mut number = Identifier::typed(&without_nul(&request.patient));
        if let Some(authority) = &request.authority {
            number.authority = Authority::typed(authority);
        }
        let mut names = request.name.split(['^', ',']).map(|name| name.trim().to_owned());
        let demographics = Demographics {
            family_name: names.next().unwrap_or_default(),
            given_name: names.next().unwrap_or_default(),
            birth_date: request.birth_date.trim().to_owned(),
            sex: String::new(),
        };
        if !terms::has_value(&number.value) {
            return Err(Refusal::Invalid("a patient id is needed".to_owned()));
        }
        if placeholders.contains(&number.value) && !demographics.agrees_with(&demographics) {
            let reason =
                "that id is a placeholder, which any patient may have; give the name and the birth date too";
            return Err(Refusal::Invalid(reason.to_owned()));
        }
        Ok(Self { number, demographics })
    }

    fn is_like(&self, person: &Person) -> bool {
        let (wanted, seen) = (&self.demographics, &person.demographics);
        [
            (&wanted.family_name, &seen.family_name),
            (&wanted.given_name, &seen.given_name),
            (&wanted.birth_date, &seen.birth_date),
        ]
        .iter()
        .all(|(wanted, seen)| wanted.is_empty() || wanted.to_lowercase() == seen.to_lowercase())
    }

    /// Those in a message who have the number, and whether it is about anyone else too.
    fn people_in(&self, message: &Message, placeholders: &Placeholders) -> (Vec<Person>, bool) {
        let is_wanted = |number: &&Identifier| number.is_meant_by(&self.number);
        let patients = message.patients(placeholders);
        let mut people = Vec::new();
        for patient in &patients {
            if let Some(number) = patient.numbers.iter().find(is_wanted) {
                let mut person = patient.person.clone();
                person.identifiers.extend(person.identifiers.is_empty().then(|| number.clone()));
                people.push(person);
            }
        }
        let names_others = patients.len() > people.len().max(1);
        if people.is_empty() {
            // An MRG without an authority has that of its PID, or else the facility's.
            let formers = patients.iter().flat_map(|patient| &patient.formers);
            let numbers = Vec::from_iter(
                formers.flat_map(|former| former.person.identifiers.clone()).chain(message.patient_numbers()),
            );
            let demographics = patients.first().map(|patient| patient.person.demographics.clone());
            let demographics =
                demographics.filter(|_| self.demographics != Demographics::default()).unwrap_or_default();
            people.extend(
                numbers
                    .iter()
                    .find(is_wanted)
                    .map(|number| Person { identifiers: vec![number.clone()], demographics }),
            );
        }
        people.retain(|person| self.is_like(person));
        (people, names_others)
    }
}

async fn receipts_naming(
    store: &Store,
    wanted: &Wanted,
    placeholders: &Placeholders,
) -> Result<Vec<Naming>, Refusal> {
    let mut connection = store.database.readers().acquire().await?;
    let query = format!("SELECT {COLUMNS} FROM heptad_journal WHERE terms @> $1");
    let term = [terms::of_patient_id(&wanted.number.value)];
    let mut candidates: Vec<Found> =
        sqlx::query_as(AssertSqlSafe(query)).bind(term).fetch_all(&mut *connection).await?;
    let (mut naming, mut bodiless) = (Vec::new(), Vec::new());
    while !candidates.is_empty() {
        let count = add_bodies(store, &mut connection, &mut candidates).await?;
        for mut found in candidates.drain(..count) {
            let body = std::mem::take(&mut found.summary.body);
            match Message::parse(&bodies::joined(&body, &found.summary.charset)) {
                Ok(message) => {
                    let (people, names_others) = wanted.people_in(&message, placeholders);
                    naming.push(Naming { found, people, names_others });
                }
                Err(_) => bodiless.push(found),
            }
        }
    }
    // A user has deleted the row, or the message is not HL7. The receipt has the patient's id and name, and its source may have an authority.
    let first_seen =
        naming.iter().flat_map(|naming| &naming.people).next().map(|person| person.identifiers.clone());
    for found in bodiless {
        let mut names = found.summary.patient_name.split(", ").map(str::to_owned);
        let (family_name, given_name) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let source = store.process.config().sources.get(&found.summary.source).cloned();
        let authority =
            source.and_then(|source| source.labels.authority).filter(|_| !found.summary.format.is_empty());
        let own = authority.map(|authority| Identifier {
            authority: Authority::typed(&authority),
            ..Identifier::typed(&wanted.number.value)
        });
        let is_meant = own
            .as_ref()
            .map_or(wanted.number.authority.label().is_empty(), |own| own.is_meant_by(&wanted.number));
        let person = Person {
            identifiers: own
                .map(|own| vec![own])
                .or(first_seen.clone())
                .unwrap_or_else(|| vec![wanted.number.clone()]),
            demographics: Demographics { family_name, given_name, ..Demographics::default() },
        };
        let is_wanted = is_meant && wanted.is_like(&person);
        naming.push(Naming {
            found,
            people: Vec::from_iter(is_wanted.then_some(person)),
            names_others: false,
        });
    }
    Ok(naming)
}

/// A message that says little may fit two people, so each description must fit every other.
fn require_one_person<'a>(
    number: &Identifier,
    described: impl Iterator<Item = Described<'a>>,
) -> Result<(), Refusal> {
    let are_one =
        |(family, one): &Described, (other_family, other): &Described| match family.zip(*other_family) {
            Some((family, other_family)) => family == other_family,
            None => [one.likeness(other, &[]), other.likeness(one, &[])]
                .iter()
                .any(|it| matches!(it, Likeness::Same | Likeness::Linked)),
        };
    let mut people: Vec<Vec<Described>> = Vec::new();
    for next in described {
        match people.iter().position(|person| person.iter().all(|known| are_one(known, &next))) {
            Some(index) => people[index].push(next),
            None if people.len() < LISTED_PEOPLE => people.push(vec![next]),
            None => break,
        }
    }
    if people.len() < 2 {
        return Ok(());
    }
    let numbers =
        people.iter().flat_map(|person| &person[0].1.identifiers).filter(|own| own.value == number.value);
    let authorities =
        Vec::from_iter(BTreeSet::from_iter(numbers.map(|own| own.authority.to_string()))).join(", ");
    let lines: String = people.iter().map(|person| format!("\n  {}", person[0].1)).collect();
    Err(Refusal::Invalid(format!(
        "that id fits more than one person ({authorities}), so nothing was erased. \
         Give the authority and type, the birth date or the name of one:{lines}"
    )))
}

fn out_of_reach(naming: &[Naming], passed_over: usize, family: Option<Uuid>) -> Vec<String> {
    let mut places = vec![
        "archive folders and files not yet read".to_owned(),
        "scripts' `state`, and messages other than HL7 whose source's `labels` do not give that id"
            .to_owned(),
        "what receivers were sent, and tables that your own code filled".to_owned(),
        "backups, and the write-ahead log and dead rows of Postgres until it reuses them".to_owned(),
    ];
    let on_their_way =
        naming.iter().filter(|naming| matches!(&*naming.found.summary.state, "stored" | "queued")).count();
    let shared = naming.iter().filter(|naming| naming.names_others).count();
    let counted = [
        (on_their_way, "message(s) that may be on the broker, and will then still be delivered"),
        (
            passed_over,
            "receipt(s) with that id under another authority or type, or with another name or birth date",
        ),
        (shared, "message(s) also hold other patients, and go whole; those patients' records stay"),
    ];
    places.extend(
        counted.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
    );
    places.extend(
        family.map(|family| {
            format!("what the outside sources of record {family} hold; the record itself goes")
        }),
    );
    places
}
