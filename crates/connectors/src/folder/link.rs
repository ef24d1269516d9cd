//! Delivers to a folder. Files are written and synced under hidden names, and then renamed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use heptad_bus::{Bus, Lease, Versioned, name};
use heptad_config::links::{FolderLink, LineEnd};
use heptad_formats::Format;
use heptad_proto::v1::{FileNames, Queued};
use heptad_runtime::failpoint;
use parking_lot::Mutex;
use tempfile::TempPath;
use tokio::task::spawn_blocking;

use super::file_names;
use super::mount::{self, MountGuard};
use crate::link::{Attempt, Batch, SendResult, Transport, body_of, fill};

/// Leaves room, within a file system's 255, for what tells two files of one name apart.
const MAX_NAME_BYTES: usize = 230;

#[derive(Debug, thiserror::Error)]
enum FolderError {
    #[error("cannot write to {}", folder.display())]
    Write { folder: PathBuf, source: io::Error },
    #[error("cannot note the names of its files")]
    Names(#[from] heptad_bus::Error),
}

pub struct Folder {
    bus: Bus,
    config: FolderLink,
    mount: Arc<Mutex<MountGuard>>,
    names_key: String,
    /// Starts the hidden names of this link's unfinished files.
    draft_prefix: String,
    /// As stored. It is read anew, and the folder is tidied, at the start and after any failure.
    names: Option<(FileNames, u64)>,
}

impl Folder {
    pub fn new(bus: &Bus, link: &str, config: &FolderLink) -> Self {
        Self {
            bus: bus.clone(),
            config: config.clone(),
            mount: Arc::new(Mutex::new(MountGuard::new(&config.path, &bus.process().config().data_dir))),
            names_key: format!("files.{}", name::encode(link)),
            draft_prefix: format!(".heptad-{:08x}-", xxhash_rust::xxh3::xxh3_64(link.as_bytes()) as u32),
            names: None,
        }
    }

    async fn write(&mut self, batch: &Batch, lease: &Lease) -> Result<SendResult, FolderError> {
        let chosen = match self
            .config
            .name
            .as_deref()
            .map(|template| chosen_name(template, batch.first()))
            .transpose()
        {
            Ok(chosen) => chosen,
            Err(reason) => return Ok(SendResult::Unsendable(Attempt::plain(reason))),
        };
        let (mut names, revision) = match self.names.take() {
            Some(known) => known,
            None => self.start().await?,
        };
        let files =
            file_names::cut(&names, &batch.queue, &batch.copies, self.config.messages_per_file as usize);
        let contents: Vec<Vec<u8>> =
            files.iter().map(|copies| content(copies, self.config.line_end)).collect();
        let prefix = self.draft_prefix.clone();
        let drafts = self.in_folder(move |folder| write_drafts(folder, &prefix, &contents)).await?;

        let name = |copies: &&[Queued]| {
            let extension = if self.config.follows_format {
                body_of(&copies[0]).format.extension()
            } else {
                &self.config.extension
            };
            file_names::text(&file_names::name_file(&mut names, &batch.queue, copies), extension)
        };
        let mut texts: Vec<String> = files.iter().map(name).collect();
        file_names::prune(&mut names, &batch.queue);
        if lease.is_over() {
            return Ok(SendResult::Withheld);
        }
        let revision = self.bus.state().swap(&self.names_key, &names, revision).await?;
        failpoint("scheduler.files_named");

        let renames: Vec<_> = drafts.into_iter().zip(texts.clone()).collect();
        match chosen {
            Some(name) => {
                texts = self
                    .in_folder(move |folder| {
                        renames
                            .into_iter()
                            .map(|(draft, own)| reveal_as(folder, draft, &name, &own))
                            .collect()
                    })
                    .await?
            }
            None => self.in_folder(move |folder| reveal(folder, renames)).await?,
        }
        self.names = Some((names, revision));
        let of_each_copy = files.iter().zip(texts).flat_map(|(copies, text)| vec![text; copies.len()]);
        Ok(SendResult::Written(of_each_copy.collect()))
    }

    async fn start(&self) -> Result<(FileNames, u64), FolderError> {
        let prefix = self.draft_prefix.clone();
        self.in_folder(move |folder| remove_drafts(folder, &prefix)).await?;
        let Versioned { value, revision } = self.bus.state().get(&self.names_key).await?;
        Ok((value.unwrap_or_default(), revision))
    }

