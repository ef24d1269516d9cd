//! Removes settled entries from their stream, off the path that messages take.

use std::time::{Duration, SystemTime};

use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use serde::de::IgnoredAny;
use tokio::sync::mpsc;

use crate::Error;
use crate::error::Doing;
use crate::streams::consumer::Consumer;

/// Each removal is a synced write, so a trickle of entries shares them.
const GATHER: Duration = Duration::from_millis(50);

/// A removal also holds up publishes. So while small entries keep coming, they gather up to this many times.
const MOST_GATHERS: usize = 8;
const BUSY_ENTRIES: usize = 3;

pub(crate) struct Spent {
    pub sequence: u64,
    pub size: usize,
    pub published: SystemTime,
    pub object: Option<String>,
}

pub(crate) async fn trim_settled(
    consumer: &Consumer,
    mut settled: mpsc::UnboundedReceiver<Spent>,
) -> Result<(), Error> {
    while let Some(first) = settled.recv().await {
        let mut spent = vec![first];
        for _ in 0..MOST_GATHERS {
            tokio::time::sleep(GATHER).await;
            let is_busy = settled.len() >= BUSY_ENTRIES;
            spent.extend(std::iter::from_fn(|| settled.try_recv().ok()));
            if !is_busy || spent.iter().map(|entry| entry.size).sum::<usize>() >= consumer.bus().entry_limit()
            {
                break;
            }
        }
        consumer.session.run(trim(consumer, &spent)).await?;
    }
    Ok(())
}

async fn trim(consumer: &Consumer, spent: &[Spent]) -> Result<(), Error> {
    let place = consumer.place();
    let first_in_stream = place.entries.get_info().await.doing("describe a stream")?.state.first_sequence;
    // In a stream that was made anew or restored, these numbers would name other entries.
    consumer.delivered().await?;
    if let Some(last) = spent.last().filter(|_| consumer.bus().is_fragile_cluster()) {
        confirm_number(consumer, last).await?;
    }

    // A purge takes a whole run at once. It must stop short of the run's last entry: NATS 2.10 turns
    // a purge past a stream's end into a full one, which would take a concurrent publish with it.
    let run = spent.iter().zip(first_in_stream..).take_while(|(entry, next)| entry.sequence == *next).count();
    let rest = &spent[run.saturating_sub(1)..];
    if run > 1 {
        place.entries.purge().sequence(rest[0].sequence).await.doing("remove settled entries")?;
    }
    for entry in rest {
        remove(consumer, entry.sequence).await?;
    }
    for name in spent.iter().filter_map(|entry| entry.object.as_deref()) {
        // The sweep takes whatever is left here.
        let _ = place.remove_object(name).await;
    }
    Ok(())
}

/// Fails unless the stream's leader has this very entry under its number.
///
/// A reader may be served by any node, and one whose disk was full can come back with its entries numbered
/// differently. Removing by those numbers would take entries that nobody has read.
async fn confirm_number(consumer: &Consumer, entry: &Spent) -> Result<(), Error> {
    let found = consumer.place().entries.get_raw_message(entry.sequence).await;
    let published = SystemTime::from(found.doing("confirm an entry's number")?.time);
    if published == entry.published { Ok(()) } else { Err(Error::Interrupted) }
}

/// The client library's own call would first overwrite the entry with random bytes.
async fn remove(consumer: &Consumer, sequence: u64) -> Result<(), Error> {
    let request = serde_json::json!({ "seq": sequence, "no_erase": true });
    let subject = format!("STREAM.MSG.DELETE.{}", consumer.stream);
    let answer =
        consumer.bus().jetstream().request(subject, &request).await.doing("remove a settled entry")?;
    match answer {
        Response::<IgnoredAny>::Ok(_) => Ok(()),
        Response::Err { error } => match consumer.place().entries.get_raw_message(sequence).await {
            // Another reader was first.
            Err(absent) if absent.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(()),
            _ => Err(error).doing("remove a settled entry"),
        },
    }
}
