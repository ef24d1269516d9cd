//! One service as a child process of `up`.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use heptad_runtime::{Backoff, Service};
use heptad_servers::{Child, Signal};
use tokio::process::Command;
use tokio::time::Instant;

use super::progress::Progress;

/// Longer than a service gives itself to finish its work.
const STOP_GRACE: Duration = Duration::from_secs(50);
/// A service that has run for this long did start.
const SETTLED: Duration = Duration::from_secs(10);

pub struct Worker {
    service: Service,
    command: Command,
    child: Child,
}

impl Worker {
    pub fn start(
        service: Service,
        program: &Path,
        config: &Path,
        progress: Option<Progress>,
    ) -> Result<Self> {
        let mut command = Command::new(program);
        command.arg(service.name()).arg("--config").arg(config).arg("--supervised").stdin(Stdio::null());
        if let Some(progress) = progress {
            command.stderr(progress.log_stream()?);
        }
        let child = spawn(service, &mut command)?;
        Ok(Self { service, command, child })
    }

    /// Restarts the service whenever it dies. It fails only if the service refuses to start at all, which
    /// trying again would not fix.
    pub async fn keep_running(&mut self) -> Result<()> {
        let mut backoff = Backoff::up_to(Duration::from_secs(10));
        let mut is_first_run = true;
        loop {
            let started = Instant::now();
            let status = self.child.exited().await;
            if started.elapsed() > SETTLED {
                backoff.reset();
            } else if is_first_run && status.code() == Some(1) {
                bail!("the {} could not start; its reason is above", self.service);
            }
            is_first_run = false;
            tracing::warn!("the {} ended with {status}; starting it again", self.service);
            backoff.wait().await;
            self.child = spawn(self.service, &mut self.command)?;
        }
    }

    pub async fn stop(&mut self) {
        self.child.stop(Signal::TERM, STOP_GRACE).await;
    }
}

fn spawn(service: Service, command: &mut Command) -> Result<Child> {
    Child::spawn(command, Signal::KILL).with_context(|| format!("cannot start the {service}"))
}
