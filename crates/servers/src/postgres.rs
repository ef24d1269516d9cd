//! How the private Postgres is created and started.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use tokio::process::Command;

use crate::account::Account;
use crate::error::Doing;
use crate::home::{Home, publish};
use crate::program::{Search, Version, Wanted};
use crate::server::{Streams, USER};
use crate::{Child, Error, Kind, Signal};

const OLDEST: Version = Version(14, 0);
pub(crate) const READY: &str = "ready to accept connections";

/// Given on the command line, where no settings file can overrule them.
const FIXED_SETTINGS: &[&str] = &[
    "listen_addresses=127.0.0.1",
    // A socket's path may be only 107 bytes long, which a data_dir can exceed.
    "unix_socket_directories=",
    "fsync=on",
    "synchronous_commit=on",
    "full_page_writes=on",
    "logging_collector=off",
    "lc_messages=C",
    // Errors and statements quote patient data, so they go to the client alone.
    "log_min_messages=log",
    "log_min_error_statement=panic",
    "log_error_verbosity=terse",
];

/// Written once, so the operator can change them.
const TUNING: &str = "
# For Heptad's loads: many rows by COPY, over many tables, in one transaction.
shared_buffers = 512MB
wal_buffers = 32MB
max_wal_size = 4GB
checkpoint_timeout = 15min
work_mem = 16MB
maintenance_work_mem = 256MB
max_locks_per_transaction = 256
random_page_cost = 1.1
jit = off
log_checkpoints = off
";

pub(crate) async fn spawn(home: &Home, port: u16, streams: Streams) -> Result<Child, Error> {
    let made_by = home.read("cluster/PG_VERSION")?.and_then(|major| major.parse().ok());
    let programs = Programs::find(home, made_by.map_or(Wanted::AtLeast(OLDEST), Wanted::Major))?;
    if !home.file("cluster").exists() {
        programs.create_cluster().await?;
    }
    programs.hand_over("cluster")?;

    let mut command = programs.on_cluster("postgres", "cluster");
    command.args(["-p", &port.to_string()]).args(FIXED_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    streams.attach(&mut command);
    // SIGQUIT stops every backend at once and frees the shared memory; the next start replays the WAL.
    Child::spawn(&mut command, Signal::QUIT).doing("start", &programs.folder.join("postgres"))
}

/// Removes the lock file of a server that is known to be dead. Postgres itself would refuse to start if
/// some other process now had that id, as happens after a reboot and in containers.
pub(crate) fn forget(home: &Home, dead_pid: u32) -> Result<(), Error> {
    let name = "cluster/postmaster.pid";
    if home.read(name)?.is_some_and(|lock| lock.lines().next() == Some(&dead_pid.to_string())) {
        fs::remove_file(home.file(name)).doing("remove", &home.file(name))?;
    }
    Ok(())
}

/// Postgres's own terminal client.
pub fn psql() -> Result<PathBuf, Error> {
    search("psql", "HEPTAD_PSQL").find(Wanted::AtLeast(OLDEST))
}

fn search(name: &'static str, variable: &'static str) -> Search {
    // Packagers keep each major version in a folder of its own, off PATH. The newest is tried first.
    let folders = |major| {
        [
            format!("/usr/lib/postgresql/{major}/bin"),
            format!("/usr/pgsql-{major}/bin"),
            format!("/opt/homebrew/opt/postgresql@{major}/bin"),
        ]
    };
    let elsewhere = (10..40).rev().flat_map(folders).map(PathBuf::from).collect();
    Search { kind: Kind::Postgres, name, variable, elsewhere }
}

/// Runs Postgres's programs on the files in one home, as a user that they accept.
struct Programs<'a> {
    home: &'a Home,
    folder: PathBuf,
    /// Set when we are root. That account cannot pass through root's private folders to reach the home, so
    /// it inherits an open handle to it, and names its files through that.
    stand_in: Option<(Account, OwnedFd)>,
}

impl<'a> Programs<'a> {
    fn find(home: &'a Home, wanted: Wanted) -> Result<Self, Error> {
        let mut folder = search("postgres", "HEPTAD_POSTGRES").find(wanted)?;
        folder.pop();
        let inheritable = || Ok(rustix::io::dup(File::open(home.path())?)?);
        let stand_in = match Account::instead_of_root(&home.file("cluster"))? {
            Some(account) => Some((account, inheritable().doing("open", home.path())?)),
            None => None,
        };
        Ok(Self { home, folder, stand_in })
    }

    /// The path by which the programs reach a file in the home.
    fn path(&self, name: &str) -> PathBuf {
        match &self.stand_in {
            Some((_, handle)) if cfg!(target_os = "linux") => {
                format!("/proc/self/fd/{}/{name}", handle.as_raw_fd()).into()
            }
            _ => self.home.file(name),
        }
    }

    fn hand_over(&self, name: &str) -> Result<(), Error> {
        let Some((account, _)) = &self.stand_in else { return Ok(()) };
        let path = self.home.file(name);
        account.take(&path).doing("change the owner of", &path)
    }

    fn on_cluster(&self, program: &str, cluster: &str) -> Command {
        let mut command = Command::new(self.folder.join(program));
        command.current_dir("/").env("LC_ALL", "C").arg("-D").arg(self.path(cluster));
        if let Some((account, _)) = &self.stand_in {
            command.uid(account.uid).gid(account.gid);
        }
        command
    }

    /// Builds the cluster under a name of its own, so that an interrupted attempt is never taken for a
    /// database, and one that is still running does not disturb the next.
    async fn create_cluster(&self) -> Result<(), Error> {
        self.remove_drafts();
        let draft = format!("draft-{}", uuid::Uuid::new_v4().simple());
        let path = self.home.file(&draft);
        fs::create_dir(&path).doing("create", &path)?;
        self.home.password()?;
        self.hand_over(&draft)?;
        self.hand_over("password")?;

        let mut initdb = self.on_cluster("initdb", &draft);
        initdb.args(["--username", USER, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        if cfg!(target_os = "linux") {
            // Sorting stays by bytes, which is fastest, while ILIKE and upper() know letters beyond ASCII.
            initdb.arg("--lc-ctype=C.UTF-8");
        }
        initdb.arg("--pwfile").arg(self.path("password")).kill_on_drop(true);
        let output = initdb.output().await.doing("run", &self.folder.join("initdb"))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(Error::DidNotStart { kind: Kind::Postgres, said });
        }

        let compression = if self.has_lz4(&draft).await { "default_toast_compression = lz4\n" } else { "" };
        let settings = path.join("postgresql.conf");
        let append = || {
            let mut file = File::options().append(true).open(&settings)?;
            write!(file, "{TUNING}{compression}")?;
            file.sync_all()
        };
        append().doing("write", &settings)?;
        publish(&path, &self.home.file("cluster"))
    }

    async fn has_lz4(&self, cluster: &str) -> bool {
        let mut probe = self.on_cluster("postgres", cluster);
        probe.args(["-c", "default_toast_compression=lz4", "-C", "default_toast_compression"]);
        probe.output().await.is_ok_and(|output| output.status.success())
    }

    /// A draft that cannot be removed only takes up room.
    fn remove_drafts(&self) {
        for entry in fs::read_dir(self.home.path()).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with("draft-") {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}
