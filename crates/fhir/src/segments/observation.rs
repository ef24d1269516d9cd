//! OBX, with its notes.

use foldhash::HashMap;

use super::Chart;
use super::related::Role;
use super::specimen::Specimens;
use crate::code_maps::{INTERPRETATION, RESULT_STATUS};
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::{Segment, Value};
use crate::types::{self, Lab, Object, ResultStatus, read, term};

/// The LOINC codes of FHIR's vital signs.
const VITAL_SIGNS: [&str; 12] = [
    "9279-1", "8867-4", "2708-6", "59408-5", "8310-5", "8302-2", "9843-4", "29463-7", "39156-5", "85354-9",
    "8480-6", "8462-4",
];

/// What holds for all observations under one segment. The references may be empty.
pub(super) struct Context<'a> {
    /// What their keys are made from.
    pub owner: Key,
    /// It may be absent.
    pub obr: Segment<'a>,
    pub category: &'static str,
    pub request: Object,
    pub specimen: Object,
    pub part_of: Object,
    /// A report holds the embedded documents itself.
    pub is_in_report: bool,
}

impl<'a> Context<'a> {
    pub fn new(owner: Key, obr: Segment<'a>) -> Self {
        let [request, specimen, part_of] = Default::default();
        Self { owner, obr, category: "", request, specimen, part_of, is_in_report: false }
    }
}

/// A time to the minute, for a key. It does not use the value.
pub(super) fn minute(time: Value) -> String {
    time.peek().chars().take_while(char::is_ascii_digit).take("YYYYMMDDHHMM".len()).collect()
}

/// Gives a reference to each.
pub(super) fn convert<'a>(
    chart: &Chart,
    segments: impl Iterator<Item = Segment<'a>>,
    context: &Context,
) -> Vec<Object> {
    let segments = Vec::from_iter(segments);
    chart.claimed.borrow_mut().extend(segments.iter().map(|obx| obx.index));
    let name = |obx: Segment| {
        [concept_key(obx.at(3)), obx.at(4).raw().trim().to_owned(), obx.at(21).peek().into()].join("\r")
    };
    let observations = Vec::from_iter(
        segments.chunk_by(|one, next| continues(*one, *next)).map(|lines| (name(lines[0]), lines)),
    );
    let mut counts = HashMap::<&str, usize>::default();
    observations.iter().for_each(|(name, _)| *counts.entry(name).or_default() += 1);

    let collected = minute(context.obr.at(7));
    let add = |(name, lines): &(String, &[Segment])| {
        let obx = lines[0];
        // A correction may change OBX-14, so that counts only where nothing else tells observations apart.
        let time =
            if counts[&**name] > 1 || collected.is_empty() { minute(obx.at(14)) } else { String::new() };
        let key = chart.distinct(context.owner.child("Observation", &[name, &collected, &time]));
        // Status U makes a result final without its value, which the server must not lose.
        let is_whole = obx.at(11).upper() != "U" || obx.at(5).is_filled();
        let resource =
            observation(lines, context).set("subject", &chart.patient).set("encounter", chart.encounter());
        chart.reading.entries.add(&key, Effect::replace_if(is_whole), resource)
    };
    observations.iter().map(add).collect()
}

/// Those about the patient, the visit, a specimen or an order for a drug.
pub(super) fn convert_unclaimed(chart: &Chart, specimens: &Specimens) {
    let absent = Segment::absent(chart.reading);
    let unclaimed =
        Vec::from_iter(chart.named("OBX").filter(|obx| !chart.claimed.borrow().contains(&obx.index)));
    let specimen = |obx: &Segment| specimens.get(&obx.ancestor(&["SPM"]).index);
    let is_dated = |obx: &Segment| obx.at(14).is_filled();
    for group in unclaimed
        .chunk_by(|one, next| one.parent().index == next.parent().index && is_dated(one) == is_dated(next))
    {
        let specimen = specimen(&group[0]).cloned().unwrap_or_default();
        let parts = [&*chart.reading.sender, &specimen.to_string()];
        let owner = match &chart.visit {
            _ if is_dated(&group[0]) || !specimen.is_empty() => chart.owner.child("Observation", &parts),
            Some(visit) => visit.child("Observation", &parts),
            None => chart.owner.child("Observation", &[&chart.reading.digest]),
        };
        convert(chart, group.iter().copied(), &Context { specimen, ..Context::new(owner, absent) });
    }
}

/// Whether `next` is a further line of the text that `obx` is a line of (7.4.2.4).
fn continues(obx: Segment, next: Segment) -> bool {
    let is_text = |obx: Segment| obx.parsed().is_some_and(|obx| obx.is_prose(5)) && !obx.at(6).is_filled();
    [3, 4, 8, 11, 14, 21].into_iter().all(|field| obx.field(field).raw() == next.field(field).raw())
        && is_text(obx)
        && is_text(next)
}

