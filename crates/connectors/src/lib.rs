//! The sources and links of each outside system, a folder for each.
//!
//! A link implements [`link::Transport`]. A source that is polled implements [`polled::PolledSource`], and one that
//! listens hands what it reads to an [`Intake`]. Queues, ownership, receipts and recovery are the services' work.
//! A place that holds files implements less still: one trait, from which `files` makes both its source and its link.

pub mod activity;
mod answers;
pub mod connection_test;
mod database;
mod email;
pub mod files;
mod folder;
mod http;
pub mod link;
mod mllp;
pub mod onward;
pub mod polled;
mod reception;
pub mod reply;
mod s3;
pub mod screening;
pub mod script;
mod sftp;
mod socket;
pub mod source;

use std::sync::Arc;

use futures::future::BoxFuture;
use heptad_bus::Bus;
use heptad_config::links::{Link, LinkKind};
use heptad_config::sources::SourceKind;
use heptad_runtime::Part;
use tokio_util::sync::CancellationToken;

use crate::answers::Answering;
use crate::files::link::FileLink;
use crate::files::source::FileSource;
use crate::folder::store::LocalFolder;
use crate::link::Transport;
use crate::polled::PolledSource;
use crate::s3::Bucket;
use crate::sftp::Sftp;
use crate::source::{Intake, Source};

/// The link's connections. Each connects when it is first used.
pub fn transports(bus: &Bus, name: &str, link: &Link) -> Vec<Box<dyn Transport>> {
    let data_dir = &bus.process().config().data_dir;
    let connect = |_| -> Box<dyn Transport> {
        match link.kind() {
            LinkKind::Mllp(settings) => Box::new(mllp::link::Mllp::new(settings, link.on_ack)),
            LinkKind::Http(settings) => Box::new(http::link::Http::new(bus, settings, link.on_ack)),
            LinkKind::Script(_) => Box::new(script::link::ScriptLink::new(bus, name)),
            LinkKind::Folder(to) => Box::new(FileLink::new(
                bus,
                name,
                link.kind().address(),
                LocalFolder::new(&to.path, data_dir),
                to.writing(),
            )),
            LinkKind::Sftp(to) => Box::new(FileLink::new(
                bus,
                name,
                link.kind().address(),
                Sftp::new(to.server()),
                to.writing(),
            )),
            LinkKind::S3(to) => Box::new(FileLink::new(
                bus,
                name,
                link.kind().address(),
                Bucket::new(to.server()),
                to.writing(),
            )),
            LinkKind::Database(settings) => Box::new(database::link::Statements::new(settings)),
            LinkKind::Email(settings) => Box::new(email::Mail::new(settings)),
            LinkKind::Source(source) => Box::new(onward::Onward::new(bus, source)),
        }
    };
    Answering::around(bus, name, link, (0..link.connections()).map(connect))
}

/// For a source that one replica at a time polls. Making it touches nothing.
pub fn poller(bus: &Bus, source: &Source) -> Option<Box<dyn PolledSource>> {
    let place = source.settings.place();
    Some(match source.settings.kind().filter(|_| source.settings.enabled)? {
        SourceKind::Timer(settings) => Box::new(script::timer::Timer::new(bus, &source.name, settings)),
        SourceKind::Folder(from) if from.leave => {
            let folder = LocalFolder::new(&from.path, &bus.process().config().data_dir);
            Box::new(FileSource::new(bus, &place, folder, from.reading(), None))
        }
        SourceKind::Folder(settings) => Box::new(folder::source::Folder::new(bus, settings)),
        SourceKind::Sftp(from) => {
            let archive = from.archive.as_ref().map(|archive| sftp::within(&from.path, archive));
            Box::new(FileSource::new(bus, &place, Sftp::new(from.server()), from.reading(), archive))
        }
        SourceKind::S3(from) => {
            let archive = from.archive.as_ref().map(|archive| s3::within(&from.prefix, archive));
            Box::new(FileSource::new(bus, &place, Bucket::new(from.server()), from.reading(), archive))
        }
        SourceKind::Database(settings) => Box::new(database::source::Rows::new(bus, source, settings)),
        SourceKind::Mllp(_) | SourceKind::Http(_) => return None,
    })
}

/// For a source whose senders wait for an answer. It ends after `stop`, once the answers that are due are out.
///
/// Every replica runs one that listens, and only one replica one that dials.
pub fn listener(
    intake: Arc<dyn Intake>,
    source: &Source,
    part: impl FnOnce() -> Part,
    stop: CancellationToken,
) -> Option<BoxFuture<'static, ()>> {
    Some(match source.settings.kind().filter(|_| source.settings.enabled)? {
        SourceKind::Mllp(settings) => Box::pin(
            mllp::source::Listener::new(intake, source.clone(), settings.clone(), part(), stop).run(),
        ),
        SourceKind::Http(settings) => {
            Box::pin(http::source::serve(intake, source.clone(), settings.clone(), part(), stop))
        }
        SourceKind::Folder(_)
        | SourceKind::Timer(_)
        | SourceKind::Sftp(_)
        | SourceKind::S3(_)
        | SourceKind::Database(_) => {
            return None;
        }
    })
}
