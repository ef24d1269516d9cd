//! Tells whose a credential is.

use std::sync::Arc;
use std::time::Duration;

use heptad_config::Secret;
use heptad_proto::time::now;
use heptad_proto::v1::{AuditEntry, Keyring, Role};
use parking_lot::Mutex;
use ring::hmac;
use tonic::Status;

use super::{Caller, Registry, Session, hash};

/// Not a possible name of a token.
const SECRET_HOLDER: &str = "(secret)";

fn unknown() -> Status {
    Status::unauthenticated("the credential is wrong, revoked or expired")
}

pub struct Guard {
    secret_hash: String,
    key: hmac::Key,
    registry: Arc<dyn Registry>,
    last_keyring: Mutex<Option<Arc<Keyring>>>,
}

impl Guard {
    pub(crate) fn new(secret: &Secret, registry: Arc<dyn Registry>) -> Self {
        Self {
            secret_hash: hash(secret.expose()),
            key: hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes()),
            registry,
            last_keyring: Mutex::default(),
        }
    }

    pub fn registry(&self) -> &dyn Registry {
        &*self.registry
    }

    /// Hashes are compared, so the time that this takes says nothing of the secret.
    pub(super) fn is_secret(&self, credential: &str) -> bool {
        hash(credential) == self.secret_hash
    }

    pub async fn identify(&self, credential: &str) -> Result<Caller, Status> {
        let session = Session::verify(credential, &self.key);
        let token_hash = session.as_ref().map_or_else(|| hash(credential), |session| session.token.clone());
        let admin = Caller { name: SECRET_HOLDER.to_owned(), role: Role::Admin, is_service: false, session };
        if token_hash == self.secret_hash {
            return Ok(admin);
        }
        let keyring = match self.keyring().await {
            // Whoever has the secret can see that everything else is down.
            Err(_) if token_hash.is_empty() => return Ok(admin),
            keyring => keyring?,
        };
        if admin.session.as_ref().is_some_and(|session| keyring.ended_sessions.contains_key(&session.id)) {
            return Err(unknown());
        }
        if token_hash.is_empty() {
            return Ok(admin);
        }
        let token = keyring.tokens.get(&token_hash).ok_or_else(unknown)?;
        if token.expires_at != 0 && token.expires_at <= now() {
            return Err(unknown());
        }
        Ok(Caller { name: token.name.clone(), role: token.role(), ..admin })
    }

    /// Takes nothing but a session, so that a cookie is no way to try tokens.
    pub async fn identify_session(&self, credential: &str) -> Result<Caller, Status> {
        Session::verify(credential, &self.key).ok_or_else(unknown)?;
        self.identify(credential).await
    }

    /// A session that stands for a credential which [`Guard::identify`] has accepted, and is no session.
    pub fn open_session(&self, credential: &str, lasting: Duration) -> String {
        let token = if self.is_secret(credential) { String::new() } else { hash(credential) };
        Session::new(token, lasting).sign(&self.key)
    }

    /// What cannot be recorded must not be done.
    pub async fn audit(&self, entry: AuditEntry) -> Result<(), Status> {
        self.registry.record(entry).await.map_err(|status| {
            Status::unavailable(format!("the audit trail cannot be written: {}", status.message()))
        })
    }

    /// Read anew for each call, so that revoking takes effect at once. While NATS is away nobody can
    /// revoke, and the last one seen holds.
    async fn keyring(&self) -> Result<Arc<Keyring>, Status> {
        match self.registry.keyring().await {
            Ok(keyring) => Ok(self.last_keyring.lock().insert(Arc::new(keyring)).clone()),
            Err(status) => self.last_keyring.lock().clone().ok_or_else(|| {
                Status::unavailable(format!("tokens cannot be checked just now: {}", status.message()))
            }),
        }
    }

    /// Keeps a recent keyring at hand for an outage.
    pub(crate) async fn stay_current(&self) {
        loop {
            let _ = self.keyring().await;
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }
}
