//! The source and the link of every place that holds files. A place only implements [`Files`].

pub(crate) mod content;
pub(crate) mod link;
mod memory;
mod names;
pub(crate) mod selection;
pub(crate) mod source;
pub mod unpack;

use std::io;
use std::pin::Pin;

use bytes::Bytes;
use heptad_config::files::Reading;
use tokio::io::{AsyncRead, AsyncReadExt};

use self::selection::{Entry, Stamp};
use crate::connection_test::Failure;

pub(crate) type Download = Pin<Box<dyn AsyncRead + Send>>;

/// A folder with its subfolders. A name is a path within it, with `/`, or starts with `/` to lead elsewhere on its server.
///
/// - **Time.** Every call on a server has a deadline, and connects if need be.
/// - **Errors** never repeat a name, which may hold a patient's.
#[async_trait::async_trait]
pub(crate) trait Files: Send + Sync + 'static {
    /// Whether a file's time cannot tell how long it has been left alone, as another machine's clock wrote it.
    const SHOWS_UPLOADS_BY_ITS_OWN_CLOCK: bool = false;

    /// All of them, however many pages that takes. Subfolders for which `enters` is false may be left out.
    async fn list(&self, enters: &(dyn for<'a> Fn(&'a str) -> bool + Sync)) -> io::Result<Vec<Entry>>;

    /// `None` if there is no such file.
    async fn stamp(&self, name: &str) -> io::Result<Option<Stamp>>;

    /// The file from byte `start` on, which is within it.
    async fn open(&self, name: &str, start: u64) -> io::Result<Download>;

    /// Writes each content durably, where no reader looks. Hidden names start with `prefix`.
    async fn draft(&self, prefix: &str, contents: Vec<Bytes>) -> io::Result<Vec<Draft>>;

    /// Makes a draft appear, whole, and makes its folders. False if the name is taken and may not be replaced.
    async fn reveal(&self, draft: &Draft, name: &str, replaces: bool) -> io::Result<bool>;

    /// Makes durable what was revealed or appended under these names.
    async fn commit(&self, _names: &[String]) -> io::Result<()> {
        Ok(())
    }

    /// Adds to a file whose size is `size`, and makes it if that is 0. A failure may leave a part of the bytes.
    async fn append(&self, name: &str, size: u64, bytes: Bytes) -> io::Result<()>;

    async fn truncate(&self, name: &str, size: u64) -> io::Result<()>;

    /// Makes the folders of `to`. False if that name is taken.
    async fn rename(&self, from: &str, to: &str) -> io::Result<bool>;

    /// A file that has gone is no error.
    async fn remove(&self, name: &str) -> io::Result<()>;

    /// The names at the top that start with `prefix`.
    async fn drafts(&self, prefix: &str) -> io::Result<Vec<String>> {
        let names =
            self.list(&|_| false).await?.into_iter().filter_map(|entry| entry.name.into_string().ok());
        Ok(names.filter(|name| name.starts_with(prefix)).collect())
    }
}

pub(crate) struct Draft {
    /// None where a file can be put in place in one step.
    pub name: Option<String>,
    pub content: Bytes,
}

impl Draft {
    pub fn name(prefix: &str) -> String {
        format!("{prefix}{}.part", uuid::Uuid::new_v4().simple())
    }
}

/// A small file of our own.
async fn put(files: &impl Files, prefix: &str, name: &str, content: impl Into<Bytes>) -> io::Result<()> {
    for draft in files.draft(prefix, vec![content.into()]).await? {
        files.reveal(&draft, name, true).await?;
    }
    Ok(())
}

/// Whether the file has these bytes from `start` on.
async fn holds(files: &impl Files, name: &str, start: u64, bytes: &[u8]) -> io::Result<bool> {
    let mut found = Vec::new();
    files.open(name, start).await?.take(bytes.len() as u64).read_to_end(&mut found).await?;
    Ok(found == bytes)
}

/// `a/b.hl7` with `-x` gives `a/b-x.hl7`.
fn with_suffix(name: &str, suffix: &str) -> String {
    match name.rsplit_once('.').filter(|(stem, extension)| !extension.contains('/') && !stem.ends_with('/')) {
        Some((stem, extension)) => format!("{stem}{suffix}.{extension}"),
        None => format!("{name}{suffix}"),
    }
}

/// Writes a hidden, empty file, and removes it.
pub(crate) async fn test_writing(files: impl Files) -> Result<(), Failure> {
    let name = Draft::name(".heptad-test-");
    put(&files, ".heptad-test-", &name, Bytes::new()).await?;
    // A link needs no right to remove what it has delivered.
    let _ = files.remove(&name).await;
    Ok(())
}

/// Lists the files, and opens one that would be taken.
pub(crate) async fn test_reading(files: impl Files, reading: Reading) -> Result<(), Failure> {
    let listed = files.list(&|_| false).await?;
    if let Some(entry) = listed.iter().find(|entry| reading.takes(&entry.name) && entry.stamp.size > 0) {
        drop(files.open(&entry.name.to_string_lossy(), 0).await?);
    }
    Ok(())
}
