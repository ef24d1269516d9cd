//! A receipt, read for loading.

use std::borrow::Cow;

use bytes::Bytes;
use heptad_hl7::{Charset, Message, Path};
use heptad_proto::ReceiptId;
use heptad_proto::v1::Receipt;
use sha2::{Digest as _, Sha256};
use uuid::Uuid;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::Cells;
use crate::bodies;
use crate::copy::without_nul;
use crate::terms::{self, has_value, patients};

/// With the duplicate key, this stays under the 2,704 bytes of an index entry, in either letter case.
const MAX_CONTROL_BYTES: usize = 1_500;
/// For what is only shown in lists.
pub(super) const MAX_SUMMARY_BYTES: usize = 200;

pub(crate) type DuplicateKey = [u8; 32];

pub(crate) struct Incoming {
    pub id: Uuid,
    pub receipt: Receipt,
    /// Even a rejected message has what could be made out.
    pub summary: Summary,
    /// Or why there is nothing to load into a schema's tables.
    pub content: Result<Content, String>,
    /// In place of `content`, for a format other than HL7.
    pub document: Option<super::documents::Readable>,
}

/// What a receipt is listed and found by.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub message_type: Option<String>,
    pub control_id: Option<String>,
    pub patient_id: Option<String>,
    pub patient_name: Option<String>,
    pub terms: Vec<i64>,
}

pub(crate) struct Content {
    /// The MessageID, should the message be new.
    pub fresh_id: Uuid,
    /// UTF-8 without NUL.
    pub text: Bytes,
    pub partner: String,
    pub message_type: Option<String>,
    pub event: Option<String>,
    /// `None` when the message is never a duplicate.
    pub key: Option<DuplicateKey>,
    pub digest: Digest,
    pub cells: Cells,
    pub warnings: Vec<String>,
}

/// Tells a repeat from a revision without reading the stored message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Digest {
    /// Of everything but MSH-7.
    pub content: u128,
    pub header: u128,
}

impl Digest {
    pub fn to_bytes(self) -> Vec<u8> {
        [self.content.to_be_bytes(), self.header.to_be_bytes()].concat()
    }

    /// Bytes that a user has overwritten give a digest that equals no message's.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let half = |half: Option<&[u8; 16]>| half.copied().map_or(0, u128::from_be_bytes);
        Self { content: half(bytes.first_chunk()), header: half(bytes.last_chunk()) }
    }
}

impl Incoming {
    /// `site_fields` are those under `search.fields`.
    pub fn read(receipt: Receipt, site_fields: &[Path]) -> Self {
        // Only another program's receipt could lack an id. It still gets the same one each time.
        let id = ReceiptId::try_from(&receipt.id)
            .map_or_else(|_| Uuid::from_u128(xxh3_128(&receipt.body)), |id| id.0);
        let content = match &receipt.rejection {
            Some(reason) => Err(reason.clone()),
            None if !receipt.format.is_empty() => match super::documents::read(&receipt) {
                Ok((summary, document)) => {
                    return Self {
                        id,
                        receipt,
                        summary,
                        content: Err(String::new()),
                        document: Some(document),
                    };
                }
                Err(reason) => Err(reason),
            },
            None => read_content(&receipt, site_fields),
        };
        let (summary, content) = match content {
            Ok((summary, content)) => (summary, Ok(content)),
            Err(reason) => (salvage(&receipt, site_fields), Err(reason)),
        };
        Self { id, receipt, summary, content, document: None }
    }

    /// What goes into a schema's tables. A resend has been there already.
    pub fn loadable(&self) -> Option<&Content> {
        self.content.as_ref().ok().filter(|_| self.receipt.resend.is_none())
    }

    /// The MSH segment, without its CR.
    pub fn header(&self) -> &[u8] {
        bodies::split_header(&self.receipt.body).0
    }

    /// For `OriginalBytes`.
    pub fn bytes_unlike_text(&self) -> Option<&Bytes> {
        Some(&self.receipt.body)
            .filter(|body| self.content.as_ref().is_ok_and(|content| content.text != *body))
    }
}

fn read_content(receipt: &Receipt, site_fields: &[Path]) -> Result<(Summary, Content), String> {
    let charset = receipt.charset.parse::<Charset>().map_err(|error| error.to_string())?;
    let text = match charset.decode(&receipt.body).map_err(|error| error.to_string())? {
        Cow::Borrowed(text) => receipt.body.slice_ref(text.as_bytes()),
        Cow::Owned(text) => text.into(),
    };
    let message = Message::parse_in(str::from_utf8(&text).expect("it was decoded"), charset);
    Ok(describe(receipt, &message.map_err(|error| error.to_string())?, &text, site_fields))
}

