//! Which of a message's values reached an element.

use heptad_hl7::{Message, Part, SegmentName, dictionary};
use serde::Serialize;

use crate::reading::is_filled;

/// Set ids and the delimiters of MSH-1 and MSH-2 are the message's frame, and are not counted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Coverage {
    /// How many fields have a value.
    pub filled: usize,
    /// How many of those reached an element, whole or in part.
    pub mapped: usize,
    /// In the message's order.
    pub unmapped: Vec<Unmapped>,
}

/// A field with a value that reached no element, or such a part of a field that did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Unmapped {
    /// Such as `ZPI-2` or `PID-11.8`.
    pub path: String,
    /// The standard's name for it, if there is one.
    pub name: String,
}

impl Coverage {
    /// `used` says of each byte of the message's text whether it was.
    pub(crate) fn of(message: &Message, used: &[bool]) -> Self {
        let is_used = |part: Part| used[crate::reading::offset(message, part)];
        let version = message.header().field(12).value();
        let mut coverage = Self::default();
        for segment in message.segments() {
            let name = segment.name();
            let described = dictionary::segment_in(&version, name).or_else(|| dictionary::segment(name));
            let frame = match name {
                SegmentName::MSH => 2,
                _ => usize::from(dictionary::has_set_id(name) == Some(true)),
            };
            for (field, number) in
                segment.fields().zip(1..).skip(frame).filter(|(field, _)| is_filled(*field))
            {
                let info = described.and_then(|described| described.fields.get(number - 1));
                let title = info.map_or("", |info| info.title);
                let leaves = Vec::from_iter(leaves(field));
                coverage.filled += 1;
                if !leaves.iter().any(|(leaf, _)| is_used(*leaf)) {
                    coverage
                        .unmapped
                        .push(Unmapped { path: format!("{name}-{number}"), name: title.to_owned() });
                    continue;
                }
                coverage.mapped += 1;
                let mut lost =
                    Vec::from_iter(leaves.iter().filter(|(leaf, _)| !is_used(*leaf)).map(|lost| lost.1));
                lost.sort_unstable();
                lost.dedup();
                coverage.unmapped.extend(lost.into_iter().map(|component| {
                    let own = info.and_then(|info| info.components.get(component - 1));
                    let title = own.map_or_else(|| title.to_owned(), |own| format!("{title}: {}", own.title));
                    Unmapped { path: format!("{name}-{number}.{component}"), name: title }
                }));
            }
        }
        let stray = Unmapped { path: "line".to_owned(), name: "A line that is no segment".to_owned() };
        coverage.unmapped.extend(std::iter::repeat_n(stray, message.stray_lines()));
        coverage
    }
}

/// Each subcomponent that has a value, with its component's number.
fn leaves(field: Part) -> impl Iterator<Item = (Part, usize)> {
    let components = field.parts().flat_map(|repetition| repetition.parts().zip(1..));
    let leaves = components.flat_map(|(component, number)| component.parts().map(move |leaf| (leaf, number)));
    leaves.filter(|(leaf, _)| is_filled(*leaf))
}
