//! Follows a message through its structure, segment by segment.
//!
//! Real feeds leave out required segments and swap neighbours, so the cursor may skip and go back.

use super::syntax::{Content, Group, Member};
use crate::SegmentName;

pub(crate) struct Cursor {
    /// The groups that are open, from the message itself inward. A group's *depth* counts from 1.
    open: Vec<Frame>,
}

struct Frame {
    group: &'static Group,
    /// The member that was last matched.
    at: usize,
    repeats: bool,
}

/// Where a segment went.
#[derive(Clone, Copy)]
pub(crate) struct Fit {
    /// How many of the groups that were open still are.
    pub kept: usize,
    /// The depth of its own group.
    pub depth: usize,
    /// The depth of the outermost group that it leads.
    pub leads: Option<usize>,
    /// The depth of the innermost repeating group around it, or 1.
    pub scope: usize,
    pub is_prior: bool,
}

/// What a segment may do about an order's prior results, which look just like further orders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prior {
    Opens,
    Continues,
    Ends,
}

impl Cursor {
    pub(super) fn new(message: &'static Group) -> Self {
        Self { open: vec![Frame { group: message, at: 0, repeats: false }] }
    }

    /// Moves on to the nearest place ahead that takes the segment.
    pub fn advance(&mut self, name: SegmentName, prior: Prior) -> Option<Fit> {
        let (depth, index) = self.frames(prior).find_map(|(depth, frame)| {
            let current = &frame.group.members[frame.at];
            let again = current.repeats && opening(current, name, prior) == Some(true);
            let mut later = (frame.at + 1..frame.group.members.len()).filter(|_| !frame.group.is_choice);
            let takes = |index: &usize| opening(&frame.group.members[*index], name, prior).is_some();
            Some((depth, again.then_some(frame.at).or_else(|| later.find(takes))?))
        })?;
        Some(self.enter(depth, index, name, prior))
    }

    /// Moves back within the open groups, for a segment that is out of order.
    pub fn go_back(&mut self, name: SegmentName, prior: Prior) -> Option<Fit> {
        let (depth, index) = self.frames(prior).find_map(|(depth, frame)| {
            let passed = &frame.group.members[..=frame.at];
            Some((depth, passed.iter().rposition(|member| opening(member, name, prior) == Some(true))?))
        })?;
        Some(self.enter(depth, index, name, prior))
    }

    /// The open groups that the segment may stay in, innermost first, each with its depth.
    fn frames(&self, prior: Prior) -> impl Iterator<Item = (usize, &Frame)> {
        let ended = self.open.iter().position(|frame| frame.group.is_prior && prior == Prior::Ends);
        let frames = self.open[..ended.unwrap_or(self.open.len())].iter().enumerate();
        frames.rev().map(|(index, frame)| (index + 1, frame))
    }

    fn enter(&mut self, kept: usize, index: usize, name: SegmentName, prior: Prior) -> Fit {
        self.open.truncate(kept);
        self.open[kept - 1].at = index;
        let mut member = &self.open[kept - 1].group.members[index];
        let mut leads = None;
        while let Content::Group(group) = &member.content {
            let at = group.openers().iter().position(|inner| opening(inner, name, prior).is_some());
            let at = at.expect("the group was chosen for taking the segment");
            self.open.push(Frame { group, at, repeats: member.repeats });
            leads = leads.or(Some(self.open.len())).filter(|_| group.is_led_by(at));
            member = &group.members[at];
        }
        Fit {
            kept,
            depth: self.open.len(),
            leads,
            scope: self.open.iter().rposition(|frame| frame.repeats).map_or(1, |index| index + 1),
            is_prior: self.open.iter().any(|frame| frame.group.is_prior),
        }
    }
}

/// If the member can start with this segment: whether that is a sure sign of its start.
fn opening(member: &Member, name: SegmentName, prior: Prior) -> Option<bool> {
    match &member.content {
        Content::Segment(own) => (*own == name).then_some(true),
        Content::Group(group) if group.is_prior && prior != Prior::Opens => None,
        Content::Group(group) => (group.openers().iter().enumerate())
            .find_map(|(index, inner)| Some(opening(inner, name, prior)? && group.is_led_by(index))),
    }
}
