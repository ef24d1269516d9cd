//! `heptad jobs` and `heptad records`: the agents, and what they keep.

mod chart;
mod doubts;
pub mod jobs;
pub mod records;

use anyhow::{Result, anyhow};
use heptad_client::{self as client, Connection};
use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::record_service_client::RecordServiceClient;
use heptad_runtime::Service;

use crate::invocation::Invocation;

async fn store(invocation: &Invocation) -> Result<RecordServiceClient<Connection>> {
    let connection = client::connect(&invocation.addresses()?, Service::Store).await?;
    Ok(RecordServiceClient::new(connection).max_decoding_message_size(MAX_GRPC_BYTES))
}

fn answered<T>(answer: Result<tonic::Response<T>, tonic::Status>) -> Result<T> {
    answer.map(tonic::Response::into_inner).map_err(|status| anyhow!("{}", status.message()))
}

/// On this machine's clock, or nothing for never.
fn local_time(micros: i64) -> String {
    let time = heptad_proto::time::timestamp(micros)
        .map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    time.map(|time| time.strftime("%Y-%m-%d %H:%M:%S %Z").to_string()).unwrap_or_default()
}
