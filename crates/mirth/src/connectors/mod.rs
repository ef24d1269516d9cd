//! Mirth's connectors as the keys of sources and links.

mod database;
mod files;
mod polling;
mod tcp;
mod templates;
mod web;

pub(crate) use self::web::{has_body, response as http_response};
use crate::channel::{Draft, Step};
use crate::element::Element;
use crate::report::State;
use crate::yaml::Map;

/// Options that only tune Mirth, that only its editor reads, or that the report's list of differences covers.
const WITHOUT_COUNTERPART: &str = "queueBufferSize bufferSize processingThreads threadCount threadAssignmentVariable rotate \
    queueEnabled sendFirst retryCount retryInterval regenerateTemplate includeFilterTransformer reattachAttachments resourceIds \
    respondAfterProcessing firstResponse responseVariable defaultQueueOnResponses defaultQueueOffResponses responseQueueOnVariables \
    responseQueueOffVariables processBatch keepConnectionOpen maxIdleTime validateConnection cacheResults fetchSize reconnectInterval \
    sendTimeout checkRemoteHost queueOnResponseTimeout temporary realm driver usePreemptiveAuthentication binaryMimeTypes \
    binaryMimeTypesRegex responseBinaryMimeTypes responseBinaryMimeTypesRegex parseMultipart responseParseMultipart includeMetadata \
    responseIncludeMetadata headersVariable parametersVariable responseHeadersVariable attachmentsVariable credentialsVariable \
    proxyAddress proxyPort localAddress localPort responseAddress responsePort maxRetries secure passive validateResponse \
    useStrictValidation wsdlUrl service port operation wsdlCacheId wsdlDefinitionMap oneWay";

/// Options that are not carried over, with the values at which they do nothing. So does `false`, for any.
const IDLE_VALUES: [(&str, &str); 6] = [
    ("respondOnNewConnection", "0"),
    ("ackBytes", "06"),
    ("nackBytes", "15"),
    ("authType", "NONE"),
    ("ignoreDot", "true"),
    ("ignoreFileSizeMaximum", "true"),
];

pub(crate) fn note_unread(draft: &mut Draft, properties: &Element) {
    let is_known = |name: &str, value: &str| {
        value == "false"
            || WITHOUT_COUNTERPART.split_whitespace().any(|known| known == name)
            || IDLE_VALUES.contains(&(name, value))
    };
    for name in properties.unread(&is_known) {
        draft.attend(format!(
            "Mirth's option `{name}` is set, and is not carried over. Check whether it matters"
        ));
    }
}

fn refuse(draft: &mut Draft, what: &str) -> Map {
    draft.note(
        State::Unsupported,
        format!("Heptad has no {what}. Choose another kind here, or leave this channel in Mirth"),
    );
    Map::default()
}

/// The keys for a source's inbound data type.
pub(crate) fn format(connector: &Element) -> Map {
    match connector.text("transformer/inboundDataType") {
        "HL7V2" => Map::default(),
        "XML" | "HL7V3" => Map::of("format", "xml"),
        "JSON" => Map::of("format", "json").with("take", "whole"),
        _ => Map::of("format", "text"),
    }
}

pub(crate) fn deploy(draft: &Draft, step: &mut Step) {
    step.stage("global_deploy", [draft.global_script("Deploy")]);
    step.stage("deploy", [draft.script("deploy", draft.channel.text("deployScript"))]);
}

/// What the source's own script must do first goes into `step`.
pub(crate) fn source(draft: &mut Draft, connector: &Element, step: &mut Step) -> Map {
    let nothing = Element::default();
    let properties = connector.find("properties").unwrap_or(&nothing);
    let keys = match connector.text("transportName") {
        "Channel Reader" => Map::default(),
        "TCP Listener" => tcp::source(draft, properties),
        "HTTP Listener" => web::source(draft, properties, format(connector).is_empty(), step),
        "File Reader" => files::source(draft, properties),
        "Database Reader" => database::source(draft, properties, step),
        "JavaScript Reader" => polling::timer(draft, properties, properties.text("script"), Map::default()),
        other => return refuse(draft, other),
    };
    let mut keys = keys.with("charset", charset(properties).filter(|_| !is_binary(properties)));
    if is_binary(properties) {
        step.keys.set("base64", true);
        keys.set("format", "binary");
    }
    note_unread(draft, properties);
    if keys.get("format").is_some() { keys } else { keys.and(format(connector)) }
}

/// The script of a destination that is one.
pub(crate) fn writer_code(connector: &Element) -> Option<&str> {
    match connector.text("transportName") {
        "JavaScript Writer" => Some(connector.text("properties/script")),
        "Database Writer" if connector.is("properties/useScript") => Some(connector.text("properties/query")),
        _ => None,
    }
}

