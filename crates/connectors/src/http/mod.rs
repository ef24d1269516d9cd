//! Web services.

mod json;
pub(crate) mod link;

use heptad_config::Tls;
use heptad_tls::TlsError;
use reqwest::{Client, ClientBuilder, redirect};

/// Requests go to the configured address alone: through no proxy, and after no redirect.
pub(crate) fn client(tls: &Tls) -> Result<ClientBuilder, TlsError> {
    Ok(Client::builder()
        .user_agent(concat!("heptad/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(heptad_tls::client(tls)?)
        .no_proxy()
        .redirect(redirect::Policy::none()))
}
