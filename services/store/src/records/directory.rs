//! Finds the record that a person is, and makes and updates records.

use std::collections::BTreeSet;

use foldhash::HashMap;
use heptad_hl7::identity::{Demographics, Difference, Identifier, Likeness, MAX_IDENTIFIERS, Person};
use sqlx::PgConnection;
use uuid::Uuid;

use super::people::{self, Entry, Weight};
use super::subscriptions;

/// The records that hold some numbers. Changing them takes [`super::Turn::Identities`].
#[derive(Default)]
pub(super) struct Directory {
    entries: HashMap<Uuid, Entry>,
    /// By an identifier's value.
    holders: HashMap<String, BTreeSet<Uuid>>,
    changed: BTreeSet<Uuid>,
    /// Of those, the ones that may now fit other messages than before.
    redefined: BTreeSet<Uuid>,
}

/// Whose a message is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Owner {
    Record(Uuid),
    Nobody,
    /// One of these has the number and differs, or several fit.
    Doubtful(Vec<Uuid>, Option<Difference>),
}

impl Directory {
    /// All records that have one of these people's numbers, under any authority.
    pub async fn of<'a>(
        connection: &mut PgConnection,
        people: impl IntoIterator<Item = &'a Person>,
    ) -> Result<Self, sqlx::Error> {
        let identifiers = people.into_iter().flat_map(|person| &person.identifiers);
        Self::of_values(connection, identifiers.map(|identifier| &*identifier.value).collect()).await
    }

    pub async fn of_values(connection: &mut PgConnection, values: Vec<&str>) -> Result<Self, sqlx::Error> {
        let holders =
            sqlx::query_scalar("SELECT DISTINCT record_id FROM heptad_identifiers WHERE value = ANY ($1)");
        let ids: Vec<Uuid> = holders.bind(values).fetch_all(&mut *connection).await?;
        let mut directory = Self { entries: people::entries(connection, &ids).await?, ..Self::default() };
        for (id, entry) in &directory.entries {
            for identifier in &entry.person.identifiers {
                directory.holders.entry(identifier.value.clone()).or_default().insert(*id);
            }
        }
        Ok(directory)
    }

    pub fn entry(&self, id: Uuid) -> &Entry {
        &self.entries[&id]
    }

    /// The records that have an identifier which a person typed, oldest first.
    pub fn meant_by(&self, typed: &Identifier) -> Vec<Uuid> {
        let has_it = |id: &Uuid| self.entries[id].person.identifiers.iter().any(|own| own.is_meant_by(typed));
        self.holders.get(&typed.value).into_iter().flatten().copied().filter(has_it).collect()
    }

    pub fn is_held(&self, identifier: &Identifier) -> bool {
        let mut holders = self.holders.get(&identifier.value).into_iter().flatten();
        holders.any(|id| self.entries[id].person.holding(identifier).is_some())
    }

    pub fn owner(&self, seen: &Person) -> Owner {
        let (mut same, mut doubtful) = (Vec::new(), Vec::new());
        for (id, likeness) in self.likenesses(seen) {
            match likeness {
                Likeness::Same => same.push(id),
                Likeness::Doubtful(difference) => doubtful.push((id, difference)),
                Likeness::None | Likeness::Linked => {}
            }
        }
        let agrees =
            |id: &Uuid| self.entries[id].descriptions().any(|known| seen.demographics.agrees_with(known));
        if same.iter().any(agrees) {
            same.retain(agrees);
        }
        same.sort_by_key(|id| self.entries[id].person.key() != seen.key());
        match (&same[..], doubtful.first()) {
            ([], None) => Owner::Nobody,
            ([], Some(&(_, difference))) => {
                Owner::Doubtful(doubtful.iter().map(|(id, _)| *id).collect(), Some(difference))
            }
            ([first, rest @ ..], _) if rest.iter().all(|id| self.are_family(*first, *id)) => {
                Owner::Record(*first)
            }
            _ => Owner::Doubtful(same, None),
        }
    }

    /// The records that go by another number, and yet can only be this person's.
    pub fn linked(&self, seen: &Person) -> impl Iterator<Item = Uuid> {
        self.likenesses(seen).filter(|(_, likeness)| *likeness == Likeness::Linked).map(|(id, _)| id)
    }

    pub fn are_family(&self, one: Uuid, other: Uuid) -> bool {
        self.entries[&one].family == self.entries[&other].family
    }

    fn likenesses(&self, seen: &Person) -> impl Iterator<Item = (Uuid, Likeness)> {
        let holders = seen.identifiers.iter().filter_map(|identifier| self.holders.get(&identifier.value));
        let candidates: BTreeSet<Uuid> = holders.flatten().copied().collect();
        candidates
            .into_iter()
            .map(|id| (id, seen.likeness(&self.entries[&id].person, &self.entries[&id].aliases)))
    }

    /// Makes a record with all of the person's identifiers, whoever else has them.
    pub fn add(&mut self, person: &Person, weight: Weight) -> Uuid {
        let id = Uuid::now_v7();
        for identifier in &person.identifiers {
            self.holders.entry(identifier.value.clone()).or_default().insert(id);
        }
        self.entries.insert(id, Entry { person: person.clone(), aliases: Vec::new(), family: id, weight });
        self.changed.insert(id);
        self.redefined.insert(id);
        id
    }

    /// Gives a record what a message of its patient says: free identifiers, and the name, birth date and sex
    /// where the record has none or the message weighs more.
    pub fn update(&mut self, id: Uuid, seen: &Person, weight: Weight) {
        let mut entry = self.entries[&id].clone();
        for identifier in &seen.identifiers {
            let has_room = entry.person.identifiers.len() < MAX_IDENTIFIERS;
            match entry.person.identifiers.iter_mut().find(|own| own.fits(identifier)) {
                Some(own) => _ = own.refine(identifier),
                None if has_room && !self.is_held(identifier) => {
                    entry.person.identifiers.push(identifier.clone());
                    self.holders.entry(identifier.value.clone()).or_default().insert(id);
                }
                None => {}
            }
        }
        let (mut newer, mut older) = (seen.demographics.clone(), entry.person.demographics.clone());
        if weight < entry.weight {
            std::mem::swap(&mut newer, &mut older);
        }
        fill_blanks(&mut newer, &older);
        fill_blanks(&mut older, &newer);
        let was_another =
            older.difference(&newer).is_some() || !older.family_name.eq_ignore_ascii_case(&newer.family_name);
        if was_another && !entry.aliases.contains(&older) {
            entry.aliases.push(older);
        }
        (entry.person.demographics, entry.weight) = (newer, weight.max(entry.weight));

        let before = &self.entries[&id];
        if (&entry.person.identifiers, &entry.aliases) != (&before.person.identifiers, &before.aliases) {
            self.redefined.insert(id);
        }
        if entry != *before {
            self.changed.insert(id);
            self.entries.insert(id, entry);
        }
    }

    /// Takes an identifier from a record.
    pub fn remove(&mut self, id: Uuid, identifier: &Identifier) {
        if let Some(entry) = self.entries.get_mut(&id) {
            entry.person.identifiers.retain(|own| own != identifier);
            self.changed.insert(id);
            self.redefined.insert(id);
        }
    }

    /// Returns the records that may now fit other messages than before.
    pub async fn save(self, connection: &mut PgConnection) -> Result<Vec<Uuid>, sqlx::Error> {
        let entries = |ids: &BTreeSet<Uuid>| Vec::from_iter(ids.iter().map(|id| (*id, &self.entries[id])));
        people::save(connection, &entries(&self.changed)).await?;
        people::save_identifiers(connection, &entries(&self.redefined)).await?;
        let redefined = Vec::from_iter(self.redefined);
        // What sources hold for them now may lie behind the handlers' positions.
        subscriptions::rewind(connection, &redefined).await?;
        Ok(redefined)
    }
}

fn fill_blanks(own: &mut Demographics, other: &Demographics) {
    for (kept, given) in [
        (&mut own.family_name, &other.family_name),
        (&mut own.given_name, &other.given_name),
        (&mut own.birth_date, &other.birth_date),
        (&mut own.sex, &other.sex),
    ] {
        if kept.is_empty() {
            kept.clone_from(given);
        }
    }
}
