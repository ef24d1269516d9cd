//! Checks operators' commands, and writes them to the shared settings.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::{select_all, try_join_all};
use heptad_bus::Bus;
use heptad_config::{Config, Priority};
use heptad_proto::ReceiptId;
use heptad_proto::v1::{
    Activity, CopyName, Direction, LinkSettings, SetPriorityRequest, Settings, SteerAction, SteerRequest,
    SteerResponse,
};

use super::Refusal;
use crate::activity;
use crate::ownership::{QueueNames, find_queues};

const FOLLOWED_WITHIN: Duration = Duration::from_secs(5);

pub async fn set_priority(bus: &Bus, request: SetPriorityRequest) -> Result<(), Refusal> {
    let SetPriorityRequest { name, link, priority, .. } = &request;
    priority.map(Priority::try_from).transpose().map_err(Refusal::Invalid)?;
    let config = bus.process().config();
    let is_incoming = request.direction() == Direction::In;
    if is_incoming {
        require("source", name, config.sources.keys())?;
    } else {
        links_with(&find_queues(bus, &config).await?, link, name)?;
    }

    let change = |settings: &mut Settings| {
        if !is_incoming && !link.is_empty() {
            let link = settings.links.entry(link.clone()).or_default();
            link.queues.entry(name.clone()).or_default().priority = *priority;
            return;
        }
        if !is_incoming {
            let on_links = settings.links.values_mut().filter_map(|link| link.queues.get_mut(name));
            on_links.for_each(|queue| queue.priority = None);
        }
        let priorities =
            if is_incoming { &mut settings.source_priorities } else { &mut settings.queue_priorities };
        match priority {
            Some(priority) => priorities.insert(name.clone(), *priority),
            None => priorities.remove(name),
        };
    };
    bus.change_settings(change).await?;
    tracing::info!(name, link, priority, "an operator changed a priority");
    Ok(())
}

pub async fn steer(bus: &Bus, mut request: SteerRequest) -> Result<SteerResponse, Refusal> {
    let config = bus.process().config();
    let names = find_queues(bus, &config).await?;
    let mut links = links_with(&names, &request.link, &request.queue)?;
    let mut head = None;
    match request.action() {
        SteerAction::Unspecified => return Err(Refusal::Invalid("an action is needed".to_owned())),
        SteerAction::Skip => {
            let (link, queue, copy) = sole_head(bus, &links, &request.queue).await?;
            (links, request.queue, head) = (vec![link], queue, Some(copy));
        }
        SteerAction::Move => check_move(&config, &links, &request.to_link)?,
        SteerAction::Resume if !request.queue.is_empty() => check_links_run(bus, &links).await?,
        SteerAction::Pause | SteerAction::Resume | SteerAction::Retry => {}
    }

    let change = |settings: &mut Settings| {
        for link in &links {
            apply(settings.links.entry(link.clone()).or_default(), &request, &names[link], head.as_ref());
        }
    };
    let revision = bus.change_settings(change).await?;
    tracing::info!(link = request.link, queue = request.queue, "an operator's order: {:?}", request.action());

    let has_followed = |activity: Option<&Activity>| {
        let skipped =
            |activity: &Activity| activity.queues.get(&request.queue).is_some_and(|q| q.skipped == head);
        activity.is_some_and(|activity| {
            activity.settings_revision >= revision && (head.is_none() || skipped(activity))
        })
    };
    let waits = links.iter().map(|link| activity::wait_until(bus, link, FOLLOWED_WITHIN, has_followed));
    let followed = try_join_all(waits).await?.into_iter().all(|followed| followed);
    let receipt = head.and_then(|head| ReceiptId::try_from(&head.receipt_id).ok());
    Ok(SteerResponse { links, followed, receipt_id: receipt.map(|id| id.to_string()).unwrap_or_default() })
}

