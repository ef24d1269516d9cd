//! The sources and links of each outside system, a folder for each.
//!
//! A link implements [`link::Transport`]. A source that is polled implements [`polled::PolledSource`], and one that
//! listens hands what it reads to an [`Intake`]. Queues, ownership, receipts and recovery are the services' work.

pub mod activity;
mod folder;
mod http;
pub mod link;
mod mllp;
pub mod polled;
pub mod script;
pub mod source;

use std::sync::Arc;

use futures::future::BoxFuture;
use heptad_bus::Bus;
use heptad_config::links::{Link, LinkKind};
use heptad_config::sources::SourceKind;
use tokio_util::sync::CancellationToken;

use crate::link::Transport;
use crate::polled::PolledSource;
use crate::source::{Intake, Source};

/// One of the link's connections. It connects when it is first used.
pub fn transport(bus: &Bus, name: &str, link: &Link) -> Box<dyn Transport> {
    match link.kind() {
        LinkKind::Mllp(settings) => Box::new(mllp::link::Mllp::new(settings, link.on_ack)),
        LinkKind::Folder(settings) => Box::new(folder::link::Folder::new(bus, name, settings)),
        LinkKind::Http(settings) => Box::new(http::link::Http::new(settings, link.on_ack)),
        LinkKind::Script(_) => Box::new(script::link::ScriptLink::new(bus, name)),
    }
}

/// For a source that one replica at a time polls. Making it touches nothing.
pub fn poller(bus: &Bus, source: &Source) -> Option<Box<dyn PolledSource>> {
    match source.settings.kind().filter(|_| source.settings.enabled)? {
        SourceKind::Timer(settings) => Some(Box::new(script::timer::Timer::new(bus, &source.name, settings))),
        SourceKind::Folder(settings) => Some(Box::new(folder::source::Folder::new(bus, settings))),
        SourceKind::Mllp(_) => None,
    }
}

/// For a source on which every replica listens. It ends after `stop`, once the answers that are due are out.
pub fn listener(
    intake: Arc<dyn Intake>,
    source: &Source,
    stop: CancellationToken,
) -> Option<BoxFuture<'static, ()>> {
    match source.settings.kind().filter(|_| source.settings.enabled)? {
        SourceKind::Mllp(settings) => {
            Some(Box::pin(mllp::source::Listener::new(intake, source.clone(), settings.clone(), stop).run()))
        }
        SourceKind::Folder(_) | SourceKind::Timer(_) => None,
    }
}
