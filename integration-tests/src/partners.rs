//! Partners' real servers on loopback: OpenSSH, MinIO, MariaDB and aiosmtpd. `make partners` installs them.

use std::fs::{self, File, Permissions};
use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use heptad_servers::{Child, Signal};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt};
use rustix::process::{Pid, geteuid, kill_process};
use sqlx::{AssertSqlSafe, Connection, MySqlConnection, Row};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::{Output, binary, eventually, free_address, http_client};

/// Some systems mark `nobody` as locked, and sshd then refuses it.
const DAEMON: u32 = 1;

/// A server in a folder of its own, which can be stopped, frozen and started again.
pub struct Partner {
    pub address: SocketAddr,
    /// A line for the shell.
    command: String,
    process: Option<Child>,
    folder: TempDir,
}

impl Partner {
    fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("heptad-partner-")
            .permissions(Permissions::from_mode(0o777))
            .tempdir()
            .unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        Self { address: free_address(), command: String::new(), process: None, folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Never as root, to whom nothing would be refused.
    fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(&self.folder).env("HOME", self.folder.path());
        command.env("PATH", "/usr/local/lib/heptad:/usr/local/bin:/usr/sbin:/usr/bin:/bin");
        if geteuid().is_root() {
            command.uid(DAEMON).gid(DAEMON);
        }
        command
    }

    /// Runs a line of the shell in its folder, as its user.
    pub async fn run(&self, line: &str) -> String {
        let output = Output::of(&mut self.shell(line)).await;
        assert!(
            output.success,
            "`{line}` failed; `make partners` installs what it needs: {}{}",
            output.stdout, output.stderr
        );
        output.stdout.trim().to_owned()
    }

    pub async fn start(&mut self) {
        self.start_after("").await;
    }

    /// Starts it so that no file can grow, as on a full disk.
    pub async fn start_full(&mut self) {
        self.start_after("trap '' XFSZ; ulimit -f 0;").await;
    }

    async fn start_after(&mut self, preparation: &str) {
        self.stop().await;
        let log = File::create(self.path("log")).unwrap();
        let mut command = self.shell(&format!("{preparation} exec {}", self.command));
        self.process =
            Some(Child::spawn(command.stdout(log.try_clone().unwrap()).stderr(log), Signal::KILL).unwrap());
        let listens =
            async || TcpStream::connect(self.address).await.map_err(|_| fs::read_to_string(self.path("log")));
        eventually(&format!("`{}` to listen", self.command), listens).await;
    }

    /// As a crash would.
    pub async fn stop(&mut self) {
        self.signal(Signal::KILL);
        if let Some(mut process) = self.process.take() {
            process.exited().await;
        }
    }

    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    pub fn wake(&self) {
        self.signal(Signal::CONT);
    }

    /// With all that it has started, since sshd gives each connection a session of its own.
    fn signal(&self, signal: Signal) {
        let mut family = Vec::from_iter(self.process.iter().filter_map(Child::pid).map(u32::cast_signed));
        while let Some(pid) = family.pop() {
            let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
            family.extend(children.split_whitespace().map(|child| child.parse::<i32>().unwrap()));
            let _ = kill_process(Pid::from_raw(pid).unwrap(), signal);
        }
    }
}

impl Drop for Partner {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

macro_rules! partners {
    ($($name:ident),*) => {$(
        impl Deref for $name {
            type Target = Partner;

            fn deref(&self) -> &Partner {
                &self.partner
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Partner {
                &mut self.partner
            }
        }
    )*};
}
partners!(Sshd, Minio, MariaDb, Smtp);

/// It has two host keys, and takes the client keys `id_ed25519` and `id_rsa`, whose passphrase is `open sesame`.
pub struct Sshd {
    partner: Partner,
    pub user: String,
    /// The one that a client would not ask for first.
    pub host_key: String,
}

impl Sshd {
    pub async fn start() -> Self {
        let mut partner = Partner::new();
        let keys = "for kind in ed25519 ecdsa; do ssh-keygen -q -N '' -t $kind -f host_$kind; done
            ssh-keygen -q -N '' -t ed25519 -f id_ed25519; ssh-keygen -q -N 'open sesame' -a 1 -t rsa -b 2048 -f id_rsa
            cat id_*.pub > authorized_keys; mkdir files";
        partner.run(keys).await;
        let options = [
            &*format!("ListenAddress={}", partner.address),
            "AuthorizedKeysFile=$PWD/authorized_keys",
            "Subsystem='sftp internal-sftp'",
            "StrictModes=no",
            "PidFile=none",
        ];
        let helpers = ["Session", "Auth"]
            .map(|name| (name, format!("/usr/local/lib/heptad/sshd-{}", name.to_lowercase())));
        let helpers = helpers
            .iter()
            .filter(|(_, path)| Path::new(path).exists())
            .map(|(name, path)| format!("Sshd{name}Path={path}"));
        let options = String::from_iter(
            options.map(str::to_owned).into_iter().chain(helpers).map(|option| format!(" -o {option}")),
        );
        partner.command =
            format!("$(command -v sshd) -D -f /dev/null -h $PWD/host_ed25519 -h $PWD/host_ecdsa{options}");
        partner.start().await;
        Self {
            user: partner.run("id -un").await,
            host_key: partner.run("cut -d' ' -f1,2 host_ecdsa.pub").await,
            partner,
        }
    }

    /// The keys of an `sftp` for `files/FOLDER`.
    pub fn keys(&self, folder: &str) -> String {
        let (key, path) = (self.path("id_ed25519"), self.path("files").join(folder));
        format!(
            "address: {}, user: {}, key: {key:?}, host_key: '{}', path: {path:?}",
            self.address, self.user, self.host_key
        )
    }
}

/// It has the bucket `feeds`, which it also serves by SFTP with a password.
pub struct Minio {
    partner: Partner,
    pub sftp_address: SocketAddr,
    pub client: AmazonS3,
}

#[derive(Debug)]
struct PlainClient;

impl HttpConnector for PlainClient {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(http_client(&Default::default())))
    }
}

