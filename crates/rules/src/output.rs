//! Turns a transformed message into the bytes to send.

use std::collections::HashMap;
use std::str::FromStr;

use heptad_formats::{Document, xml};
use heptad_hl7::{Charset, Delimiters, Message, Path, SegmentName};

use crate::Original;
use crate::escapes::Syntax;
use crate::transform::Cause;

const MSH_18: Path = Path::new(SegmentName::MSH, 18);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub bytes: Vec<u8>,
    pub charset: Charset,
}

/// A character set as a receiver understands it. A reader may take ASCII for UTF-8 and 8859/1 for
/// Windows-1252, but a writer has to keep to the smaller set.
#[derive(Debug, Clone)]
pub(crate) struct OutputCharset {
    charset: Charset,
    /// For MSH-18: its name in HL7's table 0211, if it has one.
    name: String,
}

impl FromStr for OutputCharset {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let charset = Charset::from_str(typed).map_err(|error| error.to_string())?;
        let spelling = typed.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let name = match (spelling.as_str(), charset.name()) {
            (_, "UTF-16LE" | "UTF-16BE") => {
                return Err("UTF-16 cannot be framed for MLLP; use utf-8".to_owned());
            }
            ("ASCII" | "USASCII" | "ISOIR6", _) => "ASCII".to_owned(),
            ("LATIN1" | "ISOIR100", _) => "8859/1".to_owned(),
            (_, "UTF-8") => "UNICODE UTF-8".to_owned(),
            (_, "ISO-2022-JP") => "ISO IR87".to_owned(),
            (_, "gb18030") => "GB 18030-2000".to_owned(),
            (_, "EUC-KR") => "KS X 1001".to_owned(),
            (_, "Big5") => "BIG-5".to_owned(),
            (spelling, name) => {
                spelling.split_once("8859").map_or(name.to_owned(), |(_, part)| format!("8859/{part}"))
            }
        };
        Ok(Self { charset, name })
    }
}

impl OutputCharset {
    fn allows(&self, bytes: &[u8]) -> bool {
        match self.name.as_str() {
            "ASCII" => bytes.is_ascii(),
            name => !name.starts_with("8859") || !bytes.iter().any(|byte| (0x80..0xA0).contains(byte)),
        }
    }

    /// Some encoders swap a character for a look-alike, so the bytes must also read back the same.
    fn try_encode(&self, text: &str) -> Option<Vec<u8>> {
        let bytes = self.charset.encode(text).ok()?;
        (self.allows(&bytes) && self.charset.decode(&bytes).is_ok_and(|read| read == text))
            .then(|| bytes.into())
    }

