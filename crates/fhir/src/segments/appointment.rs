//! SCH, with the services, people and places of AIS, AIG, AIL and AIP.

use super::subject::Subject;
use crate::code_maps::{APPOINTMENT_REASON, APPOINTMENT_STATUS, APPOINTMENT_TYPE};
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::{Reading, Segment};
use crate::types::{Object, Time, term};

pub(super) fn convert<'a>(reading: &'a Reading<'a>, subjects: &[Subject]) {
    let starts = Vec::from_iter(reading.named("SCH"));
    for (place, sch) in starts.iter().enumerate() {
        let range =
            sch.index..starts.get(place + 1).map_or(reading.message.segments().len(), |next| next.index);
        let is_its_own = |subject: &&Subject| starts.len() == 1 || range.contains(&subject.pid.index);
        let patients = Vec::from_iter(subjects.iter().filter(is_its_own).map(|subject| &subject.key));
        let id = number(sch.at(2)).or_else(|| number(sch.at(1))).unwrap_or_else(|| reading.digest.clone());
        let parts = [&*reading.sender, &id, &sch.at(3).peek()];
        let key = match patients[..] {
            [only] => only.child("Appointment", &parts),
            _ => Key::new("Appointment", &parts),
        };
        let group = Vec::from_iter(reading.segments(range));
        let patients =
            patients.iter().map(|patient| one("actor", patient.reference()).set("status", "accepted"));
        let mut appointment = appointment(*sch, &group, patients);
        if !appointment.has("participant") {
            appointment =
                appointment.set("participant", [one("actor", unknown()).set("status", "needs-action")]);
        }
        reading.entries.add(&reading.entries.distinct(key), Effect::Replace, appointment);
    }
}

/// SCH[Appointment] and AIS[Appointment]
fn appointment(sch: Segment, group: &[Segment], patients: impl Iterator<Item = Object>) -> Object {
    let named = |name| group.iter().copied().filter(move |segment| segment.is(name));
    let first = |name| named(name).next().unwrap_or(Segment::absent(sch.reading));
    let (ais, timing) = (first("AIS"), Timing::of(first("TQ1"), sch.at(11)));
    let length = seconds(sch.at(9), sch.at(10), 60)
        .or_else(|| seconds(timing.tq1.at(6).at(1), timing.tq1.at(6).at(2), 60));
    let length = length.or_else(|| seconds(ais.at(7), ais.at(8), 60));
    let resources = group.iter().filter_map(|segment| Some((*segment, Booking::of(*segment)?)));
    let start = (timing.start.or(ais.at(4)).time())
        .or_else(|| resources.clone().find_map(|(segment, at)| segment.at(at.start).time()));
    let end = timing.end.time_if(|end| start.as_ref().is_none_or(|start| !end.is_before(start)));
    let end = end.or_else(|| start.as_ref()?.plus(length?));
    let contact = |xcn, role: Object| {
        one("actor", practitioner(xcn))
            .beside("type", [role])
            .beside("status", "accepted")
            .beside("required", "information-only")
    };
    let comments = Vec::from_iter(named("NTE").map(|nte| nte.lines(3)));
    let orders = sch.each(26).map(|id| ei(id, "PLAC")).chain(sch.each(27).map(|id| ei(id, "FILL")));
    status(sch, ais)
        .list("identifier", [ei(sch.at(1), "PLAC"), ei(sch.at(2), "FILL"), ei(sch.at(4), "PGN")])
        .list("reasonCode", [mapped(sch.at(7), &APPOINTMENT_REASON)])
        .set("appointmentType", mapped(sch.at(8), &APPOINTMENT_TYPE))
        .set(
            "minutesDuration",
            length.and_then(|length| i32::try_from(length / 60).ok()).filter(|minutes| *minutes > 0),
        )
        .instant("start", start)
        .instant("end", end)
        .or_unknown("start")
        .or_unknown("end")
        .list("serviceType", named("AIS").map(|ais| concept(ais.at(3))))
        .list("participant", patients)
        .list("participant", resources.flat_map(|(segment, booking)| booking.participants(segment)))
        .list("participant", sch.each(12).map(|xcn| contact(xcn, one("text", "placer contact"))))
        .list("participant", sch.each(16).map(|xcn| contact(xcn, one("text", "filler contact"))))
        .list(
            "participant",
            sch.each(20).map(|xcn| contact(xcn, term("provenance-participant-type", "enterer"))),
        )
        .list("basedOn", orders.map(|id| by_number("ServiceRequest", id)))
        .text("comment", &comments.join("\n"))
}

/// An event that ends an appointment does so whatever status its sender leaves in SCH-25.
fn status(sch: Segment, ais: Segment) -> Object {
    let stated = sch.at(25).or(ais.at(10));
    let status = match &*sch.reading.event {
        "S15" | "S16" => one("status", "cancelled").sent_as("status", stated),
        "S17" => one("status", "entered-in-error").sent_as("status", stated),
        "S26" => one("status", "noshow").sent_as("status", stated),
        _ if matches!(&*stated.upper(), "DC" | "CANCELED") => {
            one("status", "cancelled").sent_as("status", stated)
        }
        _ => Object::new().code_or("status", stated, &APPOINTMENT_STATUS, "booked"),
    };
    match status.get::<String>("status").as_deref() {
        Some("cancelled" | "noshow") => status.set("cancelationReason", concept(sch.at(6))),
        _ => status.set("description", words(sch.at(6))),
    }
}

/// Where AIG, AIL and AIP have their start, which the offset, the length and their units follow, and their status.
#[derive(Clone, Copy)]
struct Booking {
    start: usize,
    status: usize,
}

impl Booking {
    fn of(segment: Segment) -> Option<Self> {
        match segment.name() {
            "AIG" => Some(Self { start: 8, status: 14 }),
            "AIL" | "AIP" => Some(Self { start: 6, status: 12 }),
            _ => None,
        }
    }

    /// AIG[Appointment], AIL[Appointment] and AIP[Appointment]
    fn participants(self, segment: Segment) -> Vec<Object> {
        let actors = segment.each(3).map(|actor| match segment.name() {
            "AIP" => practitioner(actor),
            "AIL" => location(actor),
            _ => one("identifier", one("value", actor.at(1))).set("display", actor.at(2)),
        });
        let participant = |actor| {
            let status = match (
                &*segment.at(2).text().to_uppercase(),
                segment.at(self.status).code(&APPOINTMENT_STATUS),
            ) {
                ("D", _) | (_, Some("cancelled" | "entered-in-error")) => "declined",
                (_, Some("pending" | "waitlist")) => "tentative",
                _ => "accepted",
            };
            let start = segment.at(self.start).time();
            let end = |start: &Time| {
                start.plus(seconds(segment.at(self.start + 3), segment.at(self.start + 4), 60)?)
            };
            one("actor", actor)
                .list("type", [concept(segment.at(4))])
                .set("period", one("end", start.as_ref().and_then(end)).set("start", &start))
                .set("status", status)
        };
        actors.filter(|actor| !actor.is_empty()).map(participant).collect()
    }
}
