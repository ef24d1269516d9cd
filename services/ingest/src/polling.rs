//! Polls each source that must be asked for its messages, on one replica at a time.

mod reader;
mod worker;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use heptad_bus::{Unit, name};
use heptad_connectors::poller;
use heptad_connectors::source::Source;
use heptad_proto::v1::Component;

use crate::Ingest;

#[derive(Debug, Clone, PartialEq)]
struct Polled(Source);

impl Unit for Polled {
    fn kind(&self) -> Component {
        Component::Source
    }

    fn key(&self) -> String {
        name::encode(&self.0.name)
    }
}

impl fmt::Display for Polled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn configured(ingest: &Ingest) -> Vec<Polled> {
    let config = ingest.bus.process().config();
    let sources =
        config.sources.iter().map(|(name, source)| Source { name: name.clone(), settings: source.clone() });
    sources.filter(|source| poller(&ingest.bus, source).is_some()).map(Polled).collect()
}

/// Works on this replica's share of the sources, until shutdown.
pub async fn poll_all(ingest: &Arc<Ingest>) {
    let owner = ingest.clone();
    let work = move |Polled(source), lease| worker::work(owner.clone(), source, lease);
    ingest.bus.share(|| async { Ok(configured(ingest)) }, work).await;
}

/// How many items wait, whichever replica owns their source.
pub async fn backlog(ingest: &Arc<Ingest>) -> Option<u64> {
    let ingest = ingest.clone();
    let count = move || {
        let count = |Polled(source): Polled| {
            let listed = ingest.activities.of(&source.name).listed.load(Ordering::Relaxed);
            poller(&ingest.bus, &source)?.backlog(listed)
        };
        configured(&ingest).into_iter().map(count).sum()
    };
    tokio::task::spawn_blocking(count).await.ok()?
}
