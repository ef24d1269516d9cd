//! Reads Mirth's exports, and makes the files of a site. It does no I/O.
//!
//! A channel becomes a source, and each of its destinations a destination and a link. Scripts keep their text, and
//! run as `mirth` scripts. Whatever is not carried over becomes a note, and the worst note gives a channel its state.

mod channel;
mod connectors;
mod element;
mod export;
mod names;
mod proof;
mod report;
mod scripts;
mod site;
mod yaml;

pub use crate::export::{Export, ExportError};
pub use crate::report::{ChannelReport, State};
pub use crate::site::{Fault, Site, SiteFile};

fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("a valid pattern")
}

#[cfg(test)]
mod tests;
