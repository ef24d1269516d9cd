//! Finds what waits on the broker and does not move, though nothing says why.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use heptad_bus::{Error, Stream, Subject};
use heptad_config::links::Link;
use heptad_proto::v1::Component;
use heptad_proto::v1::FlowState;

use super::Problems;
use crate::Store;

const LOOK_EVERY: Duration = Duration::from_secs(4);
/// Leaves time for the alert within promise 10's minute.
const PATIENCE: Duration = Duration::from_secs(36);

/// Something that has work to do.
struct Waiting {
    subject: String,
    /// Changes when it does some.
    progress: u64,
    patience: Duration,
    worker: &'static str,
}

pub(super) async fn watch(store: &Store) -> Result<Infallible, crate::Error> {
    let (mut problems, mut seen) =
        (Problems::new(Component::Stalled), BTreeMap::<String, (u64, Instant)>::new());
    loop {
        // While a server is away, the status says so.
        let waiting = if store.process.report().is_ready() { survey(store).await? } else { Vec::new() };
        let before = std::mem::take(&mut seen);
        let mut stalled = Vec::new();
        for Waiting { subject, progress, patience, worker } in waiting {
            let unchanged = before.get(&subject).filter(|(known, _)| *known == progress);
            let since = unchanged.map_or_else(Instant::now, |(_, since)| *since);
            seen.insert(subject.clone(), (progress, since));
            if since.elapsed() > patience {
                stalled.push((subject, format!("messages wait, and the {worker} has stopped taking them")));
            }
        }
        problems.show(store, stalled);
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn survey(store: &Store) -> Result<Vec<Waiting>, Error> {
    let (bus, config) = (&store.bus, store.process.config());
    let mut waiting = Vec::new();
    let mut add = |subject, oldest: Option<u64>, patience, worker| {
        waiting.extend(oldest.map(|progress| Waiting { subject, progress, patience, worker }));
    };
    for lane in bus.busy_lanes(Stream::Received).await? {
        add(
            format!("storing of lane {lane}"),
            bus.oldest(&Subject::received(&lane)).await?,
            PATIENCE,
            "store",
        );
    }
    for lane in bus.busy_lanes(Stream::Stored).await? {
        add(
            format!("routing of lane {lane}"),
            bus.oldest(&Subject::stored(&lane)).await?,
            PATIENCE,
            "router",
        );
    }
    add("recording of outcomes".to_owned(), bus.oldest(&Subject::outcomes()).await?, PATIENCE, "store");

    let queues = bus.queues().await?;
    for (link, queue) in &queues {
        let activity = bus.activity(link).await?.filter(|activity| !activity.released).unwrap_or_default();
        let own = activity.queues.get(queue).and_then(|queue| queue.condition.as_ref());
        // An owner that has fallen silent explains nothing, and is busy with nothing.
        let is_current = activity.written_at > heptad_proto::time::ago(Duration::from_secs(15));
        let is_link_busy = activity.condition.as_ref().is_some_and(|condition| condition.rate > 0.0);
        let is_explained = match own.map(|condition| condition.state()) {
            None | Some(FlowState::Idle) => false,
            Some(FlowState::Sending | FlowState::Moving) => is_link_busy,
            Some(_) => true,
        };
        if !(is_current && is_explained) {
            let front = bus.oldest(&Subject::queue_front(link, queue)).await?;
            let oldest = front.or(bus.oldest(&Subject::queue(link, queue)).await?);
            let patience = PATIENCE + config.links.get(link).map(Link::longest_pause).unwrap_or_default();
            add(format!("queue {queue} on {link}"), oldest, patience, "scheduler");
        }
    }
    for (lane, holds) in bus.holds().await? {
        let is_hungry = |link: &String| {
            !holds.renamed_from.contains_key(link) && !queues.iter().any(|(busy, _)| busy == link)
        };
        let places = holds.fed_until.iter().filter(|(link, _)| is_hungry(link)).map(|(_, place)| place);
        let place = places.chain(&holds.unrouted_after).map(|place| place.stored_at.cast_unsigned()).min();
        add(format!("catching up of lane {lane}"), place, PATIENCE, "router");
    }
    Ok(waiting)
}
