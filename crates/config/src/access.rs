//! The `access` section.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Config, Findings, Secret};

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// What services on several hosts share. Default: `HEPTAD_SECRET`, or else a generated one in `data_dir`.
    pub secret: Option<Secret>,
}

impl Access {
    /// Only a secret that cannot be guessed is safe to hash without a salt, and to try without a limit.
    pub const SECRET_RULE: &str =
        "at least 32 ASCII characters without spaces, as from `openssl rand -hex 32`";

    pub fn is_fit_secret(text: &str) -> bool {
        text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_graphic())
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    if config.access.secret.as_ref().is_some_and(|secret| !Access::is_fit_secret(secret.expose().trim())) {
        findings.fault(&["access", "secret"], format!("`secret` needs {}", Access::SECRET_RULE));
    }
}
