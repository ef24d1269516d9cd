//! Takes up a changed configuration. A faulty one is reported, and the old one stays.

use std::path::Path;
use std::time::{Duration, SystemTime};

use heptad_config::Config;

use crate::{Causes, Process};

/// Polled, since network shares and Kubernetes volumes send no useful change events.
const LOOK_EVERY: Duration = Duration::from_millis(500);

type Stamp = Option<(SystemTime, u64)>;

pub(crate) async fn follow_config(process: &Process) {
    let mut fault = None;
    // Unknown at first: the files may have changed since they were loaded.
    let mut loaded: Option<Vec<Stamp>> = None;
    let mut previous = Vec::new();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let config = process.config();
        let stamps: Vec<Stamp> = config.files().map(stamp).collect();
        // An editor may be halfway through saving, so the files must hold still for one look.
        let still = std::mem::replace(&mut previous, stamps.clone()) == stamps;
        if !still || (loaded.as_ref() == Some(&stamps) && fault.is_none()) {
            continue;
        }
        match tokio::task::block_in_place(|| Config::load(&config.path)) {
            Ok(changed) => {
                if loaded.is_some() {
                    tracing::info!("took up the changed configuration");
                }
                process.replace_config(changed);
                fault = None;
            }
            // Tried again at each look, since the fault may lie in a file that the old one did not name.
            Err(error) => fault
                .get_or_insert_with(|| process.report().part("configuration", config.path.display()))
                .set_problem(format_args!(
                    "the change is refused, and the old rules stay: {}",
                    Causes(&error)
                )),
        }
        loaded = Some(stamps);
    }
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
