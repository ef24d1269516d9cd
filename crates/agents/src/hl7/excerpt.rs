//! Cuts a message down to the segments that a handler reads.

use heptad_fhir::types::read::unwrapped;
use heptad_hl7::Message;

/// MSH and the segments of these names with their notes, each on one line. `None` if it has none of them.
pub(super) fn of(message: &Message, names: &[&str]) -> Option<String> {
    let mut is_kept = Vec::with_capacity(message.segments().len());
    let mut text = String::new();
    for (index, (segment, placement)) in message.segments().zip(message.placements()).enumerate() {
        let is_wanted = match segment.name().as_str() {
            "NTE" => placement.parent.is_some_and(|parent| parent > 0 && is_kept[parent]),
            name => names.contains(&name) && !placement.is_prior,
        };
        is_kept.push(is_wanted);
        if is_wanted || index == 0 {
            text += &unwrapped(message, segment, message.wrapped_lines(index));
            text.push('\r');
        }
    }
    is_kept.contains(&true).then_some(text)
}
