//! The three kinds of document, as FHIR R4. Whole messages are converted with the same types.
//!
//! Each is a plain struct of text as a source has it. `into_resource` turns that into valid FHIR, and keeps
//! what fits no code or number as text.

pub use heptad_fhir::types::{Allergy, Coding, Concept, Immunization, Lab, Object, Time, Value};
pub(crate) use heptad_fhir::types::{ResultStatus, is_withdrawal};
