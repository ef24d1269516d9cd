//! The whole way of one message: its source's transform, the bins, and each destination's match and steps.

use std::collections::HashMap;

use heptad_formats::Format;
use heptad_hl7::Message;

use crate::destination::{Gate, Received};
use crate::matching::Cache;
use crate::outline::Outline;

use crate::run::Notes;
use crate::transform::Cause;
use crate::view::View;
use crate::{Bin, Body, Destination, Failure, MatchResult, Original, Output, Rules, Run, parse_joined};

#[derive(Debug, Clone, Copy, Default)]
pub struct Scope<'a> {
    /// Leaves the other destinations out.
    pub only: Option<&'a str>,
    /// Also lists the bins and destinations that do not match, and gives the reasons.
    pub explains: bool,
}

#[derive(Debug, Default)]
pub struct Outcome<'r> {
    /// The bin that takes it, or words that say that its source's transform dropped it.
    pub bin: Option<String>,
    pub bins: Vec<(&'r Bin, MatchResult)>,
    pub destinations: Vec<Addressed<'r>>,
}

#[derive(Debug)]
pub struct Addressed<'r> {
    pub destination: &'r Destination,
    /// A match that failed counts as holding, since it parks a copy.
    pub matched: MatchResult,
    /// None if it does not match, a bin takes the message, or a script drops it.
    pub copies: Result<Vec<Outgoing>, Failure>,
}

#[derive(Debug, Clone)]
pub struct Outgoing {
    pub format: Format,
    /// `None` when the bytes received are to be sent.
    pub changed: Option<Output>,
    /// For the link's templates, as JSON. Empty if there are none.
    pub variables: String,
}

/// One of the messages that a source's transform gave, ready to be matched.
struct Candidate<'a> {
    received: Received<'a>,
    view: View<'a>,
    cache: Cache<'a>,
    notes: Notes,
}

/// What a destination leaves to those that come after it: notes for each candidate, or nothing if it failed.
type Ending = Option<Vec<Notes>>;

impl Rules {
    /// Fails if the message is unreadable, or its source's transform or a bin's script fails.
    pub fn apply(&self, body: Body, run: &Run, scope: Scope) -> Result<Outcome<'_>, Failure> {
        let source = &run.arrival().source;
        run.undoing_failure(|| {
            let Some(steps) = self.source_steps.get(source) else {
                return self.dispatch(&[(body, false)], run, scope);
            };
            let made =
                steps.apply(body, run).map_err(|failure| failure.within(&format!("source {source}")))?;
            if made.is_empty() {
                return Ok(Outcome { bin: Some(format!("drop() in source {source}")), ..Outcome::default() });
            }
            let bodies = made.iter().map(|Outgoing { format, changed, .. }| match changed {
                Some(Output { bytes, charset }) => (Body { format: *format, bytes, charset: *charset }, true),
                None => (body, false),
            });
            self.dispatch(&Vec::from_iter(bodies), run, scope)
        })
    }

    /// Each body comes with whether it differs from the one received.
    fn dispatch(&self, bodies: &[(Body, bool)], run: &Run, scope: Scope) -> Result<Outcome<'_>, Failure> {
        let texts: Vec<_> =
            bodies.iter().map(|(body, _)| body.read()).collect::<Result<_, _>>().map_err(unreadable)?;
        let messages =
            bodies.iter().zip(&texts).map(|((body, _), (text, _))| Message::parse_in(text, body.charset));
        let messages: Vec<_> =
            messages.collect::<Result<_, _>>().map_err(|error| unreadable(error.into()))?;
        let joined = Vec::from_iter(messages.iter().map(Message::joined));
        let wholes = Vec::from_iter(
            joined.iter().zip(&messages).map(|(joined, message)| parse_joined(joined.as_deref(), message)),
        );
        let outlines = Vec::from_iter(
            wholes
                .iter()
                .zip(&messages)
                .map(|(whole, message)| Outline::new(whole.as_ref().unwrap_or(message))),
        );

        let (mut outcome, mut candidates, left) = (Outcome::default(), Vec::new(), run.notes().clone());
        for (index, &(Body { bytes, charset, .. }, is_changed)) in bodies.iter().enumerate() {
            let document = texts[index].1.clone();
            let candidate = Candidate {
                notes: Notes { document: document.clone().or(left.document.clone()), ..left.clone() },
                received: Received {
                    original: Original { bytes, charset, message: &messages[index] },
                    document,
                },
                view: View::new(&outlines[index], run),
                cache: Cache::new(self.paths),
            };
            let Some(bin) = self.bin_of(&candidate, run, scope, &mut outcome)? else {
                candidates.push((candidate, is_changed));
                continue;
            };
            if bodies.len() > 1 {
                run.log(&format!("part {} was taken by the bin {}", index + 1, bin.name));
            }
            if index + 1 == bodies.len() && candidates.is_empty() {
                let each = self.destinations.iter().filter(|_| scope.explains);
                outcome
                    .destinations
                    .extend(each.map(|destination| passed_over(destination, &candidate, run)));
                return Ok(outcome);
            }
        }
        outcome.bin = None;
        outcome.destinations = self.address_all(&candidates, run, scope);
        Ok(outcome)
    }

    /// With `only`, the destinations that it comes after run too, for their variables alone.
    fn address_all(&self, candidates: &[(Candidate, bool)], run: &Run, scope: Scope) -> Vec<Addressed<'_>> {
        let before = |name: &&str| self.destinations.iter().find(|it| it.name == *name)?.after.as_deref();
        let chain = Vec::from_iter(std::iter::successors(scope.only, before).take(self.destinations.len()));
        let has_chains = self.destinations.iter().any(|it| it.after.is_some());
        let (mut all, mut endings) = (Vec::new(), HashMap::new());
        for destination in
            self.destinations.iter().filter(|it| chain.is_empty() || chain.contains(&&*it.name))
        {
            let start = destination.after.as_deref().and_then(|name| endings.get(name));
            let work = || address(destination, candidates, start, run, scope.explains);
            let is_wanted = scope.only.is_none_or(|only| only == destination.name);
            let (addressed, ending) = if is_wanted { work() } else { run.undoing(work) };
            if has_chains {
                endings.insert(&*destination.name, ending);
            }
            all.extend(Some(addressed).filter(|it| is_wanted && (it.matched.holds || scope.explains)));
        }
        all
    }

    fn bin_of<'r>(
        &'r self,
        candidate: &Candidate,
        run: &Run,
        scope: Scope,
        outcome: &mut Outcome<'r>,
    ) -> Result<Option<&'r Bin>, Failure> {
        let mut first = None;
        outcome.bins.clear();
        for bin in &self.bins {
            let judge = || candidate.judge(bin.gate(), &candidate.notes, run, scope.explains);
            let result = match first {
                None => judge().map_err(|failure| failure.within(&format!("bin {}", bin.name)))?,
                Some(_) if scope.explains => run.undoing(judge).unwrap_or_default(),
                Some(_) => break,
            };
            first = first.or(result.holds.then_some(bin));
            outcome.bins.extend(scope.explains.then_some((bin, result)));
        }
        outcome.bin = first.map(|bin| bin.name.clone()).or(outcome.bin.take());
        Ok(first)
    }
}

