//! What all web requests share: where they may go, and how they sign in.

use std::time::Duration;

use heptad_config::{Auth, Tls};
use heptad_runtime::Causes;
use heptad_tls::TlsError;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode, redirect};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::form_urlencoded;

const MAX_GRANT_BYTES: usize = 1 << 20;

/// Requests go to the configured address alone: through no proxy, and after no redirect.
pub fn client(tls: &Tls) -> Result<ClientBuilder, TlsError> {
    Ok(Client::builder()
        .user_agent(concat!("heptad/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(heptad_tls::client(tls)?)
        .no_proxy()
        .redirect(redirect::Policy::none()))
}

/// An answer's body. If it is longer than `limit`, so is the result, and the rest is left unread.
pub async fn read_body(response: &mut Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Signs the requests to one service, and keeps its OAuth token.
pub struct Credentials {
    auth: Option<Auth>,
    token: Mutex<Option<Token>>,
}

struct Token {
    text: String,
    renew_at: Option<Instant>,
}

#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("cannot reach `token_url`: {0}")]
    Unreachable(String),
    #[error("`token_url` answered {0}")]
    Refused(StatusCode),
    #[error("the answer of `token_url` has no `access_token`")]
    NoToken,
}

impl SignInError {
    /// Whether it may pass by itself.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            Self::Refused(status) => status.is_server_error() || matches!(status.as_u16(), 408 | 429),
            Self::NoToken => false,
        }
    }
}

impl Credentials {
    pub fn new(auth: Option<&Auth>) -> Self {
        Self { auth: auth.cloned(), token: Mutex::default() }
    }

    /// Sends the request signed. After a 401 it sends it once more with a new token, as the old one may have been revoked.
    pub async fn send(&self, request: RequestBuilder) -> Result<reqwest::Result<Response>, SignInError> {
        let again = matches!(self.auth, Some(Auth::Oauth { .. })).then(|| request.try_clone()).flatten();
        match (self.sign(request).await?.send().await, again) {
            (Ok(response), Some(again)) if response.status() == StatusCode::UNAUTHORIZED => {
                *self.token.lock().await = None;
                Ok(self.sign(again).await?.send().await)
            }
            (answer, _) => Ok(answer),
        }
    }

    async fn sign(&self, request: RequestBuilder) -> Result<RequestBuilder, SignInError> {
        Ok(match &self.auth {
            None => request,
            Some(Auth::Bearer(token)) => request.bearer_auth(token.expose().trim()),
            Some(Auth::Basic { user, password }) => request.basic_auth(user, Some(password.expose())),
            Some(Auth::Oauth { token_url, client_id, client_secret, scope }) => {
                let (client, request) = request.build_split();
                let request = RequestBuilder::from_parts(client.clone(), request.map_err(unreachable)?);
                let mut kept = self.token.lock().await;
                let token =
                    match kept.take().filter(|token| token.renew_at.is_none_or(|at| Instant::now() < at)) {
                        Some(token) => token,
                        None => {
                            let ask = client
                                .post(token_url)
                                .basic_auth(client_id, Some(client_secret.expose().trim()));
                            Token::fetch(ask, scope.as_deref()).await?
                        }
                    };
                request.bearer_auth(&kept.insert(token).text)
            }
        })
    }
}

impl Token {
    async fn fetch(ask: RequestBuilder, scope: Option<&str>) -> Result<Self, SignInError> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
            /// Some servers give this number as text.
            #[serde(default)]
            expires_in: serde_json::Value,
        }

        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .extend_pairs(scope.map(|scope| ("scope", scope)))
            .finish();
        let (asked_at, ask) =
            (Instant::now(), ask.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form));
        let mut response = ask.send().await.map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(SignInError::Refused(response.status()));
        }
        let body = read_body(&mut response, MAX_GRANT_BYTES).await.map_err(unreachable)?;
        let Grant { access_token, expires_in } =
            serde_json::from_slice(&body).map_err(|_| SignInError::NoToken)?;
        let life = expires_in.as_u64().or_else(|| expires_in.as_str()?.parse().ok()).map(Duration::from_secs);
        Ok(Self { text: access_token, renew_at: life.and_then(|life| asked_at.checked_add(life / 10 * 9)) })
    }
}

fn unreachable(error: reqwest::Error) -> SignInError {
    SignInError::Unreachable(Causes(&error.without_url()).to_string())
}
