//! Reads a claim's files into batches, in the memory of one batch.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use heptad_hl7::{HeaderError, ReadError, Splitter, Unreadable};

use super::claim::Claim;
use super::look::Entry;
use super::{Attempt, Error};
use crate::lanes::BATCH_BYTES;
use crate::source::{Annotator, Arrival, CHUNK_BYTES, Noted, Source};

/// What a receipt weighs beside its message, so that tiny ones fill a batch too.
const RECEIPT_BYTES: usize = 128;

#[derive(Default)]
pub struct Batch {
    pub arrivals: Vec<Arrival>,
    /// The files that are wholly accepted once this batch is.
    pub finished: Vec<Finished>,
}

pub struct Finished {
    /// As it was before it was read.
    pub entry: Entry,
    /// Why the file must be kept although it is finished.
    pub keep: Option<String>,
}

pub struct Reader<'a> {
    source: &'a Source,
    claim: &'a Claim,
    files: VecDeque<Entry>,
    open: Option<OpenFile>,
    chunk: Vec<u8>,
}

struct OpenFile {
    entry: Entry,
    path: PathBuf,
    /// `None` once its end was reached.
    file: Option<File>,
    splitter: Splitter,
    annotator: Annotator,
    /// How many messages have been read, and how many an earlier owner had accepted.
    ordinal: u64,
    resume_at: u64,
    readable: u64,
    /// Why a message was too large, or else why the first unreadable one was so.
    fault: Option<ReadError>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source, claim: &'a Claim, files: Vec<Entry>) -> Self {
        Self { source, claim, files: files.into(), open: None, chunk: vec![0; CHUNK_BYTES] }
    }

    pub fn is_done(&self) -> bool {
        self.open.is_none() && self.files.is_empty()
    }

    /// Call once the last batch is accepted.
    pub fn note_progress(&self) {
        if let Some(open) = self.open.as_ref().filter(|open| open.ordinal > open.resume_at) {
            self.claim.note_progress(&open.entry, open.ordinal);
        }
    }

    pub fn next_batch(&mut self) -> Result<Batch, Error> {
        let mut batch = Batch::default();
        let mut room = BATCH_BYTES * self.source.settings.lane_count().min(4) as usize;
        while room > 0 {
            let open = match &mut self.open {
                Some(open) => open,
                none => match self.files.pop_front() {
                    Some(entry) => none.insert(OpenFile::new(self.source, self.claim, entry)?),
                    None => break,
                },
            };
            let Some(message) = open.next_message(self.source, &mut self.chunk)? else {
                batch.finished.extend(self.open.take().map(OpenFile::finish));
                continue;
            };
            room = room.saturating_sub(message.bytes().len() + RECEIPT_BYTES);
            open.count(&message);
            if open.ordinal > open.resume_at {
                let id = self.claim.receipt_id(&open.entry.name, open.ordinal, message.bytes());
                batch.arrivals.push(self.source.arrival(id, &open.entry.name.to_string_lossy(), message));
            }
        }
        Ok(batch)
    }
}

impl OpenFile {
    fn new(source: &Source, claim: &Claim, entry: Entry) -> Result<Self, Error> {
        let path = claim.path.join(&entry.name);
        Ok(Self {
            file: Some(File::open(&path).to("open", &path)?),
            splitter: Splitter::new(source.settings.read_options()),
            annotator: Annotator::default(),
            ordinal: 0,
            resume_at: if entry.stamp.size > BATCH_BYTES as u64 { claim.progress(&entry) } else { 0 },
            readable: 0,
            fault: None,
            entry,
            path,
        })
    }

    /// A file without any, unless it is an empty batch, gives one to be rejected, so that it shows among the receipts.
    fn next_message(&mut self, source: &Source, chunk: &mut [u8]) -> Result<Option<Noted>, Error> {
        loop {
            while let Some(piece) = self.splitter.pop() {
                if let Some(message) = self.annotator.push(piece, source) {
                    return Ok(Some(message));
                }
            }
            let Some(file) = &mut self.file else { break };
            match file.read(chunk).to("read", &self.path)? {
                0 => {
                    self.splitter.finish();
                    self.file = None;
                }
                length => self.splitter.push(&chunk[..length]),
            }
        }
        let last = self.annotator.finish();
        if last.is_none() && self.ordinal == 0 && !self.splitter.is_empty_batch() {
            let mut start = Vec::new();
            let file = File::open(&self.path).to("open", &self.path)?;
            file.take(CHUNK_BYTES as u64).read_to_end(&mut start).to("read", &self.path)?;
            return Ok(Some(Noted::unreadable(&start, HeaderError::Missing)));
        }
        Ok(last)
    }

    fn count(&mut self, message: &Noted) {
        self.ordinal += 1;
        match &message.reading {
            Ok(_) => self.readable += 1,
            Err(Unreadable { error: error @ ReadError::TooLarge(_), .. }) => self.fault = Some(error.clone()),
            Err(Unreadable { error, .. }) => _ = self.fault.get_or_insert_with(|| error.clone()),
        }
    }

    fn finish(self) -> Finished {
        let keep = self.fault.and_then(|fault| match (self.readable, &fault) {
            (0, _) => Some(format!("it holds no readable message: {fault}")),
            // That message's receipt holds only its start.
            (readable, ReadError::TooLarge(_)) => {
                Some(format!("{readable} messages were accepted, but not all: {fault}"))
            }
            _ => None,
        });
        Finished { entry: self.entry, keep }
    }
}
