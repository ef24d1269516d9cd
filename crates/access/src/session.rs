//! A sign-in to the console, as a credential that every service can check by itself.

use std::time::Duration;

use heptad_proto::time::now;
use heptad_proto::v1::Token;
use prost_reflect::prost::Message;
use ring::hmac;

const PREFIX: &str = "hps_";
const SECRET: &str = "secret";
const PERSON: &str = "person-";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    pub id: String,
    pub expires_at: i64,
    pub(crate) opened_by: Credential,
}

/// What a session was opened with, and stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Credential {
    Secret,
    Token { hash: String },
    Person(Token),
}

impl Session {
    pub(crate) fn new(opened_by: Credential, lasting: Duration) -> Self {
        let lasting = i64::try_from(lasting.as_micros()).unwrap_or(i64::MAX);
        Self { id: crate::random(), expires_at: now().saturating_add(lasting), opened_by }
    }

    pub fn sign(&self, key: &hmac::Key) -> String {
        let opened_by = match &self.opened_by {
            Credential::Secret => SECRET,
            Credential::Token { hash } => hash,
            Credential::Person(token) => &format!("{PERSON}{}", hex::encode(token.encode_to_vec())),
        };
        let claims = format!("{PREFIX}{}.{}.{opened_by}", self.id, self.expires_at);
        format!("{claims}.{}", hex::encode(hmac::sign(key, claims.as_bytes())))
    }

    /// `None` unless this engine signed it and it has not run out.
    pub fn verify(credential: &str, key: &hmac::Key) -> Option<Self> {
        let (claims, signature) = credential.rsplit_once('.')?;
        hmac::verify(key, claims.as_bytes(), &hex::decode(signature).ok()?).ok()?;
        let mut claims = claims.strip_prefix(PREFIX)?.split('.');
        let (id, expires_at, token) = (claims.next()?, claims.next()?.parse().ok()?, claims.next()?);
        let opened_by = match token.strip_prefix(PERSON) {
            Some(person) => Credential::Person(Token::decode(&*hex::decode(person).ok()?).ok()?),
            None if token == SECRET => Credential::Secret,
            None => Credential::Token { hash: token.to_owned() },
        };
        (now() < expires_at).then(|| Self { id: id.to_owned(), expires_at, opened_by })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_session_of_this_engine_holds_and_only_for_its_time() {
        let [key, other] = [b"one", b"two"].map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret));
        let session = Session::new(Credential::Token { hash: "hash".to_owned() }, Duration::from_secs(60));
        let signed = session.sign(&key);

        assert_eq!(Session::verify(&signed, &key), Some(session));
        assert_eq!(Session::verify(&signed, &other), None);
        assert_eq!(Session::verify(&signed.replace("hash", ""), &key), None);
        assert_eq!(Session::verify(&Session::new(Credential::Secret, Duration::ZERO).sign(&key), &key), None);
    }
}
