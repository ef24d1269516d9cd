//! What one message says of one order.

use heptad_fhir::types::read::{self, SUB_ID};
use heptad_hl7::Segment;
use xxhash_rust::xxh3::xxh3_64;

use super::history::{Action, Report};
use super::{OrderKey, Stage, comparable, topic};
use crate::fhir::{Lab, Object, ResultStatus, Value};
use crate::hl7::documents::State;
use crate::hl7::fields::{Reading, concept, first_of, id, lines, text, unit, upper};

/// Beside all that start with OM. Their OBX answer the questions that go with an order, a dose or a charge.
const NOT_RESULTS: [&str; 16] = [
    "ORM", "ORR", "ORG", "ORL", "ORI", "ORP", "OSR", "OSU", "OPL", "OPR", "RDE", "RDS", "RGV", "RAS", "DFT",
    "BAR",
];

pub(super) struct Order<'r, 'a> {
    pub key: OrderKey,
    reading: &'r Reading<'a>,
    index: usize,
    obr: Segment<'a>,
}

/// One OBX.
struct Line<'a> {
    index: usize,
    obx: Segment<'a>,
    /// The specimen that it stands under.
    specimen: Option<Segment<'a>>,
    status: ResultStatus,
    value: String,
}

impl<'r, 'a> Order<'r, 'a> {
    /// The orders whose OBX are results.
    pub fn all(reading: &'r Reading<'a>) -> impl Iterator<Item = Self> {
        let kind = reading.message_type();
        let is_an_order = kind.starts_with("OM") || NOT_RESULTS.contains(&&*kind);
        let has_results = move |orc: Option<Segment>| {
            !is_an_order || kind == "ORM" && orc.is_some_and(|orc| upper(orc.field(1)) == "RE")
        };
        let orders = reading.named("OBR").filter(move |(index, _)| has_results(reading.common_order(*index)));
        orders.map(|(index, obr)| Self::new(reading, index, obr))
    }

    fn new(reading: &'r Reading<'a>, index: usize, obr: Segment<'a>) -> Self {
        let orc = reading.common_order(index);
        let number = |field| {
            first_of([text(obr.field(field)), orc.map(|orc| text(orc.field(field))).unwrap_or_default()])
        };
        let (filler, placer) = (number(3), number(2));
        let is_numbered = !filler.is_empty() || !placer.is_empty();
        let parent = obr.field(26).part(1);
        let key = OrderKey {
            topic: topic(&reading.sender, &concept(obr.field(4)).key()),
            filler,
            placer,
            time: if is_numbered { String::new() } else { comparable(&text(obr.field(7)), &reading.zone) },
            parent: (text(parent.part(1)), text(parent.part(2))),
        };
        Self { key, reading, index, obr }
    }

    /// One for each observation: all OBX of one identifier, sub-id and time (7.4.2.4).
    pub fn reports(&self) -> Vec<Report> {
        let mut observations: Vec<((String, String), Vec<Line>)> = Vec::new();
        let mut places = std::collections::HashMap::new();
        for line in self.lines() {
            let obx = line.obx;
            let observation =
                id(&[&concept(obx.field(3)).key(), obx.field(4).raw().trim(), &text(obx.field(21))]);
            let key = (observation, first_of([text(obx.field(14)), text(self.obr.field(7))]));
            let place = *places.entry(key.clone()).or_insert(observations.len());
            if place == observations.len() {
                observations.push((key, Vec::new()));
            }
            observations[place].1.push(line);
        }
        let context = self.context();
        let reports = observations
            .into_iter()
            .filter_map(|((observation, time), lines)| self.report(observation, &time, lines, &context));
        let is_cancelled = self.is_numbered() && upper(self.obr.field(25)) == "X";
        is_cancelled
            .then(|| Report { action: Action::Cancel, ..self.blank_report() })
            .into_iter()
            .chain(reports)
            .collect()
    }

