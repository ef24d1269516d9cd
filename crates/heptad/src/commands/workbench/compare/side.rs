//! Runs one of the two sets of rules, and words its outcome for the comparison.

use std::rc::Rc;

use heptad_conformance::compare::{Delivery, Routing, Sent};
use heptad_formats::Format;
use heptad_rules::{Addressed, Arrival, Body, Failure, Offline, Outcome, Outgoing, Rules, Run, Scope, World};

/// Its scripts have a `state` of their own, which starts empty, and no connections.
pub struct Side<'r> {
    rules: &'r Rules,
    world: Rc<dyn World>,
}

pub struct Applied<'a> {
    received: Body<'a>,
    outcome: Result<Outcome<'a>, Failure>,
}

impl<'r> Side<'r> {
    pub fn new(rules: &'r Rules) -> Self {
        Self { rules, world: Rc::new(Offline::default()) }
    }

    pub fn apply<'a>(&'a self, received: Body<'a>, arrival: Arrival) -> Applied<'a> {
        let run = Run::new(arrival, self.world.clone()).forgiving();
        let outcome = self.rules.apply(received, &run, Scope::default());
        // This keeps the changes to `state`. A forgiving run has no outage to report.
        let _ = run.finish();
        Applied { received, outcome }
    }
}

impl Applied<'_> {
    pub fn routing(&self) -> Routing<'_> {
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
