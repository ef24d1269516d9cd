//! What whole messages and the agents share: data types, and the core of three resources.
//!
//! Each is a plain struct of text as a source has it. `into_resource` turns that into valid FHIR, and keeps
//! what fits no code or number as text.

mod allergy;
mod concept;
mod immunization;
pub(crate) mod json;
mod lab;
mod object;
pub(crate) mod quantity;
pub mod read;
mod status;
mod time;
mod value;

use std::borrow::Cow;

pub use allergy::Allergy;
pub use concept::{Coding, Concept};
pub(crate) use concept::{absent, system_uri, term};
pub use immunization::Immunization;
pub use lab::{Lab, Value};
pub use object::Object;
pub use status::{ResultStatus, is_withdrawal};
pub use time::Time;

/// Without the blanks around it, and the control characters that FHIR forbids.
pub(crate) fn cleaned(text: &str) -> Cow<'_, str> {
    let is_forbidden = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\r' | b'\n');
    if !text.bytes().any(is_forbidden) {
        return text.trim().into();
    }
    text.replace(|c| u8::try_from(c).is_ok_and(is_forbidden), "").trim().to_owned().into()
}

fn annotations(notes: &[String]) -> Vec<Object> {
    notes.iter().filter(|note| !note.trim().is_empty()).map(|note| Object::new().text("text", note)).collect()
}
