//! Reads the data types of v2 that whole messages and the agents both need.

use heptad_hl7::{Message, Part, Segment};

pub use super::value::{ATTACHMENT, attachment, embedded, typed};
use super::{Coding, Concept};

/// What immunization registries send in RXA-5 when no vaccine was given.
pub const NO_VACCINE: &str = "998";
/// What they send in RXA-6 when the amount is not known.
pub const NO_AMOUNT: &str = "999";
/// Holds OBX-4 in an Observation.
pub const SUB_ID: &str = "http://hl7.org/fhir/StructureDefinition/observation-v2-subid";

/// The first component. Empty for the explicit null.
pub fn text(part: Part) -> String {
    Some(part.value().trim()).filter(|value| *value != "\"\"").unwrap_or_default().to_owned()
}

/// The same in upper case.
pub fn upper(part: Part) -> String {
    text(part).to_uppercase()
}

/// The whole of a field, with a line for each repetition.
pub fn lines(field: Part) -> String {
    let whole = Vec::from_iter(field.parts().map(|repetition| repetition.decoded())).join("\n");
    if whole.trim() == "\"\"" { String::new() } else { whole }
}

/// The first repetition of a CE, CWE or CNE.
pub fn concept(field: Part) -> Concept {
    repetition_concept(field.part(1))
}

/// One CE, CWE or CNE.
pub fn repetition_concept(repetition: Part) -> Concept {
    // An `&` that a sender did not escape is part of the text.
    let component = |number| repetition.part(number).decoded().trim().replace("\"\"", "");
    let coding = |first| Coding {
        code: component(first),
        display: component(first + 1),
        system: component(first + 2),
    };
    Concept { codings: vec![coding(1), coding(4)], text: component(9) }
}

/// The unit in a field's first repetition.
pub fn unit(field: Part) -> Coding {
    unit_in(field.part(1))
}

/// Senders leave the caret of a power unescaped, as in `10^9/L` and `kg/m^2`.
pub(crate) fn unit_in(repetition: Part) -> Coding {
    let mut components: Vec<String> = Vec::new();
    for next in repetition.parts().map(|component| component.decoded().trim().replace("\"\"", "")) {
        match components.last_mut() {
            Some(last) if is_power(last, &next) => *last += &format!("^{next}"),
            _ => components.push(next),
        }
    }
    let mut components = components.into_iter();
    let [code, display, system] = std::array::from_fn(|_| components.next().unwrap_or_default());
    Coding { code, display, system }
}

/// Whether `next` is an exponent of the unit that `base` ends in, and not the unit's text.
fn is_power(base: &str, next: &str) -> bool {
    let exponent = next.trim_start_matches(['-', '+']);
    let rest = exponent.trim_start_matches(|c: char| c.is_ascii_digit());
    let last_unit = base.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_dimension =
        matches!(&*last_unit.to_lowercase(), "m" | "dm" | "cm" | "mm" | "um" | "µm" | "s" | "in" | "ft");
    match exponent.len() - rest.len() {
        1 | 2 if base.ends_with("10") => true,
        1 => {
            (is_dimension || next.starts_with('-'))
                && (rest.is_empty() || rest.starts_with(['/', '.', '*', ')']))
        }
        _ => false,
    }
}

/// A sender that leaves a line end unescaped breaks its segment in two. Other lines between segments are junk.
pub fn unwrapped(message: &Message, segment: Segment, lines: &str) -> String {
    let delimiters = message.delimiters();
    let ends_in_text =
        || matches!((segment.name().as_str(), segment.fields().count()), ("OBX", 5) | ("NTE", 3));
    if lines.is_empty() || !lines.contains(delimiters.field) && !ends_in_text() {
        return segment.raw().to_owned();
    }
    let line_end = delimiters.escape("\n").unwrap_or(" ".into());
    Vec::from_iter([segment.raw()].into_iter().chain(lines.split('\r'))).join(&line_end)
}
