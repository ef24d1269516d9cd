//! How processes that share a `data_dir` find each other: each keeps a locked file with its address.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use crate::{Process, Service};

const EXTENSION: &str = "address";

/// Withdrawn when dropped. After a crash, the missing lock shows that it is stale.
pub(crate) struct Announcement {
    path: PathBuf,
    _lock: File,
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) fn announce(process: &Process, address: SocketAddr) -> io::Result<Announcement> {
    let folder = folder(&process.config().data_dir);
    fs::create_dir_all(&folder)?;
    let draft = folder.join(format!("{}-{}", process.service(), process.instance()));
    let mut file = File::create(&draft)?;
    file.lock()?;
    write!(file, "{}", reachable(address))?;
    let path = draft.with_extension(EXTENSION);
    fs::rename(draft, &path)?;
    Ok(Announcement { path, _lock: file })
}

/// The addresses of the service's live replicas.
pub fn announced(data_dir: &Path, service: Service) -> Vec<String> {
    let entries = fs::read_dir(folder(data_dir)).into_iter().flatten().flatten();
    let mut addresses: Vec<String> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(service.name()))
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
        .filter_map(|path| read_if_live(&path))
        .collect();
    addresses.sort();
    addresses
}

/// Turns "listen on every address" into one that can be dialled.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address
}

fn read_if_live(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    if file.try_lock_shared().is_ok() {
        let _ = fs::remove_file(path);
        return None;
    }
    io::read_to_string(file).ok()
}

fn folder(data_dir: &Path) -> PathBuf {
    data_dir.join("run")
}
