//! Reads and writes who each record is about.

use foldhash::HashMap;
use heptad_hl7::identity::{Demographics, Identifier, Person};
use heptad_proto::v1::{PatientIdentifier, Record};
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::row::row;
use crate::copy::column;

/// A record, as the rules of identity see it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub person: Person,
    /// What the patient's messages have said before a correction or a change of name.
    pub aliases: Vec<Demographics>,
    pub family: Uuid,
    pub weight: Weight,
}

/// How much a word on a name, birth date or sex counts: registration's beats any other, and then the later.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Weight {
    pub is_registered: bool,
    /// MSH-7 in seconds.
    pub stated: i64,
}

impl Entry {
    pub fn descriptions(&self) -> impl Iterator<Item = &Demographics> {
        std::iter::once(&self.person.demographics).chain(&self.aliases)
    }
}

row! {
    struct Row {
        id: Uuid,
        family: Uuid,
        merged_into: Option<Uuid>,
        created_at: i64,
        family_name: String,
        given_name: String,
        birth_date: String,
        sex: String,
        aliases: Json<Vec<[String; 4]>>,
        is_registered: bool,
        stated: i64,
        identifiers: Json<Vec<[String; 4]>>,
    }
}

impl Row {
    async fn fetch(connection: &mut PgConnection, ids: &[Uuid]) -> Result<Vec<Self>, sqlx::Error> {
        sqlx::query_as(
            "SELECT id, family, merged_into, heptad_micros(created_at) AS created_at, family_name, given_name, birth_date,
                sex, aliases, is_registered, stated, (
                    SELECT coalesce(jsonb_agg(ARRAY[value, authority, universal_id, type] ORDER BY number), '[]')
                    FROM heptad_identifiers WHERE record_id = id) AS identifiers
             FROM heptad_records WHERE id = ANY ($1)",
        )
        .bind(ids)
        .fetch_all(connection)
        .await
    }

    fn record(&self) -> Record {
        let Self { family_name, given_name, birth_date, sex, identifiers, .. } = self.clone();
        Record {
            id: self.id.to_string(),
            identifiers: identifiers.0.into_iter().map(identifier).collect(),
            family_name,
            given_name,
            birth_date,
            sex,
            merged_into: self.merged_into.map(String::from).unwrap_or_default(),
            created_at: self.created_at,
        }
    }
}

