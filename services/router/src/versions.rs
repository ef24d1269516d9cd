//! Follows the configuration: shows and audits the rules' version, and remembers the rules of removed sources.

use std::collections::HashMap;
use std::convert::Infallible;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use heptad_access::{self as access, Registry};
use heptad_bus::{Bus, Error, Versioned};
use heptad_config::Config;
use heptad_proto::v1::AuditEntry;
use heptad_proto::v1::Component;
use heptad_runtime::Backoff;
use parking_lot::Mutex;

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
    loop {
        let config = changes.borrow_and_update().clone();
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
