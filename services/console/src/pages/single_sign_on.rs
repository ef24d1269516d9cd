//! Signing in at an OpenID Connect provider, by the authorization code flow with PKCE.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{ConnectInfo, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use heptad_access::{Identity, Principal};
use heptad_config::Config;
use heptad_config::access::{Grant, Oidc};
use heptad_proto::v1::{AuditEntry, Role, Token};
use heptad_runtime::Causes;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
    UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sign_in;
use crate::Console;
use crate::web::{Failure, Reply};

pub const RETURN_PATH: &str = "/sign-in/sso/done";

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type IdToken = openidconnect::IdToken<
    OtherClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(HashMap<String, Value>);

impl AdditionalClaims for OtherClaims {}

/// Waits in the browser's cookie, so that any replica can finish what another began.
#[derive(Serialize, Deserialize)]
struct Pending {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    next: String,
    code: String,
    state: String,
    error: String,
}

pub(crate) async fn leave_for_provider(
    State(console): State<Arc<Console>>,
    Query(Parameters { next, .. }): Query<Parameters>,
) -> Reply {
    let config = console.process.config();
    let Provider { settings, client, .. } = Provider::discover(&console, &config).await?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let scopes = settings.scopes.clone().unwrap_or_else(|| ["profile", "email"].map(String::from).into());
    let request = client.authorize_url(
        CoreAuthenticationFlow::AuthorizationCode,
        CsrfToken::new_random,
        Nonce::new_random,
    );
    let (url, state, nonce) =
        request.add_scopes(scopes.into_iter().map(Scope::new)).set_pkce_challenge(challenge).url();
    let pending = serde_json::to_string(&Pending { state, nonce, verifier, next }).expect("it is plain data");
    let mut response = Redirect::to(url.as_str()).into_response();
    console.site.sign_on.set(&mut response, Some(&pending), &config);
    Ok(response)
}

pub(crate) async fn come_back(
    State(console): State<Arc<Console>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Query(Parameters { code, state, error, .. }): Query<Parameters>,
) -> Reply {
    let pending =
        console.site.sign_on.read(&headers).and_then(|json| serde_json::from_str::<Pending>(&json).ok());
    let pending =
        pending.filter(|pending| heptad_access::hash(pending.state.secret()) == heptad_access::hash(&state));
    let Pending { nonce, verifier, next, .. } =
        pending.ok_or_else(|| refused("This sign-in was not begun in this browser. Sign in again."))?;
    if !error.is_empty() {
        return Err(refused(format!("The identity provider did not sign you in: {error:.100}")));
    }
    let config = console.process.config();
    let provider = Provider::discover(&console, &config).await?;
    let (name, groups) = provider.person(code, verifier, &nonce).await?;
    let person = Token { name, ..rights(provider.settings, &groups) };

    let caller = Principal { identity: Identity::Named(person.clone()), session: None };
    let denied = person.role() == Role::Unspecified;
    let entry = caller.did("signed in", RETURN_PATH, format!("groups={groups:?}"));
    let _ = console.guard.audit(AuditEntry { peer: peer.ip().to_string(), denied, ..entry }).await;
    if denied {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            format!("{} is in no group that has a role here.", person.name),
        ));
    }
    let mut response =
        sign_in::welcome(&console, &console.guard.open_session_for(person, config.console.session.0), &next);
    console.site.sign_on.set(&mut response, None, &config);
    Ok(response)
}

/// The highest role of these groups, over the feeds of those that give it.
fn rights(settings: &Oidc, groups: &[String]) -> Token {
    let granted = Vec::from_iter(groups.iter().filter_map(|group| settings.roles.get(group)));
    let role_of = |Grant(rights): &Grant| Role::from_word(&rights.role).unwrap_or_default();
    let role = granted.iter().map(|grant| role_of(grant)).max_by_key(|role| role.rank()).unwrap_or_default();
    let highest = granted.iter().filter(|grant| role_of(grant) == role).map(|Grant(rights)| &rights.feeds);
    let feeds =
        if highest.clone().any(Vec::is_empty) { Vec::new() } else { highest.flatten().cloned().collect() };
    Token {
        role: role.into(),
        feeds,
        edit_rules: granted.iter().any(|Grant(rights)| rights.edit_rules),
        ..Token::default()
    }
}

