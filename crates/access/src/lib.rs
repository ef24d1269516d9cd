//! Who may do what, and the record of who did.
//!
//! There are three credentials: the engine's secret, which services and commands on one host find by
//! themselves; named tokens, each with a role; and console sessions, which stand for one of those two,
//! or for a person who came by single sign-on.
//! Every gRPC call passes `layer`, which denies whatever [`POLICY`] does not list.

mod detail;
mod guard;
pub mod layer;
mod policy;
mod principal;
mod session;

use heptad_proto::v1::{AuditEntry, Keyring};
use ring::rand::{SecureRandom, SystemRandom};
use tonic::Status;
use tonic::service::Routes;

pub use self::guard::Guard;
pub use self::policy::{Need, POLICY, Rule};
pub use self::principal::{Identity, Principal};
pub use self::session::Session;

/// Names the calling service, or else the account at the keyboard. Believed only beside the secret.
pub const SERVICE_HEADER: &str = "heptad-service";
pub const ACCOUNT_HEADER: &str = "heptad-account";

/// An entry of this moment, by nobody known.
pub fn entry(action: &str, operation: &str) -> AuditEntry {
    AuditEntry {
        id: uuid::Uuid::now_v7().to_string(),
        happened_at: heptad_proto::time::now(),
        action: action.to_owned(),
        operation: operation.to_owned(),
        ..AuditEntry::default()
    }
}

/// Where the tokens and the audit trail are kept.
#[tonic::async_trait]
pub trait Registry: Send + Sync {
    async fn keyring(&self) -> Result<Keyring, Status>;

    /// Returns once the entry is durable.
    async fn record(&self, entry: AuditEntry) -> Result<(), Status>;

    /// Adds the gRPC services by which others reach this registry.
    fn add_routes(&self, routes: Routes) -> Routes {
        routes
    }
}

/// 256 random bits, in hex.
pub fn random() -> String {
    let mut bytes = [0; 32];
    SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

/// What is kept of a credential. It is too random to need a salt or a slow hash.
pub fn hash(credential: &str) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, credential.as_bytes()))
}

/// The credential in an `authorization` header.
pub fn bearer(headers: &http::HeaderMap) -> Option<&str> {
    let (scheme, credential) = headers.get(http::header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(credential.trim())
}
