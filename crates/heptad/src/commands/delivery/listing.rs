//! The tables of queues and of links.

use anyhow::Result;
use heptad_proto::time;
use heptad_proto::v1::{
    Condition, Direction, LinkSummary, ListQueuesRequest, ListQueuesResponse, QueueSummary, Waiting,
};

use super::{refusal, scheduler};
use crate::invocation::Invocation;
use crate::output::{self, Table};

const FLOW_HEADINGS: [&str; 6] = ["DEPTH", "OLDEST", "PARKED", "RATE", "STATE", "WHY, OR LAST ERROR"];

async fn ask(invocation: &Invocation) -> Result<ListQueuesResponse> {
    let answer =
        scheduler(invocation).await?.list_queues(ListQueuesRequest {}).await.map_err(refusal)?.into_inner();
    answer.warnings.iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
    Ok(answer)
}

pub async fn queues(invocation: &Invocation, is_shown: impl Fn(&QueueSummary) -> bool) -> Result<()> {
    let queues: Vec<QueueSummary> = ask(invocation).await?.queues.into_iter().filter(is_shown).collect();
    invocation.answer(&queues, |queues| {
        let mut table =
            Table::new(["QUEUE", "DIRECTION", "LINK", "PRIORITY"].into_iter().chain(FLOW_HEADINGS));
        for queue in queues {
            let direction = if queue.direction() == Direction::In { "in" } else { "out" };
            let priority = match queue.priority_overridden {
                true => format!("{} (configured: {})", queue.priority, queue.configured_priority),
                false => queue.priority.to_string(),
            };
            let names = [queue.name.clone(), direction.to_owned(), queue.link.clone(), priority];
            table.row(names.into_iter().chain(flow(queue.waiting, queue.condition.clone())));
        }
        if table.is_empty() { "There are no queues.".to_owned() } else { table.to_string() }
    })
}

pub async fn links(invocation: &Invocation) -> Result<()> {
    invocation.answer(&ask(invocation).await?.links, |links| {
        let mut table = Table::new(["LINK", "KIND", "ADDRESS"].into_iter().chain(FLOW_HEADINGS));
        for LinkSummary { name, kind, address, waiting, condition, .. } in links.iter().cloned() {
            table.row([name, kind, address].into_iter().chain(flow(waiting, condition)));
        }
        if table.is_empty() { "There are no links.".to_owned() } else { table.to_string() }
    })
}

fn flow(waiting: Option<Waiting>, condition: Option<Condition>) -> [String; 6] {
    let (waiting, condition) = (waiting.unwrap_or_default(), condition.unwrap_or_default());
    let last_error = || format!("{} ago: {}", age(condition.last_error_at), condition.last_error);
    [
        waiting.depth.to_string(),
        age(waiting.oldest_at),
        waiting.parked.map(|parked| parked.to_string()).unwrap_or_default(),
        if condition.rate > 0.0 { format!("{:.1}/s", condition.rate) } else { String::new() },
        condition.state().word(),
        if condition.reason.is_empty() && condition.last_error_at != 0 {
            last_error()
        } else {
            condition.reason.clone()
        },
    ]
}

/// Such as `45s` or `3h 20m`. Empty for never.
pub fn age(at: i64) -> String {
    let seconds = (time::now() - at).max(0) / 1_000_000;
    match seconds {
        _ if at == 0 => String::new(),
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}
