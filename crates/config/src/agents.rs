//! The `agents` section.

mod handlers;
mod schedule;
mod web;

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::handlers::{Ccr, Field, Handler, Kind, Origin, Postgres, Source};
pub use self::schedule::Schedule;
pub(crate) use self::schedule::{Cron, Daily};
pub use self::web::Web;
pub use crate::Auth;
use crate::links::Zone;
use crate::schemas::Prefix;
use crate::{Config, Findings, TimeSpan};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// When it runs. Default: only on `heptad jobs run`.
    pub schedule: Option<Schedule>,
    /// Subscribes a record for each patient seen in these schemas.
    pub enrol: Vec<Enrol>,
    /// What it files, and from where.
    pub handlers: Vec<Handler>,
    /// The zone of sources' times that have no offset. Default: the schedule's, or else the machine's.
    zone: Option<Zone>,
    /// How many records are worked on side by side. Default: 4.
    pub concurrency: u32,
    /// For one handler's work on one record. Default: 2m.
    pub timeout: TimeSpan,
    /// Further tries when a source is away or slow. Default: 2.
    pub retries: u32,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            schedule: None,
            enrol: Vec::new(),
            handlers: Vec::new(),
            zone: None,
            concurrency: 4,
            timeout: TimeSpan::from_secs(120),
            retries: 2,
        }
    }
}

impl Agent {
    pub fn zone(&self) -> TimeZone {
        let named = self.zone.as_ref().map(|zone| zone.0.clone());
        named.or_else(|| self.schedule.as_ref().map(Schedule::zone)).unwrap_or_else(TimeZone::system)
    }

    /// Every schema that it enrols from or reads.
    pub fn schemas(&self) -> BTreeSet<&Prefix> {
        let read = self.handlers.iter().filter_map(|handler| match handler.source().origin() {
            Origin::Schema(schema) => Some(schema),
            _ => None,
        });
        self.enrol.iter().map(|enrol| &enrol.schema).chain(read).collect()
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Enrol {
    /// Default: HL7.
    #[serde(default)]
    pub schema: Prefix,
}

/// The rule for the name of an agent or a handler.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_valid = !name.trim().is_empty() && name.chars().count() <= 75 && !name.contains(char::is_control);
    is_valid.then_some(()).ok_or_else(|| "an agent or a handler has a name of 1 to 75 characters".to_owned())
}

/// Reports on the keys under one path.
struct Checker<'a> {
    path: Vec<String>,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    fn within(&mut self, key: impl ToString) -> Checker<'_> {
        Checker { path: [&self.path[..], &[key.to_string()]].concat(), findings: self.findings }
    }

    fn fault(&mut self, cause: impl Into<String>) {
        self.findings.fault(&self.path, cause);
    }

    /// `rule` goes on from the key's name, as in "is at least 1".
    fn require(&mut self, holds: bool, key: &str, rule: &str) {
        if !holds {
            self.within(key).fault(format!("`{key}` {rule}"));
        }
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (name, agent) in &config.agents {
        let mut checker = Checker { path: vec!["agents".to_owned(), name.clone()], findings };
        if let Err(rule) = check_name(name) {
            checker.fault(rule);
        }
        checker.require((1..=64).contains(&agent.concurrency), "concurrency", "is from 1 to 64");
        checker.require(agent.retries <= 10, "retries", "is at most 10");
        checker.require(!agent.timeout.0.is_zero(), "timeout", "is longer than 0");
        if let Some(schedule) = &agent.schedule {
            schedule.check(&mut checker.within("schedule"));
        }
        handlers::check(&agent.handlers, &mut checker.within("handlers"));

        let is_used = |schema: &Prefix| {
            config.schemas.contains_key(schema)
                || config.sources.values().any(|source| source.schema == *schema)
        };
        for schema in agent.schemas().into_iter().filter(|schema| !is_used(schema)) {
            findings
                .warn(&["agents", name], format!("no source loads schema {schema}, which this agent reads"));
        }
    }
}
