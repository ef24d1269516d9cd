//! A message while one step changes it.

use heptad_hl7::{Editor, Part, Path, Segment};

use super::Cause;
use crate::Run;
use crate::escapes::Syntax;
use crate::outline::Outline;
use crate::view::{Focus, View};

/// The explicit null, which tells a receiver to erase what it has. Steps on text leave it alone.
const NULL: &str = "\"\"";

/// Under `for_each` no segment moves until the step ends, so the outline stays true.
pub(super) struct Draft<'m> {
    pub outline: &'m Outline<'m>,
    run: Option<&'m Run>,
    pub editor: Editor<'m>,
    pub syntax: Syntax,
    pub focus: Option<Focus>,
    /// Segments to add, each with the index of the one that it goes before.
    additions: Vec<(usize, String)>,
}

impl<'m> Draft<'m> {
    pub fn new(outline: &'m Outline<'m>, run: Option<&'m Run>) -> Self {
        let message = outline.message;
        let syntax = Syntax { delimiters: *message.delimiters(), charset: message.charset() };
        Self { outline, run, editor: message.edit(), syntax, focus: None, additions: Vec::new() }
    }

    pub fn view(&self) -> View<'_> {
        View::edited(self.outline, self.run, &self.editor, self.focus)
    }

    /// Replaces the whole of `path` with HL7 text. A segment that the message lacks is added at its end.
    pub fn write(&mut self, path: &Path, raw: &str) -> Result<(), Cause> {
        let is_elsewhere = path.occurrence.is_none() && !self.outline.named(path.segment).is_empty();
        match self.view().locate(path) {
            Some((index, path)) => self.write_at(index, &path, raw),
            None if raw.is_empty() => Ok(()),
            None if is_elsewhere => Err(Cause::NotInGroup(path.segment)),
            None => Ok(self.editor.set_raw(path, raw)?),
        }
    }

    /// Emptying the last part of a repetition leaves no separator behind.
    fn write_at(&mut self, index: usize, path: &Path, raw: &str) -> Result<(), Cause> {
        let is_emptied = raw.is_empty() && !self.view().segment(index).part(path).is_empty();
        self.editor.set_raw_at(index, path, raw)?;
        if !is_emptied || path.component.or(path.repetition).is_none() {
            return Ok(());
        }
        let (segment, field) = (self.view().segment(index), Path::new(path.segment, path.field));
        let mut repetitions =
            Vec::from_iter(segment.field(path.field).parts().map(|part| part.raw().to_owned()));
        let own = path.repetition.unwrap_or(1) - 1;
        let later = segment.field(path.field).part(own + 1).parts().skip(path.component.unwrap_or(0));
        if later.into_iter().all(|component| component.is_empty()) || path.subcomponent.is_some() {
            repetitions[own] = self.syntax.without_trailing_separators(&repetitions[own]);
        }
        if repetitions[own..].iter().all(String::is_empty) {
            repetitions
                .truncate(repetitions.iter().rposition(|kept| !kept.is_empty()).map_or(0, |last| last + 1));
        }
        Ok(self.editor.set_raw_at(
            index,
            &field,
            &repetitions.join(&String::from_iter(self.syntax.delimiters.repetition)),
        )?)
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
        let Some((index, path)) = self.view().locate(path) else { return Ok(()) };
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
        let before = self.view().segment(index).part(&path).raw();
        let mut raw = self.each_value(self.view().segment(index), &path, &change_value)?;
        if raw != before && self.syntax.without_trailing_separators(before) == before {
            raw = self.syntax.without_trailing_separators(&raw);
        }
        self.write_at(index, &path, &raw)
    }

    /// What `path` names, with each value in it changed. Text is one value, whatever separators it holds.
    fn each_value(
        &self,
        segment: Segment,
        path: &Path,
        change: &impl Fn(&str) -> Result<String, Cause>,
    ) -> Result<String, Cause> {
        let (part, delimiters) = (segment.part(path), self.syntax.delimiters);
        let of_component = |number: usize, component: Part| match path.subcomponent {
            None if segment.is_text(path.field, number) => change(component.raw()),
            _ => self.syntax.each_value(component.raw(), |separator| separator, change),
        };
        let of_repetition = |repetition: Part| {
            if segment.is_prose(path.field) {
                return change(repetition.raw());
            }
            let components =
                (1..).zip(repetition.parts()).map(|(number, component)| of_component(number, component));
            Ok(components.collect::<Result<Vec<_>, _>>()?.join(&delimiters.component.to_string()))
        };
        match (path.repetition, path.component) {
            (_, Some(number)) => of_component(number, part),
            (Some(_), None) => of_repetition(part),
            (None, None) => Ok(part
                .parts()
                .map(of_repetition)
                .collect::<Result<Vec<_>, _>>()?
                .join(&String::from_iter(delimiters.repetition))),
        }
    }

    /// The place of the value that reading `path` gives.
    pub fn first_place(&self, path: &Path) -> Path {
        let view = self.view();
        let Some((index, narrowed)) = view.locate(path).filter(|_| path.subcomponent.is_none()) else {
            return *path;
        };
        let (segment, component) = (view.segment(index), path.component.unwrap_or(1));
        if path.component.is_none() && segment.is_prose(path.field) {
            return Path { repetition: narrowed.repetition.or(Some(1)), ..*path };
        }
        Path {
            component: Some(component),
            subcomponent: (!segment.is_text(path.field, component)).then_some(1),
            ..*path
        }
    }

    /// As [`Draft::change_all`], for only the value that reading `path` gives.
    pub fn change_first(
        &mut self,
        path: &Path,
        change: impl Fn(&str) -> Result<String, Cause>,
    ) -> Result<(), Cause> {
        self.change_all(&self.first_place(path), change)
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

pub(super) fn is_blank_or_null(value: &str) -> bool {
    value.is_empty() || value == NULL
}
