//! The console's cookies. No script reads them, and no other site's form sends them.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use cookie::SameSite;
use heptad_config::Config;

pub struct Cookie(String);

impl Cookie {
    /// Browsers do not tell ports apart, so the name does.
    pub fn new(purpose: &str, port: u16) -> Self {
        Self(format!("heptad_{purpose}_{port}"))
    }

    pub fn read(&self, headers: &HeaderMap) -> Option<String> {
        let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(cookie::Cookie::split_parse_encoded).flatten();
        cookies.find(|cookie| cookie.name() == self.0).map(|cookie| cookie.value().to_owned())
    }

    /// `None` removes it. It is Lax rather than Strict, so that the link in an alert opens signed in.
    pub fn set(&self, response: &mut Response, value: Option<&str>, config: &Config) {
        let mut cookie = cookie::Cookie::build((&*self.0, value.unwrap_or_default()))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(config.console.is_encrypted())
            .build();
        if value.is_none() {
            cookie.make_removal();
        }
        let line = HeaderValue::try_from(cookie.encoded().to_string()).expect("an encoded cookie is ASCII");
        response.headers_mut().append(SET_COOKIE, line);
    }
}
