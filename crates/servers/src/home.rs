//! One server's folder, and the small files in it that last from run to run.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::Kind;
use crate::error::{Doing, Error};

/// Below the ports that the system hands to outgoing connections, so that none of those takes a server's
/// port while it restarts.
const PORTS: Range<u16> = 24_000..32_000;

pub(crate) struct Home(PathBuf);

impl Home {
    pub fn of(data_dir: &Path, kind: Kind) -> Self {
        Self(data_dir.join(match kind {
            Kind::Postgres => "postgres",
            Kind::Nats => "nats",
        }))
    }

    pub fn create(&self, mode: u32) -> Result<(), Error> {
        fs::create_dir_all(&self.0).doing("create", &self.0)?;
        fs::set_permissions(&self.0, Permissions::from_mode(mode)).doing("protect", &self.0)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The trimmed text of a file, or `None` if there is no such file.
    pub fn read(&self, name: &str) -> Result<Option<String>, Error> {
        let path = self.file(name);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim().to_owned())),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).doing("read", &path),
        }
    }

    /// The server's password, generated on first use.
    pub fn password(&self) -> Result<String, Error> {
        if let Some(password) = self.read("password")? {
            return Ok(password);
        }
        let password = Uuid::new_v4().simple().to_string();
        write_private(&self.file("password"), &password)?;
        Ok(password)
    }

    pub fn last_port(&self) -> Result<Option<u16>, Error> {
        Ok(self.read("port")?.and_then(|port| port.parse().ok()))
    }

    /// The last run's port if it is free, so that a URL saved in a SQL client goes on working; else a new one.
    pub fn free_port(&self) -> Result<u16, Error> {
        let last = self.last_port()?;
        let first_try = PORTS.start + Uuid::new_v4().as_u128() as u16 % (PORTS.end - PORTS.start);
        let port = last
            .into_iter()
            .chain(first_try..PORTS.end)
            .chain(PORTS)
            .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
            .ok_or(std::io::ErrorKind::AddrNotAvailable.into())
            .doing("find a loopback port for", &self.0)?;
        if Some(port) != last {
            write_private(&self.file("port"), &port.to_string())?;
        }
        Ok(port)
    }
}

/// Replaces a file with one that only its owner can read. A crash leaves the old text or the new.
pub fn write_private(path: &Path, text: &str) -> Result<(), Error> {
    let draft = path.with_added_extension("new");
    let write = || {
        let mut file = File::options().create(true).write(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    };
    write().doing("write", &draft)?;
    publish(&draft, path)
}

/// Renames a finished file or folder into place, durably.
pub(crate) fn publish(draft: &Path, path: &Path) -> Result<(), Error> {
    fs::rename(draft, path).doing("create", path)?;
    let folder = path.parent().unwrap_or(path);
    File::open(folder).and_then(|folder| folder.sync_all()).doing("sync", folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_kept_until_something_else_takes_it() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home(folder.path().to_owned());
        let port = home.free_port().unwrap();
        assert_eq!(home.free_port().unwrap(), port);

        let _other = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        assert_ne!(home.free_port().unwrap(), port);
    }

    #[test]
    fn the_password_lasts_and_is_for_the_owner_alone() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home(folder.path().to_owned());
        assert_eq!(home.password().unwrap(), home.password().unwrap());
        assert_eq!(fs::metadata(home.file("password")).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
