//! Tells whose a credential is.

use std::sync::Arc;
use std::time::Duration;

use heptad_proto::time::now;
use heptad_proto::v1::{AuditEntry, Keyring, Token};
use parking_lot::Mutex;
use ring::hmac;
use tonic::Status;

use crate::session::Credential;
use crate::{Identity, Principal, Registry, Session, hash};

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
    pub fn new(secret: &str, registry: Arc<dyn Registry>) -> Self {
        Self {
            secret_hash: hash(secret),
            key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
            registry,
            last_keyring: Mutex::default(),
        }
    }

    pub fn registry(&self) -> &dyn Registry {
        &*self.registry
    }

    /// Hashes are compared, so the time that this takes says nothing of the secret.
    fn classify(&self, credential: &str) -> Credential {
        match hash(credential) {
            hash if hash == self.secret_hash => Credential::Secret,
            hash => Credential::Token { hash },
        }
    }

    pub async fn identify(&self, credential: &str) -> Result<Principal, Status> {
        let session = Session::verify(credential, &self.key);
        let has_ended = |keyring: &Keyring| {
            session.iter().any(|session| keyring.ended_sessions.contains_key(&session.id))
        };
        let identity =
            match session.as_ref().map_or_else(|| self.classify(credential), |it| it.opened_by.clone()) {
                // Without a keyring the session holds: whoever has the secret can then see that all else is down.
                Credential::Secret
                    if session.is_some() && self.keyring().await.is_ok_and(|it| has_ended(&it)) =>
                {
                    return Err(unknown());
                }
                Credential::Secret => Identity::SecretHolder { account: None },
                Credential::Person(token) if !has_ended(&*self.keyring().await?) => Identity::Named(token),
                Credential::Person(_) => return Err(unknown()),
                Credential::Token { hash } => {
                    let keyring = self.keyring().await?;
                    let token = keyring
                        .tokens
                        .get(&hash)
                        .filter(|token| token.expires_at == 0 || token.expires_at > now());
                    let token = token.filter(|_| !has_ended(&keyring)).ok_or_else(unknown)?;
                    Identity::Named(token.clone())
                }
            };
        Ok(Principal { identity, session })
    }

    /// Takes nothing but a session, so that a cookie is no way to try tokens.
    pub async fn identify_session(&self, credential: &str) -> Result<Principal, Status> {
        Session::verify(credential, &self.key).ok_or_else(unknown)?;
        self.identify(credential).await
    }

    /// A session that stands for a credential which [`Guard::identify`] has accepted, and is no session.
    pub fn open_session(&self, credential: &str, lasting: Duration) -> String {
        Session::new(self.classify(credential), lasting).sign(&self.key)
    }

    /// A session for someone whom the identity provider has vouched for. It carries their rights until it ends.
    pub fn open_session_for(&self, person: Token, lasting: Duration) -> String {
        Session::new(Credential::Person(person), lasting).sign(&self.key)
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
    pub async fn stay_current(&self) {
        loop {
            let _ = self.keyring().await;
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }
}
