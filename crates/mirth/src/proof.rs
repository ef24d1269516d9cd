//! Turns the messages of an export into route tests: what came in, and what Mirth sent.

use std::collections::BTreeMap;

use crate::channel::Draft;
use crate::element::Element;
use crate::names::Names;
use crate::site::{Context, Site};
use crate::yaml::Map;
use crate::{State, connectors};

/// Where each kind of destination records its template, as it was filled in.
const TEMPLATES: [&str; 5] = ["template", "channelTemplate", "content", "body", "envelope"];

/// Gives how many tests each channel has.
pub(crate) fn add_tests(
    context: &Context,
    drafts: &[Draft],
    site: &mut Site,
    left_out: &mut Vec<String>,
) -> Vec<usize> {
    let mut tests = vec![Map::default(); drafts.len()];
    let (mut names, mut skipped) = (Names::default(), BTreeMap::<&str, usize>::new());
    for message in &context.export.messages {
        let index = drafts.iter().position(|draft| draft.channel.text("id") == message.text("channelId"));
        let Some(index) = index.filter(|&index| drafts[index].state() != State::Unsupported) else {
            *skipped.entry("their channel is not in the site").or_default() += 1;
            continue;
        };
        let name = names.claim(&format!(
            "{}-{}",
            drafts[index].source,
            message.number("messageId").unwrap_or_default()
        ));
        match test(&drafts[index], message, &format!("tests/{}/{name}", drafts[index].source), site) {
            Ok(test) => tests[index].set(&name, test),
            Err(reason) => *skipped.entry(reason).or_default() += 1,
        }
    }
    left_out.extend(
        skipped
            .into_iter()
            .map(|(reason, count)| format!("{count} of the messages gave no test, since {reason}.")),
    );
    for (draft, tests) in drafts.iter().zip(&tests).filter(|(_, tests)| !tests.is_empty()) {
        let text = format!(
            "# What Mirth did with real messages. Run `heptad test`.\n{}",
            Map::of("tests", tests.clone()).document()
        );
        site.add(&format!("tests/{}.yaml", draft.source), text, true);
    }
    tests.iter().map(|tests| tests.0.len()).collect()
}

fn test(draft: &Draft, message: &Element, folder: &str, site: &mut Site) -> Result<Map, &'static str> {
    let parts = Vec::from_iter(message.find("connectorMessages").into_iter().flat_map(Element::entries));
    let (_, source) =
        parts.iter().find(|(number, _)| *number == "0").ok_or("the source's part was not exported")?;
    if source.is("raw/encrypted") {
        return Err("they are encrypted");
    }
    let raw = Some(source.text("raw/content"))
        .filter(|raw| !raw.is_empty())
        .ok_or("Mirth no longer has their content")?;
    if draft.channel.find("sourceConnector/properties").is_some_and(connectors::is_binary) {
        return Err("they came as bytes");
    }
    if message.is_not("processed") {
        return Err("Mirth had not finished with them");
    }
    if source.text("status") == "ERROR" && !is_readable(draft.channel, raw) {
        return Err("they are not in their channel's data type");
    }
    let given = source
        .find("sourceMapContent/content")
        .map(|map| map.find("m").unwrap_or(map))
        .into_iter()
        .flat_map(Element::entries);
    let name = given.filter(|(key, _)| *key == "originalFilename").map(|(_, name)| name.value()).last();
    let is_plain = |name: &&str| {
        !name.starts_with('.')
            && (1..200).contains(&name.len())
            && !name.contains(|c: char| c.is_control() || "/\\".contains(c))
    };
    let file = format!("{folder}/in/{}", name.filter(is_plain).unwrap_or("message"));
    let reads_rows = draft.channel.text("sourceConnector/transportName") == "Database Reader"
        && !draft.channel.is("sourceConnector/properties/useScript");
    let mut files = vec![(file.clone(), if reads_rows { as_row(raw)? } else { raw.to_owned() })];
    let time = source
        .text("receivedDate/time")
        .trim()
        .parse()
        .ok()
        .and_then(|time| jiff::Timestamp::from_millisecond(time).ok());

    let (mut reached, mut sent, mut parked) = (Vec::new(), Map::default(), Map::default());
    for connector in draft.channel.items("destinationConnectors") {
        let part = parts.iter().find(|(number, part)| {
            *number == connector.text("metaDataId") && part.text("status") != "FILTERED"
        });
        let Some((name, (_, part))) = draft.destinations.get(connector.text("name")).zip(part) else {
            continue;
        };
        reached.push(name);
        if part.text("status") == "ERROR" && part.find("encoded").is_none() && part.find("sent").is_none() {
            parked.set(name, "");
        } else if let Some(text) = what_was_sent(connector, part) {
            files.push((format!("{folder}/{name}.sent"), text));
            sent.set(name, Map::of("file", format!("{folder}/{name}.sent")));
        }
    }
    let test =
        Map::of("source", &draft.source).with("file", file).with("at", time.map(|time| time.to_string()));
    // Heptad parks the copies that Mirth never made, and its own destinations are not in Mirth's record.
    for (name, earlier) in draft.followers() {
        parked.set(name, parked.get(earlier).is_some().then_some(""));
    }
    let is_whole = parked.is_empty() && !draft.sends_more;
    let mut expected = Map::of("sent", sent.nonempty()).with("parked", parked.nonempty());
    match source.text("status") {
        "ERROR" => expected = Map::of("rejected", ""),
        _ if is_whole => expected.0.insert(0, ("destinations".to_owned(), reached.into())),
        _ => {}
    }
    let expected = expected.nonempty().ok_or("nothing of them was sent")?;
    files.into_iter().for_each(|(path, text)| site.add(&path, text, true));
    Ok(Map([test.0, expected.0].concat()))
}

/// A test needs a message that its source can read.
fn is_readable(channel: &Element, raw: &str) -> bool {
    match channel.text("sourceConnector/transformer/inboundDataType") {
        "HL7V2" => raw.trim_start().starts_with("MSH"),
        "JSON" => serde_json::from_str::<serde::de::IgnoredAny>(raw).is_ok(),
        "XML" | "HL7V3" => Element::parse(raw).is_ok_and(|top| top.children.len() == 1),
        _ => true,
    }
}

/// None where Mirth kept no record, or the link sends no message.
fn what_was_sent(connector: &Element, part: &Element) -> Option<String> {
    if connectors::writer_code(connector).is_some() {
        return part.find("encoded/content").map(|content| content.value().to_owned());
    }
    let record = Element::parse(part.text("sent/content")).ok()?;
    let properties = record.children.first()?;
    let template = TEMPLATES.iter().find_map(|key| properties.find(key))?;
    let is_sent = template.name != "content" || connectors::has_body(properties);
    (is_sent && !connectors::is_binary(properties)).then(|| template.value().to_owned())
}

/// A `database` source gives JSON where a Database Reader gave XML.
fn as_row(result: &str) -> Result<String, &'static str> {
    let document = Element::parse(result).map_err(|_| "they are no rows")?;
    let cells = document.items("result").iter().map(|cell| {
        format!("{}:{}", serde_json::Value::from(&*cell.name), serde_json::Value::from(cell.value()))
    });
    Ok(format!("{{{}}}", Vec::from_iter(cells).join(",")))
}
