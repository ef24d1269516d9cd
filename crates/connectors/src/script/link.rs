//! Delivers by running a script. To end is to deliver, to throw is to refuse, and a connection that is down makes it wait.

use bytes::Bytes;
use heptad_bus::{Bus, Lease};
use heptad_config::links::Action;
use heptad_hl7::Charset;
use heptad_proto::v1::Answer;

use super::Ledger;
use crate::link::{Attempt, Batch, SendResult, Transport, body_of, run_of};
use crate::reply::content_type;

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
        let (config, copy) = (self.bus.process().config(), batch.first());
        let Some(script) = config.rules.link_script(&self.name) else {
            return SendResult::down_because("it is no script any more");
        };
        let run = |world| {
            if lease.is_over() {
                return Ok(SendResult::Withheld);
            }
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
                Ok(contents) => {
                    let answer = contents.first().map(|first| Answer {
                        body: contents.iter().flat_map(|content| content.bytes()).copied().collect::<Bytes>(),
                        content_type: content_type(first.format(), Charset::UTF_8),
                        ..Answer::default()
                    });
                    SendResult::Accepted(Attempt {
                        answer: answer.map(Box::new),
                        ..attempt("the script ran")
                    })
                }
                Err(reason) => {
                    SendResult::Refused(Action::Park, attempt("the script failed").with_words(&reason))
                }
            })
        };
        Ledger::run_and_commit(&config, run).await.unwrap_or_else(SendResult::down_because)
    }
}
