//! DG1, PRB and PR1.

use super::Chart;
use super::related::Role;
use crate::code_maps::PROVIDER_ROLE;
use crate::data_types::*;
use crate::entries::Key;
use crate::reading::{Segment, Value};
use crate::types::{Concept, Object, term};

pub(super) fn convert(chart: &Chart) {
    for dg1 in chart.named("DG1") {
        if let Some(key) = diagnosis_key(chart, dg1) {
            chart.replace(&key, chart.about().or(diagnosis(dg1)));
        }
    }
    for prb in chart.named("PRB").filter(|prb| prb.at(3).is_filled()) {
        let id = number(prb.at(4)).unwrap_or_else(|| concept_key(prb.at(3)));
        let key = chart.owner.child("Condition", &["problem", &chart.reading.sender, &id]);
        chart.replace(&chart.distinct(key), chart.about().or(problem(prb)));
    }
    for pr1 in chart.named("PR1").filter(|pr1| pr1.at(3).or(pr1.at(4)).is_filled()) {
        let key = key(chart, "Procedure", pr1, pr1.at(19), &pr1.at(5).peek());
        chart.replace(&chart.distinct(key), chart.about().or(procedure(pr1)));
    }
}

/// `None` for a DG1 that names no diagnosis.
pub(super) fn diagnosis_key(chart: &Chart, dg1: Segment) -> Option<Key> {
    let is_given = [3, 4, 20].into_iter().any(|field| dg1.at(field).is_filled());
    is_given.then(|| key(chart, "Condition", dg1, dg1.at(20), &dg1.at(6).upper()))
}

/// By its own number, or else by its code or description within the visit.
fn key(chart: &Chart, kind: &'static str, segment: Segment, id: Value, detail: &str) -> Key {
    let code = Some(concept_key(segment.at(3))).filter(|code| !code.is_empty());
    match number(id) {
        Some(id) => chart.key_in_visit(kind, &[&id]),
        None => chart.key_in_visit(kind, &[&code.unwrap_or_else(|| segment.at(4).upper()), detail]),
    }
}

/// The code in field 3, whose coding system older versions give in field 2, and the description in field 4.
fn code(segment: Segment) -> Object {
    let mut code = read_concept(segment.at(3));
    if let Some(first) = code.codings.first_mut().filter(|first| first.system.is_empty()) {
        first.system = segment.reading.settings.coding_system(&segment.at(2).text()).into();
    }
    code.to_object().set("text", segment.at(4).prose())
}

fn withdrawn_if(is_deleted: bool) -> Option<Object> {
    is_deleted.then(|| term("condition-ver-status", "entered-in-error"))
}

/// DG1[Condition]
fn diagnosis(dg1: Segment) -> Object {
    one("code", code(dg1))
        .set("category", [term("condition-category", "encounter-diagnosis")])
        .set("onsetDateTime", dg1.at(5).time())
        .set("asserter", practitioner(dg1.at(16)))
        .set("recordedDate", dg1.at(19).time())
        .list("identifier", [ei(dg1.at(20), "")])
        .set("verificationStatus", withdrawn_if(dg1.at(21).text().eq_ignore_ascii_case("D")))
        .list(
            "extension",
            [extension("condition-dueTo", "valueReference", by_number("Condition", ei(dg1.at(22), "")))],
        )
        .list("note", notes(dg1))
}

/// PRB[Condition], which the guide lacks.
fn problem(prb: Segment) -> Object {
    let is_deleted = prb.at(1).text().eq_ignore_ascii_case("DE");
    let resolved = prb.at(9).time();
    let status = term("condition-clinical", if resolved.is_some() { "resolved" } else { "active" });
    one("verificationStatus", withdrawn_if(is_deleted))
        .set("clinicalStatus", (!is_deleted).then_some(status))
        .set("category", [term("condition-category", "problem-list-item")])
        .set("recordedDate", prb.at(2).time())
        .set("code", concept(prb.at(3)))
        .list("identifier", [ei(prb.at(4), "")])
        .set("abatementDateTime", resolved.filter(|_| !is_deleted))
        .set("onsetDateTime", prb.at(16).time().or_else(|| prb.at(7).time()))
        .list("note", notes(prb))
}

/// PR1[Procedure]
fn procedure(pr1: Segment) -> Object {
    let start = pr1.at(5).time();
    let end = start.as_ref().filter(|start| start.instant().is_some());
    let end = end.and_then(|start| start.plus(i64::from(pr1.at(7).integer(0)?) * 60));
    let performed = match end {
        Some(end) => one("performedPeriod", one("start", start).set("end", end)),
        None => one("performedDateTime", start),
    };
    let performer = |xcn, code, function| {
        one("actor", practitioner(xcn)).beside("function", Concept::coded(code, function, "SCT").to_object())
    };
    let roles = pr1.followers(&["ROL", "PRT"]).filter_map(Role::of);
    performed
        .set(
            "status",
            if pr1.at(20).text().eq_ignore_ascii_case("D") { "entered-in-error" } else { "unknown" },
        )
        .set("code", code(pr1))
        .set("category", concept(pr1.at(6)))
        .list("performer", pr1.each(8).map(|xcn| performer(xcn, "88189002", "Anesthesiologist")))
        .list("performer", pr1.each(11).map(|xcn| performer(xcn, "304292004", "Surgeon")))
        .list("performer", pr1.each(12).map(|xcn| one("actor", practitioner(xcn))))
        .list(
            "performer",
            roles
                .map(|role| one("actor", role.party()).beside("function", mapped(role.role, &PROVIDER_ROLE))),
        )
        .list("reasonCode", [concept(pr1.at(15))])
        .list("identifier", [ei(pr1.at(19), "")])
        .set("location", location(pr1.at(23)))
        .list("partOf", [by_number("Procedure", ei(pr1.at(25), ""))])
        .list("note", notes(pr1))
}
