//! GET requests to one web service: signed in, bounded, and patient with a 429.

use std::time::Duration;

use heptad_config::agents::Web;
use heptad_runtime::{Backoff, Causes};
use heptad_web::{Credentials, SignInError};
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, HeaderMap, LINK, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use url::Origin;

use crate::SourceError::{self, Away, Unusable};

const MAX_ANSWER_BYTES: usize = 32 << 20;
const MAX_PAGES: usize = 1_000;
const CONNECT_WITHIN: Duration = Duration::from_secs(5);

pub(super) struct Service {
    client: Client,
    origin: Origin,
    headers: HeaderMap,
    credentials: Credentials,
    /// A 429 holds back the requests for every record.
    quiet_until: Mutex<Instant>,
}

pub(super) struct Page<T> {
    pub content: T,
    /// From the `Link` header.
    pub next: Option<String>,
    /// Whether the status says that there is more.
    pub is_partial: bool,
    /// `X-Total-Count`.
    pub total: Option<u64>,
}

/// The pages of one answer.
pub(super) struct Paging {
    pub url: Option<Url>,
    turned: usize,
}

impl Paging {
    pub fn from(url: Url) -> Self {
        Self { url: Some(url), turned: 0 }
    }

    /// Credentials go to the configured server alone, so the next page must be there too.
    pub fn turn(&mut self, next: Option<String>) -> Result<(), SourceError> {
        let (Some(url), Some(next)) = (self.url.take(), next.filter(|next| !next.is_empty())) else {
            return Ok(());
        };
        self.turned += 1;
        let next = url.join(&next).ok().filter(|next| next.origin() == url.origin());
        let next = next.ok_or_else(|| Unusable("the next page is not on the same server".to_owned()))?;
        if next == url || self.turned >= MAX_PAGES {
            return Err(Unusable(format!("its pages go round, or are more than {MAX_PAGES}")));
        }
        self.url = Some(next);
        Ok(())
    }
}

impl Service {
    pub fn new(settings: &Web, accept: &'static str) -> Result<Self, SourceError> {
        let client =
            heptad_web::client(&settings.tls).map_err(|error| Unusable(Causes(&error).to_string()))?;
        let mut headers: HeaderMap = settings.headers().collect();
        headers.entry(ACCEPT).or_insert(reqwest::header::HeaderValue::from_static(accept));
        Ok(Self {
            client: client.connect_timeout(CONNECT_WITHIN).build().map_err(away)?,
            origin: parse_url(settings.url.expose())?.origin(),
            headers,
            credentials: Credentials::new(settings.auth.as_ref()),
            quiet_until: Mutex::new(Instant::now()),
        })
    }

    /// The server, without anything secret.
    pub fn origin(&self) -> String {
        self.origin.ascii_serialization()
    }

    /// `None` for a 404. It waits out each 429, for as long as the handler's timeout lets it.
    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<Page<T>>, SourceError> {
        let mut backoff = Backoff::up_to(Duration::from_secs(30));

        loop {
            let quiet_until = *self.quiet_until.lock();
            tokio::time::sleep_until(quiet_until).await;
            let request = self.client.get(url.clone()).headers(self.headers.clone());
            let response = self.credentials.send(request).await.map_err(not_signed_in)?.map_err(away)?;
            match response.status() {
                StatusCode::TOO_MANY_REQUESTS => {
                    let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
                    let asked = asked.and_then(|value| heptad_runtime::retry_after(value, Timestamp::now()));
                    let until = Instant::now() + asked.unwrap_or_default().max(backoff.next_wait());
                    let mut quiet_until = self.quiet_until.lock();
                    *quiet_until = until.max(*quiet_until);
                }

                StatusCode::NOT_FOUND => return Ok(None),
                _ => {
                    return Ok(Some(Page {
                        next: next_link(response.headers()),
                        is_partial: response.status() == StatusCode::PARTIAL_CONTENT
                            || response.status() == StatusCode::ACCEPTED,
                        total: response
                            .headers()
                            .get("x-total-count")
                            .and_then(|total| total.to_str().ok()?.parse().ok()),
                        content: read(response).await?,
                    }));
                }
            }
        }
    }
}

fn not_signed_in(error: SignInError) -> SourceError {
    if error.is_outage() { Away(error.to_string()) } else { Unusable(error.to_string()) }
}

pub(super) fn parse_url(text: &str) -> Result<Url, SourceError> {
    text.trim().parse().map_err(|error| Unusable(format!("`url` is not valid: {error}")))
}

/// A URL holds a patient's number, so no error may show it.
fn away(error: reqwest::Error) -> SourceError {
    Away(Causes(&error.without_url()).to_string())
}

async fn read<T: DeserializeOwned>(mut response: Response) -> Result<T, SourceError> {
    let status = response.status();
    if !status.is_success() {
        let reason = format!("{} answered {status}", response.url().origin().ascii_serialization());
        let may_pass = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        return Err(if may_pass { Away(reason) } else { Unusable(reason) });
    }
    let body = heptad_web::read_body(&mut response, MAX_ANSWER_BYTES).await.map_err(away)?;
    if body.len() > MAX_ANSWER_BYTES {
        return Err(Unusable(format!("an answer has more than {} MiB", MAX_ANSWER_BYTES >> 20)));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&body);
    if is_damaged {
        return Err(Unusable("the answer is not UTF-8".to_owned()));
    }
    serde_json::from_str(&text).map_err(|error| {
        Unusable(format!(
            "the answer is not the JSON that was expected, at line {}, column {}",
            error.line(),
            error.column()
        ))
    })
}

fn next_link(headers: &HeaderMap) -> Option<String> {
    let links = headers
        .get_all(LINK)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split('<'));
    let is_next = |parameter: &str| parameter.replace([' ', '"', ','], "").eq_ignore_ascii_case("rel=next");
    let (url, _) =
        links.filter_map(|link| link.split_once('>')).find(|(_, rest)| rest.split(';').any(is_next))?;
    Some(url.to_owned())
}
