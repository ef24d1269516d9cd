//! `${…}` in a connector's options: filled in now from the configuration map, or for each message by the script.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::channel::{Draft, Step};
use crate::element::Element;
use crate::yaml::Map;

/// Stands for what is not known until a person sets it. No name under `invalid` exists.
pub(super) const UNKNOWN_HOST: &str = "set-me.invalid";

pub(super) static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(
        r#"\$!?\{(?<braced>(?:'[^']*'|"[^"]*"|[^}])+)\}|\$!?(?<bare>[A-Za-z][\w-]*(?:\.\w+(?:\([^)]*\))?)*)"#,
    )
});
static HOST: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"^[\w.-]+:\d{1,5}$"));

pub(super) fn name<'t>(reference: &Captures<'t>) -> &'t str {
    reference.name("braced").or(reference.name("bare")).map_or("", |name| name.as_str())
}

/// An option, with what is the same for every message filled in.
pub(super) fn fixed(draft: &Draft, text: &str) -> String {
    let fill = |reference: &Captures| match name(reference) {
        "channelName" => draft.channel.text("name").to_owned(),
        "channelId" => draft.channel.text("id").to_owned(),
        key => {
            draft.context.export.configuration.get(key).cloned().unwrap_or_else(|| reference[0].to_owned())
        }
    };
    REFERENCE.replace_all(text.trim(), fill).into_owned()
}

pub(super) fn is_fixed(text: &str) -> bool {
    !REFERENCE.is_match(text)
}

/// An option that Heptad needs before any message comes. If it is not known, the keys to switch the connector off are set.
pub(super) fn required(draft: &mut Draft, text: &str, what: &str, keys: &mut Map) -> Option<String> {
    let text = Some(fixed(draft, text)).filter(|text| !text.is_empty() && is_fixed(text));
    if text.is_none() {
        switch_off(draft, what, keys);
    }
    text
}

pub(super) fn switch_off(draft: &mut Draft, what: &str, keys: &mut Map) {
    draft.attend(format!("Its {what} is blank, or comes from a variable that the configuration map lacks. Set it, and take out `enabled: false`"));
    keys.set("enabled", false);
}

pub(super) fn address(
    draft: &mut Draft,
    properties: &Element,
    [host, port]: [&str; 2],
    keys: &mut Map,
) -> String {
    let address = fixed(draft, &format!("{}:{}", properties.text(host).trim(), properties.text(port).trim()));
    if HOST.is_match(&address) {
        return address;
    }
    switch_off(draft, "address", keys);
    format!("{UNKNOWN_HOST}:1")
}

/// As a template of a link, whose values the destination's script puts in `vars`.
pub(super) fn for_link(draft: &mut Draft, text: &str, step: &mut Step) -> String {
    let reads_files = draft.channel.text("sourceConnector/transportName") == "File Reader";
    if text.contains('$') && ["#if", "#foreach", "#set"].iter().any(|directive| text.contains(directive)) {
        return format!("{{vars.{}}}", step.value(draft, text));
    }
    let fill = |reference: &Captures| match name(reference) {
        "originalFilename"
            if reads_files
                && !draft.channel.is("sourceConnector/properties/sourceConnectorProperties/processBatch") =>
        {
            "{origin.name}".to_owned()
        }
        "UUID" => "{uuid}".to_owned(),
        _ => format!("{{vars.{}}}", step.value(draft, &reference[0])),
    };
    REFERENCE.replace_all(text.trim(), fill).into_owned()
}
