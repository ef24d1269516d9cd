//! A `heptad` process in the background.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use heptad_servers::{Child, Signal};
use parking_lot::Mutex;
use tokio::process::Command;

use crate::eventually;

/// A handle that may be cloned or dropped freely: the process lasts until its [`crate::Site`] ends.
#[derive(Clone)]
pub struct Replica {
    child: Arc<Mutex<Child>>,
    pid: u32,
    pub(crate) log_path: PathBuf,
}

impl Replica {
    pub(crate) fn spawn(command: &mut Command, log_path: PathBuf) -> Self {
        let log = File::create(&log_path).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let child = Child::spawn(command, Signal::KILL).unwrap();
        Self { pid: child.pid().unwrap(), child: Arc::new(Mutex::new(child)), log_path }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn signal(&self, signal: Signal) {
        self.child.lock().signal(signal);
    }

    /// `kill -9`.
    pub async fn kill(&self) {
        self.signal(Signal::KILL);
        self.exited().await;
    }

    /// SIGTERM, which must end in exit code 0.
    pub async fn stop(&self) {
        // Until then the process has no handler for the signal.
        self.logged("serves gRPC").await;
        self.signal(Signal::TERM);
        let status = self.exited().await;
        assert!(status.success(), "a clean stop ended with {status}");
    }

    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    pub fn wake(&self) {
        self.signal(Signal::CONT);
    }

    pub fn is_running(&self) -> bool {
        self.child.lock().exit_status().is_none()
    }

    pub async fn exited(&self) -> ExitStatus {
        eventually("the process to exit", async || self.child.lock().exit_status().ok_or("still running"))
            .await
    }

    /// Waits until the process has killed itself at its failpoint.
    pub async fn crashed(&self) {
        self.logged("reached failpoint").await;
        assert_eq!(self.exited().await.signal(), Some(Signal::KILL.as_raw()));
    }

    /// Standard output and standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log_path).unwrap_or_default()).into_owned()
    }

    /// Waits until the log holds `text`.
    pub async fn logged(&self, text: &str) {
        let has_it = async || {
            let running = self.is_running();
            let found = self.log().contains(text);
            assert!(found || running, "the process ended without logging {text:?}");
            found.then_some(()).ok_or("not yet")
        };
        eventually(&format!("{text:?} in {}", self.log_path.display()), has_it).await;
    }
}
