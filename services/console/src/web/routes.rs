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
const ANALYST: Need = Need::Role(Role::Analyst);
const OPERATOR: Need = Need::Role(Role::Operator);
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
        post("/sign-out", VIEWER, sign_in::leave),
        get("/", VIEWER, overview::page),
        get("/messages", ANALYST, messages::page),
        get("/messages.csv", ANALYST, messages::export),
        get("/messages/{id}", ANALYST, message::page),
        get("/messages/{id}/download", ANALYST, message::download),
        get("/messages/{id}/document", ANALYST, message::reports::document),
        post("/messages/{id}/resend", ANALYST, message::actions::resend),
        post("/messages/{id}/discard", ANALYST, message::actions::discard),
        get("/messages/{id}/edit", ANALYST, message::edit::page),
        post("/messages/{id}/edit", ANALYST, message::edit::submit),
        get("/problems", ANALYST, problems::page),
        post("/problems/retry", ANALYST, problems::retry),
        post("/problems/discard", ANALYST, problems::discard),
        get("/queues", VIEWER, queues::page),
        post("/queues/steer", OPERATOR, queues::commands::steer),
        post("/queues/priority", OPERATOR, queues::commands::set_priority),
        post("/queues/source", OPERATOR, queues::commands::pause_source),
        post("/queues/test", OPERATOR, queues::connection_test::page),
        // A lookup table may hold patients, and the tester shows what is looked up.
        get("/tester", ANALYST, tester::page),
        post("/tester", ANALYST, tester::try_out),
        get("/agents", VIEWER, agents::page),
        get("/agents/runs", ANALYST, agents::runs),
        post("/agents/order", OPERATOR, agents::order),
        get("/records", ANALYST, records::list),
        get("/doubts", ANALYST, doubts::page),
        post("/doubts/settle", OPERATOR, doubts::settle),
        get("/records/{id}", ANALYST, records::page),
        get("/records/{id}/bundle", ANALYST, records::export),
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