    fn lines(&self) -> Vec<Line<'a>> {
        let reading = self.reading;
        let own = reading.children(self.index, "OBX").map(|obx| (obx, None));
        let specimens = reading.children(self.index, "SPM");
        let of_specimens = specimens
            .flat_map(|(index, spm)| reading.children(index, "OBX").map(move |obx| (obx, Some(spm))));
        let of_order = ResultStatus::of_order(&upper(self.obr.field(25)));
        let line = |((index, obx), specimen): ((usize, Segment<'a>), _)| {
            let status = match &*upper(obx.field(11)) {
                _ if obx.field(5).raw() == "\"\"" => ResultStatus::Withdrawn,
                "" => of_order,
                code => ResultStatus::of_result(code),
            };
            let is_an_answer = upper(obx.field(11)) == "O" || upper(obx.field(29)) == "QST";
            (!is_an_answer).then(|| Line { index, obx, specimen, status, value: lines(obx.field(5)) })
        };
        own.chain(of_specimens).filter_map(line).collect()
    }

    fn report(
        &self,
        observation: String,
        time: &str,
        mut lines: Vec<Line>,
        context: &Context,
    ) -> Option<Report> {
        let is_withdrawn = |line: &Line| line.status == ResultStatus::Withdrawn;
        let is_withdrawal = lines.iter().all(is_withdrawn);
        lines.retain(|line| is_withdrawal || !is_withdrawn(line));
        let first = lines.first()?.obx;
        let stage = lines.iter().map(|line| stage(line.status)).max()?;
        let is_text = |line: &Line| line.obx.is_prose(5) && line.obx.field(6).is_empty();
        // The lines of a report are one document, and any other value is one by itself.
        let mut parts: Vec<&[Line]> = lines.chunk_by(|one, next| is_text(one) && is_text(next)).collect();
        let has_value = |part: &&[Line]| part.iter().any(|line| !line.value.trim().is_empty());
        let action = if is_withdrawal {
            Action::Withdraw
        } else if upper(first.field(11)) == "U" && !parts.iter().any(has_value) {
            Action::MakeFinal
        } else {
            let has_remark = |line: &Line| {
                line.status != ResultStatus::Registered
                    && (!text(line.obx.field(8)).is_empty()
                        || self.reading.children(line.index, "NTE").next().is_some())
            };
            parts.retain(|part| has_value(part) || part.iter().any(has_remark));
            parts.first()?;
            Action::Set(parts.iter().map(|part| State::Stands(self.resource(part, time, context))).collect())
        };
        let (service, test) = (concept(self.obr.field(4)).key(), concept(first.field(3)).key());
        let name = |part: &&[Line]| {
            self.reading.name(&[&service, &test, first.field(4).raw().trim(), &text(part[0].obx.field(1))])
        };
        Some(Report {
            observation,
            time: comparable(time, &self.reading.zone),
            set_id: text(first.field(1)),
            values: parts
                .iter()
                .copied()
                .filter(has_value)
                .map(|part| xxh3_64(joined(part).as_bytes()))
                .collect(),
            stage,
            names: parts.iter().map(name).collect(),
            action,
            ..self.blank_report()
        })
    }

    fn blank_report(&self) -> Report {
        Report {
            moment: self.reading.moment_of(self.obr.field(22)),
            in_correction: matches!(&*upper(self.obr.field(25)), "C" | "M"),
            is_numbered: self.is_numbered(),
            source: self.reading.source.clone(),
            ..Report::default()
        }
    }

    fn is_numbered(&self) -> bool {
        !self.key.filler.is_empty() || !self.key.placer.is_empty()
    }

