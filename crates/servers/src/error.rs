//! What can go wrong with a private server, in words that tell the operator what to do.

use std::io;
use std::path::{Path, PathBuf};

use crate::{Kind, Owner};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    #[error("{} is in use by {owner}; stop that first, or give this engine another data_dir", path.display())]
    InUse { path: PathBuf, owner: Owner },

    #[error("{kind} {wanted} is needed, but {found}. {}", how_to_get(*kind))]
    NoProgram { kind: Kind, wanted: String, found: String },

    #[error("Postgres refuses to run as root, and this system has no user named postgres or nobody")]
    NoAccount,

    #[error("the private {kind} did not start. It said:\n{said}")]
    DidNotStart { kind: Kind, said: String },

    #[error("a {kind} from an earlier run does not stop; its process id is in {}", pid_file.display())]
    Lingers { kind: Kind, pid_file: PathBuf },
}

fn how_to_get(kind: Kind) -> &'static str {
    match kind {
        Kind::Postgres => {
            "Install it (Debian and Ubuntu: `apt-get install postgresql`; others: \
             https://www.postgresql.org/download/) and put it on PATH, or set database_url."
        }
        Kind::Nats => {
            "Install nats-server (Debian and Ubuntu: `make dependencies` in Heptad's source folder; others: \
             https://nats.io/download/) and put it on PATH, or set nats_url."
        }
    }
}

pub(crate) trait Doing<T> {
    /// Names the failed operation: "cannot {action} {path}".
    fn doing(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::Io { action, path: path.to_owned(), source })
    }
}
