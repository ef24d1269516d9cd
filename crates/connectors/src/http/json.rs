//! A copy as a JSON document, for receivers that do not read HL7.

use std::borrow::Cow;

use heptad_hl7::{DecodeError, HeaderError, Message, Part, Segment};
use heptad_proto::v1::Queued;
use heptad_proto::{InvalidId, MessageId, ReceiptId};
use serde::{Serialize, Serializer};

use crate::link::charset_of;

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("the message is not text")]
    Text(#[from] DecodeError),
    #[error("the message is not HL7")]
    Header(#[from] HeaderError),
    #[error(transparent)]
    Id(#[from] InvalidId),
}

#[derive(Serialize)]
struct Document<'a> {
    message_id: String,
    receipt_id: String,
    destination: &'a str,
    control_id: Cow<'a, str>,
    hl7: &'a str,
    segments: Vec<SegmentJson<'a>>,
}

/// Every field has one batching, whatever it holds: a list of repetitions, each with its values by position.
#[derive(Serialize)]
struct SegmentJson<'a> {
    name: String,
    fields: Object<Vec<Object<Cow<'a, str>>>>,
}

/// Keeps its keys in order.
struct Object<T>(Vec<(String, T)>);

impl<T: Serialize> Serialize for Object<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

pub fn document(copy: &Queued) -> Result<Vec<u8>, JsonError> {
    let text = charset_of(copy).decode(&copy.body)?;
    let message = Message::parse_in(&text, charset_of(copy))?;
    let document = Document {
        message_id: MessageId::try_from(&copy.message_id)?.to_string(),
        receipt_id: ReceiptId::try_from(&copy.receipt_id)?.to_string(),
        destination: &copy.destination,
        control_id: message.header().field(10).decoded(),
        hl7: &text,
        segments: message.segments().map(segment).collect(),
    };
    Ok(serde_json::to_vec(&document).expect("every key is text"))
}

fn segment(segment: Segment<'_>) -> SegmentJson<'_> {
    let fields = filled(segment.fields())
        .map(|(number, field)| (number.to_string(), field.parts().map(values).collect()));
    SegmentJson { name: segment.name().to_string(), fields: Object(fields.collect()) }
}

/// By component, as in `4`; subcomponents after the first are `4.2`, `4.3`…
fn values(repetition: Part<'_>) -> Object<Cow<'_, str>> {
    let values = filled(repetition.parts()).flat_map(|(component, part)| {
        filled(part.parts()).map(move |(subcomponent, value)| match subcomponent {
            1 => (component.to_string(), value.decoded()),
            _ => (format!("{component}.{subcomponent}"), value.decoded()),
        })
    });
    Object(values.collect())
}

fn filled<'a>(parts: impl Iterator<Item = Part<'a>>) -> impl Iterator<Item = (usize, Part<'a>)> {
    (1..).zip(parts).filter(|(_, part)| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn every_value_is_decoded_and_has_its_position() {
        let copy = Queued {
            receipt_id: ReceiptId::fresh().into(),
            message_id: MessageId::fresh().into(),
            charset: "windows-1252".to_owned(),
            body: b"MSH|^~\\&||||||||7\rPID|||1^^^A&1.2~~2||T\xC9ST \\T\\ CO^\"\"\r"[..].into(),
            ..Queued::default()
        };
        let document: Value = serde_json::from_slice(&document(&copy).unwrap()).unwrap();
        assert_eq!(document["control_id"], "7");
        assert_eq!(document["segments"][0]["fields"]["2"], json!([{"1": "^~\\&"}]));
        let fields = json!({"3": [{"1": "1", "4": "A", "4.2": "1.2"}, {}, {"1": "2"}], "5": [{"1": "TÉST & CO", "2": "\"\""}]});
        assert_eq!(document["segments"][1], json!({"name": "PID", "fields": fields}));
    }
}
