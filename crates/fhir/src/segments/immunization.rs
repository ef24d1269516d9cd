//! RXA: a dose of a vaccine, or of any other drug.

use foldhash::HashMap;

use super::Chart;
use super::observation::{self, Context, minute};
use super::order::Order;
use crate::code_maps::{BODY_PART, BODY_SITE, COMPLETION, ROUTE};
use crate::data_types::*;
use crate::entries::Effect;
use crate::reading::{Segment, Value};
use crate::types::read::{NO_AMOUNT, NO_VACCINE};
use crate::types::{Immunization, Object, absent, term};

/// `prescriptions` has a reference for the index of each ORC that gave a MedicationRequest.
pub(super) fn convert(chart: &Chart, prescriptions: &HashMap<usize, Object>) {
    let order = |rxa| Order { orc: Segment::ancestor(rxa, &["ORC"]), obr: Segment::absent(chart.reading) };
    let mut counts = HashMap::<String, usize>::default();
    chart
        .named("RXA")
        .filter_map(|rxa| number(order(rxa).filler()))
        .for_each(|id| *counts.entry(id).or_default() += 1);

    for rxa in chart.named("RXA").filter(|rxa| rxa.at(5).peek() != NO_VACCINE) {
        let (order, code) = (order(rxa), concept_key(rxa.at(5)));
        let is_vaccine = chart.reading.kind.starts_with("VX")
            || [3, 6].into_iter().any(|at| rxa.at(5).at(at).upper() == "CVX");
        let (id, time) = (number(order.filler()), minute(rxa.at(3)));
        let (sender, day) = (&*chart.reading.sender, time.get(.."YYYYMMDD".len()).unwrap_or(&time));
        // A registry's filler number names one dose, so an update may correct its vaccine or its day.
        let key = chart.distinct(match (is_vaccine, id) {
            (true, Some(id)) if counts[&id] == 1 => chart.owner.child("Immunization", &[sender, &id]),
            (true, _) => chart.owner.child("Immunization", &[sender, &code, day]),
            (false, id) => chart
                .owner
                .child("MedicationAdministration", &[sender, &id.unwrap_or_default(), &code, &time]),
        });
        let followers = || rxa.followers(&["PRT", "RXR", "OBX", "NTE"]);
        let rxr = followers().find(|next| next.is("RXR")).unwrap_or(Segment::absent(chart.reading));
        let answers = |question| {
            let asked = followers().filter(move |obx| obx.is("OBX") && obx.at(3).peek() == question);
            asked.map(|obx| concept(obx.at(5)))
        };
        let resource = match is_vaccine {
            true => immunization(rxa, rxr, order.orc)
                .list("programEligibility", answers("64994-7"))
                .set("fundingSource", answers("30963-3").next())
                .set("patient", chart.subject())
                .set("encounter", chart.encounter()),
            false => administration(rxa, rxr)
                .set("subject", chart.subject())
                .set("context", chart.encounter())
                .set("request", prescriptions.get(&order.orc.index)),
        };
        let action = rxa.at(21).text().to_uppercase();
        let resource = resource
            .list("identifier", order.identifiers())
            .set("status", (action == "D").then_some("entered-in-error"));
        let part_of = chart.reading.entries.add(&key, Effect::replace_if(action != "X"), resource);
        let context = Context { part_of, ..Context::new(key, order.obr) };
        observation::convert(chart, followers().filter(|next| next.is("OBX")), &context);
    }
}

/// RXR-2 is from table 0163 in older versions, and from 0550 in newer ones.
pub(super) fn site(cwe: Value) -> Object {
    let is_newer = cwe.at(3).upper() == BODY_PART.table || BODY_SITE.get(&cwe.peek()).is_none();
    mapped(cwe, if is_newer { &BODY_PART } else { &BODY_SITE })
}

/// RXA[Immunization], RXR[Immunization] and ORC[Immunization]
fn immunization(rxa: Segment, rxr: Segment, orc: Segment) -> Object {
    let dose = Some(rxa.at(6).text()).filter(|dose| dose != NO_AMOUNT).inspect(|_| _ = rxa.at(7).whole());
    let shared = Immunization {
        vaccine: read_concept(rxa.at(5)),
        time: rxa.at(3).time(),
        status: rxa.at(20).text().into(),
        refusal: read_concept(rxa.at(18)),
        dose: dose.unwrap_or_default().into(),
        unit: unit(rxa.at(7)),
        lot: rxa.at(15).text().into(),
        notes: rxa.notes(),
        ..Immunization::default()
    };
    let performer =
        |xcn, function| one("actor", practitioner(xcn)).beside("function", term("v2-0443", function));
    // Table NIP001: 00 is a new dose, and 01 to 08 say whose word a historical one is on.
    let (origin, remarks): (Vec<_>, Vec<_>) =
        rxa.each(9).partition(|text| matches!(text.peek().as_bytes(), [b'0', b'0'..=b'8']));
    let is_primary = origin.first().map(|origin| origin.text() == "00");
    shared
        .into_resource()
        .set("primarySource", is_primary)
        .set(
            "reportOrigin",
            origin.first().filter(|_| is_primary == Some(false)).map(|origin| concept(*origin)),
        )
        .list("note", remarks.into_iter().map(|remark| note(&words(remark))))
        .list("performer", rxa.each(10).map(|xcn| performer(xcn, "AP")).chain([performer(orc.at(12), "OP")]))
        .set("expirationDate", rxa.at(16).date())
        .set("manufacturer", coded_organization(rxa.at(17)))
        .list("reasonCode", rxa.each(19).map(concept))
        .set("recorded", rxa.at(22).time().or_else(|| orc.at(9).time()))
        .set("location", location(rxa.at(27).or(rxa.at(11))))
        .set("route", mapped(rxr.at(1), &ROUTE))
        .set("site", site(rxr.at(2)))
}

/// RXA[MedicationAdministration], which the guide lacks.
fn administration(rxa: Segment, rxr: Segment) -> Object {
    let dose = one("dose", quantity(rxa.at(6), rxa.at(7)));
    let effective = Object::new().during("effective", rxa.at(3), rxa.at(4));
    // FHIR allows no dosage without a dose.
    let dosage =
        (!dose.is_empty()).then(|| dose.set("route", mapped(rxr.at(1), &ROUTE)).set("site", site(rxr.at(2))));
    let is_plainly_given = !rxa.at(18).is_filled() && !rxa.at(20).is_filled();
    effective
        .or_else(|| one("effectivePeriod", unknown()))
        .set("medicationCodeableConcept", concept(rxa.at(5)).or_else(absent))
        .set("dosage", dosage)
        .list("note", rxa.each(9).map(|remark| note(&words(remark))).chain(notes(rxa)))
        .list("performer", rxa.each(10).map(|xcn| one("actor", practitioner(xcn))))
        .list("statusReason", rxa.each(18).map(concept))
        .list("reasonCode", rxa.each(19).map(concept))
        .code_or("status", rxa.at(20), &COMPLETION, if is_plainly_given { "completed" } else { "unknown" })
}
