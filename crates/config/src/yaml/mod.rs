//! YAML as people type it: every value is text until a field asks for something else.
//!
//! A YAML library's own typing would turn `N` into false and `2.30` into 2.3 wherever a key takes either a
//! value or a list. So the parser's events become a tree of text, and serde reads that.

mod deserializer;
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

pub(crate) struct Document {
    file: Arc<NamedSource<String>>,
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

    fn located(self, file: &Arc<NamedSource<String>>, severity: Severity) -> Problem {
        let text = file.inner();
        let Place { start, end } = self.place.unwrap_or_default();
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
        let (text, _, malformed) = encoding_rs::UTF_8.decode(content);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let unreadable =
            text.chars().position(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER);
        let root = match unreadable {
            Some(start) => {
                Err(Fault::at(Place { start, end: start + 1 }, "not UTF-8; save the file as UTF-8"))
            }
            None => tree::parse(&text, variables),
        };
        let file = Arc::new(NamedSource::new(path.display().to_string(), text));
        let root = root.map_err(|fault| fault.located(&file, Severity::Error))?;
        Ok(Self { file, root })
    }

    /// With the warnings about its paths.
    pub(crate) fn deserialize<T: DeserializeOwned>(
        &self,
        folder: &Path,
    ) -> Result<(T, Vec<Problem>), Problem> {
        let warnings = RefCell::default();
        let read = T::deserialize(Reader { node: &self.root, folder, warnings: &warnings });
        Ok((
            read.map_err(|fault| fault.located(&self.file, Severity::Error))?,
            self.warnings(warnings.take()),
        ))
    }

    /// Warnings about every URL and header.
    pub(crate) fn traps_in_requests(&self) -> Vec<Problem> {
        let mut found = Vec::new();
        self.root.visit(&mut Vec::new(), &mut |keys, node, typed| {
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
        faults.into_iter().map(|fault| fault.located(&self.file, Severity::Warning)).collect()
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

    pub(crate) fn problem(&self, severity: Severity, keys: &[String], cause: String) -> Problem {
        Fault::at(self.root.place_of(keys), cause).located(&self.file, severity)
    }
}
