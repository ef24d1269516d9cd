//! Reads claimed items into batches, in the memory of one batch.

use std::collections::VecDeque;
use std::io::{self, Read};

use heptad_connectors::files::unpack::{self, Members};
use heptad_connectors::polled::{Accepted, Item, PolledSource, SourceError};
use heptad_connectors::source::{Annotator, Arrival, CHUNK_BYTES, Incoming, Source};
use heptad_formats::{Options, Splitter};
use heptad_hl7::{Charset, HeaderError, ReadError, ReadOptions, Unreadable};

use crate::lanes::BATCH_BYTES;

/// What a receipt weighs beside its message, so that tiny ones fill a batch too.
const RECEIPT_BYTES: usize = 128;

#[derive(Default)]
pub struct Batch {
    pub arrivals: Vec<Arrival>,
    /// The items that are wholly accepted once this batch is.
    pub finished: Vec<Accepted>,
}

pub struct Reader<'a> {
    source: &'a Source,
    items: VecDeque<Item>,
    open: Option<OpenItem>,
    chunk: Vec<u8>,
}

struct OpenItem {
    item: Item,
    /// `None` once its end was reached.
    content: Option<Members>,
    options: Options,
    /// The item's name, which goes on with that of the packed file that is being read.
    origin: String,
    /// Whether that file has been read to its end, and whether it has given anything.
    is_read: bool,
    has_given: bool,
    /// Why nothing can be read from it at all, until that has been given as a rejection.
    refusal: Option<ReadError>,
    /// Its first bytes, until they are known to hold a message.
    start: Vec<u8>,
    splitter: Splitter,
    annotator: Annotator,
    /// How many messages have been read.
    ordinal: u64,
    readable: u64,
    /// Why a message was too large, or else why the first unreadable one was so.
    fault: Option<ReadError>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source, items: Vec<Item>) -> Self {
        Self { source, items: items.into(), open: None, chunk: vec![0; CHUNK_BYTES] }
    }

    pub fn is_done(&self) -> bool {
        self.open.is_none() && self.items.is_empty()
    }

    /// Call once the last batch is accepted.
    pub fn note_progress(&self, poller: &mut dyn PolledSource) {
        if let Some(open) = self.open.as_ref().filter(|open| open.ordinal > open.item.accepted) {
            poller.note_progress(&open.item, open.ordinal);
        }
    }

    pub fn next_batch(&mut self, poller: &mut dyn PolledSource) -> Result<Batch, SourceError> {
        let mut batch = Batch::default();
        let mut room = BATCH_BYTES * self.source.settings.lane_count().min(4) as usize;
        while room > 0 {
            let open = match &mut self.open {
                Some(open) => open,
                none => match self.items.pop_front() {
                    Some(item) => none.insert(OpenItem::new(self.source, poller.open(&item)?, item)?),
                    None => break,
                },
            };
            let next = open.next_message(self.source, &mut self.chunk);
            let Some(message) = next.map_err(|error| SourceError::about(&open.item, "read", error))? else {
                batch.finished.extend(self.open.take().map(OpenItem::finish));
                continue;
            };
            room = room.saturating_sub(message.bytes().len() + RECEIPT_BYTES);
            open.count(&message);
            if open.ordinal > open.item.accepted {
                let id = open.item.receipt_id(open.ordinal, message.bytes());
                let mut arrival = self.source.arrival(id, &open.origin, message);
                open.item.format.inspect(|format| format.tag().clone_into(&mut arrival.receipt.format));
                arrival.receipt.warnings.append(&mut open.item.notes);
                batch.arrivals.push(arrival);
            }
        }
        Ok(batch)
    }
}

impl OpenItem {
    fn new(source: &Source, content: Box<dyn Read + Send>, item: Item) -> Result<Self, SourceError> {
        let in_utf_8 = ReadOptions { charset: Some(Charset::UTF_8), ..source.settings.read_options() };
        let options = item
            .format
            .map_or_else(|| source.settings.split_options(), |format| Options::of_one(format, in_utf_8));
        let reading = source.settings.kind().and_then(|kind| kind.reading());
        let (content, refusal) =
            match Members::of(&item.name, content, reading.and_then(|it| it.unpack_limit(options.format))) {
                Ok(members) => (Some(members), None),
                Err(unpack::Error::Unusable(reason)) => (None, Some(ReadError::Malformed(reason))),
                Err(unpack::Error::Io(error)) => return Err(SourceError::about(&item, "unpack", error)),
            };
        Ok(Self {
            origin: format!(
                "{}{}",
                item.name.display(),
                content.as_ref().map_or("", |members| &members.name)
            ),
            item,
            content,
            refusal,
            is_read: false,
            has_given: false,
            start: Vec::new(),
            splitter: Splitter::new(options.clone()),
            options,
            annotator: Annotator::default(),
            ordinal: 0,
            readable: 0,
            fault: None,
        })
    }

    fn next_message(&mut self, source: &Source, chunk: &mut [u8]) -> io::Result<Option<Incoming>> {
        loop {
            if let Some(message) = self.next_of_file(source, chunk)? {
                self.has_given = true;
                return Ok(Some(message));
            }
            let Some(mut members) = self.content.take() else { return Ok(None) };
            if members.advance() {
                self.origin = format!("{}{}", self.item.name.display(), members.name);
                (self.is_read, self.has_given, self.start) = (false, false, Vec::new());
                (self.content, self.splitter) = (Some(members), Splitter::new(self.options.clone()));
            }
        }
    }

    /// A file without any, unless it is an empty batch, gives one to be rejected, so that it shows among the receipts.
    fn next_of_file(&mut self, source: &Source, chunk: &mut [u8]) -> io::Result<Option<Incoming>> {
        let Some(content) = &mut self.content else {
            return Ok(self.refusal.take().map(|reason| Incoming::unreadable(&[], reason)));
        };
        loop {
            while let Some(piece) = self.splitter.pop() {
                if let Some(message) = self.annotator.push(piece, source) {
                    return Ok(Some(message));
                }
            }
            if self.is_read {
                break;
            }
            let length = content.read(chunk)?;
            self.start.extend(&chunk[..length.min(CHUNK_BYTES - self.start.len())]);
            self.is_read = length == 0;
            if self.is_read { self.splitter.finish() } else { self.splitter.push(&chunk[..length]) }
        }
        let is_blank = !self.has_given && !self.splitter.is_empty_batch();
        Ok(self
            .annotator
            .finish()
            .or_else(|| is_blank.then(|| Incoming::unreadable(&self.start, HeaderError::Missing))))
    }

    fn count(&mut self, message: &Incoming) {
        self.ordinal += 1;
        match &message.reading {
            Ok(_) => self.readable += 1,
            Err(Unreadable { error: error @ ReadError::TooLarge(_), .. }) => self.fault = Some(error.clone()),
            Err(Unreadable { error, .. }) => _ = self.fault.get_or_insert_with(|| error.clone()),
        }
    }

    fn finish(self) -> Accepted {
        let keep_because = self.fault.and_then(|fault| match (self.readable, &fault) {
            (0, _) => Some(format!("it holds no readable message: {fault}")),
            // That message's receipt holds only its start.
            (readable, ReadError::TooLarge(_)) => {
                Some(format!("{readable} messages were accepted, but not all: {fault}"))
            }
            _ => None,
        });
        Accepted { item: self.item, keep_because }
    }
}
