//! Rules: offline, and in a running engine.

mod backlog;
mod cookbook;
mod formats;
mod mirth;
mod offline;
mod running;
mod scripts;
