//! Delivers to files. Each is written and synced under a hidden name, noted on the broker, and then revealed.

use std::io;

use bytes::Bytes;
use heptad_bus::{Bus, Lease, Versioned, name};
use heptad_config::files::Writing;
use heptad_proto::v1::{Addition, FileName, FileNames, Queued};
use heptad_runtime::failpoint;

use super::{Draft, Files, content, holds, names, put, with_suffix};
use crate::link::{Attempt, Batch, SendResult, Transport, body_of};

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Write(#[from] io::Error),
    #[error("cannot note the names of its files")]
    Names(#[from] heptad_bus::Error),
}

pub(crate) struct FileLink<F> {
    bus: Bus,
    files: F,
    writing: Writing,
    /// For its errors.
    address: String,
    names_key: String,
    /// Starts the hidden names of this link's unfinished files.
    draft_prefix: String,
    /// As stored. They are read anew, and the place is tidied, at the start and after any failure.
    noted: Option<Noted>,
}

struct Noted {
    names: FileNames,
    revision: u64,
}

struct Planned<'a> {
    copies: &'a [Queued],
    own: FileName,
    /// The template's.
    chosen: Option<String>,
    /// It may have appeared before a crash.
    is_repeat: bool,
}

impl<F: Files> FileLink<F> {
    pub fn new(bus: &Bus, link: &str, address: String, files: F, writing: Writing) -> Self {
        Self {
            bus: bus.clone(),
            files,
            writing,
            address,
            names_key: format!("files.{}", name::encode(link)),
            draft_prefix: format!(".heptad-{:08x}-", xxhash_rust::xxh3::xxh3_64(link.as_bytes()) as u32),
            noted: None,
        }
    }

    async fn write(&mut self, batch: &Batch, lease: &Lease) -> Result<SendResult, Error> {
        let chosen = match self.chosen_names(&batch.copies) {
            Ok(chosen) => chosen,
            Err(reason) => return Ok(SendResult::Unsendable(Attempt::plain(reason))),
        };
        let mut noted = match self.noted.take() {
            Some(noted) => noted,
            None => self.start().await?,
        };
        let planned = self.plan(&mut noted.names, batch, chosen);
        let result = match &planned[..] {
            [first, ..] if self.writing.append => self.append(&mut noted, first, lease).await?,
            all => self.write_files(&mut noted, all, lease).await?,
        };
        self.noted = matches!(result, SendResult::Written(_)).then_some(noted);
        Ok(result)
    }

    /// Of the first copies, up to one that can have none. It fails if that is the very first.
    fn chosen_names(&self, copies: &[Queued]) -> Result<Vec<Option<String>>, String> {
        let chosen = |copy| {
            self.writing.name.as_deref().map(|template| content::file_name(template, copy)).transpose()
        };
        let first = chosen(&copies[0])?;
        Ok([first].into_iter().chain(copies[1..].iter().map_while(|copy| chosen(copy).ok())).collect())
    }

