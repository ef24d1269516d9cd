//! A request as one line of the audit trail.

use bytes::Bytes;
use prost_reflect::{DynamicMessage, FieldDescriptor, Value};

/// Room for the ids of the largest command.
const LONGEST_LINE: usize = 128 << 10;
const LONGEST_TEXT: usize = 500;

/// A gRPC frame starts with a flag for compression and its length.
const FRAME_HEADER: usize = 5;

/// Reads the one message of a request's body.
pub fn decode(path: &str, body: &Bytes) -> Option<DynamicMessage> {
    let (service, method) = path.strip_prefix('/')?.split_once('/')?;
    let service = heptad_proto::descriptors().get_service_by_name(service)?;
    let input = service.methods().find(|known| known.name() == method)?.input();
    let (&[0, a, b, c, d], message) = body.split_first_chunk::<FRAME_HEADER>()? else { return None };
    let is_whole = u32::from_be_bytes([a, b, c, d]) as usize == message.len();
    DynamicMessage::decode(input, body.slice(FRAME_HEADER..)).ok().filter(|_| is_whole)
}

/// Such as `text="TEST" limit=50`. Of bodies it gives only the size.
pub fn describe(request: &DynamicMessage) -> String {
    let mut words = Vec::new();
    request.fields().for_each(|(field, value)| add(&field, value, &mut words));
    let mut line = words.join(" ");
    line.truncate(line.floor_char_boundary(LONGEST_LINE));
    line
}

fn add(field: &FieldDescriptor, value: &Value, words: &mut Vec<String>) {
    let name = field.name();
    let shown = match value {
        Value::Message(inner) => return inner.fields().for_each(|(field, value)| add(&field, value, words)),
        Value::List(items) => return items.iter().for_each(|item| add(field, item, words)),
        Value::Map(entries) => {
            let entry = |(key, value): (&prost_reflect::MapKey, &Value)| {
                format!(
                    "{}={}",
                    quoted(key.as_str().unwrap_or_default()),
                    quoted(value.as_str().unwrap_or_default())
                )
            };
            return words.extend(entries.iter().map(entry));
        }
        _ if name == "page" || name.ends_with("secret") => return,
        Value::String(text) => quoted(text),
        Value::Bytes(bytes) => format!("({} bytes)", bytes.len()),
        Value::EnumNumber(number) => {
            let known = field.kind().as_enum().and_then(|values| values.get_value(*number));
            known.and_then(|value| Some(value.name().rsplit('_').next()?.to_lowercase())).unwrap_or_default()
        }
        Value::I64(micros) if name.ends_with("_at") => {
            heptad_proto::time::timestamp(*micros).map(|time| format!("{time:.0}")).unwrap_or_default()
        }
        plain => plain.to_string(),
    };
    words.push(format!("{name}={shown}"));
}

fn quoted(text: &str) -> String {
    format!("{:?}", &text[..text.floor_char_boundary(LONGEST_TEXT)])
}

#[cfg(test)]
mod tests {
    use heptad_proto::v1::SubmitRequest;
    use prost_reflect::prost::Message;

    use super::*;

    #[test]
    fn a_request_is_described_without_its_body() {
        let request =
            SubmitRequest { source: "a\nb".into(), body: "PID|1".into(), ..SubmitRequest::default() };
        let mut frame = vec![0, 0, 0, 0, request.encoded_len() as u8];
        frame.extend(request.encode_to_vec());
        let read = |frame: &[u8]| decode("/heptad.v1.IngestService/Submit", &Bytes::copy_from_slice(frame));

        assert_eq!(describe(&read(&frame).unwrap()), r#"source="a\nb" body=(5 bytes)"#);
        assert!(read(&frame[..frame.len() - 1]).is_none());
    }
}
