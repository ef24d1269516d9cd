//! Keeps the sources that listen. Every replica listens for every one, so senders can be balanced over them.

use std::collections::HashMap;
use std::sync::Arc;

use heptad_config::Config;
use heptad_connectors::source::Source;
use heptad_proto::v1::Component;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Ingest;

/// Keeps a listener for each source that has one. At shutdown, waits for the ACKs that are due.
pub async fn listen_all(ingest: &Arc<Ingest>) {
    allow_many_connections();
    let process = ingest.bus.process();
    let mut config = process.config_changes();
    let mut running: HashMap<String, (Source, CancellationToken)> = HashMap::new();
    let tasks = TaskTracker::new();
    loop {
        let wanted = sources(&config.borrow_and_update());
        for (_, (_, stop)) in running.extract_if(|_, (source, _)| !wanted.contains(source)) {
            stop.cancel();
        }
        for source in wanted {
            running.entry(source.name.clone()).or_insert_with(|| {
                let stop = process.shutdown().child_token();
                let part = || process.report().part(Component::Source, &source);
                heptad_connectors::listener(ingest.clone(), &source, part, stop.clone())
                    .map(|listener| tasks.spawn(listener));
                (source, stop)
            });
        }
        if !matches!(process.shutdown().run_until_cancelled(config.changed()).await, Some(Ok(()))) {
            break;
        }
    }
    tasks.close();
    tasks.wait().await;
}

/// Without their priority, whose change is no reason to drop connections.
fn sources(config: &Config) -> Vec<Source> {
    let sources = config.sources.iter().map(|(name, settings)| Source {
        name: name.clone(),
        settings: heptad_config::sources::Source { priority: Default::default(), ..settings.clone() },
    });
    sources.filter(|source| !source.dials()).collect()
}

/// The usual soft limit of 1,024 open files is below `max_connections`.
fn allow_many_connections() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::info!("cannot raise the limit on open files: {error}");
    }
}
