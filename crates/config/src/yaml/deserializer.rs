//! Lets serde read the tree, and words its complaints for someone who knows no Rust.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::Path;

use heptad_rules::unknown_name;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Expected, Unexpected, Visitor};

use super::tree::{Node, Scalar, Value};
use super::{Fault, LOCAL_PATH};
use crate::traps;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub node: &'a Node,
    pub folder: &'a Path,
    pub warnings: &'a RefCell<Vec<Fault>>,
}

impl<'a> Reader<'a> {
    fn is_null(self) -> bool {
        matches!(&self.node.value, Value::Scalar(Scalar { text, quoted, typed })
            if text.is_empty() && typed.is_some() || !quoted && matches!(text.as_str(), "" | "~" | "null"))
    }

    fn text(self, expected: &str) -> Result<&'a str, Fault> {
        self.node.text().ok_or_else(|| self.mismatch(expected))
    }

    fn mismatch(self, expected: &str) -> Fault {
        let found = match &self.node.value {
            Value::Scalar(scalar) if scalar.text.is_empty() => "nothing".to_owned(),
            Value::Scalar(scalar) => format!("`{}`", scalar.typed.as_ref().unwrap_or(&scalar.text)),
            Value::List(_) => "a list (text that starts with `[` needs quotes)".to_owned(),
            Value::Map(_) => "keys and values (text that starts with `{` needs quotes)".to_owned(),
        };
        Fault::at(self.node.place, format!("expected {expected}, found {found}"))
    }

    fn read<T: DeserializeSeed<'a>>(self, node: &'a Node, seed: T) -> Result<T::Value, Fault> {
        seed.deserialize(Self { node, ..self }).map_err(|mut fault| {
            if let Value::Scalar(Scalar { text, typed: Some(typed), .. }) = &node.value {
                fault.cause = fault.cause.replace(&format!("`{text}`"), &format!("`{typed}`"));
            }
            fault.place.get_or_insert(node.place);
            fault
        })
    }

    fn entries(self, entries: &'a [(Node, Node)]) -> Entries<'a> {
        Entries { reader: self, entries: entries.iter(), current: None }
    }
}

macro_rules! parsed {
    ($($method:ident $visit:ident $expected:literal;)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
            visitor.$visit(self.text($expected)?.trim().parse().map_err(|_| self.mismatch($expected))?)
        }
    )*};
}

impl<'a> de::Deserializer<'a> for Reader<'a> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.value {
            Value::Scalar(scalar) if scalar.text.is_empty() && !scalar.quoted => visitor.visit_unit(),
            Value::Scalar(scalar) => visitor.visit_borrowed_str(&scalar.text),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    parsed! {
        deserialize_u8 visit_u8 "a whole number from 0 to 255";
        deserialize_u16 visit_u16 "a whole number from 0 to 65535";
        deserialize_u32 visit_u32 "a whole number, not negative";
        deserialize_u64 visit_u64 "a whole number, not negative";
        deserialize_i32 visit_i32 "a whole number";
        deserialize_i64 visit_i64 "a whole number";
        deserialize_f64 visit_f64 "a number";
        deserialize_char visit_char "one character";
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.text("true or false")?.to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(self.mismatch("true or false")),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_borrowed_str(self.text("text")?)
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, name: &str, visitor: V) -> Result<V::Value, Fault> {
        if name != LOCAL_PATH {
            return visitor.visit_newtype_struct(self);
        }
        let typed =
            self.node.text().filter(|text| !text.is_empty()).ok_or_else(|| self.mismatch("a path"))?;
        self.warnings
            .borrow_mut()
            .extend(traps::in_path(typed).map(|cause| Fault::at(self.node.place, cause)));
        let path: std::path::PathBuf = self.folder.join(typed).components().collect();
        let path = path.to_str().ok_or_else(|| self.mismatch("a path in a folder whose name is UTF-8"))?;
        visitor.visit_newtype_struct(StrDeserializer::new(path))
    }

    /// One item stands for a list of it.
    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        let items = match &self.node.value {
            Value::List(items) => items.as_slice(),
            _ if self.is_null() && self.node.text() == Some("") => &[],
            _ => std::slice::from_ref(self.node),
        };
        visitor.visit_seq(Items { reader: self, items: items.iter() })
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.value {
            Value::Map(entries) => visitor.visit_map(self.entries(entries)),
            _ if self.is_null() => visitor.visit_map(self.entries(&[])),
            Value::List(_) => Err(Fault::at(self.node.place, "expected `key: value` lines, found a list")),
            Value::Scalar(_) => Err(self.mismatch("`key: value`, with a space after the colon")),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match &self.node.value {
            Value::Scalar(Scalar { text, .. }) => {
                let name = names.iter().find(|name| name.eq_ignore_ascii_case(text));
                visitor.visit_enum(StrDeserializer::new(name.copied().unwrap_or(text)))
            }
            Value::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.entries(entries)))
            }
            _ => Err(self.mismatch(&format!("just one of `{}`", names.join("`, `")))),
        }
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        i8 i16 i128 u128 f32 bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a> {
    reader: Reader<'a>,
    items: std::slice::Iter<'a, Node>,
}

impl<'a> de::SeqAccess<'a> for Items<'a> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>, Fault> {
        self.items.next().map(|item| self.reader.read(item, seed)).transpose()
    }
}

struct Entries<'a> {
    reader: Reader<'a>,
    entries: std::slice::Iter<'a, (Node, Node)>,
    current: Option<&'a (Node, Node)>,
}

impl<'a> de::MapAccess<'a> for Entries<'a> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>, Fault> {
        self.current = self.entries.next();
        self.current.map(|(key, _)| self.reader.read(key, seed)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let (_, value) = self.current.expect("serde asks for a key before its value");
        self.reader.read(value, seed)
    }
}

impl de::Error for Fault {
    fn custom<T: Display>(cause: T) -> Self {
        Self { cause: cause.to_string(), place: None }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "nothing",
            Unexpected::Seq => "a list",
            Unexpected::Map => "keys and values",
            _ => "a single value",
        };
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn unknown_variant(name: &str, known: &[&str]) -> Self {
        Self::custom(unknown_name("choice", name, known))
    }

    fn unknown_field(name: &str, known: &[&str]) -> Self {
        Self::custom(unknown_name("key", name, known))
    }

    fn missing_field(name: &str) -> Self {
        Self::custom(format!("`{name}` is missing"))
    }
}
