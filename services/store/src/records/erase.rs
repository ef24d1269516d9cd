//! The part of erasing a patient that concerns their record.

use heptad_hl7::identity::{Identifier, Person};
use sqlx::PgConnection;
use uuid::Uuid;

use super::directory::{Directory, Owner};
use super::{Turn, doubts};
use crate::{Error, Store};

/// What the records know of the people who have one number.
pub(crate) struct Holders(Directory);

impl Holders {
    /// Of that number, and of any other that `people` have.
    pub async fn of(
        connection: &mut PgConnection,
        number: &Identifier,
        people: &[&Person],
    ) -> Result<Self, Error> {
        let identifiers = people.iter().flat_map(|person| &person.identifiers).chain([number]);
        Ok(Self(Directory::of_values(connection, identifiers.map(|own| &*own.value).collect()).await?))
    }

    /// Each record that has the number: its family, and its patient.
    pub fn meant_by(&self, number: &Identifier) -> Vec<(Uuid, &Person)> {
        let entries = self.0.meant_by(number).into_iter().map(|id| self.0.entry(id));
        entries.map(|entry| (entry.family, &entry.person)).collect()
    }

    /// The family of the record that this person's messages go to.
    pub fn family_of(&self, person: &Person) -> Option<Uuid> {
        let Owner::Record(id) = self.0.owner(person) else { return None };
        Some(self.0.entry(id).family)
    }
}

/// Removes a record with those merged with it, and all their documents.
pub(crate) async fn erase(store: &Store, family: Uuid) -> Result<(), Error> {
    let mut transaction = Turn::Identities.take(store).await?;
    let erased = sqlx::query_scalar("DELETE FROM heptad_records WHERE family = $1 RETURNING id");
    let erased: Vec<Uuid> = erased.bind(family).fetch_all(&mut *transaction).await?;
    doubts::review(&mut transaction, &erased).await?;
    Ok(transaction.commit().await?)
}
