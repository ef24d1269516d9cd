//! A `mirth` script: what one of Mirth's connectors does to a message, in Mirth's dialect.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use heptad_formats::text;
use heptad_hl7::Charset;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Code;

const TYPES: [&str; 6] = ["HL7V2", "HL7V3", "XML", "JSON", "RAW", "DELIMITED"];
const OPTIONS: &str = "type handleRepetitions handleSubcomponents convertLineBreaks useStrictParser stripNamespaces \
    segmentDelimiter columnDelimiter recordDelimiter quoteToken quoteEscapeToken escapeWithDoubleQuote numberedRows ignoreCR \
    columnNames columnWidths splitType batchSkipRecords batchMessageDelimiter batchMessageDelimiterIncluded \
    batchGroupingColumn elementName level query";

/// Mirth's JavaScript, with E4X. `heptad import mirth` writes these.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mirth {
    /// `channelName`. Scripts with the same one share a `globalChannelMap`.
    channel: String,
    /// `channelId`.
    channel_id: Option<String>,
    /// A destination's name in Mirth. A source has none.
    connector: Option<String>,
    /// That destination's metadata id.
    number: Option<u32>,
    /// Default: HL7V2.
    inbound: Option<DataType>,
    /// Default: HL7V2.
    outbound: Option<DataType>,

    /// Files whose functions the other files can use.
    code_templates: Vec<String>,
    /// Runs once for the site, and again when its text changes.
    global_deploy: Option<String>,
    /// Runs once for the channel, and again when its text changes.
    deploy: Option<String>,
    /// Files that get the raw `message`, and may return another.
    preprocessor: Vec<String>,
    /// A file that returns true for the messages to keep.
    filter: Option<String>,
    /// A file that changes `msg` or `tmp`.
    transformer: Option<String>,
    /// A JavaScript Writer's file.
    writer: Option<String>,
    /// A JavaScript Reader's file, for a timer.
    reader: Option<String>,
    /// A Database Reader's file, which gets each row as `resultMap`.
    update: Option<String>,
    /// With `batch`: a file that returns the next message of `reader`.
    batch_script: Option<String>,
    /// Files that run after the destinations.
    postprocessor: Vec<String>,

    /// The file that `tmp` is made from.
    outbound_template: Option<String>,
    /// A file with `${…}`, which is sent in place of the message.
    template: Option<String>,
    /// Text with `${…}`, by the name under which the link finds it in `vars`.
    values: Option<BTreeMap<String, String>>,
    /// Writes the message anew as Mirth does, even without a filter or a transformer.
    rewrite: bool,
    /// The message is a database's row, which scripts see as `<result>`.
    rows: bool,
    /// A source gets bytes, or a destination sends bytes, which scripts see as Base64.
    base64: bool,
    /// Scripts see a request as `<HttpRequest>`, with this much of it.
    http_request: Option<RequestParts>,
    /// Cuts the message into several, by the options of `inbound`.
    batch: bool,
    /// For `destinationSet`: each destination's name and metadata id.
    destinations: BTreeMap<String, u32>,
    /// A message that the filter turns away goes on, with all `destinations` removed.
    keeps_filtered: bool,
    /// What the link's script needs beside the message. At a source, what the postprocessor needs.
    hands_on: Option<Vec<Kept>>,
    /// The variables that the next channel gets in its `sourceMap`.
    forwards: Option<Vec<String>>,
    /// The channels that `router` may name.
    routes_to: Vec<String>,
    /// Sends what the script before gave `router` for this channel.
    routed_to: Option<String>,
    /// Sends this entry of `responseMap`.
    response: Option<String>,
    /// Makes it a response transformer.
    answer: Option<Purpose>,
    /// The names of `connections`, by the JDBC address that scripts give.
    databases: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kept {
    Maps,
    Raw,
    Transformed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RequestParts {
    /// Its body.
    Content,
    /// Its method, path, parameters and headers too.
    Metadata,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Purpose {
    /// Its `responseStatus` decides what becomes of the copy.
    Judge,
    /// Its result goes to the sender.
    Reply,
}

/// A [`Mirth`] whose files are read.
#[derive(Debug)]
pub struct Connector {
    /// With the text of each template in place of its file's name.
    pub settings: Mirth,
    pub code_templates: Vec<Code>,
    /// By the key that names their files.
    pub stages: Vec<(&'static str, Vec<Code>)>,
}

impl Mirth {
    pub fn channel(&self) -> &str {
        &self.channel
    }

    pub(crate) fn load(
        &self,
        read: &mut dyn FnMut(&str) -> std::io::Result<Vec<u8>>,
    ) -> Result<Connector, String> {
        if self.channel.is_empty() {
            return Err("a `mirth` script names its `channel`".to_owned());
        }
        let mut settings = self.clone();
        for template in [&mut settings.outbound_template, &mut settings.template].into_iter().flatten() {
            let bytes = read(template).map_err(|error| format!("cannot read {template}: {error}"))?;
            let decoded = text::decode(&bytes, Charset::UTF_8)
                .map_err(|_| format!("{template} is not UTF-8; save it as UTF-8"))?;
            *template = decoded.0.into_owned();
        }
        let mut codes =
            |files: &[String]| files.iter().map(|file| Code::read(file, read)).collect::<Result<Vec<_>, _>>();
        let stages = [
            ("global_deploy", self.global_deploy.as_slice()),
            ("deploy", self.deploy.as_slice()),
            ("preprocessor", &self.preprocessor),
            ("filter", self.filter.as_slice()),
            ("transformer", self.transformer.as_slice()),
            ("writer", self.writer.as_slice()),
            ("reader", self.reader.as_slice()),
            ("update", self.update.as_slice()),
            ("batch_script", self.batch_script.as_slice()),
            ("postprocessor", &self.postprocessor),
        ];
        let code_templates = codes(&self.code_templates)?;
        let given = stages.into_iter().filter(|(_, files)| !files.is_empty());
        let stages = given.map(|(stage, files)| Ok((stage, codes(files)?))).collect::<Result<_, String>>()?;
        Ok(Connector { settings, code_templates, stages })
    }
}

/// A data type's name, or `type` and its options by Mirth's names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(transparent)]
struct DataType(BTreeMap<String, String>);

impl DataType {
    fn new(keys: BTreeMap<String, String>) -> Result<Self, String> {
        let options = Vec::from_iter(OPTIONS.split_whitespace());
        if let Some(key) = keys.keys().find(|key| !options.contains(&key.as_str())) {
            return Err(crate::unknown_name("option", key, &options));
        }
        match keys.get("type").filter(|name| !TYPES.contains(&name.as_str())) {
            Some(name) => Err(crate::unknown_name("data type", name, &TYPES)),
            None => Ok(Self(keys)),
        }
    }
}

impl<'de> Deserialize<'de> for DataType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DataTypeVisitor)
    }
}

struct DataTypeVisitor;

impl<'de> Visitor<'de> for DataTypeVisitor {
    type Value = DataType;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a data type such as XML, or `type` and its options")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<DataType, E> {
        DataType::new([("type".to_owned(), name.to_owned())].into()).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<DataType, A::Error> {
        DataType::new(BTreeMap::deserialize(MapAccessDeserializer::new(keys))?).map_err(A::Error::custom)
    }
}

impl JsonSchema for DataType {
    fn schema_name() -> Cow<'static, str> {
        "MirthDataType".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "enum": TYPES }, { "type": "object" }] })
    }
}
