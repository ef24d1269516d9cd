//! The copies of one queue that have been read and not yet finished, in line by lane. It does no I/O.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use heptad_proto::v1::{CopyName, CopyPosition, Queued};
use heptad_runtime::Backoff;
use tokio::time::Instant;
use tracing::Span;

/// A message that is never answered keeps a connection for a whole timeout at each try. Other messages then
/// have it for this many times as long.
const YIELD_FACTOR: u32 = 9;

/// A lane in trouble keeps this much in memory. The rest stays on the broker, so that it crowds out no other lane.
const STUCK_LANE_BYTES: usize = 1 << 20;

pub fn position(copy: &Queued) -> CopyPosition {
    CopyPosition { place: copy.place, number: copy.number }
}

pub fn name(copy: &Queued) -> CopyName {
    CopyName { receipt_id: copy.receipt_id.clone(), number: copy.number }
}

/// `M` marks a point in what the queue's reader has given out.
pub struct SendBuffer<M> {
    lanes: BTreeMap<String, Lane>,
    /// The reads that still have unfinished copies, by the arrival of their first.
    open: BTreeMap<u64, Read<M>>,
    last_read: Option<M>,
    /// Set once copies have been passed over: the first arrival of that read, and the mark before it.
    passed_over: Option<(u64, Option<M>)>,
    arrivals: u64,
    copies: usize,
    bytes: usize,
}

#[derive(Default)]
struct Lane {
    /// Whatever is not past this is a repeat.
    seen: Option<CopyPosition>,
    waiting: VecDeque<Waiting>,
    in_flight: bool,
    /// About the first that waits.
    trouble: Option<Trouble>,
    /// Set for retries, which go before all other lanes whose keys start so.
    goes_ahead_of: Option<String>,
    bytes: usize,
    /// Whether the copies after those that wait were passed over.
    is_cut_short: bool,
}

struct Waiting {
    arrival: u64,
    copy: Queued,
}

pub struct Trouble {
    pub reason: String,
    pub refusals: u32,
    pub silences: u32,
    backoff: Backoff,
    rests_until: Instant,
    /// Until then it is tried only when the link has nothing else to do.
    yields_until: Instant,
}

/// Which lanes count as ready at an instant.
#[derive(Clone, Copy)]
pub struct Round {
    pub now: Instant,
    pub with_yielding: bool,
}

impl Round {
    /// The second is for when the first finds nothing.
    pub fn both(now: Instant) -> [Self; 2] {
        [false, true].map(|with_yielding| Self { now, with_yielding })
    }
}

struct Read<M> {
    before: Option<M>,
    at: Instant,
    unfinished: usize,
    /// Bodies are slices of what was read, so all of it stays in memory until the last one is finished.
    bytes: usize,
    span: Span,
}

impl Lane {
    fn new(key: &str) -> Self {
        let retries = heptad_bus::Lane::from_key(key).filter(heptad_bus::Lane::goes_ahead);
        Self { goes_ahead_of: retries.map(|_| source_of(key).to_owned()), ..Self::default() }
    }

    fn holds_question(&self) -> bool {
        self.waiting.front().is_some_and(|first| first.copy.is_question())
    }

    fn is_ready(&self, Round { now, with_yielding }: Round) -> bool {
        !self.waiting.is_empty()
            && !self.in_flight
            && self.trouble.as_ref().is_none_or(|trouble| {
                trouble.rests_until <= now && (with_yielding || trouble.yields_until <= now)
            })
    }
}

fn source_of(lane: &str) -> &str {
    lane.split(['/', ' ']).next().unwrap_or_default()
}

impl<M: Copy> SendBuffer<M> {
    /// `finished` is the last copy finished in each lane.
    pub fn after(finished: &BTreeMap<String, CopyPosition>) -> Self {
        let lane = |key, seen: &CopyPosition| Lane { seen: Some(*seen), ..Lane::new(key) };
        let lanes = finished.iter().map(|(key, seen)| (key.clone(), lane(key, seen))).collect();
        Self {
            lanes,
            open: BTreeMap::new(),
            last_read: None,
            passed_over: None,
            arrivals: 0,
            copies: 0,
            bytes: 0,
        }
    }

    /// Takes what the reader gave, and drops the repeats.
    pub fn add(&mut self, copies: Vec<Queued>, mark: M, span: Span) {
        let first_arrival = self.arrivals;
        let bytes = copies.iter().map(|copy| copy.body.len() + size_of::<Waiting>()).sum();
        for copy in copies {
            let lane = self.lanes.entry(copy.lane.clone()).or_insert_with_key(|key| Lane::new(key));
            lane.is_cut_short |= lane.trouble.is_some()
                && lane.bytes > STUCK_LANE_BYTES
                && lane.goes_ahead_of.is_none()
                && !copy.is_question();
            if lane.is_cut_short {
                self.passed_over.get_or_insert((first_arrival, self.last_read));
            } else if lane.seen < Some(position(&copy)) {
                lane.bytes += copy.body.len();
                lane.seen = Some(position(&copy));
                lane.waiting.push_back(Waiting { arrival: self.arrivals, copy });
                self.arrivals += 1;
            }
        }
        let before = self.last_read.replace(mark);
        let unfinished = (self.arrivals - first_arrival) as usize;
        if unfinished > 0 {
            self.open.insert(first_arrival, Read { before, at: Instant::now(), unfinished, bytes, span });
            self.copies += unfinished;
            self.bytes += bytes;
        }
    }

