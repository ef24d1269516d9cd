//! YAML as people type it: every value is text until a field asks for something else.
//!
//! A YAML library's own typing would turn `N` into false and `2.30` into 2.3 wherever a key takes either a
//! value or a list. So the parser's events become a tree of text, and serde reads that.

mod deserializer;
pub(crate) mod sections;
mod tree;
mod variables;

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use miette::{NamedSource, Severity};
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use self::deserializer::Reader;
use self::tree::{Node, Place};
pub(crate) use self::variables::Variables;
use crate::{Problem, traps};

/// The newtype name by which a path asks to be resolved against the file's folder.
pub(crate) const LOCAL_PATH: &str = "LocalPath";

type File = Arc<NamedSource<String>>;

pub(crate) struct Document {
    files: Vec<File>,
    root: Node,
}

/// A fault that takes the place of the innermost node that it passes on its way out.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
struct Fault {
    cause: String,
    place: Option<Place>,
}

impl Fault {
    fn at(place: Place, cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), place: Some(place) }
    }

    fn located(self, files: &[File], severity: Severity) -> Problem {
        let Place { file, start, end } = self.place.unwrap_or_default();
        let (file, text) = (&files[file], files[file].inner());
        let byte = |index| text.char_indices().nth(index).map_or(text.trim_end().len(), |(byte, _)| byte);
        let start = byte(start);
        let line_end = text[start..].find('\n').map_or(text.len(), |length| start + length);
        let mut cause = self.cause;
        // The parser may notice only at the next line that is not blank or a comment.
        let lines = text[..line_end]
            .rsplit('\n')
            .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
        if severity == Severity::Error && lines.take(2).any(|line| line.contains('\u{A0}')) {
            cause += "; there is a no-break space here or just above, as in text from a web page, which YAML takes for a letter";
        }
        Problem {
            line: text[..start].matches('\n').count() + 1,
            cause,
            severity,
            file: Arc::clone(file),
            span: (start..byte(end).clamp(start, line_end)).into(),
        }
    }
}

impl Document {
    pub(crate) fn parse(path: &Path, content: &[u8], variables: Variables) -> Result<Self, Problem> {
        let mut files = Vec::new();
        let root = Self::read(&mut files, path, content, variables)?;
        Ok(Self { files, root })
    }

    pub(crate) fn include(
        &mut self,
        path: &Path,
        content: &[u8],
        variables: Variables,
    ) -> Result<(), Problem> {
        let root = Self::read(&mut self.files, path, content, variables)?;
        self.root.absorb(root, 2).map_err(|fault| fault.located(&self.files, Severity::Error))
    }

    /// The texts of a list at the top, for which one may stand.
    pub(crate) fn texts(&self, key: &str) -> Vec<String> {
        let items = (0..).map_while(|index: usize| self.root.find(&[key, &index.to_string()]));
        items.filter_map(Node::text).filter(|text| !text.is_empty()).map(str::to_owned).collect()
    }

    pub(crate) fn has(&self, keys: &[&str]) -> bool {
        self.root.find(keys).is_some()
    }

    /// The file and the line of the start of `code`, which stands under `keys`.
    pub(crate) fn locate(&self, keys: &[String], code: &str) -> (String, usize) {
        let Place { file, start, .. } = self.root.place_of(&[keys, &["code".to_owned()]].concat());
        let (name, text) = (self.files[file].name(), self.files[file].inner());
        let above = text.chars().take(start).filter(|c| *c == '\n').count();
        let (blank, first) =
            code.lines().enumerate().find(|(_, line)| !line.trim().is_empty()).unwrap_or_default();
        let within = text
            .lines()
            .skip(above)
            .take(blank + 2)
            .position(|line| line.trim_end().ends_with(first.trim()))
            .unwrap_or(blank);
        let short =
            Path::new(name).strip_prefix(Path::new(self.files[0].name()).parent().unwrap_or(Path::new("")));
        (
            short.map_or(name.to_owned(), |short| short.display().to_string()),
            (above + within + 1).saturating_sub(blank).max(1),
        )
    }

    fn read(
        files: &mut Vec<File>,
        path: &Path,
        content: &[u8],
        variables: Variables,
    ) -> Result<Node, Problem> {
        let file = files.len();
        let (text, _, malformed) = encoding_rs::UTF_8.decode(content);
        let text = heptad_formats::text::with_line_feeds(&text);
        let unreadable =
            text.chars().position(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER);
        let root = match unreadable {
            Some(start) => {
                Err(Fault::at(Place { file, start, end: start + 1 }, "not UTF-8; save the file as UTF-8"))
            }
            None => tree::parse(file, &text, variables),
        };
        files.push(Arc::new(NamedSource::new(path.display().to_string(), text)));
        root.map_err(|fault| fault.located(files, Severity::Error))
    }

    /// With the warnings about its paths.
    pub(crate) fn deserialize<T: DeserializeOwned>(
        &self,
        folder: &Path,
    ) -> Result<(T, Vec<Problem>), Problem> {
        let warnings = RefCell::default();
        let read = T::deserialize(Reader { node: &self.root, folder, warnings: &warnings });
        Ok((
            read.map_err(|fault| fault.located(&self.files, Severity::Error))?,
            self.warnings(warnings.take()),
        ))
    }

    /// Warnings about every URL and header.
    pub(crate) fn traps_in_requests(&self) -> Vec<Problem> {
        let mut found = Vec::new();
        self.root.visit(&mut Vec::new(), &mut |keys, node, typed| {
            let without_values = String::from_iter(heptad_rules::LinkTemplate::new(typed).texts());
            let typed = if keys.first() == Some(&"links") { &without_values } else { typed };
            let allowed = match keys {
                ["agents", .., "json", "url"] => "{patient}",
                [.., "http" | "fhir" | "webhook" | "console", "url"]
                | [.., "oauth", "token_url"]
                | [.., "headers", _] => "",
                _ => return,
            };
            found.extend(traps::in_request(typed, allowed).map(|cause| Fault::at(node.place, cause)));
        });
        self.warnings(found)
    }

    fn warnings(&self, faults: Vec<Fault>) -> Vec<Problem> {
        faults.into_iter().map(|fault| fault.located(&self.files, Severity::Warning)).collect()
    }

    /// Gives `digest` the content of these top-level sections, without its layout.
    pub(crate) fn digest(&self, sections: &[&str], digest: &mut Xxh3) {
        for &section in sections {
            if let Some((key, content)) = self.root.child(section) {
                key.digest(digest);
                content.digest(digest);
            }
        }
    }

    /// As [`Document::digest`], for what stands further down.
    pub(crate) fn digest_at(&self, keys: &[&str], digest: &mut Xxh3) {
        if let Some(content) = self.root.find(keys) {
            digest.update(keys.join("\0").as_bytes());
            content.digest(digest);
        }
    }

    /// With `line`, it is on that line of the file that has `keys`.
    pub(crate) fn problem(
        &self,
        severity: Severity,
        keys: &[String],
        line: Option<usize>,
        cause: String,
    ) -> Problem {
        let mut place = self.root.place_of(keys);
        if let Some(line) = line {
            let mut lines =
                self.files[place.file].inner().split_inclusive('\n').map(|line| line.chars().count());
            place.start = lines.by_ref().take(line - 1).sum();
            place.end = place.start + lines.next().unwrap_or_default();
        }
        Fault::at(place, cause).located(&self.files, severity)
    }
}
