//! Takes up a changed configuration. A faulty one is reported, and the old one stays.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use heptad_config::{Config, Problem};
use heptad_proto::v1::Component;

use crate::{Causes, Part, Process};

/// Polled, since network shares and Kubernetes volumes send no useful change events.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// A file's inode, size and time of change. Unlike the time of modification, no copy can preserve that.
type Stamp = Option<(u64, u64, i64, i64)>;

pub(crate) async fn follow_config(process: &Process) {
    let at_start = process.config();
    let mut problem: Option<Part> = None;
    let mut is_refused = false;
    // Unknown at first: the files may have changed since they were loaded.
    let mut loaded: Option<Vec<Stamp>> = None;
    let mut previous = Vec::new();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let config = process.config();
        let look = || config.files().map(stamp).collect::<Vec<_>>();
        let stamps = look();
        // An editor may be halfway through saving, so the files must hold still for one look.
        let is_still = std::mem::replace(&mut previous, stamps.clone()) == stamps;
        // A refused change is tried at each look, since the fault may lie in a file that the old one did not name.
        if !is_still || (loaded.as_ref() == Some(&stamps) && !is_refused) {
            continue;
        }
        let changed = tokio::task::block_in_place(|| load(&config));
        if look() != stamps {
            continue;
        }
        is_refused = changed.is_err();
        let trouble = match changed {
            Ok(mut changed) => {
                if loaded.is_some() || changed.rules_version != config.rules_version {
                    tracing::info!("took up the changed configuration, with rules {}", changed.rules_version);
                }
                let is_new = |new: &&Problem| !config.warnings.iter().any(|old| old.cause == new.cause);
                changed.warnings.iter().filter(is_new).for_each(|warning| tracing::warn!("{warning}"));
                let waiting = needs_restart(&at_start, &changed);
                // The running services find each other there.
                changed.data_dir = at_start.data_dir.clone();
                // And they go on trusting each other as they did.
                changed.access.secret.clone_from(&at_start.access.secret);
                changed.services.tls = at_start.services.tls.clone();
                process.replace_config(changed);
                waiting.map(|key| format!("the change to `{key}` takes effect at the next start"))
            }
            Err(cause) => Some(format!("the change is refused, and the old rules stay: {cause}")),
        };
        problem = trouble.map(|trouble| {
            let part = problem
                .take()
                .unwrap_or_else(|| process.report().part(Component::Configuration, config.path.display()));
            part.set_problem(trouble);
            part
        });
        loaded = Some(stamps);
    }
}

fn load(current: &Config) -> Result<Config, String> {
    let changed = Config::load(&current.path).map_err(|error| Causes(&error).to_string())?;
    // An empty file is valid, but it is what a failed save leaves, and it would match no message.
    if changed.is_empty() && !current.is_empty() {
        return Err("the file has no source, link or destination; restart if that is meant".to_owned());
    }
    Ok(changed)
}

fn needs_restart(old: &Config, new: &Config) -> Option<&'static str> {
    let changes = [
        ("data_dir", old.data_dir != new.data_dir),
        ("database_url", old.database_url != new.database_url),
        ("nats_url", old.nats_url != new.nats_url),
        ("access.secret", old.access.secret != new.access.secret),
        ("broker.tls", old.broker.tls != new.broker.tls),
        ("broker.credentials", old.broker.credentials != new.broker.credentials),
        ("console.listen", old.console.listen != new.console.listen),
        ("console.tls", old.console.tls != new.console.tls),
        ("services", old.services != new.services),
    ];
    changes.into_iter().find_map(|(key, has_changed)| has_changed.then_some(key))
}

fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
