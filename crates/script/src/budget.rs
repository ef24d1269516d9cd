//! Counts the processor time of the running thread, so that a busy or frozen machine, or a slow database, parks nothing.

use std::cell::Cell;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

thread_local! {
    static DEADLINE: Cell<Duration> = const { Cell::new(Duration::MAX) };
    static IS_SPENT: Cell<bool> = const { Cell::new(false) };
}

fn used() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Also says whether the work was found to have run over.
pub(crate) fn within<T>(limit: Duration, work: impl FnOnce() -> T) -> (T, bool) {
    DEADLINE.set(used().saturating_add(limit));
    let result = work();
    DEADLINE.set(Duration::MAX);
    (result, IS_SPENT.take())
}

/// For the engine to ask now and then.
pub(crate) fn is_spent() -> bool {
    IS_SPENT.set(IS_SPENT.get() || used() > DEADLINE.get());
    IS_SPENT.get()
}

/// For talking to a server, whose cost is not the script's doing.
pub(crate) fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    let before = used();
    let result = work();
    DEADLINE.set(DEADLINE.get().saturating_add(used().saturating_sub(before)));
    result
}
