//! A folder on an SFTP server, as a place for files. It asks for no more than version 3 of the protocol.

mod session;

use std::io::{self, ErrorKind, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use heptad_config::files::SftpServer;
use russh_sftp::client::SftpSession;
use russh_sftp::client::error::Error;
use russh_sftp::protocol::{FileAttributes, OpenFlags, StatusCode};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio::sync::Mutex;

use self::session::Session;
use crate::files::selection::{Entry, Stamp};
use crate::files::source::Archive;
use crate::files::{Download, Draft, Files};

pub(crate) struct Sftp {
    settings: SftpServer,
    session: Mutex<Option<Arc<Session>>>,
}

/// A relative `archive` starts at `path`.
pub(crate) fn within(path: &str, archive: &str) -> Archive {
    let inside = if archive.starts_with('/') {
        Path::new(archive).strip_prefix(path).ok()
    } else {
        Some(Path::new(archive))
    };
    let inside = inside.map(|inside| inside.strip_prefix(".").unwrap_or(inside).to_owned());
    Archive { folder: archive.trim_end_matches('/').to_owned(), inside }
}

impl Sftp {
    pub fn new(settings: SftpServer) -> Self {
        Self { settings, session: Mutex::default() }
    }

    fn path(&self, name: &str) -> String {
        match (&*self.settings.path, name) {
            ("", "") => ".".to_owned(),
            (path, "") => path.to_owned(),
            (path, name) if path.is_empty() || name.starts_with('/') => name.to_owned(),
            (path, name) => format!("{}/{name}", path.trim_end_matches('/')),
        }
    }

    /// The session ends at any failure that is not the server's own answer.
    async fn with<T, F: Future<Output = Result<T, Error>>>(
        &self,
        work: impl FnOnce(Arc<Session>) -> F,
    ) -> io::Result<T> {
        let mut kept = self.session.lock().await;
        let session = match kept.take().filter(|session| session.is_open()) {
            Some(session) => session,
            None => Arc::new(Box::pin(Session::open(&self.settings)).await?),
        };
        let result = work(session.clone()).await;
        *kept = matches!(result, Ok(_) | Err(Error::Status(_))).then_some(session);
        result.map_err(|error| self.plain(error))
    }

    /// A server's own words may repeat a name.
    fn plain(&self, error: Error) -> io::Error {
        match error {
            Error::Status(status) => match status.status_code {
                StatusCode::NoSuchFile => {
                    io::Error::new(ErrorKind::NotFound, "the server has no such file or folder")
                }
                StatusCode::PermissionDenied => {
                    io::Error::new(ErrorKind::PermissionDenied, "the server denies permission")
                }
                StatusCode::Failure => {
                    io::Error::other("the server answered Failure, as it does when its disk is full")
                }
                other => io::Error::other(format!("the server answered {other}")),
            },
            Error::Timeout => {
                io::Error::new(ErrorKind::TimedOut, format!("no answer within {}", self.settings.timeout))
            }
            other => io::Error::other(other.to_string()),
        }
    }

    async fn move_to(&self, from: &str, to: &str, replaces: bool) -> io::Result<bool> {
        let (from, to) = (&self.path(from), &self.path(to));
        self.with(async |sftp| {
            // Some servers overwrite when they rename, though the protocol forbids it.
            if !replaces && sftp.try_exists(to).await? {
                return Ok(false);
            }
            match sftp.rename(from, to).await {
                Err(Error::Status(_)) if sftp.try_exists(from).await? => match sftp.try_exists(to).await? {
                    true if replaces => sftp.remove_file(to).await?,
                    true => return Ok(false),
                    false => make_folders(&sftp, to).await?,
                },
                renamed => return renamed.map(|()| true),
            }
            sftp.rename(from, to).await.map(|()| true)
        })
        .await
    }
}

#[async_trait::async_trait]
impl Files for Sftp {
    const SHOWS_UPLOADS_BY_ITS_OWN_CLOCK: bool = true;

    async fn list(&self, enters: &(dyn for<'a> Fn(&'a str) -> bool + Sync)) -> io::Result<Vec<Entry>> {
        self.with(async |sftp| {
            let (mut entries, mut folders) = (Vec::new(), vec![String::new()]);
            while let Some(folder) = folders.pop() {
                let listing = match sftp.read_dir(self.path(&folder)).await {
                    Err(error) if is_gone(&error) && !folder.is_empty() => continue,
                    listing => listing?,
                };
                for entry in listing.filter(|entry| !entry.file_name().contains('/')) {
                    let name = [&*folder, &entry.file_name()].join("/").trim_start_matches('/').to_owned();
                    let attributes = match entry.metadata() {
                        own if own.file_type().is_dir() => {
                            folders.extend(enters(&name).then_some(name));
                            continue;
                        }
                        own if own.file_type().is_symlink() => attributes_of(&sftp, self.path(&name)).await?,
                        own => Some(own),
                    };
                    entries.extend(
                        attributes
                            .filter(|it| !it.file_type().is_dir())
                            .map(|it| Entry::new(name, stamp(&it))),
                    );
                }
            }
            Ok(entries)
        })
        .await
    }

    async fn drafts(&self, prefix: &str) -> io::Result<Vec<String>> {
        self.with(async |sftp| match sftp.read_dir(self.path("")).await {
            Err(error) if is_gone(&error) => Ok(Vec::new()),
            listing => {
                Ok(listing?.map(|entry| entry.file_name()).filter(|name| name.starts_with(prefix)).collect())
            }
        })
        .await
    }

    async fn stamp(&self, name: &str) -> io::Result<Option<Stamp>> {
        self.with(async |sftp| Ok(attributes_of(&sftp, self.path(name)).await?.as_ref().map(stamp))).await
    }

    async fn open(&self, name: &str, start: u64) -> io::Result<Download> {
        self.with(async |sftp| {
            let mut file = sftp.open(self.path(name)).await?;
            file.seek(SeekFrom::Start(start)).await?;
            Ok(Box::pin(file) as Download)
        })
        .await
    }

    async fn draft(&self, prefix: &str, contents: Vec<Bytes>) -> io::Result<Vec<Draft>> {
        let named = Vec::from_iter(contents.into_iter().map(|content| (Draft::name(prefix), content)));
        self.with(async |sftp| {
            let uploads = named.iter().map(|(name, content)| write(&sftp, self.path(name), 0, content));
            try_join_all(Vec::from_iter(uploads)).await
        })
        .await?;
        Ok(named.into_iter().map(|(name, content)| Draft { name: Some(name), content }).collect())
    }

    async fn reveal(&self, draft: &Draft, name: &str, replaces: bool) -> io::Result<bool> {
        self.move_to(draft.name.as_deref().unwrap_or_default(), name, replaces).await
    }

    async fn append(&self, name: &str, size: u64, bytes: Bytes) -> io::Result<()> {
        self.with(async |sftp| write(&sftp, self.path(name), size, &bytes).await).await
    }

    async fn truncate(&self, name: &str, size: u64) -> io::Result<()> {
        let attributes = FileAttributes { size: Some(size), ..FileAttributes::empty() };
        self.with(async |sftp| sftp.set_metadata(self.path(name), attributes).await).await
    }

    async fn rename(&self, from: &str, to: &str) -> io::Result<bool> {
        self.move_to(from, to, false).await
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        self.with(async |sftp| match sftp.remove_file(self.path(name)).await {
            Err(error) if is_gone(&error) => Ok(()),
            removed => removed,
        })
        .await
    }
}

