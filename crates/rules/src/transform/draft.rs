//! A message while one step changes it.

use heptad_hl7::{Charset, Editor, Message, Path};

use super::Cause;
use crate::escapes::Syntax;
use crate::outline::Outline;
use crate::view::{Focus, View};

/// The explicit null, which tells a receiver to erase what it has. Steps on text leave it alone.
const NULL: &str = "\"\"";

/// Under `for_each` no segment moves until the step ends, so the outline stays true.
pub(super) struct Draft<'m> {
    pub outline: &'m Outline<'m>,
    pub editor: Editor<'m>,
    pub syntax: Syntax,
    pub focus: Option<Focus>,
    /// Segments to add, each with the index of the one that it goes before.
    additions: Vec<(usize, String)>,
}

impl<'m> Draft<'m> {
    pub fn new(message: &Message<'m>, outline: &'m Outline<'m>, charset: Charset) -> Self {
        let syntax = Syntax { delimiters: *message.delimiters(), charset };
        Self { outline, editor: message.edit(), syntax, focus: None, additions: Vec::new() }
    }

    pub fn view(&self) -> View<'_> {
        View::edited(self.outline, &self.editor, self.focus)
    }

    /// Replaces the whole of `path` with HL7 text. A segment that the message lacks is added at its end.
    pub fn write(&mut self, path: &Path, raw: &str) -> Result<(), Cause> {
        let is_elsewhere = path.occurrence.is_none() && !self.outline.named(path.segment).is_empty();
        match self.view().locate(path) {
            Some((index, path)) => Ok(self.editor.set_raw_at(index, &path, raw)?),
            None if raw.is_empty() => Ok(()),
            None if is_elsewhere => Err(Cause::NotInGroup(path.segment)),
            None => Ok(self.editor.set_raw(path, raw)?),
        }
    }

    pub fn write_text(&mut self, path: &Path, text: &str) -> Result<(), Cause> {
        self.write(path, &self.syntax.delimiters.escape(text)?)
    }

    /// Changes every value within `path`, except blanks and nulls. One that comes out the same keeps its bytes.
    pub fn change_all(
        &mut self,
        path: &Path,
        change: impl Fn(&str) -> Result<String, Cause>,
    ) -> Result<(), Cause> {
        let Some(part) = self.view().part(path) else { return Ok(()) };
        let change_value = |raw: &str| {
            if is_blank_or_null(raw) {
                return Ok(raw.to_owned());
            }
            let value = self.syntax.decode(raw);
            match change(&value.text)? {
                same if same == value.text => Ok(raw.to_owned()),
                changed => value.encode(&changed, &self.syntax.delimiters).map_err(Cause::from),
            }
        };
        let raw = self.syntax.each_value(part.raw(), |separator| separator, change_value)?;
        self.write(path, &raw)
    }

    /// As [`Draft::change_all`], for only the value that reading `path` gives.
    pub fn change_first(
        &mut self,
        path: &Path,
        change: impl Fn(&str) -> Result<String, Cause>,
    ) -> Result<(), Cause> {
        self.change_all(&first_place(path), change)
    }

    pub fn add_segment(&mut self, before: usize, raw: String) {
        self.additions.push((before, raw));
    }

    pub fn finish(mut self) -> Result<String, Cause> {
        self.additions.sort_by_key(|(before, _)| *before);
        for (added, (before, raw)) in self.additions.iter().enumerate() {
            self.editor.insert_segment(before + added, raw)?;
        }
        Ok(self.editor.to_string())
    }
}

/// The place of the value that reading `path` gives.
pub(super) fn first_place(path: &Path) -> Path {
    Path { component: path.component.or(Some(1)), subcomponent: path.subcomponent.or(Some(1)), ..*path }
}

pub(super) fn is_blank_or_null(value: &str) -> bool {
    value.is_empty() || value == NULL
}
