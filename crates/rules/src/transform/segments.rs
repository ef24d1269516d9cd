//! Steps on whole segments.

use std::collections::HashMap;
use std::str::FromStr;

use heptad_hl7::{EditError, Path, PathError, SegmentName, SegmentPath, dictionary};
use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::Draft;
use super::template::Template;
use super::{Cause, Edit};
use crate::Parsed;
use crate::compiler::Compiler;
use crate::matching::Match;
use crate::outline::Outline;
use crate::view::Focus;
use crate::written::{OneOrMore, given};

/// `NTE`, `OBX[2]`, or `Z*` for every name that starts so.
#[derive(Debug, Clone)]
enum Pattern {
    Segment(SegmentPath),
    Start(String),
}

type Patterns = OneOrMore<Parsed<Pattern>>;

impl FromStr for Pattern {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        match text.strip_suffix('*') {
            Some(start) if (1..3).contains(&start.len()) => {
                format!("{start:A<3}").parse::<SegmentName>().map(|_| Self::Start(start.to_ascii_uppercase()))
            }
            _ => text.parse().map(Self::Segment),
        }
    }
}

impl Pattern {
    fn fits(&self, outline: &Outline, index: usize) -> bool {
        match self {
            Self::Segment(SegmentPath { name, occurrence: None }) => outline.name(index) == *name,
            Self::Segment(SegmentPath { name, occurrence: Some(n) }) => {
                outline.named(*name).get(n - 1) == Some(&index)
            }
            Self::Start(start) => outline.name(index).as_str().starts_with(start),
        }
    }
}

/// Which of the patterns is the first that the segment fits.
fn rank(patterns: &Patterns, outline: &Outline, index: usize) -> Option<usize> {
    patterns.iter().position(|pattern| pattern.fits(outline, index))
}

