//! What a path means, given the occurrence and repetition that a rule is looking at.

use std::borrow::Cow;

use heptad_hl7::{Delimiters, EditError, Editor, Part, Path, Segment, SegmentName};

use crate::content::BLANK;
use crate::outline::Outline;
use crate::{Content, Run};

/// What `same`, `where` or `for_each` has singled out. It fills in the `[n]` that a path leaves open.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Focus {
    pub segment: usize,
    /// A field of that segment, and one of its repetitions.
    pub repetition: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(crate) struct View<'v> {
    pub outline: &'v Outline<'v>,
    /// Absent within a script's own reads, which are only of paths.
    pub run: Option<&'v Run>,
    /// Holds newer values than the outline, at the same indexes.
    editor: Option<&'v Editor<'v>>,
    pub focus: Option<Focus>,
    /// The repetition in focus, if it is at hand. Finding each one anew would take quadratic time.
    repetition: Option<Part<'v>>,
}

impl<'v> View<'v> {
    pub fn new(outline: &'v Outline<'v>, run: &'v Run) -> Self {
        Self { outline, run: Some(run), editor: None, focus: None, repetition: None }
    }

    pub fn edited(
        outline: &'v Outline<'v>,
        run: Option<&'v Run>,
        editor: &'v Editor<'v>,
        focus: Option<Focus>,
    ) -> Self {
        Self { outline, run, editor: Some(editor), focus, repetition: None }
    }

    /// The whole message as it is now.
    pub fn content(self) -> Content {
        let text = self.editor.map_or_else(|| self.outline.message.to_string(), Editor::to_string);
        let document = self.run.filter(|_| text == BLANK).and_then(|run| run.notes().document.clone());
        document.map_or(Content::Hl7(text), Content::Other)
    }

    pub fn on(self, focus: Focus) -> Self {
        Self { focus: Some(focus), repetition: None, ..self }
    }

    pub fn segment(self, index: usize) -> Segment<'v> {
        self.editor.and_then(|editor| editor.segment(index)).unwrap_or(self.outline.segments[index])
    }

    pub fn occurrences(self, name: SegmentName, occurrence: Option<usize>) -> &'v [usize] {
        match (occurrence, self.focus) {
            (Some(number), _) => self.outline.named(name).get(number - 1..number).unwrap_or_default(),
            (None, Some(focus)) => self.outline.named_from(name, focus.segment),
            (None, None) => self.outline.named(name),
        }
    }

    /// A focus on each segment of this name.
    pub fn each_segment(self, name: SegmentName, occurrence: Option<usize>) -> impl Iterator<Item = Focus> {
        self.occurrences(name, occurrence).iter().map(move |&segment| {
            self.focus.filter(|focus| focus.segment == segment).unwrap_or(Focus { segment, repetition: None })
        })
    }

    /// A view on each repetition of a field. An empty field has one.
    pub fn each_repetition(self, segment: usize, field: usize) -> impl Iterator<Item = Self> {
        (1..).zip(self.segment(segment).field(field).parts()).map(move |(number, part)| {
            let focus = Focus { segment, repetition: Some((field, number)) };
            Self { focus: Some(focus), repetition: Some(part), ..self }
        })
    }

    /// `path` with the repetition in focus, if that is of the same field in the segment at `index`.
    pub fn narrow(self, index: usize, path: &Path) -> Path {
        let focused = self.focus.filter(|focus| focus.segment == index).and_then(|focus| focus.repetition);
        let repetition = focused.filter(|(field, _)| *field == path.field).map(|(_, number)| number);
        Path { repetition: path.repetition.or(repetition), ..*path }
    }

    /// The first segment that `path` can mean, and the path within it.
    pub fn locate(self, path: &Path) -> Option<(usize, Path)> {
        let index = *self.occurrences(path.segment, path.occurrence).first()?;
        Some((index, self.narrow(index, path)))
    }

    pub fn part(self, path: &Path) -> Option<Part<'v>> {
        self.locate(path).map(|(index, path)| self.segment(index).part(&path))
    }

    /// The one value that reading `path` gives.
    pub fn value(self, path: &Path) -> Option<Part<'v>> {
        let (index, path) = self.locate(path)?;
        let segment = self.segment(index);
        Some(segment.value_at(segment.field(path.field).part(path.repetition.unwrap_or(1)), &path))
    }

    /// The value in each occurrence and repetition that `path` can mean. An absent segment gives one blank.
    pub fn values(self, path: &Path) -> impl Iterator<Item = Cow<'v, str>> {
        let occurrences = self.occurrences(path.segment, path.occurrence);
        let parts = occurrences.iter().flat_map(move |&index| {
            let (segment, narrowed) = (self.segment(index), self.narrow(index, path));
            let at_hand = self.repetition.filter(|_| narrowed != *path);
            let field = Path { component: None, subcomponent: None, ..narrowed };
            let repetitions = at_hand
                .into_iter()
                .chain(at_hand.is_none().then(|| segment.parts(&field)).into_iter().flatten());
            repetitions.map(move |repetition| segment.value_at(repetition, path))
        });
        parts.map(|part| part.decoded()).chain(occurrences.is_empty().then(Cow::default))
    }
}

/// A value as HL7 that stays one value wherever it is put: the separators that text may hold are escaped.
pub(crate) fn as_one_value(value: Part, delimiters: &Delimiters) -> Result<String, EditError> {
    let is_separator = |c: char| c == delimiters.component || Some(c) == delimiters.subcomponent;
    let mut raw = String::new();
    for piece in value.raw().split_inclusive(is_separator) {
        let text = piece.strip_suffix(is_separator).unwrap_or(piece);
        raw.extend([text, &delimiters.escape(&piece[text.len()..])?]);
    }
    Ok(raw)
}
