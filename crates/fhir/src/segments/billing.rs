//! The account of PID-18, GT1, IN1, IN2 and FT1.

use super::{Chart, related};
use crate::code_maps::RELATIONSHIP;
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::Segment;
use crate::types::{Object, absent, term};

pub(super) fn account_key(chart: &Chart) -> Option<Key> {
    let id = number(chart.pid.at(18))?;
    Some(chart.owner.child("Account", &[crate::systems::name_of(&chart.reading.facility), &id]))
}

pub(super) fn convert(chart: &Chart) {
    let reading = chart.reading;
    let effect = Effect::replace_if(reading.is_registration() || reading.kind == "BAR");
    let (mut coverages, mut guarantors) = (Vec::new(), Vec::new());
    if !chart.patient.is_empty() {
        for in1 in chart.named("IN1").filter(|in1| (2..=53).any(|field| in1.at(field).is_filled())) {
            let payer = number(in1.at(3)).unwrap_or_else(|| in1.at(4).upper());
            let key = chart.owner.child("Coverage", &[&payer, &concept_key(in1.at(2)), &in1.at(36).peek()]);
            let coverage =
                reading.entries.add(&chart.distinct(key), effect, coverage(chart, in1, in1.child("IN2")));
            coverages.push(one("coverage", coverage));
        }
        guarantors.extend(chart.named("GT1").map(|gt1| (related::guarantor(&chart.owner, gt1), gt1)));
    }
    let key = account_key(chart);
    if let Some(key) = &key {
        let guarantors = guarantors.into_iter().filter(|(party, _)| !party.is_empty());
        let account = account(chart.pid).set("subject", [&chart.patient]).set("coverage", coverages).list(
            "guarantor",
            guarantors.map(|(party, gt1)| one("party", party).set("period", period(gt1.at(13), gt1.at(14)))),
        );
        reading.entries.add(key, effect, account);
    }
    for ft1 in chart.named("FT1") {
        charge(chart, ft1, key.as_ref());
    }
}

/// PID[Account]
fn account(pid: Segment) -> Object {
    let is_closed = matches!(&*pid.reading.event, "P02" | "P06");
    one("status", if is_closed { "inactive" } else { "active" }).list("identifier", [cx(pid.at(18), "AN")])
}

/// IN1[Coverage]
fn coverage(chart: &Chart, in1: Segment, in2: Segment) -> Object {
    let payer = Object::new()
        .list("identifier", in1.each(3).map(|id| cx(id, "")))
        .list("address", in1.each(5).map(address).map(not_at_home))
        .list("contact", in1.each(6).map(|contact| one("name", name(contact))))
        .list("telecom", telecoms(in1.each(7), "work").into_iter().map(not_at_home));
    let payer = match payer.has("identifier") || in1.at(4).is_filled() {
        true => plain_organization(in1.reading, &in1.at(3).peek(), &in1.at(4).text(), payer),
        false => unknown(),
    };
    let is_self = matches!(&*in1.at(17).upper(), "SEL" | "SELF" | "18");
    let class = |kind, value: String, name: String| {
        let class = one("value", if value.is_empty() { &name } else { &value }).set("name", &name);
        class.beside("type", term("coverage-class", kind))
    };
    let relationship = match is_self {
        true => term("subscriber-relationship", "self").set("text", in1.at(17).whole().value()),
        false => mapped(in1.at(17), &RELATIONSHIP),
    };
    one("status", "active")
        .set("beneficiary", &chart.patient)
        .set("order", in1.at(22).integer(1).or_else(|| in1.at(1).integer(1)))
        .list("identifier", [one("value", in1.at(2).at(1))])
        .set("payor", [payer])
        .list(
            "class",
            [
                class("plan", in1.at(2).at(1).text().into(), in1.at(2).at(2).text().into()),
                class("group", in1.at(8).text().into(), in1.at(9).text().into()),
            ],
        )
        .set(
            "policyHolder",
            organization_with(in1.at(11), || Object::new().list("identifier", [cx(in1.at(10), "")])),
        )
        .set("period", period(in1.at(12), in1.at(13)))
        .set("type", concept(in1.at(15)))
        .set(
            "subscriber",
            if is_self { chart.patient.clone() } else { related::insured(&chart.owner, in1, in2) },
        )
        .set("relationship", relationship)
        .set("subscriberId", in1.at(36).or(in1.at(49).at(1)))
        .list("identifier", in1.each(49).chain(in2.each(61)).map(|id| cx(id, "MB")))
}

/// FT1[ChargeItem], which the guide lacks. A payment is no charge, and stays unmapped.
fn charge(chart: &Chart, ft1: Segment, account: Option<&Key>) {
    let kind = ft1.at(6).upper();
    if kind == "PY" {
        return;
    }
    let performer = |xcn, function| {
        one("actor", practitioner(xcn)).beside("function", term("v3-ParticipationType", function))
    };
    let mut code = read_concept(ft1.at(7));
    code.codings.extend([25, 29].into_iter().flat_map(|field| read_concept(ft1.at(field)).codings));
    let amount = one("valueMoney", money(ft1.at(11).at(1))).beside("url", "amount");
    let total = (!amount.is_empty()).then(|| [one("url", "type").set("valueCode", "base"), amount]);
    // A credit takes a charge back, and must not be billed as another.
    let is_charge = matches!(&*kind, "" | "CG" | "CH");
    let charge = one("status", if is_charge { "billable" } else { "unknown" })
        .sent_as("status", ft1.at(6))
        .set("subject", chart.subject())
        .set("context", chart.encounter())
        .list("account", account.map(Key::reference))
        .list("identifier", [identifier(ft1.at(2), &Default::default(), ""), ei(ft1.at(23), "FILL")])
        .during("occurrence", ft1.at(4).at(1), ft1.at(4).at(2))
        .set("enteredDate", ft1.at(5).time())
        .set("code", code.to_object().set("text", ft1.at(8).prose()).or_else(absent))
        .set("quantity", one("value", ft1.at(10).decimal()))
        .set("priceOverride", money(ft1.at(12).at(1)))
        .set("costCenter", coded_organization(ft1.at(13)))
        .list("reason", ft1.each(19).map(concept))
        .list("performer", ft1.each(20).map(|xcn| performer(xcn, "PRF")))
        .list("performer", ft1.each(21).map(|xcn| performer(xcn, "AUT")))
        .set("enterer", practitioner(ft1.at(24)))
        .list("extension", [from_r5("ChargeItem.totalPriceComponent", "extension", total)])
        .list("supportingInformation", [location(ft1.at(16))])
        .list("note", notes(ft1));
    // Without a number, an equal charge in another message is another charge.
    let id = number(ft1.at(2))
        .unwrap_or_else(|| format!("{}\r{}", chart.reading.header().at(10).raw(), ft1.at(4).raw()));
    let key = chart.owner.child("ChargeItem", &[&chart.reading.sender, &id, &kind, &concept_key(ft1.at(7))]);
    chart.replace(&chart.distinct(key), charge);
}