/// It is synced where the server can do that, as OpenSSH can.
async fn write(sftp: &SftpSession, path: String, start: u64, bytes: &[u8]) -> Result<(), Error> {
    let open = || sftp.open_with_flags(&path, OpenFlags::CREATE | OpenFlags::WRITE);
    let mut file = match open().await {
        Err(error) if is_gone(&error) => {
            make_folders(sftp, &path).await?;
            open().await?
        }
        opened => opened?,
    };
    file.seek(SeekFrom::Start(start)).await?;
    file.write_all(bytes).await?;
    // This waits for each write's answer, and syncs.
    file.flush().await?;
    Ok(file.close().await?)
}

/// Those that `file` lies in. If one cannot be made, what needs it fails next.
async fn make_folders(sftp: &SftpSession, file: &str) -> Result<(), Error> {
    for (end, _) in file.match_indices('/').filter(|(end, _)| *end > 0) {
        match sftp.create_dir(&file[..end]).await {
            Ok(()) | Err(Error::Status(_)) => {}
            Err(broken) => return Err(broken),
        }
    }
    Ok(())
}

async fn attributes_of(sftp: &SftpSession, path: String) -> Result<Option<FileAttributes>, Error> {
    match sftp.metadata(path).await {
        Err(error) if is_gone(&error) => Ok(None),
        found => found.map(Some),
    }
}

fn stamp(attributes: &FileAttributes) -> Stamp {
    Stamp {
        modified: attributes.modified().unwrap_or(std::time::UNIX_EPOCH),
        size: attributes.len(),
        version: None,
    }
}

fn is_gone(error: &Error) -> bool {
    matches!(error, Error::Status(status) if status.status_code == StatusCode::NoSuchFile)
}
