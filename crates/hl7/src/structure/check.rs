//! Where a message's segments depart from its structure.

use super::{Automaton, Edition, candidates};
use crate::dictionary::known_version;
use crate::{Message, SegmentName};

/// How the notation marks a place that takes any segment.
const ANY_SEGMENT: &str = "ANYHL7SEGMENT";

/// A message held against the structure that its header names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StructureCheck {
    /// Such as `ADT_A01`.
    pub name: &'static str,
    /// False where the message's version lacks the structure, and a later version's stands in.
    pub is_of_version: bool,
    /// The fewest that explain the message.
    pub departures: Vec<Departure>,
}

/// One way in which segments do not fit. An index counts the message's segments from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    /// A required segment is not there.
    Missing(SegmentName),
    /// The structure has this segment, but in another place or less often.
    Misplaced(usize),
    /// The structure does not have this segment.
    Foreign(usize),
}

impl Message<'_> {
    /// `None` if the standard has no structure for MSH-9. Z segments and ADD may stand anywhere.
    pub fn check_structure(&self) -> Option<StructureCheck> {
        let header = self.header();
        let kind = header.field(9).part(1);
        let [message_type, structure] = [1, 3].map(|n| kind.part(n).raw().trim().to_ascii_uppercase());
        let version = known_version(header.field(12).part(1).part(1).raw());
        self.check_against(&structure, version)
            .or_else(|| self.check_against(&format!("{message_type}_{}", self.event()), version))
            .or_else(|| self.check_against(&message_type, version))
    }

    /// An event that has had several structures may have any of them.
    fn check_against(&self, name: &str, version: &str) -> Option<StructureCheck> {
        let check = |name, edition: &Edition| StructureCheck {
            name,
            is_of_version: edition.since <= version,
            departures: self.departures_from(edition),
        };
        let mut in_force = candidates(name).filter_map(|(name, editions)| {
            Some(check(name, editions.iter().rfind(|edition| edition.since <= version)?))
        });
        match in_force.next() {
            Some(first) if first.departures.is_empty() => Some(first),
            Some(first) => [first].into_iter().chain(in_force).min_by_key(|check| check.departures.len()),
            None => candidates(name).find_map(|(name, editions)| Some(check(name, editions.first()?))),
        }
    }

    fn departures_from(&self, edition: &Edition) -> Vec<Departure> {
        let names = self.spans.iter().map(|span| span.0).enumerate();
        let standard = names.filter(|(_, name)| !name.as_str().starts_with('Z') && *name != "ADD");
        let mut departures =
            edition.automaton.get_or_init(|| Automaton::new(edition.group())).departures(standard);
        if !departures.is_empty() && edition.syntax.contains(ANY_SEGMENT) {
            departures.retain(|departure| matches!(departure, Departure::Missing(_)));
        }
        // A segment that stands in the wrong place is not also missing from the right one.
        let mut misplaced = Vec::from_iter(departures.iter().filter_map(|departure| match departure {
            Departure::Misplaced(index) => Some(self.spans[*index].0),
            _ => None,
        }));
        misplaced.sort_unstable();
        misplaced.dedup();
        departures
            .retain(|departure| !matches!(departure, Departure::Missing(name) if misplaced.contains(name)));
        departures
    }
}

#[cfg(test)]
mod tests {
    use super::super::EDITIONS;
    use super::*;

    fn departures(kind: &str, segments: &str) -> String {
        let lines = String::from_iter(segments.split(' ').map(|name| format!("{name}|1\r")));
        let text = format!("MSH|^~\\&|||||||{kind}|1|P|2.5\r{lines}");
        let check = Message::parse(&text).unwrap().check_structure().unwrap();
        Vec::from_iter(check.departures.iter().map(|departure| format!("{departure:?}"))).join(" ")
    }

    #[test]
    fn each_fault_is_reported_once() {
        for (kind, segments, expected) in [
            ("ADT^A04", "EVN PID ZPI NK1 NK1 PV1 IN1 IN2 IN1", ""),
            ("ADT^A01", "PID PV1", "Missing(EVN)"),
            ("ADT^A01", "EVN", "Missing(PID) Missing(PV1)"),
            ("ADT^A01", "EVN PID PV1 NK1 AL1", "Misplaced(4)"),
            ("ADT^A01", "EVN PID PV1 OBR", "Foreign(4)"),
            ("ADT^A01", "PID EVN PV1", "Misplaced(1)"),
            ("ORU^R01", "PID OBR OBX NTE OBX ORC OBR OBX PID OBR", ""),
            ("ORU^R01", "PID OBX OBX OBX", "Missing(OBR)"),
            ("ORM^O01", "PID ORC OBR ORC RXO", ""),
            ("ACK^A01", "ERR", "Missing(MSA)"),
        ] {
            assert_eq!(departures(kind, segments), expected, "{kind} {segments}");
        }
    }

    #[test]
    fn every_structure_can_be_completed_from_a_header_alone() {
        for edition in EDITIONS.values().flatten() {
            let found = Automaton::new(edition.group()).departures([(0, SegmentName::MSH)].into_iter());
            assert!(found.iter().all(|it| matches!(it, Departure::Missing(_))), "{}", edition.syntax);
        }
    }
}
