//! Data types and their options.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::Draft;
use crate::element::Element;
use crate::report::State;
use crate::yaml::{Map, Yaml};

/// The options that scripts honour, each with its default.
const OPTIONS: [(&str, &str); 15] = [
    ("handleRepetitions", "true"),
    ("handleSubcomponents", "true"),
    ("convertLineBreaks", "true"),
    ("useStrictParser", "false"),
    ("stripNamespaces", "false"),
    ("segmentDelimiter", "\\r"),
    ("columnDelimiter", ","),
    ("recordDelimiter", "\\n"),
    ("quoteToken", "\""),
    ("quoteEscapeToken", "\\"),
    ("escapeWithDoubleQuote", "true"),
    ("numberedRows", "false"),
    ("ignoreCR", "true"),
    ("columnNames", ""),
    ("columnWidths", ""),
];

/// Each is absent if it is plain HL7.
pub(super) struct Types {
    pub inbound: Yaml,
    pub outbound: Yaml,
    /// Even without a filter or steps.
    pub change_the_message: bool,
}

impl Types {
    pub fn of(draft: &mut Draft, transformer: &Element) -> Self {
        let [from, to] = ["inboundDataType", "outboundDataType"].map(|key| transformer.text(key));
        let reading = options(draft, from, transformer.find("inboundProperties/serializationProperties"));
        let mut writing =
            options(draft, to, transformer.find("outboundProperties/deserializationProperties"));
        let change_the_message = from != to || !reading.is_empty() || !writing.is_empty();
        if outbound_template(transformer).is_some() {
            writing = options(draft, to, transformer.find("outboundProperties/serializationProperties"))
                .and(writing);
        }
        Self { inbound: written(from, reading), outbound: written(to, writing), change_the_message }
    }

    pub fn is_plain_hl7(&self) -> bool {
        self.inbound == Yaml::Absent && self.outbound == Yaml::Absent
    }
}

pub(super) fn written(kind: &str, options: Map) -> Yaml {
    match options.is_empty() {
        true => Some(kind).filter(|kind| *kind != "HL7V2").into(),
        false => Map::of("type", kind).and(options).into(),
    }
}

/// Those that differ from their defaults.
pub(super) fn options(draft: &mut Draft, kind: &str, properties: Option<&Element>) -> Map {
    let mut options = Map::default();
    if !["HL7V2", "HL7V3", "XML", "JSON", "RAW", "DELIMITED"].contains(&kind) {
        draft.note(
            State::Unsupported,
            format!("Heptad does not have the data type {kind}. RAW passes such messages on unread"),
        );
        return options;
    }
    let Some(properties) = properties else { return options };
    let is_strict = properties.is("useStrictParser");
    for (name, usual) in OPTIONS {
        let Some(option) = properties.find(name) else { continue };
        let value = if option.children.is_empty() {
            option.value().to_owned()
        } else {
            properties.texts(name).join(",")
        };
        let is_idle = name == "stripNamespaces" && kind == "HL7V2" && !is_strict;
        options.set(name, (value != usual && !value.is_empty() && !is_idle).then_some(value));
    }
    if properties.is("useStrictValidation") && is_strict {
        draft.attend("The strict parser validates nothing here. `heptad validate` does, and a source's `refuse` turns messages away");
    }
    if is_strict {
        draft.attend("The strict parser knows the groups of common messages only, by their names in HL7 2.5. Prove this channel on its own messages");
    }
    crate::connectors::note_unread(draft, properties);
    options
}

/// Its text, and an extension for its file.
pub(super) fn outbound_template(transformer: &Element) -> Option<(String, &'static str)> {
    let element = transformer.find("outboundTemplate")?;
    let decoded = element
        .is_base64
        .then(|| BASE64_STANDARD.decode(element.value().replace(char::is_whitespace, "")).ok())
        .flatten();
    let text = decoded
        .map_or_else(|| element.value().to_owned(), |bytes| String::from_utf8_lossy(&bytes).into_owned());
    let extension = match transformer.text("outboundDataType") {
        "HL7V2" => "hl7",
        "XML" | "HL7V3" => "xml",
        "JSON" => "json",
        _ => "txt",
    };
    (!text.trim().is_empty()).then_some((text, extension))
}
