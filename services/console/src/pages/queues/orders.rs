//! What an operator tells queues, links and sources.

use axum::Form;
use heptad_proto::v1::{Direction, PauseSourceRequest, SetPriorityRequest, SteerAction, SteerRequest};
use serde::Deserialize;

use crate::engine;
use crate::web::{Failure, Reply, Visit};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Order {
    action: String,
    link: String,
    queue: String,
    name: String,
    priority: u32,
    reset: bool,
    source: String,
    paused: bool,
}

pub async fn steer(visit: Visit, Form(Order { action, link, queue, .. }): Form<Order>) -> Reply {
    let (action, done) = match &*action {
        "pause" => (SteerAction::Pause, "Paused"),
        "resume" => (SteerAction::Resume, "Resumed"),
        "retry" => (SteerAction::Retry, "Trying again on"),
        "skip" => (SteerAction::Skip, "Parked the oldest message of"),
        _ => return Err(Failure::invalid("An action is pause, resume, retry or skip.")),
    };
    let what = if queue.is_empty() { format!("link {link}") } else { format!("queue {queue} on {link}") };
    let request = SteerRequest { link, queue, action: action.into(), to_link: String::new() };
    let answer = engine::scheduler(&visit.config).await?.steer(request).await?.into_inner();
    let pending = if answer.followed { "" } else { " The order stands, but the link has yet to follow it." };
    Ok(visit.done("/queues", &format!("{done} {what}.{pending}")))
}

pub async fn set_priority(
    visit: Visit,
    Form(Order { link, name, priority, reset, .. }): Form<Order>,
) -> Reply {
    let notice = if reset {
        format!("{name} has its configured priority again.")
    } else {
        format!("{name} has priority {priority}.")
    };
    let direction = if link.is_empty() { Direction::In } else { Direction::Out };
    let request = SetPriorityRequest {
        name,
        direction: direction.into(),
        link,
        priority: (!reset).then_some(priority),
    };
    engine::scheduler(&visit.config).await?.set_priority(request).await?;
    Ok(visit.done("/queues", &notice))
}

pub async fn pause_source(visit: Visit, Form(Order { source, paused, .. }): Form<Order>) -> Reply {
    let notice = format!("{} source {source}.", if paused { "Paused" } else { "Resumed" });
    engine::ingest(&visit.config).await?.pause_source(PauseSourceRequest { source, paused }).await?;
    Ok(visit.done("/queues", &notice))
}
