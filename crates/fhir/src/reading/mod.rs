//! A message while it is converted: its segments and their groups, and what has been made of them.

mod segment;
mod value;

use std::cell::RefCell;

use heptad_hl7::identity::Authority;
use heptad_hl7::{Message, Part, SegmentName, Timestamp};
use jiff::tz::TimeZone;
use xxhash_rust::xxh3::Xxh3;

pub(crate) use self::segment::Segment;
pub(crate) use self::value::{Value, is_filled};
use crate::Settings;
use crate::entries::Entries;
use crate::types::Time;

pub(crate) struct Reading<'a> {
    pub message: &'a Message<'a>,
    pub settings: &'a Settings,
    pub entries: Entries,
    /// For times without an offset.
    pub zone: TimeZone,
    /// MSH-4, or else MSH-3: the authority of numbers that name none.
    pub facility: Authority,
    /// MSH-3 and MSH-4, within which order numbers are unique.
    pub sender: String,
    /// MSH-9.1, in upper case.
    pub kind: String,
    /// MSH-9.2, in upper case.
    pub event: String,
    /// Stands for the whole message, in the key of what has no number.
    pub digest: String,
    /// The last time that was read, and its text. Neighbouring fields often have the same.
    last_time: RefCell<(String, Option<Time>)>,
    /// An empty part.
    nothing: Part<'a>,
    lines: Vec<Line<'a>>,
    /// For each byte of the text, whether it reached an element. Empty unless that is asked for.
    used: RefCell<Vec<bool>>,
}

struct Line<'a> {
    name: SegmentName,
    segment: heptad_hl7::Segment<'a>,
    fields: Vec<Part<'a>>,
    parent: Option<usize>,
    children: Vec<usize>,
    /// Whether it is of the earlier results that an order quotes, which may be another patient's.
    is_prior: bool,
}

impl<'a> Reading<'a> {
    pub fn new(message: &'a Message<'a>, settings: &'a Settings) -> Self {
        let (mut lines, mut digest) = (Vec::<Line>::new(), Xxh3::new());
        for (segment, placement) in message.segments().zip(message.placements()) {
            digest.update(segment.raw().as_bytes());
            digest.update(b"\r");
            let (index, parent, is_prior) = (lines.len(), placement.parent, placement.is_prior);
            if let Some(parent) = parent.filter(|_| !is_prior) {
                lines[parent].children.push(index);
            }
            let mut fields = Vec::with_capacity(32);
            fields.extend(segment.fields());
            lines.push(Line {
                name: segment.name(),
                segment,
                fields,
                parent,
                children: Vec::new(),
                is_prior,
            });
        }
        let header = message.header();
        let [application, facility] = [3, 4].map(|field| Authority::read(header.field(field).part(1)));
        // HL7 makes the offset of MSH-7 the default for the whole message.
        let offset = header.field(7).value().parse::<Timestamp>().ok().and_then(|sent| sent.offset);
        Self {
            message,
            settings,
            entries: Entries::default(),
            zone: offset.map_or_else(|| settings.zone(), TimeZone::fixed),
            sender: format!("{}\r{}", application.label(), facility.label()).to_uppercase(),
            facility: if facility.label().is_empty() { application } else { facility },
            kind: header.field(9).value().trim().to_uppercase(),
            event: message.event(),
            digest: format!("{:032x}", digest.digest128()),
            last_time: RefCell::default(),
            nothing: header.field(0),
            lines,
            used: RefCell::default(),
        }
    }

    /// Notes from now on what is used.
    pub fn tracking(self) -> Self {
        Self { used: RefCell::new(vec![false; self.message.as_str().len()]), ..self }
    }

    pub fn into_used(self) -> Vec<bool> {
        self.used.into_inner()
    }

    /// Whether the message speaks with authority of the patient and the visit.
    pub fn is_registration(&self) -> bool {
        self.settings.registration.iter().any(|kind| kind.eq_ignore_ascii_case(&self.kind))
    }

    pub fn header(&'a self) -> Segment<'a> {
        Segment::at_index(self, 0)
    }

    /// Those with these indexes, without prior results.
    pub fn segments(&'a self, range: std::ops::Range<usize>) -> impl Iterator<Item = Segment<'a>> + Clone {
        range.filter(|&index| !self.lines[index].is_prior).map(|index| Segment::at_index(self, index))
    }

    pub fn named(&'a self, name: &'static str) -> impl Iterator<Item = Segment<'a>> {
        self.segments(0..self.lines.len()).filter(move |segment| segment.is(name))
    }

    /// The first of that name, or else one whose fields are all empty.
    pub fn first(&'a self, name: &'static str) -> Segment<'a> {
        self.named(name).next().unwrap_or_else(|| Segment::absent(self))
    }

    /// Whether a byte may be part of the separator of components, or of subcomponents.
    fn may_separate(&self, byte: u8) -> bool {
        let (delimiters, character) = (self.message.delimiters(), char::from(byte));
        !byte.is_ascii() || character == delimiters.component || Some(character) == delimiters.subcomponent
    }

    /// Sees that a component is empty in much less time than it takes to split a repetition.
    fn lacks_component(&self, repetition: Part, number: usize) -> bool {
        let Some(separator) = u8::try_from(self.message.delimiters().component).ok().filter(u8::is_ascii)
        else {
            return false;
        };
        repetition
            .raw()
            .as_bytes()
            .split(|byte| *byte == separator)
            .nth(number - 1)
            .is_none_or(<[u8]>::is_empty)
    }

    fn time(&self, text: &str) -> Option<Time> {
        let mut last = self.last_time.borrow_mut();
        if last.0 != text {
            *last = (text.to_owned(), Time::exact(text, &self.zone));
        }
        last.1.clone()
    }

    fn mark(&self, part: Part) {
        let mut used = self.used.borrow_mut();
        if !used.is_empty() && !part.is_empty() {
            used[offset(self.message, part)..][..part.raw().len()].fill(true);
        }
    }
}

/// Where a part that is not empty starts in its message's text.
pub(crate) fn offset(message: &Message, part: Part) -> usize {
    part.raw().as_ptr().addr() - message.as_str().as_ptr().addr()
}
