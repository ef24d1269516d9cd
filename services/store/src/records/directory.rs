//! Finds records by their identifiers, and makes new ones.

use std::collections::BTreeSet;

use foldhash::HashMap;
use heptad_proto::v1::{CreateRecordRequest, CreateRecordResponse, PatientIdentifier, Record};
use sqlx::PgConnection;
use uuid::Uuid;

use super::patients::{self, MAX_IDENTIFIERS, MAX_TEXT_BYTES};
use super::row::row;
use super::{Refusal, Turn, subscriptions};
use crate::Store;
use crate::copy::column;

/// The records that hold some identifiers. Changing them takes [`Turn::Identities`].
#[derive(Default)]
pub(super) struct Directory {
    records: HashMap<Uuid, Record>,
    holders: HashMap<PatientIdentifier, Uuid>,
    changed: BTreeSet<Uuid>,
    claimed: Vec<(PatientIdentifier, Uuid)>,
}

impl Directory {
    pub async fn of(connection: &mut PgConnection, people: &[&Record]) -> Result<Self, sqlx::Error> {
        let identifiers: Vec<_> = people.iter().flat_map(|person| &person.identifiers).collect();
        let ids: Vec<Uuid> = sqlx::query_scalar(
            "SELECT DISTINCT record_id FROM unnest($1::text[], $2::text[]) wanted (value, authority)
             JOIN heptad_identifiers USING (value, authority)",
        )
        .bind(column(&identifiers, |identifier| &*identifier.value))
        .bind(column(&identifiers, |identifier| &*identifier.authority))
        .fetch_all(&mut *connection)
        .await?;
        let records = load(connection, &ids).await?;
        let holders = (records.iter())
            .flat_map(|(id, record)| record.identifiers.iter().map(|identifier| (identifier.clone(), *id)))
            .collect();
        Ok(Self { records, holders, ..Self::default() })
    }

    pub fn owner(&self, seen: &Record) -> Option<Uuid> {
        let mut holders =
            seen.identifiers.iter().filter_map(|identifier| self.holders.get(identifier).copied());
        holders.find(|id| patients::is_same(&self.records[id], seen))
    }

    /// The person's record, made if need be. `None` when all the identifiers are other people's.
    ///
    /// The record gains the identifiers that are free. Its name, birth date and sex are filled in where it has
    /// none, and replaced only by a word from the `registry`.
    pub fn place(&mut self, seen: &Record, registry: bool) -> Option<Uuid> {
        let free: Vec<_> = seen.identifiers.iter().filter(|own| !self.holders.contains_key(*own)).collect();
        let id = self.owner(seen).or_else(|| (!free.is_empty()).then(Uuid::now_v7))?;
        let record = self.records.entry(id).or_default();
        for identifier in free {
            record.identifiers.push(identifier.clone());
            self.holders.insert(identifier.clone(), id);
            self.claimed.push((identifier.clone(), id));
            self.changed.insert(id);
        }
        for (kept, given) in [
            (&mut record.family_name, &seen.family_name),
            (&mut record.given_name, &seen.given_name),
            (&mut record.birth_date, &seen.birth_date),
            (&mut record.sex, &seen.sex),
        ] {
            if !given.is_empty() && kept != given && (registry || kept.is_empty()) {
                kept.clone_from(given);
                self.changed.insert(id);
            }
        }
        Some(id)
    }

    pub async fn save(self, connection: &mut PgConnection) -> Result<(), sqlx::Error> {
        let ids = Vec::from_iter(self.changed);
        let records = column(&ids, |id| &self.records[id]);
        sqlx::query(
            "INSERT INTO heptad_records (id, family, family_name, given_name, birth_date, sex)
             SELECT * FROM unnest($1::uuid[], $1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[])
             ON CONFLICT (id) DO UPDATE SET family_name = excluded.family_name, given_name = excluded.given_name,
                 birth_date = excluded.birth_date, sex = excluded.sex",
        )
        .bind(&ids)
        .bind(column(&records, |record| &*record.family_name))
        .bind(column(&records, |record| &*record.given_name))
        .bind(column(&records, |record| &*record.birth_date))
        .bind(column(&records, |record| &*record.sex))
        .execute(&mut *connection)
        .await?;

        let claimants = column(&self.claimed, |(_, id)| *id);
        sqlx::query(
            "INSERT INTO heptad_identifiers (value, authority, record_id)
             SELECT * FROM unnest($1::text[], $2::text[], $3::uuid[])",
        )
        .bind(column(&self.claimed, |(identifier, _)| &*identifier.value))
        .bind(column(&self.claimed, |(identifier, _)| &*identifier.authority))
        .bind(&claimants)
        .execute(&mut *connection)
        .await?;
        // What sources hold under the new identifiers lies behind the handlers' positions.
        subscriptions::rewind(connection, &claimants).await
    }
}

