//! What a message can be found by. A term is a hash, so it has one size, and its index holds no name.

use heptad_hl7::{Message, Segment};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A message about more patients than this is found by the first ones.
const MAX_TERMS: usize = 2_000;

pub(crate) fn of_patient_id(id: &str) -> i64 {
    term(id.trim(), 1)
}

pub(crate) fn of_name(name: &str) -> impl Iterator<Item = i64> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(|word| term(word, 2))
}

pub(crate) fn of_message(message: &Message) -> Vec<i64> {
    let mut terms: Vec<i64> =
        message.patient_numbers().iter().map(|number| of_patient_id(&number.value)).take(MAX_TERMS).collect();
    for name in patients(message).flat_map(|pid| pid.field(5).parts()) {
        // Family, given and middle names; the later components are titles and codes.
        for component in name.parts().take(3) {
            terms.extend(of_name(&component.decoded()).take(MAX_TERMS - terms.len()));
        }
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// Any of its words finds it as a name would. Only `ids` find it as a patient's, which is what erasing goes by.
pub(crate) fn of_document(ids: &[impl AsRef<str>], value: &heptad_formats::Value) -> Vec<i64> {
    let mut terms = Vec::from_iter(ids.iter().map(|id| of_patient_id(id.as_ref())).take(MAX_TERMS));
    value.each_leaf(&mut |text| terms.extend(of_name(text).take(MAX_TERMS - terms.len())));
    terms.sort_unstable();
    terms.dedup();
    terms
}

pub(crate) fn patients<'a>(message: &Message<'a>) -> impl Iterator<Item = Segment<'a>> {
    message.segments().filter(|segment| segment.name().as_str() == "PID")
}

/// Neither blank nor the explicit null.
pub(crate) fn has_value(value: &str) -> bool {
    !matches!(value.trim(), "" | "\"\"")
}

fn term(text: &str, kind: u64) -> i64 {
    xxh3_64_with_seed(text.to_lowercase().as_bytes(), kind).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_found_by_every_id_and_each_word_of_a_name() {
        let text = "MSH|^~\\&|A\rPID|1|e2|A1^^^H~b2^^^K|\"\"|de la Test^Éva^^^Dr\rMRG|old9\r";
        let terms = of_message(&Message::parse(text).unwrap());
        assert!(["a1", "B2", "E2", "OLD9"].iter().all(|id| terms.contains(&of_patient_id(id))));
        assert!(of_name("éva, TEST").all(|term| terms.contains(&term)));
        assert_eq!(terms.len(), 8);
    }
}
