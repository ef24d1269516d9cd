//! A link's `email`.

use email_address::EmailAddress;
use heptad_rules::LinkTemplate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::check_template;
use crate::alerts::{Email, MailSecurity};
use crate::findings::Checker;
use crate::values::seconds;
use crate::{Address, LocalPath, Secret, TimeSpan};

/// Without `server`, it sends as `alerts.email` does.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EmailLink {
    /// Each is one address, or a template that gives one.
    pub to: Vec<String>,
    /// Who else gets it, written as `to` is.
    #[serde(default)]
    pub cc: Vec<String>,
    /// The sender's address.
    pub from: Option<String>,
    /// A template. Default: A message from Heptad.
    #[serde(default = "default_subject")]
    pub subject: String,
    /// A template of plain text, which may have {message}.
    #[serde(default)]
    pub body: String,
    /// Whether the message is attached. Default: true.
    pub attach: Option<bool>,
    /// A template for the attachment's name. Default: message.hl7, or as its format has it.
    pub attachment: Option<String>,
    /// The SMTP server, such as `mail.example.org:587`.
    server: Option<Address>,
    /// Default: starttls.
    #[serde(default)]
    security: MailSecurity,
    /// A private authority that vouches for the server.
    ca: Option<LocalPath>,
    /// Who signs in to the server.
    user: Option<String>,
    /// The password of `user`.
    password: Option<Secret>,
    /// The name that Heptad greets the server with.
    hello: Option<String>,
    /// For one e-mail. Default: 30s.
    #[serde(default = "seconds::<30>")]
    pub timeout: TimeSpan,
    /// The server and the sender, from these keys or from `alerts.email`. A checked link has them.
    #[serde(skip)]
    pub account: Option<Email>,
}

fn default_subject() -> String {
    "A message from Heptad".to_owned()
}

impl EmailLink {
    pub(super) fn fill_in(&mut self, of_alerts: Option<&Email>) {
        let Self { server, security, ca, user, password, hello, from, .. } = self.clone();
        let from = from.or(of_alerts.map(|alerts| alerts.from.clone()));
        self.account = from.and_then(|from| match server {
            Some(server) => Some(Email { server, security, ca, user, password, hello, from, to: Vec::new() }),
            None => Some(Email { from, to: Vec::new(), ..of_alerts?.clone() }),
        });
    }

    pub(super) fn check(&self, checker: &mut Checker) {
        match &self.account {
            Some(account) => account.check_account(checker),
            None => checker.fault("`email` needs `server` and `from`, here or under `alerts.email`"),
        }
        let has_own_keys = self.ca.is_some() || self.user.is_some() || self.hello.is_some();
        checker.require(
            self.server.is_some() || !has_own_keys,
            "server",
            "is needed beside `ca`, `user` and `hello`",
        );
        checker.require(!self.to.is_empty(), "to", "needs an address");
        for (key, address) in self.to.iter().map(|to| ("to", to)).chain(self.cc.iter().map(|cc| ("cc", cc))) {
            let is_valid = EmailAddress::is_valid(address) || !LinkTemplate::new(address).is_plain();
            checker.require(is_valid, key, &format!("has `{address}`, which is not an e-mail address"));
        }
        check_template(checker, "subject", &self.subject);
        check_template(checker, "body", &self.body);
        checker.time("timeout", self.timeout);
    }
}
