//! Who may do what, and who did.

pub mod audit;
pub mod tokens;
