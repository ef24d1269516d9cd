//! The `split` step.

use std::collections::{BTreeMap, BTreeSet};

use heptad_hl7::{Message, Path, SegmentName};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Cause;
use crate::Parsed;
use crate::outline::Outline;

const MAX_PARTS: usize = 10_000;
const MAX_MEBIBYTES: usize = 128;
const CONTROL_ID: Path = Path::new(SegmentName::MSH, 10);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Split {
    /// The segment that heads each group, such as OBR.
    pub by: Parsed<SegmentName>,
}

pub(super) fn within_limits(parts: usize, bytes: usize) -> Result<(), Cause> {
    if parts > MAX_PARTS || bytes > MAX_MEBIBYTES << 20 {
        return Err(Cause::TooLarge { parts: MAX_PARTS, mebibytes: MAX_MEBIBYTES });
    }
    Ok(())
}

/// Groups nest: a patient holds orders, and an order results. A part is an innermost group with what the
/// groups around it hold for themselves. The outermost is the message, headed by MSH.
#[derive(Default)]
struct Group {
    outer: Option<usize>,
    own: Vec<usize>,
    has_inner: bool,
}

impl Split {
    pub fn parts(&self, message: &Message, outline: &Outline) -> Result<Vec<String>, Cause> {
        if self.units(outline).nth(1).is_none() {
            return Ok(vec![message.to_string()]);
        }
        let groups = self.groups(outline);
        let lines = lines(message, outline);
        let (mut parts, mut bytes) = (Vec::new(), 0);
        for innermost in groups.values().filter(|group| !group.has_inner) {
            let around = std::iter::successors(Some(innermost), |group| groups.get(&group.outer?));
            let indexes: BTreeSet<usize> = around.flat_map(|group| group.own.iter().copied()).collect();
            let text: String = indexes.into_iter().map(|index| lines[index]).collect();
            bytes += text.len();
            within_limits(parts.len() + 1, bytes)?;

            let mut editor = Message::parse(&text)?.edit();
            let number = message.delimiters().escape(&format!("-{}", parts.len() + 1))?.into_owned();
            editor.set_raw(&CONTROL_ID, &format!("{}{number}", message.header().field(10).raw()))?;
            parts.push(editor.to_string());
        }
        Ok(parts)
    }

    /// An order's prior results stay with it.
    fn units(&self, outline: &Outline) -> impl Iterator<Item = usize> {
        outline.named(*self.by).iter().copied().filter(|&index| !outline.is_prior(index))
    }

    /// By the index of their heads.
    fn groups(&self, outline: &Outline) -> BTreeMap<usize, Group> {
        let units = self.units(outline);
        let has_patients = outline.patients().nth(1).is_some();
        let heading: BTreeSet<_> = units
            .flat_map(|unit| outline.ancestors(unit).chain([unit]))
            .map(|index| outline.name(index))
            .collect();
        let count = outline.segments.len();
        let end_of = |head: usize| {
            let is_patient = outline.name(head) == "PID";
            let goes_on = |index: &usize| match outline.name(*index) {
                name if is_patient => name != "PID" || outline.is_prior(*index),
                name => name.as_str().starts_with('Z') && !heading.contains(&name),
            };
            (outline.group(head).end..count).find(|index| !goes_on(index)).unwrap_or(count)
        };

        let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
        let mut open = vec![(0, count)];
        for index in 0..count {
            open.retain(|&(_, end)| index < end);
            let mut head = open.last().map_or(0, |&(head, _)| head);
            let name = outline.name(index);
            if (heading.contains(&name) || name == "PID" && has_patients) && !outline.is_prior(index) {
                groups.entry(head).or_default().has_inner = true;
                groups.entry(index).or_default().outer = Some(head);
                open.push((index, end_of(index)));
                head = index;
            }
            groups.entry(head).or_default().own.push(index);
        }
        groups
    }
}

/// Each segment with all that stands before the next.
pub(super) fn lines<'m>(message: &Message<'m>, outline: &Outline) -> Vec<&'m str> {
    let text = message.as_str();
    let starts = outline.segments.iter().map(|segment| segment.raw().as_ptr().addr() - text.as_ptr().addr());
    starts.clone().zip(starts.skip(1).chain([text.len()])).map(|(start, end)| &text[start..end]).collect()
}
