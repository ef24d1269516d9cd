//! A temporary folder with a heptad.yaml, and the commands that a user would run there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use heptad_client as client;
use heptad_config::Config;
use heptad_proto::v1::StatusResponse;
use heptad_runtime::Service;
use heptad_servers::Signal;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::process::Command;

use crate::wait::in_time;
use crate::{Message, Replica, eventually, eventually_eq};

const LOG_LINES_SHOWN: usize = 25;

/// Has no servers, so it suits offline commands and `heptad up`. An [`crate::Engine`] is a site with servers.
pub struct Site {
    processes: Mutex<Vec<(String, Replica)>>,
    folder: TempDir,
}

#[derive(Debug)]
pub struct Output {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

/// The program under test: `HEPTAD_BINARY`, or else the one that was built with these tests.
pub fn binary() -> PathBuf {
    let beside_tests = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("heptad");
    let path = std::env::var_os("HEPTAD_BINARY").map_or_else(beside_tests, PathBuf::from);
    assert!(path.exists(), "there is no {}; run `cargo build --workspace` first", path.display());
    path
}

impl Site {
    pub fn empty() -> Self {
        let folder = tempfile::Builder::new().prefix("heptad-scenario-").tempdir().unwrap();
        fs::create_dir(folder.path().join("logs")).unwrap();
        Self { processes: Mutex::default(), folder }
    }

    /// The YAML may be indented as a whole.
    pub fn new(yaml: &str) -> Self {
        let site = Self::empty();
        site.configure(yaml);
        site
    }

    /// Replaces heptad.yaml.
    pub fn configure(&self, yaml: &str) {
        self.write("heptad.yaml", yaml);
    }

    pub fn config(&self) -> Config {
        Config::load(self.path("heptad.yaml")).unwrap()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Puts a file in place whole, with its folders. It is dated a minute ago, so a source need not wait to
    /// see it stop changing.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let (draft, path) = (self.path("draft"), self.path(name));
        fs::write(&draft, content).unwrap();
        File::open(&draft).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub fn drop_messages(&self, name: &str, messages: &[Message]) {
        self.write(name, messages.iter().flat_map(|message| &message.0).copied().collect::<Vec<_>>());
    }

    /// The files in a folder, by name, without hidden ones.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut files: Vec<_> = visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
        files.sort();
        files
    }

    /// `heptad ARGUMENTS` in this folder, for a scenario that needs to adjust it.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.args(arguments).current_dir(self.folder.path()).stdin(Stdio::null()).kill_on_drop(true);
        command.env_remove("HEPTAD_CONFIG");
        command
    }

    /// Runs a command to its end, whatever that is.
    pub async fn try_run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments)).await
    }

    /// Runs a command that must succeed, and returns its standard output.
    pub async fn run(&self, arguments: &[&str]) -> String {
        let output = self.try_run(arguments).await;
        assert!(output.success, "heptad {arguments:?} failed:\n{}{}", output.stdout, output.stderr);
        output.stdout
    }

    /// Runs a command that must fail, and returns its standard error.
    pub async fn refused(&self, arguments: &[&str]) -> String {
        let output = self.try_run(arguments).await;
        assert!(!output.success, "heptad {arguments:?} succeeded:\n{}", output.stdout);
        output.stderr
    }

    /// Runs a command that must succeed, with `--json`.
    pub async fn json(&self, arguments: &[&str]) -> serde_json::Value {
        let stdout = self.run(&[&["--json"], arguments].concat()).await;
        serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error} in {stdout}"))
    }

    /// Starts a command in the background.
    pub fn spawn(&self, arguments: &[&str], environment: &[(&str, &str)]) -> Replica {
        let mut processes = self.processes.lock();
        let log = self.path(format!("logs/{}-{}", processes.len() + 1, arguments[0]));
        let replica = Replica::spawn(self.command(arguments).envs(environment.iter().copied()), log);
        processes.push((arguments[0].to_owned(), replica.clone()));
        replica
    }

    /// Starts one more replica of a service, without waiting for it.
    pub fn start(&self, service: Service) -> Replica {
        self.start_with(service, &[])
    }

    pub fn start_with(&self, service: Service, environment: &[(&str, &str)]) -> Replica {
        self.spawn(&[service.name(), "--listen", "127.0.0.1:0"], environment)
    }

    /// Starts a replica that kills or freezes itself at `NAME[:N[:freeze]]`.
    pub fn start_until(&self, service: Service, failpoint: &str) -> Replica {
        self.start_with(service, &[("HEPTAD_FAILPOINT", failpoint)])
    }

    /// Starts each service that has no running replica.
    pub fn start_all(&self) {
        for service in Service::ALL {
            if !self.replicas(service).iter().any(Replica::is_running) {
                self.start(service);
            }
        }
    }

    /// The replica that was started last.
    pub fn replica(&self, service: Service) -> Replica {
        self.replicas(service).pop().unwrap_or_else(|| panic!("no {service} was started"))
    }

    /// What every background process has logged.
    pub fn logs(&self) -> String {
        self.processes.lock().iter().map(|(_, replica)| replica.log()).collect()
    }

    /// Waits until some replica answers.
    pub async fn status(&self, service: Service) -> StatusResponse {
        let config = self.config();
        eventually(&format!("the {service}'s status"), async || {
            let answers = client::statuses(&config, service).await;
            answers.iter().flatten().next().cloned().ok_or(answers)
        })
        .await
    }

    /// What `heptad status` lists as problems.
    pub async fn problems(&self) -> Vec<String> {
        let status: serde_json::Value =
            serde_json::from_str(&self.try_run(&["status", "--json"]).await.stdout).unwrap();
        serde_json::from_value(status["problems"].clone()).unwrap()
    }

    pub async fn wait_for_problem(&self, words: &str) {
        eventually(&format!("a problem with {words:?}"), async || match self.problems().await {
            problems if problems.iter().any(|problem| problem.contains(words)) => Ok(()),
            problems => Err(problems),
        })
        .await;
    }

    pub async fn wait_for_no_problem(&self) {
        crate::eventually_eq("the problems", [""; 0], async || self.problems().await).await;
    }

    /// Waits until the service answers and lacks nothing.
    pub async fn ready(&self, service: Service) {
        let waits = async || self.status(service).await.waiting_for;
        eventually_eq(&format!("what the {service} waits for"), Vec::<String>::new(), waits).await;
    }

    /// Waits until the folders are empty, and all is stored, delivered and recorded. Needs all four services.
    pub async fn drained(&self) {
        for service in Service::ALL.into_iter().chain([Service::Store]) {
            let backlog = async || self.status(service).await.backlog;
            eventually_eq(&format!("the {service}'s backlog"), Some(0), backlog).await;
        }
    }

    fn replicas(&self, service: Service) -> Vec<Replica> {
        let processes = self.processes.lock();
        processes
            .iter()
            .filter(|(name, _)| name == service.name())
            .map(|(_, replica)| replica.clone())
            .collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for (_, replica) in self.processes.lock().iter() {
            if std::thread::panicking() {
                let log = replica.log();
                let lines: Vec<_> = log.lines().collect();
                let tail = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
                eprintln!("--- {}\n{tail}", replica.log_path.display());
            }
            replica.signal(Signal::KILL);
        }
    }
}

impl Output {
    pub async fn of(command: &mut Command) -> Self {
        let output = in_time(&format!("{:?}", command.as_std()), command.output()).await.unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { success: output.status.success(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
