//! Delivers by HTTP.

use std::time::Duration;

use heptad_bus::Lease;
use heptad_config::links::{Action, BodyFormat, HttpLink, Method, OnAck};
use heptad_formats::Format;
use heptad_hl7::ack::Reply;
use heptad_proto::ReceiptId;
use heptad_proto::v1::Queued;
use heptad_runtime::Causes;
use heptad_telemetry::trace::Trace;
use heptad_tls as tls;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};

use super::json;
use crate::link::{
    Attempt, Batch, CONNECT_WITHIN, KEPT_REPLY_BYTES, SendResult, Transport, body_of, charset_of, fill,
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Debug, thiserror::Error)]
enum ConnectError {
    #[error(transparent)]
    Tls(#[from] tls::TlsError),
    #[error("cannot connect to {origin}")]
    Connect { origin: String, source: reqwest::Error },
}

pub struct Http {
    config: HttpLink,
    url: Url,
    headers: HeaderMap,
    on_ack: OnAck,
    /// Made anew after a failure to connect, so that renewed certificates are taken up.
    client: Option<Client>,
}

impl Http {
    pub fn new(config: &HttpLink, on_ack: OnAck) -> Self {
        Self {
            config: config.clone(),
            url: config.url(),
            headers: config.headers().collect(),
            on_ack,
            client: None,
        }
    }

    fn make_client(&self) -> Result<Client, ConnectError> {
        let builder = super::client(&self.config.tls)?
            .connect_timeout(CONNECT_WITHIN.min(self.config.timeout.0 / 2))
            .timeout(self.config.timeout.0);
        builder.build().map_err(|error| self.cannot_connect(error))
    }

    fn cannot_connect(&self, error: reqwest::Error) -> ConnectError {
        ConnectError::Connect { origin: self.config.origin(), source: error.without_url() }
    }

    /// The URL and the headers, with the copy's values in place of their braces.
    fn address(&self, copy: &Queued) -> Result<(Url, HeaderMap), String> {
        let mut headers = self.headers.clone();
        for value in headers.values_mut().filter(|value| value.as_bytes().contains(&b'{')) {
            let filled = fill(&String::from_utf8_lossy(value.as_bytes()), copy, |text| {
                Ok(text.replace(char::is_control, " "))
            })?;
            *value = filled.parse().map_err(|_| "a header cannot hold its value")?;
        }
        let template = self.config.url_template();
        if !template.contains('{') {
            return Ok((self.url.clone(), headers));
        }
        let (path, query) = template.split_at(template.find('?').unwrap_or(template.len()));
        let encode = |text: &str| Ok(utf8_percent_encode(text, RESERVED).to_string());
        let in_path = |text: &str| {
            if text.trim_matches('.').is_empty() {
                Err("a value for the URL's path is blank, or is only dots".to_owned())
            } else {
                encode(text)
            }
        };
        let url = (fill(path, copy, in_path)? + &fill(query, copy, encode)?).parse().ok();
        Ok((
            url.filter(|url: &Url| url.origin() == self.url.origin())
                .ok_or("the URL cannot hold its values")?,
            headers,
        ))
    }

    fn request(
        &self,
        client: &Client,
        copy: &Queued,
        (url, headers): (Url, HeaderMap),
    ) -> Result<RequestBuilder, json::JsonError> {
        let format = body_of(copy).format;
        let (content_type, body) = match self.config.format {
            _ if matches!(format, Format::Json | Format::Binary) => {
                (format.media_type().to_owned(), copy.body.clone())
            }
            _ if format != Format::Hl7 => {
                (format!("{}; charset={}", format.media_type(), charset_of(copy)), copy.body.clone())
            }
            BodyFormat::Hl7 => {
                (format!("application/hl7-v2; charset={}", charset_of(copy)), copy.body.clone())
            }
            BodyFormat::Json => ("application/json".to_owned(), json::document(copy)?.into()),
        };
        let method = match self.config.method {
            Method::Post => reqwest::Method::POST,
            Method::Put => reqwest::Method::PUT,
            Method::Patch => reqwest::Method::PATCH,
        };
        let mut request = client
            .request(method, url)
            .header(CONTENT_TYPE, content_type)
            .header("Idempotency-Key", format!("{}-{}", ReceiptId::try_from(&copy.receipt_id)?, copy.number));
        if let Some(trace) = Trace::current().header() {
            request = request.header(Trace::HEADER, trace);
        }
        Ok(request.headers(headers).body(body))
    }

    async fn judge(&self, mut response: Response) -> reqwest::Result<SendResult> {
        let mut body = Vec::new();
        while body.len() < KEPT_REPLY_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        let status = response.status();
        let attempt = Attempt::plain(format_args!("the receiver answered {status}")).with_reply(&body);
        if status.is_success() {
            // HL7 over HTTP answers 200 with any ACK, a negative one too.
            let ack = Reply::parse(&body);
            return Ok(
                ack.map_or(SendResult::Accepted(attempt), |ack| SendResult::of_ack(&ack, &body, self.on_ack))
            );
        }
        let attempt = attempt.with_words(&String::from_utf8_lossy(&body));
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let wait = retry_after.and_then(|value| heptad_runtime::retry_after(value, Timestamp::now()));
        Ok(match (self.config.on_status.get(&status.as_u16()), wait) {
            (None | Some(Action::Retry), Some(not_for)) => SendResult::Down { attempt, not_for },
            (Some(action), _) => SendResult::Refused(*action, attempt),
            (None, None) => by_default(status, attempt),
        })
    }
}

#[async_trait::async_trait]
impl Transport for Http {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let client = match self.client.take().map_or_else(|| self.make_client(), Ok) {
            Ok(client) => client,
            Err(error) => return SendResult::down(&error),
        };
        let address = match self.address(batch.first()) {
            Ok(address) => address,
            Err(reason) => return SendResult::Unsendable(Attempt::plain(reason)),
        };
        let request = match self.request(&client, batch.first(), address) {
            Ok(request) => request,
            Err(error) => return SendResult::Unsendable(Attempt::plain(Causes(&error))),
        };
        if lease.is_over() {
            return SendResult::Withheld;
        }
        let failure = match async { self.judge(request.send().await?).await }.await {
            Ok(result) => {
                self.client = Some(client);
                return result;
            }
            Err(failure) => failure,
        };
        if failure.is_connect() {
            SendResult::down(&self.cannot_connect(failure))
        } else if failure.is_timeout() {
            SendResult::Unanswered(Attempt::plain(format_args!("no answer within {}", self.config.timeout)))
        } else {
            SendResult::Unanswered(Attempt::plain(Causes(&failure.without_url())))
        }
    }
}

fn by_default(status: StatusCode, attempt: Attempt) -> SendResult {
    match status.as_u16() {
        // These are about the link, and would park every message alike.
        300..400 | 401 | 403 | 404 | 405 | 407 | 408 | 410 | 415 | 421 | 425 | 429 | 501.. => {
            SendResult::Down { attempt, not_for: Duration::ZERO }
        }
        400..=499 => SendResult::Refused(Action::Park, attempt),
        _ => SendResult::Unanswered(attempt),
    }
}
