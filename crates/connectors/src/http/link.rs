//! Delivers by HTTP.

use std::time::Duration;

use bytes::Bytes;
use heptad_bus::{Bus, Lease};
use heptad_config::links::{Action, BodyFormat, HttpLink, OnAck};
use heptad_fhir::Refusal;
use heptad_hl7::ack::Reply;
use heptad_proto::v1::{Answer, Queued, Step};
use heptad_runtime::Causes;
use heptad_web::Credentials;
use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderName, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url};

use super::request;
use crate::connection_test::{At, Failure};
use crate::link::{Attempt, Batch, MAX_ANSWER_BYTES, SendResult, Transport};
use crate::socket::CONNECT_WITHIN;

pub struct Http {
    bus: Bus,
    config: HttpLink,
    credentials: Credentials,
    on_ack: OnAck,
    /// Made anew after a failure to connect, so that renewed certificates are taken up.
    client: Option<Client>,
}

impl Http {
    pub fn new(bus: &Bus, config: &HttpLink, on_ack: OnAck) -> Self {
        Self {
            bus: bus.clone(),
            config: config.clone(),
            credentials: Credentials::new(config.auth.as_ref()),
            on_ack,
            client: None,
        }
    }

    async fn judge(&self, copy: &Queued, mut response: Response) -> reqwest::Result<SendResult> {
        let body = Bytes::from(heptad_web::read_body(&mut response, MAX_ANSWER_BYTES).await?);
        let status = response.status();
        let header = |name: HeaderName| response.headers().get(name).and_then(|value| value.to_str().ok());
        let content_type = header(CONTENT_TYPE).unwrap_or_default().to_owned();
        let answer = match body.len() {
            ..=MAX_ANSWER_BYTES => Answer {
                body: body.clone(),
                content_type,
                status: status.as_u16().into(),
                ..Answer::default()
            },
            _ => {
                Answer::failure(format!("the receiver's answer is more than {} MiB", MAX_ANSWER_BYTES >> 20))
            }
        };
        let attempt = Attempt::plain(format_args!("the receiver answered {status}"));
        let refusal = self.fhir_refusal(status, &body);
        let mut result = if status.is_success() {
            match refusal {
                Some(refusal) => refused_within(&refusal),
                // HL7 over HTTP answers 200 with any ACK, a negative one too.
                None => Reply::parse(&body).map_or(SendResult::Accepted(attempt), |ack| {
                    SendResult::of_ack(&ack, &body, self.on_ack)
                }),
            }
        } else {
            let attempt =
                attempt.with_words(&refusal.map_or(String::from_utf8_lossy(&body), |it| it.reason.into()));
            let wait =
                header(RETRY_AFTER).and_then(|value| heptad_runtime::retry_after(value, Timestamp::now()));
            match (self.config.on_status.get(&status.as_u16()), wait) {
                (None | Some(Action::Retry), Some(not_for)) => SendResult::Down { attempt, not_for },
                (Some(action), _) => SendResult::Refused(*action, attempt),
                // "Not found" and "I failed" answer a question as well as anything does.
                (None, None) if copy.is_question() && matches!(status.as_u16(), 404 | 410 | 500) => {
                    SendResult::Accepted(attempt)
                }
                (None, None) => by_default(status, attempt),
            }
        };
        if let Some(attempt) = result.attempt() {
            *attempt = std::mem::take(attempt).with_answer(answer);
        }
        Ok(result)
    }

    fn fhir_refusal(&self, status: StatusCode, body: &[u8]) -> Option<Refusal> {
        (self.config.format == BodyFormat::Fhir).then(|| heptad_fhir::judge(status.as_u16(), body).err())?
    }
}

/// A FHIR server's answer whose status is a success, and whose body is none.
fn refused_within(refusal: &Refusal) -> SendResult {
    let attempt = Attempt::plain("the receiver did not take the whole Bundle").with_words(&refusal.reason);
    match refusal.status {
        429 | 500.. => SendResult::Unanswered(attempt),
        _ => SendResult::Refused(Action::Park, attempt),
    }
}

#[async_trait::async_trait]
impl Transport for Http {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let client = match self.client.take().map_or_else(|| client(&self.config), Ok) {
            Ok(client) => client,
            Err(failure) => return SendResult::down(&failure),
        };
        let request =
            match request::build(&client, &self.config, batch.first(), &self.bus.process().config().fhir) {
                Ok(request) => request,
                Err(reason) => return SendResult::Unsendable(Attempt::plain(reason)),
            };
        if lease.is_over() {
            return SendResult::Withheld;
        }
        let response = match self.credentials.send(request).await {
            Ok(response) => response,
            Err(error) => return SendResult::down(&error),
        };
        let failure = match async { self.judge(batch.first(), response?).await }.await {
            Ok(result) => {
                self.client = Some(client);
                return result;
            }
            Err(failure) => failure.without_url(),
        };
        if failure.is_connect() {
            SendResult::down_because(format_args!(
                "cannot connect to {}: {}",
                self.config.origin(),
                Causes(&failure)
            ))
        } else if failure.is_timeout() {
            SendResult::Unanswered(Attempt::plain(format_args!("no answer within {}", self.config.timeout)))
        } else {
            SendResult::Unanswered(Attempt::plain(Causes(&failure)))
        }
    }
}

fn client(link: &HttpLink) -> Result<Client, Failure> {
    let builder = heptad_web::client(&link.tls).at(Step::Tls, "")?;
    builder
        .connect_timeout(CONNECT_WITHIN.min(link.timeout.0 / 2))
        .timeout(link.timeout.0)
        .build()
        .at(Step::Tls, "")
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

/// Asks with HEAD for the URL up to its first value. Only 401 and 403 say anything, as many servers know no HEAD.
pub async fn test(link: &HttpLink) -> Result<(), Failure> {
    let url: Url = link.url_template().split('{').next().unwrap_or_default().parse().at(Step::Name, "")?;
    super::reach(&url, &link.tls).await?;
    let fixed = link.headers().filter(|(_, value)| !value.as_bytes().contains(&b'{'));
    let request = client(link)?.head(url).headers(fixed.collect());
    let sent = Credentials::new(link.auth.as_ref()).send(request).await.at(Step::Login, "")?;
    let status =
        sent.map_err(reqwest::Error::without_url).at(Step::Login, "the server did not answer")?.status();
    match status {
        StatusCode::UNAUTHORIZED => Err(Failure::new(Step::Login, format!("the server answered {status}"))),
        StatusCode::FORBIDDEN => Err(Failure::new(Step::Permission, format!("the server answered {status}"))),
        _ => Ok(()),
    }
}
