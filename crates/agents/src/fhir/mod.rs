//! The three kinds of document, as FHIR R4.
//!
//! Each is a plain struct of text as a source has it. `into_resource` turns that into valid FHIR, and keeps
//! what fits no code or number as text.

mod allergy;
mod concept;
mod immunization;
mod lab;
mod object;
mod quantity;
mod status;
mod time;

pub use allergy::Allergy;
pub use concept::{Coding, Concept};
pub use immunization::Immunization;
pub use lab::{Lab, Value};
pub use object::Object;
pub(crate) use status::{ResultStatus, is_withdrawal};
pub use time::Time;

fn annotations(notes: &[String]) -> Vec<Object> {
    notes.iter().filter(|note| !note.trim().is_empty()).map(|note| Object::new().text("text", note)).collect()
}
