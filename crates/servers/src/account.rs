//! The user that Postgres runs as when Heptad runs as root, which Postgres refuses to be.

use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;
use std::process::Command;

use crate::Error;

#[derive(Clone, Copy)]
pub(crate) struct Account {
    pub uid: u32,
    pub gid: u32,
}

impl Account {
    /// The owner of `cluster` if that is a plain user, else one of the system's. `None` unless we are root.
    pub fn instead_of_root(cluster: &Path) -> Result<Option<Self>, Error> {
        if !rustix::process::geteuid().is_root() {
            return Ok(None);
        }
        let owner = fs::metadata(cluster).ok().map(|folder| Self { uid: folder.uid(), gid: folder.gid() });
        let account = owner
            .filter(|owner| owner.uid != 0)
            .or_else(|| ["postgres", "nobody"].into_iter().find_map(Self::named));
        account.ok_or(Error::NoAccount).map(Some)
    }

    fn named(user: &str) -> Option<Self> {
        let id = |flag| {
            let output = Command::new("id").args([flag, user]).output().ok()?;
            String::from_utf8_lossy(&output.stdout).trim().parse().ok()
        };
        Some(Self { uid: id("-u")?, gid: id("-g")? })
    }

    /// Makes a file or a tree this account's, as one that root has just made or restored needs. The top
    /// changes hands last, so an interrupted handover is taken up again.
    pub fn take(self, path: &Path) -> io::Result<()> {
        let metadata = fs::symlink_metadata(path)?;
        if metadata.uid() == self.uid {
            return Ok(());
        }
        if metadata.is_dir() {
            for entry in fs::read_dir(path)? {
                self.take(&entry?.path())?;
            }
        }
        lchown(path, Some(self.uid), Some(self.gid))
    }
}
