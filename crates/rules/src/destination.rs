//! Bins and destinations.

use std::collections::HashMap;

use std::rc::Rc;

use heptad_formats::Document;
use heptad_hl7::{Charset, Message, Path};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::compiler::Compiler;
use crate::matching::{Cache, Match};
use crate::output::{Format, OutputCharset, OutputDelimiters};
use crate::view::View;
use crate::written::{OneOrMore, given};
use crate::{Content, Failure, MatchResult, Outgoing, Output, Parsed, Run, Steps};

const MAX_NAME: usize = 75;

/// Takes the messages that it matches away from all destinations. They stay stored.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bin {
    #[serde(skip)]
    pub name: String,
    /// The sources that it takes from. Default: all.
    #[serde(deserialize_with = "given")]
    sources: Option<OneOrMore<String>>,
    /// What a message must pass to be binned.
    #[serde(rename = "match")]
    tests: Match,
}

/// Sends a copy of each message that it matches to a link.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    #[serde(skip)]
    pub name: String,
    /// The sources that it takes from. Default: all.
    #[serde(default, deserialize_with = "given")]
    sources: Option<OneOrMore<String>>,
    /// An earlier destination. This one starts from its variables, and is parked when its steps fail.
    pub after: Option<String>,
    /// What a message must pass. Default: it takes everything.
    #[serde(default, rename = "match")]
    tests: Match,
    /// The steps that change its copy. Default: the bytes are sent as received.
    #[serde(default)]
    transform: Steps,
    /// The character set to send in. Default: the message's own.
    charset: Option<Parsed<OutputCharset>>,
    /// MSH-1 and MSH-2 to send with, such as '|^~\&'. Default: the message's own.
    delimiters: Option<Parsed<OutputDelimiters>>,
    /// With false, it takes nothing. Default: true.
    #[serde(default = "yes")]
    pub enabled: bool,
    /// The name of the link to send to.
    pub link: String,
    /// Which of the link's queues. Default: DEFAULT.
    #[serde(default = "default_queue")]
    pub queue: String,
}

fn yes() -> bool {
    true
}

fn default_queue() -> String {
    "DEFAULT".to_owned()
}

/// A message as it was received.
#[derive(Clone, Copy)]
pub struct Original<'a> {
    pub bytes: &'a [u8],
    pub charset: Charset,
    /// Parsed from `bytes`.
    pub message: &'a Message<'a>,
}

/// A message of any format. For one that is not HL7, the original's `message` is blank.
pub(crate) struct Received<'a> {
    pub original: Original<'a>,
    pub document: Option<Rc<Document>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Prepared {
    /// The original's bytes are to be sent.
    Untouched,
    /// One message, or the parts of a split one.
    Changed(Vec<Output>),
}

/// What a message must pass to enter a bin or a destination.
#[derive(Clone, Copy)]
pub(crate) struct Gate<'r> {
    sources: Option<&'r [String]>,
    tests: &'r Match,
    is_enabled: bool,
}

impl Gate<'_> {
    pub fn admits<'v>(self, source: &str, view: View<'v>, cache: &Cache<'v>) -> bool {
        self.is_open_to(source) && self.tests.holds_with(view, Some(cache))
    }

    pub fn explain(self, source: &str, view: View) -> MatchResult {
        let source = self.sources.map(|sources| MatchResult::of_source(source, sources));
        let disabled = (!self.is_enabled).then(MatchResult::of_disabled);
        MatchResult::all(
            disabled.into_iter().chain(source).chain(std::iter::once_with(|| self.tests.explain(view))),
        )
    }

    fn is_open_to(self, source: &str) -> bool {
        self.is_enabled && self.sources.is_none_or(|sources| sources.iter().any(|known| known == source))
    }
}

impl Bin {
    /// Empty when it takes from all.
    pub fn sources(&self) -> &[String] {
        self.sources.as_deref().unwrap_or_default()
    }

    pub fn takes_from(&self, source: &str) -> bool {
        self.gate().is_open_to(source)
    }

    pub fn tested_paths(&self) -> Vec<Path> {
        self.tests.paths()
    }

    pub(crate) fn gate(&self) -> Gate<'_> {
        Gate { sources: self.sources.as_deref(), tests: &self.tests, is_enabled: true }
    }

    pub(crate) fn compile(&mut self, name: &str, compiler: &mut Compiler) {
        self.name = checked_name(name, compiler);
        compiler.at("match", |compiler| self.tests.compile(compiler));
        if self.tests.is_empty() && self.sources.is_none() {
            compiler.fault("this bin would take every message; give it `match` or `sources`");
        }
    }
}

