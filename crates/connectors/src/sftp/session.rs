//! Connects to an SSH server, checks its key, logs in, and starts SFTP.

use std::ops::Deref;
use std::sync::Arc;

use heptad_config::files::SftpServer;
use heptad_proto::v1::Step;
use russh::client::{self, Handle, KeyboardInteractiveAuthResponse};
use russh::keys::{self, HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use russh_sftp::client::SftpSession;
use tokio::time::timeout;

use crate::connection_test::{At, Failure};
use crate::socket::{self, PROBE_WHEN_IDLE};

/// A server may send prompts without a question before and after the one for the password.
const MAX_PROMPTS: usize = 4;

pub struct Session {
    sftp: SftpSession,
    ssh: Handle<Trust>,
}

impl Deref for Session {
    type Target = SftpSession;

    fn deref(&self) -> &SftpSession {
        &self.sftp
    }
}

impl Session {
    pub async fn open(settings: &SftpServer) -> Result<Self, Failure> {
        let stream = socket::dial(&settings.address).await?;
        let silent = |step| {
            move |_| {
                Failure::new(step, format!("{} did not answer within {}", settings.address, settings.timeout))
            }
        };
        let shake =
            client::connect_stream(Arc::new(config(settings)), stream, Trust(settings.host_key.clone()));
        let mut ssh = timeout(settings.timeout.0, shake).await.map_err(silent(Step::HostKey))??;
        let start = async {
            log_in(&mut ssh, settings).await?;
            let refused = "the server offers no SFTP to this user";
            let channel = ssh.channel_open_session().await.at(Step::Permission, refused)?;
            channel.request_subsystem(true, "sftp").await.at(Step::Permission, refused)?;
            let request_timeout_secs = settings.timeout.0.as_secs().max(1);
            let config = russh_sftp::client::Config { request_timeout_secs, ..Default::default() };
            SftpSession::new_with_config(channel.into_stream(), config).await.at(Step::Permission, refused)
        };
        let sftp = timeout(settings.timeout.0, start).await.map_err(silent(Step::Login))??;
        Ok(Self { sftp, ssh })
    }

    pub fn is_open(&self) -> bool {
        !self.ssh.is_closed()
    }
}

/// A server has several keys, and shows the kind that is asked for first. So the trusted kinds come first.
fn config(settings: &SftpServer) -> client::Config {
    let mut config = client::Config::default();
    config.keepalive_interval = Some(PROBE_WHEN_IDLE);
    let trusted = Vec::from_iter(
        settings.host_key.iter().flat_map(|line| line.split_whitespace()).filter_map(public_key),
    );
    let is_trusted = |kind: &keys::Algorithm| {
        trusted
            .iter()
            .any(|key| key.algorithm() == *kind || key.algorithm().is_rsa() && kind.clone().is_rsa())
    };
    config.preferred.key.to_mut().sort_by_key(|kind| !is_trusted(kind));
    config
}

fn public_key(word: &str) -> Option<PublicKey> {
    keys::parse_public_key_base64(word).ok()
}

/// The lines under `host_key`.
struct Trust(Vec<String>);

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        Self::new(Step::HostKey, format!("the SSH handshake failed: {error}"))
    }
}

impl client::Handler for Trust {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let key = match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => key.clone(),
            PublicKeyOrCertificate::Certificate(certificate) => certificate.public_key().clone().into(),
        };
        let fingerprint = key.fingerprint(HashAlg::Sha256).to_string();
        let is_it = |word: &str| {
            word.trim_end_matches('=') == fingerprint
                || public_key(word).is_some_and(|it| it.key_data() == key.key_data())
        };
        if self.0.iter().flat_map(|line| line.split_whitespace()).any(is_it) {
            return Ok(true);
        }
        let lead = if self.0.is_empty() {
            "is not trusted yet"
        } else {
            "is not the one in `host_key`, so it may be another server"
        };
        let line = key.to_openssh().unwrap_or_default();
        let text = format!(
            "the server's host key {lead}; if its owner confirms {fingerprint}, set host_key: \"{line}\""
        );
        Err(Failure::new(Step::HostKey, text))
    }
}

/// With both a key and a password, the password follows if the key is not enough.
async fn log_in(ssh: &mut Handle<Trust>, settings: &SftpServer) -> Result<(), Failure> {
    let (user, broke) = (&settings.user, "the login broke off");
    if let Some(file) = &settings.key {
        let unreadable = format!("cannot read the private key {}", file.display());
        let text = tokio::fs::read(file).await.at(Step::Login, &unreadable)?;
        let (text, _) =
            heptad_formats::text::decode(&text, Default::default()).at(Step::Login, &unreadable)?;
        let passphrase = settings.passphrase.as_ref().map(|it| it.expose());
        let key = keys::decode_secret_key(&heptad_formats::text::with_line_feeds(&text), passphrase)
            .at(Step::Login, &unreadable)?;
        let hash = match key.algorithm().is_rsa() {
            true => ssh.best_supported_rsa_hash().await.at(Step::Login, broke)?.flatten(),
            false => None,
        };
        if ssh
            .authenticate_publickey(user, PrivateKeyWithHashAlg::new(Arc::new(key), hash))
            .await
            .at(Step::Login, broke)?
            .success()
        {
            return Ok(());
        }
    }
    if let Some(password) = settings.password.as_ref().map(|it| it.expose()) {
        if ssh.authenticate_password(user, password).await.at(Step::Login, broke)?.success() {
            return Ok(());
        }
        let mut answer =
            ssh.authenticate_keyboard_interactive_start(user, None).await.at(Step::Login, broke)?;
        for _ in 0..MAX_PROMPTS {
            let responses = match answer {
                KeyboardInteractiveAuthResponse::Success => return Ok(()),
                KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } => {
                    vec![password.to_owned(); prompts.len()]
                }
                KeyboardInteractiveAuthResponse::Failure { .. } => break,
            };
            answer = ssh.authenticate_keyboard_interactive_respond(responses).await.at(Step::Login, broke)?;
        }
    }
    Err(Failure::new(Step::Login, format!("the server refused the login of {user}")))
}
