//! The console has no broker, so it reaches the tokens and the audit trail through other services.

use heptad_access::Registry;
use heptad_client::services::{promptly, shared, shared_at};
use heptad_proto::v1::{AuditEntry, Keyring};
use heptad_runtime::{Process, Service};
use tonic::Status;

/// Makes calls as the console itself, even while serving a person.
pub async fn as_console<T>(work: impl Future<Output = T>) -> T {
    heptad_client::with_credential(None, work).await
}

/// The tokens and the audit trail, through whichever service has them.
pub struct Remote(pub Process);

#[tonic::async_trait]
impl Registry for Remote {
    async fn keyring(&self) -> Result<Keyring, Status> {
        Ok(as_console(shared(&self.0.config())).await?.1)
    }

    async fn record(&self, entry: AuditEntry) -> Result<(), Status> {
        let config = self.0.config();
        let mut keeper = match as_console(shared(&config)).await {
            Ok((shared, _)) => shared,
            // Without NATS, only the store can keep an entry.
            Err(_) => as_console(shared_at(&config, Service::Store)).await?,
        };
        promptly(keeper.record_audit(entry)).await.map(drop)
    }
}
