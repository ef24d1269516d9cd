//! The HTTP side: what is served, to whom, and in what frame.

mod attempts;
mod context;
mod cookies;
mod failure;
mod filter;
mod gate;
mod layout;
mod listener;
mod routes;
pub mod widgets;

use heptad_config::Config;

pub use self::attempts::Attempts;
pub use self::context::Context;
pub use self::cookies::Cookie;
pub use self::failure::Failure;
pub use self::filter::Filter;
pub use self::layout::{Section, bare_page, engine_name};
pub use self::listener::Listener;
pub use self::routes::{Route, routes};

/// What a handler answers.
pub type Reply = Result<axum::response::Response, Failure>;

/// This console's place on the network, and who has been knocking there.
pub struct Site {
    own_url: String,
    pub session: Cookie,
    /// Carries a sentence from an action to the page that follows it.
    pub notice: Cookie,
    /// What a single sign-on must match when the person comes back from the provider.
    pub sign_on: Cookie,
    pub attempts: Attempts,
}

impl Site {
    pub fn new(listener: &Listener) -> Self {
        Self {
            own_url: listener.url(),
            session: Cookie::new("session", listener.port()),
            notice: Cookie::new("notice", listener.port()),
            sign_on: Cookie::new("sign_on", listener.port()),
            attempts: Attempts::default(),
        }
    }

    pub fn url(&self, config: &Config) -> String {
        config.console.url.clone().unwrap_or_else(|| self.own_url.clone())
    }
}

/// A path with a query, without the values that are empty.
pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    let mut pairs = url::form_urlencoded::Serializer::new(String::new());
    match pairs.extend_pairs(query.iter().filter(|(_, value)| !value.is_empty())).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}
