//! An HL7 message in a script's hands. It reads and writes through the same code as the rules do.
//!
//! Segments are added, moved and removed in a linked list, and the text is made anew only when a read depends on the
//! order. So a loop over a long report takes linear time.

use std::collections::HashSet;

use heptad_hl7::{Charset, EditError, Message, Path, SegmentName};
use self_cell::self_cell;

use super::draft::Draft;
use super::split::{self, Split};
use super::values::CopyField;
use super::{Cause, Edit};
use crate::Parsed;
use crate::outline::Outline;
use crate::view::Focus;

self_cell!(
    struct Text {
        owner: String,
        #[covariant]
        dependent: Message,
    }
);
self_cell!(
    struct Outlined {
        owner: Text,
        #[covariant]
        dependent: Outline,
    }
);
self_cell!(
    struct Drafted {
        owner: Outlined,
        #[covariant]
        dependent: Draft,
    }
);

/// Names a segment wherever it moves. At first it is the segment's index.
pub type SegmentId = usize;

/// What fills in the `[n]` that a path leaves open: nothing, a segment, or one repetition of a field of it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    pub segment: Option<SegmentId>,
    pub repetition: Option<(usize, usize)>,
}

impl Place {
    pub(crate) fn of(focus: Focus) -> Self {
        Self { segment: Some(focus.segment), repetition: focus.repetition }
    }
}

pub struct Editable {
    whole: Drafted,
    /// By id. They form a ring that starts at MSH.
    nodes: Vec<Node>,
    /// By index in `whole`.
    ids: Vec<SegmentId>,
    /// The names of the segments that were added, moved or removed since `whole` was made.
    unsettled: HashSet<SegmentName>,
}

struct Node {
    name: SegmentName,
    home: Home,
    /// The ids before and after it. `None` once it is removed.
    neighbours: Option<(SegmentId, SegmentId)>,
}

enum Home {
    Whole(usize),
    /// As the second segment of a message of its own.
    Apart(Drafted),
}

fn drafted(text: String, charset: Charset) -> Result<Drafted, Cause> {
    let text = Text::try_new(text, |text| Message::parse_in(text, charset))?;
    let outlined = Outlined::new(text, |text| Outline::new(text.borrow_dependent()));
    Ok(Drafted::new(outlined, |outlined| Draft::new(outlined.borrow_dependent(), None)))
}

type Outcome<T> = Result<T, String>;

fn words<T>(result: Result<T, Cause>) -> Outcome<T> {
    result.map_err(|cause| cause.to_string())
}

impl Editable {
    pub fn new(text: String, charset: Charset) -> Outcome<Self> {
        let whole = words(drafted(text, charset))?;
        let outline = whole.borrow_dependent().outline;
        let count = outline.segments.len();
        let node = |index| Node {
            name: outline.name(index),
            home: Home::Whole(index),
            neighbours: Some(((index + count - 1) % count, (index + 1) % count)),
        };
        Ok(Self {
            nodes: (0..count).map(node).collect(),
            ids: (0..count).collect(),
            unsettled: HashSet::new(),
            whole,
        })
    }

    pub fn text(&mut self) -> Outcome<String> {
        words(self.settle()).map(|()| self.draft().editor.to_string())
    }

    /// As `{path}` in a template.
    pub fn get(&mut self, at: Place, path: &Path) -> Outcome<String> {
        self.with(at, &[path], |draft| {
            Ok(draft.view().value(path).map(|value| value.decoded().into()).unwrap_or_default())
        })
    }

    /// As a match sees them, but none for an absent segment.
    pub fn get_all(&mut self, at: Place, path: &Path) -> Outcome<Vec<String>> {
        self.with(at, &[path], |draft| {
            Ok(draft
                .view()
                .values(path)
                .filter(|_| draft.view().locate(path).is_some())
                .map(String::from)
                .collect())
        })
    }

    /// The whole of the path, with its separators and escapes.
    pub fn get_raw(&mut self, at: Place, path: &Path) -> Outcome<String> {
        self.with(at, &[path], |draft| {
            Ok(draft.view().part(path).map(|part| part.raw().to_owned()).unwrap_or_default())
        })
    }

    /// As the `set` step with `value`. A value that reads the same already keeps its bytes.
    pub fn set(&mut self, at: Place, path: &Path, text: &str) -> Outcome<()> {
        self.write(at, path, None, |draft| {
            let found = draft.view().value(path).zip(draft.view().part(path));
            let is_same =
                found.is_some_and(|(value, part)| value.raw() == part.raw() && value.decoded() == text);
            if is_same && !text.is_empty() { Ok(()) } else { draft.write_text(path, text) }
        })
    }

    pub fn set_raw(&mut self, at: Place, path: &Path, raw: &str) -> Outcome<()> {
        self.write(at, path, None, |draft| draft.write(path, raw))
    }

    /// As the `copy` step.
    pub fn copy(&mut self, at: Place, from: &Path, to: &Path) -> Outcome<()> {
        self.write(at, to, Some(from), |draft| {
            CopyField { from: Parsed(*from), to: Parsed(*to) }.apply(draft)
        })
    }

