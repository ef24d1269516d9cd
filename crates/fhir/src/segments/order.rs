//! ORC and OBR: an order, and what it is for.

use foldhash::HashMap;

use super::observation::{self, Context};
use super::related::Role;
use super::specimen::{self, Specimens};
use super::{Chart, header, immunization, medication, problem, report};
use crate::code_maps::{CONFIDENTIALITY, ORDER_CONTROL, ORDER_STATUS, ORDER_TYPE, PRIORITY};
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::{Segment, Value};
use crate::types::Object;

/// The segments that an order for a drug has after its ORC.
pub(super) const PHARMACY: &[&str] =
    &["TQ1", "TQ2", "PRT", "NTE", "RXO", "RXE", "RXD", "RXG", "RXA", "RXR", "RXC", "OBX", "CDO", "DG1"];

/// Either segment may be absent.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub orc: Segment<'a>,
    pub obr: Segment<'a>,
}

impl<'a> Order<'a> {
    pub fn placer(self) -> Value<'a> {
        self.obr.at(2).or(self.orc.at(2))
    }

    pub fn filler(self) -> Value<'a> {
        self.obr.at(3).or(self.orc.at(3))
    }

    /// An order has the placer's number from the start, and may gain the filler's.
    fn number(self) -> Option<String> {
        let tagged = |tag, value| Some(format!("{tag}{}", number(value)?));
        tagged("P", self.placer()).or_else(|| tagged("F", self.filler()))
    }

    pub fn identifiers(self) -> [Object; 2] {
        [ei(self.placer(), "PLAC"), ei(self.filler(), "FILL")]
    }

    /// The first of that name under the OBR or the ORC.
    pub fn child(self, name: &'static str) -> Segment<'a> {
        self.obr.child(name).or(self.orc.child(name))
    }

    pub fn children(self, name: &'static str) -> impl Iterator<Item = Segment<'a>> {
        self.orc.children(name).chain(self.obr.children(name))
    }

    /// A code of RequestStatus. The guide leaves an order active on the placer's word to cancel or hold it,
    /// but no later message need follow that.
    pub fn status(self) -> Option<&'static str> {
        let of_control = self.orc.at(1).code(&ORDER_CONTROL);
        match &*self.orc.at(1).upper() {
            "CA" | "CR" | "OC" | "DC" | "DR" | "OD" => Some("revoked"),
            "HD" | "HR" | "OH" => Some("on-hold"),
            _ => self.orc.at(5).code(&ORDER_STATUS).or(of_control),
        }
    }

    /// What a ServiceRequest and a MedicationRequest take alike from the ORC.
    pub fn common(self, chart: &Chart) -> Object {
        let (orc, status) = (self.orc, self.orc.at(5));
        let unmapped = [status, orc.at(1)].into_iter().zip([&ORDER_STATUS, &ORDER_CONTROL]);
        let mut unmapped =
            unmapped.filter(|(value, map)| value.is_filled() && map.get(&value.peek()).is_none());
        let diagnoses = self.children("DG1").filter_map(|dg1| problem::diagnosis_key(chart, dg1));
        let request = chart
            .about()
            .set("intent", "order")
            .list("identifier", self.identifiers())
            .set("authoredOn", orc.at(9).time())
            .set("requester", self.requester())
            .set("meta", Object::new().list("security", [coding(orc.at(28), &CONFIDENTIALITY)]))
            .list("reasonReference", diagnoses.map(|key| key.reference()));
        match unmapped.next() {
            Some((value, _)) => request.sent_as("status", value),
            None => request,
        }
    }

    /// ORC[PractitionerRole], or the Practitioner alone where no facility is named.
    fn requester(self) -> Object {
        let Self { orc, obr } = self;
        let doctor = practitioner_with(orc.at(12).or(obr.at(16)), || {
            Object::new().list("address", orc.each(24).map(address))
        })
        .or_else(|| {
            Role::under(orc, &["OP"])
                .chain(Role::under(obr, &["OP"]))
                .next()
                .map(Role::person)
                .unwrap_or_default()
        });
        let facility = organization_with(orc.at(21), || {
            Object::new()
                .list("address", orc.each(22).map(address).map(not_at_home))
                .list("telecom", telecoms(orc.each(23), "work").into_iter().map(not_at_home))
        });
        if doctor.is_empty() || facility.is_empty() {
            return doctor.or(facility);
        }
        let key = Key::new("PractitionerRole", &[&doctor.to_string(), &facility.to_string()]);
        let display = doctor.get::<String>("display");
        let role = one("practitioner", doctor).set("organization", facility);
        orc.reading.entries.add(&key, Effect::Keep, role).set("display", display)
    }
}

/// Gives each order of a message its key.
pub(super) struct Keys<'c, 'a> {
    chart: &'c Chart<'a>,
    /// How many orders have each number.
    counts: HashMap<String, usize>,
}

impl Keys<'_, '_> {
    /// By its number, so that a cancellation finds it. `what` tells apart orders that share one or have none.
    pub fn of(&self, kind: &'static str, order: Order, what: &str) -> Key {
        let Chart { owner, reading, .. } = self.chart;
        let when = || order.obr.at(7).or(order.orc.at(9)).peek();
        self.chart.distinct(match order.number() {
            Some(number) if self.counts[&number] == 1 => owner.child(kind, &[&number]),
            Some(number) => owner.child(kind, &[&number, what]),
            None if when().is_empty() => owner.child(kind, &[&reading.digest, what]),
            None => owner.child(kind, &[&reading.sender, what, &when()]),
        })
    }
}

