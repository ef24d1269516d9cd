//! Periods, and the timing of an order: TQ, and the segment TQ1 that took its place.

use super::{composite_quantity, mapped, one, original};
use crate::code_maps::REPEAT_PATTERN;
use crate::reading::{Segment, Value};
use crate::types::{Object, Time};

/// FHIR allows no end before the start, so such an end is left unmapped.
pub(crate) fn period(start: Value, end: Value) -> Object {
    let start = start.time();
    let end = end.time_if(|end| start.as_ref().is_none_or(|start| !end.is_before(start)));
    one("start", start).set("end", end)
}

impl Object {
    /// Sets `nameDateTime`, or `namePeriod` if there is an end.
    pub(crate) fn during(self, name: &str, start: Value, end: Value) -> Self {
        match period(start, end) {
            period if period.has("end") => self.set(&format!("{name}Period"), period),
            _ => self.set(&format!("{name}DateTime"), start.time()),
        }
    }

    /// Sets an element that needs a time of day. A date alone stays beside it, in an extension.
    pub(crate) fn instant(self, key: &str, time: Option<Time>) -> Self {
        match time {
            Some(time) if time.instant().is_some() => self.set(key, time),
            Some(date) => self.set(&format!("_{key}"), original(date.as_str())),
            None => self,
        }
    }
}

/// What a TQ or a TQ1 says.
#[derive(Clone, Copy)]
pub(crate) struct Timing<'a> {
    pub quantity: Value<'a>,
    pattern: Value<'a>,
    pub start: Value<'a>,
    pub end: Value<'a>,
    pub priority: Value<'a>,
    pub condition: Value<'a>,
    pub text: Value<'a>,
    count: Value<'a>,
    /// Absent for a TQ.
    pub tq1: Segment<'a>,
}

impl<'a> Timing<'a> {
    /// From a TQ1 if there is one, and else from a TQ.
    pub fn of(tq1: Segment<'a>, tq: Value<'a>) -> Self {
        let [quantity, pattern, start, end, priority, condition, text, count] = match tq1.exists() {
            true => [2, 3, 7, 8, 9, 10, 11, 14].map(|field| tq1.at(field)),
            false => [1, 2, 4, 5, 6, 7, 8, 12].map(|component| tq.at(component)),
        };
        Self { quantity, pattern: pattern.at(1), start, end, priority, condition, text, count, tq1 }
    }

    pub fn repeats(&self) -> bool {
        self.pattern.is_filled() || self.count.is_filled() || self.tq1.at(4).is_filled()
    }

    pub fn is_as_needed(&self) -> bool {
        self.pattern.at(1).upper().starts_with("PRN") || self.priority.upper() == "PRN"
    }

    /// TQ1[Timing]
    pub fn schedule(&self) -> Object {
        let code = self.pattern.at(1).upper();
        let repeat = frequency(&code)
            .set("boundsPeriod", period(self.start, self.end))
            .set("count", self.count.integer(1))
            .list("timeOfDay", self.tq1.each(4).filter_map(time_of_day));
        let repeat = match repeat.has("boundsPeriod") {
            true => repeat,
            false => repeat.set("boundsDuration", duration(self.tq1.at(6))),
        };
        one("repeat", repeat).set("code", mapped(self.pattern, &REPEAT_PATTERN))
    }
}

/// CQ[Duration], which must be in UCUM.
fn duration(cq: Value) -> Object {
    let code = cq.at(2).at(1).peek().to_lowercase();
    if !["s", "min", "h", "d", "wk", "mo", "a"].contains(&&*code) {
        return Object::new();
    }
    composite_quantity(cq).beside("system", "http://unitsofmeasure.org").beside("code", code)
}

/// The patterns of table 0335 that give a rate, such as Q6H and BID.
fn frequency(code: &str) -> Object {
    let every = || {
        let (count, unit) = code.strip_prefix('Q')?.split_at_checked(code.len().checked_sub(2)?)?;
        let units = [("S", "s"), ("M", "min"), ("H", "h"), ("D", "d"), ("W", "wk"), ("L", "mo")];
        Some((
            1,
            count.parse().ok().filter(|count| *count > 0)?,
            units.iter().find(|(letter, _)| *letter == unit)?.1,
        ))
    };
    let rate = match code {
        "BID" => Some((2, 1, "d")),
        "TID" => Some((3, 1, "d")),
        "QID" => Some((4, 1, "d")),
        "QOD" => Some((1, 2, "d")),
        _ => every(),
    };
    let timing =
        |(times, period, unit)| one("frequency", times).set("period", period).set("periodUnit", unit);
    rate.map(timing).unwrap_or_default()
}

/// TM[time]. FHIR's has no offset, so one that has is left unmapped.
pub(crate) fn time_of_day(tm: Value) -> Option<String> {
    tm.read(|text| {
        let time: heptad_hl7::Timestamp = format!("20000101{text}").parse().ok()?;
        time.offset.is_none().then(|| time.civil.time().to_string())
    })
}
