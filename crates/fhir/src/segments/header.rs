//! MSH, SFT, MSA and EVN: what describes the message itself.

use super::subject::Subject;
use crate::code_maps::EVENT_REASON;
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::{Reading, Segment, Value};
use crate::settings::Optional;
use crate::systems;
use crate::types::{Object, term};

pub(super) fn convert<'a>(reading: &'a Reading<'a>, subjects: &[Subject]) {
    let is_wanted = |resource| !reading.settings.leave_out.contains(&resource);
    let mut targets = reading.entries.references(Effect::Replace);
    if targets.is_empty() {
        targets.extend(subjects.first().map(|subject| subject.key.reference()));
    }
    if is_wanted(Optional::MessageHeader) {
        let header = message_header(reading.header(), reading.first("SFT"), reading.first("MSA"))
            .list("focus", subjects.iter().map(|subject| subject.key.reference()));
        targets.push(reading.entries.add(
            &Key::new("MessageHeader", &[&reading.digest]),
            Effect::Replace,
            header,
        ));
    }
    if is_wanted(Optional::Provenance) && !targets.is_empty() {
        let provenance = provenance(reading.header(), reading.first("EVN")).set("target", targets);
        reading.entries.add(&Key::new("Provenance", &[&reading.digest]), Effect::Replace, provenance);
    }
}

/// MSH[Bundle]
pub(super) fn bundle(msh: Segment) -> Object {
    one("identifier", control_id(msh)).set("timestamp", msh.at(7).time_if(|time| time.instant().is_some()))
}

fn control_id(msh: Segment) -> Object {
    one("value", msh.at(10).prose())
        .beside("system", systems::local("message", &msh.reading.sender.replace('\r', "."), ""))
}

/// MSH[MessageHeader], SFT[MessageHeader] and MSA[MessageHeader]
fn message_header(msh: Segment, sft: Segment, msa: Segment) -> Object {
    let at_endpoint = |object: Object, hd: Value| match endpoint(hd) {
        Some(endpoint) => object.set("endpoint", endpoint),
        None => object.set("_endpoint", unknown()),
    };
    let source = one("name", msh.at(3).at(1)).set("software", sft.at(3)).set("version", sft.at(2));
    let destination = one("name", msh.at(5).at(1))
        .set("receiver", organization(msh.at(23)).or_else(|| facility(msh.at(6))));
    let has_destination = !destination.is_empty() || msh.at(25).or(msh.at(5)).is_filled();
    let event = Vec::from_iter(msh.reading.event.split_whitespace()).join(" ");
    let event = if event.is_empty() { Object::new() } else { fixed("v2-0003", &event) };
    let tag = |table, value: Value| value.read(|code| (code.len() == 1).then(|| fixed(table, code)));
    let meta =
        Object::new().list("tag", [tag("v2-0103", msh.at(11).at(1)), tag("v2-0207", msh.at(11).at(2))]);
    Object::new()
        .set("source", at_endpoint(source, msh.at(24).or(msh.at(3))))
        .set("sender", facility(msh.at(4)))
        .list("destination", has_destination.then(|| at_endpoint(destination, msh.at(25).or(msh.at(5)))))
        .set("eventCoding", event.set("display", message_type(msh)).or_else(unknown))
        .set("meta", meta.list("security", [one("display", msh.at(8))]))
        .set("language", msh.at(19).read(|code| is_language(code).then(|| code.to_lowercase())))
        .set("responsible", organization(msh.at(22)))
        .set("response", response(msa))
}

fn is_language(code: &str) -> bool {
    code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_alphabetic())
}

fn message_type(msh: Segment) -> String {
    [1, 2, 3].map(|component| msh.at(9).at(component).text()).join("^").trim_end_matches('^').to_owned()
}

fn response(msa: Segment) -> Object {
    let code = match &*msa.at(1).upper() {
        "AA" | "CA" => "ok",
        "AE" | "CE" => "transient-error",
        "AR" | "CR" => "fatal-error",
        _ => return Object::new(),
    };
    let is_id =
        |id: &str| id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    let id = msa.at(2).read(|id| is_id(id).then(|| id.to_owned())).inspect(|_| _ = msa.at(1).whole());
    one("identifier", id).beside("code", code)
}

/// MSH[Provenance] and EVN[Provenance]
fn provenance(msh: Segment, evn: Segment) -> Object {
    let author =
        organization(msh.at(22)).or_else(|| facility(msh.at(4))).or_else(|| one("display", msh.at(3)));
    let source = one("identifier", control_id(msh))
        .text("display", &format!("HL7 {} {}", msh.at(12).text(), message_type(msh)));
    if evn.at(1).upper() == msh.reading.event {
        evn.at(1).whole();
    }
    Object::new()
        .instant("recorded", evn.at(2).time().or_else(|| msh.at(7).time()))
        .or_unknown("recorded")
        .set("occurredDateTime", evn.at(6).time().or_else(|| msh.at(7).time()))
        .list("reason", [mapped(evn.at(4), &EVENT_REASON)])
        .set("activity", one("text", message_type(msh)))
        .list("agent", [agent("author", author.or_else(unknown))])
        .list("agent", evn.each(5).map(|operator| agent("enterer", practitioner(operator))))
        .set("location", coded_location(evn.at(7).at(1)))
        .set("entity", [one("role", "source").set("what", source)])
        .list(
            "entity",
            msh.reading.named("SFT").map(|sft| one("what", software(sft)).beside("role", "source")),
        )
}

/// SFT[Device]
fn software(sft: Segment) -> Object {
    let device = one("manufacturer", sft.at(1))
        .list("version", [one("value", sft.at(2))])
        .list("deviceName", [one("name", sft.at(3)).beside("type", "manufacturer-name")])
        .set("modelNumber", sft.at(4))
        .list("note", [note(&sft.lines(5))]);
    if device.is_empty() {
        return device;
    }
    sft.reading.entries.add(&Key::new("Device", &[&device.to_string()]), Effect::Keep, device)
}

/// ORC[Provenance], if the ORC says who entered, verified or acted on the order.
pub(super) fn order_provenance(orc: Segment, order: &Key) {
    let reading = orc.reading;
    if reading.settings.leave_out.contains(&Optional::Provenance) {
        return;
    }
    let roles = [(10, "enterer"), (11, "verifier"), (19, "performer")];
    let agents = roles
        .into_iter()
        .flat_map(|(field, role)| orc.each(field).map(move |xcn| agent(role, practitioner(xcn))));
    let provenance = Object::new().list("agent", agents);
    if !provenance.is_empty() {
        let provenance = provenance
            .set("target", [order.reference()])
            .set("activity", in_table(orc.at(1), "v2-0119"))
            .set("location", location(orc.at(13)))
            .instant("recorded", orc.at(9).time().or_else(|| reading.header().at(7).time()))
            .or_unknown("recorded");
        reading.entries.add(&order.child("Provenance", &[&reading.digest]), Effect::Keep, provenance);
    }
}

fn agent(role: &str, who: Object) -> Object {
    one("who", who).beside("type", term("provenance-participant-type", role))
}
