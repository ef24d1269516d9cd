//! TCP Listener and TCP Sender.

use super::{claim, refuse, templates, time, timeout};
use crate::channel::Draft;
use crate::element::Element;
use crate::yaml::Map;

pub(super) const LISTENER: [&str; 2] =
    ["listenerConnectorProperties/host", "listenerConnectorProperties/port"];
const REMOTE: [&str; 2] = ["remoteAddress", "remotePort"];

fn framing(draft: &mut Draft, properties: &Element) -> Map {
    let Some(mode) = properties.find("transmissionModeProperties") else { return Map::default() };
    if !matches!(mode.text("pluginPointName"), "MLLP" | "Basic") {
        return refuse(draft, &format!("transmission mode {}", mode.text("pluginPointName")));
    }
    let bytes = |key, usual: &str| match mode.text(key).trim() {
        "" => Some("none"),
        own => Some(own).filter(|own| !own.eq_ignore_ascii_case(usual)),
    };
    Map::of("start_bytes", bytes("startOfMessageBytes", "0B"))
        .with("end_bytes", bytes("endOfMessageBytes", "1C0D"))
        .with("release", mode.is("useMLLPv2").then_some(2))
}

pub(super) fn source(draft: &mut Draft, properties: &Element) -> Map {
    let (mut keys, dials) = (Map::default(), properties.is_not("serverMode"));
    // Before 3.2, a source that dials has its sender's address in the listener's place.
    let has_remote = dials && !properties.text("remoteAddress").is_empty();
    let address =
        templates::address(draft, properties, if has_remote { REMOTE } else { LISTENER }, &mut keys);
    properties.pass_over(&[LISTENER, REMOTE].concat());
    if !dials && keys.is_empty() {
        keys = claim(draft, format!("port {}", address.rsplit(':').next().unwrap_or_default()), "port");
    }
    let mllp = Map::of(if dials { "connect" } else { "listen" }, address)
        .and(framing(draft, properties))
        .with(
            "idle_timeout",
            properties
                .number("receiveTimeout")
                .filter(|limit| *limit > 0 && properties.is_not("keepConnectionOpen"))
                .map(time),
        )
        .with(
            "max_connections",
            properties.number("maxConnections").filter(|count| ![0, 10].contains(count)),
        );
    Map::of("mllp", mllp).and(keys)
}

pub(super) fn link(draft: &mut Draft, connector: &Element, properties: &Element) -> Map {
    let (mut keys, listens) = (Map::default(), properties.is("serverMode"));
    let address = templates::address(
        draft,
        properties,
        if listens { ["localAddress", "localPort"] } else { REMOTE },
        &mut keys,
    );
    properties.pass_over(&["remoteAddress", "remotePort", "maxConnections"]);
    let is_unanswered = properties.is("ignoreResponse");
    let mllp = Map::of(if listens { "listen" } else { "address" }, address)
        .and(framing(draft, properties))
        .with("ack", is_unanswered.then_some("none"))
        .with("ack_timeout", timeout(properties, "responseTimeout").filter(|_| !is_unanswered))
        .with("close_after_each", (properties.is_not("keepConnectionOpen") && !listens).then_some(true));
    if !is_unanswered && connector.text("responseTransformer/inboundDataType") != "HL7V2" {
        draft.attend("Heptad waits for an HL7 ACK. If the receiver sends none, set `ack: none`, or judge its answer with `answer.script`");
    }
    let rules = connector
        .find("responseTransformer/inboundProperties/responseValidationProperties")
        .filter(|_| !is_unanswered);
    let usual = [
        ("successfulACKCode", "AA,CA"),
        ("validateMessageControlId", "true"),
        ("originalMessageControlId", "Destination_Encoded"),
    ];
    let changed = usual
        .into_iter()
        .find(|(key, value)| rules.is_some_and(|rules| !["", value].contains(&rules.text(key))));
    if let Some((key, _)) = changed {
        draft.attend(format!("Mirth's `{key}` for responses is changed. Heptad takes AA or CA with the message's own control id. See `allow_empty_msa2` and `answer.script`"));
    }
    // Mirth never sends a refused message again.
    Map::of("mllp", mllp)
        .with("on_ack", (!is_unanswered).then(|| Map::of("AR", "park").with("CE", "park")))
        .and(keys)
}