    /// The segment that has the field, and how many repetitions that has.
    pub fn repetitions(&mut self, at: Place, path: &Path) -> Outcome<Option<(SegmentId, usize)>> {
        let own = self.own(at, &[path]);
        let found = self.with(at, &[path], |draft| {
            let count = |index| {
                Some(draft.view().segment(index).field(path.field))
                    .filter(|field| !field.raw().is_empty())
                    .map_or(0, |field| field.parts().count())
            };
            Ok(draft.view().locate(path).map(|(index, _)| (index, count(index))))
        })?;
        Ok(found.map(|(index, count)| (own.unwrap_or_else(|| self.ids[index]), count)))
    }

    /// Later repetitions move up.
    pub fn remove_repetition(&mut self, segment: SegmentId, field: usize, number: usize) -> Outcome<()> {
        let path = Path::new(self.nodes[segment].name, field);
        self.write(Place { segment: Some(segment), repetition: None }, &path, None, |draft| {
            let all = draft.view().part(&path).into_iter().flat_map(|field| field.parts());
            let kept =
                Vec::from_iter((1..).zip(all).filter(|(own, _)| *own != number).map(|(_, part)| part.raw()));
            let raw = kept.join(&String::from_iter(draft.syntax.delimiters.repetition));
            draft.write(&path, &raw)
        })
    }

    /// Those of the message, or those under one segment, in order.
    pub fn segments(
        &mut self,
        under: Option<SegmentId>,
        name: Option<SegmentName>,
    ) -> Outcome<Vec<SegmentId>> {
        if under.is_some() || name.is_none_or(|name| self.unsettled.contains(&name)) {
            words(self.settle())?;
        }
        let outline = self.draft().outline;
        let range = match under {
            Some(head) => self.index(head).map(|head| head + 1..outline.group(head).end)?,
            None => 0..self.ids.len(),
        };
        Ok(range
            .filter(|&index| name.is_none_or(|name| outline.name(index) == name))
            .map(|index| self.ids[index])
            .collect())
    }

    pub fn parent(&mut self, segment: SegmentId) -> Outcome<Option<SegmentId>> {
        words(self.settle())?;
        Ok(self.draft().outline.parent(self.index(segment)?).map(|index| self.ids[index]))
    }

    pub fn name(&self, segment: SegmentId) -> SegmentName {
        self.nodes[segment].name
    }

    pub fn segment_text(&self, segment: SegmentId) -> &str {
        match &self.nodes[segment].home {
            Home::Whole(index) => self.draft().view().segment(*index).raw(),
            Home::Apart(own) => own.borrow_dependent().view().segment(1).raw(),
        }
    }

    /// Before MSH stands the last segment.
    pub fn previous(&self, segment: SegmentId) -> Outcome<SegmentId> {
        Ok(self.neighbours(segment)?.0)
    }

    /// `raw` is a name, or a whole segment in the message's own delimiters.
    pub fn insert_after(&mut self, after: SegmentId, raw: &str) -> Outcome<SegmentId> {
        self.neighbours(after)?;
        let own = words(self.apart(raw.trim_end_matches(['\r', '\n'])))?;
        self.nodes.push(Node {
            name: own.borrow_dependent().outline.name(1),
            home: Home::Apart(own),
            neighbours: None,
        });
        self.link(self.nodes.len() - 1, after)?;
        Ok(self.nodes.len() - 1)
    }

    /// A removed segment can be put back so.
    pub fn move_after(&mut self, segment: SegmentId, after: SegmentId) -> Outcome<()> {
        self.neighbours(after)?;
        if segment == after { Ok(()) } else { self.remove(segment).and_then(|()| self.link(segment, after)) }
    }

    pub fn remove(&mut self, segment: SegmentId) -> Outcome<()> {
        if segment == 0 {
            return Err(EditError::Header.to_string());
        }
        if let Some((before, after)) = self.nodes[segment].neighbours.take() {
            self.join(before, after);
            self.unsettled.insert(self.nodes[segment].name);
        }
        Ok(())
    }

    /// The segment with those that go wherever it goes, as for `delete_segments` with `with_children`.
    pub fn extent(&mut self, segment: SegmentId) -> Outcome<Vec<SegmentId>> {
        words(self.settle())?;
        Ok(self.ids[self.draft().outline.extent(self.index(segment)?)].to_vec())
    }

    /// As the `split` step.
    pub fn split(&mut self, by: SegmentName) -> Outcome<Vec<String>> {
        let text = self.text()?;
        let message =
            Message::parse_in(&text, self.draft().syntax.charset).map_err(|error| error.to_string())?;
        words(Split { by: Parsed(by) }.parts(&message, &Outline::new(&message)))
    }

