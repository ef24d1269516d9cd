//! JSON's values, with numbers kept as they were written and keys in their order.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::{MAX_DEPTH, Malformed};

/// The key of an XML element's own text, where it also has attributes or children.
pub(crate) const OWN_TEXT: &str = "#text";

/// `Display` writes it as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Null,
    /// A number, `true` or `false`.
    Literal(String),
    Text(String),
    List(Vec<Value>),
    Object(Vec<(String, Value)>),
}

impl Value {
    pub fn from_json(text: &str) -> Result<Self, Malformed> {
        Self::from_raw(parse(text)?, 1)
    }

    fn from_raw(raw: &RawValue, depth: usize) -> Result<Self, Malformed> {
        let (text, inner) = (raw.get(), |raw| Self::from_raw(raw, depth + 1));
        Ok(match text.as_bytes().first() {
            Some(b'[' | b'{') if depth > MAX_DEPTH => return Err(Malformed::too_deep()),
            Some(b'[') => {
                Self::List(parse::<Vec<&RawValue>>(text)?.into_iter().map(inner).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let entries = parse::<Entries>(text)?.0.into_iter().map(|(key, raw)| Ok((key, inner(raw)?)));
                Self::Object(entries.collect::<Result<_, _>>()?)
            }
            Some(b'"') => Self::Text(parse(text)?),
            Some(b'n') => Self::Null,
            _ => Self::Literal(text.to_owned()),
        })
    }

    /// As a rule reads it. A list or an object gives its JSON.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::Literal(text) | Self::Text(text) => text.into(),
            Self::Object(entries) if entries.iter().any(|(key, _)| key == OWN_TEXT) => entries
                .iter()
                .filter(|(key, _)| key == OWN_TEXT)
                .map(|(_, text)| text.text())
                .collect::<String>()
                .into(),
            Self::List(_) | Self::Object(_) => self.to_string().into(),
        }
    }

    /// Gives `visit` each number and text, at any depth.
    pub fn each_leaf(&self, visit: &mut impl FnMut(&str)) {
        match self {
            Self::Null => {}
            Self::Literal(text) | Self::Text(text) => visit(text),
            Self::List(items) => items.iter().for_each(|item| item.each_leaf(visit)),
            Self::Object(entries) => entries.iter().for_each(|(_, value)| value.each_leaf(visit)),
        }
    }

    /// Sets a key, and makes this an object if it is none.
    pub fn insert(&mut self, key: &str, value: Self) {
        let mut entries = if let Self::Object(entries) = std::mem::take(self) { entries } else { Vec::new() };
        entries.retain(|(known, _)| known != key);
        entries.push((key.to_owned(), value));
        *self = Self::Object(entries);
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Malformed> {
    serde_json::from_str(text).map_err(|error| Malformed(format!("it is not JSON: {error}")))
}

struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        let comma = |index: usize| if index > 0 { "," } else { "" };
        match self {
            Self::Null => f.write_str("null"),
            Self::Literal(text) => f.write_str(text),
            Self::Text(text) => write!(f, "{}", quoted(text)),
            Self::List(items) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", comma(index)))?;
                f.write_str("]")
            }
            Self::Object(entries) => {
                f.write_str("{")?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), quoted(key))?;
                }
                f.write_str("}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_digits_and_keys_their_order() {
        let text = r#"{"z":1.10,"a":[12345678901234567890123,1E3,null,true],"é":"\"\n"}"#;
        assert_eq!(Value::from_json(text).unwrap().to_string(), text);
    }

    #[test]
    fn nesting_has_a_limit() {
        let nested = |depth: usize| Value::from_json(&("[".repeat(depth) + &"]".repeat(depth)));
        assert!(nested(MAX_DEPTH).is_ok());
        assert_eq!(nested(MAX_DEPTH + 1), Err(Malformed::too_deep()));
        assert_eq!(nested(20_000), Err(Malformed::too_deep()));
    }
}
