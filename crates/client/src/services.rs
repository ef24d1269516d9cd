//! Clients of the other services. A service that is not there is an UNAVAILABLE like any other.

use std::time::Duration;

use heptad_config::Config;
use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::audit_service_client::AuditServiceClient;
use heptad_proto::v1::ingest_service_client::IngestServiceClient;
use heptad_proto::v1::job_service_client::JobServiceClient;
use heptad_proto::v1::problem_service_client::ProblemServiceClient;
use heptad_proto::v1::record_service_client::RecordServiceClient;
use heptad_proto::v1::report_service_client::ReportServiceClient;
use heptad_proto::v1::rule_service_client::RuleServiceClient;
use heptad_proto::v1::scheduler_service_client::SchedulerServiceClient;
use heptad_proto::v1::shared_state_service_client::SharedStateServiceClient;
use heptad_proto::v1::store_service_client::StoreServiceClient;
use heptad_proto::v1::verify_service_client::VerifyServiceClient;
use heptad_proto::v1::{Keyring, ReadKeyringRequest};
use heptad_runtime::{Causes, Service};
use tonic::{Response, Status};

use crate::{ClientError, Connection};

/// Longer than the scheduler waits for the store, so that its partial answer still counts.
const ANSWER_WITHIN: Duration = Duration::from_secs(7);

macro_rules! clients {
    ($($name:ident: $client:ident at $service:ident;)*) => {$(
        pub async fn $name(config: &Config) -> Result<$client<Connection>, Status> {
            let connection = crate::connect(config, Service::$service).await.map_err(unavailable)?;
            Ok($client::new(connection).max_decoding_message_size(MAX_GRPC_BYTES))
        }
    )*};
}

clients! {
    ingest: IngestServiceClient at Ingest;
    store: StoreServiceClient at Store;
    problems: ProblemServiceClient at Store;
    audit: AuditServiceClient at Store;
    verify: VerifyServiceClient at Store;
    reports: ReportServiceClient at Store;
    rules: RuleServiceClient at Store;
    records: RecordServiceClient at Store;
    jobs: JobServiceClient at Scheduler;
    scheduler: SchedulerServiceClient at Scheduler;
}

pub fn unavailable(error: ClientError) -> Status {
    Status::unavailable(Causes(&error).to_string())
}

/// For a question whose answer is quick from a service that is well.
pub async fn promptly<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    let answer = tokio::time::timeout(ANSWER_WITHIN, call).await;
    answer.map_err(|_| Status::unavailable("the service does not answer"))?.map(Response::into_inner)
}

/// The first service to show, by reading the keyring, that it is awake and has NATS.
pub async fn shared(config: &Config) -> Result<(SharedStateServiceClient<Connection>, Keyring), Status> {
    let ask = async |service| {
        let mut shared = SharedStateServiceClient::new(crate::connect(config, service).await?);
        let keyring = promptly(shared.read_keyring(ReadKeyringRequest {})).await;
        Ok((shared, keyring.map_err(|status| ClientError::Refused { service, status: Box::new(status) })?))
    };
    crate::first_of(ask).await.map_err(unavailable)
}

pub async fn shared_at(
    config: &Config,
    service: Service,
) -> Result<SharedStateServiceClient<Connection>, Status> {
    crate::connect(config, service).await.map(SharedStateServiceClient::new).map_err(unavailable)
}
