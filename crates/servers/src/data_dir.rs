//! Sole ownership of a data folder.

use std::fmt;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Error};

/// The right to start servers in a data folder. The system takes it back when the process ends, in any way.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Runs until it is told to stop.
    Engine,
    /// Ends by itself, so it is worth waiting for.
    Query,
}

/// The process that holds a data folder. For an instant after it took the folder, nothing is known of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(Option<(Purpose, u32)>);

impl DataDir {
    /// Has the private NATS allow streams of this many bytes in all, even on a smaller disk.
    pub fn reserve_for_streams(&self, bytes: u64) -> Result<(), Error> {
        crate::nats::reserve(&crate::home::Home::of(&self.path, crate::Kind::Nats), bytes)
    }
    /// Creates the folder if need be. Fails at once with [`Error::InUse`] if another process holds it.
    pub fn claim(path: &Path, purpose: Purpose) -> Result<Self, Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).doing("create", path)?;
        let path = fs::canonicalize(path).doing("open", path)?;
        let lock_path = path.join("owner");
        let Some(mut lock) = try_lock(&lock_path)? else {
            let owner = Owner::parse(&fs::read_to_string(&lock_path).doing("read", &lock_path)?);
            return Err(Error::InUse { path, owner });
        };
        lock.set_len(0).doing("write", &lock_path)?;
        let record = format!("{} {}\n", purpose.command(), std::process::id());
        lock.write_all(record.as_bytes()).doing("write", &lock_path)?;
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Opens and locks a file, or gives `None` if it is locked already. What is written to it is appended.
pub(crate) fn try_lock(path: &Path) -> Result<Option<File>, Error> {
    let file = File::options().create(true).append(true).open(path).doing("open", path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).doing("lock", path),
    }
}

impl Purpose {
    fn command(self) -> &'static str {
        match self {
            Self::Engine => "up",
            Self::Query => "sql",
        }
    }
}

impl Owner {
    fn parse(record: &str) -> Self {
        Self(record.trim().split_once(' ').and_then(|(command, pid)| {
            let purpose = [Purpose::Engine, Purpose::Query].into_iter().find(|p| p.command() == command)?;
            Some((purpose, pid.parse().ok()?))
        }))
    }

    pub fn is_engine(self) -> bool {
        matches!(self.0, Some((Purpose::Engine, _)))
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some((purpose, pid)) => write!(f, "`heptad {}` (process {pid})", purpose.command()),
            None => f.write_str("another heptad"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_has_one_owner_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = DataDir::claim(folder.path(), Purpose::Engine).unwrap();

        let Err(Error::InUse { owner, .. }) = DataDir::claim(folder.path(), Purpose::Query) else {
            panic!("the folder was claimed twice");
        };
        assert_eq!(owner.to_string(), format!("`heptad up` (process {})", std::process::id()));

        drop(first);
        assert!(DataDir::claim(folder.path(), Purpose::Query).is_ok());
    }
}
