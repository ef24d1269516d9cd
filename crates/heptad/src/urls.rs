//! Where the engine's servers are: at the configured URLs, or else private under `data_dir`.

use anyhow::Result;
use heptad_config::Config;
use heptad_servers::Kind;

pub fn key(kind: Kind) -> &'static str {
    match kind {
        Kind::Postgres => "database_url",
        Kind::Nats => "nats_url",
    }
}

/// `None` means that the server is private.
pub fn configured(config: &Config, kind: Kind) -> Option<&str> {
    let url = match kind {
        Kind::Postgres => &config.database_url,
        Kind::Nats => &config.nats_url,
    };
    url.as_ref().map(|url| url.expose())
}

/// `None` means that the server is private and has never been started.
pub fn find(config: &Config, kind: Kind) -> Result<Option<String>> {
    match configured(config, kind) {
        Some(url) => Ok(Some(url.to_owned())),
        None => Ok(kind.url_in(&config.data_dir)?),
    }
}
