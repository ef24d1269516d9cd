//! A child process that does not outlive its parent.

use std::io;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tokio::process::Command;

/// How long a dropped child is waited for.
const ABORT_GRACE: Duration = Duration::from_secs(5);

pub struct Child {
    process: tokio::process::Child,
    abort: Signal,
}

impl Child {
    /// Starts `command` in a process group of its own, so that Ctrl-C reaches only the parent, which can then
    /// stop its children in order.
    ///
    /// The child gets `abort` when this handle is dropped and, on Linux, when the calling thread ends,
    /// even by `kill -9`. So call this from a thread that lasts, and not from `spawn_blocking`.
    pub fn spawn(command: &mut Command, abort: Signal) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code)]
        // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
        unsafe {
            command.pre_exec(move || Ok(rustix::process::set_parent_process_death_signal(Some(abort))?));
        }
        Ok(Self { process: command.process_group(0).spawn()?, abort })
    }

    /// `None` once the child has been seen to exit.
    pub fn pid(&self) -> Option<u32> {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = self.pid() {
            send(pid, signal);
        }
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.try_wait().expect("a child of this process can be waited for")
    }

    /// Cancel safe.
    pub async fn exited(&mut self) -> ExitStatus {
        self.process.wait().await.expect("a child of this process can be waited for")
    }

    /// Asks the child to stop, and aborts it if it has not after `grace`.
    pub async fn stop(&mut self, request: Signal, grace: Duration) -> ExitStatus {
        self.signal(request);
        match tokio::time::timeout(grace, self.exited()).await {
            Ok(status) => status,
            Err(_) => self.abort().await,
        }
    }

    pub async fn abort(&mut self) -> ExitStatus {
        self.signal(self.abort);
        self.exited().await
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signal(self.abort);
        let deadline = Instant::now() + ABORT_GRACE;
        while self.exit_status().is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// Signals a process that may have exited already.
pub(crate) fn send(pid: u32, signal: Signal) {
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        let _ = kill_process(pid, signal);
    }
}