fn describe(receipt: &Receipt, message: &Message, text: &Bytes, site_fields: &[Path]) -> (Summary, Content) {
    let header = message.header();
    let kind = header.field(9).part(1);
    let partner =
        [header.field(3), header.field(4), header.field(5), header.field(6), kind.part(1), kind.part(2)]
            .map(|part| part.raw());
    let control = header.field(10);
    let key = (receipt.check_duplicates && has_value(control.raw()))
        .then(|| duplicate_key([control.raw(), &control.decoded()].into_iter().chain(partner)));

    let cells = Cells::of(message, text);
    let mut warnings = receipt.warnings.clone();
    if cells.had_nul {
        warnings.push("NUL characters are left out of the text columns".to_owned());
    }
    if cells.past_limits > 0 {
        warnings
            .push(format!("{} value(s) are too far out in their segment to get a column", cells.past_limits));
    }
    if message.stray_lines() > 0 {
        warnings.push(format!("{} line(s) are not segments, and are in no table", message.stray_lines()));
    }
    let joined = message.joined();
    let oddities = [
        (
            joined.is_some(),
            "a segment goes on in ADD; its columns hold only its first line, and hl7_value reads it whole",
        ),
        (
            message.is_fragment(),
            "it is a fragment of a message (DSC or ADD), and fragments are not put together",
        ),
        (
            message.switches_charset(),
            "an escape switches to another character set; the text after it is read in the first",
        ),
    ];
    warnings.extend(oddities.into_iter().filter(|(is_so, _)| *is_so).map(|(_, warning)| warning.to_owned()));
    if control.decoded().len() > MAX_CONTROL_BYTES {
        warnings.push(format!("MsgControl holds only the first {MAX_CONTROL_BYTES} bytes of MSH-10"));
    }
    let content = Content {
        fresh_id: Uuid::now_v7(),
        text: match without_nul(message.as_str()) {
            Cow::Borrowed(_) => text.clone(),
            Cow::Owned(clean) => clean.into(),
        },
        partner: partner.join("|"),
        message_type: cut(&kind.part(1).value(), usize::MAX),
        event: cut(&kind.part(2).value(), usize::MAX),
        key,
        digest: digest(receipt, message),
        cells,
        warnings,
    };
    let joined = joined.as_deref().and_then(|text| Message::parse_in(text, message.charset()).ok());
    (summarise(joined.as_ref().unwrap_or(message), site_fields), content)
}

/// Each value goes in with its length, so no two lists of values give the same bytes.
fn duplicate_key<'a>(values: impl Iterator<Item = &'a str>) -> DuplicateKey {
    let mut hash = Sha256::new();
    for value in values {
        hash.update((value.len() as u64).to_be_bytes());
        hash.update(value);
    }
    hash.finalize().into()
}

fn digest(receipt: &Receipt, message: &Message) -> Digest {
    let (header, rest) = bodies::split_header(&receipt.body);
    let mut content = Xxh3Default::new();
    content.update(receipt.charset.as_bytes());
    for (_, field) in (1..).zip(message.header().fields()).filter(|(number, _)| *number != 7) {
        content.update(field.raw().as_bytes());
        content.update(b"\r");
    }
    content.update(rest);
    Digest { content: content.digest128(), header: xxh3_128(header) }
}

fn summarise(message: &Message, site_fields: &[Path]) -> Summary {
    let header = message.header();
    let kind = header.field(9).part(1);
    let patient = patients(message).next();
    let id = patient
        .and_then(|pid| [3, 2].map(|field| pid.field(field).value()).into_iter().find(|id| has_value(id)));
    let name = patient.map(|pid| pid.field(5).part(1));
    let pair = |first: Cow<str>, separator: &str, second: Cow<str>| {
        cut(format!("{first}{separator}{second}").trim_end_matches(separator), MAX_SUMMARY_BYTES)
    };
    Summary {
        message_type: pair(kind.part(1).value(), "^", kind.part(2).value()),
        control_id: cut(&header.field(10).decoded(), MAX_CONTROL_BYTES),
        patient_id: id.and_then(|id| cut(&id, MAX_SUMMARY_BYTES)),
        patient_name: name.and_then(|name| pair(name.part(1).value(), ", ", name.part(2).value())),
        terms: terms::of_message(message, site_fields),
    }
}

/// A rejected message is most often sound but for a byte, and someone will look for it by patient.
fn salvage(receipt: &Receipt, site_fields: &[Path]) -> Summary {
    let text = bodies::readable(&receipt.body, &receipt.charset);
    Message::parse(&text).map(|message| summarise(&message, site_fields)).unwrap_or_default()
}

/// `None` for empty.
pub(super) fn cut(text: &str, max_bytes: usize) -> Option<String> {
    Some(without_nul(&text[..text.floor_char_boundary(max_bytes)]).into_owned())
        .filter(|text| !text.is_empty())
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn incoming(text: &str) -> Incoming {
        Incoming::read(
            Receipt {
                id: ReceiptId::fresh().into(),
                body: text.to_owned().into(),
                charset: Charset::UTF_8.name().to_owned(),
                check_duplicates: true,
                ..Receipt::default()
            },
            &[],
        )
    }

    fn key(text: &str) -> Option<DuplicateKey> {
        incoming(text).content.unwrap().key
    }

    #[test]
    fn values_that_join_to_the_same_text_make_different_keys() {
        let keys = [
            "MSH|^~\\&|AB|C|||1||ADT^A01|7\r",
            "MSH|^~\\&|A|BC|||1||ADT^A01|7\r",
            "MSH#^~\\&#A|B#C###1##ADT^A01#7\r",
            "MSH#^~\\&#A#B|C###1##ADT^A01#7\r",
            "MSH|^~\\&|A^B|C|||1||ADT^A01|7\r",
            "MSH|^~\\&|A\\S\\B|C|||1||ADT^A01|7\r",
            "MSH|^~\\&|AB|C|||1||ADT^A01|7^1\r",
            "MSH|^~\\&|AB|C|||1||ADT^A01|7\0\r",
        ]
        .map(key);
        assert_eq!(keys.iter().flatten().collect::<std::collections::HashSet<_>>().len(), keys.len());
    }

    #[test]
    fn the_key_leaves_out_the_time_and_the_structure() {
        assert_eq!(
            key("MSH|^~\\&|A||||1||ADT^A01|7\r"),
            key("MSH|^~\\&|A||||2||ADT^A01^ADT_A01|7|P\rPID|1\r")
        );
    }

    #[test]
    fn an_empty_control_id_makes_no_key() {
        assert_eq!(key("MSH|^~\\&|A||||1||ADT^A01||P\r"), None);
    }
}
