//! Holds a message against the standard for its version.
//!
//! What the standard tells a receiver to ignore, such as a further field, is only a warning.

use std::borrow::Cow;

use heptad_hl7::dictionary::VERSIONS;
use heptad_hl7::{Departure, Message, Part, Path, Segment, SegmentName, SegmentPath};

use super::Severity::{Error, Warning};
use super::{Finding, Kind, Place, Placed, Severity};
use crate::standard::{Shape, Standard};
use crate::{EXPLICIT_NULL, has_value};

const MESSAGE_TYPE: Path = Path::new(SegmentName::MSH, 9);
const VERSION: Path = Path::new(SegmentName::MSH, 12);
/// Versions that exist, and that the dictionary lacks.
const OTHER_VERSIONS: [&str; 5] = ["2.0", "2.0D", "2.7.1", "2.9", "2.9.1"];

struct Checker<'a> {
    message: &'a Message<'a>,
    standard: &'static Standard,
    findings: &'a mut Vec<Finding>,
}

pub(super) fn check(message: &Message, segments: &[Placed], findings: &mut Vec<Finding>) {
    let version = message.get(&VERSION);
    let mut checker = Checker { message, standard: Standard::of(&version), findings };
    checker.version(version.trim());
    checker.structure(segments);
    for (path, segment) in segments {
        checker.segment(*path, segment);
    }
}

impl Checker<'_> {
    fn add(
        &mut self,
        severity: Severity,
        kind: Kind,
        place: impl Into<Place>,
        problem: impl Into<Cow<'static, str>>,
    ) {
        self.findings.push(Finding::new(severity, kind, place, problem));
    }

    fn version(&mut self, version: &str) {
        if !version.is_empty() && !VERSIONS.contains(&version) && !OTHER_VERSIONS.contains(&version) {
            let problem = format!("is no version of HL7, and was taken for {}", self.standard.version);
            self.add(Error, Kind::Table, VERSION, problem);
        }
    }

    fn structure(&mut self, segments: &[Placed]) {
        if self.message.stray_lines() > 0 {
            self.add(Error, Kind::Structure, Place::Message, "has a line that is no segment");
        }
        let Some(check) = self.message.check_structure() else {
            let problem = "names no structure of the standard, so the order of segments was not checked";
            return self.add(Warning, Kind::Structure, MESSAGE_TYPE, problem);
        };
        let (name, severity) = (check.name, if check.is_of_version { Error } else { Warning });
        for departure in check.departures {
            let (severity, place, problem): (_, Place, _) = match departure {
                Departure::Missing(segment) => (severity, segment.into(), "is missing, and required in"),
                Departure::Misplaced(index) => {
                    (severity, segments[index].0.into(), "is out of order, or one too many, in")
                }
                Departure::Foreign(index) => (Warning, segments[index].0.into(), "is no part of"),
            };
            self.add(severity, Kind::Structure, place, format!("{problem} {name}"));
        }
    }

    fn segment(&mut self, SegmentPath { name, occurrence }: SegmentPath, segment: &Segment) {
        let Some(rules) = self.standard.fields(name) else { return };
        let path = |number| Path { occurrence, ..Path::new(name, number) };
        let mut fields = segment.fields();
        for (rule, number) in rules.iter().zip(1..) {
            let (field, path) = (fields.next(), path(number));
            match field.filter(|field| has_value(*field, self.message)) {
                _ if path.is_delimiters() => {}
                None if rule.is_required => self.add(Error, Kind::Required, path, "is required, and empty"),
                None => {}
                Some(field) if name == SegmentName::OBX && number == 5 => {
                    self.observation(path, segment, field)
                }
                Some(field) => {
                    if !rule.repeats && field.parts().skip(1).any(|repetition| !repetition.is_empty()) {
                        self.add(Warning, Kind::Repetition, path, "repeats, and should not");
                    }
                    self.field(path, field, &rule.shape);
                }
            }
        }
        for (_, number) in fields.zip(rules.len() + 1..).filter(|(field, _)| has_value(*field, self.message))
        {
            let problem = format!("is past the last field in {}", self.standard.version);
            self.findings.push(Finding::new(Warning, Kind::Unexpected, path(number), problem));
        }
    }

    /// OBX-5 has the type that OBX-2 names.
    fn observation(&mut self, path: Path, segment: &Segment, value: Part) {
        let stated = segment.field(2).value();
        if stated.trim().is_empty() {
            self.add(Error, Kind::Required, Path { field: 2, ..path }, "is required where OBX-5 has a value");
        } else if let Some(shape) = self.standard.value_type(stated.trim()) {
            self.field(path, value, shape);
        }
    }

    fn field(&mut self, path: Path, field: Part, shape: &Shape) {
        for (repetition, number) in field.parts().zip(1..) {
            let path = Path { repetition: Some(number).filter(|number| *number > 1), ..path };
            let is_plain = matches!(shape.data_type, "ST" | "TX" | "FT" | "ID" | "IS" | "NM" | "SI" | "DT");
            if is_plain && repetition.parts().skip(1).any(|component| !component.is_empty()) {
                let problem = format!("has components, which the type {} lacks", shape.data_type);
                self.add(Warning, Kind::Type, path, problem);
            }
            self.part(path, repetition, shape);
        }
    }

    fn part(&mut self, path: Path, part: Part, shape: &Shape) {
        if part.is_empty() {
            return;
        }
        if shape.format.is_some() || shape.table.is_some() {
            return self.value(path, part.value().trim(), shape);
        }
        for ((shape, inner), number) in shape.parts.iter().zip(part.parts()).zip(1..) {
            let path = match path.component {
                None => Path { component: Some(number), ..path },
                Some(_) => Path { subcomponent: Some(number), ..path },
            };
            self.part(path, inner, shape);
        }
    }

    fn value(&mut self, path: Path, value: &str, shape: &Shape) {
        if value.is_empty() || value == EXPLICIT_NULL {
            return;
        }
        if let Some(format) = shape.format.filter(|format| !format.fits(value)) {
            self.add(Error, Kind::Type, path, format.complaint());
        }
        let Some((number, table)) = shape.table.and_then(|it| Some((it, self.standard.table(it)?))) else {
            return;
        };
        let (severity, problem) = if table.codes.contains(value) {
            return;
        } else if table.is_suggested {
            (Warning, format!("is not among the codes that table {number} suggests"))
        } else if table.codes_of_any_version.contains(value) {
            (
                Warning,
                format!("is in table {number} of another version, but not of {}", self.standard.version),
            )
        } else {
            // Sites commonly extend the tables of components, such as the kinds of name.
            let is_extended = path.component.is_some() && path.segment != SegmentName::MSH;
            (if is_extended { Warning } else { Error }, format!("is not in table {number}"))
        };
        self.add(severity, Kind::Table, path, problem);
    }
}
