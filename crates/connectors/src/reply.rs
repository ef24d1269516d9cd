//! Turns answers into messages for the rules, and what the rules make into answers.

use std::collections::BTreeMap;

use bytes::Bytes;
use heptad_formats::{Format, Options, Value};
use heptad_hl7::{Charset, Piece, RawMessage, ReadOptions};
use heptad_proto::v1::Answer;
use heptad_rules::{Body, Outgoing, Run, Steps};
use serde::Deserialize;

/// What a sender is told. The cause may name another patient, so it goes only to the journey.
pub const FAILED: &str = "the answer could not be made";

/// `vars.response`, by which a script shapes an answer over HTTP.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    status: u32,
    content_type: Option<String>,
    headers: BTreeMap<String, String>,
}

/// An answer as a message, in the format that its content type or else its first bytes tell.
pub(crate) struct Readable {
    format: Format,
    message: RawMessage,
}

impl Readable {
    pub fn of(answer: &Answer) -> Self {
        let (media_type, charset) = parse_content_type(&answer.content_type);
        let start =
            answer.body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&answer.body).trim_ascii_start();
        let format = match start {
            _ if start.starts_with(b"MSH") => Format::Hl7,
            _ if media_type.ends_with("json") => Format::Json,
            [b'{' | b'[', ..] => Format::Json,
            [b'<', ..] => Format::Xml,
            _ => Format::Text,
        };
        let read = |format| {
            let options = Options::of_one(format, ReadOptions { charset, ..ReadOptions::default() });
            match <[Piece; 1]>::try_from(heptad_formats::split(&answer.body, options)) {
                Ok([Piece::Message(message)]) => Some(Self { format, message }),
                _ => None,
            }
        };
        read(format).or_else(|| read(Format::Text)).unwrap_or_else(|| Self {
            format: if start.is_empty() { Format::Text } else { Format::Binary },
            message: RawMessage { bytes: answer.body.to_vec(), charset: Charset::UTF_8 },
        })
    }

    pub fn body(&self) -> Body<'_> {
        Body { format: self.format, bytes: &self.message.bytes, charset: self.message.charset }
    }
}

/// The media type in lower case, and the character set if it names a known one.
pub(crate) fn parse_content_type(header: &str) -> (String, Option<Charset>) {
    let header = header.to_ascii_lowercase();
    let mut parts = header.split(';').map(str::trim);
    let media_type = parts.next().unwrap_or_default().to_owned();
    (media_type, parts.find_map(|part| part.strip_prefix("charset=")?.trim_matches('"').parse().ok()))
}

pub(crate) fn content_type(format: Format, charset: Charset) -> String {
    match format {
        Format::Json | Format::Binary => format.media_type().to_owned(),
        _ => format!("{}; charset={charset}", format.media_type()),
    }
}

/// What the steps make of `body`, or `None` if they leave all as it is. After `drop()`, the answer is empty.
pub fn by_steps(steps: &Steps, body: Body, run: &Run) -> Result<Option<Answer>, String> {
    let made = steps.apply(body, run).map_err(|failure| failure.to_string())?;
    let response = Value::from_json(&run.variables()).ok().and_then(|variables| match variables {
        Value::Object(entries) => entries.into_iter().find(|(name, _)| name == "response"),
        _ => None,
    });
    let response =
        response.map(|(_, value)| serde_json::from_str::<Response>(&value.to_string())).transpose();
    let response = response
        .map_err(|error| format!("vars.response has `status`, `content_type` and `headers`: {error}"))?;
    let is_untouched = matches!(&made[..], [Outgoing { changed: None, .. }]);
    if is_untouched && response.is_none() {
        return Ok(None);
    }
    let Response { status, content_type: chosen_type, headers } = response.unwrap_or_default();
    let outputs = Vec::from_iter(made.into_iter().filter_map(|made| Some((made.format, made.changed?))));
    let own_type = outputs.first().map(|(format, output)| content_type(*format, output.charset));
    Ok(Some(Answer {
        body: outputs.into_iter().flat_map(|(_, output)| output.bytes).collect::<Bytes>(),
        content_type: chosen_type.or(own_type).unwrap_or_default(),
        status,
        headers,
        ..Answer::default()
    }))
}
