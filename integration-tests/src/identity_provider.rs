//! An OpenID Connect provider on loopback, which signs in whoever clicks on a name.

use std::process::Stdio;

use heptad_servers::{Child, Signal};
use serde_json::json;
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::{binary, eventually, free_address};

pub struct IdentityProvider {
    pub issuer: String,
    _process: Child,
}

impl IdentityProvider {
    /// Each account has a name and groups.
    pub async fn start(accounts: &[(&str, &[&str])]) -> Self {
        let address = free_address();
        let mut command = Command::new(binary().with_file_name("../python-tests/bin/oidc-provider-mock"));
        command.args(["--port", &address.port().to_string(), "--require-nonce", "true"]);
        for (name, groups) in accounts {
            command.args(["--user-claims", &json!({ "sub": name, "groups": groups }).to_string()]);
        }
        let process = Child::spawn(command.stdout(Stdio::null()).stderr(Stdio::null()), Signal::KILL)
            .expect("`make test` installs the identity provider");
        eventually("the identity provider", async || TcpStream::connect(address).await).await;
        Self { issuer: format!("http://{address}"), _process: process }
    }
}
