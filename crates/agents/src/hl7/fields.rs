//! A message's segments and data types, as the three readers need them.

use heptad_hl7::{Message, Part, Segment, Timestamp};
use heptad_proto::v1::PatientMessage;
use jiff::tz::TimeZone;

use crate::fhir::{Coding, Concept, Time};

pub(super) struct Reading<'a> {
    segments: Vec<Segment<'a>>,
    children: Vec<Vec<usize>>,
    parents: Vec<Option<usize>>,
    zone: TimeZone,
    /// MSH-3 and MSH-4, within which a source's ids are unique.
    pub sender: String,
    /// The same for a message and its resends.
    pub identity: String,
    /// MSH-7 in seconds, or 0.
    pub sent: i64,
    pub position: u64,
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
        let parents: Vec<_> = message.parents().into_iter().map(|parent| Some(parent? - 1)).collect();
        let mut children = vec![Vec::new(); parents.len()];
        for (index, parent) in parents.iter().enumerate() {
            parent.iter().for_each(|&parent| children[parent].push(index));
        }
        Self {
            segments: message.segments().collect(),
            children,
            parents,
            sender: id(&[&name(3), &name(4)]),
            sent: sent.and_then(|sent| sent.to_instant(&zone).ok()).map_or(0, |sent| sent.as_second()),
            zone,
            position: stored.position,
            source: format!(
                "message {control_id} from {} {}, receipt {}",
                name(3),
                name(4),
                stored.receipt_id
            ),
            identity: first_of([control_id, stored.receipt_id.clone()]),
        }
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

/// The first component. Empty for the explicit null.
pub(super) fn text(part: Part) -> String {
    Some(part.value().trim()).filter(|value| *value != "\"\"").unwrap_or_default().to_owned()
}

pub(super) fn upper(part: Part) -> String {
    text(part).to_uppercase()
}

/// The whole of a field, with a line for each repetition.
pub(super) fn lines(field: Part) -> String {
    let whole = Vec::from_iter(field.parts().map(|repetition| repetition.decoded())).join("\n");
    if whole.trim() == "\"\"" { String::new() } else { whole }
}

pub(super) fn first_of<const N: usize>(candidates: [String; N]) -> String {
    candidates.into_iter().find(|candidate| !candidate.is_empty()).unwrap_or_default()
}

/// The first repetition of a CE, CWE or CNE.
pub(super) fn concept(field: Part) -> Concept {
    repetition_concept(field.part(1))
}

pub(super) fn repetition_concept(repetition: Part) -> Concept {
    // An `&` that a sender did not escape is part of the text.
    let component = |number| repetition.part(number).decoded().trim().replace("\"\"", "");
    let coding = |first| Coding {
        code: component(first),
        display: component(first + 1),
        system: component(first + 2),
    };
    Concept { codings: vec![coding(1), coding(4)], text: component(9) }
}

pub(super) fn unit(field: Part) -> Coding {
    let mut coding = concept(field).codings.swap_remove(0);
    // `10^9/L`, sent without an escape, would be cut to `10`.
    if coding.code.ends_with("10") && coding.display.starts_with(|c: char| c.is_ascii_digit()) {
        coding = Coding { code: field.decoded().into_owned(), ..Coding::default() };
    }
    coding
}

/// Joins the parts of a source id, so that no other parts give the same.
pub(super) fn id(parts: &[&str]) -> String {
    Vec::from_iter(
        parts.iter().map(|part| part.replace('\\', "\\\\").replace('|', "\\F").replace('#', "\\N")),
    )
    .join("|")
}
