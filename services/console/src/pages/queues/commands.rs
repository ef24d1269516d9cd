//! What an operator tells queues, links and sources.

use axum::Form;
use heptad_client::services;
use heptad_proto::v1::{Direction, PauseSourceRequest, SetPriorityRequest, SteerAction, SteerRequest};
use serde::Deserialize;

use crate::web::{Context, Failure, Reply};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    action: String,
    link: String,
    queue: String,
    name: String,
    priority: u32,
    reset: bool,
    source: String,
    paused: bool,
}

pub async fn steer(context: Context, Form(Fields { action, link, queue, .. }): Form<Fields>) -> Reply {
    let (action, done) = match &*action {
        "pause" => (SteerAction::Pause, "Paused"),
        "resume" => (SteerAction::Resume, "Resumed"),
        "retry" => (SteerAction::Retry, "Trying again on"),
        "skip" => (SteerAction::Skip, "Parked the oldest message of"),
        _ => return Err(Failure::invalid("An action is pause, resume, retry or skip.")),
    };
    let what = if queue.is_empty() { format!("link {link}") } else { format!("queue {queue} on {link}") };
    let request = SteerRequest { link, queue, action: action.into(), to_link: String::new() };
    let answer = services::scheduler(&context.config).await?.steer(request).await?.into_inner();
    let pending = if answer.followed { "" } else { " The order stands, but the link has yet to follow it." };
    Ok(context.done("/queues", &format!("{done} {what}.{pending}")))
}

pub async fn set_priority(
    context: Context,
    Form(Fields { link, name, priority, reset, .. }): Form<Fields>,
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
    services::scheduler(&context.config).await?.set_priority(request).await?;
    Ok(context.done("/queues", &notice))
}

pub async fn pause_source(context: Context, Form(Fields { source, paused, .. }): Form<Fields>) -> Reply {
    let notice = format!("{} source {source}.", if paused { "Paused" } else { "Resumed" });
    services::ingest(&context.config).await?.pause_source(PauseSourceRequest { source, paused }).await?;
    Ok(context.done("/queues", &notice))
}
