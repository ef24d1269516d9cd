//! Follows the configuration: shows, audits and records the rules' version, and remembers the rules of removed sources.

use std::collections::HashMap;
use std::convert::Infallible;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use heptad_access::{self as access, Registry};
use heptad_bus::{Bus, Error, Versioned};
use heptad_client::services::{self, promptly};
use heptad_config::Config;
use heptad_proto::v1::{AuditEntry, Component, RuleVersion};
use heptad_runtime::Backoff;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::Router;

const AUDITED_KEY: &str = "rules_version";

#[derive(Default)]
pub(crate) struct History(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// By source, the last configuration that had it.
    configs: HashMap<String, Arc<Config>>,
    loaded_at: i64,
}

impl History {
    /// The last configuration that had the source, and when the newest of all was taken up.
    pub fn of(&self, source: &str) -> (Option<Arc<Config>>, i64) {
        let seen = self.0.lock();
        (seen.configs.get(source).cloned(), seen.loaded_at)
    }

    fn add(&self, config: &Arc<Config>) {
        let mut seen = self.0.lock();
        seen.configs.extend(config.sources.keys().map(|source| (source.clone(), config.clone())));
        seen.loaded_at = heptad_proto::time::now();
    }
}

pub(crate) async fn follow(router: &Router) -> Infallible {
    let part = router.process.report().part(Component::Rules, "version");
    let mut changes = router.process.config_changes();
    let (tell, versions) = mpsc::unbounded_channel();
    tokio::spawn(record(versions));
    loop {
        let config = changes.borrow_and_update().clone();
        let _ = tell.send((config.clone(), heptad_proto::time::now()));
        part.set_detail(&config.rules_version);
        router.history.add(&config);
        let audited = async {
            let mut backoff = Backoff::default();
            while audit(&router.bus, &config).await.is_err() {
                backoff.wait().await;
            }
            std::future::pending().await
        };
        tokio::select! {
            _ = changes.changed() => {}
            never = audited => return never,
        }
    }
}

/// Hands each version to the store, in order, however long that is away.
async fn record(mut versions: mpsc::UnboundedReceiver<(Arc<Config>, i64)>) {
    while let Some((config, started_at)) = versions.recv().await {
        let (version, texts) =
            (config.rules_version.clone(), tokio::task::block_in_place(|| config.rule_texts()));
        let version = RuleVersion { version, started_at, texts, ..RuleVersion::default() };
        let mut backoff = Backoff::default();
        while promptly(async { services::rules(&config).await?.record_version(version.clone()).await })
            .await
            .is_err()
        {
            backoff.wait().await;
        }
    }
}

/// Replicas that see a change at the same moment may each record it.
async fn audit(bus: &Bus, config: &Config) -> Result<(), Error> {
    let Versioned { value, revision } = bus.state().get::<String>(AUDITED_KEY).await?;
    if value.as_ref() == Some(&config.rules_version) {
        return Ok(());
    }
    if let Some(before) = value {
        let files = config.files().filter_map(|path| Some((path.metadata().ok()?, path)));
        let last = files.max_by_key(|(file, _)| (file.ctime(), file.ctime_nsec()));
        let saved =
            last.map(|(file, path)| format!("; saved last: {}, owned by uid {}", path.display(), file.uid()));
        let detail = format!("rules {before} became {}{}", config.rules_version, saved.unwrap_or_default());
        let entry =
            AuditEntry { actor: "(configuration)".to_owned(), detail, ..access::entry("changed", "rules") };
        bus.record(entry).await.map_err(|_| Error::Unavailable)?;
    }
    bus.state().swap(AUDITED_KEY, &config.rules_version, revision).await.map(drop)
}