    async fn in_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, FolderError> {
        let (folder, mount) = (self.config.path.to_path_buf(), self.mount.clone());
        let worked = spawn_blocking(move || mount.lock().ensure().and_then(|()| work(&folder)))
            .await
            .unwrap_or_else(|lost| Err(lost.into()));
        worked.map_err(|source| FolderError::Write { folder: self.config.path.to_path_buf(), source })
    }
}

#[async_trait::async_trait]
impl Transport for Folder {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        self.write(batch, lease).await.unwrap_or_else(|error| SendResult::down(&error))
    }
}

/// Rows of CSV share their headings, and other text that has no line end gets one between two messages.
fn content(copies: &[Queued], line_end: LineEnd) -> Vec<u8> {
    let (mut content, mut last_headings) = (Vec::new(), None);
    for copy in copies {
        let (format, mut body) = (body_of(copy).format, &copy.body[..]);
        if format == Format::Csv {
            let (headings, rows) = body.split_at(memchr::memchr(b'\n', body).map_or(0, |end| end + 1));
            body = if !rows.is_empty() && last_headings.replace(headings) == Some(headings) {
                rows
            } else {
                body
            };
        }
        if !matches!(format, Format::Hl7 | Format::Binary)
            && content.last().is_some_and(|last| !b"\r\n".contains(last))
        {
            content.push(b'\n');
        }
        match line_end {
            LineEnd::Lf | LineEnd::CrLf if format == Format::Hl7 => {
                content.extend(body.split(|byte| *byte == b'\r').collect::<Vec<_>>().join(line_end.bytes()))
            }
            _ => content.extend(body),
        }
    }
    content
}

/// A value stays one part of the name: it can make no folder, and hide no file.
fn chosen_name(template: &str, copy: &Queued) -> Result<String, String> {
    let plain = |text: &str| Ok(text.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_"));
    let name = fill(template, copy, plain)?;
    let parts = name.split('/').map(|part| match part {
        _ if part.len() > MAX_NAME_BYTES => {
            Err(format!("a part of its file's name is longer than {MAX_NAME_BYTES} bytes"))
        }
        _ if part.is_empty() || part.starts_with('.') => Ok(format!("_{part}")),
        _ => Ok(part.to_owned()),
    });
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join("/"))
}

/// Overwrites no other message: where `name` is taken, the digest in the copy's `own` name is added to it.
fn reveal_as(folder: &Path, draft: TempPath, name: &str, own: &str) -> io::Result<String> {
    let mut path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    if path.symlink_metadata().is_ok() {
        let digest = own.rsplit(['-', '.']).nth(1).unwrap_or_default();
        let (stem, extension) = (
            path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            path.extension().unwrap_or_default().to_owned(),
        );
        path = path.with_file_name(format!("{stem}-{digest}")).with_added_extension(extension);
    }
    draft.persist(&path)?;
    path.ancestors().skip(1).take_while(|parent| parent.starts_with(folder)).try_for_each(mount::sync)?;
    Ok(path.strip_prefix(folder).unwrap_or(&path).display().to_string())
}

/// Clears up after a crash. It also keeps an owner that was frozen from revealing its files.
fn remove_drafts(folder: &Path, prefix: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// All are written before any is synced, so that the file system can commit them together.
fn write_drafts(folder: &Path, prefix: &str, contents: &[Vec<u8>]) -> io::Result<Vec<TempPath>> {
    let write = |content: &Vec<u8>| {
        // Made by hand, since a temporary file's own mode would keep the receiver from reading it.
        let mut draft = tempfile::Builder::new()
            .prefix(prefix)
            .suffix(".part")
            .make_in(folder, |path| File::create_new(path))?;
        draft.as_file_mut().write_all(content)?;
        Ok(draft)
    };
    let drafts = contents.iter().map(write).collect::<io::Result<Vec<_>>>()?;
    drafts.into_iter().map(|draft| draft.as_file().sync_all().map(|()| draft.into_temp_path())).collect()
}

fn reveal(folder: &Path, renames: Vec<(TempPath, String)>) -> io::Result<()> {
    for (draft, name) in renames {
        draft.persist(folder.join(name))?;
    }
    mount::sync(folder)
}
