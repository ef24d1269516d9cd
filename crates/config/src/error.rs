//! What is wrong with a configuration, and where.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    NamedSource, Severity, SourceCode, SourceSpan, SpanContents,
};

/// Why a configuration was refused. `Display` gives `file:line: cause`, a line for each fault, and suits a
/// log; [`ConfigError::report`] adds the text of each line, and suits a terminal.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: std::io::Error },
    #[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
    Faults(Vec<Problem>),
}

impl ConfigError {
    pub(crate) fn unreadable(path: &Path, source: std::io::Error) -> Self {
        Self::Unreadable { path: path.to_owned(), source }
    }

    pub fn report(&self) -> String {
        match self {
            Self::Unreadable { source, .. } => format!("{self}: {source}\n"),
            Self::Faults(faults) => faults.iter().map(Problem::report).collect(),
        }
    }
}

impl From<Problem> for ConfigError {
    fn from(fault: Problem) -> Self {
        Self::Faults(vec![fault])
    }
}

/// A fault or a warning at one place in the file.
#[derive(Clone, thiserror::Error)]
#[error("{}:{line}: {cause}", file.name())]
pub struct Problem {
    /// Counted from 1.
    pub line: usize,
    pub cause: String,
    pub(crate) severity: Severity,
    pub(crate) file: Arc<NamedSource<String>>,
    pub(crate) span: SourceSpan,
}

impl Problem {
    /// The main file, or an included one.
    pub fn file(&self) -> &str {
        self.file.name()
    }
    /// The problem with its line of the file underneath.
    pub fn report(&self) -> String {
        let handler =
            GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor()).with_wrap_lines(false);
        let mut report = String::new();
        match handler.render_report(&mut report, self) {
            Ok(()) => report,
            Err(fmt::Error) => format!("{self}\n"),
        }
    }
}

/// Leaves out the file's text, which may hold passwords.
impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Diagnostic for Problem {
    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(LabeledSpan::underline(self.span))))
    }
}

/// Offers only the line at fault, since its neighbours may hold passwords.
impl SourceCode for Problem {
    fn read_span(
        &self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'_> + '_>, MietteError> {
        let text = self.file.inner();
        let start = text[..self.span.offset()].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        Ok(Box::new(MietteSpanContents::new(
            line.as_bytes(),
            (start, line.len()).into(),
            self.line - 1,
            0,
            1,
        )))
    }
}
