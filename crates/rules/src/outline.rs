//! A message's structure: where each name occurs, and what belongs under what. Indexes count from 0.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use heptad_hl7::{Message, Placement, Segment, SegmentName, SegmentPath};

pub(crate) struct Outline<'m> {
    pub message: &'m Message<'m>,
    pub segments: Vec<Segment<'m>>,
    /// The indexes, sorted by name and then by position.
    by_name: Vec<usize>,
    groups: OnceCell<Groups>,
}

struct Groups {
    placements: Vec<Placement>,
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
        self.groups().placements[index].parent
    }

    /// Whether it is part of the earlier results that an order quotes.
    pub fn is_prior(&self, index: usize) -> bool {
        self.groups().placements[index].is_prior
    }

    /// The PID of each patient.
    pub fn patients(&self) -> impl Iterator<Item = usize> {
        self.named(SegmentName::PID).iter().copied().filter(|&index| !self.is_prior(index))
    }

    /// As [`Outline::group`], but one of several patients reaches up to the next.
    pub fn extent(&self, index: usize) -> Range<usize> {
        if self.name(index) != SegmentName::PID || self.is_prior(index) || self.patients().nth(1).is_none() {
            return self.group(index);
        }
        let all = self.named(SegmentName::PID);
        let mut later = all[all.partition_point(|&other| other <= index)..].iter().copied();
        index..later.find(|&next| !self.is_prior(next)).unwrap_or(self.segments.len())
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
            let placements = self.message.placements();
            let mut ends: Vec<_> = (1..=placements.len()).collect();
            let mut nestings = HashSet::new();
            for (index, placement) in placements.iter().enumerate() {
                for ancestor in std::iter::successors(placement.parent, |&index| placements[index].parent) {
                    ends[ancestor] = index + 1;
                    if !placement.is_prior {
                        nestings.insert((self.name(ancestor), self.name(index)));
                    }
                }
            }
            Groups { placements, ends, nestings }
        })
    }
}
