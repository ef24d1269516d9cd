//! The OBR of a result.

use super::Chart;
use super::observation::{self, Context};
use super::order::Order;
use super::related::Role;
use crate::code_maps::{CONFIDENTIALITY, REPORT_STATUS, SERVICE_SECTION};
use crate::data_types::*;
use crate::entries::Key;
use crate::types::{Object, ResultStatus, absent, read, term};

/// Whether the OBX segments of an order are its results, and not what the placer says of the patient.
pub(super) fn is_result(order: Order) -> bool {
    let obr = order.obr;
    match &*obr.reading.kind {
        "ORU" | "OUL" | "ORF" | "OPU" => obr.exists(),
        "MDM" | "DFT" => false,
        _ => matches!(&*obr.at(25).upper(), "P" | "F" | "C" | "A" | "R") && obr.child("OBX").exists(),
    }
}

/// By the filler's number, the service and the parent result. Without that number the time counts too, since a
/// standing order has many results.
fn key(chart: &Chart, order: Order) -> Key {
    let (obr, reading) = (order.obr, chart.reading);
    let id = match (number(order.filler()), number(order.placer()), observation::minute(obr.at(7))) {
        (Some(filler), ..) => filler,
        (None, None, time) if time.is_empty() => reading.digest.clone(),
        (None, placer, time) => format!("{}\r{time}", placer.unwrap_or_default()),
    };
    let parent = [1, 2].map(|component| obr.at(26).at(component).at(1).peek());
    let parts = [&*reading.sender, &id, &concept_key(obr.at(4)), &parent[0], &parent[1]];
    chart.distinct(chart.owner.child("DiagnosticReport", &parts))
}

/// OBR[DiagnosticReport] and ORC[DiagnosticReport]
pub(super) fn convert(chart: &Chart, order: Order, request: Object, specimens: Vec<Object>) {
    let (Order { orc, obr }, key) = (order, key(chart, order));
    let context = Context {
        category: category(&obr.at(24).upper()),
        request: request.clone(),
        specimen: if let [only] = &specimens[..] { only.clone() } else { Object::new() },
        is_in_report: true,
        ..Context::new(key.clone(), obr)
    };
    let documents = order.children("OBX").filter(|obx| obx.at(2).upper() == "ED").flat_map(|obx| {
        obx.each(5).filter_map(move |ed| {
            Some(read::embedded(ed.part()).inspect(|_| _ = ed.whole())?.set("title", words(obx.at(3))))
        })
    });
    let performer = |ndl, function| match named_with_place(ndl) {
        nobody if nobody.is_empty() => nobody,
        who => who.set(
            "extension",
            [extension(
                "event-performerFunction",
                "valueCodeableConcept",
                term("v3-ParticipationType", function),
            )],
        ),
    };
    let status = match ResultStatus::of_order(&obr.at(25).upper()) {
        _ if obr.at(25).upper() == "A" => "partial",
        status => status.code(),
    };
    let report = one("subject", &chart.patient)
        .set("encounter", chart.encounter())
        .list("identifier", order.identifiers())
        .set("basedOn", [request])
        .set("code", concept(obr.at(4)).or_else(absent))
        .during("effective", obr.at(7), obr.at(8))
        .instant("issued", obr.at(22).time())
        .list("category", [mapped(obr.at(24), &SERVICE_SECTION)])
        .code_or("status", obr.at(25), &REPORT_STATUS, status)
        .list("resultsInterpreter", obr.each_of([32, 33]).map(named_with_place))
        .list("resultsInterpreter", Role::under(obr, &["PRI", "ARI"]).map(Role::party))
        .list("performer", obr.each(34).map(|ndl| performer(ndl, "SPRF")))
        .list("performer", obr.each(35).map(|ndl| performer(ndl, "TRANS")))
        .list("performer", Role::under(obr, &["PO", "TN", "TR"]).map(Role::party))
        .set("meta", Object::new().list("security", [coding(orc.at(28), &CONFIDENTIALITY)]))
        .set("specimen", specimens)
        .list("result", observation::convert(chart, order.children("OBX"), &context))
        .list("presentedForm", documents)
        .list("extension", notes(obr).map(|note| from_r5("DiagnosticReport.note", "valueAnnotation", note)));
    chart.replace(&key, report);
}

/// The category of a report's observations, by table 0074. Results that do not say are taken for a laboratory's.
fn category(section: &str) -> &'static str {
    match section {
        "CT" | "CUS" | "NMR" | "NMS" | "OUS" | "RAD" | "RUS" | "RX" | "VUS" | "XRC" | "IMG" => "imaging",
        "AU" | "CTH" | "EC" | "EN" | "ICU" | "NRS" | "OT" | "PF" | "PHY" | "PT" | "RC" | "RT" => "procedure",
        _ => "laboratory",
    }
}
