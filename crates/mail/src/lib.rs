//! The way to an SMTP server, for alerts and for links.

use heptad_config::alerts::{Email, MailSecurity};
use heptad_tls::TlsError;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::{AsyncSmtpTransport, Tokio1Executor};

/// It opens a connection for each e-mail. Give each use a deadline.
pub type Mailer = AsyncSmtpTransport<Tokio1Executor>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Authority(#[from] TlsError),
    #[error("`ca` cannot be used")]
    Trust(#[from] lettre::transport::smtp::Error),
}

/// Reads the authority's file, and touches no network.
pub fn mailer(account: &Email) -> Result<Mailer, Error> {
    let trust = || {
        let mut trust = TlsParameters::builder(account.server.host().to_owned());
        for authority in
            account.ca.as_deref().map(heptad_tls::certificates).transpose()?.into_iter().flatten()
        {
            trust = trust.add_root_certificate(Certificate::from_der(authority.to_vec())?);
        }
        Ok::<_, Error>(trust.build()?)
    };
    let security = match account.security {
        MailSecurity::Starttls => Tls::Required(trust()?),
        MailSecurity::Tls => Tls::Wrapper(trust()?),
        MailSecurity::Plain => Tls::None,
    };
    let mut server = Mailer::builder_dangerous(account.server.host())
        .port(account.server.port())
        .hello_name(ClientId::Domain(hello_name(account)))
        .tls(security);
    if let Some((user, password)) = account.user.as_ref().zip(account.password.as_ref()) {
        server = server.credentials(Credentials::new(user.clone(), password.expose().to_owned()));
    }
    Ok(server.build())
}

/// The sender's own, as for a Message-ID.
pub fn domain(account: &Email) -> &str {
    account.from.rsplit('@').next().unwrap_or_default().trim_end_matches(['>', ' '])
}

/// Servers commonly refuse a name that is not fully qualified (RFC 5321, 2.3.5).
fn hello_name(account: &Email) -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    account
        .hello
        .clone()
        .or(Some(host).filter(|host| host.contains('.')))
        .unwrap_or_else(|| domain(account).to_owned())
}
