//! RXO, RXE and RXD, with their TQ1, RXR and RXC. The guide has RXO; the other two follow its pattern.

use super::immunization::site;
use super::observation::minute;
use super::order::{Keys, Order, PHARMACY};
use super::{Chart, header};
use crate::code_maps::{ADMINISTRATION_METHOD, PRIORITY, ROUTE, SUBSTITUTION};
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::Segment;
use crate::types::{Object, absent};

/// Where a segment has what RXO, as ordered, and RXE, as the pharmacy encoded it, both say.
struct Fields {
    code: usize,
    least: usize,
    most: usize,
    units: usize,
    form: usize,
    instructions: usize,
    substitution: usize,
    dispense_amount: usize,
    dispense_units: usize,
    refills: usize,
    prescriber: usize,
    rate: usize,
    rate_units: usize,
    strength: usize,
    strength_units: usize,
    indication: usize,
    remarks: usize,
}

#[rustfmt::skip]
const RXO: Fields = Fields {
    code: 1, least: 2, most: 3, units: 4, form: 5, remarks: 6, instructions: 7, substitution: 9, dispense_amount: 11,
    dispense_units: 12, refills: 13, prescriber: 14, strength: 18, strength_units: 19, indication: 20, rate: 21,
    rate_units: 22,
};
#[rustfmt::skip]
const RXE: Fields = Fields {
    code: 2, least: 3, most: 4, units: 5, form: 6, instructions: 7, substitution: 9, dispense_amount: 10,
    dispense_units: 11, refills: 12, prescriber: 13, remarks: 21, rate: 23, rate_units: 24, strength: 25,
    strength_units: 26, indication: 27,
};

/// The segments that say more of the RXO, RXE or RXD before them.
const DETAILS: &[&str] = &["NTE", "PRT", "TQ1", "TQ2", "RXR", "RXC"];

fn details<'a>(segment: Segment<'a>, name: &'static str) -> impl Iterator<Item = Segment<'a>> {
    segment.followers(DETAILS).filter(move |next| next.is(name))
}

/// Gives a reference to the MedicationRequest. With both an RXO and an RXE, the RXE is what is to be given.
pub(super) fn convert(chart: &Chart, order: Order, keys: &Keys) -> Object {
    let named = |name| order.orc.followers(PHARMACY).filter(move |next| next.is(name));
    let first = |name| named(name).next().unwrap_or(Segment::absent(chart.reading));
    let (rx, fields) = if first("RXE").exists() { (first("RXE"), &RXE) } else { (first("RXO"), &RXO) };
    let key = keys.of("MedicationRequest", order, &concept_key(rx.at(fields.code).or(first("RXD").at(2))));
    let mut request = request(chart, order, &key, rx, fields);
    if !rx.exists() {
        request = request.set("medicationCodeableConcept", concept(first("RXD").at(2)));
    }
    header::order_provenance(order.orc, &key);
    // A dispense or a dose quotes its order, and may say less than the order did.
    let is_quoted = ["RXD", "RXG", "RXA"].into_iter().any(|name| first(name).exists());
    let reference = chart.reading.entries.add(&key, Effect::replace_if(!is_quoted), request);
    for rxd in named("RXD") {
        let key = chart.distinct(key.child("MedicationDispense", &[&rxd.at(1).peek(), &minute(rxd.at(3))]));
        chart.replace(&key, dispense(chart, order, &key, rxd).set("authorizingPrescription", [&reference]));
    }
    reference
}

/// ORC[MedicationRequest], and RXO[MedicationRequest] or the same of an RXE.
fn request(chart: &Chart, order: Order, key: &Key, rx: Segment, at: &Fields) -> Object {
    let (orc, rxe) = (order.orc, if rx.is("RXE") { rx } else { Segment::absent(rx.reading) });
    let status = match order.status() {
        Some("revoked") if matches!(&*orc.at(1).upper(), "CA" | "CR" | "OC") || orc.at(5).upper() == "CA" => {
            "cancelled"
        }
        Some("revoked") => "stopped",
        other => other.unwrap_or("unknown"),
    };
    let mut timings = Vec::from_iter(details(rx, "TQ1"));
    if timings.is_empty() {
        timings.extend(details(orc, "TQ1"));
    }
    if timings.is_empty() {
        timings.push(Segment::absent(rx.reading));
    }
    let timings = Vec::from_iter(timings.into_iter().map(|tq1| Timing::of(tq1, rxe.at(1).or(orc.at(7)))));
    let dispense = one("quantity", quantity(rx.at(at.dispense_amount), rx.at(at.dispense_units)))
        .set("numberOfRepeatsAllowed", rx.at(at.refills).integer(0));
    let (request, route) = (order.common(chart), route(rx));
    let prescriber = (!request.has("requester")).then(|| practitioner(rx.at(at.prescriber)));
    request
        .or(medication(key, rx, [at.code, at.form, at.strength, at.strength_units]))
        .set("status", status)
        .set("groupIdentifier", ei(orc.at(4), "PGN"))
        .set("recorder", practitioner(orc.at(10)))
        .set("statusReason", concept(orc.at(16)))
        .set("requester", prescriber)
        .code("priority", timings[0].priority, &PRIORITY)
        .list("dosageInstruction", timings.iter().map(|timing| dosage(rx, at, timing, route.clone())))
        .set("substitution", one("allowedCodeableConcept", mapped(rx.at(at.substitution), &SUBSTITUTION)))
        .set("dispenseRequest", dispense)
        .list("identifier", [identifier(rxe.at(15), &Default::default(), "RX")])
        .list("reasonCode", rx.each(at.indication).map(concept))
        .list(
            "note",
            rx.each(at.remarks).map(|remark| note(&words(remark))).chain(notes(orc)).chain(notes(rx)),
        )
}

