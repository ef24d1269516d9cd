use std::sync::Arc;

use heptad_access::{Guard, Principal, Registry};
use heptad_config::{Address, Config, Feeds};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::secret::{self, SecretError};
use crate::{Report, Service};

/// Where the servers are, be they private or the user's. The URLs may hold passwords.
#[derive(Clone, Default)]
pub struct Servers {
    /// Several, for a cluster, are joined by commas.
    pub nats_url: String,
    /// Only the store needs it.
    pub database_url: String,
}

/// One running replica of a service. Clones are cheap.
#[derive(Clone)]
pub struct Process(Arc<Shared>);

struct Shared {
    service: Service,
    instance: String,
    servers: Servers,
    listen: Option<Address>,
    config: watch::Sender<Arc<Config>>,
    report: Report,
    registry: Mutex<Option<Arc<dyn Registry>>>,
    shutdown: CancellationToken,
}

impl Process {
    /// `listen` overrides the configured gRPC address.
    pub fn new(service: Service, config: Config, servers: Servers, listen: Option<Address>) -> Self {
        let _ = crate::service::CURRENT.set(service);
        Self(Arc::new(Shared {
            service,
            instance: format!("{:08x}", Uuid::new_v4().as_fields().0),
            servers,
            listen,
            config: watch::Sender::new(Arc::new(config)),
            report: Report::default(),
            registry: Mutex::default(),
            shutdown: CancellationToken::new(),
        }))
    }

    pub fn service(&self) -> Service {
        self.0.service
    }

    /// Tells replicas, and restarts, apart.
    pub fn instance(&self) -> &str {
        &self.0.instance
    }

    pub fn servers(&self) -> &Servers {
        &self.0.servers
    }

    /// The newest valid configuration. It follows the file while [`Process::serve`] runs.
    pub fn config(&self) -> Arc<Config> {
        self.0.config.borrow().clone()
    }

    pub fn config_changes(&self) -> watch::Receiver<Arc<Config>> {
        self.0.config.subscribe()
    }

    /// What the caller's rights reach. Only for an RPC that needs a credential.
    pub fn feeds_of<T>(&self, request: &tonic::Request<T>) -> Feeds {
        let caller = request.extensions().get::<Principal>().expect("the access layer names the caller");
        self.config().feeds(caller.feeds())
    }

    pub fn report(&self) -> &Report {
        &self.0.report
    }

    /// Cancelled on SIGTERM or SIGINT. Work in hand is then finished, and none is begun.
    pub fn shutdown(&self) -> &CancellationToken {
        &self.0.shutdown
    }

    /// Must come before [`Process::serve`]. Opening the bus does it.
    pub fn set_registry(&self, registry: impl Registry + 'static) {
        *self.0.registry.lock() = Some(Arc::new(registry));
    }

    pub fn registry(&self) -> Arc<dyn Registry> {
        self.0.registry.lock().clone().expect("a service sets its registry before it serves")
    }

    /// Generates the engine's secret if there is none yet.
    pub fn guard(&self) -> Result<Guard, SecretError> {
        Ok(Guard::new(secret::find_or_generate(&self.config())?.expose(), self.registry()))
    }

    /// The same for all services of one engine. It gives the secret away to nobody.
    pub fn secret_digest(&self) -> Result<String, SecretError> {
        let secret = secret::find_or_generate(&self.config())?;
        Ok(heptad_access::hash(&format!("engine {}", secret.expose())))
    }

    pub(crate) fn listen(&self) -> Option<Address> {
        self.0.listen.clone().or_else(|| self.service().endpoint(&self.config()).listen.clone())
    }

    pub(crate) fn replace_config(&self, config: Config) {
        self.0.config.send_replace(Arc::new(config));
    }
}