impl Destination {
    /// Empty when it takes from all.
    pub fn sources(&self) -> &[String] {
        self.sources.as_deref().unwrap_or_default()
    }

    pub fn takes_from(&self, source: &str) -> bool {
        self.gate().is_open_to(source)
    }

    pub fn tested_paths(&self) -> Vec<Path> {
        self.tests.paths()
    }

    /// Whether a step can change what a test of `path` sees.
    pub fn may_change(&self, path: &Path) -> bool {
        self.transform.may_change(path)
    }

    /// What to send. A failure in one part of a split message fails them all.
    pub fn prepare(&self, original: Original) -> Result<Prepared, Failure> {
        let copies = self.copies(&Received { original, document: None }, &Run::detached(""))?;
        let outputs: Option<Vec<Output>> = copies.into_iter().map(|copy| copy.changed).collect();
        Ok(outputs.map_or(Prepared::Untouched, Prepared::Changed))
    }

    /// Whether its match or its steps do more than read and write HL7 paths, so that what they do cannot be foreseen.
    pub fn is_opaque(&self) -> bool {
        self.tests.is_opaque() || self.transform.is_opaque()
    }

    pub(crate) fn copies(&self, received: &Received, run: &Run) -> Result<Vec<Outgoing>, Failure> {
        let format = Format { charset: self.charset.as_deref(), delimiters: self.delimiters.map(|d| d.0.0) };
        transform(&self.transform, format, received, run)
    }

    pub(crate) fn gate(&self) -> Gate<'_> {
        Gate { sources: self.sources.as_deref(), tests: &self.tests, is_enabled: self.enabled }
    }

    pub(crate) fn compile(&mut self, name: &str, compiler: &mut Compiler) {
        self.name = checked_name(name, compiler);
        compiler.at("match", |compiler| self.tests.compile(compiler));
        compiler.at("transform", |compiler| self.transform.compile(compiler, false));
    }
}

pub(crate) fn transform(
    steps: &Steps,
    format: Format,
    received: &Received,
    run: &Run,
) -> Result<Vec<Outgoing>, Failure> {
    let Received { original, document } = received;
    let own_format = document.as_ref().map(|document| document.format()).unwrap_or_default();
    let untouched = || Ok(vec![Outgoing { format: own_format, changed: None, variables: run.variables() }]);
    if steps.is_empty() && format.is_unchanged() {
        return untouched();
    }
    let (whole, bytes) = match document {
        Some(document) => (Content::Other(document.clone()), document.bytes()),
        None => {
            let message = original.message;
            (
                Content::Hl7(message.joined().unwrap_or_else(|| message.to_string())),
                message.as_str().as_bytes(),
            )
        }
    };
    // HL7 that is made from another format owes nothing to that one's character set.
    let original = if document.is_some() {
        Original { charset: Charset::UTF_8, bytes: &[], ..*original }
    } else {
        *original
    };
    let mut made = steps.run(whole, original.charset, run)?;
    restore_continuations(&mut made, original.message);
    if format.is_unchanged()
        && matches!(&made[..], [only] if only.format() == own_format && only.bytes() == bytes)
    {
        return untouched();
    }
    let write = |content: Content| {
        let own_format = content.format();
        let output = match content {
            Content::Hl7(text) => format.write(text, original),
            Content::Other(document) => format.write_document(&document),
        };
        let output = output.map_err(|cause| Failure::new("output", cause))?;
        Ok(Outgoing { format: own_format, changed: Some(output), variables: run.variables() })
    };
    made.into_iter().map(write).collect()
}

/// Steps see each ADD joined to its segment. One that they left alone goes out on the lines that it came on.
fn restore_continuations(made: &mut [Content], original: &Message) {
    let continued = original.continued();
    let sent: HashMap<&str, &str> = continued.iter().map(|segment| (&*segment.whole, segment.sent)).collect();
    for content in made.iter_mut().filter(|_| !sent.is_empty()) {
        if let Content::Hl7(text) = content {
            *text = Vec::from_iter(text.split('\r').map(|line| sent.get(line).copied().unwrap_or(line)))
                .join("\r");
        }
    }
}

fn checked_name(name: &str, compiler: &mut Compiler) -> String {
    if name.trim().is_empty() || name.chars().count() > MAX_NAME || name.contains(char::is_control) {
        compiler.fault(format!("a name has 1 to {MAX_NAME} characters, on one line"));
    }
    name.to_owned()
}
