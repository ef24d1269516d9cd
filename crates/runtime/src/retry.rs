use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use jiff::Timestamp;

/// A server that asks for a longer wait is tried again after this one.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60 * 60);

/// Jittered waits that double from 50 ms up to a limit, and never run out.
#[derive(Debug)]
pub struct Backoff {
    longest: Duration,
    waits: ExponentialBackoff,
}

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        // Jitter adds up to as much again, so half the limit keeps it alive at the limit.
        let waits = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50).min(longest / 2))
            .with_max_delay(longest / 2)
            .with_jitter()
            .without_max_times()
            .build();
        Self { longest, waits }
    }

    pub fn next_wait(&mut self) -> Duration {
        self.waits.next().map_or(self.longest, |wait| wait.min(self.longest))
    }

    pub async fn wait(&mut self) {
        tokio::time::sleep(self.next_wait()).await;
    }

    pub fn reset(&mut self) {
        *self = Self::up_to(self.longest);
    }
}

impl Default for Backoff {
    /// Suits a server of the engine's own, whose return should be noticed soon.
    fn default() -> Self {
        Self::up_to(Duration::from_secs(2))
    }
}

/// Reads HTTP's `Retry-After`, which is a number of seconds or a date.
pub fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    let wait = value.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(until.duration_since(now).try_into().unwrap_or_default())
    });
    wait.map(|wait| wait.min(LONGEST_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_to_the_limit_and_never_pass_it() {
        for longest in [Duration::from_millis(10), Duration::from_secs(30)] {
            let mut backoff = Backoff::up_to(longest);
            let waits: Vec<_> = (0..100).map(|_| backoff.next_wait()).collect();
            assert!(waits[0] <= Duration::from_millis(101));
            assert!(waits[99] >= longest / 2);
            assert!(waits.iter().all(|wait| *wait <= longest));
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-02T15:04:05Z".parse().unwrap();
        let values =
            ["7", "Fri, 02 Jan 2026 15:05:05 GMT", "Thu, 01 Jan 2026 00:00:00 GMT", "999999999", "soon"];
        let waits = values.map(|value| retry_after(value, now).map(|wait| wait.as_secs()));
        assert_eq!(waits, [Some(7), Some(60), Some(0), Some(3600), None]);
    }
}
