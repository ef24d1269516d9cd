//! Every path, with the role that it needs. The router is made from this list alone.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path};
use axum::handler::Handler;
use axum::http::{Method, StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{self, MethodRouter};
use heptad_access::Need;
use heptad_proto::v1::Role;

use super::{Failure, Reply, gate};
use crate::Console;
use crate::pages::*;

const OPEN: Need = Need::Nothing;
const VIEWER: Need = Need::Role(Role::Viewer);
const READER: Need = Need::Role(Role::Reader);
const OPERATOR: Need = Need::Role(Role::Operator);
const FEED_VIEWER: Need = Need::OnFeeds(Role::Viewer);
const FEED_READER: Need = Need::OnFeeds(Role::Reader);
const FEED_ANALYST: Need = Need::OnFeeds(Role::Analyst);
const FEED_OPERATOR: Need = Need::OnFeeds(Role::Operator);
const ADMIN: Need = Need::Role(Role::Admin);

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub need: Need,
    handler: MethodRouter<Arc<Console>>,
}

pub fn routes() -> Vec<Route> {
    vec![
        get("/health", OPEN, async || "ok"),
        get("/assets/{name}", OPEN, asset),
        get("/sign-in", OPEN, sign_in::page),
        post("/sign-in", OPEN, sign_in::enter),
        get("/sign-in/sso", OPEN, single_sign_on::leave_for_provider),
        get(single_sign_on::RETURN_PATH, OPEN, single_sign_on::come_back),
        post("/sign-out", FEED_VIEWER, sign_in::leave),
        get("/", FEED_VIEWER, overview::page),
        get("/map", FEED_VIEWER, map::page),
        get("/reports", FEED_VIEWER, reports::page),
        get("/reports.csv", FEED_VIEWER, reports::export),
        get("/messages", FEED_READER, messages::page),
        get("/messages.csv", FEED_READER, messages::export),
        get("/messages.hl7", FEED_READER, messages::together::export),
        get("/messages/profile", FEED_READER, workbench::profile::page),
        get("/messages/spec", FEED_READER, workbench::profile::spec),
        get("/messages/validate", FEED_READER, workbench::validate::page),
        get("/messages/deidentify", FEED_READER, workbench::deidentify::page),
        post("/messages/deidentify", FEED_READER, workbench::deidentify::download),
        get("/messages/resend", FEED_ANALYST, messages::together::page),
        post("/messages/resend", FEED_ANALYST, messages::together::resend),
        get("/messages/{id}", FEED_READER, message::page),
        get("/messages/{id}/download", FEED_READER, message::download),
        get("/messages/{id}/document", FEED_READER, message::reports::document),
        post("/messages/{id}/resend", FEED_ANALYST, message::actions::resend),
        post("/messages/{id}/discard", FEED_ANALYST, message::actions::discard),
        get("/messages/{id}/edit", FEED_ANALYST, message::edit::page),
        post("/messages/{id}/edit", FEED_ANALYST, message::edit::submit),
        get("/problems", FEED_READER, problems::page),
        post("/problems/retry", FEED_ANALYST, problems::retry),
        post("/problems/discard", FEED_ANALYST, problems::discard),
        post("/problems/add-value", Need::EditRules, problems::add_value),
        get("/queues", FEED_VIEWER, queues::page),
        post("/queues/steer", FEED_OPERATOR, queues::commands::steer),
        post("/queues/priority", FEED_OPERATOR, queues::commands::set_priority),
        post("/queues/source", FEED_OPERATOR, queues::commands::pause_source),
        post("/queues/test", FEED_OPERATOR, queues::connection_test::page),
        // A lookup table may hold patients, and these show what is looked up.
        get("/tester", FEED_READER, tester::page),
        post("/tester", FEED_READER, tester::try_out),
        get("/rules", READER, rules::list),
        get("/rules/text", READER, rules::draft::page),
        post("/rules/text", Need::EditRules, rules::draft::submit),
        get("/rules/versions/{id}", READER, rules::versions::page),
        post("/rules/versions/{id}", Need::EditRules, rules::versions::go_back),
        get("/agents", VIEWER, agents::page),
        get("/agents/runs", READER, agents::runs),
        post("/agents/order", OPERATOR, agents::order),
        get("/records", READER, records::list),
        get("/doubts", READER, doubts::page),
        post("/doubts/settle", OPERATOR, doubts::settle),
        get("/records/{id}", READER, records::page),
        get("/records/{id}/bundle", READER, records::export),
        get("/audit", ADMIN, audit::page),
    ]
}

fn get<T: 'static>(path: &'static str, need: Need, handler: impl Handler<T, Arc<Console>>) -> Route {
    Route { method: Method::GET, path, need, handler: routing::get(handler) }
}

fn post<T: 'static>(path: &'static str, need: Need, handler: impl Handler<T, Arc<Console>>) -> Route {
    Route { method: Method::POST, path, need, handler: routing::post(handler) }
}

pub(super) fn router(console: Arc<Console>) -> Router {
    let add = |router: Router<_>, Route { path, need, handler, .. }| match need {
        OPEN => router.route(path, handler),
        _ => {
            router.route(path, handler.route_layer(from_fn_with_state((console.clone(), need), gate::admit)))
        }
    };
    (routes().into_iter().fold(Router::new(), add))
        .fallback(async || not_found())
        .layer(DefaultBodyLimit::max(gate::MAX_FORM_BYTES))
        .layer(from_fn_with_state(console.clone(), gate::harden))
        .with_state(console)
}

fn not_found() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "There is no page at this address.")
}

async fn asset(Path(name): Path<String>) -> Reply {
    let (kind, content) = match &*name {
        "base.css" => ("text/css", include_str!("../../assets/base.css")),
        "pages.css" => ("text/css", include_str!("../../assets/pages.css")),
        "console.js" => ("text/javascript", include_str!("../../assets/console.js")),
        "logo.svg" => ("image/svg+xml", include_str!("../../assets/logo.svg")),
        _ => return Err(not_found()),
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=300")], content).into_response())
}
