//! A message's segments and data types, as the three readers need them.

use std::cell::RefCell;
use std::collections::HashMap;

pub(super) use heptad_fhir::types::read::{concept, lines, repetition_concept, text, unit, upper};
use heptad_hl7::{Message, Part, Precision, Segment, Timestamp};
use heptad_proto::v1::PatientMessage;
use jiff::tz::TimeZone;

use crate::fhir::Time;
use crate::handler::shorten;

/// When a sender said something. Statements take effect in this order, whatever the order of their arrival.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    /// In microseconds: a time of the statement's own, or else `sent`.
    pub stated: i64,
    /// MSH-7 in microseconds. A message without one counts as the latest.
    pub sent: i64,
    /// MSH-10 behind its length, so that 10 follows 9.
    pub control_id: (usize, String),
    /// Of messages that are alike in all the above, the one that came later is a revision.
    pub position: u64,
}

impl Moment {
    /// Whether the senders' times leave open which of the two is the later.
    pub fn ties_with(&self, other: &Self) -> bool {
        (self.stated, self.sent) == (other.stated, other.sent) || self.stated.max(other.stated) == i64::MAX
    }
}

pub(super) struct Reading<'a> {
    segments: Vec<Segment<'a>>,
    children: Vec<Vec<usize>>,
    parents: Vec<Option<usize>>,
    pub zone: TimeZone,
    /// MSH-3 and MSH-4, within which a source's ids are unique.
    pub sender: String,
    pub moment: Moment,
    receipt_id: String,
    /// How often each statement's name has been given out.
    names: RefCell<HashMap<String, usize>>,
    pub source: String,
}

impl<'a> Reading<'a> {
    pub fn new(message: &Message<'a>, stored: &PatientMessage, zone: &TimeZone) -> Self {
        let header = message.header();
        let sent = header.field(7).value().parse::<Timestamp>().ok();
        // HL7 makes the offset of MSH-7 the default for the whole message.
        let zone = sent.and_then(|sent| sent.offset).map_or_else(|| zone.clone(), TimeZone::fixed);
        let name =
            |field| first_of([1, 2].map(|component| text(header.field(field).part(1).part(component))));
        let control_id = text(header.field(10));
        let sent =
            sent.and_then(|sent| sent.to_instant(&zone).ok()).map_or(i64::MAX, |sent| sent.as_microsecond());
        let parents: Vec<_> = message.placements().into_iter().map(|placement| placement.parent).collect();
        let mut children = vec![Vec::new(); parents.len()];
        for (index, parent) in parents.iter().enumerate() {
            parent.iter().for_each(|&parent| children[parent].push(index));
        }
        Self {
            segments: message.segments().collect(),
            children,
            parents,
            sender: id(&[&name(3), &name(4)]),
            zone,
            source: format!(
                "message {control_id} from {} {}, receipt {}",
                name(3),
                name(4),
                stored.receipt_id
            ),
            receipt_id: stored.receipt_id.clone(),
            names: RefCell::default(),
            moment: Moment {
                stated: sent,
                sent,
                control_id: (control_id.len(), control_id),
                position: stored.position,
            },
        }
    }

    /// The message's moment, with the time in this field if that is exact to the minute.
    pub fn moment_of(&self, field: Part) -> Moment {
        let own = text(field).parse::<Timestamp>().ok().filter(|time| time.precision >= Precision::Minute);
        let own = own.and_then(|time| time.to_instant(&self.zone).ok());
        Moment { stated: own.map_or(self.moment.sent, |time| time.as_microsecond()), ..self.moment.clone() }
    }

    /// A name for a statement that no other has, and that is the same each time the excerpt is read.
    pub fn name(&self, parts: &[&str]) -> String {
        let name = name(&self.receipt_id, parts);
        match *self.names.borrow_mut().entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name}#{count}"),
        }
    }

    /// Nearest first.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = Segment<'a>> {
        std::iter::successors(self.parents[index], |&index| self.parents[index])
            .map(|index| self.segments[index])
    }

    pub fn message_type(&self) -> String {
        upper(self.segments[0].field(9))
    }

    pub fn named(&self, name: &'static str) -> impl Iterator<Item = (usize, Segment<'a>)> {
        self.segments.iter().copied().enumerate().filter(move |(_, segment)| segment.name().as_str() == name)
    }

    pub fn children(&self, index: usize, name: &'static str) -> impl Iterator<Item = (usize, Segment<'a>)> {
        let children = self.children[index].iter().map(|&child| (child, self.segments[child]));
        children.filter(move |(_, segment)| segment.name().as_str() == name)
    }

    /// The ORC of an order: above its OBR or RXA or, in some messages, below.
    pub fn common_order(&self, index: usize) -> Option<Segment<'a>> {
        let above = self.parents[index].map(|parent| self.segments[parent]);
        let below = || self.children(index, "ORC").next().map(|(_, orc)| orc);
        above.filter(|parent| parent.name().as_str() == "ORC").or_else(below)
    }

    pub fn notes(&self, index: usize) -> Vec<String> {
        self.children(index, "NTE").map(|(_, nte)| lines(nte.field(3))).collect()
    }

    /// A time that cannot be read goes into `notes` as it was sent.
    pub fn time(&self, sent: &str, notes: &mut Vec<String>) -> Option<Time> {
        let time = Time::parse(sent, &self.zone);
        notes.extend((time.is_none() && !sent.is_empty()).then(|| format!("Time as sent: {sent}")));
        time
    }
}

pub(super) fn first_of<const N: usize>(candidates: [String; N]) -> String {
    candidates.into_iter().find(|candidate| !candidate.is_empty()).unwrap_or_default()
}

pub(super) fn name(receipt_id: &str, parts: &[&str]) -> String {
    shorten(&format!("{receipt_id}|{}", id(parts)))
}

/// Joins the parts of a source id, so that no other parts give the same.
pub(super) fn id(parts: &[&str]) -> String {
    Vec::from_iter(
        parts.iter().map(|part| part.replace('\\', "\\\\").replace('|', "\\F").replace('#', "\\N")),
    )
    .join("|")
}
