//! Writes a profile as a spec, which every message of the profile passes.

use heptad_hl7::Path;

use super::{FieldCounts, Profile, SegmentCounts, ValueCounts, is_coded, lengths};
use crate::EXPLICIT_NULL;
use crate::report::title;
use crate::spec::TypeName;

/// With more codes than this, the list is unlikely to be whole.
const MAX_LISTED_CODES: usize = 20;
const MAX_CODE_LENGTH: usize = 12;

impl Profile {
    /// The text of a spec's file. The only values in it are codes, such as those for sex or patient class.
    pub fn to_spec(&self) -> String {
        let mut lines = vec![
            format!(
                "# Drafted from {} messages. What all of them had is required; loosen what was chance.",
                self.messages
            ),
            "standard: false".to_owned(),
            "unlisted: warning".to_owned(),
        ];
        // A type that a spec cannot name could only pass where no types are listed.
        if self.limits.unlisted == 0 && self.types.keys().all(|name| TypeName::try_from(name.clone()).is_ok())
        {
            lines.push("\ntypes:".to_owned());
            for (name, counts) in &self.types {
                let present = counts.segments.iter().map(|(index, count)| (&self.segments[*index], *count));
                lines.push(format!("  {name}:\n    segments: {}", usages(present, counts.messages)));
            }
        } else {
            let present = self.segments.iter().map(|segment| (segment, segment.messages.count));
            lines.push(format!("\nsegments: {}", usages(present, self.messages)));
        }
        lines.push("\nfields:".to_owned());
        for segment in &self.segments {
            for (&number, field) in &segment.fields {
                lines.extend(field_lines(segment, Path::new(segment.name, number), field));
            }
        }
        lines.join("\n") + "\n"
    }
}

fn usages<'a>(present: impl Iterator<Item = (&'a SegmentCounts, u64)>, messages: u64) -> String {
    let usage = |(segment, count): (&SegmentCounts, u64)| {
        format!("{}: {}", segment.name, if count == messages { "required" } else { "optional" })
    };
    format!("{{ {} }}", Vec::from_iter(present.map(usage)).join(", "))
}

fn field_lines(segment: &SegmentCounts, whole: Path, field: &FieldCounts) -> Vec<String> {
    let is_always = |values: &ValueCounts| values.occurrences.count == segment.occurrences;
    let mut lines = Vec::new();
    if whole.is_delimiters() {
        return lines;
    }
    if field.filled == segment.occurrences && !field.components.values().any(is_always) {
        lines.push(format!("  {whole}: {{ required: true }}"));
    }
    for (&component, values) in &field.components {
        let path = Path { component: Some(component).filter(|_| field.has_components()), ..whole };
        let mut rules = vec![format!("required: {}", is_always(values))];
        rules.extend(values.format.map(|format| format!("type: {format}")));
        rules.extend(codes(&path, values).map(|codes| format!("values: [{codes}]")));
        let (rule, title) = (format!("{path}: {{ {} }}", rules.join(", ")), title(&path));
        let length = lengths(values.shortest, values.longest);
        let note =
            if title.is_empty() { format!("length {length}") } else { format!("{title}, length {length}") };
        lines.push(format!("  {rule:<50} # {note}"));
    }
    lines
}

fn codes(path: &Path, values: &ValueCounts) -> Option<String> {
    values.values.distinct().filter(|count| is_coded(path) && *count <= MAX_LISTED_CODES)?;
    let seen = values.values.commonest().into_iter().map(|(code, _)| code.trim());
    let mut codes = Vec::from_iter(seen.filter(|code| *code != EXPLICIT_NULL));
    codes.sort_unstable();
    codes.dedup();
    let is_plain = |code: &&str| {
        code.len() <= MAX_CODE_LENGTH
            && code.chars().all(|c| c.is_ascii_alphanumeric() || "<>=+-._/".contains(c))
    };
    let quoted = Vec::from_iter(codes.iter().map(|code| format!("'{code}'")));
    (!codes.is_empty() && codes.iter().all(is_plain)).then(|| quoted.join(", "))
}
