//! How the private NATS is set up and started.

use tokio::process::Command;

use crate::home::{Home, write_private};
use crate::program::{Search, Version, Wanted};
use crate::server::USER;
use crate::{Child, Error, Kind, Signal, error::Doing, server::Streams};

/// Earlier versions cannot fsync before they acknowledge.
const OLDEST: Version = Version(2, 10);
pub(crate) const READY: &str = "Server is ready";

pub(crate) fn spawn(home: &Home, port: u16, streams: Streams) -> Result<Child, Error> {
    let elsewhere = ["/usr/local/lib/heptad", "/usr/local/sbin", "/usr/sbin"].map(Into::into).to_vec();
    let search = Search { kind: Kind::Nats, name: "nats-server", variable: "HEPTAD_NATS_SERVER", elsewhere };
    let program = search.find(Wanted::AtLeast(OLDEST))?;
    write_private(&home.file("nats.conf"), &settings(port, &home.password()?))?;

    let mut command = Command::new(&program);
    streams.attach(command.args(["--config", "nats.conf"]).current_dir(home.path()));
    Child::spawn(&mut command, Signal::KILL).doing("start", &program)
}

fn settings(port: u16, password: &str) -> String {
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
  # Each stream has its own budget. The default limit, a share of the free disk, could refuse their sum.
  max_file_store: 1PB
}}
"#
    )
}