    fn encode(&self, message: &Message) -> Result<Vec<u8>, Cause> {
        self.try_encode(message.as_str()).ok_or_else(|| {
            let mut fields =
                message.segments().flat_map(|s| (1..).zip(s.fields()).map(move |field| (s.name(), field)));
            let misfit = fields.find(|(_, (_, field))| self.try_encode(field.raw()).is_none());
            let place = misfit.map_or("a line".to_owned(), |(name, (number, _))| format!("{name}-{number}"));
            Cause::Lacks { place, charset: self.name.clone() }
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct OutputDelimiters(pub Delimiters);

impl FromStr for OutputDelimiters {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let field = typed.chars().next().unwrap_or_default();
        Delimiters::declared_by(&format!("MSH{typed}{field}"))
            .ok()
            .filter(|delimiters| delimiters.subcomponent.is_some() && delimiters.to_string() == typed)
            .filter(|_| {
                typed.chars().all(|c| c.is_ascii_punctuation() && !matches!(c, '"' | '.' | '+' | '-'))
            })
            .map(Self)
            .ok_or(r"expected MSH-1 and MSH-2: five or six different signs, such as '|^~\&'")
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Format<'r> {
    pub charset: Option<&'r OutputCharset>,
    pub delimiters: Option<Delimiters>,
}

impl Format<'_> {
    pub fn is_unchanged(self) -> bool {
        self.charset.is_none() && self.delimiters.is_none()
    }

    /// XML is written in the set that it declares, and all else in UTF-8, unless the destination names one.
    pub fn write_document(self, document: &Document) -> Result<Output, Cause> {
        let is_xml = document.format() == heptad_formats::Format::Xml;
        let declared = xml::declared_charset(document.bytes()).filter(|_| is_xml);
        let declared = declared.map(|charset| OutputCharset { charset, name: charset.to_string() });
        let target = self
            .charset
            .or(declared.as_ref())
            .filter(|_| document.format() != heptad_formats::Format::Binary);
        let Some(target) = target else {
            return Ok(Output { bytes: document.bytes().to_vec(), charset: Charset::UTF_8 });
        };
        let text = if is_xml && self.charset.is_some() {
            xml::declaring(&document.text(), target.charset).into()
        } else {
            document.text()
        };
        let lacks = || Cause::Lacks { place: "the message".to_owned(), charset: target.name.clone() };
        Ok(Output { bytes: target.try_encode(&text).ok_or_else(lacks)?, charset: target.charset })
    }

    pub fn write(self, mut text: String, original: Original) -> Result<Output, Cause> {
        let message = Message::parse_in(&text, original.charset)?;
        let from = Syntax { delimiters: *message.delimiters(), charset: original.charset };
        let declared = message.get(&MSH_18);
        let redeclared = declared != original.message.get(&MSH_18);
        let target = self.charset.cloned().unwrap_or_else(|| {
            // What MSH-18 says binds the copy, unless the original already ignored it.
            let binds = |named: &OutputCharset| {
                redeclared || named.charset == from.charset && named.allows(original.bytes)
            };
            let own = || OutputCharset { charset: from.charset, name: from.charset.to_string() };
            declared.parse().ok().filter(binds).unwrap_or_else(own)
        });
        if self.charset.is_some() && !redeclared {
            let mut editor = message.edit();
            editor.set(&MSH_18, &target.name)?;
            text = editor.to_string();
        }
        let to = Syntax { delimiters: self.delimiters.unwrap_or(from.delimiters), charset: target.charset };
        if to.delimiters != from.delimiters || to.charset != from.charset {
            text = respell(&Message::parse_in(&text, from.charset)?, from, to)?;
        }
        let mut bytes = target.encode(&Message::parse_in(&text, to.charset)?)?;
        if to.charset == from.charset && ![Charset::UTF_8, Charset::WINDOWS_1252].contains(&from.charset) {
            bytes = with_original_spelling(&bytes, original);
        }
        Ok(Output { bytes, charset: to.charset })
    }
}

/// Writes the same values with other delimiters, and `\Xhh\` escapes as the characters that they stood for.
fn respell(message: &Message, from: Syntax, to: Syntax) -> Result<String, Cause> {
    let (old, new) = (from.delimiters, to.delimiters);
    let pairs: HashMap<char, char> = old.to_string().chars().zip(new.to_string().chars()).collect();
    let separator = |c| pairs.get(&c).copied().unwrap_or(c);
    let hex_opening = old.escape.filter(|_| from.charset != to.charset).map(|escape| format!("{escape}X"));
    let has_bytes = |raw: &str| hex_opening.as_ref().is_some_and(|opening| raw.contains(opening));
    let respell_value = |raw: &str| {
        if old == new && !has_bytes(raw) {
            return Ok(raw.to_owned());
        }
        let value = from.decode(raw);
        value.encode(&value.text, &new)
    };
    if old == new && !has_bytes(message.as_str()) && !message.switches_charset() {
        return Ok(message.to_string());
    }
    if from.charset != to.charset && message.switches_charset() {
        return Err(Cause::SwitchesCharset);
    }
    if message.stray_lines() > 0 {
        return Err(Cause::StrayLines);
    }
    let mut text = String::new();
    for segment in message.segments() {
        let mut rest = &segment.raw()[3..];
        text += &segment.raw()[..3];
        if segment.name() == SegmentName::MSH {
            rest = &rest[segment.field(1).raw().len() + segment.field(2).raw().len()..];
            text += &new.to_string();
        }
        text += &from.each_value(rest, separator, respell_value)?;
        text.push('\r');
    }
    Ok(text)
}

/// Shift-JIS and ISO-2022-JP can spell one text in several ways. An unchanged segment keeps the sender's.
fn with_original_spelling(bytes: &[u8], original: Original) -> Vec<u8> {
    let lines = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\r');
    let sent: HashMap<_, _> =
        lines(original.bytes).filter_map(|line| Some((original.charset.decode(line).ok()?, line))).collect();
    let restore =
        |line| original.charset.decode(line).ok().and_then(|text| sent.get(&text).copied()).unwrap_or(line);
    let restored: Vec<u8> = lines(bytes).flat_map(restore).copied().collect();
    // A line of ISO-2022-JP may lean on a switch of sets in the line before.
    if original.charset.decode(&restored) == original.charset.decode(bytes) {
        restored
    } else {
        bytes.to_vec()
    }
}
