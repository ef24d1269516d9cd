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
        let at_once =
            |window| Self { most: if link.rate_limit.is_some() { 1 } else { window }, ..singly(window) };
        match (link.kind(), link.kind().writing()) {
            (_, Some(writing)) if writing.messages_per_file > 1 => {
                let file = writing.messages_per_file as usize;
                Self { most: file, least: file, gather: writing.gather.0, ..singly(window.max(file)) }
            }
            (LinkKind::Folder(_) | LinkKind::Sftp(_) | LinkKind::S3(_) | LinkKind::Database(_), _) => {
                at_once(window)
            }
            // The other source drops repeats, so it needs no small window.
            (LinkKind::Source(_), _) => at_once(relay::AT_ONCE),
            (LinkKind::Mllp(_) | LinkKind::Http(_) | LinkKind::Script(_) | LinkKind::Email(_), _) => {
                singly(window)
            }
        }
    }
}
