//! Lists a folder's files.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::files::selection::{Entry, Stamp};

/// Another process may take a file away at any moment, which is no fault.
pub fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// What is no folder, with the subfolders that it lies in. A folder that is not there has nothing.
///
/// A link to a folder is not followed, since it may lead in a circle.
pub fn names(top: &Path, enters: impl Fn(&Path) -> bool) -> io::Result<Vec<OsString>> {
    let (mut names, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in unless_gone(fs::read_dir(top.join(&folder)))?.into_iter().flatten() {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            match unless_gone(entry.file_type())? {
                Some(kind) if kind.is_dir() => folders.extend(enters(&name).then_some(name)),
                Some(_) => names.push(name.into()),
                None => {}
            }
        }
    }
    Ok(names)
}

/// Only the files for which `examines` holds get a true stamp. A broken link counts as a file, which cannot be opened.
pub fn entries(top: &Path, names: Vec<OsString>, examines: impl Fn(&Path) -> bool) -> io::Result<Vec<Entry>> {
    let unknown = Stamp { modified: SystemTime::UNIX_EPOCH, size: u64::MAX, version: None };
    let mut entries = Vec::new();
    for name in names {
        let path = top.join(&name);
        let stamp = match examines(name.as_ref()).then(|| fs::metadata(&path)) {
            Some(Ok(metadata)) => metadata.is_file().then(|| metadata.into()),
            Some(Err(_)) => unless_gone(fs::symlink_metadata(&path))?
                .map(|link| Stamp { size: unknown.size, ..link.into() }),
            None => Some(unknown),
        };
        entries.extend(stamp.map(|stamp| Entry::new(name, stamp)));
    }
    Ok(entries)
}
