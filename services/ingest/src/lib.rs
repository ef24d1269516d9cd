//! Takes messages from every kind of source and from gRPC calls, and publishes them to RECEIVED.
//!
//! A file leaves its folder, and a sender gets its answer, only once the broker has the messages on disk.

mod grpc;
mod hand_over;
mod lanes;
mod listening;
mod partitioning;
mod pauses;
mod polling;

use std::sync::Arc;

use heptad_bus::Bus;
use heptad_connectors::activity::Activities;
use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::ingest_service_server::IngestServiceServer;
use heptad_runtime::Process;
use tonic::service::Routes;

use crate::lanes::Lanes;
use crate::partitioning::Partitioning;
use crate::pauses::Pauses;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Bus(#[from] heptad_bus::Error),
    #[error(transparent)]
    Serve(#[from] heptad_runtime::ServeError),
}

/// What the three ways in share.
struct Ingest {
    bus: Bus,
    lanes: Lanes,
    pauses: Pauses,
    partitioning: Partitioning,
    activities: Activities,
    started: std::time::Instant,
}

pub async fn run(process: Process) -> Result<(), Error> {
    let bus = Bus::open(&process).await?;
    let ingest = Arc::new(Ingest {
        lanes: Lanes::new(&bus),
        pauses: Pauses::follow(&bus),
        partitioning: Partitioning::new(&bus),
        activities: Activities::default(),
        started: std::time::Instant::now(),
        bus,
    });
    let service =
        IngestServiceServer::new(grpc::Api(ingest.clone())).max_decoding_message_size(MAX_GRPC_BYTES);
    let work = async {
        tokio::join!(polling::poll_all(&ingest), listening::listen_all(&ingest));
        ingest.lanes.settled().await;
    };
    let counted = ingest.clone();
    let backlog = move || {
        let ingest = counted.clone();
        async move { Some(polling::backlog(&ingest).await? + ingest.lanes.senders_waiting()) }
    };
    Ok(process.serve(Routes::new(service), backlog, work).await?)
}
