//! Runs a script on a schedule. Its messages become durable together with its changes to `state`, and stay there as a
//! claim until the broker has them. So a script that remembers how far it has read neither skips nor repeats.

use std::io::{Cursor, Read};
use std::rc::Rc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use heptad_bus::{Bus, Lease};
use heptad_config::Config;
use heptad_config::sources::TimerSource;
use heptad_formats::Format;
use heptad_rules::{Arrival, Changes, Run, World};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Ledger;
use crate::polled::{Accepted, Condition, Item, Poll, PolledSource, SourceError};

const RETRY_AFTER: Duration = Duration::from_secs(5);

pub struct Timer {
    bus: Bus,
    source: String,
    settings: TimerSource,
    record: Record,
}

/// Kept in `state`, under a key that no script can name.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    fired_at: Timestamp,
    claim: Uuid,
    /// Each message's format, and its bytes in Base64.
    messages: Vec<(Format, String)>,
    logs: Vec<String>,
}

impl Timer {
    pub fn new(bus: &Bus, source: &str, settings: &TimerSource) -> Self {
        Self {
            bus: bus.clone(),
            source: source.to_owned(),
            settings: settings.clone(),
            record: Record::default(),
        }
    }

    /// Applies `change` to the record and commits it, or else starts again from what another owner wrote.
    async fn update(
        &mut self,
        change: impl Fn(&Self, &Config, Option<Record>, Rc<dyn World>) -> Result<Record, SourceError> + Sync,
    ) -> Result<(), SourceError> {
        let (config, key, mut ledger) =
            (self.bus.process().config(), format!("\ttimer {}", self.source), Ledger::default());
        loop {
            let record = ledger.run(&config, |world| {
                let before = world.state(&key).map_err(SourceError::plain)?;
                let record = change(
                    self,
                    &config,
                    before.as_deref().and_then(|json| serde_json::from_str(json).ok()),
                    world.clone(),
                )?;
                let after = serde_json::to_string(&record).ok();
                world.keep(Changes::from_iter((after != before).then(|| (key.clone(), after))));
                Ok::<_, SourceError>(record)
            })?;
            if ledger.commit(&config, Vec::new()).await.map_err(SourceError::plain)? {
                self.record = record;
                return Ok(());
            }
        }
    }

    fn wait_after(&self, fired_at: Timestamp) -> Duration {
        let next = self.settings.schedule().next_after(fired_at).unwrap_or(Timestamp::MAX);
        Timestamp::now().duration_until(next).try_into().unwrap_or_default()
    }

    /// However many firings were missed, one is made up for.
    fn fire_if_due(
        &self,
        config: &Config,
        record: Option<Record>,
        world: Rc<dyn World>,
    ) -> Result<Record, SourceError> {
        let never_ran = || Record {
            fired_at: if self.settings.starts_at_once() { Timestamp::UNIX_EPOCH } else { Timestamp::now() },
            ..Record::default()
        };
        let record = record.unwrap_or_else(never_ran);
        let is_due = record.messages.is_empty() && self.wait_after(record.fired_at).is_zero();
        let Some(script) = config.rules.timer_script(&self.source).filter(|_| is_due) else {
            return Ok(record);
        };
        // The same until the firing is committed, so that a second try gets the answers that the first did.
        let receipt = Uuid::from_u128(xxhash_rust::xxh3::xxh3_128(
            format!("{} {} {}", self.source, record.fired_at, record.claim).as_bytes(),
        ));
        let run = Run::new(Arrival { receipt, ..Arrival::now(&self.source, "timer") }, world);
        let returned = script.call(None, &run);
        let logs =
            Vec::from_iter(run.finish().map_err(SourceError::plain)?.into_iter().map(|line| line.text));
        let returned = returned.map_err(|reason| SourceError {
            summary: "its script failed".to_owned(),
            in_full: format!("its script failed: {reason}"),
        })?;
        let messages =
            returned.iter().map(|content| (content.format(), BASE64_STANDARD.encode(content.bytes())));
        Ok(Record {
            fired_at: run.arrival().accepted_at,
            claim: Uuid::now_v7(),
            messages: messages.collect(),
            logs,
        })
    }

    fn index(item: &Item) -> usize {
        item.name
            .to_string_lossy()
            .trim_start_matches("timer ")
            .parse::<usize>()
            .map_or(0, |number| number - 1)
    }
}

#[async_trait::async_trait]
impl PolledSource for Timer {
    async fn claim(&mut self, _: &Lease) -> Result<Poll, SourceError> {
        self.update(Self::fire_if_due).await?;
        let Record { fired_at, claim, messages, logs } = &self.record;
        let item = |(number, (format, _)): (usize, &(Format, _))| Item {
            claim: *claim,
            name: format!("timer {number}").into(),
            accepted: 0,
            // A string is whatever the source's format says.
            format: Some(*format).filter(|format| *format != Format::Text),
            notes: if number == 1 { logs.clone() } else { Vec::new() },
        };
        Ok(if messages.is_empty() {
            Poll::Idle(self.wait_after(*fired_at).min(Duration::from_secs(60)))
        } else {
            Poll::Claimed((1..).zip(messages).map(item).collect())
        })
    }

    fn open(&mut self, item: &Item) -> Result<Box<dyn Read + Send>, SourceError> {
        let bytes = self
            .record
            .messages
            .get(Self::index(item))
            .and_then(|(_, encoded)| BASE64_STANDARD.decode(encoded).ok());
        Ok(Box::new(Cursor::new(bytes.unwrap_or_default())))
    }

    async fn finish(&mut self, accepted: &[Accepted]) -> Result<(), SourceError> {
        let is_last = |item: &&Item| Self::index(item) + 1 >= self.record.messages.len();
        let Some(item) = accepted.last().map(|last| &last.item).filter(is_last) else { return Ok(()) };
        let close = |_: &Self, _: &Config, record: Option<Record>, _: Rc<dyn World>| match record
            .unwrap_or_default()
        {
            record if record.claim == item.claim => {
                Ok(Record { messages: Vec::new(), logs: Vec::new(), ..record })
            }
            later => Ok(later),
        };
        self.update(close).await
    }

    fn retry_after(&self) -> Duration {
        RETRY_AFTER
    }

    fn condition(&mut self) -> Condition {
        Condition {
            waiting: self.record.messages.len() as u64,
            detail: self.settings.schedule().to_string(),
            problem: None,
        }
    }

    fn backlog(&mut self, listed: Option<u64>) -> Option<u64> {
        listed.or(Some(0))
    }
}
