//! TXA, with the OBX segments that hold its content.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Chart;
use crate::code_maps::DOCUMENT_CONFIDENTIALITY;
use crate::data_types::*;
use crate::entries::Effect;
use crate::reading::Segment;
use crate::systems::is_uri;
use crate::types::{Object, read};

pub(super) fn convert(chart: &Chart) {
    for txa in chart.named("TXA") {
        let content = content(chart, txa);
        let status = match (&*chart.reading.event, &*txa.at(19).upper()) {
            ("T11", _) | (_, "CA") => "entered-in-error",
            (_, "OB") => "superseded",
            _ => "current",
        };
        // A notice without content must not take away the content that the server has.
        let effect = Effect::replace_if(!content.is_empty() || status != "current");
        let id =
            number(txa.at(12)).or_else(|| number(txa.at(16))).unwrap_or_else(|| chart.reading.digest.clone());
        let key = chart.owner.child("DocumentReference", &[&chart.reading.sender, &id]);
        let mut document = document(chart, txa).set("status", status).set("content", content);
        if !document.has("content") {
            document = document.set("content", [one("attachment", unknown())]);
        }
        chart.reading.entries.add(&chart.distinct(key), effect, document);
    }
}

/// TXA[DocumentReference]
fn document(chart: &Chart, txa: Segment) -> Object {
    let progress = match &*txa.at(17).upper() {
        "AU" | "LA" => "final",
        "DI" | "DO" | "IN" | "IP" | "PA" => "preliminary",
        _ => "",
    };
    let relation = match &*chart.reading.event {
        "T05" | "T06" => "appends",
        "T09" | "T10" => "replaces",
        _ => "",
    };
    let parent = (!relation.is_empty()).then(|| by_number("DocumentReference", ei(txa.at(13), "")));
    let orders = txa.each(14).map(|id| ei(id, "PLAC")).chain([ei(txa.at(15), "FILL")]);
    let context = Object::new()
        .list("encounter", [chart.encounter()])
        .set("period", one("start", txa.at(4).time()))
        .list("related", orders.map(|id| by_number("ServiceRequest", id)));
    one("subject", &chart.patient)
        .set("type", concept(txa.at(2)))
        .instant("date", txa.at(6).time())
        .list("author", txa.each_of([9, 5]).map(practitioner))
        .set("authenticator", practitioner(txa.at(10).or(txa.at(22))))
        .set("masterIdentifier", ei(txa.at(12), ""))
        .list("relatesTo", [one("target", parent).beside("code", relation)])
        .set("context", context)
        .list("identifier", [one("value", txa.at(16))])
        .set("docStatus", progress)
        .sent_as("docStatus", txa.at(17))
        .list("securityLabel", [mapped(txa.at(18), &DOCUMENT_CONFIDENTIALITY)])
        .sent_as("status", txa.at(19))
        .set("description", txa.at(25).prose())
}

/// OBX[DocumentReference]: the lines of text as one attachment, and one for each embedded or linked document.
/// Any other OBX is left to be an Observation.
fn content(chart: &Chart, txa: Segment) -> Vec<Object> {
    let (mut lines, mut attachments) = (Vec::new(), Vec::new());
    for obx in txa.followers(&["CON", "OBX", "NTE", "PRT"]).filter(|next| next.is("OBX")) {
        let (value, is_single) = (obx.at(5), obx.each(5).nth(1).is_none());
        let attachment = match &*obx.at(2).upper() {
            "TX" | "FT" | "ST" => {
                lines.push(obx.lines(5));
                None
            }
            "ED" if is_single && let Some(embedded) = read::embedded(value.part()) => {
                value.whole();
                Some(embedded)
            }
            "RP" if is_single && is_uri(&value.peek()) => Some(one("url", value)),
            _ => continue,
        };
        attachments.extend(attachment.map(|attachment| attachment.set("title", words(obx.at(3)))));
        obx.at(2).whole();
        // An OBX with a note stays an Observation too, which can hold the note.
        if !obx.child("NTE").exists() {
            chart.claimed.borrow_mut().insert(obx.index);
        }
    }
    let text = Some(lines.join("\n")).filter(|text| !text.trim().is_empty());
    let text =
        text.map(|text| one("contentType", "text/plain; charset=utf-8").set("data", STANDARD.encode(text)));
    text.into_iter().chain(attachments).map(|attachment| one("attachment", attachment)).collect()
}
