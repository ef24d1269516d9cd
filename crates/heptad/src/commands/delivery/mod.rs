//! `heptad queues` and `heptad links`: two views of the same queues, with the same orders.

pub mod links;
pub mod listing;
mod parked;
pub mod queues;

use anyhow::Result;
use heptad_client::{self as client, Connection};
use heptad_proto::v1::scheduler_service_client::SchedulerServiceClient;
use heptad_proto::v1::{SteerAction, SteerRequest};
use heptad_runtime::Service;

use super::refusal;
use crate::invocation::Invocation;

/// What an order is about. An empty name means any.
struct Scope {
    link: String,
    queue: String,
}

async fn scheduler(invocation: &Invocation) -> Result<SchedulerServiceClient<Connection>> {
    Ok(SchedulerServiceClient::new(client::connect(&invocation.addresses()?, Service::Scheduler).await?))
}

impl Scope {
    async fn steer(self, action: SteerAction, invocation: &Invocation) -> Result<()> {
        self.order(action, String::new(), invocation).await
    }

    async fn move_to(self, link: String, invocation: &Invocation) -> Result<()> {
        self.order(SteerAction::Move, link, invocation).await
    }

    async fn order(self, action: SteerAction, to_link: String, invocation: &Invocation) -> Result<()> {
        let Self { link, queue } = self;
        let request =
            SteerRequest { link, queue: queue.clone(), action: action.into(), to_link: to_link.clone() };
        let answer = scheduler(invocation).await?.steer(request).await.map_err(refusal)?.into_inner();
        invocation.answer(&answer, |answer| {
            let links = answer.links.join(" and ");
            let what =
                if queue.is_empty() { format!("link {links}") } else { format!("queue {queue} on {links}") };
            let done = match action {
                SteerAction::Pause => format!("Paused {what}."),
                SteerAction::Resume => format!("Resumed {what}."),
                SteerAction::Retry | SteerAction::Unspecified => format!("Trying {what} again now."),
                SteerAction::Move => format!("Moving the messages of {what} to {to_link}."),
                SteerAction::Skip if answer.followed => {
                    format!("Parked message {} of {what}.", answer.receipt_id)
                }
                SteerAction::Skip => {
                    return format!(
                        "Message {} is on its way. It is parked unless that try succeeds.",
                        answer.receipt_id
                    );
                }
            };
            if answer.followed {
                done
            } else {
                format!("{done} The order stands, but no scheduler has confirmed it yet.")
            }
        })
    }
}