fn identifier([value, authority, universal_id, r#type]: [String; 4]) -> PatientIdentifier {
    PatientIdentifier { value, authority, universal_id, r#type, also_held_as: Vec::new() }
}

pub(super) async fn entries(
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> Result<HashMap<Uuid, Entry>, sqlx::Error> {
    let alias = |[family_name, given_name, birth_date, sex]: [String; 4]| Demographics {
        family_name,
        given_name,
        birth_date,
        sex,
    };
    let entry = |row: Row| {
        let (person, weight) =
            (Person::from(&row.record()), Weight { is_registered: row.is_registered, stated: row.stated });
        (
            row.id,
            Entry {
                person,
                aliases: row.aliases.0.into_iter().map(alias).collect(),
                family: row.family,
                weight,
            },
        )
    };
    Ok(Row::fetch(connection, ids).await?.into_iter().map(entry).collect())
}

/// The records as the API gives them.
pub(super) async fn records(
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> Result<HashMap<Uuid, Record>, sqlx::Error> {
    let mut records: HashMap<Uuid, Record> =
        Row::fetch(connection, ids).await?.iter().map(|row| (row.id, row.record())).collect();
    let namesakes: Vec<(Uuid, Json<[String; 4]>)> = sqlx::query_as(
        "SELECT DISTINCT own.record_id, to_jsonb(ARRAY[value, other.authority, other.universal_id, other.type])
         FROM heptad_identifiers own JOIN heptad_identifiers other USING (value)
         WHERE own.record_id = ANY ($1) AND other.record_id <> own.record_id
             AND (SELECT family FROM heptad_records WHERE id = own.record_id)
                 <> (SELECT family FROM heptad_records WHERE id = other.record_id)",
    )
    .bind(ids)
    .fetch_all(connection)
    .await?;
    for (id, Json(namesake)) in namesakes {
        let namesake = Identifier::from(&identifier(namesake));
        let held = records.get_mut(&id).into_iter().flat_map(|record| &mut record.identifiers);
        held.filter(|own| own.value == namesake.value)
            .for_each(|own| own.also_held_as.push(namesake.to_string()));
    }
    Ok(records)
}

pub(super) async fn save(
    connection: &mut PgConnection,
    entries: &[(Uuid, &Entry)],
) -> Result<(), sqlx::Error> {
    let described = column(entries, |(_, entry)| &entry.person.demographics);
    let alias = |alias: &Demographics| {
        [&alias.family_name, &alias.given_name, &alias.birth_date, &alias.sex].map(String::clone)
    };
    sqlx::query(
        "INSERT INTO heptad_records (id, family, family_name, given_name, birth_date, sex, aliases, is_registered, stated)
         SELECT * FROM unnest($1::uuid[], $1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::jsonb[],
             $7::boolean[], $8::bigint[])
         ON CONFLICT (id) DO UPDATE SET family_name = excluded.family_name, given_name = excluded.given_name,
             birth_date = excluded.birth_date, sex = excluded.sex, aliases = excluded.aliases,
             is_registered = excluded.is_registered, stated = excluded.stated",
    )
    .bind(column(entries, |(id, _)| *id))
    .bind(column(&described, |person| &*person.family_name))
    .bind(column(&described, |person| &*person.given_name))
    .bind(column(&described, |person| &*person.birth_date))
    .bind(column(&described, |person| &*person.sex))
    .bind(column(entries, |(_, entry)| Json(column(&entry.aliases, alias))))
    .bind(column(entries, |(_, entry)| entry.weight.is_registered))
    .bind(column(entries, |(_, entry)| entry.weight.stated))
    .execute(connection)
    .await
    .map(drop)
}

pub(super) async fn save_identifiers(
    connection: &mut PgConnection,
    entries: &[(Uuid, &Entry)],
) -> Result<(), sqlx::Error> {
    let clear = sqlx::query("DELETE FROM heptad_identifiers WHERE record_id = ANY ($1)");
    clear.bind(column(entries, |(id, _)| *id)).execute(&mut *connection).await?;
    let held =
        entries.iter().flat_map(|(id, entry)| entry.person.identifiers.iter().map(move |held| (*id, held)));
    let held: Vec<(Uuid, &Identifier)> = held.collect();
    sqlx::query(
        "INSERT INTO heptad_identifiers (record_id, value, authority, universal_id, type)
         SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[])",
    )
    .bind(column(&held, |(id, _)| *id))
    .bind(column(&held, |(_, identifier)| &*identifier.value))
    .bind(column(&held, |(_, identifier)| identifier.authority.label()))
    .bind(column(&held, |(_, identifier)| &*identifier.authority.universal_id))
    .bind(column(&held, |(_, identifier)| &*identifier.kind))
    .execute(connection)
    .await
    .map(drop)
}

/// The identifiers of each of these records that exists, with those of the records merged with it.
pub(crate) async fn identifiers_of(
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> Result<Vec<(Uuid, Identifier)>, sqlx::Error> {
    let rows: Vec<(Uuid, Json<[String; 4]>)> = sqlx::query_as(
        "SELECT named.id, to_jsonb(ARRAY[value, authority, universal_id, type])
         FROM heptad_records named JOIN heptad_records member USING (family) JOIN heptad_identifiers ON record_id = member.id
         WHERE named.id = ANY ($1)",
    )
    .bind(ids)
    .fetch_all(connection)
    .await?;
    Ok(rows.into_iter().map(|(id, Json(held))| (id, Identifier::from(&identifier(held)))).collect())
}
