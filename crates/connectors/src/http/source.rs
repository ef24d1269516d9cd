//! Takes messages by HTTP, and answers once the broker has them on disk.

mod facts;
mod port;

use std::net::SocketAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use heptad_config::sources::{AckMode, HttpSource};
use heptad_config::{Auth, Network};
use heptad_formats::{Format, Options};
use heptad_hl7::ReadOptions;
use heptad_proto::v1::Answer;
use heptad_runtime::Part;
use http::header::{ALLOW, AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method, Request, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::port::Port;
use crate::reception::{Outcome, Owed, Reception};
use crate::reply::{content_type, parse_content_type};
use crate::source::{Intake, Source};

/// How many large bodies a source reads at once. The others wait, which bounds memory.
const LARGE_BODIES: usize = 8;
const LARGE_BODY_BYTES: u64 = 512 << 10;

type Response = http::Response<Full<Bytes>>;

/// One source on a port.
struct Route {
    intake: Arc<dyn Intake>,
    source: Source,
    settings: HttpSource,
    part: Part,
    stop: CancellationToken,
    large_bodies: Semaphore,
}

pub async fn serve(
    intake: Arc<dyn Intake>,
    source: Source,
    settings: HttpSource,
    part: Part,
    stop: CancellationToken,
) {
    let route =
        Arc::new(Route { intake, source, settings, part, stop, large_bodies: Semaphore::new(LARGE_BODIES) });
    let port = Port::join(&route);
    route.stop.cancelled().await;
    port.leave(&route).await;
}

impl Route {
    async fn answer(&self, request: Request<Incoming>, peer: SocketAddr) -> Response {
        let (head, body) = request.into_parts();
        if let Some(refusal) = self.refusal(&head, peer) {
            return refusal;
        }
        let is_large = body.size_hint().upper().is_none_or(|bytes| bytes > LARGE_BODY_BYTES);
        let _permit = if is_large { self.large_bodies.acquire().await.ok() } else { None };
        match self.read(body).await {
            Ok(body) => self.take(&head, body, &peer.to_string()).await,
            Err(refusal) => *refusal,
        }
    }

    /// All that can be told without reading the body.
    fn refusal(&self, head: &Parts, peer: SocketAddr) -> Option<Response> {
        let HttpSource { allow, auth, methods, .. } = &self.settings;
        let methods = Vec::from_iter(methods.iter().copied().map(Method::from));
        let shown = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default();
        Some(if !Network::admits(allow.as_deref(), peer.ip()) {
            plain(StatusCode::FORBIDDEN, "this address may not send here")
        } else if let Some(auth) = auth.as_ref().filter(|auth| !is_right(auth, shown)) {
            let scheme = if matches!(auth, Auth::Basic { .. }) {
                "Basic realm=\"heptad\", charset=\"UTF-8\""
            } else {
                "Bearer"
            };
            with(
                plain(StatusCode::UNAUTHORIZED, "the credentials are missing or wrong"),
                WWW_AUTHENTICATE,
                scheme,
            )
        } else if !methods.contains(&head.method) {
            let allowed = Vec::from_iter(methods.iter().map(Method::as_str)).join(", ");
            with(plain(StatusCode::METHOD_NOT_ALLOWED, &format!("use {allowed}")), ALLOW, &allowed)
        } else if head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            plain(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the body without a Content-Encoding")
        } else {
            return None;
        })
    }

    async fn read(&self, body: Incoming) -> Result<Bytes, Box<Response>> {
        let limit = self.source.settings.read_options().max_bytes;
        let too_large =
            || plain(StatusCode::PAYLOAD_TOO_LARGE, &format!("a request holds at most {limit} bytes"));
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large().into());
        }
        Err(Box::new(
            match tokio::time::timeout(self.settings.read_timeout.0, Limited::new(body, limit).collect())
                .await
            {
                Ok(Ok(whole)) => return Ok(whole.to_bytes()),
                Ok(Err(error)) if error.is::<LengthLimitError>() => too_large(),
                Ok(Err(_)) => plain(StatusCode::BAD_REQUEST, "the body broke off"),
                Err(_) => plain(StatusCode::REQUEST_TIMEOUT, "the body did not come in time"),
            },
        ))
    }

    async fn take(&self, head: &Parts, mut body: Bytes, peer: &str) -> Response {
        let mut options = self.source.settings.split_options();
        let named =
            head.headers.get(CONTENT_TYPE).and_then(|value| parse_content_type(value.to_str().ok()?).1);
        options.read.charset = options.read.charset.or(named);
        if body.is_empty() && ![Method::POST, Method::PUT, Method::PATCH].contains(&head.method) {
            body = facts::query(head).to_string().into();
            options = Options::of_one(Format::Json, ReadOptions { charset: None, ..options.read });
        }
        let (format, variables) = (options.format, facts::variables(head));
        let mut reception = Reception::new(&*self.intake, &self.source, peer, &self.stop);
        let owed = Vec::from_iter(
            self.source.read(&body, options).into_iter().map(|message| reception.add(message)),
        );
        for arrival in &mut reception.arrivals {
            format.tag().clone_into(&mut arrival.receipt.format);
            arrival.receipt.context.get_or_insert_default().variables.clone_from(&variables);
        }
        reception.accept(self.settings.hold.0).await;
        respond(&mut reception, &owed, format).await
    }
}

