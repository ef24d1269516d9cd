//! The files that a configuration was read from, as they were then.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The main file, or an included one.
    Settings,
    /// A script, a template or a lookup's file.
    Rules,
}

pub(crate) type Read<'a> = &'a dyn Fn(Kind, &Path) -> io::Result<Vec<u8>>;

#[derive(Clone)]
pub(crate) struct Original {
    pub kind: Kind,
    pub path: PathBuf,
    pub bytes: Arc<[u8]>,
}

/// The main file comes first.
#[derive(Clone, Default)]
pub(crate) struct Originals(pub(super) Vec<Original>);

impl Originals {
    pub fn add(&mut self, kind: Kind, path: &Path, bytes: &[u8]) {
        if self.get(kind, path).is_none() {
            self.0.push(Original { kind, path: path.to_owned(), bytes: bytes.into() });
        }
    }

    pub fn get(&self, kind: Kind, path: &Path) -> Option<&Original> {
        self.0.iter().find(|original| original.kind == kind && original.path == path)
    }

    /// Those that only their owner may read. The main file often is so for its passwords, which lie outside its rules.
    pub fn private(&self) -> Vec<&Path> {
        let is_open = |path: &Path| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o044 != 0);
        self.0.iter().skip(1).map(|original| &*original.path).filter(|path| !is_open(path)).collect()
    }
}

/// Leaves out the contents, which may hold passwords.
impl fmt::Debug for Originals {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.0.iter().map(|original| &original.path)).finish()
    }
}
