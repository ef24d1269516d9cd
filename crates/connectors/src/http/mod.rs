//! Web services.

mod json;
pub(crate) mod link;
