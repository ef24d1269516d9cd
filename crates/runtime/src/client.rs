//! gRPC connections to running services.
//!
//! Wrap a [`Connection`] in the generated client, and raise its `max_decoding_message_size` to
//! [`crate::MAX_GRPC_BYTES`] where answers hold messages. Connect anew for each piece of work: a
//! service may come back at another address.

use std::time::Duration;

use heptad_config::Config;
use heptad_proto::v1::status_service_client::StatusServiceClient;
use heptad_proto::v1::store_service_client::StoreServiceClient;
use heptad_proto::v1::{StatusRequest, StatusResponse};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

use crate::trace::Trace;
use crate::{MAX_GRPC_BYTES, Service, addresses};

const ANSWER_WITHIN: Duration = Duration::from_secs(5);

pub type Connection = InterceptedService<Channel, Metadata>;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("the {0} is not running; start it with `heptad up`, or set `services.{0}.address`")]
    NotRunning(Service),
    #[error("cannot reach the {service} at {address}")]
    Unreachable { service: Service, address: String, source: tonic::transport::Error },
    #[error("the {service} answered: {}", .status.message())]
    Refused { service: Service, status: Box<Status> },
    #[error("the {0} does not answer")]
    Silent(Service),
}

/// Adds what every call carries.
#[derive(Clone)]
pub struct Metadata;

impl Interceptor for Metadata {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(Ok(value)) = Trace::current().header().map(|header| header.parse()) {
            request.metadata_mut().insert(Trace::HEADER, value);
        }
        Ok(request)
    }
}

/// Connects to any one replica.
pub async fn connect(config: &Config, service: Service) -> Result<Connection, ClientError> {
    let mut failure = ClientError::NotRunning(service);
    for address in addresses_of(config, service) {
        match dial(service, address).await {
            Ok(connection) => return Ok(connection),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Connects to each known replica. The answer is never empty.
pub async fn replicas(config: &Config, service: Service) -> Vec<Result<Connection, ClientError>> {
    let addresses = addresses_of(config, service);
    if addresses.is_empty() {
        return vec![Err(ClientError::NotRunning(service))];
    }
    futures::future::join_all(addresses.into_iter().map(|address| dial(service, address))).await
}

pub async fn store(config: &Config) -> Result<StoreServiceClient<Connection>, ClientError> {
    Ok(StoreServiceClient::new(connect(config, Service::Store).await?)
        .max_decoding_message_size(MAX_GRPC_BYTES))
}

/// Asks each known replica for its status. The answer is never empty.
pub async fn statuses(config: &Config, service: Service) -> Vec<Result<StatusResponse, ClientError>> {
    let ask = async |connection: Result<Connection, ClientError>| {
        let mut client = StatusServiceClient::new(connection?);
        match tokio::time::timeout(ANSWER_WITHIN, client.status(StatusRequest {})).await {
            Ok(Ok(answer)) => Ok(answer.into_inner()),
            Ok(Err(status)) => Err(ClientError::Refused { service, status: Box::new(status) }),
            Err(_) => Err(ClientError::Silent(service)),
        }
    };
    futures::future::join_all(replicas(config, service).await.into_iter().map(ask)).await
}

/// The default port is never tried blindly: another engine on this host may have it.
fn addresses_of(config: &Config, service: Service) -> Vec<String> {
    let endpoint = service.endpoint(config);
    if let Some(address) = &endpoint.address {
        return vec![address.to_string()];
    }
    let mut found = addresses::announced(&config.data_dir, service);
    if found.is_empty() {
        found.extend(endpoint.listen.as_ref().map(ToString::to_string));
    }
    found
}

async fn dial(service: Service, address: String) -> Result<Connection, ClientError> {
    let channel = async {
        Endpoint::from_shared(format!("http://{address}"))?
            .connect_timeout(ANSWER_WITHIN)
            .http2_keep_alive_interval(ANSWER_WITHIN)
            .keep_alive_timeout(ANSWER_WITHIN * 2)
            .connect()
            .await
    };
    match channel.await {
        Ok(channel) => Ok(InterceptedService::new(channel, Metadata)),
        Err(source) => Err(ClientError::Unreachable { service, address, source }),
    }
}
