//! How many copies a link is given at a time.

use std::time::Duration;

use heptad_config::links::{Link, LinkKind};

use crate::relay;

/// How a link's batches are cut.
#[derive(Debug, Clone, Copy)]
pub struct Batching {
    /// How many copies of a queue may be sent before they are recorded.
    pub window: usize,
    pub most: usize,
    /// A smaller batch waits for more copies, for as long as `gather`.
    pub least: usize,
    pub gather: Duration,
    /// The link has left the configuration, so its queues go nowhere unless an operator moves them.
    pub moves: bool,
}

impl Batching {
    pub fn of(link: Option<&Link>) -> Self {
        let singly = |window| Self { window, most: 1, least: 1, gather: Duration::ZERO, moves: false };
        let Some(link) = link else {
            return Self { most: relay::AT_ONCE, moves: true, ..singly(relay::AT_ONCE) };
        };
        let window = link.max_repeats as usize;
        match link.kind() {
            LinkKind::Folder(folder) if folder.messages_per_file > 1 => {
                let file = folder.messages_per_file as usize;
                Self { most: file, least: file, gather: folder.gather.0, ..singly(window.max(file)) }
            }
            LinkKind::Folder(folder) if link.rate_limit.is_none() && folder.name.is_none() => {
                Self { most: window, ..singly(window) }
            }
            LinkKind::Folder(_) | LinkKind::Mllp(_) | LinkKind::Http(_) | LinkKind::Script(_) => {
                singly(window)
            }
        }
    }
}
