//! Values that name files.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

/// A file or folder. A relative path starts at the folder of the configuration file.
// The reader knows this type by its name, and hands it the absolute path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
pub struct LocalPath(PathBuf);

impl Deref for LocalPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for LocalPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl From<PathBuf> for LocalPath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

/// The PEM files of one end of a TLS connection.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    /// This end's certificate chain.
    pub certificate: Option<LocalPath>,
    /// The private key of `certificate`.
    pub key: Option<LocalPath>,
    /// The authorities that may vouch for the other end.
    pub ca: Option<LocalPath>,
}
