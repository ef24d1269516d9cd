//! One queue of a link, as its owner works through it.

mod outcomes;

use std::mem;

use heptad_bus::{Bus, Entries, Error, Mark, Overrides, Reader, Subject, Versioned};
use heptad_config::{Config, Priority};
use heptad_connectors::link::Batch;
use heptad_proto::v1::{Checkpoint, CopyName, FlowState, Outcome, QueueActivity, QueueSettings, Queued};
use heptad_telemetry::trace::Trace;
use prost::Message as _;
use tokio::time::Instant;

use crate::activity::Gauge;
use crate::batching::Batching;
use crate::buffer::{self, Round, SendBuffer};
use crate::record::{Progress, checkpoint_key};

pub const REMOVED: &str = "not in the configuration; put it back, or use `heptad links move`";

const READ_BYTES: usize = 256 << 10;

/// Reading starts before the line is empty, so that a busy queue never misses its turn.
const LOW_COPIES: usize = 4;

/// How far a queue reads past lanes that are stuck or busy, to find work in others.
const MAX_LINEUP_BYTES: usize = 32 << 20;

/// A checkpoint carries outcomes until it is this large.
const MAX_CHECKPOINT_BYTES: usize = 16 << 10;

/// How far a queue's two readers have got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks {
    front: Option<Mark>,
    rest: Option<Mark>,
}

pub struct Queue {
    link: String,
    name: String,
    batching: Batching,
    /// Of the copies that were parked and are tried again.
    front: Reader<Queued>,
    reader: Reader<Queued>,
    read_up_to: Marks,
    buffer: SendBuffer<Marks>,

    /// Ahead of the stored one by what is not yet recorded.
    checkpoint: Checkpoint,
    revision: u64,
    /// What the next record is to hold.
    unrecorded: Unrecorded,
    last_mark: Option<Marks>,
    /// Copies that a crash would send again: in flight, or finished and not yet recorded.
    at_risk: usize,

    pub priority: Priority,
    commands: QueueSettings,
    is_disabled: bool,
    skipped: Option<CopyName>,
    gauge: Gauge,
}

#[derive(Default)]
struct Unrecorded {
    /// When it is to be written, unless it is in a hurry. `None` while there is nothing.
    due: Option<Instant>,
    outcomes: Vec<Outcome>,
    finished: usize,
    moves_checkpoint: bool,
}

impl Unrecorded {
    /// Outcomes that a checkpoint carries call for another record, which reports them.
    fn after(checkpoint: &Checkpoint) -> Self {
        let carries = !checkpoint.unreported.is_empty();
        Self { due: carries.then(heptad_bus::next_report), moves_checkpoint: carries, ..Self::default() }
    }
}

impl Queue {
    pub async fn open(bus: &Bus, link: &str, name: &str, batching: Batching) -> Result<Self, Error> {
        let Versioned { value, revision } =
            bus.state().get::<Checkpoint>(&checkpoint_key(link, name)).await?;
        let checkpoint = value.unwrap_or_default();
        let unrecorded = Unrecorded::after(&checkpoint);
        Ok(Self {
            link: link.to_owned(),
            name: name.to_owned(),
            batching,
            front: bus.read(&Subject::queue_front(link, name)).await?,
            read_up_to: Marks::default(),
            reader: bus.read(&Subject::queue(link, name)).await?,
            buffer: SendBuffer::after(&checkpoint.lanes),
            checkpoint,
            revision,
            unrecorded,
            last_mark: None,
            at_risk: 0,
            priority: Priority::default(),
            commands: QueueSettings::default(),
            is_disabled: false,
            skipped: None,
            gauge: Gauge::default(),
        })
    }

    pub async fn close(self) -> Result<(), Error> {
        tokio::try_join!(self.front.close(), self.reader.close()).map(drop)
    }

    /// Whether it has left copies on the broker that it must now read again, and has nothing else in hand.
    pub fn must_reopen(&self) -> bool {
        self.buffer.needs_rereading() && self.at_risk == 0 && self.unrecorded.due.is_none()
    }

    /// Takes up the configuration and operators' commands. Says whether one of them was to try again.
    pub fn follow(&mut self, config: &Config, overrides: &Overrides) -> bool {
        let (link, name) = (&self.link, &self.name);
        self.priority = overrides.of_queue(link, name).unwrap_or_else(|| config.queue_priority(link, name));
        let of_link = overrides.settings.links.get(link);
        let mut commands = of_link.and_then(|link| link.queues.get(name)).cloned().unwrap_or_default();
        commands.paused |= of_link.is_some_and(|link| link.paused);
        self.is_disabled = config.links.get(link).is_some_and(|link| !link.enabled);
        commands.paused |= self.is_disabled;
        commands.wakes += of_link.map_or(0, |link| link.wakes);
        let woken = commands.wakes != self.commands.wakes;
        self.commands = commands;

        if woken {
            self.buffer.wake();
        }
        if self.checkpoint.hold.take_if(|hold| hold.wakes != self.commands.wakes).is_some() {
            self.checkpoint.parked_in_a_row = 0;
            self.unrecorded().moves_checkpoint = true;
        }
        self.skip_if_told();
        woken
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.len() == 0
    }

    /// It reads far ahead only to find work for a link that would otherwise stand idle.
    fn wants_more(&self, now: Instant, link_is_free: bool) -> bool {
        let runs_low = self.buffer.len() < self.batching.most.max(LOW_COPIES);
        let is_stalled =
            || link_is_free && self.may_send() && !self.buffer.has_ready(Round { now, with_yielding: false });
        self.buffer.bytes() < MAX_LINEUP_BYTES && (runs_low || is_stalled()) && !self.buffer.needs_rereading()
    }

