//! Delivers each copy as an e-mail.

use heptad_bus::Lease;
use heptad_config::alerts::{Email, MailSecurity};
use heptad_config::links::{Action, EmailLink};
use heptad_proto::ReceiptId;
use heptad_proto::v1::{Queued, Step};
use heptad_runtime::Causes;
use lettre::message::header::{ContentTransferEncoding, ContentType};
use lettre::message::{Attachment, Body, Mailbox, MultiPart, SinglePart};
use lettre::transport::smtp::Error;
use lettre::{AsyncTransport, Message};
use tokio::time::timeout;

use crate::connection_test::{At, Failure, over_network};
use crate::files::content::file_name;
use crate::link::{Attempt, Batch, SendResult, Transport, as_it_is, body_of, fill};
use crate::reply::content_type;
use crate::socket;

/// Refusals of the session or its login, which would park every message alike (RFC 4954 and RFC 7504).
const ABOUT_THE_LINK: [u16; 7] = [521, 530, 534, 535, 538, 500, 502];

pub struct Mail(EmailLink);

impl Mail {
    pub fn new(settings: &EmailLink) -> Self {
        Self(settings.clone())
    }

    /// An error is fit for logs.
    fn write(&self, copy: &Queued) -> Result<Message, String> {
        let (link, account) = (&self.0, account(&self.0));
        let on_one_line = |text: &str| Ok(text.replace(char::is_control, " "));
        let mailbox = |template: &String| -> Result<Mailbox, String> {
            fill(template, copy, on_one_line)?
                .trim()
                .parse()
                .map_err(|_| "a recipient is not one e-mail address".to_owned())
        };
        let receipt = ReceiptId::try_from(&copy.receipt_id).map_err(|error| error.to_string())?;
        let mut message = Message::builder()
            .from(account.from.parse().map_err(|_| "`from` is not an e-mail address")?)
            .subject(fill(&link.subject, copy, on_one_line)?)
            // A repeat has the same one, by which mail programs show it once.
            .message_id(Some(format!("<{receipt}-{}@{}>", copy.number, heptad_mail::domain(account))));
        message = link.to.iter().try_fold(message, |message, to| mailbox(to).map(|to| message.to(to)))?;
        message = link.cc.iter().try_fold(message, |message, cc| mailbox(cc).map(|cc| message.cc(cc)))?;
        let text =
            SinglePart::plain(heptad_formats::text::with_line_feeds(&fill(&link.body, copy, as_it_is)?));
        let written = match link.attach {
            Some(false) => message.singlepart(text),
            _ => message.multipart(MultiPart::mixed().singlepart(text).singlepart(self.attachment(copy)?)),
        };
        written.map_err(|error| error.to_string())
    }

    fn attachment(&self, copy: &Queued) -> Result<SinglePart, String> {
        let body = body_of(copy);
        let name = match &self.0.attachment {
            Some(template) => file_name(template, copy)?.replace('/', "_"),
            None => format!("message.{}", body.format.extension()),
        };
        let kind = ContentType::parse(&content_type(body.format, body.charset))
            .map_err(|error| error.to_string())?;
        // No other encoding keeps a lone CR.
        let bytes = Body::new_with_encoding(copy.body.to_vec(), ContentTransferEncoding::Base64);
        Ok(Attachment::new(name).body(bytes.map_err(|_| "the attachment cannot be encoded")?, kind))
    }
}

#[async_trait::async_trait]
impl Transport for Mail {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let (message, mailer) = match (self.write(batch.first()), heptad_mail::mailer(account(&self.0))) {
            (Ok(message), Ok(mailer)) => (message, mailer),
            (Err(reason), _) => return SendResult::Unsendable(Attempt::plain(reason)),
            (_, Err(error)) => return SendResult::down(&error),
        };
        if lease.is_over() {
            return SendResult::Withheld;
        }
        let error = match timeout(self.0.timeout.0, mailer.send(message)).await {
            Ok(Ok(answer)) => {
                return SendResult::Accepted(Attempt::plain(format_args!(
                    "the server answered {}",
                    answer.code()
                )));
            }
            Ok(Err(error)) => error,
            Err(_) => {
                return SendResult::Unanswered(Attempt::plain(format_args!(
                    "no answer within {}",
                    self.0.timeout
                )));
            }
        };
        // The server's words may repeat an address.
        let said =
            |code| Attempt::plain(format_args!("the server answered {code}")).with_words(&error.to_string());
        match code_of(&error) {
            Some(code @ 500..) if !ABOUT_THE_LINK.contains(&code) => {
                SendResult::Refused(Action::Park, said(code))
            }
            Some(code) => SendResult::Down { attempt: said(code), not_for: std::time::Duration::ZERO },
            None => SendResult::down_because(format_args!(
                "cannot send to {}: {}",
                account(&self.0).server,
                Causes(&error)
            )),
        }
    }
}

fn account(link: &EmailLink) -> &Email {
    link.account.as_ref().expect("a checked link has an account")
}

fn code_of(error: &Error) -> Option<u16> {
    error.status().map(u16::from)
}

pub fn steps(link: &EmailLink) -> Vec<Step> {
    let mut steps = over_network(account(link).security != MailSecurity::Plain);
    steps.retain(|step| *step != Step::Permission);
    steps
}

/// Greets the server and logs in. Whether it takes a recipient shows only with a message.
pub async fn test(link: &EmailLink) -> Result<(), Failure> {
    let account = account(link);
    socket::dial(&account.server).await?;
    let session = async { Ok(heptad_mail::mailer(account).at(Step::Tls, "")?.test_connection().await) };
    let silent = |_| Failure::new(Step::Login, format!("no answer within {}", link.timeout));
    match timeout(link.timeout.0, session).await.map_err(silent).flatten()? {
        Err(error) if code_of(&error).is_none() && account.security != MailSecurity::Plain => {
            Err(error).at(Step::Tls, "")
        }
        tested => tested.map(drop).at(Step::Login, ""),
    }
}
