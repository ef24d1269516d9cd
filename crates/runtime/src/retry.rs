use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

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
}
