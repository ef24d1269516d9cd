//! Moments that a whole process shares. Many tasks that wake together cost little more than one.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::time::Instant;

/// The next whole multiple of `period`, which is at most that far off.
pub fn next_tick(period: Duration) -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    let ticks = FIRST.elapsed().as_millis() / period.as_millis() + 1;
    *FIRST + Duration::from_millis((ticks * period.as_millis()) as u64)
}
