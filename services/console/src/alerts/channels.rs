//! The ways in which a notice leaves: a webhook, and e-mail.

use std::time::Duration;

use heptad_client::words::local;
use heptad_config::alerts::{Alerts, Email, Webhook};
use heptad_proto::v1::Alert;
use heptad_tls::TlsError;
use lettre::AsyncTransport;
use lettre::message::header::ContentType;
use serde::Serialize;

const SEND_WITHIN: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Started,
    Cleared,
    Test,
}

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Mailer(#[from] heptad_mail::Error),
    /// Without its URL, which may be a secret.
    #[error("cannot call the webhook")]
    Webhook(#[source] reqwest::Error),
    #[error("the webhook answered {0}")]
    Refused(reqwest::StatusCode),
    #[error("an e-mail address is not valid")]
    Address(#[from] lettre::address::AddressError),
    #[error("cannot write the e-mail")]
    Mail(#[from] lettre::error::Error),
    #[error("cannot send the e-mail")]
    Smtp(#[from] lettre::transport::smtp::Error),
    #[error("there was no answer within {} s", SEND_WITHIN.as_secs())]
    Silent,
}

pub enum Channel<'a> {
    Webhook(&'a Webhook),
    Email(&'a Email),
}

#[derive(Serialize)]
struct Notice<'a> {
    event: Event,
    /// Chat services show a field of this name.
    text: String,
    #[serde(flatten)]
    alert: &'a Alert,
    console: &'a str,
}

impl<'a> Channel<'a> {
    pub fn all(settings: &'a Alerts) -> Vec<Self> {
        settings.webhook.iter().map(Self::Webhook).chain(settings.email.iter().map(Self::Email)).collect()
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Webhook(_) => "webhook",
            Self::Email(_) => "email",
        }
    }

    pub async fn send(&self, event: Event, alert: &Alert, console: &str) -> Result<(), SendError> {
        let label = match event {
            Event::Started if alert.critical => "CRITICAL",
            Event::Started => "Warning",
            Event::Cleared => "Cleared",
            Event::Test => "Test",
        };
        let text = format!("[Heptad] {label}: {}", alert.summary.replace(char::is_control, " "));
        let notice = Notice { event, text, alert, console };
        let sending = async {
            match self {
                Self::Webhook(webhook) => post(webhook, &notice).await,
                Self::Email(email) => mail(email, &notice).await,
            }
        };
        tokio::time::timeout(SEND_WITHIN, sending).await.unwrap_or(Err(SendError::Silent))
    }
}

async fn post(webhook: &Webhook, notice: &Notice<'_>) -> Result<(), SendError> {
    let failed = |error: reqwest::Error| SendError::Webhook(error.without_url());
    let client = heptad_web::client(&webhook.tls)?.build().map_err(failed)?;
    let request = client
        .post(webhook.url.expose())
        .header(reqwest::header::CONTENT_TYPE, "application/json")
        .headers(webhook.headers().collect())
        .body(serde_json::to_vec(notice).expect("a notice is plain data"));
    let status = request.send().await.map_err(failed)?.status();
    status.is_success().then_some(()).ok_or(SendError::Refused(status))
}

async fn mail(email: &Email, Notice { event, text, alert, console }: &Notice<'_>) -> Result<(), SendError> {
    let mut message =
        lettre::Message::builder().from(email.from.parse()?).subject(text).header(ContentType::TEXT_PLAIN);
    for to in &email.to {
        message = message.to(to.parse()?);
    }
    let advice = if *event == Event::Cleared { "This is over." } else { &alert.advice };
    let since = local(alert.started_at, "%F %T %Z");
    let message = message
        .message_id(None)
        .body(format!("{}\n\n{advice}\n\nSince {since}\n{console}\n", alert.summary))?;

    heptad_mail::mailer(email)?.send(message).await?;
    Ok(())
}