impl Candidate<'_> {
    fn judge(&self, gate: Gate, notes: &Notes, run: &Run, explains: bool) -> Result<MatchResult, Failure> {
        run.start_from(&Notes { variables: notes.variables.clone(), ..self.notes.clone() });
        let source = &run.arrival().source;
        let result = match explains {
            true => gate.explain(source, self.view),
            false => MatchResult { holds: gate.admits(source, self.view, &self.cache), reasons: Vec::new() },
        };
        run.check().map(|()| result).map_err(|cause| Failure::new("match", cause))
    }
}

/// A failure in one part fails them all.
fn address<'r>(
    destination: &'r Destination,
    candidates: &[(Candidate, bool)],
    start: Option<&Ending>,
    run: &Run,
    explains: bool,
) -> (Addressed<'r>, Ending) {
    let (mut matched, mut left) = (MatchResult::default(), Vec::new());
    let copies = run.attempt(&destination.name, || {
        if let (Some(None), Some(earlier)) = (start, &destination.after)
            && destination.takes_from(&run.arrival().source)
        {
            return Err(Failure::new("after", Cause::other(format!("the copy for `{earlier}` is parked"))));
        }
        let mut copies = Vec::new();
        for (index, (candidate, is_changed)) in candidates.iter().enumerate() {
            let notes = start.and_then(Option::as_ref).map_or(&candidate.notes, |notes| &notes[index]);
            let result = candidate.judge(destination.gate(), notes, run, explains)?;
            let holds = result.holds;
            if !matched.holds {
                matched = result;
            }
            if holds {
                let Original { bytes, charset, .. } = candidate.received.original;
                let as_it_came = || is_changed.then(|| Output { bytes: bytes.to_vec(), charset });
                let made = destination.copies(&candidate.received, run)?;
                copies.extend(
                    made.into_iter()
                        .map(|copy| Outgoing { changed: copy.changed.or_else(as_it_came), ..copy }),
                );
            }
            left.push(run.notes().clone());
        }
        if matched.holds && copies.is_empty() {
            run.log("a script dropped the copy");
        }
        Ok(copies)
    });
    matched.holds |= copies.is_err();
    let ending = copies.is_ok().then_some(left);
    (Addressed { destination, matched, copies }, ending)
}

/// What a destination would make of a message that a bin takes.
fn passed_over<'r>(destination: &'r Destination, candidate: &Candidate, run: &Run) -> Addressed<'r> {
    let matched =
        run.undoing(|| candidate.judge(destination.gate(), &candidate.notes, run, true)).unwrap_or_default();
    Addressed { destination, matched, copies: Ok(Vec::new()) }
}

fn unreadable(cause: Cause) -> Failure {
    Failure::new("the stored message cannot be read", cause)
}
