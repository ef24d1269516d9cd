//! The standard's message structures, from 2.3 to 2.8.2: which segments form groups, and in what order.

mod alignment;
mod check;
mod cursor;
mod syntax;

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use self::alignment::Automaton;
pub use self::check::{Departure, StructureCheck};
pub(crate) use self::cursor::{Cursor, Fit, Prior};
use self::syntax::Group;
use crate::Segment;
use crate::dictionary::{known_version, rows};

const STRUCTURES: &str = include_str!("../../dictionary/structures.tsv");
const EVENTS: &str = include_str!("../../dictionary/events.tsv");

/// One structure, as it is from one version on.
struct Edition {
    since: &'static str,
    syntax: &'static str,
    parsed: OnceLock<Group>,
    automaton: OnceLock<Automaton>,
}

impl Edition {
    fn group(&self) -> &Group {
        self.parsed.get_or_init(|| Group::parse(self.syntax))
    }
}

/// Each structure's editions, oldest first.
static EDITIONS: LazyLock<HashMap<&str, Vec<Edition>>> = LazyLock::new(|| {
    let mut editions: HashMap<_, Vec<_>> = HashMap::new();
    for [since, name, syntax] in rows(STRUCTURES) {
        let edition = Edition { since, syntax, parsed: OnceLock::new(), automaton: OnceLock::new() };
        editions.entry(name).or_default().push(edition);
    }
    editions
});

/// From a name such as `ADT_A04` to the structures that it has had.
static ALIASES: LazyLock<HashMap<String, Vec<&str>>> = LazyLock::new(|| {
    let mut aliases: HashMap<_, Vec<_>> = HashMap::new();
    for [structure, events] in rows(EVENTS) {
        for event in events.split(' ') {
            aliases.entry(format!("{}_{event}", &structure[..3])).or_default().push(structure);
        }
    }
    aliases
});

impl Cursor {
    /// Starts on the structure that MSH-9.3 names, or else that of the type and event.
    pub fn for_header(header: &Segment) -> Option<Self> {
        let kind = header.field(9).part(1);
        let [message_type, event, structure] = [1, 2, 3].map(|n| kind.part(n).raw().trim());
        let version = known_version(header.field(12).part(1).part(1).raw());
        let group = named(&structure.to_ascii_uppercase(), version)
            .or_else(|| named(&format!("{message_type}_{event}").to_ascii_uppercase(), version));
        group.map(Self::new)
    }
}

/// The edition of that version or, for a structure that came later, its first.
fn named(name: &str, version: &str) -> Option<&'static Group> {
    let mut candidates = candidates(name).map(|(_, editions)| editions);
    let in_force = candidates.clone().find_map(|all| all.iter().rfind(|edition| edition.since <= version));
    let edition = in_force.or_else(|| candidates.next()?.first())?;
    Some(edition.group())
}

/// The structure of that name, and then those that its event has had, each with its editions.
fn candidates(name: &str) -> impl Iterator<Item = (&'static str, &'static [Edition])> + Clone {
    let aliases = ALIASES.get(name).into_iter().flatten().rev().copied();
    let found = [name].into_iter().chain(aliases).filter_map(|name| EDITIONS.get_key_value(name));
    found.map(|(name, editions)| (*name, editions.as_slice()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_structure_parses_and_every_event_has_one() {
        for edition in EDITIONS.values().flatten() {
            assert!(!Group::parse(edition.syntax).members.is_empty(), "{}", edition.syntax);
        }
        for structure in ALIASES.values().flatten() {
            assert!(EDITIONS.contains_key(structure), "{structure}");
        }
    }
}
