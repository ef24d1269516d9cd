//! Rules: offline, and in a running engine.

mod backlog;
mod cookbook;
mod offline;
mod running;
