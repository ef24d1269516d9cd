//! Keyset paging: a page's token is the sort key of the row before it.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{MAX_ITEMS, Refusal};

const DEFAULT_LIMIT: usize = 50;

pub(super) fn limit(asked: u32) -> usize {
    if asked == 0 { DEFAULT_LIMIT } else { (asked as usize).min(MAX_ITEMS) }
}

pub(super) fn token(key: &impl Serialize) -> String {
    heptad_bus::name::encode(&serde_json::to_string(key).expect("a key is plain data"))
}

/// `None` for the first page.
pub(super) fn key<K: DeserializeOwned>(token: &str) -> Result<Option<K>, Refusal> {
    let key = (!token.is_empty()).then(|| serde_json::from_str(&heptad_bus::name::decode(token)));
    key.transpose().map_err(|_| Refusal::Invalid("`page` is not what an earlier answer gave".to_owned()))
}
