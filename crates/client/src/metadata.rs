//! What every call carries: a credential, who is calling, and the trace.

use heptad_access::{ACCOUNT_HEADER, SERVICE_HEADER};
use heptad_config::{Config, Secret};
use heptad_runtime::Service;
use heptad_runtime::secret;
use heptad_telemetry::trace::Trace;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::{Request, Status};

use super::ClientError;

tokio::task_local! {
    static CREDENTIAL: Option<Secret>;
}

/// Connections that `work` makes show this credential, so the services check and audit its holder.
/// With `None` they show the process's own again.
pub async fn with_credential<T>(credential: Option<Secret>, work: impl Future<Output = T>) -> T {
    CREDENTIAL.scope(credential, work).await
}

#[derive(Clone)]
pub struct Metadata {
    authorization: AsciiMetadataValue,
    caller: Option<(&'static str, AsciiMetadataValue)>,
}

impl Metadata {
    /// A service shows the engine's secret. So does a command, unless it has `HEPTAD_TOKEN`.
    pub(super) fn new(config: &Config) -> Result<Self, ClientError> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let (credential, caller) = match (CREDENTIAL.try_get().ok().flatten(), Service::current()) {
            (Some(credential), _) => (credential, None),
            (None, Some(service)) => (secret::find(config)?, Some((SERVICE_HEADER, service.to_string()))),
            (None, None) => match variable("HEPTAD_TOKEN") {
                Some(token) => (token.into(), None),
                None => {
                    let account = variable("SUDO_USER").or_else(|| variable("USER"));
                    (secret::find(config)?, account.map(|account| (ACCOUNT_HEADER, account)))
                }
            },
        };
        let mut authorization: AsciiMetadataValue =
            format!("Bearer {}", credential.expose().trim()).parse().map_err(|_| ClientError::Token)?;
        authorization.set_sensitive(true);
        Ok(Self { authorization, caller: caller.and_then(|(key, name)| Some((key, name.parse().ok()?))) })
    }
}

impl Interceptor for Metadata {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let metadata = request.metadata_mut();
        metadata.insert("authorization", self.authorization.clone());
        if let Some((key, name)) = &self.caller {
            metadata.insert(*key, name.clone());
        }
        if let Some(Ok(value)) = Trace::current().header().map(|header| header.parse()) {
            metadata.insert(Trace::HEADER, value);
        }
        Ok(request)
    }
}
