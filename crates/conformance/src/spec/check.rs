//! Holds a message against a spec.

use std::borrow::Cow;

use heptad_hl7::{Message, Part, Path, Segment, SegmentName, SegmentPath};

use super::{FieldPath, FieldRule, Fields, Name, Segments, Spec, TypeName, Usage};
use crate::validate::{Finding, Kind, Placed, Severity};
use crate::{EXPLICIT_NULL, has_value, type_of};

/// The rules that hold for one message, from the most general to the most particular.
struct Layers<'s>(Vec<(&'s Segments, &'s Fields)>);

impl Spec {
    pub(crate) fn check(&self, message: &Message, segments: &[Placed], findings: &mut Vec<Finding>) {
        let whole = type_of(message);
        let code = whole.split_once('^').map(|(code, _)| code.to_owned());
        let of_type = code.into_iter().chain([whole]).filter_map(|name| self.types.get(&TypeName(name)));
        let mut layers = Layers(vec![(&self.segments, &self.fields)]);
        layers.0.extend(of_type.map(|rules| (&rules.segments, &rules.fields)));

        let is_foreign = layers.0.len() == 1 && !self.types.is_empty();
        if is_foreign {
            let (path, problem) = (Path::new(SegmentName::MSH, 9), "is not among the spec's message types");
            findings.push(Finding::new(Severity::Error, Kind::Structure, path, problem));
        }
        for name in layers.required().filter(|name| message.segments_named(*name).next().is_none()) {
            findings.push(Finding::new(
                Severity::Error,
                Kind::Structure,
                name,
                "is missing, and the spec requires it",
            ));
        }
        for placed in segments {
            layers.check_segment(message, placed, self.unlisted.filter(|_| !is_foreign), findings);
        }
    }
}

impl Layers<'_> {
    /// A type's word on a segment replaces the general one.
    fn usage(&self, name: SegmentName) -> Option<Usage> {
        self.0.iter().rev().find_map(|(segments, _)| segments.get(&Name(name)).copied())
    }

    fn required(&self) -> impl Iterator<Item = SegmentName> {
        let usages =
            Segments::from_iter(self.0.iter().flat_map(|(segments, _)| *segments).map(|(a, b)| (*a, *b)));
        usages.into_iter().filter(|(_, usage)| *usage == Usage::Required).map(|(Name(name), _)| name)
    }

    /// A type's rule for a path replaces the general one.
    fn rules(&self, name: SegmentName) -> impl Iterator<Item = (&Path, &FieldRule)> {
        self.0.iter().enumerate().flat_map(move |(index, (_, fields))| {
            let is_replaced =
                move |path| self.0[index + 1..].iter().any(|(_, later)| later.contains_key(path));
            let own = fields
                .range(FieldPath(Path::new(name, 0))..)
                .take_while(move |(path, _)| path.0.segment == name);
            own.filter(move |(path, _)| !is_replaced(*path)).map(|(path, rule)| (&path.0, rule))
        })
    }

    fn check_segment(
        &self,
        message: &Message,
        (place, segment): &Placed,
        unlisted: Option<Severity>,
        findings: &mut Vec<Finding>,
    ) {
        let SegmentPath { name, occurrence } = *place;
        let is_listed = name == SegmentName::MSH || self.rules(name).next().is_some();
        let unwanted = match self.usage(name) {
            Some(Usage::Unused) => Some((Severity::Error, "is there, and the spec has it as unused")),
            None if !is_listed => unlisted.map(|severity| (severity, "is not in the spec")),
            _ => None,
        };
        if let Some((severity, problem)) = unwanted {
            return findings.push(Finding::new(severity, Kind::Structure, *place, problem));
        }

        let fields = Vec::from_iter(segment.fields());
        let mut is_named = vec![false; fields.len()];
        for (path, rule) in self.rules(name) {
            if let Some(is_named) = is_named.get_mut(path.field - 1) {
                *is_named = true;
            }
            if path.occurrence.is_none_or(|only| only == occurrence.unwrap_or(1)) {
                let field = fields.get(path.field - 1).copied();
                rule.check(message, segment, field, Path { occurrence, ..*path }, findings);
            }
        }
        let Some(severity) = unlisted.filter(|_| is_listed) else { return };
        for ((field, is_named), number) in fields.into_iter().zip(is_named).zip(1..) {
            let path = Path { occurrence, ..Path::new(name, number) };
            if !is_named && !path.is_delimiters() && has_value(field, message) {
                findings.push(Finding::new(
                    severity,
                    Kind::Unexpected,
                    path,
                    "has a value, and is not in the spec",
                ));
            }
        }
    }
}

impl FieldRule {
    fn check(
        &self,
        message: &Message,
        segment: &Segment,
        field: Option<Part>,
        path: Path,
        findings: &mut Vec<Finding>,
    ) {
        let mut add = |kind, path, problem: Cow<'static, str>| {
            findings.push(Finding::new(self.severity, kind, path, problem));
        };
        let mut filled = 0;
        for (repetition, number) in field.iter().flat_map(Part::parts).zip(1..) {
            let part = [path.component, path.subcomponent]
                .into_iter()
                .flatten()
                .fold(repetition, |part, at| part.part(at));
            if path.repetition.is_some_and(|only| only != number) || !has_value(part, message) {
                continue;
            }
            filled += 1;
            let place = Path { repetition: path.repetition.or(Some(number).filter(|it| *it > 1)), ..path };
            if self.format.is_some() || !self.values.is_empty() || self.pattern.is_some() {
                let value = segment.value_at(repetition, &path).decoded();
                self.misfits(value.trim()).for_each(|(kind, problem)| add(kind, place, problem.into()));
            }
            if let Some(most) = self.max_length.filter(|most| part.decoded().chars().count() > *most) {
                add(Kind::Length, place, format!("is longer than {most} characters").into());
            }
        }
        if self.required && filled == 0 {
            add(Kind::Required, path, "is empty, and the spec requires it".into());
        }
        if self.unused && filled > 0 {
            add(Kind::Unexpected, path, "has a value, and the spec has it as unused".into());
        }
        if let Some(most) = self.max_repetitions.filter(|most| filled > *most) {
            add(Kind::Repetition, path, format!("has more repetitions than the spec's {most}").into());
        }
    }

    fn misfits(&self, value: &str) -> impl Iterator<Item = (Kind, &'static str)> {
        let is_unlisted = !self.values.is_empty() && !self.values.iter().any(|listed| listed == value);
        let is_unmatched = self.pattern.as_ref().is_some_and(|pattern| !pattern.0.is_match(value));
        let misfits = [
            self.format.filter(|format| !format.fits(value)).map(|format| (Kind::Type, format.complaint())),
            is_unlisted.then_some((Kind::Table, "is not among the spec's values")),
            is_unmatched.then_some((Kind::Pattern, "does not match the spec's pattern")),
        ];
        misfits.into_iter().flatten().filter(move |_| !value.is_empty() && value != EXPLICIT_NULL)
    }
}
