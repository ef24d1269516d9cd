//! Runs two sets of rules on the same messages, and words their outcomes for the comparison.

use std::rc::Rc;

use heptad_conformance::Label;
use heptad_conformance::compare::{Comparison, Delivery, Report, Routing, Sent};
use heptad_formats::Format;
use heptad_rules::{Addressed, Arrival, Body, Failure, Offline, Outcome, Outgoing, Rules, Run, Scope, World};

pub struct Comparer<'r> {
    sides: [Side<'r>; 2],
    comparison: Comparison,
}

impl<'r> Comparer<'r> {
    pub fn new(old: &'r Rules, new: &'r Rules) -> Self {
        Self { sides: [old, new].map(Side::new), comparison: Comparison::default() }
    }

    /// Takes one message, with each way in which it may have arrived.
    pub fn add(&mut self, label: Label, body: Body, arrivals: impl IntoIterator<Item = Arrival>) {
        // One arrival for both gives them the same clock and the same chance.
        let apply = |arrival: Arrival| self.sides.each_ref().map(|side| side.apply(body, arrival.clone()));
        let applied = Vec::from_iter(arrivals.into_iter().map(apply));
        self.comparison
            .add(label, &Vec::from_iter(applied.iter().map(|it| it.each_ref().map(Applied::routing))));
    }

    pub fn report(self) -> Report {
        self.comparison.report()
    }
}

/// Its scripts have a `state` of their own, which starts empty, and no connections.
struct Side<'r> {
    rules: &'r Rules,
    world: Rc<dyn World>,
}

struct Applied<'a> {
    received: Body<'a>,
    outcome: Result<Outcome<'a>, Failure>,
}

impl<'r> Side<'r> {
    fn new(rules: &'r Rules) -> Self {
        Self { rules, world: Rc::new(Offline::default()) }
    }

    fn apply<'a>(&'a self, received: Body<'a>, arrival: Arrival) -> Applied<'a> {
        let run = Run::new(arrival, self.world.clone()).forgiving();
        let outcome = self.rules.apply(received, &run, Scope::default());
        // This keeps the changes to `state`. A forgiving run has no outage to report.
        let _ = run.finish();
        Applied { received, outcome }
    }
}

impl Applied<'_> {
    fn routing(&self) -> Routing<'_> {
        match &self.outcome {
            Ok(Outcome { bin, destinations, .. }) => Routing {
                deliveries: destinations.iter().map(|addressed| self.delivery(addressed)).collect(),
                stopped: bin.as_ref().map(|bin| format!("binned by {bin}")),
            },
            Err(failure) => Routing { deliveries: Vec::new(), stopped: Some(format!("rejected: {failure}")) },
        }
    }

    fn delivery<'a>(&'a self, Addressed { destination, copies, .. }: &'a Addressed) -> Delivery<'a> {
        let sent = |Outgoing { format, changed, variables }: &'a Outgoing| Sent {
            bytes: changed.as_ref().map_or(self.received.bytes, |output| &output.bytes),
            charset: changed.as_ref().map_or(self.received.charset, |output| output.charset),
            is_hl7: *format == Format::Hl7,
            variables,
        };
        Delivery {
            destination: &destination.name,
            link: &destination.link,
            queue: &destination.queue,
            copies: copies.as_ref().map(|all| all.iter().map(sent).collect()).map_err(Failure::to_string),
        }
    }
}
