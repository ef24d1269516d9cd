//! A folder as a place for files.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tempfile::TempPath;
use tokio::task::{block_in_place, spawn_blocking};

use super::listing::{self, unless_gone};
use super::mount::{self, MountGuard};
use crate::files::selection::{Entry, Stamp};
use crate::files::{Download, Draft, Files};

#[derive(Clone)]
pub(crate) struct LocalFolder {
    path: Arc<Path>,
    mount: Arc<Mutex<MountGuard>>,
}

impl LocalFolder {
    pub fn new(path: &Path, data_dir: &Path) -> Self {
        Self { path: path.into(), mount: Arc::new(Mutex::new(MountGuard::new(path, data_dir))) }
    }

    /// Works on one name, on a thread that a share which hangs may hold.
    async fn at<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(PathBuf) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let path = self.path.join(name);
        spawn_blocking(move || work(path)).await?
    }

    /// For what starts a piece of work, which must not go into the empty place of a share.
    async fn mounted<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(PathBuf) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let mount = self.mount.clone();
        self.at(name, move |path| mount.lock().ensure().and_then(|()| work(path))).await
    }
}

#[async_trait::async_trait]
impl Files for LocalFolder {
    async fn list(&self, enters: &(dyn for<'a> Fn(&'a str) -> bool + Sync)) -> io::Result<Vec<Entry>> {
        block_in_place(|| {
            self.mount.lock().ensure()?;
            listing::entries(
                &self.path,
                listing::names(&self.path, |folder| enters(&folder.to_string_lossy()))?,
                |_| true,
            )
        })
    }

    async fn drafts(&self, prefix: &str) -> io::Result<Vec<String>> {
        let names = self.mounted("", |top| listing::names(&top, |_| false)).await?.into_iter();
        Ok(names.filter_map(|name| name.into_string().ok()).filter(|name| name.starts_with(prefix)).collect())
    }

    async fn stamp(&self, name: &str) -> io::Result<Option<Stamp>> {
        self.mounted(name, |path| Ok(unless_gone(fs::metadata(path))?.map(Stamp::from))).await
    }

    async fn open(&self, name: &str, start: u64) -> io::Result<Download> {
        let file = self.at(name, move |path| {
            File::open(path).and_then(|mut file| file.seek(SeekFrom::Start(start)).map(|_| file))
        });
        Ok(Box::pin(tokio::fs::File::from_std(file.await?)))
    }

    /// All are written before any is synced, so that the file system can commit them together.
    async fn draft(&self, prefix: &str, contents: Vec<Bytes>) -> io::Result<Vec<Draft>> {
        let drafts = Vec::from_iter(
            contents.into_iter().map(|content| Draft { name: Some(Draft::name(prefix)), content }),
        );
        let write_all = |top: PathBuf| {
            let write = |Draft { name, content }: &Draft| {
                let path = TempPath::try_from_path(top.join(name.as_deref().unwrap_or_default()))?;
                let mut file = File::create_new(&path)?;
                file.write_all(content).map(|()| (file, path))
            };
            let written = drafts.iter().map(write).collect::<io::Result<Vec<_>>>()?;
            written.iter().try_for_each(|(file, _)| file.sync_all())?;
            written.into_iter().for_each(|(_, mut path)| path.disable_cleanup(true));
            Ok(drafts)
        };
        self.mounted("", write_all).await
    }

    async fn reveal(&self, draft: &Draft, name: &str, replaces: bool) -> io::Result<bool> {
        let (from, is_nested) =
            (self.path.join(draft.name.as_deref().unwrap_or_default()), name.contains('/'));
        self.at(name, move |to| {
            to.parent().filter(|_| is_nested).map(fs::create_dir_all).transpose()?;
            if replaces {
                return fs::rename(from, to).map(|()| true);
            }
            let mut from = TempPath::try_from_path(from)?;
            from.disable_cleanup(true);
            match from.persist_noclobber(to) {
                Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(false),
                moved => Ok(moved.map(|()| true)?),
            }
        })
        .await
    }

    async fn commit(&self, names: &[String]) -> io::Result<()> {
        let folders = BTreeSet::from_iter(
            names.iter().flat_map(|name| Path::new(name).ancestors().skip(1)).map(Path::to_owned),
        );
        self.at("", move |top| folders.iter().try_for_each(|folder| mount::sync(&top.join(folder)))).await
    }

    async fn append(&self, name: &str, _: u64, bytes: Bytes) -> io::Result<()> {
        self.at(name, move |path| {
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut file = OpenOptions::new().create(true).append(true).open(path)?;
            file.write_all(&bytes)?;
            file.sync_all()
        })
        .await
    }

    async fn truncate(&self, name: &str, size: u64) -> io::Result<()> {
        self.at(name, move |path| OpenOptions::new().write(true).open(path)?.set_len(size)).await
    }

    async fn rename(&self, from: &str, to: &str) -> io::Result<bool> {
        self.reveal(&Draft { name: Some(from.to_owned()), content: Bytes::new() }, to, false).await
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        self.at(name, |path| unless_gone(fs::remove_file(path)).map(drop)).await
    }
}
