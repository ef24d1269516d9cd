//! Finds the record that an operator means, and makes or divides records on an operator's word.

use heptad_hl7::identity::{Identifier, MAX_IDENTIFIERS, MAX_TEXT_BYTES, Person};
use heptad_proto::v1::{
    CreateRecordRequest, CreateRecordResponse, DetachIdentifierRequest, DetachIdentifierResponse, Record,
};
use sqlx::PgConnection;
use uuid::Uuid;

use super::directory::Directory;
use super::people::{self, Weight};
use super::{Refusal, Turn, doubts, merges, sightings, subscriptions};
use crate::Store;
use crate::copy::{column, without_nul};

/// The record that an operator means by an id, `NUMBER^^^AUTHORITY` or a number alone.
pub(super) async fn resolve(connection: &mut PgConnection, typed: &str) -> Result<Uuid, Refusal> {
    let by_id = sqlx::query_scalar("SELECT id FROM heptad_records WHERE id = $1")
        .bind(typed.trim().parse::<Uuid>().ok());
    match by_id.fetch_optional(&mut *connection).await? {
        Some(id) => Ok(id),
        None => Ok(holder(connection, &Identifier::typed(&without_nul(typed))).await?.1),
    }
}

async fn holder(connection: &mut PgConnection, typed: &Identifier) -> Result<(Directory, Uuid), Refusal> {
    let directory = Directory::of_values(connection, vec![&typed.value]).await?;
    let found = directory.meant_by(typed);
    match found[..] {
        [] => Err(Refusal::NotFound(
            "there is no such record; give its id, a number, or NUMBER^^^AUTHORITY".to_owned(),
        )),
        [first, ..] if found.iter().all(|other| directory.are_family(first, *other)) => {
            Ok((directory, first))
        }
        _ => Err(Refusal::Invalid(format!(
            "several authorities or patients have that number; write NUMBER^^^AUTHORITY^TYPE, or the record's id:\n{}",
            column(&found, |id| format!("  {id}  {}", directory.entry(*id).person)).join("\n")
        ))),
    }
}

pub(super) async fn create(
    store: &Store,
    request: CreateRecordRequest,
) -> Result<CreateRecordResponse, Refusal> {
    let record = request.record.unwrap_or_default();
    check(&record).map_err(|rule| Refusal::Invalid(rule.to_owned()))?;
    let person = Person::from(&record);
    let mut transaction = Turn::Identities.take(store).await?;
    let mut directory = Directory::of(&mut transaction, [&person]).await?;
    if let Some(holder) =
        person.identifiers.iter().flat_map(|identifier| directory.meant_by(identifier)).next()
    {
        return Err(Refusal::Invalid(format!("record {holder} has one of these identifiers already")));
    }
    let id = directory.add(&person, Weight { is_registered: true, stated: 0 });
    directory.save(&mut transaction).await?;
    let record = people::records(&mut transaction, &[id]).await?.remove(&id);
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

/// The next run of each agent moves the documents, and gives the new record its name.
pub(super) async fn detach(
    store: &Store,
    request: DetachIdentifierRequest,
) -> Result<DetachIdentifierResponse, Refusal> {
    let typed = Identifier::typed(&without_nul(&request.identifier));
    let mut transaction = Turn::Identities.take(store).await?;
    let (mut directory, from) = holder(&mut transaction, &typed).await?;
    let held = directory.entry(from).person.identifiers.clone();
    let (identifiers, kept): (Vec<_>, Vec<_>) = held.into_iter().partition(|own| own.is_meant_by(&typed));
    if kept.is_empty() {
        return Err(Refusal::Invalid(
            "the record has no other identifier; `unmerge` undoes a merge".to_owned(),
        ));
    }
    identifiers.iter().for_each(|identifier| directory.remove(from, identifier));
    let id = directory.add(&Person { identifiers, ..Person::default() }, Weight::default());
    let redefined = directory.save(&mut transaction).await?;
    merges::keep_apart(&mut transaction, id, from).await?;
    subscriptions::inherit(&mut transaction, id, &[from]).await?;
    sightings::enrol_again_from_value(&mut transaction, &typed.value).await?;
    doubts::review(&mut transaction, &redefined).await?;
    transaction.commit().await?;
    Ok(DetachIdentifierResponse { record_id: id.to_string(), from_id: from.to_string() })
}