fn refuse_loop(compiler: &mut Compiler, in_loop: bool) {
    if in_loop {
        compiler.fault("this step goes over the segments itself, and cannot stand under `for_each`");
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AddSegment {
    /// The segment with the standard delimiters, and paths in braces: "ZPI|1|{PID-3.1}".
    text: Parsed<Template>,
    /// Goes right after the last segment of this name. Default: at the end.
    after: Option<Parsed<SegmentPath>>,
    /// Goes before the first segment of this name.
    before: Option<Parsed<SegmentPath>>,
}

impl Edit for AddSegment {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let found = |path: &SegmentPath| draft.view().occurrences(path.name, path.occurrence);
        let index = match (self.after, self.before) {
            (Some(path), _) => found(&path).last().ok_or(EditError::NoSegment(*path))? + 1,
            (_, Some(path)) => *found(&path).first().ok_or(EditError::NoSegment(*path))?,
            (None, None) => draft.outline.segments.len(),
        };
        draft.add_segment(index, self.text.hl7(draft)?);
        Ok(())
    }

    fn targets(&self) -> Option<Vec<Path>> {
        None
    }

    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        let name = self.text.opening().split_once('|').and_then(|(name, _)| name.parse::<SegmentName>().ok());
        if name.is_none() {
            compiler.fault("`text` starts with a segment's name and a bar, as in ZPI|1");
        }
        if name == Some(SegmentName::MSH) || self.before.is_some_and(|path| path.name == SegmentName::MSH) {
            compiler.fault(EditError::Header.to_string());
        }
        if self.text.texts().any(|text| text.trim_end().contains(['\r', '\n']) || text.contains(r"\r")) {
            compiler.warn(
                "`text` is one segment, and a line end in it is sent as text; give each segment a step",
            );
        }
        if self.after.is_some() && self.before.is_some() {
            compiler.fault("give `after` or `before`, not both");
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteSegments {
    /// Such as NTE, OBX[2] or Z*.
    names: Patterns,
    /// Deletes only those that pass this.
    #[serde(default, rename = "where", deserialize_with = "given")]
    only: Option<Match>,
    /// Also deletes what is under each: an OBR's OBX and NTE.
    with_children: Option<bool>,
}

impl Edit for DeleteSegments {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let outline = draft.outline;
        let mut doomed = vec![false; outline.segments.len()];
        for segment in (1..doomed.len()).filter(|&index| rank(&self.names, outline, index).is_some()) {
            let view = draft.view().on(Focus { segment, repetition: None });
            if self.only.as_ref().is_none_or(|only| only.holds(view)) {
                doomed[if self.with_children == Some(true) {
                    outline.extent(segment)
                } else {
                    segment..segment + 1
                }]
                .fill(true);
            }
        }
        draft.editor.retain_segments(|index, _| !doomed[index]);
        Ok(())
    }

    fn targets(&self) -> Option<Vec<Path>> {
        None
    }

    fn compile(&mut self, compiler: &mut Compiler, in_loop: bool) {
        refuse_loop(compiler, in_loop);
        if self
            .names
            .iter()
            .any(|name| matches!(**name, Pattern::Segment(path) if path.name == SegmentName::MSH))
        {
            compiler.fault(EditError::Header.to_string());
        }
        let picks_some = |path: &SegmentPath| self.only.is_some() || path.occurrence.is_some();
        let heads = self.names.iter().filter_map(|name| match **name {
            Pattern::Segment(path) if picks_some(&path) && HEADS.contains(&path.name.as_str()) => {
                Some(path.name)
            }
            _ => None,
        });
        compiler.warn_of(heads.filter(|_| self.with_children.is_none()).map(|name| {
            format!("what is under a deleted {name} would pass to the one before it; add `with_children: true`, or `false`")
        }));
        compiler.at("where", |compiler| match &mut self.only {
            Some(only) if only.is_empty() => compiler.fault("`where` has no condition"),
            Some(only) => only.compile(compiler),
            None => {}
        });
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct KeepSegments(Patterns);

impl Edit for KeepSegments {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        draft.editor.retain_segments(|index, _| rank(&self.0, draft.outline, index).is_some());
        Ok(())
    }

    fn targets(&self) -> Option<Vec<Path>> {
        None
    }

    fn compile(&mut self, compiler: &mut Compiler, in_loop: bool) {
        refuse_loop(compiler, in_loop);
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct ReorderSegments(Patterns);

impl ReorderSegments {
    /// Lists the segments of `range` in their new order. Named groups swap places with their siblings only,
    /// so that no result leaves its order, and none passes a PID into another patient's part.
    fn arrange(&self, outline: &Outline, range: std::ops::Range<usize>, order: &mut Vec<usize>) {
        let within = |index: usize| range.contains(&index).then_some(index);
        let heads: Vec<_> =
            std::iter::successors(within(range.start), |&head| within(outline.group(head).end)).collect();
        let opens_later_patient =
            |head: usize| outline.name(head) == "PID" && outline.path_of(head).occurrence > Some(1);
        for heads in heads.chunk_by(|_, &next| !opens_later_patient(next)) {
            let rank = |head: usize| rank(&self.0, outline, head);
            let mut named: Vec<_> = heads.iter().copied().filter(|&head| rank(head).is_some()).collect();
            named.sort_by_key(|&head| rank(head));
            let mut named = named.into_iter();
            for &place in heads {
                let head = rank(place).and_then(|_| named.next()).unwrap_or(place);
                order.push(head);
                self.arrange(outline, head + 1..outline.group(head).end, order);
            }
        }
    }
}

impl Edit for ReorderSegments {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let mut order = Vec::new();
        self.arrange(draft.outline, 1..draft.outline.segments.len(), &mut order);
        let places: HashMap<usize, usize> = order.into_iter().zip(0..).collect();
        draft.editor.sort_segments(|index, _| places.get(&index));
        Ok(())
    }

    fn targets(&self) -> Option<Vec<Path>> {
        None
    }

    fn compile(&mut self, compiler: &mut Compiler, in_loop: bool) {
        refuse_loop(compiler, in_loop);
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Renumber {
    /// The segments, such as OBX.
    names: OneOrMore<Parsed<SegmentName>>,
    /// Counts on through the message, in place of starting again under each parent.
    #[serde(default)]
    continuous: bool,
}

impl Renumber {
    pub fn of(name: SegmentName) -> Self {
        Self { names: OneOrMore(vec![Parsed(name)]), continuous: false }
    }
}

impl Edit for Renumber {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let outline = draft.outline;
        for &Parsed(name) in self.names.iter().filter(|name| dictionary::has_set_id(name.0) != Some(false)) {
            let mut counts: HashMap<Option<usize>, usize> = HashMap::new();
            for &index in outline.named(name) {
                // Each OBR has an ORC to itself, yet the orders are counted through.
                let parent = outline.parent(index).filter(|_| !self.continuous && name != "OBR");
                let count = counts.entry(parent).or_default();
                *count += 1;
                draft.editor.set_raw_at(index, &Path::new(name, 1), &count.to_string())?;
            }
        }
        Ok(())
    }

    fn targets(&self) -> Option<Vec<Path>> {
        None
    }

    fn compile(&mut self, compiler: &mut Compiler, in_loop: bool) {
        refuse_loop(compiler, in_loop);
        for &Parsed(name) in self.names.iter() {
            if REFUSED.contains(&name.as_str()) {
                compiler.fault(format!("{name}-1 is no set id"));
            } else if dictionary::has_set_id(name) == Some(false) {
                compiler.warn(format!("{name}-1 is no set id, and stays as it is"));
            }
        }
    }
}

/// Segments that others belong to.
const HEADS: [&str; 10] = ["PID", "ORC", "OBR", "OBX", "SPM", "FT1", "IN1", "RXA", "RXE", "RGS"];

/// Of the segments without a set id, those that are a fault. Others only get a warning, since they were once allowed.
const REFUSED: [&str; 12] =
    ["MSH", "MSA", "EVN", "PD1", "PV2", "MRG", "ORC", "SCH", "RXA", "RXE", "RXO", "RXR"];
