//! What every request passes: the credential, the role, the CSRF token, and the headers on the way out.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use heptad_access::{self as access, Need, Principal};
use heptad_client as client;
use heptad_proto::v1::AuditEntry;
use tonic::Code;

use super::context::CSRF_FIELD;
use super::{Attempts, Context, Failure, Reply, Section, link};
use crate::Console;

/// Room for the largest message that a page edits, even if each byte is percent-encoded.
pub const MAX_FORM_BYTES: usize = 4 << 20;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// For every path, known or not.
pub(super) async fn harden(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    // Signing in has no session yet to carry a token, so the browser's word is taken for it.
    let site = request.headers().get("sec-fetch-site");
    let is_foreign = request.method() == Method::POST && site.is_some_and(|site| site != "same-origin");
    let mut response = if is_foreign {
        Failure::new(StatusCode::FORBIDDEN, "This form was sent from another site.").into_response()
    } else {
        next.run(request).await
    };
    let strict = console
        .process
        .config()
        .console
        .is_encrypted()
        .then_some(("strict-transport-security", "max-age=86400"));
    for (name, value) in HEADERS.into_iter().chain(strict) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn admit(
    State((console, need)): State<(Arc<Console>, Need)>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Reply {
    let (headers, peer) = (request.headers(), peer.ip());
    let identified = match (access::bearer(headers), console.site.session.read(headers)) {
        (Some(credential), _) => {
            Some((console.try_credential(credential, peer).await?, credential.to_owned()))
        }
        (None, Some(session)) => match console.guard.identify_session(&session).await {
            Err(status) if status.code() == Code::Unauthenticated => None,
            caller => Some((caller?, session)),
        },
        (None, None) => None,
    };
    let Some((caller, credential)) = identified else {
        if request.method() != Method::GET {
            return Err(Failure::new(
                StatusCode::UNAUTHORIZED,
                "You are not signed in, so nothing was done.",
            ));
        }
        let wanted = request.uri().path_and_query().map_or("", |wanted| wanted.as_str());
        return Ok(Redirect::to(&link("/sign-in", &[("next", wanted)])).into_response());
    };

    let notice = console.site.notice.read(headers).filter(|_| request.method() == Method::GET);
    let config = console.process.config();
    let context =
        Context { feeds: Arc::new(config.feeds(caller.feeds())), config, console, caller, peer, notice };
    let work = async { Ok(next.run(check(&context, need, request).await?).await) };
    let reply: Reply = client::with_credential(Some(credential.into()), work).await;
    let mut response = reply.into_response();
    if let Some(failure) = response.extensions().get::<Failure>() {
        response =
            (failure.status, context.page(Section::None, failure.title(), failure.markup())).into_response();
    }
    if context.notice.is_some() {
        context.console.site.notice.set(&mut response, None, &context.config);
    }
    Ok(response)
}

async fn check(context: &Context, need: Need, request: Request) -> Result<Request, Failure> {
    let (mut parts, mut body) = request.into_parts();
    if !context.caller.may(need) {
        let entry = context.caller.did("opened", parts.uri.path(), String::new());
        let _ = context
            .console
            .guard
            .audit(AuditEntry { peer: context.peer.to_string(), denied: true, ..entry })
            .await;
        return Err(Failure::new(StatusCode::FORBIDDEN, context.caller.lacks(need)));
    }
    if need == Need::EditRules && !context.may_edit_rules() {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "Editing is off. Turn it on with `console.editing: true`.",
        ));
    }
    if let Some(expected) = context.csrf_token().filter(|_| parts.method == Method::POST) {
        let too_large = |_| {
            Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "That is more than a page takes; use the command line.",
            )
        };
        let bytes = to_bytes(body, MAX_FORM_BYTES).await.map_err(too_large)?;
        let sent = url::form_urlencoded::parse(&bytes).find(|(name, _)| name == CSRF_FIELD);
        if sent.is_none_or(|(_, token)| access::hash(&token) != access::hash(&expected)) {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "This form is from an earlier sign-in. Open its page again.",
            ));
        }
        body = Body::from(bytes);
    }
    parts.headers.remove(header::AUTHORIZATION);
    parts.extensions.insert(context.clone());
    Ok(Request::from_parts(parts, body))
}

impl Console {
    /// Checks what a person or a script offers. Past the limit, even the right credential is refused.
    pub async fn try_credential(&self, credential: &str, peer: IpAddr) -> Result<Principal, Failure> {
        let attempts = &self.site.attempts;
        let exhausted = || {
            let wait = Attempts::WINDOW.as_secs();
            Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("Too many wrong attempts. Try again in {wait} seconds."),
            )
        };
        if attempts.is_exhausted(peer, Instant::now()) {
            return Err(exhausted());
        }
        match self.guard.identify(credential).await {
            Err(status) if status.code() == Code::Unauthenticated => {
                if !attempts.fail(peer, Instant::now()) {
                    return Err(exhausted());
                }
                let entry = access::entry("signed in", "/sign-in");
                let _ = self.guard.audit(AuditEntry { peer: peer.to_string(), denied: true, ..entry }).await;
                Err(Failure::new(StatusCode::UNAUTHORIZED, "That credential is wrong, revoked or expired."))
            }
            _ if attempts.is_exhausted(peer, Instant::now()) => Err(exhausted()),
            caller => Ok(caller?),
        }
    }
}