/// The status is that of the message that fared worst, so a sender that reads nothing else loses nothing.
async fn respond(reception: &mut Reception<'_>, owed: &[Owed], format: Format) -> Response {
    let (mut status, mut acks, mut receipts) = (StatusCode::OK, Vec::new(), Vec::new());
    for (index, message) in owed.iter().enumerate() {
        let outcome = reception.outcome(message).await;
        let (own_status, error) = match &outcome {
            Outcome::Answered(answer) if owed.len() == 1 => return answered(answer),
            Outcome::Accepted | Outcome::Answered(_) => (StatusCode::OK, None),
            Outcome::Rejected => {
                let arrival = &reception.arrivals[index];
                let refused = arrival.refusal.as_ref().map(|refusal| refusal.text.clone());
                (StatusCode::BAD_REQUEST, refused.or(arrival.receipt.rejection.clone()))
            }
            Outcome::Unanswered(reason) => (StatusCode::GATEWAY_TIMEOUT, Some(reason.clone())),
            Outcome::Unavailable => {
                (StatusCode::SERVICE_UNAVAILABLE, Some("not accepted; send it again".to_owned()))
            }
        };
        status = status.max(own_status);
        if format == Format::Hl7 {
            acks.extend(reception.acks(message, &outcome, AckMode::Original).await);
        }
        let mut receipt = json!({ "id": message.id.to_string(), "error": error });
        if let Outcome::Answered(answer) = outcome {
            receipt["answer"] = String::from_utf8_lossy(&answer.body).into();
            acks.push(answer.body);
        }
        receipts.push(receipt);
    }
    let response = if format == Format::Hl7 {
        let charset = reception.arrivals[0].receipt.charset.parse().unwrap_or_default();
        of_type(status, &content_type(format, charset), acks.concat().into())
    } else {
        of_type(status, "application/json", json!({ "receipts": receipts }).to_string().into())
    };
    if status == StatusCode::SERVICE_UNAVAILABLE { with(response, RETRY_AFTER, "5") } else { response }
}

fn answered(answer: &Answer) -> Response {
    let status = u16::try_from(answer.status)
        .ok()
        .filter(|status| *status >= 200)
        .and_then(|it| StatusCode::from_u16(it).ok());
    // Only MLLP answers without a content type.
    let own_type =
        Some(&*answer.content_type).filter(|it| !it.is_empty()).unwrap_or(Format::Hl7.media_type());
    let response = of_type(status.unwrap_or(StatusCode::OK), own_type, answer.body.clone());
    let headers =
        answer.headers.iter().filter_map(|(name, value)| Some((name.parse::<HeaderName>().ok()?, value)));
    let own = headers
        .filter(|(name, _)| !["content-length", "transfer-encoding", "connection"].contains(&name.as_str()));
    own.fold(response, |response, (name, value)| with(response, name, value))
}

/// Hashes are compared, so that the time taken tells nothing of the secret.
fn is_right(auth: &Auth, shown: &str) -> bool {
    let (scheme, expected) = match auth {
        Auth::Bearer(token) => ("bearer", token.expose().trim().to_owned()),
        Auth::Basic { user, password } => {
            ("basic", BASE64_STANDARD.encode(format!("{user}:{}", password.expose())))
        }
        Auth::Oauth { .. } => return false,
    };
    shown.split_once(' ').is_some_and(|(named, secret)| {
        named.eq_ignore_ascii_case(scheme)
            && heptad_access::hash(secret.trim()) == heptad_access::hash(&expected)
    })
}

fn plain(status: StatusCode, text: &str) -> Response {
    of_type(status, "text/plain; charset=utf-8", format!("{text}\n").into())
}

fn of_type(status: StatusCode, content_type: &str, body: Bytes) -> Response {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    with(with(response, CONTENT_TYPE, content_type), http::header::X_CONTENT_TYPE_OPTIONS, "nosniff")
}

/// A value that no header can hold is left out.
fn with(mut response: Response, name: HeaderName, value: &str) -> Response {
    response.headers_mut().extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
    response
}
