//! What rules and scripts learn of a request, as `vars.http`. It is stored, so it holds no credentials.

use std::collections::BTreeMap;

use http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

/// A header or a parameter with one of these in its name is left out.
const SECRET_WORDS: [&str; 8] =
    ["authorization", "cookie", "token", "secret", "password", "apikey", "subscriptionkey", "signature"];

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

pub fn variables(head: &Parts) -> String {
    let headers = head
        .headers
        .iter()
        .map(|(name, value)| (name.as_str().into(), String::from_utf8_lossy(value.as_bytes())));
    let path = percent_decode_str(head.uri.path()).decode_utf8_lossy();
    json!({ "http": { "method": head.method.as_str(), "path": path, "query": query(head), "headers": object(headers) } }).to_string()
}

pub fn query(head: &Parts) -> Value {
    object(url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()))
}

/// A name that comes more than once gives a list.
fn object<'a>(pairs: impl Iterator<Item = (std::borrow::Cow<'a, str>, std::borrow::Cow<'a, str>)>) -> Value {
    let mut values: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for (name, value) in pairs.filter(|(name, _)| !is_secret(name)) {
        values.entry(name.into_owned()).or_default().push(value.into());
    }
    values
        .into_iter()
        .map(|(name, mut all)| (name, if all.len() == 1 { all.remove(0) } else { all.into() }))
        .collect()
}
