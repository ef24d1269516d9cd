//! Delivers by running a script. To end is to deliver, to throw is to refuse, and a connection that is down makes it wait.

use heptad_bus::{Bus, Lease};
use heptad_config::links::Action;

use super::Ledger;
use crate::link::{Attempt, Batch, SendResult, Transport, body_of, run_of};

pub struct ScriptLink {
    bus: Bus,
    name: String,
}

impl ScriptLink {
    pub fn new(bus: &Bus, name: &str) -> Self {
        Self { bus: bus.clone(), name: name.to_owned() }
    }
}

#[async_trait::async_trait]
impl Transport for ScriptLink {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let (config, copy, mut ledger) = (self.bus.process().config(), batch.first(), Ledger::default());
        let down = |reason: String| SendResult::Down {
            attempt: Attempt::plain(reason),
            not_for: std::time::Duration::ZERO,
        };
        while !lease.is_over() {
            let Some(script) = config.rules.link_script(&self.name) else {
                return down("it is no script any more".to_owned());
            };
            let result = ledger.run(&config, |world| {
                let run = run_of(copy, world);
                let returned = script.call(Some(body_of(copy)), &run);
                let mut said = Vec::from_iter(run.finish()?.into_iter().map(|line| line.text));
                said.extend(
                    returned
                        .iter()
                        .flatten()
                        .map(|content| String::from_utf8_lossy(content.bytes()).into_owned()),
                );
                let attempt = |summary: &str| Attempt::plain(summary).with_reply(said.join("\r").as_bytes());
                Ok(match returned {
                    Ok(_) => SendResult::Accepted(attempt("the script ran")),
                    Err(reason) => {
                        SendResult::Refused(Action::Park, attempt("the script failed").with_words(&reason))
                    }
                })
            });
            match result {
                Ok(result) => match ledger.commit(&config, Vec::new()).await {
                    Ok(true) => return result,
                    Ok(false) => {}
                    Err(outage) => return down(outage),
                },
                Err(outage) => return down(outage),
            }
        }
        SendResult::Withheld
    }
}
