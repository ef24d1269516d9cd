//! The credentials of a web request.

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::Secret;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Auth {
    Bearer(Secret),
    Basic {
        user: String,
        password: Secret,
    },
    /// The client credentials grant of OAuth 2.
    Oauth {
        token_url: String,
        client_id: String,
        client_secret: Secret,
        scope: Option<String>,
    },
}

pub(crate) fn is_web_url(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
