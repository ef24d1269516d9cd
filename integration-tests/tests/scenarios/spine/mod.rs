//! The engine as a whole: its promises from end to end, `heptad up`, and the first commands.

mod sql;
