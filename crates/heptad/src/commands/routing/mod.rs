//! The commands for working with rules: `route`, `test` and `replay`.

mod input;
pub mod replay;
pub mod route;
pub mod test;
mod trial;