fn apply(
    link: &mut LinkSettings,
    request: &SteerRequest,
    queues: &BTreeSet<String>,
    head: Option<&CopyName>,
) {
    let action = request.action();
    if request.queue.is_empty() && action != SteerAction::Move {
        link.paused = action == SteerAction::Pause || (link.paused && action != SteerAction::Resume);
        link.wakes += u64::from(action != SteerAction::Pause);
        return;
    }
    for name in queues.iter().filter(|name| request.queue.is_empty() || **name == request.queue) {
        let queue = link.queues.entry(name.clone()).or_default();
        queue.wakes += u64::from(action != SteerAction::Pause);
        match action {
            SteerAction::Pause => queue.paused = true,
            SteerAction::Resume => queue.paused = false,
            SteerAction::Skip => queue.skip = head.cloned(),
            SteerAction::Move => queue.move_to = Some(request.to_link.clone()),
            SteerAction::Retry | SteerAction::Unspecified => {}
        }
    }
}

/// The links that an order is for. Either name may be empty, but not both.
fn links_with(names: &QueueNames, link: &str, queue: &str) -> Result<Vec<String>, Refusal> {
    if !link.is_empty() || queue.is_empty() {
        require("link", link, names.keys())?;
    }
    let on_link = || names.iter().filter(|(name, _)| link.is_empty() || *name == link);
    if !queue.is_empty() {
        require("queue", queue, on_link().flat_map(|(_, queues)| queues))?;
    }
    Ok(on_link()
        .filter(|(_, queues)| queue.is_empty() || queues.contains(queue))
        .map(|(name, _)| name.clone())
        .collect())
}

fn require<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Result<(), Refusal> {
    let known: Vec<&str> = known.map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect();
    if known.contains(&name) {
        Ok(())
    } else {
        Err(Refusal::Unknown(heptad_rules::unknown_name(kind, name, &known)))
    }
}

/// The link, queue and head of the one such queue in which messages wait.
async fn sole_head(bus: &Bus, links: &[String], queue: &str) -> Result<(String, String, CopyName), Refusal> {
    // The tables may count a message before its link's owner has read it.
    let has_head = |activity: Option<&Activity>| {
        let mut queues = activity.into_iter().flat_map(|activity| &activity.queues);
        queues.any(|(name, activity)| (queue.is_empty() || name == queue) && activity.head.is_some())
    };
    let waits = links.iter().map(|link| Box::pin(activity::wait_until(bus, link, FOLLOWED_WITHIN, has_head)));
    select_all(waits).await.0?;
    let mut heads = Vec::new();
    for link in links {
        let queues = bus.activity(link).await?.filter(activity::is_current).unwrap_or_default().queues;
        let named = queues.into_iter().filter(|(name, _)| queue.is_empty() || name == queue);
        heads.extend(named.filter_map(|(name, activity)| Some((link.clone(), name, activity.head?))));
    }
    if heads.len() > 1 {
        let places: Vec<String> = heads.iter().map(|(link, queue, _)| format!("{queue} on {link}")).collect();
        let places = places.join(" and ");
        return Err(Refusal::Invalid(format!(
            "messages wait in {places}; use `heptad queues skip QUEUE --link LINK`"
        )));
    }
    heads.pop().ok_or_else(|| Refusal::NotNow("no message waits there".to_owned()))
}

fn check_move(config: &Config, links: &[String], to_link: &str) -> Result<(), Refusal> {
    if let Some(link) = links.iter().find(|link| config.links.contains_key(*link)) {
        return Err(Refusal::NotNow(format!(
            "link `{link}` is still in the configuration; only the messages of one that has left it can be moved"
        )));
    }
    require("link", to_link, config.links.keys())
}

/// Resuming a queue would seem to work, and do nothing, while its whole link is paused.
async fn check_links_run(bus: &Bus, links: &[String]) -> Result<(), Refusal> {
    let settings = bus.overrides().await?.settings;
    match links.iter().find(|link| settings.links.get(*link).is_some_and(|link| link.paused)) {
        Some(link) => {
            Err(Refusal::NotNow(format!("the whole link `{link}` is paused; use `heptad links resume`")))
        }
        None => Ok(()),
    }
}