    fn draft(&self) -> &Draft<'_> {
        self.whole.borrow_dependent()
    }

    fn neighbours(&self, segment: SegmentId) -> Outcome<(SegmentId, SegmentId)> {
        self.nodes[segment]
            .neighbours
            .ok_or_else(|| format!("that {} segment was removed", self.nodes[segment].name))
    }

    /// Of a settled message.
    fn index(&self, segment: SegmentId) -> Outcome<usize> {
        match (self.neighbours(segment)?, &self.nodes[segment].home) {
            (_, Home::Whole(index)) => Ok(*index),
            (_, Home::Apart(_)) => {
                unreachable!("settling brings every segment of the message into the whole")
            }
        }
    }

    fn link(&mut self, segment: SegmentId, after: SegmentId) -> Outcome<()> {
        let (_, next) = self.neighbours(after)?;
        self.nodes[segment].neighbours = Some((after, next));
        self.join(after, segment);
        self.join(segment, next);
        self.unsettled.insert(self.nodes[segment].name);
        Ok(())
    }

    fn join(&mut self, one: SegmentId, next: SegmentId) {
        self.nodes[one].neighbours.iter_mut().for_each(|neighbours| neighbours.1 = next);
        self.nodes[next].neighbours.iter_mut().for_each(|neighbours| neighbours.0 = one);
    }

    fn apart(&self, raw: &str) -> Result<Drafted, Cause> {
        let header = format!("{}\r", self.segment_text(0));
        let mut editor = Message::parse(&header)?.edit();
        editor.insert_segment(1, raw)?;
        drafted(editor.to_string(), self.draft().syntax.charset)
    }

    /// The segment in focus, if the paths name nothing but it.
    fn own(&self, at: Place, paths: &[&Path]) -> Option<SegmentId> {
        at.segment.filter(|&id| {
            paths.iter().all(|path| path.segment == self.nodes[id].name && path.occurrence.is_none())
        })
    }

    fn with<T>(
        &mut self,
        at: Place,
        paths: &[&Path],
        work: impl FnOnce(&mut Draft) -> Result<T, Cause>,
    ) -> Outcome<T> {
        let (cell, index) = match self.own(at, paths) {
            Some(id) => match &mut self.nodes[id].home {
                Home::Whole(index) => (&mut self.whole, Some(*index)),
                Home::Apart(own) => (own, Some(1)),
            },
            None => {
                if at.segment.is_some() || paths.iter().any(|path| self.unsettled.contains(&path.segment)) {
                    words(self.settle())?;
                }
                let index = at.segment.map(|id| self.index(id)).transpose()?;
                (&mut self.whole, index)
            }
        };
        words(cell.with_dependent_mut(|_, draft| {
            draft.focus = index.map(|segment| Focus { segment, repetition: at.repetition });
            work(draft)
        }))
    }

    /// A write may add a segment at the end, or change the message's type and so its groups.
    fn write(
        &mut self,
        at: Place,
        path: &Path,
        from: Option<&Path>,
        work: impl FnOnce(&mut Draft) -> Result<(), Cause>,
    ) -> Outcome<()> {
        let paths = [path, from.unwrap_or(path)];
        if self.own(at, &paths).is_none()
            && self.draft().outline.named(path.segment).len() < path.occurrence.unwrap_or(1)
        {
            words(self.settle())?;
        }
        self.with(at, &paths, work)?;
        let count = self.draft().editor.segments().len();
        for index in self.ids.len()..count {
            self.nodes.push(Node { name: path.segment, home: Home::Whole(index), neighbours: None });
            self.ids.push(self.nodes.len() - 1);
            self.link(self.nodes.len() - 1, self.previous(0)?)?;
        }
        if self.ids.len() > self.draft().outline.segments.len()
            || path.segment == SegmentName::MSH && matches!(path.field, 9 | 12)
        {
            self.unsettled.insert(path.segment);
            words(self.settle())?;
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<(), Cause> {
        if self.unsettled.is_empty() {
            return Ok(());
        }
        let (old, charset) = (self.draft().editor.to_string(), self.draft().syntax.charset);
        let message = Message::parse_in(&old, charset)?;
        let outline = Outline::new(&message);
        let lines = split::lines(&message, &outline);
        let next =
            |id: &SegmentId| self.nodes[*id].neighbours.map(|(_, next)| next).filter(|next| *next != 0);
        let order = Vec::from_iter(std::iter::successors(Some(0), next));
        let mut text = String::with_capacity(old.len());
        for &id in &order {
            match self.nodes[id].home {
                Home::Whole(index) => text += lines[index],
                Home::Apart(_) => text.extend([self.segment_text(id), "\r"]),
            }
        }
        for (index, id) in self.ids.clone().into_iter().enumerate() {
            if self.nodes[id].neighbours.is_none() {
                self.nodes[id].home = Home::Apart(self.apart(outline.segments[index].raw())?);
            }
        }
        let whole = drafted(text, charset)?;
        if whole.borrow_dependent().outline.segments.len() != order.len() {
            return Err(EditError::NotASegment.into());
        }
        order.iter().enumerate().for_each(|(index, &id)| self.nodes[id].home = Home::Whole(index));
        (self.whole, self.ids) = (whole, order);
        self.unsettled.clear();
        Ok(())
    }
}
