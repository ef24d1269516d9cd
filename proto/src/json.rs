//! How fields are written as JSON. `build.rs` chooses among these.

use bytes::Bytes;
use serde::{Serialize, Serializer};

pub fn text<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    String::from_utf8_lossy(bytes).serialize(serializer)
}

pub fn optional_text<S: Serializer>(bytes: &Option<Bytes>, serializer: S) -> Result<S::Ok, S::Error> {
    bytes.as_deref().map(String::from_utf8_lossy).serialize(serializer)
}

pub fn time<S: Serializer>(micros: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    crate::time::timestamp(*micros).serialize(serializer)
}

pub fn name<E: TryFrom<i32> + Serialize, S: Serializer>(
    number: &i32,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    E::try_from(*number).ok().serialize(serializer)
}
