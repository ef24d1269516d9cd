//! Writes values as JSON. Serde would check an object's text again at each level that it is put into.

use std::borrow::Cow;

use serde_json::value::RawValue;

pub(crate) trait Json {
    /// Writes nothing for a value that is absent or empty, which FHIR does not allow.
    fn write(&self, json: &mut String);

    /// Whether it is quick to see that `write` would write nothing. Most fields of a message are empty.
    fn is_plainly_empty(&self) -> bool {
        false
    }
}

/// It looks at every byte, which lets the processor take many at once.
pub(super) fn needs_escapes(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

/// Leaves out the items that are empty.
pub(crate) fn write_array<T: Json>(items: impl IntoIterator<Item = T>, json: &mut String) {
    let start = json.len();
    for item in items {
        let before = json.len();
        json.push(if before == start { '[' } else { ',' });
        item.write(json);
        if json.len() == before + 1 {
            json.truncate(before);
        }
    }
    if json.len() > start {
        json.push(']');
    }
}

impl Json for str {
    fn is_plainly_empty(&self) -> bool {
        self.is_empty()
    }

    fn write(&self, json: &mut String) {
        if needs_escapes(self) {
            json.push_str(&serde_json::Value::from(self).to_string());
        } else if !self.is_empty() {
            json.push('"');
            json.push_str(self);
            json.push('"');
        }
    }
}

impl Json for String {
    fn is_plainly_empty(&self) -> bool {
        self.is_empty()
    }

    fn write(&self, json: &mut String) {
        self.as_str().write(json);
    }
}

impl Json for Cow<'_, str> {
    fn is_plainly_empty(&self) -> bool {
        self.is_empty()
    }

    fn write(&self, json: &mut String) {
        self.as_ref().write(json);
    }
}

impl Json for bool {
    fn write(&self, json: &mut String) {
        json.push_str(if *self { "true" } else { "false" });
    }
}

impl Json for i32 {
    fn write(&self, json: &mut String) {
        json.push_str(&self.to_string());
    }
}

impl Json for Box<RawValue> {
    fn write(&self, json: &mut String) {
        json.push_str(self.get());
    }
}

impl<T: Json + ?Sized> Json for &T {
    fn is_plainly_empty(&self) -> bool {
        T::is_plainly_empty(self)
    }

    fn write(&self, json: &mut String) {
        T::write(self, json);
    }
}

impl<T: Json> Json for Option<T> {
    fn is_plainly_empty(&self) -> bool {
        self.as_ref().is_none_or(T::is_plainly_empty)
    }

    fn write(&self, json: &mut String) {
        self.iter().for_each(|value| value.write(json));
    }
}

impl<T: Json> Json for Vec<T> {
    fn write(&self, json: &mut String) {
        write_array(self, json);
    }
}

impl<T: Json, const N: usize> Json for [T; N] {
    fn write(&self, json: &mut String) {
        write_array(self, json);
    }
}