fn refused(reason: impl ToString) -> Failure {
    Failure::new(StatusCode::UNAUTHORIZED, reason)
}

fn failed(error: impl std::error::Error + 'static) -> Failure {
    Failure::new(
        StatusCode::SERVICE_UNAVAILABLE,
        format!("Single sign-on failed: {}. A token still works.", Causes(&error)),
    )
}

struct Provider<'a> {
    settings: &'a Oidc,
    client: Client,
    web: Web,
}

impl<'a> Provider<'a> {
    /// Asked anew each time, so a change of its keys needs no care.
    async fn discover(console: &Console, config: &'a Config) -> Result<Self, Failure> {
        let not_set_up = || Failure::new(StatusCode::NOT_FOUND, "Single sign-on is not set up.");
        let settings = config.access.oidc.as_ref().ok_or_else(not_set_up)?;
        let web = Web(heptad_web::client(&settings.tls)
            .map_err(failed)?
            .timeout(ANSWER_WITHIN)
            .build()
            .map_err(failed)?);
        let issuer = IssuerUrl::new(settings.issuer.clone()).map_err(failed)?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &web).await.map_err(failed)?;
        let secret = settings
            .client_secret
            .as_ref()
            .map(|secret| ClientSecret::new(secret.expose().trim().to_owned()));
        let back =
            RedirectUrl::new(format!("{}{RETURN_PATH}", console.site.url(config).trim_end_matches('/')))
                .map_err(failed)?;
        let client =
            CoreClient::from_provider_metadata(metadata, ClientId::new(settings.client_id.clone()), secret);
        Ok(Self { settings, client: client.set_redirect_uri(back), web })
    }

    /// Their name and their groups, from the verified ID token or else from the provider's user info.
    async fn person(
        &self,
        code: String,
        verifier: PkceCodeVerifier,
        nonce: &Nonce,
    ) -> Result<(String, Vec<String>), Failure> {
        let exchange = self.client.exchange_code(AuthorizationCode::new(code)).map_err(failed)?;
        let tokens = exchange.set_pkce_verifier(verifier).request_async(&self.web).await.map_err(failed)?;
        let token = tokens.id_token().ok_or_else(|| refused("The identity provider gave no ID token."))?;
        let token: IdToken = token.to_string().parse().map_err(failed)?;
        let claims = token.into_claims(&self.client.id_token_verifier(), nonce).map_err(failed)?;

        let claim = self.settings.groups_claim.as_deref().unwrap_or("groups");
        let mut groups = claims.additional_claims().0.get(claim).cloned();
        if groups.is_none() && self.client.user_info_url().is_some() {
            let ask = self
                .client
                .user_info(tokens.access_token().clone(), Some(claims.subject().clone()))
                .map_err(failed)?;
            let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                ask.request_async(&self.web).await.map_err(failed)?;
            groups = info.additional_claims().0.get(claim).cloned();
        }
        let groups = match groups {
            Some(Value::Array(all)) => all,
            one => Vec::from_iter(one),
        };
        let name = claims
            .preferred_username()
            .map(|name| name.as_str())
            .or(claims.email().map(|address| address.as_str()));
        // A bracket starts the names that the engine gives.
        let name = format!("{:.200}", name.unwrap_or(claims.subject()).trim_start_matches('('));
        Ok((name, groups.iter().filter_map(Value::as_str).map(str::to_owned).collect()))
    }
}

/// The engine's own HTTP client, which follows no redirect.
struct Web(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Web {
    type Error = reqwest::Error;
    type Future = Pin<Box<dyn Future<Output = reqwest::Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let mut answer = self.0.execute(request.try_into()?).await?;
            let mut response = HttpResponse::new(heptad_web::read_body(&mut answer, MAX_ANSWER_BYTES).await?);
            (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
            Ok(response)
        })
    }
}
