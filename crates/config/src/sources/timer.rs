//! A source's `timer`.

use heptad_rules::ScriptSource;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TimeSpan;
use crate::agents::{Cron, Daily, Schedule};
use crate::findings::Checker;
use crate::links::Zone;

/// Runs a script, whose results are the messages. It has one of `every`, `daily` and `cron`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TimerSource {
    /// From one start to the next, such as `15m`.
    every: Option<TimeSpan>,
    /// Each day, such as `02:00`.
    daily: Option<Daily>,
    /// Quartz cron, with seconds first.
    cron: Option<Cron>,
    /// Default: the machine's.
    zone: Option<Zone>,
    /// Returns a message, a list of messages, or nothing.
    pub script: ScriptSource,
}

impl TimerSource {
    pub fn schedule(&self) -> Schedule {
        Schedule::recurring(self.every, self.daily.clone(), self.cron.clone(), self.zone.clone())
    }

    /// Whether it runs as soon as it is first seen, and not only at set times.
    pub fn starts_at_once(&self) -> bool {
        self.every.is_some()
    }

    pub(super) fn check(&self, checker: &mut Checker) {
        let kinds = [self.every.is_some(), self.daily.is_some(), self.cron.is_some()];
        if kinds.iter().filter(|is_given| **is_given).count() != 1 {
            checker.fault("a timer has exactly one of `every`, `daily` and `cron`");
        }
        checker.require(
            self.every.is_none_or(|every| every.0.as_millis() >= 100),
            "every",
            "is at least 100ms",
        );
    }
}

/// The script is among the rules, and is looked up for each run.
impl PartialEq for TimerSource {
    fn eq(&self, other: &Self) -> bool {
        self.schedule().to_string() == other.schedule().to_string()
    }
}