/// OBX[Observation]
fn observation(lines: &[Segment], context: &Context) -> Object {
    let (obx, obr) = (lines[0], context.obr);
    let status = match obx.at(11).upper() {
        _ if obx.field(5).raw() == "\"\"" => ResultStatus::Withdrawn,
        code if code.is_empty() => ResultStatus::of_order(&obr.at(25).upper()),
        code => ResultStatus::of_result(&code),
    };
    let is_vital = VITAL_SIGNS.contains(&&*obx.at(3).peek());
    let category =
        Some(if is_vital { "vital-signs" } else { context.category }).filter(|code| !code.is_empty());
    let laboratory =
        organization_with(obx.at(23), || Object::new().list("address", [not_at_home(address(obx.at(24)))]));
    let attachment = obx
        .parsed()
        .filter(|_| !context.is_in_report)
        .and_then(read::attachment)
        .inspect(|_| _ = obx.at(5).whole());
    let is_the_device =
        |prt: &Segment| prt.at(10).is_filled() && obx.at(18).or(prt.at(10)).raw() == prt.at(10).raw();
    let equipment = obx.children("PRT").find(is_the_device);
    let resource = valued(lines, obr)
        .code_or("status", obx.at(11), &RESULT_STATUS, status.code())
        .without("category")
        .list("category", category.map(|code| term("observation-category", code)))
        .list("interpretation", obx.each(8).map(|flag| mapped(flag, &INTERPRETATION)))
        .list("note", lines.iter().flat_map(|line| notes(*line)))
        .list("performer", obx.each(16).chain(obx.each(25)).map(practitioner))
        .list("performer", [coded_organization(obx.at(15)), laboratory])
        .list("performer", Role::under(obx, &["RO", "PO", "MDIR", "TN"]).map(Role::party))
        .list("category", [in_table(obx.at(29), "v2-0936")])
        .set("method", concept(obx.at(17)))
        .set("device", device(obx.at(18), equipment.unwrap_or(Segment::absent(obx.reading))))
        .set("bodySite", concept(obx.at(20)))
        .list("identifier", [ei(obx.at(21), "FILL")])
        .list("basedOn", [&context.request])
        .list("partOf", [&context.part_of])
        .set("specimen", &context.specimen)
        .list("extension", extensions(obx).chain(attachment));
    // What a further line repeats has reached the same elements.
    for (line, field) in lines[1..].iter().flat_map(|line| (2..=25).map(move |field| (line, field))) {
        if ![5, 9, 12, 13, 22].contains(&field) && line.field(field).raw() == obx.field(field).raw() {
            line.at(field).whole();
        }
    }
    resource
}

fn extensions(obx: Segment) -> impl Iterator<Item = Object> {
    let nature = |code| {
        extension("observation-nature-of-abnormal-test", "valueCodeableConcept", in_table(code, "v2-0080"))
    };
    obx.each(10).map(nature).chain([
        extension(read::SUB_ID, "valueString", obx.at(4).prose()),
        extension("observation-analysis-date-time", "valueDateTime", obx.at(19).time()),
        extension("observation-structure-type", "valueCodeableConcept", in_table(obx.at(30), "v2-0937")),
    ])
}

/// The code, the time, the value and the range, as the agents store them, and the types that they keep as text.
fn valued(lines: &[Segment], obr: Segment) -> Object {
    let (obx, units) = (lines[0], lines[0].at(6));
    let kind = obx.at(2).text().to_uppercase();
    let is_undecoded = kind == "ED" && obx.at(5).at(4).upper() != "A";
    let text = match is_undecoded {
        true => read::lines(obx.field(5)),
        false => Vec::from_iter(lines.iter().map(|line| line.lines(5))).join("\n"),
    };
    let value = match (lines, obx.parsed()) {
        _ if !lines.iter().any(|line| line.each(5).next().is_some()) => None,
        ([_], Some(parsed)) => Some(match read::typed(parsed, &text, &obx.reading.zone) {
            types::Value::Coded(_) => types::Value::Coded(read_concept(obx.at(5))),
            types::Value::Time(time) => types::Value::Time(obx.at(5).time().unwrap_or(time)),
            other => other,
        }),
        _ => Some(types::Value::Text(text)),
    };
    if matches!(value, Some(types::Value::Number(_) | types::Value::Text(_))) {
        units.whole();
    }
    let shared = Lab {
        test: read_concept(obx.at(3)),
        value,
        unit: unit(units),
        range: obx.lines(7),
        time: obx.at(14).time().or_else(|| obr.at(7).time()),
        ..Lab::default()
    };
    match structured(obx, &kind) {
        Some(value) => shared.into_resource().without("valueString").or(value),
        None => shared.into_resource(),
    }
}

/// `None` if the value is not what its type says, or is of a simpler one.
fn structured(obx: Segment, kind: &str) -> Option<Object> {
    let (value, units) = (obx.at(5), obx.at(6));
    let both = |[first, second]: [(&str, usize); 2]| {
        let pair = one(first.0, quantity(value.at(first.1), units))
            .set(second.0, quantity(value.at(second.1), units));
        (pair.has(first.0) && pair.has(second.0)).then_some(pair)
    };
    let is_plain = || matches!(&*value.at(1).peek(), "" | "=");
    if obx.each(5).nth(1).is_some() {
        let component = |answer| {
            one("valueCodeableConcept", concept(answer))
                .beside("code", read_concept(obx.at(3)).to_required_object())
        };
        let is_coded = matches!(kind, "CE" | "CWE" | "CNE");
        return is_coded.then(|| Object::new().list("component", obx.each(5).map(component)));
    }
    let structured = match kind {
        "SN" if is_plain() && value.at(3).peek() == "-" => {
            one("valueRange", both([("low", 2), ("high", 4)])?)
        }
        "SN" if is_plain() && matches!(&*value.at(3).peek(), ":" | "/") => {
            one("valueRatio", both([("numerator", 2), ("denominator", 4)])?)
        }
        "NR" => one("valueRange", both([("low", 1), ("high", 2)])?),
        "DR" => one(
            "valuePeriod",
            Some(period(value.at(1), value.at(2))).filter(|period| period.has("start") && period.has("end")),
        ),
        "TM" => one("valueTime", time_of_day(value)),
        "IS" | "ID" => one("valueCodeableConcept", concept(value)),
        _ => return None,
    };
    Some(structured).filter(|structured| !structured.is_empty())
}
