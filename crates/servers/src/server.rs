//! The life of a private server: clear away the last one, start, wait until ready, stop.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::{Instant, sleep};

use crate::data_dir::try_lock;
use crate::error::Doing;
use crate::home::Home;
use crate::{Child, DataDir, Error, Signal, child, nats, postgres};

pub(crate) const USER: &str = "heptad";
const POLL: Duration = Duration::from_millis(10);
/// Postgres writes a checkpoint as it stops.
const STOP_GRACE: Duration = Duration::from_secs(60);
/// Both servers take this as "close your connections and stop cleanly".
const STOP: Signal = Signal::INT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Postgres,
    Nats,
}

/// A running server. Dropping it stops the server abruptly, which loses nothing that it has acknowledged.
pub struct Server {
    kind: Kind,
    home: Home,
    port: u16,
    url: String,
    child: Child,
}

/// A new server's standard streams.
pub(crate) struct Streams {
    /// The locked pid file. As standard input it is inherited by the server and all its workers, so the
    /// lock lasts exactly as long as any of them does.
    pid_file: File,
    log: File,
}

impl Kind {
    /// The URL, with credentials, that the private server in `data_dir` has or last had; `None` if there has
    /// never been one.
    pub fn url_in(self, data_dir: &Path) -> Result<Option<String>, Error> {
        let home = Home::of(data_dir, self);
        Ok(home.last_port()?.zip(home.read("password")?).map(|(port, password)| self.url(port, &password)))
    }

    fn url(self, port: u16, password: &str) -> String {
        match self {
            Self::Postgres => {
                format!("postgres://{USER}:{password}@127.0.0.1:{port}/postgres?sslmode=disable")
            }
            Self::Nats => format!("nats://{USER}:{password}@127.0.0.1:{port}"),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Postgres => "Postgres",
            Self::Nats => "NATS",
        })
    }
}

impl Server {
    /// Returns once the server takes connections. Creates its data on first use, and first stops a server
    /// that an earlier owner of the folder left running.
    pub async fn start(data_dir: &DataDir, kind: Kind) -> Result<Self, Error> {
        let home = Home::of(data_dir.path(), kind);
        // The account that stands in for root must pass through to its cluster, which is closed to others.
        home.create(if kind == Kind::Postgres { 0o711 } else { 0o700 })?;
        let pid_file = outlive_last_server(&home, kind).await?;
        let port = home.free_port()?;
        let url = kind.url(port, &home.password()?);
        let child = launch(&home, kind, port, pid_file).await?;
        Ok(Self { kind, home, port, url, child })
    }

    /// Starts the server again at the same URL, after stopping it if it still runs.
    pub async fn restart(&mut self) -> Result<(), Error> {
        self.stop().await;
        let pid_file = outlive_last_server(&self.home, self.kind).await?;
        self.child = launch(&self.home, self.kind, self.port, pid_file).await?;
        Ok(())
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Holds the password, so it is not for logs.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Cancel safe.
    pub async fn exited(&mut self) -> ExitStatus {
        self.child.exited().await
    }

    pub async fn stop(&mut self) {
        self.child.stop(STOP, STOP_GRACE).await;
    }

    /// Stops the server as a crash would, with no time to write anything.
    pub async fn abort(&mut self) {
        self.child.abort().await;
    }
}

impl Streams {
    pub(crate) fn attach(self, command: &mut Command) {
        command.stdin(self.pid_file).stdout(std::process::Stdio::null()).stderr(self.log);
    }
}

/// Waits until no process of the last server is left, and returns the pid file, locked and empty.
async fn outlive_last_server(home: &Home, kind: Kind) -> Result<File, Error> {
    let path = home.file("pid");
    let last_pid = home.read("pid")?.and_then(|pid| pid.parse().ok());
    let mut pid_file = try_lock(&path)?;
    if let (None, Some(pid)) = (&pid_file, last_pid) {
        tracing::info!("stopping the {kind} that an earlier run left behind");
        child::send(pid, STOP);
    }
    let deadline = Instant::now() + STOP_GRACE;
    while pid_file.is_none() && Instant::now() < deadline {
        sleep(POLL).await;
        pid_file = try_lock(&path)?;
    }
    let pid_file = pid_file.ok_or_else(|| Error::Lingers { kind, pid_file: path.clone() })?;

    if let (Kind::Postgres, Some(pid)) = (kind, last_pid) {
        postgres::forget(home, pid)?;
    }
    pid_file.set_len(0).doing("write", &path)?;
    Ok(pid_file)
}

/// There is no deadline: recovery after a crash takes as long as there is to replay.
async fn launch(home: &Home, kind: Kind, port: u16, mut pid_file: File) -> Result<Child, Error> {
    let (pid_path, log_path) = (home.file("pid"), home.file("log"));
    if log_path.exists() {
        fs::rename(&log_path, home.file("log.previous")).doing("rename", &log_path)?;
    }
    let streams = Streams {
        pid_file: pid_file.try_clone().doing("open", &pid_path)?,
        log: File::create(&log_path).doing("create", &log_path)?,
    };
    let (mut child, ready) = match kind {
        Kind::Postgres => (postgres::spawn(home, port, streams).await?, postgres::READY),
        Kind::Nats => (nats::spawn(home, port, streams)?, nats::READY),
    };
    if let Some(pid) = child.pid() {
        write!(pid_file, "{pid}").doing("write", &pid_path)?;
    }

    loop {
        let exited = child.exit_status().is_some();
        let log = fs::read(&log_path).doing("read", &log_path)?;
        let log = String::from_utf8_lossy(&log);
        if exited {
            let lines: Vec<_> = log.lines().collect();
            return Err(Error::DidNotStart { kind, said: lines[lines.len().saturating_sub(8)..].join("\n") });
        }
        if log.contains(ready) {
            return Ok(child);
        }
        sleep(POLL).await;
    }
}
