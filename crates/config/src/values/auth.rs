//! The credentials of a web request.

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::Secret;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Auth {
    /// A token, for the header `Authorization: Bearer`.
    Bearer(Secret),
    /// HTTP's basic authentication.
    Basic {
        /// The user's name.
        user: String,
        /// That user's password.
        password: Secret,
    },
    /// The client credentials grant of OAuth 2.
    Oauth {
        /// Where Heptad asks for a token.
        token_url: String,
        /// Heptad's id there.
        client_id: String,
        /// The secret of `client_id`.
        client_secret: Secret,
        /// The scope to ask for.
        scope: Option<String>,
    },
}

pub(crate) fn is_web_url(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
