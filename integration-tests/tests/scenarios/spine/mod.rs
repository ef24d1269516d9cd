//! The engine as a whole: its promises from end to end, `heptad up`, and the first commands.

mod commands;
mod crashes;
mod flow;
mod hospital;
mod outages;
mod sql;
mod takeover;
mod up;
