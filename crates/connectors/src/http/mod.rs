//! Web services.

mod json;
pub(crate) mod link;
mod request;
pub(crate) mod source;

use heptad_config::{Address, Tls};
use heptad_proto::v1::Step;
use reqwest::Url;

use crate::connection_test::Failure;
use crate::socket::Dialer;

/// Takes the steps before any request, which a client library would report as one.
pub(crate) async fn reach(url: &Url, tls: &Tls) -> Result<(), Failure> {
    let address = Address::of_url(url, 80).ok_or_else(|| Failure::new(Step::Name, "the URL has no host"))?;
    Dialer::new(&address, (url.scheme() == "https").then_some(tls), None).dial().await.map(drop)
}
