//! Lines a message's segments up with a structure, at the cost of the fewest departures.
//!
//! Each segment that the structure names is a *position*. The walk keeps the cheapest way to each position, so
//! one fault is reported once, and does not make all that follows look wrong.

use std::collections::{HashMap, VecDeque};

use super::Departure;
use super::syntax::{Content, Group, Member};
use crate::SegmentName;

/// A missing segment is the likelier fault, so it costs less.
const MISSING: usize = 2;
const MISPLACED: usize = 3;
/// A way that costs this much more than the best is given up.
const HOPELESS: usize = 8 * MISPLACED;
const START: usize = 0;

pub(super) struct Automaton {
    /// By position. The first is the start and the last is the end, whose names mean nothing.
    names: Vec<SegmentName>,
    positions: HashMap<SegmentName, Vec<usize>>,
    /// From each position to each, if there is a way.
    steps: Vec<Vec<Option<Step>>>,
}

#[derive(Clone, Copy)]
struct Step {
    /// How many positions lie between the two, on the shortest way.
    skipped: usize,
    /// The last of them, if there are any.
    by: usize,
}

#[derive(Clone, Copy)]
struct Way {
    at: usize,
    cost: usize,
    /// Its latest entry in the list of detours.
    detour: Option<usize>,
}

#[derive(Clone, Copy)]
enum Detour {
    Skip { from: usize, to: usize },
    Ignore { index: usize },
}

/// The detours of all ways, each with the one before it on its way.
type Detours = Vec<(Detour, Option<usize>)>;

impl Automaton {
    pub fn new(message: &Group) -> Self {
        let mut graph = Graph { names: vec![SegmentName::MSH], next: vec![Vec::new()] };
        let last = graph.add_group(message, vec![START]);
        graph.add_position(SegmentName::MSH, &last);
        let mut positions: HashMap<_, Vec<_>> = HashMap::new();
        for position in 1..graph.names.len() - 1 {
            positions.entry(graph.names[position]).or_default().push(position);
        }
        let steps = (0..graph.names.len()).map(|from| graph.steps_from(from)).collect();
        Self { names: graph.names, positions, steps }
    }

    /// `segments` come with their indexes in the message.
    pub fn departures(&self, segments: impl Iterator<Item = (usize, SegmentName)>) -> Vec<Departure> {
        let (mut departures, mut detours) = (Vec::new(), Detours::new());
        let (mut ways, mut onward) = (vec![Way { at: START, cost: 0, detour: None }], Vec::new());
        for (index, name) in segments {
            let Some(targets) = self.positions.get(&name) else {
                departures.push(Departure::Foreign(index));
                continue;
            };
            onward.extend(targets.iter().filter_map(|&to| self.cheapest(&ways, to, &mut detours)));
            let best = onward.iter().map(|way| way.cost).min().unwrap_or(usize::MAX);
            for Way { at, cost, detour } in ways.drain(..) {
                let (cost, rival) = (cost + MISPLACED, onward.iter().position(|way| way.at == at));
                if cost < best.saturating_add(HOPELESS) && rival.is_none_or(|rival| cost < onward[rival].cost)
                {
                    rival.map(|rival| onward.swap_remove(rival));
                    detours.push((Detour::Ignore { index }, detour));
                    onward.push(Way { at, cost, detour: Some(detours.len() - 1) });
                }
            }
            std::mem::swap(&mut ways, &mut onward);
        }
        let mut latest = self.cheapest(&ways, self.names.len() - 1, &mut detours).and_then(|way| way.detour);
        while let Some((detour, earlier)) = latest.map(|entry| detours[entry]) {
            match detour {
                Detour::Ignore { index } => departures.push(Departure::Misplaced(index)),
                Detour::Skip { from, to } => {
                    departures.extend(self.between(from, to).map(Departure::Missing))
                }
            }
            latest = earlier;
        }
        departures.reverse();
        departures
    }

    fn cheapest(&self, ways: &[Way], to: usize, detours: &mut Detours) -> Option<Way> {
        let open = ways.iter().filter_map(|way| Some((way, self.steps[way.at][to]?.skipped * MISSING)));
        let (way, extra) = open.min_by_key(|(way, extra)| way.cost + extra)?;
        let detour = if extra == 0 {
            way.detour
        } else {
            detours.push((Detour::Skip { from: way.at, to }, way.detour));
            Some(detours.len() - 1)
        };
        Some(Way { at: to, cost: way.cost + extra, detour })
    }

    /// What the shortest way leaves out, last first.
    fn between(&self, from: usize, to: usize) -> impl Iterator<Item = SegmentName> {
        let before =
            move |to: &usize| self.steps[from][*to].filter(|step| step.skipped > 0).map(|step| step.by);
        std::iter::successors(before(&to), before).map(|position| self.names[position])
    }
}

/// Which positions may follow which.
struct Graph {
    names: Vec<SegmentName>,
    next: Vec<Vec<usize>>,
}

impl Graph {
    /// Adds a group that may follow the positions `after`, and returns those at which it may end.
    fn add_group(&mut self, group: &Group, after: Vec<usize>) -> Vec<usize> {
        if group.is_choice && !group.members.is_empty() {
            group.members.iter().flat_map(|member| self.add_member(member, after.clone())).collect()
        } else {
            group.members.iter().fold(after, |after, member| self.add_member(member, after))
        }
    }

    fn add_member(&mut self, member: &Member, after: Vec<usize>) -> Vec<usize> {
        let first_own = self.names.len();
        let mut last = match &member.content {
            Content::Segment(name) => vec![self.add_position(*name, &after)],
            Content::Group(group) => self.add_group(group, after.clone()),
        };
        if member.repeats {
            let openers =
                Vec::from_iter(self.next[after[0]].iter().copied().filter(|next| *next >= first_own));
            last.iter().filter(|end| **end >= first_own).for_each(|end| self.next[*end].extend(&openers));
        }
        if !member.is_required {
            last.extend(after);
        }
        last.sort_unstable();
        last.dedup();
        last
    }

    fn add_position(&mut self, name: SegmentName, after: &[usize]) -> usize {
        let position = self.names.len();
        self.names.push(name);
        self.next.push(Vec::new());
        after.iter().for_each(|before| self.next[*before].push(position));
        position
    }

    fn steps_from(&self, from: usize) -> Vec<Option<Step>> {
        let mut steps = vec![None; self.names.len()];
        let mut queue = VecDeque::from([Step { skipped: 0, by: from }]);
        while let Some(step) = queue.pop_front() {
            for &next in &self.next[step.by] {
                if steps[next].is_none() {
                    steps[next] = Some(step);
                    queue.push_back(Step { skipped: step.skipped + 1, by: next });
                }
            }
        }
        steps
    }
}
