//! Decides where a message goes and what is sent.

mod nearest;

pub use crate::nearest::unknown_name;
