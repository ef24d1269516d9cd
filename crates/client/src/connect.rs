//! gRPC connections to running services.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use heptad_config::{Address, Config, Tls};
use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::status_service_client::StatusServiceClient;
use heptad_proto::v1::store_service_client::StoreServiceClient;
use heptad_proto::v1::{StatusRequest, StatusResponse};
use heptad_runtime::secret::SecretError;
use heptad_runtime::{Service, addresses};
use heptad_tls as tls;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tonic::Status;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};

use crate::Metadata;

const ANSWER_WITHIN: Duration = Duration::from_secs(5);

pub type Connection = InterceptedService<Channel, Metadata>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("the {0} is not running; start it with `heptad up`, or set `services.{0}.address`")]
    NotRunning(Service),
    #[error("cannot reach the {service} at {address}")]
    Unreachable { service: Service, address: String, source: Cause },
    #[error("the {service} answered: {}", .status.message())]
    Refused { service: Service, status: Box<Status> },
    #[error("the {0} does not answer")]
    Silent(Service),
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("HEPTAD_TOKEN holds characters that no token has")]
    Token,
}

/// Connects to any one replica.
pub async fn connect(config: &Config, service: Service) -> Result<Connection, ClientError> {
    Ok(InterceptedService::new(channel(config, service).await?, Metadata::new(config)?))
}

/// The same without a credential, for a caller that brings its own.
pub async fn channel(config: &Config, service: Service) -> Result<Channel, ClientError> {
    let mut failure = ClientError::NotRunning(service);
    for address in addresses_of(config, service) {
        match dial(config, service, address).await {
            Ok(channel) => return Ok(channel),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Connects to whichever service is there, for what all of them serve.
pub async fn any(config: &Config) -> Result<Connection, ClientError> {
    first_of(|service| connect(config, service)).await
}

/// Asks the four services at once, and gives the first good answer.
pub async fn first_of<T, F>(ask: impl FnMut(Service) -> F) -> Result<T, ClientError>
where
    F: Future<Output = Result<T, ClientError>>,
{
    let mut attempts = FuturesUnordered::from_iter(Service::ALL.map(ask));
    let mut failure = ClientError::NotRunning(Service::Store);
    while let Some(attempt) = attempts.next().await {
        match attempt {
            Ok(answer) => return Ok(answer),
            // That one service is absent must not hide why another could not be used.
            Err(ClientError::NotRunning(_)) => {}
            Err(error @ (ClientError::Secret(_) | ClientError::Token)) => return Err(error),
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
    let connect = async |address| {
        Ok(InterceptedService::new(dial(config, service, address).await?, Metadata::new(config)?))
    };
    futures::future::join_all(addresses.into_iter().map(connect)).await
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

async fn dial(config: &Config, service: Service, address: String) -> Result<Channel, ClientError> {
    open(config, &address).await.map_err(|source| ClientError::Unreachable { service, address, source })
}

async fn open(config: &Config, address: &str) -> Result<Channel, Cause> {
    // The scheme stays http under TLS too, since the connector below has shaken hands already.
    let endpoint = Endpoint::from_shared(format!("http://{address}"))?
        .connect_timeout(ANSWER_WITHIN)
        .http2_keep_alive_interval(ANSWER_WITHIN)
        .keep_alive_timeout(ANSWER_WITHIN * 2);
    let Some(files) = &config.services.tls else { return Ok(endpoint.connect().await?) };

    let mut trust = tls::client(&Tls { ca: files.ca.clone(), ..Tls::default() })?;
    trust.alpn_protocols = vec![b"h2".to_vec()];
    let address: Address = address.parse()?;
    let name =
        ServerName::try_from(config.services.server_name.as_deref().unwrap_or(address.host()).to_owned())?;
    let connector = TlsConnector::from(Arc::new(trust));
    let connect = tower::service_fn(move |_: http::Uri| {
        let (connector, name, address) = (connector.clone(), name.clone(), address.clone());
        async move {
            let stream = TcpStream::connect(address.as_str()).await?;
            stream.set_nodelay(true)?;
            connector.connect(name, stream).await.map(TokioIo::new)
        }
    });
    Ok(endpoint.connect_with_connector(connect).await?)
}
