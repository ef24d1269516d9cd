//! One message that is not HL7.

use std::borrow::Cow;
use std::cell::OnceCell;

use heptad_hl7::Charset;

use crate::{Format, Malformed, Value, ValuePath, csv, xml};

#[derive(Debug, Clone)]
pub struct Document {
    format: Format,
    /// UTF-8, unless the format is binary.
    bytes: Vec<u8>,
    value: OnceCell<Result<Value, Malformed>>,
}

impl Document {
    pub fn new(format: Format, bytes: impl Into<Vec<u8>>) -> Self {
        Self { format, bytes: bytes.into(), value: OnceCell::new() }
    }

    pub fn decode(format: Format, bytes: &[u8], charset: Charset) -> Result<Self, Malformed> {
        if format == Format::Binary {
            return Ok(Self::new(format, bytes));
        }
        let text = charset.decode(bytes).map_err(|error| Malformed(error.to_string()))?;
        Ok(Self::new(format, text.into_owned()))
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// Text is one value, and bytes are none.
    pub fn value(&self) -> Result<&Value, Malformed> {
        let read = || match self.format {
            Format::Json => Value::from_json(&self.text()),
            Format::Xml => xml::to_value(&self.text()),
            Format::Csv => csv::to_value(&self.text()),
            Format::Hl7 | Format::Text => Ok(Value::Text(self.text().into())),
            Format::Binary => Ok(Value::Null),
        };
        self.value.get_or_init(read).as_ref().map_err(Malformed::clone)
    }

    /// A path into XML may leave out the root element.
    pub fn values(&self, path: &ValuePath) -> Vec<Cow<'_, str>> {
        let Ok(root) = self.value() else { return Vec::new() };
        let found = match (path.select(root), root) {
            (none, Value::Object(top)) if none.is_empty() && self.format == Format::Xml => {
                top.iter().flat_map(|(_, element)| path.select(element)).collect()
            }
            (found, _) => found,
        };
        found.into_iter().map(Value::text).collect()
    }
}