    fn resource(&self, part: &[Line], time: &str, context: &Context) -> Object {
        let (reading, Line { obx, specimen, .. }) = (self.reading, &part[0]);
        let mut notes: Vec<String> = part.iter().flat_map(|line| reading.notes(line.index)).collect();
        notes.extend(context.notes.iter().cloned());
        let (value, attachment) = match part {
            [only] if only.value.trim().is_empty() => (None, None),
            [only] => (Some(read::typed(*obx, &only.value, &reading.zone)), read::attachment(*obx)),
            _ => (Some(Value::Text(joined(part))), None),
        };
        let mut flags = Vec::from_iter(part.iter().flat_map(|line| line.obx.field(8).parts().map(text)));
        flags.dedup();
        let status = part.iter().map(|line| line.status).max_by_key(|status| stage(*status));
        let lab = Lab {
            test: concept(obx.field(3)),
            value,
            unit: unit(obx.field(6)),
            range: lines(obx.field(7)),
            flags,
            status: status.map(ResultStatus::code).unwrap_or_default().to_owned(),
            time: reading.time(time, &mut notes),
            notes,
        };
        let sub_id = Some(lines(obx.field(4))).filter(|sub_id| !sub_id.trim().is_empty());
        let sub_id = sub_id.map(|sub_id| Object::new().text("url", SUB_ID).text("valueString", &sub_id));
        let specimen = specimen.map_or_else(|| context.specimen.clone(), kind_of_specimen);
        (lab.into_resource())
            .with("extension", Vec::from_iter(sub_id.into_iter().chain(attachment)))
            .with("specimen", Object::new().text("display", &specimen))
            .with("derivedFrom", [Object::new().text("display", &context.parent)])
    }

    fn context(&self) -> Context {
        let reading = self.reading;
        let above = reading.ancestors(self.index).filter(|segment| segment.name() == "SPM");
        let below = reading.children(self.index, "SPM");
        let mut notes = reading.notes(self.index);
        let mut specimens = Vec::from_iter(above.map(kind_of_specimen));
        for (index, spm) in below {
            specimens.push(kind_of_specimen(spm));
            notes.extend(reading.notes(index));
        }
        specimens.retain(|kind| !kind.is_empty());
        specimens.dedup();
        let source = self.obr.field(15).part(1).part(1);
        let specimen = first_of([specimens.join(", "), text(source.part(2)), text(source.part(1))]);
        Context { notes, specimen, parent: self.parent() }
    }

    /// The parent result in words: OBR-26.3, or else that result's value where the message has it.
    fn parent(&self) -> String {
        let (field, (code, sub_id)) = (self.obr.field(26).part(1), &self.key.parent);
        let number = text(self.obr.field(29).part(1).part(2));
        let is_its_order =
            |obr: Segment| obr.name() == "OBR" && (number.is_empty() || text(obr.field(3)) == number);
        let named = || {
            let candidates = self.reading.named("OBX").filter(|(index, obx)| {
                text(obx.field(3)) == *code
                    && text(obx.field(4)) == *sub_id
                    && self.reading.ancestors(*index).any(is_its_order)
            });
            Vec::from_iter(candidates.map(|(_, obx)| concept(obx.field(5)).label().to_owned())).join(", ")
        };
        if code.is_empty() && sub_id.is_empty() {
            return String::new();
        }
        let finding = Some(field.part(3).decoded().trim().to_owned())
            .filter(|finding| !finding.is_empty())
            .unwrap_or_else(named);
        let test = format!("{} {sub_id}", first_of([text(field.part(1).part(2)), code.clone()]));
        if finding.is_empty() { test } else { format!("{finding} ({})", test.trim()) }
    }
}

/// What holds for all results of an order.
struct Context {
    notes: Vec<String>,
    specimen: String,
    parent: String,
}

fn joined(part: &[Line]) -> String {
    Vec::from_iter(part.iter().map(|line| line.value.as_str())).join("\n")
}

fn kind_of_specimen(spm: Segment) -> String {
    let words = [4, 8].map(|field| concept(spm.field(field)).label().to_owned());
    Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(", ")
}

fn stage(status: ResultStatus) -> Stage {
    match status {
        ResultStatus::Registered | ResultStatus::Preliminary => Stage::Preliminary,
        ResultStatus::Final | ResultStatus::Unknown => Stage::Final,
        ResultStatus::Corrected | ResultStatus::Amended | ResultStatus::Withdrawn => Stage::Amended,
    }
}
