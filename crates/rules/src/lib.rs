//! Decides where a message goes and what is sent. It does no I/O.
//!
//! The types that serde reads are the ones that run: paths, patterns and templates are parsed as they are
//! read, and [`Rules::compile`] then binds names to tables and lists of steps. The same rules and message
//! always give the same copies, which lets a router repeat its work after a crash.

mod compiler;
mod destination;
mod diff;
mod escapes;
mod lookup;
mod matching;
mod nearest;
mod outline;
mod output;
mod transform;
mod traps;
mod view;
mod written;

use heptad_hl7::Message;

use crate::compiler::Compiler;
pub use crate::compiler::{Definitions, Finding, Severity};
pub use crate::destination::{Bin, Destination, Original, Prepared};
pub use crate::diff::{Change, diff};
pub use crate::lookup::Lookup;
use crate::matching::Cache;
pub use crate::matching::{MatchResult, Reason};
pub use crate::nearest::unknown_name;
use crate::outline::Outline;
pub use crate::output::Output;
pub use crate::transform::{Failure, Steps};
use crate::view::View;
pub use crate::written::{Named, OneOrMore, Parsed, Text};

/// Bins and destinations, ready to run, in the order of the file.
#[derive(Debug, Default)]
pub struct Rules {
    bins: Vec<Bin>,
    destinations: Vec<Destination>,
    /// How many different paths the tests read.
    paths: usize,
}

#[derive(Debug)]
pub enum Decision<'r> {
    Binned(&'r Bin),
    Unmatched,
    /// Never empty.
    Matched(Vec<&'r Destination>),
}

/// What each bin and destination makes of a message, whichever wins.
#[derive(Debug)]
pub struct Explanation<'r> {
    pub bins: Vec<(&'r Bin, MatchResult)>,
    pub destinations: Vec<(&'r Destination, MatchResult)>,
}

impl Rules {
    /// `read` gives the bytes of a lookup's file. The rules must not be used if any finding is a fault.
    pub fn compile(
        definitions: Definitions,
        read: &mut dyn FnMut(&str) -> std::io::Result<Vec<u8>>,
    ) -> (Self, Vec<Finding>) {
        let mut compiler = Compiler::new(definitions, read);
        let bins = compiler.section("bins", definitions.bins, Bin::compile);
        let destinations = compiler.section("destinations", definitions.destinations, Destination::compile);
        let (paths, findings) = compiler.finish();
        (Self { bins, destinations, paths }, findings)
    }

    pub fn bins(&self) -> &[Bin] {
        &self.bins
    }

    pub fn destinations(&self) -> &[Destination] {
        &self.destinations
    }

    /// The first bin that matches, or else every destination that does.
    pub fn route(&self, source: &str, message: &Message) -> Decision<'_> {
        let joined = message.joined();
        let whole = parse_joined(joined.as_deref(), message);
        let outline = Outline::new(whole.as_ref().unwrap_or(message));
        let (view, cache) = (View::new(&outline), Cache::new(self.paths));
        if let Some(bin) = self.bins.iter().find(|bin| bin.gate().admits(source, view, &cache)) {
            return Decision::Binned(bin);
        }
        let matched: Vec<_> =
            self.destinations.iter().filter(|d| d.gate().admits(source, view, &cache)).collect();
        if matched.is_empty() { Decision::Unmatched } else { Decision::Matched(matched) }
    }

    pub fn explain(&self, source: &str, message: &Message) -> Explanation<'_> {
        let joined = message.joined();
        let whole = parse_joined(joined.as_deref(), message);
        let outline = Outline::new(whole.as_ref().unwrap_or(message));
        let view = View::new(&outline);
        Explanation {
            bins: self.bins.iter().map(|bin| (bin, bin.gate().explain(source, view))).collect(),
            destinations: self.destinations.iter().map(|d| (d, d.gate().explain(source, view))).collect(),
        }
    }
}

/// Rules see a segment together with the ADD segments that continue it.
fn parse_joined<'a>(joined: Option<&'a str>, message: &Message) -> Option<Message<'a>> {
    Message::parse_in(joined?, message.charset()).ok()
}
