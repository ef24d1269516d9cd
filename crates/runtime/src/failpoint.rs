//! Lets tests stop a process exactly between two writes.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::process::{Signal, getpid, kill_process};

struct Armed {
    name: String,
    on_pass: u64,
    signal: Signal,
    passes: AtomicU64,
}

static ARMED: LazyLock<Option<Armed>> = LazyLock::new(|| {
    let setting = std::env::var("HEPTAD_FAILPOINT").ok()?;
    let mut words = setting.split(':');
    Some(Armed {
        name: words.next()?.to_owned(),
        on_pass: words.next().map_or(Some(1), |count| count.parse().ok())?,
        signal: if words.next() == Some("freeze") { Signal::STOP } else { Signal::KILL },
        passes: AtomicU64::new(0),
    })
});

/// Marks a place, named `service.what_just_happened`, where a crash must do no harm.
///
/// In a debug build, `HEPTAD_FAILPOINT=NAME[:N[:freeze]]` makes the process send itself SIGKILL, or
/// SIGSTOP, on its Nth pass. A release build does nothing here.
pub fn failpoint(name: &'static str) {
    if cfg!(debug_assertions)
        && let Some(armed) = ARMED.as_ref().filter(|armed| armed.name == name)
        && armed.passes.fetch_add(1, Ordering::Relaxed) + 1 == armed.on_pass
    {
        tracing::warn!("reached failpoint {name}");
        kill_process(getpid(), armed.signal).expect("a process may signal itself");
        // Another thread may be the one to take SIGSTOP, and until it has, this one would run on.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
}
