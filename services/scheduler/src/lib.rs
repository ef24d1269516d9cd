//! Delivers queues to their links.
//!
//! Each link has one owner, which runs a [`dispatch`] loop: it reads every queue into a [`buffer`], gives
//! the link's transport to the queue whose turn it is, and has the [`record`] of what happened written.
//! Operators reach any replica through the [`api`], which meets the owners in the broker's shared state.
//! Beside the links, [`jobs`] runs the agents.

mod activity;
mod api;
mod batching;
mod buffer;
mod dispatch;
mod jobs;
mod ownership;
mod queue;
mod record;
mod relay;

use heptad_bus::{Bus, Stream};
use heptad_proto::v1::scheduler_service_server::SchedulerServiceServer;
use heptad_runtime::{Process, ServeError};
use tonic::service::Routes;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Bus(#[from] heptad_bus::Error),
    #[error(transparent)]
    Serve(#[from] ServeError),
}

pub async fn run(process: Process) -> Result<(), Error> {
    let bus = Bus::open(&process).await?;
    tokio::spawn(api::gauges::measure(bus.clone()));
    let jobs = jobs::Jobs::new(bus.clone());
    let routes =
        Routes::new(SchedulerServiceServer::new(api::Api { bus: bus.clone() })).add_service(jobs.service());
    let links = Box::pin(ownership::work_on_links(bus.clone()));
    let work = async {
        tokio::join!(links, jobs.work());
    };
    let backlog = move || {
        let bus = bus.clone();
        async move { bus.entries(Stream::Queued).await.ok() }
    };
    Ok(process.serve(routes, backlog, work).await?)
}