pub(super) fn convert(chart: &Chart, specimens: &Specimens) {
    let absent = Segment::absent(chart.reading);
    let mut orders = Vec::new();
    for segment in chart.reading.segments(chart.range.clone()) {
        match segment.name() {
            "OBR" if segment.parent().is("ORC") => orders.push(Order { orc: segment.parent(), obr: segment }),
            "OBR" => orders.push(Order { orc: segment.child("ORC"), obr: segment }),
            "ORC" if !segment.child("OBR").exists() && !segment.parent().is("OBR") => {
                orders.push(Order { orc: segment, obr: absent });
            }
            _ => {}
        }
    }
    let mut keys = Keys { chart, counts: HashMap::default() };
    orders
        .iter()
        .filter_map(|order| order.number())
        .for_each(|number| *keys.counts.entry(number).or_default() += 1);

    let is_of_pharmacy = matches!(&*chart.reading.kind, "RDE" | "RDS" | "OMP");
    let mut prescriptions = HashMap::default();
    for order in orders {
        let has = |names: &[&str]| order.orc.followers(PHARMACY).any(|next| names.contains(&next.name()));
        if !order.obr.exists() && (has(&["RXO", "RXE", "RXD", "RXG"]) || is_of_pharmacy) {
            prescriptions.insert(order.orc.index, medication::convert(chart, order, &keys));
        } else if order.obr.exists() || !has(&["RXA"]) {
            service(chart, order, &keys, specimens);
        }
    }
    immunization::convert(chart, &prescriptions);
}

fn service(chart: &Chart, order: Order, keys: &Keys, specimens: &Specimens) {
    let obr = order.obr;
    let key = keys.of("ServiceRequest", order, &concept_key(obr.at(4)));
    let spms = order.children("SPM").chain([obr.ancestor(&["SPM"])]);
    let mut specimens = Vec::from_iter(spms.filter_map(|spm| specimens.get(&spm.index).cloned()));
    if specimens.is_empty() {
        specimens
            .extend(Some(specimen::of_request(chart, obr, &key)).filter(|specimen| !specimen.is_empty()));
    }
    let mut request = service_request(chart, order).set("specimen", &specimens);
    let is_result = report::is_result(order);
    if is_result {
        report::convert(chart, order, key.reference(), specimens);
    } else if chart.reading.kind != "MDM" {
        let context = Context::new(key.clone(), obr);
        request =
            request.list("supportingInfo", observation::convert(chart, order.children("OBX"), &context));
    }
    header::order_provenance(order.orc, &key);
    // A result, a charge or a document quotes its order, and says less than the order did.
    let is_quoted = is_result || matches!(&*chart.reading.kind, "DFT" | "MDM");
    chart.reading.entries.add(&key, Effect::replace_if(!is_quoted || order.orc.at(5).is_filled()), request);
}

/// ORC[ServiceRequest], OBR[ServiceRequest] and TQ1[ServiceRequest]
fn service_request(chart: &Chart, order: Order) -> Object {
    let Order { orc, obr } = order;
    let timing = Timing::of(order.child("TQ1"), orc.at(7).or(obr.at(27)));
    let occurrence = match timing.repeats() {
        true => one("occurrenceTiming", timing.schedule()),
        false => Object::new().during("occurrence", timing.start.or(obr.at(6)).or(obr.at(36)), timing.end),
    };
    let parent = obr.at(29).or(orc.at(8));
    let callbacks = telecoms(std::iter::once(obr.at(17).or(orc.at(14))).chain(obr.each(17).skip(1)), "work");
    let callback =
        |phone| extension("servicerequest-order-callback-phone-number", "valueContactPoint", phone);
    order
        .common(chart)
        .or(occurrence)
        .set("status", order.status().unwrap_or("unknown"))
        .set("intent", obr.at(11).read(|action| action.eq_ignore_ascii_case("G").then_some("reflex-order")))
        .set("requisition", ei(orc.at(4), "PGN"))
        .set("code", concept(obr.at(4)))
        .code("priority", timing.priority.or(obr.at(5)), &PRIORITY)
        .set("quantityQuantity", composite_quantity(timing.quantity))
        .list(
            "basedOn",
            [by_number("ServiceRequest", ei(parent.at(1), "PLAC").or_else(|| ei(parent.at(2), "FILL")))],
        )
        .list("reasonCode", obr.each(31).map(concept))
        .list(
            "orderDetail",
            obr.at(4).is_filled().then(|| obr.each_of([46, 47]).map(concept)).into_iter().flatten(),
        )
        .list(
            "identifier",
            obr.each(53).chain(orc.each(33)).map(|id| cx(id, "PLAC")).chain([ei(orc.at(38), "FGN")]),
        )
        .list("locationCode", [mapped(orc.at(29), &ORDER_TYPE)])
        .list("extension", callbacks.into_iter().map(callback))
        .list("extension", [extension("request-statusReason", "valueCodeableConcept", concept(orc.at(16)))])
        .list("note", [obr.at(13), timing.condition, timing.text].map(|text| note(&text.prose())))
        .list("note", notes(orc).chain(notes(obr)))
        .list("performer", Role::under(obr, &["PO"]).map(Role::party))
}
