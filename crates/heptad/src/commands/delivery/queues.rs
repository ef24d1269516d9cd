//! `heptad queues`

use anyhow::Result;
use heptad_config::Priority;
use heptad_proto::v1::{Direction, SetPriorityRequest, SteerAction};

use super::{Scope, listing, parked, refusal, scheduler};
use crate::invocation::Invocation;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every queue (the default)
    List,
    /// Override a configured priority, until it is reset
    Priority {
        #[command(flatten)]
        ranked: Ranked,
        /// From 20 to 100
        #[arg(allow_negative_numbers = true)]
        priority: Priority,
    },
    /// Go back to the configured priority
    Reset(Ranked),
    /// Stop sending; messages go on being queued
    Pause(Queue),
    /// Go on after a pause or a hold
    Resume(Queue),
    /// Try again now, without waiting
    Retry(Queue),
    /// Park the message at the head, and go on with the next
    Skip(Queue),
    /// Hand the messages of a link that has left the configuration to another
    Move {
        #[command(flatten)]
        queue: Queue,
        /// The link that takes them
        #[arg(long, value_name = "LINK")]
        to: String,
    },
    /// List parked messages, oldest first
    Parked(parked::List<AnyQueue>),
    /// Route parked messages again, under today's rules
    Resend(parked::Resend<AnyQueue>),
    /// Give up on parked messages, with a record
    Discard(parked::Discard<AnyQueue>),
}

#[derive(clap::Args)]
struct Queue {
    /// The queue's name
    queue: String,
    /// Only on this link
    #[arg(long)]
    link: Option<String>,
}

#[derive(clap::Args)]
struct AnyQueue {
    /// Only in this queue
    queue: Option<String>,
    /// Only on this link
    #[arg(long)]
    link: Option<String>,
}

#[derive(clap::Args)]
struct Ranked {
    #[command(flatten)]
    queue: Queue,
    /// QUEUE names a source, for its share of the store and the router
    #[arg(long, conflicts_with = "link")]
    incoming: bool,
}

impl Queue {
    fn scope(self) -> Scope {
        Scope { queue: self.queue, link: self.link.unwrap_or_default() }
    }
}

impl From<AnyQueue> for Scope {
    fn from(any: AnyQueue) -> Self {
        Self { queue: any.queue.unwrap_or_default(), link: any.link.unwrap_or_default() }
    }
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    match arguments.action.unwrap_or(Action::List) {
        Action::List => listing::queues(invocation, |_| true).await,
        Action::Priority { ranked, priority } => set_priority(ranked, Some(priority), invocation).await,
        Action::Reset(ranked) => set_priority(ranked, None, invocation).await,
        Action::Pause(queue) => queue.scope().steer(SteerAction::Pause, invocation).await,
        Action::Resume(queue) => queue.scope().steer(SteerAction::Resume, invocation).await,
        Action::Retry(queue) => queue.scope().steer(SteerAction::Retry, invocation).await,
        Action::Skip(queue) => queue.scope().steer(SteerAction::Skip, invocation).await,
        Action::Move { queue, to } => queue.scope().move_to(to, invocation).await,
        Action::Parked(list) => parked::list(list, invocation).await,
        Action::Resend(resend) => parked::resend(resend, invocation).await,
        Action::Discard(discard) => parked::discard(discard, invocation).await,
    }
}

/// Shows the queue afterwards, on every link, so that the effect is plain.
async fn set_priority(ranked: Ranked, priority: Option<Priority>, invocation: &Invocation) -> Result<()> {
    let Scope { link, queue: name } = ranked.queue.scope();
    let direction = if ranked.incoming { Direction::In } else { Direction::Out };
    let priority = priority.map(|priority| priority.get().into());
    let request = SetPriorityRequest { name: name.clone(), direction: direction.into(), link, priority };
    scheduler(invocation).await?.set_priority(request).await.map_err(refusal)?;
    listing::queues(invocation, |queue| queue.name == name && queue.direction() == direction).await
}
