//! Signing in and out.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Form;
use axum::extract::{ConnectInfo, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use heptad_access::Need;
use heptad_client::services::{self, promptly};
use heptad_proto::v1::{AuditEntry, EndSessionRequest, Role};
use maud::html;
use serde::Deserialize;

use crate::Console;
use crate::web::{Context, Failure, Reply, bare_page, engine_name, link};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SignIn {
    credential: String,
    next: String,
}

pub(crate) async fn page(
    State(console): State<Arc<Console>>,
    Query(SignIn { next, .. }): Query<SignIn>,
) -> Response {
    form(&console, &next, None)
}

fn form(console: &Console, next: &str, failure: Option<Failure>) -> Response {
    let content = html! {
        (engine_name(&console.process.config().console))
        @if console.process.config().access.oidc.is_some() {
            a.button.primary.centred href=(link("/sign-in/sso", &[("next", next)])) { "Use single sign-on" }
        }
        form.card.stack method="post" action="/sign-in" {
            @if let Some(failure) = &failure { p.banner.bad role="alert" { (failure.reason) } }
            input type="hidden" name="next" value=(next);
            label { "Your token, or the engine's secret"
                input type="password" name="credential" required autofocus autocomplete="current-password";
            }
            button.primary { "Sign in" }
        }
        p.muted {
            "On the engine's machine, the secret is in the file " code { "secret" } " under " code { "data_dir" }
            ". Make a token for each person with " code { "heptad tokens create" } "."
        }
    };
    (failure.map_or(StatusCode::OK, |failure| failure.status), bare_page("Sign in", content)).into_response()
}

pub(crate) async fn enter(
    State(console): State<Arc<Console>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Form(SignIn { credential, next }): Form<SignIn>,
) -> Response {
    let credential = credential.trim();
    let caller = match console.try_credential(credential, peer.ip()).await {
        Ok(caller) if caller.may(Need::OnFeeds(Role::Viewer)) && caller.session.is_none() => caller,
        Ok(_) => {
            return form(
                &console,
                &next,
                Some(Failure::new(StatusCode::FORBIDDEN, "That credential cannot sign in.")),
            );
        }
        Err(failure) => return form(&console, &next, Some(failure)),
    };
    // With every service down this cannot be recorded, and then no patient can be reached either.
    let entry =
        AuditEntry { peer: peer.ip().to_string(), ..caller.did("signed in", "/sign-in", String::new()) };
    let _ = console.guard.audit(entry).await;

    welcome(
        &console,
        &console.guard.open_session(credential, console.process.config().console.session.0),
        &next,
    )
}

pub(crate) fn welcome(console: &Console, session: &str, next: &str) -> Response {
    let mut response = Redirect::to(if is_own_path(next) { next } else { "/" }).into_response();
    console.site.session.set(&mut response, Some(session), &console.process.config());
    response
}

fn is_own_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

pub async fn leave(context: Context) -> Reply {
    if let Some(session) = &context.caller.session {
        let request = EndSessionRequest { id: session.id.clone(), expires_at: session.expires_at };
        let end = promptly(async { services::shared(&context.config).await?.0.end_session(request).await });
        if let Err(status) = crate::registry::as_console(end).await {
            tracing::warn!("a session was signed out only in its browser: {}", status.message());
        }
    }
    let mut response = Redirect::to("/sign-in").into_response();
    context.console.site.session.set(&mut response, None, &context.config);
    Ok(response)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_leads_only_to_a_page_of_the_console() {
        assert!(is_own_path("/messages?q=a%20b"));
        assert!(
            !["", "//example.org", "/\\example.org", "https://example.org", "/\t/x"]
                .into_iter()
                .any(is_own_path)
        );
    }
}
