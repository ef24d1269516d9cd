//! Waiting for a condition, never for a time.

use std::fmt::Debug;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};

/// Generous, because only a failing test waits this long, while a passing one may share its cores.
const PATIENCE: Duration = Duration::from_secs(90);

/// Repeats `look` until it gives `Ok`. Its `Err` is the state seen, and the last one is shown on failure.
pub async fn eventually<T, Seen: Debug>(what: &str, mut look: impl AsyncFnMut() -> Result<T, Seen>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(10);
    let mut last_seen = "nothing".to_owned();
    while Instant::now() < deadline {
        match timeout_at(deadline, look()).await {
            Ok(Ok(value)) => return value,
            Ok(Err(seen)) => last_seen = format!("{seen:?}"),
            Err(_) => break,
        }
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
    }
    panic!("gave up waiting for {what}; last seen: {last_seen:.2000}");
}

pub async fn eventually_eq<T: Debug + PartialEq<E>, E: Debug>(
    what: &str,
    expected: E,
    mut look: impl AsyncFnMut() -> T,
) {
    let what = format!("{what} to be {:.500}", format!("{expected:?}"));
    eventually(&what, async || match look().await {
        seen if seen == expected => Ok(()),
        seen => Err(seen),
    })
    .await;
}

pub(crate) async fn in_time<T>(what: &str, future: impl Future<Output = T>) -> T {
    timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}
