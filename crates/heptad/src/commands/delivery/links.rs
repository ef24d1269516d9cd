//! `heptad links`

use anyhow::Result;
use heptad_proto::v1::SteerAction;

use super::{Scope, listing, parked};
use crate::invocation::Invocation;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every link (the default)
    List,
    /// Connect as the link does, and say which step fails; it sends no message
    Test(Link),
    /// Stop sending; messages go on being queued
    Pause(Link),
    /// Go on after a pause of the link, or a hold of any of its queues
    Resume(Link),
    /// Try again now, without waiting
    Retry(Link),
    /// Park the message at the head, when only one queue has any
    Skip(Link),
    /// Hand the messages of a link that has left the configuration to another
    Move {
        #[command(flatten)]
        link: Link,
        /// The link that takes them
        #[arg(long, value_name = "LINK")]
        to: String,
    },
    /// List parked messages, oldest first
    Parked(parked::List<Link>),
    /// Route parked messages again, under today's rules
    Resend(parked::Resend<Link>),
    /// Give up on parked messages, with a record
    Discard(parked::Discard<Link>),
}

#[derive(clap::Args)]
struct Link {
    /// The link's name
    link: String,
}

impl From<Link> for Scope {
    fn from(Link { link }: Link) -> Self {
        Self { link, queue: String::new() }
    }
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    match arguments.action.unwrap_or(Action::List) {
        Action::List => listing::links(invocation).await,
        Action::Test(Link { link }) => crate::commands::connection_test::link(link, invocation).await,
        Action::Pause(link) => Scope::from(link).steer(SteerAction::Pause, invocation).await,
        Action::Resume(link) => Scope::from(link).steer(SteerAction::Resume, invocation).await,
        Action::Retry(link) => Scope::from(link).steer(SteerAction::Retry, invocation).await,
        Action::Skip(link) => Scope::from(link).steer(SteerAction::Skip, invocation).await,
        Action::Move { link, to } => Scope::from(link).move_to(to, invocation).await,
        Action::Parked(list) => parked::list(list, invocation).await,
        Action::Resend(resend) => parked::resend(resend, invocation).await,
        Action::Discard(discard) => parked::discard(discard, invocation).await,
    }
}
