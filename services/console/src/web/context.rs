//! One request by someone whom the gate has let in.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use heptad_access::{self as access, Need, Principal};
use heptad_client::survey::Survey;
use heptad_config::{Config, Feeds};
use heptad_proto::v1::{Alert, AuditEntry, Role};
use heptad_rules::Destination;
use maud::{Markup, html};

use super::Failure;
use crate::Console;

pub(super) const CSRF_FIELD: &str = "csrf";

#[derive(Clone)]
pub struct Context {
    pub(crate) console: Arc<Console>,
    pub config: Arc<Config>,
    pub caller: Principal,
    /// What the caller's rights reach.
    pub feeds: Arc<Feeds>,
    pub peer: IpAddr,
    /// What the action before this page had to say.
    pub notice: Option<String>,
}

impl Context {
    pub fn is_at_least(&self, role: Role) -> bool {
        self.caller.may(Need::OnFeeds(role))
    }

    pub fn may_edit_rules(&self) -> bool {
        self.config.console.editing && self.caller.may(Need::EditRules)
    }

    /// The latest one, as far as the visitor's feeds go.
    pub async fn survey(&self) -> Arc<Survey> {
        let survey = self.console.latest_survey().await;
        if self.feeds.are_all() { survey } else { Arc::new(Survey::clone(&survey).within(&self.feeds)) }
    }

    /// Those that are up, and those that are about to be.
    pub fn alerts(&self) -> [Vec<Alert>; 2] {
        let tracker = self.console.alerts.lock();
        [tracker.active(), tracker.pending()].map(|alerts| crate::alerts::within(alerts, &self.feeds))
    }

    /// The names of the visitor's sources.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.config.sources.keys().map(String::as_str).filter(|name| self.feeds.has_source(name))
    }

    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.config
            .rules
            .destinations()
            .iter()
            .filter(|destination| self.feeds.has_destination(&destination.name))
    }

    /// `None` without a session: a credential in a header is not sent by another site's form.
    pub(super) fn csrf_token(&self) -> Option<String> {
        self.caller.session.as_ref().map(|session| access::hash(&session.id))
    }

    /// A form that changes something. Empty values are left out.
    pub fn form(&self, action: &str, hidden: &[(&str, &str)], controls: Markup) -> Markup {
        html! {
            form method="post" action=(action) {
                input type="hidden" name=(CSRF_FIELD) value=[self.csrf_token()];
                @for (name, value) in hidden.iter().filter(|(_, value)| !value.is_empty()) {
                    input type="hidden" name=(name) value=(value);
                }
                (controls)
            }
        }
    }

    /// Ends an action on a page that can be reloaded. The notice holds no patient data.
    pub fn done(&self, path: &str, notice: &str) -> Response {
        let mut response = Redirect::to(path).into_response();
        self.console.site.notice.set(&mut response, Some(notice), &self.config);
        response
    }

    /// For what the services cannot tell from the calls that they get.
    pub async fn audit(&self, action: &str, path: &str, detail: String) -> Result<(), Failure> {
        let entry = AuditEntry { peer: self.peer.to_string(), ..self.caller.did(action, path, detail) };
        Ok(self.console.guard.audit(entry).await?)
    }
}

impl<S: Sync> FromRequestParts<S> for Context {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::UNAUTHORIZED)
    }
}
