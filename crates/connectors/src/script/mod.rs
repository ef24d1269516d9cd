//! What scripts reach while the engine runs: `state` in the store, and the connections. With the link and the timer.

pub mod link;
pub mod timer;
mod web;
mod world;

pub use self::world::Ledger;
