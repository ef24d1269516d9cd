use crate::Stream;

type Source = Box<dyn std::error::Error + Send + Sync>;

/// Every failure but the first four may pass. After a failed write, it is unknown whether it took effect.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`nats_url` is not valid")]
    Url(#[source] Source),
    #[error("cannot use `broker.tls`")]
    Tls(#[from] heptad_tls::TlsError),
    #[error("cannot use `broker.credentials`")]
    Credentials(#[source] std::io::Error),
    #[error(transparent)]
    Secret(#[from] heptad_runtime::secret::SecretError),
    #[error(
        "it belongs to an engine with another database or secret; give each engine its own NATS or account, \
         or stop the other and set `broker.adopt: true`"
    )]
    Foreign,
    #[error("NATS refuses to give entries: {0}")]
    PullRefused(String),
    #[error("NATS is not connected")]
    Unavailable,
    #[error("the {0} stream is full; it drains as its reader works, or raise `broker.max_bytes`")]
    Full(Stream),
    #[error("another process changed {0} first")]
    Conflict(String),
    #[error("reading was interrupted, and starts again")]
    Interrupted,
    #[error("NATS failed to {operation}")]
    Nats { operation: &'static str, source: Source },
}

pub(crate) trait Doing<T> {
    /// Names the operation, as in "NATS failed to …".
    fn doing(self, operation: &'static str) -> Result<T, Error>;
}

impl<T, E: Into<Source>> Doing<T> for Result<T, E> {
    fn doing(self, operation: &'static str) -> Result<T, Error> {
        self.map_err(|source| Error::Nats { operation, source: source.into() })
    }
}