/// A script names its own database.
pub(crate) fn note_writer_options(draft: &mut Draft, connector: &Element) {
    if let Some(properties) = connector.find("properties") {
        properties.pass_over(&[
            "url",
            "username",
            "password",
            "destinationConnectorProperties/retryIntervalMillis",
            "queueConnectorProperties",
        ]);
        note_unread(draft, properties);
    }
}

/// Gives the link, and the character set to send in. Its templates go into `step`, and `stem` starts their files' names.
pub(crate) fn link(
    draft: &mut Draft,
    connector: &Element,
    stem: &str,
    step: &mut Step,
) -> (Map, Option<String>) {
    let nothing = Element::default();
    let properties = connector.find("properties").unwrap_or(&nothing);
    let (keys, content) = match connector.text("transportName") {
        "TCP Sender" => (tcp::link(draft, connector, properties), "template"),
        "File Writer" => (files::link(draft, properties, step), "template"),
        "HTTP Sender" => (web::link(draft, properties, step), "content"),
        "Web Service Sender" => (web::soap_link(draft, properties, step), "envelope"),
        "SMTP Sender" => (web::email_link(draft, properties, step), "body"),
        "Database Writer" => (database::link(draft, properties, step), ""),
        "Channel Writer" => (channel_link(draft, properties, step), "channelTemplate"),
        other => return (refuse(draft, other), None),
    };
    step.keys.set("base64", is_binary(properties).then_some(true));
    let has_body = content != "content" || web::has_body(properties);
    properties
        .find(content)
        .map(Element::value)
        .filter(|_| has_body)
        .into_iter()
        .for_each(|template| step.content(draft, stem, template));

    let interval = ["destinationConnectorProperties", "queueConnectorProperties"]
        .into_iter()
        .find_map(|group| properties.number(&format!("{group}/retryIntervalMillis")));
    let keys = keys.with("retry_max", interval.filter(|interval| ![0, 10_000].contains(interval)).map(time));
    let is_hl7 = connector.text("transformer/outboundDataType") == "HL7V2";
    let own = charset(properties).filter(|own| {
        own != "UTF-8"
            || draft
                .channel
                .find("sourceConnector/properties")
                .and_then(charset)
                .is_some_and(|read| read != *own)
    });
    if own.is_some() && is_hl7 {
        draft.attend("The destination's `charset` also sets MSH-18, which Mirth left alone. Check that the receiver takes that");
    }
    note_unread(draft, properties);
    (keys, own)
}

fn channel_link(draft: &mut Draft, properties: &Element, step: &mut Step) -> Map {
    let id = properties.text("channelId");
    step.keys.set("forwards", properties.texts("mapVariables"));
    if id.contains('$') {
        draft.attend("The channel to write to is chosen when the message comes. Give each one a destination of its own, with a `source` link");
    }
    match matches!(id, "none" | "") || id.contains('$') {
        true => Map::of("script", Map::of("code", "// Mirth sent these to no channel."))
            .with("enabled", id.contains('$').then_some(false)),
        false => Map::of("source", draft.target(id)),
    }
}

/// Whether the connector has bytes where its scripts have Base64.
pub(crate) fn is_binary(properties: &Element) -> bool {
    properties.is("binary") || properties.is("dataTypeBinary")
}

fn charset(properties: &Element) -> Option<String> {
    let names = ["charsetEncoding", "charset", "encoding"].map(|key| properties.text(key));
    names.into_iter().find(|name| !matches!(*name, "" | "DEFAULT_ENCODING" | "NONE")).map(str::to_owned)
}

fn time(milliseconds: u64) -> String {
    let units = [("h", 3_600_000), ("m", 60_000), ("s", 1_000)];
    let (unit, size) = units
        .into_iter()
        .find(|(_, size)| milliseconds >= *size && milliseconds.is_multiple_of(*size))
        .unwrap_or(("ms", 1));
    format!("{}{unit}", milliseconds / size)
}

/// A timeout, unless it is none or Heptad's default.
fn timeout(properties: &Element, key: &str) -> Option<String> {
    properties.number(key).filter(|milliseconds| ![0, 30_000].contains(milliseconds)).map(time)
}

/// Keys that switch a source off if another channel has its port or folder.
fn claim(draft: &mut Draft, place: String, what: &str) -> Map {
    let metadata = draft.channel.find("exportData/metadata").unwrap_or(draft.channel);
    if metadata.is_not("enabled") {
        return Map::default();
    }
    let owner = draft.context.places.borrow_mut().entry(place).or_insert(draft.source.clone()).clone();
    if owner == draft.source {
        return Map::default();
    }
    draft.attend(format!("The source `{owner}` has the same {what}, so this one is disabled. Give it another, or disable that one"));
    Map::of("enabled", false)
}