impl Minio {
    pub const USER: &str = "heptad";
    pub const SECRET: &str = "a secret of the test";

    pub async fn start() -> Self {
        let (mut partner, sftp_address) = (Partner::new(), free_address());
        // The build folder may be closed to its user.
        let installed = binary().ancestors().nth(2).unwrap().join("minio/bin/minio");
        let placed = fs::hard_link(&installed, partner.path("minio"))
            .or_else(|_| fs::copy(&installed, partner.path("minio")).map(drop));
        placed.expect("`make partners` installs MinIO");
        partner.run("mkdir -p data/feeds; ssh-keygen -q -N '' -t ed25519 -f host").await;
        partner.command = format!(
            "env MINIO_ROOT_USER={} MINIO_ROOT_PASSWORD='{}' MINIO_BROWSER=off MINIO_UPDATE=off MINIO_CI_CD=1 ./minio server data \
             --quiet --address {} --sftp address={sftp_address} --sftp ssh-private-key=host",
            Self::USER,
            Self::SECRET,
            partner.address
        );
        partner.start().await;
        let client = AmazonS3Builder::new()
            .with_http_connector(PlainClient)
            .with_endpoint(format!("http://{}", partner.address))
            .with_allow_http(true)
            .with_bucket_name("feeds")
            .with_access_key_id(Self::USER)
            .with_secret_access_key(Self::SECRET);
        let minio = Self { partner, sftp_address, client: client.build().unwrap() };
        eventually("the bucket", async || minio.client.list(None).try_next().await).await;
        minio
    }

    /// The keys of an `s3`.
    pub fn keys(&self, prefix: &str) -> String {
        let (user, secret) = (Self::USER, Self::SECRET);
        format!(
            "endpoint: 'http://{}', bucket: feeds, prefix: '{prefix}', access_key: {user}, secret_key: {secret}",
            self.address
        )
    }

    pub async fn put(&self, name: &str, content: &[u8]) {
        self.client.put(&name.into(), content.to_vec().into()).await.unwrap();
    }

    pub async fn get(&self, name: &str) -> Vec<u8> {
        self.client.get(&name.into()).await.unwrap().bytes().await.unwrap().into()
    }

    /// In order.
    pub async fn names(&self, prefix: &str) -> Vec<String> {
        self.client
            .list(Some(&prefix.into()))
            .map_ok(|object| object.location.into())
            .try_collect()
            .await
            .unwrap()
    }
}

/// It has the database `lis`. Its mode is not strict, as on many old servers.
pub struct MariaDb {
    partner: Partner,
}

impl MariaDb {
    pub async fn start() -> Self {
        let mut partner = Partner::new();
        let small = "--no-defaults --datadir=$PWD/data --tmpdir=$PWD --innodb-log-file-size=8M --innodb-buffer-pool-size=32M";
        partner.run(&format!("mariadb-install-db {small} --auth-root-authentication-method=normal --skip-test-db && mkdir data/lis")).await;
        partner.command = format!(
            "mariadbd {small} --socket=$PWD/socket --bind-address=127.0.0.1 --port={} --sql-mode= --character-set-server=utf8mb4",
            partner.address.port()
        );
        partner.start().await;
        Self { partner }
    }

    pub fn url(&self) -> String {
        format!("mysql://root@{}/lis", self.address)
    }

    /// Each row comes as its values joined by `|`.
    pub async fn sql(&self, statements: &str) -> Vec<String> {
        let mut connection =
            eventually("MariaDB", async || MySqlConnection::connect(&self.url()).await).await;
        let rows = sqlx::raw_sql(AssertSqlSafe(statements)).fetch_all(&mut connection).await.unwrap();
        let line = |row: &sqlx::mysql::MySqlRow| {
            Vec::from_iter(
                (0..row.len()).map(|at| row.get_unchecked::<Option<&str>, _>(at).unwrap_or("NULL")),
            )
            .join("|")
        };
        rows.iter().map(line).collect()
    }
}

/// See `mail_server.py`.
pub struct Smtp {
    partner: Partner,
}

impl Smtp {
    pub async fn start() -> Self {
        let mut partner = Partner::new();
        fs::write(partner.path("server.py"), include_str!("../mail_server.py")).unwrap();
        partner.command = format!("/usr/bin/python3 server.py {} .", partner.address.port());
        partner.start().await;
        Self { partner }
    }

    pub fn mails(&self) -> Vec<serde_json::Value> {
        let files = (0..).map_while(|number| fs::read(self.path(&format!("{number:06}.json"))).ok());
        files.map(|json| serde_json::from_slice(&json).unwrap()).collect()
    }
}