    /// Copies share a file only if they would give it the same folder, or for an addition the same name.
    fn plan<'a>(
        &self,
        names: &mut FileNames,
        batch: &'a Batch,
        chosen: Vec<Option<String>>,
    ) -> Vec<Planned<'a>> {
        let is_append = self.writing.append;
        let most = if is_append { chosen.len() } else { self.writing.messages_per_file as usize };
        let folder =
            |name: &Option<String>| name.as_ref().and_then(|name| Some(name.rsplit_once('/')?.0.to_owned()));
        let (mut planned, mut start) = (Vec::new(), 0);
        for run in
            chosen.chunk_by(|one, next| if is_append { one == next } else { folder(one) == folder(next) })
        {
            for copies in names::cut(names, &batch.queue, &batch.copies[start..start + run.len()], most) {
                if is_append && !planned.is_empty() {
                    break;
                }
                let (own, is_repeat) = names::name_file(names, &batch.queue, copies);
                planned.push(Planned { copies, own, chosen: chosen[start].clone(), is_repeat });
                start += copies.len();
            }
            if is_append {
                break;
            }
        }
        names::prune(names, &batch.queue);
        planned
    }

    /// Clears up after a crash. It also keeps an owner that was frozen from revealing its files.
    async fn start(&self) -> Result<Noted, Error> {
        match self.files.drafts(&self.draft_prefix).await {
            // A drop box may take files and show none.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            drafts => {
                for draft in drafts? {
                    self.files.remove(&draft).await?;
                }
            }
        }
        let Versioned { value, revision } = self.bus.state().get::<FileNames>(&self.names_key).await?;
        let names = value.unwrap_or_default();
        // An addition that broke off would leave half a message in the middle of its file.
        if let Some(Addition { file, start, end }) =
            names.files.last().and_then(|last| last.addition.as_ref())
            && self.files.stamp(file).await?.is_some_and(|stamp| (start + 1..*end).contains(&stamp.size))
        {
            self.files.truncate(file, *start).await?;
        }
        Ok(Noted { names, revision })
    }

    async fn note(&self, noted: &mut Noted) -> Result<(), Error> {
        noted.revision = self.bus.state().swap(&self.names_key, &noted.names, noted.revision).await?;
        failpoint("scheduler.files_named");
        Ok(())
    }

    async fn write_files(
        &self,
        noted: &mut Noted,
        planned: &[Planned<'_>],
        lease: &Lease,
    ) -> Result<SendResult, Error> {
        let contents =
            planned.iter().map(|file| content::of_file(&self.writing, &file.own, file.copies).into());
        let drafts = self.files.draft(&self.draft_prefix, contents.collect()).await?;
        if lease.is_over() {
            for draft in drafts.iter().filter_map(|draft| draft.name.as_deref()) {
                self.files.remove(draft).await?;
            }
            return Ok(SendResult::Withheld);
        }
        self.note(noted).await?;
        let mut revealed = Vec::new();
        for (file, draft) in planned.iter().zip(&drafts) {
            let name = self.reveal(file, draft).await?;
            failpoint("scheduler.file_revealed");
            if let Some(marker) = &self.writing.marker {
                put(
                    &self.files,
                    &self.draft_prefix,
                    &format!("{name}.{}", marker.trim_start_matches('.')),
                    "",
                )
                .await?;
            }
            revealed.push(name);
        }
        self.files.commit(&revealed).await?;
        let of_each_copy =
            planned.iter().zip(revealed).flat_map(|(file, name)| vec![name; file.copies.len()]);
        Ok(SendResult::Written(of_each_copy.collect()))
    }

    /// Overwrites no other message unless the user says so: where its name is taken, it gets a longer one.
    async fn reveal(&self, file: &Planned<'_>, draft: &Draft) -> io::Result<String> {
        let Some(chosen) = &file.chosen else {
            let own = names::text(&file.own, self.writing.extension_for(body_of(&file.copies[0]).format));
            return self.files.reveal(draft, &own, true).await.map(|_| own);
        };
        let longer = with_suffix(chosen, &names::suffix(&file.own));
        let had_longer =
            file.is_repeat && !self.writing.overwrite && self.files.stamp(&longer).await?.is_some();
        if !had_longer {
            let replaces =
                self.writing.overwrite || file.is_repeat && self.is_there(chosen, &draft.content).await?;
            if self.files.reveal(draft, chosen, replaces).await? {
                return Ok(chosen.clone());
            }
        }
        self.files.reveal(draft, &longer, true).await.map(|_| longer)
    }

    async fn is_there(&self, name: &str, content: &[u8]) -> io::Result<bool> {
        let size = self.files.stamp(name).await?.map(|stamp| stamp.size);
        Ok(size == Some(content.len() as u64)
            && (content.is_empty() || holds(&self.files, name, 0, content).await?))
    }

    /// Where an addition will lie is noted first. A repeat that is found there is not added again.
    async fn append(
        &self,
        noted: &mut Noted,
        planned: &Planned<'_>,
        lease: &Lease,
    ) -> Result<SendResult, Error> {
        let file = planned.chosen.clone().unwrap_or_default();
        let (written, size) =
            (SendResult::Written(vec![file.clone(); planned.copies.len()]), self.size_of(&file).await?);
        if let Some(Addition { start, end, .. }) =
            planned.own.addition.as_ref().filter(|it| it.file == file && it.end <= size)
            && (start == end
                || holds(&self.files, &file, *start, &self.addition(&file, *start, planned.copies).await?)
                    .await?)
        {
            return Ok(written);
        }
        let bytes = self.addition(&file, size, planned.copies).await?;
        let addition = Some(Addition { file: file.clone(), start: size, end: size + bytes.len() as u64 });
        noted.names.files.retain(|other| other.named_at != planned.own.named_at);
        let named_at = noted.names.files.last().map_or(0, |last| last.named_at + 1).max(planned.own.named_at);
        noted.names.files.push(FileName { addition, named_at, ..planned.own.clone() });
        if lease.is_over() {
            return Ok(SendResult::Withheld);
        }
        self.note(noted).await?;
        self.files.append(&file, size, bytes).await?;
        failpoint("scheduler.file_revealed");
        if size == 0 {
            self.files.commit(&[file]).await?;
        }
        Ok(written)
    }

    async fn size_of(&self, file: &str) -> io::Result<u64> {
        Ok(self.files.stamp(file).await?.map_or(0, |stamp| stamp.size))
    }

    async fn addition(&self, file: &str, start: u64, copies: &[Queued]) -> io::Result<Bytes> {
        let headings = match content::headings(&copies[0]).filter(|_| start > 0) {
            Some(headings) => holds(&self.files, file, 0, headings).await?.then_some(headings),
            None => None,
        };
        Ok(content::of_addition(&self.writing, copies, headings).into())
    }
}

#[async_trait::async_trait]
impl<F: Files> Transport for FileLink<F> {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        match self.write(batch, lease).await {
            Ok(result) => result,
            Err(Error::Write(error)) => {
                SendResult::down_because(format_args!("cannot write to {}: {error}", self.address))
            }
            Err(error) => SendResult::down(&error),
        }
    }
}
