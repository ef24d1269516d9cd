//! Polls each source that must be asked for its messages, and dials each sender that waits for that, on one replica at a time.

mod reader;
mod worker;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use heptad_bus::{Lease, Unit, name};
use heptad_connectors::poller;
use heptad_connectors::source::Source;
use heptad_proto::v1::Component;

use tokio_util::sync::CancellationToken;

use crate::Ingest;

/// By then every source has an owner, so one that this replica has not looked at is another's.
const OWNED_WITHIN: Duration = Duration::from_secs(10);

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
    sources.filter(|source| source.dials() || poller(&ingest.bus, source).is_some()).map(Polled).collect()
}

/// Works on this replica's share of the sources, until shutdown.
pub async fn poll_all(ingest: &Arc<Ingest>) {
    let owner = ingest.clone();
    let work = move |Polled(source), lease| {
        let ingest = owner.clone();
        async move {
            match source.dials() {
                true => dial(ingest, source, lease).await,
                false => worker::work(ingest, source, lease).await,
            }
            Ok::<_, std::convert::Infallible>(())
        }
    };
    ingest.bus.share(|| async { Ok(configured(ingest)) }, work).await;
}

async fn dial(ingest: Arc<Ingest>, source: Source, lease: Lease) {
    let stop = CancellationToken::new();
    let Some(conversation) =
        heptad_connectors::listener(ingest, &source, || lease.part().clone(), stop.clone())
    else {
        return;
    };
    let end = async {
        lease.ended().await;
        stop.cancel();
    };
    tokio::join!(conversation, end);
}

/// How many items wait, whichever replica owns their source.
pub async fn backlog(ingest: &Arc<Ingest>) -> Option<u64> {
    let ingest = ingest.clone();
    let count = move || {
        let count = |Polled(source): Polled| {
            let listed = ingest
                .activities
                .of(&source.name)
                .listed
                .lock()
                .or((ingest.started.elapsed() > OWNED_WITHIN).then_some(0));
            poller(&ingest.bus, &source).map_or(Some(0), |mut poller| poller.backlog(listed))
        };
        configured(&ingest).into_iter().map(count).sum()
    };
    tokio::task::spawn_blocking(count).await.ok()?
}
