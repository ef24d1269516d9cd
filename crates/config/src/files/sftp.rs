//! `sftp`, of a source and of a link.

use super::{no_further_keys, reading_keys, writing_keys};
use crate::findings::Checker;
use crate::{Address, LocalPath, Secret, TimeSpan};

macro_rules! server_keys {
    ($further_keys:ident, $name:ident { $($fields:tt)* }) => {
        $further_keys! {
            $name {
                /// Such as sftp.example.org:22.
                pub address: Address,
                /// Who logs in.
                pub user: String,
                /// A private key, in the form of OpenSSH, PEM or PuTTY.
                pub key: Option<LocalPath>,
                /// What `key` is encrypted with.
                pub passphrase: Option<Secret>,
                /// In place of `key`, or beside it.
                pub password: Option<Secret>,
                /// The server's public key or its SHA256 fingerprint, or a list of them. The first refusal prints it.
                #[serde(default)]
                pub host_key: Vec<String>,
                /// The folder on the server. Default: the user's own.
                #[serde(default)]
                pub path: String,
                /// For each request. Default: 30s.
                #[serde(default = "crate::values::seconds::<30>")]
                pub timeout: TimeSpan,
                $($fields)*
            }
        }

        impl $name {
            pub fn server(&self) -> SftpServer {
                let Self { address, user, key, passphrase, password, host_key, path, timeout, .. } = self.clone();
                SftpServer { address, user, key, passphrase, password, host_key, path, timeout }
            }
        }
    };
}

server_keys!(no_further_keys, SftpServer {});
server_keys!(writing_keys, SftpLink {});
server_keys!(reading_keys, SftpSource {
    /// The server's folder for finished files, in place of deleting them. A relative one starts at `path`.
    pub archive: Option<String>,
});

impl SftpServer {
    /// As every role may see it.
    pub fn location(&self) -> String {
        format!("sftp://{}@{}/{}", self.user, self.address, self.path.trim_matches('/'))
    }

    pub(crate) fn check(&self, checker: &mut Checker) {
        if self.key.is_none() && self.password.is_none() {
            checker.fault("`sftp` needs a `key` or a `password`");
        }
        checker.require(self.key.is_some() || self.passphrase.is_none(), "passphrase", "is for `key`");
        checker.file("key", self.key.as_ref());
        checker.time("timeout", self.timeout);
        let is_key = |word: &str| word.starts_with("AAAA") || word.starts_with("SHA256:");
        let are_keys = self.host_key.iter().all(|line| line.split_whitespace().any(is_key));
        checker.require(
            are_keys,
            "host_key",
            "is a public key such as ssh-ed25519 AAAA…, or a fingerprint such as SHA256:…",
        );
        if self.host_key.is_empty() {
            checker.warn("host_key", "no server is trusted without `host_key`; `heptad links test` and `heptad sources test` print it");
        }
    }
}