    /// Waits for ever if it wants nothing. Cancelling it loses nothing.
    pub async fn read(&mut self, now: Instant, link_is_free: bool) -> Result<(), Error> {
        let (wants_front, wants_more) =
            (self.buffer.bytes() < 2 * MAX_LINEUP_BYTES, self.wants_more(now, link_is_free));
        let (entries, is_front) = tokio::select! {
            biased;
            entries = self.front.next(READ_BYTES), if wants_front => (entries?, true),
            entries = self.reader.next(READ_BYTES), if wants_more => (entries?, false),
            else => std::future::pending().await,
        };
        let Entries { items, mark, traces, .. } = entries;
        *(if is_front { &mut self.read_up_to.front } else { &mut self.read_up_to.rest }) = Some(mark);
        let span = tracing::info_span!(parent: None, "deliver", link = self.link, queue = self.name);
        Trace::continue_in(&span, &traces);
        self.buffer.add(items, self.read_up_to, span);
        if self.buffer.finished_up_to() != self.last_mark {
            self.unrecorded();
        }
        self.skip_if_told();
        Ok(())
    }

    fn may_send(&self) -> bool {
        if self.batching.moves {
            self.commands.move_to.is_some()
        } else {
            !self.commands.paused && self.checkpoint.hold.is_none()
        }
    }

    /// Whether it competes for the link.
    pub fn has_work(&self, round: Round) -> bool {
        let gathered = || {
            self.buffer.len() >= self.batching.least
                || self.buffer.bytes() >= MAX_LINEUP_BYTES
                || self.buffer.waiting_since().is_some_and(|since| round.now - since >= self.batching.gather)
        };
        self.may_send() && self.buffer.has_ready(round) && gathered() && !self.buffer.needs_rereading()
    }

    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        self.buffer.next_wake(now)
    }

    /// The next copies to send, or `None` if a record must be written first.
    pub fn take(&mut self, round: Round) -> Option<Batch> {
        let room = self.batching.window.saturating_sub(self.at_risk);
        if room < self.batching.least {
            return None;
        }
        let (copies, span) = self.buffer.take(self.batching.most.min(room), round);
        self.at_risk += copies.len();
        Some(Batch {
            queue: self.name.clone(),
            copies,
            move_to: self.commands.move_to.clone(),
            started: round.now,
            span,
        })
    }

    /// When the next record should be written, if there is anything for it.
    pub fn record_due(&self, now: Instant) -> Option<Instant> {
        self.unrecorded.due.map(|due| if self.is_hurried() { now } else { due })
    }

    /// Half of the window is recorded while the other half is sent.
    fn is_hurried(&self) -> bool {
        2 * self.unrecorded.finished >= self.batching.window
    }

    /// Moves what is unrecorded into a record.
    ///
    /// A hurried queue leaves its outcomes in the checkpoint, which saves a synced write. It settles nothing
    /// until they are reported, so a next owner is sure to open the queue and find them.
    pub fn start_record(&mut self, outcomes: &mut Vec<Outcome>) -> Option<Progress> {
        self.unrecorded.due?;
        self.checkpoint.unreported.append(&mut self.unrecorded.outcomes);
        if !self.is_hurried() || self.checkpoint.encoded_len() > MAX_CHECKPOINT_BYTES {
            outcomes.append(&mut self.checkpoint.unreported);
            self.last_mark = self.buffer.finished_up_to();
        }
        let unrecorded = mem::replace(&mut self.unrecorded, Unrecorded::after(&self.checkpoint));
        Some(Progress {
            queue: self.name.clone(),
            finished: unrecorded.finished,
            checkpoint: unrecorded.moves_checkpoint.then(|| self.checkpoint.clone()),
            revision: self.revision,
            mark: self.last_mark,
            contested: false,
        })
    }

    pub fn recorded(&mut self, progress: &Progress) {
        self.at_risk -= progress.finished;
        // A contested revision stays stale, so that any further write is merged too.
        if !progress.contested {
            self.revision = progress.revision;
        }
        let Marks { front, rest } = progress.mark.unwrap_or_default();
        front.inspect(|mark| self.front.settle(*mark));
        rest.inspect(|mark| self.reader.settle(*mark));
    }

    fn unrecorded(&mut self) -> &mut Unrecorded {
        self.unrecorded.due.get_or_insert_with(heptad_bus::next_report);
        &mut self.unrecorded
    }

    /// `blocked` says what keeps the whole link from sending, if anything does.
    pub fn activity(&mut self, blocked: Option<&(FlowState, String)>) -> QueueActivity {
        let head = self.buffer.head();
        let (state, reason) = match (&self.checkpoint.hold, head, blocked) {
            (Some(hold), ..) if !self.batching.moves => (FlowState::Held, hold.reason.clone()),
            _ if self.is_disabled => (FlowState::Paused, "its link has `enabled: false`".to_owned()),
            _ if self.commands.paused && !self.batching.moves => {
                (FlowState::Paused, "paused by an operator".to_owned())
            }
            (_, None, _) if !self.batching.moves => (FlowState::Idle, String::new()),
            (_, Some(_), Some(blocked)) => blocked.clone(),
            _ if self.batching.moves => match &self.commands.move_to {
                Some(link) => (FlowState::Moving, format!("moving to {link}")),
                None => (FlowState::Removed, REMOVED.to_owned()),
            },
            (_, Some((_, Some(trouble))), _) => (FlowState::Retrying, trouble.reason.clone()),
            _ => (FlowState::Sending, String::new()),
        };
        QueueActivity {
            condition: Some(self.gauge.condition(state, reason)),
            head: head.map(|(copy, _)| buffer::name(copy)),
            skipped: self.skipped.clone(),
        }
    }
}