    pub fn len(&self) -> usize {
        self.copies
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// When the oldest unfinished copy was read.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.open.values().next().map(|read| read.at)
    }

    pub fn has_ready(&self, round: Round) -> bool {
        self.ready(round).next().is_some()
    }

    /// Whether a lane has finished all that it kept, and lacks what was passed over. Only a new buffer has that.
    pub fn needs_rereading(&self) -> bool {
        self.passed_over.is_some()
            && self.lanes.values().any(|lane| lane.is_cut_short && lane.waiting.is_empty())
    }

    fn ready(&self, round: Round) -> impl Iterator<Item = &Lane> {
        let busy = self.lanes.values().filter(|lane| !lane.waiting.is_empty());
        let retried = Vec::from_iter(busy.filter_map(|lane| lane.goes_ahead_of.as_deref()));
        let is_behind = move |key: &str, lane: &Lane| {
            lane.goes_ahead_of.is_none() && retried.contains(&source_of(key)) && !lane.holds_question()
        };
        self.lanes
            .iter()
            .filter(move |(key, lane)| lane.is_ready(round) && !is_behind(key, lane))
            .map(|(_, lane)| lane)
    }

    /// The oldest copies of the ready lanes, questions first, and the span of the first. Those lanes then wait for
    /// [`SendBuffer::finish`] or [`SendBuffer::put_back`].
    pub fn take(&mut self, most: usize, round: Round) -> (Vec<Queued>, Span) {
        let ready = self.ready(round);
        let mut oldest: Vec<&Waiting> = ready.flat_map(|lane| lane.waiting.iter().take(most)).collect();
        oldest.sort_unstable_by_key(|waiting| (!waiting.copy.is_question(), waiting.arrival));
        let read = oldest.first().and_then(|first| self.open.range(..=first.arrival).next_back());
        let span = read.map_or_else(Span::none, |(_, read)| read.span.clone());
        let copies: Vec<Queued> = oldest.into_iter().take(most).map(|waiting| waiting.copy.clone()).collect();
        for copy in &copies {
            self.lane(copy).in_flight = true;
        }
        (copies, span)
    }

    /// Removes `copy`, which is the first of its lane.
    pub fn finish(&mut self, copy: &Queued) {
        let lane = self.lane(copy);
        (lane.in_flight, lane.trouble) = (false, None);
        lane.bytes -= copy.body.len();
        let arrival = lane.waiting.pop_front().expect("only a copy that waits is finished").arrival;
        let (&key, read) = self.open.range_mut(..=arrival).next_back().expect("its read is open");
        self.copies -= 1;
        read.unfinished -= 1;
        if read.unfinished == 0 {
            self.bytes -= read.bytes;
            self.open.remove(&key);
        }
    }

    pub fn put_back(&mut self, copy: &Queued) {
        self.lane(copy).in_flight = false;
    }

    /// Lets the copy's lane rest, longer with each failed try. This one `took` so long.
    pub fn rest(&mut self, copy: &Queued, reason: String, took: Duration, longest: Duration) -> &mut Trouble {
        let now = Instant::now();
        let trouble = self.lane(copy).trouble.get_or_insert_with(|| Trouble {
            reason: String::new(),
            refusals: 0,
            silences: 0,
            backoff: Backoff::up_to(longest),
            rests_until: now,
            yields_until: now,
        });
        (trouble.reason, trouble.rests_until) = (reason, now + trouble.backoff.next_wait());
        trouble.yields_until = now + took * YIELD_FACTOR;
        trouble
    }

    /// Ends every rest.
    pub fn wake(&mut self) {
        for trouble in self.lanes.values_mut().filter_map(|lane| lane.trouble.as_mut()) {
            (trouble.rests_until, trouble.yields_until) = (Instant::now(), Instant::now());
        }
    }

    /// When the next rest ends.
    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        let rests = self.lanes.values().filter_map(|lane| Some(lane.trouble.as_ref()?.rests_until));
        rests.filter(|until| *until > now).min()
    }

    /// The copy that an operator would call the head: the oldest in trouble, or else the oldest.
    pub fn head(&self) -> Option<(&Queued, Option<&Trouble>)> {
        let firsts =
            self.lanes.values().filter_map(|lane| Some((lane.waiting.front()?, lane.trouble.as_ref())));
        let (first, trouble) = firsts.min_by_key(|(first, trouble)| (trouble.is_none(), first.arrival))?;
        Some((&first.copy, trouble))
    }

    /// The copy of that name, if it is first in its lane and not in flight.
    pub fn first_named(&self, wanted: &CopyName) -> Option<&Queued> {
        let firsts =
            self.lanes.values().filter(|lane| !lane.in_flight).filter_map(|lane| lane.waiting.front());
        firsts.map(|first| &first.copy).find(|copy| name(copy) == *wanted)
    }

    /// The latest mark before which everything is finished.
    pub fn finished_up_to(&self) -> Option<M> {
        let finished = self.open.values().next().map_or(self.last_read, |oldest| oldest.before);
        match self.passed_over {
            Some((arrival, before)) if self.open.keys().next().is_none_or(|oldest| *oldest >= arrival) => {
                before
            }
            _ => finished,
        }
    }

    fn lane(&mut self, copy: &Queued) -> &mut Lane {
        self.lanes.get_mut(&copy.lane).expect("lanes are never removed")
    }
}

#[cfg(test)]
mod tests;