row! {
    struct Row {
        id: Uuid,
        merged_into: Option<Uuid>,
        created_at: i64,
        family_name: String,
        given_name: String,
        birth_date: String,
        sex: String,
        numbers: Vec<String>,
        authorities: Vec<String>,
    }
}

pub(super) async fn load(
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> Result<HashMap<Uuid, Record>, sqlx::Error> {
    let rows: Vec<Row> = sqlx::query_as(
        "SELECT id, merged_into, heptad_micros(created_at) AS created_at, family_name, given_name, birth_date, sex, held.*
         FROM heptad_records, LATERAL (
             SELECT array_agg(value ORDER BY number) AS numbers, array_agg(authority ORDER BY number) AS authorities
             FROM heptad_identifiers WHERE record_id = id) held
         WHERE id = ANY ($1)",
    )
    .bind(ids)
    .fetch_all(connection)
    .await?;
    let entry = |row: Row| {
        let identifiers = row.numbers.into_iter().zip(row.authorities);
        let record = Record {
            id: row.id.to_string(),
            identifiers: identifiers
                .map(|(value, authority)| PatientIdentifier { authority, value })
                .collect(),
            family_name: row.family_name,
            given_name: row.given_name,
            birth_date: row.birth_date,
            sex: row.sex,
            merged_into: row.merged_into.map(|id| id.to_string()).unwrap_or_default(),
            created_at: row.created_at,
        };
        (row.id, record)
    };
    Ok(rows.into_iter().map(entry).collect())
}

/// The record that an operator means by an id, `NUMBER^^^AUTHORITY` or a number alone.
pub(super) async fn resolve(connection: &mut PgConnection, typed: &str) -> Result<Uuid, Refusal> {
    let mut components = typed.split('^').map(str::trim);
    let (value, authority) = (components.next().unwrap_or_default(), components.nth(2));
    let found: Vec<(Uuid, String)> = sqlx::query_as(
        "SELECT id, '' FROM heptad_records WHERE id = $1 UNION ALL
         SELECT record_id, authority FROM heptad_identifiers WHERE value = $2 AND authority = coalesce($3, authority)",
    )
    .bind(value.parse::<Uuid>().ok())
    .bind(value)
    .bind(authority)
    .fetch_all(connection)
    .await?;
    match &found[..] {
        [] => Err(Refusal::NotFound(
            "there is no such record; give its id, a number, or NUMBER^^^AUTHORITY".to_owned(),
        )),
        [(id, _), rest @ ..] if rest.iter().all(|(other, _)| other == id) => Ok(*id),
        _ => Err(Refusal::Invalid(format!(
            "several authorities gave out that number ({}); write NUMBER^^^AUTHORITY",
            column(&found, |(_, authority)| &**authority).join(", ")
        ))),
    }
}

pub(super) async fn create(
    store: &Store,
    request: CreateRecordRequest,
) -> Result<CreateRecordResponse, Refusal> {
    let person = request.record.unwrap_or_default();
    check(&person).map_err(|rule| Refusal::Invalid(rule.to_owned()))?;
    let mut transaction = Turn::Identities.take(store).await?;
    let mut directory = Directory::of(&mut transaction, &[&person]).await?;
    if let Some(holder) = directory.records.keys().next() {
        return Err(Refusal::Invalid(format!("record {holder} has one of these identifiers already")));
    }
    let id = directory.place(&person, true).expect("nobody holds its identifiers");
    directory.save(&mut transaction).await?;
    let record = load(&mut transaction, &[id]).await?.remove(&id);
    transaction.commit().await?;
    Ok(CreateRecordResponse { record })
}

fn check(person: &Record) -> Result<(), &'static str> {
    let require = |holds: bool, rule| holds.then_some(()).ok_or(rule);
    let identifiers = &person.identifiers;
    require((1..=MAX_IDENTIFIERS).contains(&identifiers.len()), "a record has 1 to 64 identifiers")?;
    let parts = || identifiers.iter().flat_map(|identifier| [&identifier.value, &identifier.authority]);
    require(parts().all(|part| !part.trim().is_empty()), "an identifier has a number and an authority")?;
    let is_repeated = |(index, identifier): (usize, _)| identifiers[..index].contains(identifier);
    require(!identifiers.iter().enumerate().any(is_repeated), "an identifier is given twice")?;
    let mut texts = parts().chain([&person.family_name, &person.given_name]);
    require(texts.all(|text| text.len() <= MAX_TEXT_BYTES), "a name or an identifier has 256 bytes at most")?;
    let birth = &person.birth_date;
    let is_date = birth.len() == 10 && birth.parse::<jiff::civil::Date>().is_ok();
    require(birth.is_empty() || is_date, "a birth date is written YYYY-MM-DD")?;
    let sexes = ["", "male", "female", "other", "unknown"];
    require(sexes.contains(&&*person.sex), "sex is male, female, other or unknown")
}
