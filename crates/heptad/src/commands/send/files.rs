//! Reads the files to send, a few messages ahead of the sender.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use heptad_hl7::ack::Request;
use heptad_hl7::{Piece, RawMessage, ReadOptions, Splitter, Unreadable};
use serde::Serialize;
use tokio::sync::mpsc;

use crate::output;

const STANDARD_INPUT: &str = "-";
const READ_AHEAD: usize = 16;

pub type Messages = mpsc::Receiver<Result<Found>>;

pub struct Found {
    pub label: Label,
    pub reading: Result<RawMessage, Unreadable>,
}

/// How a person finds a message again.
#[derive(Clone, Serialize)]
pub struct Label {
    pub file: String,
    /// Its place in the file, from 1.
    pub number: usize,
    pub control_id: String,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", format!("{} #{} {}", self.file, self.number, self.control_id).trim_end())
    }
}

/// Finds a mistyped name before anything is sent.
pub fn check(files: &[PathBuf]) -> Result<()> {
    for path in files.iter().filter(|path| path.as_os_str() != STANDARD_INPUT) {
        let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!metadata.is_dir(), "{} is a folder; name the files in it", path.display());
    }
    Ok(())
}

/// The messages of the files in order, ending with the first failure.
pub fn read(files: Vec<PathBuf>, options: ReadOptions) -> Messages {
    let (found, messages) = mpsc::channel(READ_AHEAD);
    std::thread::spawn(move || {
        let read = |path: &PathBuf| {
            read_file(path, options, &found).with_context(|| format!("cannot read {}", path.display()))
        };
        if let Err(error) = files.iter().try_for_each(read) {
            let _ = found.blocking_send(Err(error));
        }
    });
    messages
}

/// For a format other than HL7. Each file goes unread, for its source to cut into messages.
pub fn read_whole(files: Vec<PathBuf>) -> Messages {
    let (found, messages) = mpsc::channel(1);
    let read = |path: PathBuf| {
        let mut bytes = Vec::new();
        open(&path)
            .and_then(|mut input| input.read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let label = Label { file: path.display().to_string(), number: 1, control_id: String::new() };
        Ok(Found {
            label,
            reading: Err(Unreadable { bytes, error: heptad_hl7::HeaderError::Missing.into() }),
        })
    };
    std::thread::spawn(move || files.into_iter().try_for_each(|path| found.blocking_send(read(path)).ok()));
    messages
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path.as_os_str() == STANDARD_INPUT { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

fn read_file(path: &Path, options: ReadOptions, found: &mpsc::Sender<Result<Found>>) -> Result<()> {
    let mut input = open(path)?;
    let (mut splitter, mut chunk, mut number) = (Splitter::new(options), vec![0; 64 << 10], 0);
    loop {
        let length = input.read(&mut chunk)?;
        if length == 0 {
            splitter.finish();
        } else {
            splitter.push(&chunk[..length]);
        }
        while let Some(piece) = splitter.pop() {
            let (request, reading) = match piece {
                Piece::Message(message) => (Request::new(&message.bytes, Some(message.charset)), Ok(message)),
                Piece::Unreadable(unreadable) => {
                    (Request::new(&unreadable.bytes, options.charset), Err(unreadable))
                }
                Piece::Warning(warning) => {
                    output::note(format_args!("warning: {}: {warning}", path.display()));
                    continue;
                }
            };
            number += 1;
            let label = Label { file: path.display().to_string(), number, control_id: request.control_id() };
            if found.blocking_send(Ok(Found { label, reading })).is_err() {
                bail!("sending has stopped");
            }
        }
        if length == 0 {
            ensure!(number > 0, "it holds no HL7 message");
            return Ok(());
        }
    }
}
