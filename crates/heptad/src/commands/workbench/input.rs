//! The messages that a command works on: those of files, or those that a search finds. They come one at a time.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heptad_client::stored::{self, Pages, body_of};
use heptad_config::Config;
use heptad_conformance::Label;
use heptad_formats::{Format, Options, Splitter};
use heptad_hl7::{Charset, Message, Piece};
use heptad_proto::v1::{Filter, ReceiptSummary};
use heptad_rules::{Arrival, Body, unknown_name};

use super::messages;
use crate::commands::messages::filter::FilterArguments;
use crate::commands::refusal;
use crate::invocation::Invocation;
use crate::output;

const CHUNK_BYTES: u64 = 1 << 16;
/// Further unreadable messages are only counted.
const MAX_NOTES: u64 = 10;

// The search's bare word becomes `--text`, since bare words are files here.
#[derive(clap::Args)]
#[command(mut_arg("text", |text| text.long("text")))]
#[command(mut_arg("source", |source| source.help("The source's name. With files: take them for that source's")))]
pub struct Selection {
    /// Files of messages. Without any, the stored messages that the options below choose
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The character set of the files, where MSH-18 does not tell
    #[arg(long, value_name = "NAME", requires = "files")]
    charset: Option<Charset>,
    /// Take every stored message
    #[arg(long, conflicts_with = "files")]
    all: bool,
    #[command(flatten)]
    filter: FilterArguments,
}

#[derive(Clone)]
pub enum Input {
    Files(Files),
    Stored(Box<Filter>),
}

#[derive(Clone, Default)]
pub struct Files {
    pub paths: Vec<PathBuf>,
    pub source: Option<String>,
    pub charset: Option<Charset>,
}

pub struct Item<'a> {
    pub place: Place<'a>,
    /// Or why it is no message.
    pub body: Result<Body<'a>, String>,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    File { path: &'a Path, number: u64 },
    Stored(&'a ReceiptSummary),
}

impl Selection {
    pub fn into_input(self) -> Result<Input> {
        let mut filter = self.filter.into_filter();
        if self.files.is_empty() {
            let advice = "name files, or choose stored messages, as with --since or --source, or give --all";
            ensure!(self.all || filter != Filter::default(), advice);
            return Ok(Input::Stored(Box::new(filter)));
        }
        let source = Some(std::mem::take(&mut filter.source)).filter(|name| !name.is_empty());
        ensure!(
            filter == Filter::default(),
            "search options choose stored messages; leave them or the files out"
        );
        Ok(Input::Files(Files { paths: self.files, source, charset: self.charset }))
    }
}

impl Input {
    /// Gives `visit` each HL7 message, or why it is unreadable. Messages of other formats are passed over.
    pub async fn each_message(
        &self,
        invocation: &Invocation,
        mut visit: impl FnMut(Label, Result<&Message, &str>) -> Result<()>,
    ) -> Result<()> {
        let mut others = 0;
        let parse = |Item { place, body }: Item| match body {
            Ok(Body { format: Format::Hl7, bytes, charset }) => {
                match Message::parse_in(&charset.decode_lossy(bytes), charset) {
                    Ok(message) => visit(&place, Ok(&message)),
                    Err(error) => visit(&place, Err(&error.to_string())),
                }
            }
            Ok(_) => {
                others += 1;
                Ok(())
            }
            Err(reason) => visit(&place, Err(&reason)),
        };
        match self {
            Self::Files(files) => files.read(invocation, parse)?,
            Self::Stored(filter) => read_stored(&invocation.addresses()?, filter, parse).await?,
        }
        if others > 0 {
            output::note(format_args!("Passed over {} in other formats than HL7.", messages(others)));
        }
        Ok(())
    }
}

impl Files {
    /// The configuration is needed only to read them as a source does.
    fn read(&self, invocation: &Invocation, mut visit: impl FnMut(Item) -> Result<()>) -> Result<()> {
        let options = match &self.source {
            Some(source) => self.options(&invocation.config()?, source)?,
            None => self.with_charset(Options::default()),
        };
        self.paths.iter().try_for_each(|path| read_file(path, options.clone(), &mut visit))
    }

    pub fn options(&self, config: &Config, source: &str) -> Result<Options> {
        let names = Vec::from_iter(config.sources.keys().map(String::as_str));
        let source = config.sources.get(source).with_context(|| unknown_name("source", source, &names))?;
        Ok(self.with_charset(source.split_options()))
    }

    pub fn with_charset(&self, mut options: Options) -> Options {
        options.read.charset = self.charset.or(options.read.charset);
        options
    }
}

/// A file without messages counts as an unreadable one, unless it is a batch that says that it is empty.
pub fn read_file(path: &Path, options: Options, mut visit: impl FnMut(Item) -> Result<()>) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let (file, format) = (File::open(path).with_context(unreadable)?, options.format);
    let (mut splitter, mut chunk, mut number, mut has_ended) = (Splitter::new(options), Vec::new(), 0, false);
    while !has_ended {
        chunk.clear();
        has_ended = (&file).take(CHUNK_BYTES).read_to_end(&mut chunk).with_context(unreadable)? == 0;
        if has_ended {
            splitter.finish()
        } else {
            splitter.push(&chunk)
        }
        while let Some(piece) = splitter.pop() {
            if let Piece::Warning(warning) = piece {
                output::note(format_args!("warning: {}: {warning}", path.display()));
            } else if let Some(body) = body_of(&piece, format) {
                number += 1;
                visit(Item { place: Place::File { path, number }, body })?;
            }
        }
    }
    if number == 0 && !splitter.is_empty_batch() {
        let body = Err("the file holds no message".to_owned());
        return visit(Item { place: Place::File { path, number: 1 }, body });
    }
    Ok(())
}

pub async fn read_stored(
    config: &Config,
    filter: &Filter,
    mut visit: impl FnMut(Item) -> Result<()>,
) -> Result<()> {
    let mut pages = Pages::new(config, filter);
    while let Some(receipts) = pages.next().await.map_err(refusal)? {
        for receipt in &receipts {
            stored::with_body(config, receipt, |body| visit(Item { place: Place::Stored(receipt), body }))?;
        }
    }
    Ok(())
}

impl Place<'_> {
    /// `source` is the one that a file is taken for.
    pub fn arrival(self, source: &str) -> Arrival {
        match self {
            Self::File { path, .. } => {
                Arrival::now(source, &path.file_name().unwrap_or_default().to_string_lossy())
            }
            Self::Stored(receipt) => stored::arrival(receipt),
        }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, number } => write!(f, "{}, message {number}", path.display()),
            Self::Stored(receipt) => write!(f, "receipt {}", receipt.receipt_id),
        }
    }
}

/// Counts the messages that are left out, and says why for the first few.
#[derive(Default)]
pub struct Unreadable(pub u64);

impl Unreadable {
    pub fn note(&mut self, label: Label, reason: &str) {
        self.0 += 1;
        match self.0 {
            ..=MAX_NOTES => output::note(format_args!("warning: {label} is left out: {reason}")),
            count if count == MAX_NOTES + 1 => output::note("warning: more unreadable messages are left out"),
            _ => {}
        }
    }
}
