//! A sign-in to the console, as a credential that every service can check by itself.

use std::time::Duration;

use heptad_proto::time::now;
use ring::hmac;

const PREFIX: &str = "hps_";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    pub id: String,
    pub expires_at: i64,
    /// The hash of the token that signed in. Empty for the engine's secret.
    pub(super) token: String,
}

impl Session {
    pub(super) fn new(token: String, lasting: Duration) -> Self {
        let lasting = i64::try_from(lasting.as_micros()).unwrap_or(i64::MAX);
        Self { id: super::random(), expires_at: now().saturating_add(lasting), token }
    }

    pub(super) fn sign(&self, key: &hmac::Key) -> String {
        let claims = format!("{PREFIX}{}.{}.{}", self.id, self.expires_at, self.token);
        format!("{claims}.{}", hex::encode(hmac::sign(key, claims.as_bytes())))
    }

    /// `None` unless this engine signed it and it has not run out.
    pub(super) fn verify(credential: &str, key: &hmac::Key) -> Option<Self> {
        let (claims, signature) = credential.rsplit_once('.')?;
        hmac::verify(key, claims.as_bytes(), &hex::decode(signature).ok()?).ok()?;
        let mut claims = claims.strip_prefix(PREFIX)?.split('.');
        let (id, expires_at, token) = (claims.next()?, claims.next()?.parse().ok()?, claims.next()?);
        (now() < expires_at).then(|| Self { id: id.to_owned(), expires_at, token: token.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_session_of_this_engine_holds_and_only_for_its_time() {
        let [key, other] = [b"one", b"two"].map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret));
        let session = Session::new("hash".to_owned(), Duration::from_secs(60));
        let signed = session.sign(&key);

        assert_eq!(Session::verify(&signed, &key), Some(session));
        assert_eq!(Session::verify(&signed, &other), None);
        assert_eq!(Session::verify(&signed.replace("hash", ""), &key), None);
        assert_eq!(Session::verify(&Session::new(String::new(), Duration::ZERO).sign(&key), &key), None);
    }
}