/// The dose, with TQ1[MedicationRequest].
fn dosage(rx: Segment, at: &Fields, timing: &Timing, route: Object) -> Object {
    let [least, most] = [at.least, at.most].map(|field| quantity(rx.at(field), rx.at(at.units)));
    // Beside an amount, TQ1-2 counts how many of it are given each time.
    let count = timing.quantity.at(1).read(|count| {
        let words = format!("Quantity each time: {count} {}", timing.quantity.at(2).at(1).text());
        Some(if least.is_empty() || count != "1" { words.trim_end().to_owned() } else { String::new() })
    });
    let dose = match most.is_empty() {
        true => one("doseQuantity", least),
        false => one("doseRange", one("low", least).set("high", most)),
    };
    let is_as_needed = timing.is_as_needed();
    route
        .list("doseAndRate", [dose.set("rateQuantity", quantity(rx.at(at.rate), rx.at(at.rate_units)))])
        .set("timing", timing.schedule())
        .set("asNeededBoolean", is_as_needed.then_some(true))
        .set("text", timing.text.prose())
        .list("additionalInstruction", rx.each(at.instructions).map(concept))
        .list("additionalInstruction", [one("text", timing.condition.prose())])
        .list("additionalInstruction", [one("text", count)])
}

/// RXR[MedicationRequest]
fn route(rx: Segment) -> Object {
    let Some(rxr) = details(rx, "RXR").next() else { return Object::new() };
    one("route", mapped(rxr.at(1), &ROUTE))
        .set("site", site(rxr.at(2)))
        .set("method", mapped(rxr.at(4), &ADMINISTRATION_METHOD))
        .list("additionalInstruction", [concept(rxr.at(5))])
}

/// The member `medication[x]`: a Medication if there is more to say than a code. The fields are those of the
/// code, the form, the strength and its units.
fn medication(owner: &Key, rx: Segment, [code, form, strength, units]: [usize; 4]) -> Object {
    let code = concept(rx.at(code));
    let ingredient = |item: Object, amount: Object| {
        let strength = one("numerator", amount).beside("denominator", one("value", 1));
        one("itemCodeableConcept", item.or_else(absent)).set("strength", strength)
    };
    let components =
        details(rx, "RXC").map(|rxc| ingredient(concept(rxc.at(2)), quantity(rxc.at(3), rxc.at(4))));
    let strength = Some(quantity(rx.at(strength), rx.at(units))).filter(|strength| !strength.is_empty());
    let rxd = if rx.is("RXD") { rx } else { Segment::absent(rx.reading) };
    let details = one("form", concept(rx.at(form)))
        .list(
            "ingredient",
            strength.map(|strength| ingredient(code.clone(), strength)).into_iter().chain(components),
        )
        .set("batch", one("lotNumber", rxd.at(18)).set("expirationDate", rxd.at(19).time()))
        .set("manufacturer", coded_organization(rxd.at(20)));
    if details.is_empty() {
        return one("medicationCodeableConcept", code.or_else(absent));
    }
    let display = code.get::<String>("text");
    let effect = Effect::replace_if(
        rxd.exists() || !rx.followers(PHARMACY).any(|next| ["RXD", "RXG", "RXA"].contains(&next.name())),
    );
    let reference =
        rx.reading.entries.add(&owner.child("Medication", &[]), effect, details.set("code", code));
    one("medicationReference", reference.set("display", display))
}

/// RXD[MedicationDispense]
fn dispense(chart: &Chart, order: Order, key: &Key, rxd: Segment) -> Object {
    let is_cancelled = matches!(&*order.orc.at(1).upper(), "CA" | "CR" | "OC");
    let substituted = rxd.at(11).read(|code| match code {
        "N" | "0" | "1" | "2" => Some(false),
        "G" | "T" => Some(true),
        _ => None,
    });
    medication(key, rxd, [2, 6, 16, 17])
        .set("status", if is_cancelled { "cancelled" } else { "completed" })
        .set("subject", &chart.patient)
        .set("context", chart.encounter())
        .set("whenHandedOver", rxd.at(3).time())
        .set("quantity", quantity(rxd.at(4), rxd.at(5)))
        .list("identifier", [identifier(rxd.at(7), &Default::default(), "RX")])
        .list("note", rxd.each(9).map(|remark| note(&remark.prose())).chain(notes(rxd)))
        .list("performer", rxd.each(10).map(|xcn| one("actor", practitioner(xcn))))
        .set("substitution", one("wasSubstituted", substituted))
        .set("destination", location(rxd.at(13)))
        .list("dosageInstruction", [route(rxd).list("additionalInstruction", rxd.each(15).map(concept))])
        .set("location", coded_location(rxd.at(30)))
        .set("type", concept(rxd.at(33)))
}
