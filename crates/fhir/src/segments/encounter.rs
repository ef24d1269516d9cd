//! PV1 and PV2.

use super::related::Role;
use super::{Chart, billing, problem};
use crate::code_maps::*;
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::{Segment, Value};
use crate::systems::name_of;
use crate::types::{Object, term};

/// By the visit's number, or else the account's, or else the time of admission. `None` without a visit.
pub(super) fn key(chart: &Chart) -> Option<Key> {
    let (pv1, reading) = (Some(chart.first("PV1")).filter(|pv1| pv1.exists())?, chart.reading);
    let numbered = |value: Value| {
        let stated = heptad_hl7::identity::Authority::read(value.at(4).part());
        let issuer = if stated.label().is_empty() { &reading.facility } else { &stated };
        Some(chart.owner.child("Encounter", &[&name_of(issuer).to_uppercase(), &number(value)?]))
    };
    if let Some(key) = numbered(pv1.at(19)).or_else(|| numbered(pv1.at(50))) {
        return Some(key);
    }
    // Class N is for messages about a person, which have a PV1 only because they must.
    if pv1.at(2).upper() == "N" || !(2..=54).any(|field| pv1.at(field).is_filled()) {
        return None;
    }
    let admitted = pv1.at(44).peek();
    let otherwise =
        if admitted.is_empty() { &reading.digest } else { admitted.get(..12).unwrap_or(&admitted) };
    let key = numbered(chart.pid.at(18)).unwrap_or_else(|| chart.owner.child("Encounter", &[otherwise]));
    Some(chart.distinct(key))
}

pub(super) fn convert(chart: &Chart) {
    let Some(key) = &chart.visit else { return };
    let (pv1, pv2) = (chart.first("PV1"), chart.first("PV2"));
    let roles = pv1.followers(&["PV2", "ARV", "ROL", "PRT"]).filter_map(Role::of);
    let diagnoses = chart.named("DG1").filter(|dg1| !dg1.ancestor(&["ORC", "OBR"]).exists());
    let encounter = visit(pv1)
        .or(additional_information(pv2))
        .list("location", [place(pv2.at(1), "planned")])
        .list("participant", pv2.each(13).map(|doctor| participant(doctor, "REF")))
        .list("participant", roles.map(role))
        .set("subject", &chart.patient)
        .list("account", [billing::account_key(chart).map(|account| account.reference())])
        .list(
            "diagnosis",
            diagnoses.filter_map(|dg1| Some(diagnosis(&problem::diagnosis_key(chart, dg1)?, dg1))),
        );
    chart.reading.entries.add(key, Effect::replace_if(chart.reading.is_registration()), encounter);
}

/// PV1[Encounter]
fn visit(pv1: Segment) -> Object {
    let status = status(pv1);
    let presence = match status {
        "planned" => "planned",
        "finished" => "completed",
        _ => "active",
    };
    let places = [(3, presence), (6, "completed"), (11, presence), (42, "reserved"), (43, "completed")];
    let doctors = [(7, "ATND"), (8, "REF"), (9, "CON"), (17, "ADM"), (52, "PART")];
    let hospitalization = Object::new()
        .set("preAdmissionIdentifier", cx(pv1.at(5), ""))
        .set("reAdmission", mapped(pv1.at(13), &READMISSION))
        .set("admitSource", concept(pv1.at(14)))
        .list("specialArrangement", pv1.each(15).map(|need| mapped(need, &AMBULATORY_STATUS)))
        .list("specialCourtesy", [concept(pv1.at(16))])
        .set("dischargeDisposition", concept(pv1.at(36)))
        .set("destination", coded_location(pv1.at(37).at(1)))
        .list("dietPreference", [concept(pv1.at(38))]);
    one("status", status)
        .set("class", coding(pv1.at(2), &CLASS).or_else(|| fixed("v3-NullFlavor", "UNK")))
        .list("location", places.map(|(field, status)| place(pv1.at(field), status)))
        .list("type", [mapped(pv1.at(4), &ADMISSION_TYPE), concept(pv1.at(18))])
        .list(
            "participant",
            doctors
                .into_iter()
                .flat_map(|(field, kind)| pv1.each(field).map(move |xcn| participant(xcn, kind))),
        )
        .set("serviceType", mapped(pv1.at(10), &HOSPITAL_SERVICE))
        .set("hospitalization", hospitalization)
        .list("identifier", [cx(pv1.at(19), "VN")])
        .set("serviceProvider", coded_organization(pv1.at(39)))
        .set("period", period(pv1.at(44), pv1.at(45)))
        .list("identifier", pv1.each(50).map(|id| cx(id, "")))
        .list("episodeOfCare", [by_number("EpisodeOfCare", cx(pv1.at(54), "")).set("display", pv1.at(53))])
}

/// By the event, the time of discharge and the class, in that order.
fn status(pv1: Segment) -> &'static str {
    let of_event = EVENT_STATUS.get(&pv1.reading.event).map(|row| row.code).filter(|code| *code != "unknown");
    match &*pv1.reading.event {
        "A11" | "A27" | "A38" => "cancelled",
        "A23" => "entered-in-error",
        "A13" => "in-progress",
        "A14" => "planned",
        "A21" | "A53" => "onleave",
        _ if pv1.at(45).is_filled() => "finished",
        _ => {
            of_event.or_else(|| CLASS_STATUS.get(&pv1.at(2).peek()).map(|row| row.code)).unwrap_or("unknown")
        }
    }
}

/// PV2[Encounter]
fn additional_information(pv2: Segment) -> Object {
    if !pv2.exists() {
        return Object::new();
    }
    let days =
        one("value", pv2.at(11).decimal()).beside("system", "http://unitsofmeasure.org").beside("code", "d");
    let restricted =
        pv2.at(22).boolean().filter(|is_protected| *is_protected).map(|_| fixed("v3-Confidentiality", "R"));
    Object::new()
        .list("reasonCode", [concept(pv2.at(3)), concept(pv2.at(4)), one("text", pv2.at(12).prose())])
        .set("length", days.beside("unit", "days"))
        .set("meta", Object::new().list("security", restricted))
        .set("priority", mapped(pv2.at(25), &ENCOUNTER_PRIORITY))
        .list(
            "extension",
            [
                from_r5("Encounter.plannedStartDate", "valueDateTime", pv2.at(8).time()),
                from_r5("Encounter.plannedEndDate", "valueDateTime", pv2.at(9).time()),
                extension("encounter-modeOfArrival", "valueCoding", coding(pv2.at(38), &ARRIVAL_MODE)),
            ],
        )
}

fn place(pl: Value, status: &str) -> Object {
    one("location", location(pl)).beside("status", status)
}

fn participant(xcn: Value, kind: &str) -> Object {
    one("individual", practitioner(xcn)).beside("type", [term("v3-ParticipationType", kind)])
}

/// ROL[Encounter] and PRT[Encounter]
fn role(role: Role) -> Object {
    match one("individual", role.person()) {
        nobody if nobody.is_empty() => nobody,
        who => who.list("type", [mapped(role.role, &PROVIDER_ROLE)]).set("period", role.period()),
    }
}

/// DG1[Encounter]
fn diagnosis(condition: &Key, dg1: Segment) -> Object {
    one("condition", condition.reference())
        .set("use", mapped(dg1.at(6), &DIAGNOSIS_TYPE))
        .set("rank", dg1.at(15).integer(1))
}
