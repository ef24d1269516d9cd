//! Unpacks .gz and .zip files.
//!
//! A file is unpacked whole, to a temporary file without a name, before any of it is read. So one that is damaged or
//! too large gives no message at all, and none that is cut short.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::{self, BufReader, Read, Seek, Write};

use flate2::bufread::MultiGzDecoder;
use heptad_config::ByteSize;
use tempfile::{SpooledTempFile, spooled_tempfile};
use zip::ZipArchive;

/// More than this goes to disk.
const IN_MEMORY_BYTES: usize = 4 << 20;
const MAX_MEMBERS: usize = 100_000;

/// The files that an item holds, one after another.
pub struct Members {
    /// Each one's name, as it goes on from the item's own, and its size.
    rest: VecDeque<(String, u64)>,
    content: io::Take<Box<dyn Read + Send>>,
    pub name: String,
}

pub enum Error {
    /// Why the file will never do. It names no member.
    Unusable(String),
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Members {
    /// For an item that is not packed.
    pub fn one(content: Box<dyn Read + Send>) -> Self {
        Self { rest: VecDeque::new(), content: content.take(u64::MAX), name: String::new() }
    }

    /// `limit` is the most that it may unpack to. Without one, nothing is unpacked.
    pub fn of(name: &OsStr, content: Box<dyn Read + Send>, limit: Option<u64>) -> Result<Self, Error> {
        let name = name.as_encoded_bytes().to_ascii_lowercase();
        let Some(limit) = limit.filter(|_| name.ends_with(b".gz") || name.ends_with(b".zip")) else {
            return Ok(Self::one(content));
        };
        // Copied first, so that a download that breaks off is not taken for damage.
        let (mut packed, mut unpacked) = (spooled_tempfile(IN_MEMORY_BYTES), Unpacked::new(limit));
        if io::copy(&mut content.take(limit.saturating_add(1)), &mut packed)? > limit {
            return Err(unpacked.too_large());
        }
        packed.rewind()?;
        if name.ends_with(b".gz") {
            unpacked.add(String::new(), MultiGzDecoder::new(BufReader::new(packed)))?;
        } else {
            unpacked.add_zip(packed)?;
        }
        unpacked.file.rewind()?;
        let mut members = Self { rest: unpacked.members, ..Self::one(Box::new(unpacked.file)) };
        if members.advance() {
            Ok(members)
        } else {
            Err(Error::Unusable("it is an archive without files".to_owned()))
        }
    }

    /// Goes on to the next one, once this one is read. False after the last.
    pub fn advance(&mut self) -> bool {
        let Some((name, size)) = self.rest.pop_front() else { return false };
        self.name = name;
        self.content.set_limit(size);
        true
    }
}

impl Read for Members {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer)
    }
}

struct Unpacked {
    file: SpooledTempFile,
    members: VecDeque<(String, u64)>,
    limit: u64,
    size: u64,
}

impl Unpacked {
    fn new(limit: u64) -> Self {
        Self { file: spooled_tempfile(IN_MEMORY_BYTES), members: VecDeque::new(), limit, size: 0 }
    }

    /// By name, since an archive's own order is that of some folder's listing.
    fn add_zip(&mut self, packed: SpooledTempFile) -> Result<(), Error> {
        let mut archive = ZipArchive::new(BufReader::new(packed)).map_err(damaged)?;
        if archive.len() > MAX_MEMBERS {
            return Err(Error::Unusable(format!("it holds more than {MAX_MEMBERS} files")));
        }
        let names =
            archive.file_names().map(|name| name.map(|name| name.replace('\\', "/")).map_err(damaged));
        let mut names: Vec<(usize, String)> =
            names.collect::<Result<Vec<_>, _>>()?.into_iter().enumerate().collect();
        // Folders, and what macOS and Windows add to them.
        let is_litter = |part: &str| {
            part.starts_with('.') && !part.trim_matches('.').is_empty()
                || ["__MACOSX", "Thumbs.db"].contains(&part)
        };
        names.retain(|(_, name)| !name.ends_with('/') && !name.split('/').any(is_litter));
        names.sort_by_cached_key(|(_, name)| super::selection::name_key(name.as_ref()));
        for (index, name) in names {
            self.add(format!("/{name}"), archive.by_index(index).map_err(damaged)?)?;
        }
        Ok(())
    }

    fn add(&mut self, name: String, mut member: impl Read) -> Result<(), Error> {
        let (before, mut chunk) = (self.size, vec![0; 64 << 10]);
        while let length @ 1.. = member.read(&mut chunk).map_err(damaged)? {
            self.size += length as u64;
            if self.size > self.limit {
                return Err(self.too_large());
            }
            self.file.write_all(&chunk[..length])?;
        }
        self.members.push_back((name, self.size - before));
        Ok(())
    }

    fn too_large(&self) -> Error {
        Error::Unusable(format!(
            "it unpacks to more than the source's `max_unpacked` of {}",
            ByteSize(self.limit)
        ))
    }
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::Unusable(format!("it cannot be unpacked: {error}"))
}
