//! OBX-5, by the type that OBX-2 gives each of its repetitions.

use heptad_hl7::{Part, Segment};
use jiff::tz::TimeZone;

use super::read::{concept, repetition_concept, text, upper};
use super::{Object, Time, Value};

/// R4 has no `valueAttachment`, so R5's stands in an extension.
pub const ATTACHMENT: &str = "http://hl7.org/fhir/5.0/StructureDefinition/extension-Observation.value";

/// `whole` is OBX-5 as text, which is what a value stays when it is not of its stated type.
pub fn typed(obx: Segment, whole: &str, zone: &TimeZone) -> Value {
    let (field, kind) = (obx.field(5), upper(obx.field(2)));
    let words = Vec::from_iter(field.parts().map(|repetition| in_words(&kind, repetition))).join("\n");
    let words = if words.trim().is_empty() { whole.to_owned() } else { words };
    match &*kind {
        _ if field.parts().count() > 1 => Value::Text(words),
        "NM" | "SN" => Value::Number(words),
        "CE" | "CWE" | "CNE" | "CF" if !concept(field).label().is_empty() => Value::Coded(concept(field)),
        "DT" | "DTM" | "TS" => Time::parse(&text(field), zone).map_or(Value::Text(words), Value::Time),
        "" | "ST" if !obx.field(6).is_empty() => Value::Number(words),
        _ => Value::Text(words),
    }
}

fn in_words(kind: &str, repetition: Part) -> String {
    let parts = |separator: &str| {
        let parts = repetition.parts().flat_map(|component| component.parts()).map(text);
        Vec::from_iter(parts.filter(|part| !part.is_empty())).join(separator)
    };
    match kind {
        "" | "ST" | "TX" | "FT" | "NM" => repetition.decoded().into_owned(),
        "SN" => parts(""),
        "CE" | "CWE" | "CNE" | "CF" => repetition_concept(repetition).label().to_owned(),
        "NR" | "DR" => format!("{} to {}", text(repetition.part(1)), text(repetition.part(2))),
        "NA" | "MA" => parts(", "),
        // A URL may have a bare `&`.
        "RP" => repetition.part(1).decoded().into_owned(),
        "CX" | "EI" | "TS" => text(repetition),
        "ED" if upper(repetition.part(4)) == "A" => repetition.part(5).decoded().into_owned(),
        "ED" => format!("An embedded document ({})", media_type(repetition)),
        _ => parts(" "),
    }
}

/// The extension that holds a document embedded in Base64.
pub fn attachment(obx: Segment) -> Option<Object> {
    let value = Some(obx.field(5).part(1))
        .filter(|_| upper(obx.field(2)) == "ED" && obx.field(5).parts().count() == 1)?;
    Some(Object::new().text("url", ATTACHMENT).set("valueAttachment", embedded(value)?))
}

/// An ED as an Attachment, if it is whole Base64.
pub fn embedded(embedded: Part) -> Option<Object> {
    let data = embedded.part(5).decoded().replace(char::is_whitespace, "");
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
    let is_whole =
        !data.is_empty() && data.len().is_multiple_of(4) && data.trim_end_matches('=').bytes().all(is_base64);
    (upper(embedded.part(4)) == "BASE64" && is_whole)
        .then(|| Object::new().text("contentType", &media_type(embedded)).text("data", &data))
}

fn media_type(embedded: Part) -> String {
    let subtype = text(embedded.part(3)).to_lowercase().replace(char::is_whitespace, "");
    let kind = match &*upper(embedded.part(2)) {
        _ if subtype.contains('/') => return subtype,
        _ if subtype.is_empty() => return "application/octet-stream".to_owned(),
        _ if subtype == "pdf" => "application",
        "IM" | "IMAGE" | "SI" | "NS" => "image",
        "AU" | "AUDIO" => "audio",
        "TEXT" | "TX" | "FT" => "text",
        _ => "application",
    };
    format!("{kind}/{subtype}")
}
