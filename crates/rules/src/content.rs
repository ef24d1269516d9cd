//! A message of any format: as it was received, and while steps change it.

use std::borrow::Cow;
use std::rc::Rc;

use heptad_formats::{Document, Format};
use heptad_hl7::{Charset, Message};

use crate::transform::Cause;

/// What HL7 paths read in a message of another format: every field is blank.
pub(crate) const BLANK: &str = "MSH|^~\\&|\r";

#[derive(Debug, Clone, Copy)]
pub struct Body<'a> {
    pub format: Format,
    pub bytes: &'a [u8],
    pub charset: Charset,
}

#[derive(Debug, Clone)]
pub enum Content {
    /// With CR after each segment.
    Hl7(String),
    Other(Rc<Document>),
}

impl<'a> Body<'a> {
    /// From the words that the broker and the tables use.
    pub fn stored(format: &str, bytes: &'a [u8], charset: &str) -> Self {
        Self { format: Format::of_tag(format), bytes, charset: charset.parse().unwrap_or_default() }
    }

    pub(crate) fn read(self) -> Result<(Cow<'a, str>, Option<Rc<Document>>), Cause> {
        Ok(match self.format {
            Format::Hl7 => (self.charset.decode(self.bytes).map_err(Cause::other)?, None),
            format => (BLANK.into(), Some(Rc::new(Document::decode(format, self.bytes, self.charset)?))),
        })
    }

    /// With each ADD joined to its segment.
    pub(crate) fn content(self) -> Result<Content, Cause> {
        Ok(match self.read()? {
            (_, Some(document)) => Content::Other(document),
            (text, None) => {
                Content::Hl7(Message::parse_in(&text, self.charset)?.joined().unwrap_or_else(|| text.into()))
            }
        })
    }
}

impl Content {
    pub fn other(format: Format, bytes: impl Into<Vec<u8>>) -> Self {
        Self::Other(Rc::new(Document::new(format, bytes)))
    }

    /// Text that is to go out as it is. It counts as HL7 only if it is in that very form.
    pub fn of_text(text: String) -> Self {
        let is_hl7 = text.starts_with("MSH")
            && text.ends_with('\r')
            && !text.contains('\n')
            && !text.contains("\rMSH")
            && Message::parse(&text).is_ok();
        if is_hl7 { Self::Hl7(text) } else { Self::other(Format::Text, text) }
    }

    /// One HL7 message as a person types it: indented, and with any line ends.
    pub fn typed_hl7(text: &str) -> Result<String, String> {
        let lines = text.split(['\r', '\n']).map(str::trim_start).filter(|line| !line.is_empty());
        let text: String = lines.flat_map(|line| [line, "\r"]).collect();
        let message = Message::parse(&text).map_err(|error| format!("it is not HL7: {error}"))?;
        if message.segments().skip(1).any(|segment| segment.name() == "MSH") {
            return Err("it holds more than one HL7 message".to_owned());
        }
        Ok(text)
    }

    /// For a step on fields. Text that holds HL7 will do.
    pub(crate) fn into_hl7(self) -> Self {
        match &self {
            Self::Other(document) if document.format() == Format::Text => {
                Self::typed_hl7(&document.text()).map_or(self, Self::Hl7)
            }
            _ => self,
        }
    }

    pub(crate) fn hl7_or_blank(&self) -> &str {
        if let Self::Hl7(text) = self { text } else { BLANK }
    }

    pub fn format(&self) -> Format {
        if let Self::Other(document) = self { document.format() } else { Format::Hl7 }
    }

    /// UTF-8, unless the format is binary.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Hl7(text) => text.as_bytes(),
            Self::Other(document) => document.bytes(),
        }
    }
}
