//! Decides where a message goes and what is sent. It does no I/O.
//!
//! The types that serde reads are the ones that run: paths, patterns and templates are parsed as they are
//! read, and [`Rules::compile`] then binds names to tables and lists of steps. The same rules and receipt
//! give the same copies, which lets a router repeat its work after a crash, unless the [`Run`] says otherwise.

mod answering;
mod apply;
mod compiler;
mod content;
mod destination;
mod diff;
mod escapes;
mod lookup;
mod matching;
mod mirth;
mod nearest;
mod outline;
mod output;
mod reading;
mod run;
mod script;
mod transform;
mod traps;
mod view;
mod world;
mod written;

use std::collections::BTreeMap;

use heptad_hl7::Message;

pub use crate::answering::{Refusal, RefusalRule, Stage};
pub use crate::apply::{Addressed, Outcome, Outgoing, Scope};
use crate::compiler::Compiler;
pub use crate::compiler::{Definitions, Finding, Scripting, Severity, StageSteps};
pub use crate::content::{Body, Content};
pub use crate::destination::{Bin, Destination, Original, Prepared};
pub use crate::diff::{Change, diff};
pub use crate::lookup::Lookup;
use crate::matching::Cache;
pub use crate::matching::{MatchResult, Reason};
pub use crate::mirth::{Connector, Mirth};
pub use crate::nearest::unknown_name;
use crate::outline::Outline;
pub use crate::output::Output;
pub use crate::reading::Paths;
pub use crate::run::{Arrival, LogLine, Run};
pub use crate::script::{
    Call, Code, Engine, Inline, Lookups, Program, Returned, Role, Script, ScriptError, ScriptSource,
};
pub use crate::transform::{
    Editable, Failure, LinkTemplate, Place, SegmentId, Steps, convert_time, embedded_documents,
};
use crate::view::View;
pub use crate::world::{Changes, Offline, Request, Unanswered, World};
pub use crate::written::{Named, OneOrMore, Parsed, Text};

/// The name that [`MatchResult`] was released under.
pub type Verdict = MatchResult;

/// Bins and destinations, ready to run, in the order of the file.
#[derive(Debug, Default)]
pub struct Rules {
    bins: Vec<Bin>,
    destinations: Vec<Destination>,
    /// By source, of those that have a transform.
    source_steps: BTreeMap<String, Steps>,
    link_scripts: BTreeMap<String, Script>,
    timer_scripts: BTreeMap<String, Script>,
    /// By source, of those that have some.
    refusals: BTreeMap<String, Vec<RefusalRule>>,
    stages: BTreeMap<Stage, BTreeMap<String, Steps>>,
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
        Self::compile_with(definitions, Scripting::default(), read)
    }

    /// As [`Rules::compile`], with scripts. `read` gives their files too.
    pub fn compile_with(
        definitions: Definitions,
        scripting: Scripting,
        read: &mut dyn FnMut(&str) -> std::io::Result<Vec<u8>>,
    ) -> (Self, Vec<Finding>) {
        let mut compiler = Compiler::new(definitions, &scripting, read);
        let source_steps =
            scripting.sources.iter().filter(|(_, steps)| !steps.is_empty()).map(|&(name, steps)| {
                let mut steps = steps.clone();
                compiler.under(&["sources", name, "transform"], |compiler| steps.compile(compiler, false));
                (name.to_owned(), steps)
            });
        let source_steps = source_steps.collect();
        let mut script = |keys: &[&str], source: &ScriptSource, role| {
            let mut script = Script::from(source.clone());
            compiler.under(keys, |compiler| compiler.script(&mut script, role));
            (keys[1].to_owned(), script)
        };
        let link_scripts = scripting
            .links
            .iter()
            .map(|(name, source)| script(&["links", name, "script"], source, Role::Link))
            .collect();
        let timers = scripting.timers.iter();
        let timer_scripts = timers
            .map(|(name, source)| script(&["sources", name, "timer", "script"], source, Role::Timer))
            .collect();
        let refusals = scripting.refusals.iter().filter(|(_, rules)| !rules.is_empty());
        let refusals =
            refusals.map(|&(name, rules)| (name.to_owned(), compiler.refusals(name, rules))).collect();
        let mut stages: BTreeMap<Stage, BTreeMap<String, Steps>> = BTreeMap::new();
        for &(stage, name, steps) in &scripting.stages {
            stages.entry(stage).or_default().insert(name.to_owned(), compiler.stage(stage, name, steps));
        }
        let bins = compiler.section("bins", definitions.bins, Bin::compile);
        let destinations = compiler.section("destinations", definitions.destinations, Destination::compile);
        let (paths, findings) = compiler.finish();
        (
            Self { bins, destinations, source_steps, link_scripts, timer_scripts, refusals, stages, paths },
            findings,
        )
    }

    pub fn link_script(&self, link: &str) -> Option<&Script> {
        self.link_scripts.get(link)
    }

    pub fn timer_script(&self, source: &str) -> Option<&Script> {
        self.timer_scripts.get(source)
    }

    pub fn has_transform(&self, source: &str) -> bool {
        self.source_steps.contains_key(source)
    }

    pub fn bins(&self) -> &[Bin] {
        &self.bins
    }

    pub fn destinations(&self) -> &[Destination] {
        &self.destinations
    }

    /// The first bin that matches, or else every destination that does. [`Rules::apply`] does the whole of the work.
    pub fn route(&self, source: &str, message: &Message) -> Decision<'_> {
        let joined = message.joined();
        let whole = parse_joined(joined.as_deref(), message);
        let outline = Outline::new(whole.as_ref().unwrap_or(message));
        let run = Run::detached(source);
        let (view, cache) = (View::new(&outline, &run), Cache::new(self.paths));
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
        let run = Run::detached(source);
        let view = View::new(&outline, &run);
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
