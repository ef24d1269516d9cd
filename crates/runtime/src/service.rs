use std::fmt;

use heptad_config::Config;
use heptad_config::services::Endpoint;

pub(crate) static CURRENT: std::sync::OnceLock<Service> = std::sync::OnceLock::new();

/// The services that serve gRPC, in the order in which a message meets them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    Ingest,
    Store,
    Router,
    Scheduler,
    /// No message passes through it.
    Console,
}

impl Service {
    /// The four that move messages.
    pub const ALL: [Self; 4] = [Self::Ingest, Self::Store, Self::Router, Self::Scheduler];

    /// The one that this process is, if any.
    pub fn current() -> Option<Self> {
        CURRENT.get().copied()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ingest => "ingest",
            Self::Store => "store",
            Self::Router => "router",
            Self::Scheduler => "scheduler",
            Self::Console => "console",
        }
    }

    pub fn default_port(self) -> u16 {
        match self {
            Self::Ingest => 8471,
            Self::Store => 8472,
            Self::Router => 8473,
            Self::Scheduler => 8474,
            Self::Console => 8475,
        }
    }

    pub fn endpoint(self, config: &Config) -> &Endpoint {
        match self {
            Self::Ingest => &config.services.ingest,
            Self::Store => &config.services.store,
            Self::Router => &config.services.router,
            Self::Scheduler => &config.services.scheduler,
            Self::Console => &config.services.console,
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
