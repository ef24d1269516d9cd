//! The check that every gRPC call passes before it reaches a service.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::AuditEntry;
use tonic::Status;
use tonic::service::Routes;
use tonic::transport::server::{TcpConnectInfo, TlsConnectInfo};

use crate::{ACCOUNT_HEADER, Guard, Identity, Need, Principal, Rule, SERVICE_HEADER, bearer, detail};

pub fn protect(routes: Routes, guard: Arc<Guard>) -> Routes {
    let check = async |State(guard): State<Arc<Guard>>, request: Request, next: Next| -> Response {
        match admit(&guard, request).await {
            Ok(request) => next.run(request).await,
            Err(refusal) => refusal.into_http(),
        }
    };
    routes.into_axum_router().layer(from_fn_with_state(guard, check)).into()
}

async fn admit(guard: &Guard, request: Request) -> Result<Request, Status> {
    let (mut parts, mut body) = request.into_parts();
    let path = parts.uri.path().to_owned();
    let mut rule = Rule::of(&path).ok_or_else(|| Status::unimplemented("no such method is served"))?;
    if matches!(rule.need, Need::Nothing | Need::Ticket) {
        return Ok(Request::from_parts(parts, body));
    }
    let caller = identify(guard, &parts.headers).await?;

    let mut described = String::new();
    if rule.reads_request() && caller.may(rule.need) && !caller.is_service() {
        let too_large = |_| Status::out_of_range("the request is incomplete, or too large");
        let bytes = to_bytes(body, MAX_GRPC_BYTES).await.map_err(too_large)?;
        let unreadable = || Status::invalid_argument("the request is not one uncompressed protobuf message");
        let message = detail::decode(&path, &bytes).ok_or_else(unreadable)?;
        rule = rule.refined(|field| message.has_field_by_name(field));
        described = detail::describe(&message);
        body = Body::from(bytes);
    }

    let denied = !caller.may(rule.need);
    if let Some(action) = rule.action.filter(|_| !caller.is_service()) {
        let peer = peer(&parts.extensions).unwrap_or_default();
        let recorded =
            guard.audit(AuditEntry { peer, denied, ..caller.did(action, rule.rpc, described) }).await;
        if !denied {
            recorded?;
        }
    }
    if denied {
        return Err(Status::permission_denied(caller.lacks(rule.need)));
    }
    parts.extensions.insert(caller);
    Ok(Request::from_parts(parts, body))
}

async fn identify(guard: &Guard, headers: &http::HeaderMap) -> Result<Principal, Status> {
    let credential = bearer(headers).ok_or_else(|| {
        Status::unauthenticated(
            "this needs a credential, as `authorization: Bearer TOKEN`; see `heptad tokens`",
        )
    })?;
    let mut caller = guard.identify(credential).await?;
    if let (Identity::SecretHolder { .. }, None) = (&caller.identity, &caller.session) {
        let account = headers.get(ACCOUNT_HEADER).and_then(|value| value.to_str().ok()).map(str::to_owned);
        caller.identity = if headers.contains_key(SERVICE_HEADER) {
            Identity::Service
        } else {
            Identity::SecretHolder { account }
        };
    }
    Ok(caller)
}

fn peer(extensions: &http::Extensions) -> Option<String> {
    let encrypted = || Some(extensions.get::<TlsConnectInfo<TcpConnectInfo>>()?.get_ref());
    Some(extensions.get::<TcpConnectInfo>().or_else(encrypted)?.remote_addr()?.ip().to_string())
}
