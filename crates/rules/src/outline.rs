//! A message's structure: where each name occurs, and what belongs under what. Indexes count from 0.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use heptad_hl7::{Message, Segment, SegmentName, SegmentPath};

pub(crate) struct Outline<'m> {
    message: &'m Message<'m>,
    pub segments: Vec<Segment<'m>>,
    /// The indexes, sorted by name and then by position.
    by_name: Vec<usize>,
    groups: OnceCell<Groups>,
}

struct Groups {
    parents: Vec<Option<usize>>,
    /// The index after each segment's last descendant.
    ends: Vec<usize>,
    /// Each pair of names of which the second is found somewhere under the first.
    nestings: HashSet<(SegmentName, SegmentName)>,
}

impl<'m> Outline<'m> {
    pub fn new(message: &'m Message<'m>) -> Self {
        let segments: Vec<_> = message.segments().collect();
        let mut by_name: Vec<_> = (0..segments.len()).collect();
        by_name.sort_by_key(|&index| segments[index].name());
        Self { message, segments, by_name, groups: OnceCell::new() }
    }

    pub fn name(&self, index: usize) -> SegmentName {
        self.segments[index].name()
    }

    pub fn named(&self, name: SegmentName) -> &[usize] {
        let from = &self.by_name[self.by_name.partition_point(|&index| self.name(index) < name)..];
        &from[..from.partition_point(|&index| self.name(index) == name)]
    }

    /// The segments that `name` means to someone who looks at the segment `focus`: itself, the one that it
    /// is under, its patient, or those under it. Failing all that, every one of the name.
    pub fn named_from(&self, name: SegmentName, focus: usize) -> &[usize] {
        let all = self.named(name);
        let within = |range: Range<usize>| {
            &all[all.partition_point(|&index| index < range.start)
                ..all.partition_point(|&index| index < range.end)]
        };
        if self.name(focus) == name {
            return within(focus..focus + 1);
        }
        if let Some(ancestor) = self.ancestors(focus).find(|&ancestor| self.name(ancestor) == name) {
            return within(ancestor..ancestor + 1);
        }
        if name == "NTE" || self.groups().nestings.contains(&(self.name(focus), name)) {
            return within(self.group(focus));
        }
        match within(0..focus) {
            [.., patient] if name == "PID" => std::slice::from_ref(patient),
            _ => all,
        }
    }

    /// With `[n]` only where the name occurs more than once.
    pub fn path_of(&self, index: usize) -> SegmentPath {
        let name = self.name(index);
        let all = self.named(name);
        SegmentPath {
            name,
            occurrence: (all.len() > 1).then(|| all.partition_point(|&other| other <= index)),
        }
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.groups().parents[index]
    }

    /// Nearest first.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(index), |&index| self.parent(index))
    }

    /// A segment and everything up to the last one under it.
    pub fn group(&self, index: usize) -> Range<usize> {
        index..self.groups().ends[index]
    }

    fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| {
            let parents: Vec<_> =
                self.message.parents().into_iter().map(|parent| Some(parent? - 1)).collect();
            let mut ends: Vec<_> = (1..=parents.len()).collect();
            let mut nestings = HashSet::new();
            for (index, &parent) in parents.iter().enumerate() {
                for ancestor in std::iter::successors(parent, |&index| parents[index]) {
                    ends[ancestor] = index + 1;
                    nestings.insert((self.name(ancestor), self.name(index)));
                }
            }
            Groups { parents, ends, nestings }
        })
    }
}
