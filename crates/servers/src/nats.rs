//! How the private NATS is set up and started.

use tokio::process::Command;

use crate::home::{Home, write_private};
use crate::program::{Search, Version, Wanted};
use crate::server::USER;
use crate::{Child, Error, Kind, Signal, error::Doing, server::Streams};

/// Earlier versions cannot fsync before they acknowledge.
const OLDEST: Version = Version(2, 10);
const DEFAULT_BUDGETS: u64 = 4 << 30;

pub(crate) const READY: &str = "Server is ready";

pub(crate) fn spawn(home: &Home, port: u16, streams: Streams) -> Result<Child, Error> {
    let elsewhere = ["/usr/local/lib/heptad", "/usr/local/sbin", "/usr/sbin"].map(Into::into).to_vec();
    let search = Search { kind: Kind::Nats, name: "nats-server", variable: "HEPTAD_NATS_SERVER", elsewhere };
    let program = search.find(Wanted::AtLeast(OLDEST))?;
    write_private(&home.file("nats.conf"), &settings(port, &home.password()?, file_limit(home)?))?;

    let mut command = Command::new(&program);
    streams.attach(command.args(["--config", "nats.conf"]).current_dir(home.path()));
    Child::spawn(&mut command, Signal::KILL).doing("start", &program)
}

/// The size of the disk. NATS refuses streams whose budgets add up to more than its limit, so those count too.
fn file_limit(home: &Home) -> Result<u64, Error> {
    let disk =
        rustix::fs::statvfs(home.path()).map_err(std::io::Error::from).doing("measure", home.path())?;
    Ok(disk.f_blocks.saturating_mul(disk.f_frsize).max(reserved(home)?))
}

fn reserved(home: &Home) -> Result<u64, Error> {
    Ok(home.read("reserved")?.and_then(|bytes| bytes.parse().ok()).unwrap_or(DEFAULT_BUDGETS))
}

/// Notes what the streams' budgets add up to. It never falls, since streams keep their old budget until a service starts.
pub(crate) fn reserve(home: &Home, bytes: u64) -> Result<(), Error> {
    home.create(0o700)?;
    write_private(&home.file("reserved"), &bytes.max(reserved(home)?).to_string())
}

fn settings(port: u16, password: &str, file_limit: u64) -> String {
    format!(
        r#"# Written at every start.

# The bus takes this name as proof of the sync_interval below, which no client can ask a server for.
server_name: heptad-private
listen: "127.0.0.1:{port}"
authorization {{ user: {USER}, password: "{password}" }}
max_payload: 8MB

jetstream {{
  store_dir: "."
  sync_interval: always
  # The default is a share of the free space, which the streams themselves use up.
    max_file_store: {file_limit}
}}
"#
    )
}
