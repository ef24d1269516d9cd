//! Reads text whole where its sender left a `&` or a `^` unescaped.
//!
//! A field of type TX or FT has no components, and a component of type ST no subcomponents. A separator there can
//! only be part of the text.

use crate::dictionary::{self, FieldInfo};
use crate::{Part, Path, Segment, SegmentName};

impl<'a> Segment<'a> {
    /// The one value that `path` means within a repetition of its field. That is the first subcomponent of what
    /// the path leaves open, or all of it where the dictionary says that it is text.
    pub fn value_at(&self, repetition: Part<'a>, path: &Path) -> Part<'a> {
        let component = repetition.part(path.component.unwrap_or(1));
        let first = component.part(path.subcomponent.unwrap_or(1));
        if path.subcomponent.is_some() || first.raw().len() == repetition.raw().len() {
            first
        } else if path.component.is_none() && self.is_prose(path.field) {
            repetition
        } else if first.raw().len() < component.raw().len()
            && self.is_text(path.field, path.component.unwrap_or(1))
        {
            component
        } else {
            first
        }
    }

    /// Whether a field is free text, such as a note or a report. Senders do put components into other ST fields.
    pub fn is_prose(&self, field: usize) -> bool {
        match self.value_type(field) {
            Some(stated) => ["ST", "TX", "FT"].iter().any(|text| stated.eq_ignore_ascii_case(text)),
            None => self.described(field).is_some_and(|field| matches!(field.data_type, "TX" | "FT")),
        }
    }

    /// Whether a component is text, and so has no subcomponents.
    pub fn is_text(&self, field: usize, component: usize) -> bool {
        let (data_type, components) = match (self.value_type(field), self.described(field)) {
            (Some(stated), _) => (stated, dictionary::components(stated)),
            (None, Some(field)) => (field.data_type, &field.components[..]),
            (None, None) => return false,
        };
        let own = component.checked_sub(1).and_then(|index| components.get(index));
        matches!(own.map_or(data_type, |own| own.data_type), "ST" | "TX" | "FT")
    }

    /// OBX-2, if the field is OBX-5.
    fn value_type(&self, field: usize) -> Option<&'a str> {
        (self.name == SegmentName::OBX && field == 5).then(|| self.field(2).part(1).part(1).raw().trim())
    }

    fn described(&self, field: usize) -> Option<&'static FieldInfo> {
        dictionary::segment(self.name)?.fields.get(field.checked_sub(1)?)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Message, Path};

    #[test]
    fn text_is_read_whole_and_anything_else_by_its_first_part() {
        for (line, path, expected) in [
            ("OBX|1|FT|||Heart & lungs, 10^9", "OBX-5", "Heart & lungs, 10^9"),
            ("OBX|1|tx|||a^b~c", "OBX-5", "a^b"),
            ("OBX|1|FT|||a & b^c", "OBX-5.1", "a & b"),
            ("OBX|1|CE|||A^Salt & water^L", "OBX-5", "A"),
            ("OBX|1|CE|||A^Salt & water^L", "OBX-5.2", "Salt & water"),
            ("OBX|1|CE|||A^Salt & water^L", "OBX-5.2.1", "Salt "),
            ("NTE|1||D&C done ^_^", "NTE-3", "D&C done ^_^"),
            ("OBR|1|||CS^Culture & sensitivity", "OBR-4.2", "Culture & sensitivity"),
            ("PID|1||7^^^H&1.2&ISO||Berg&van", "PID-3.4", "H"),
            ("PID|1||7^^^H&1.2&ISO||Berg&van", "PID-5", "Berg"),
            ("ZRP|a&b^c", "ZRP-1", "a"),
        ] {
            let (text, path) = (format!("MSH|^~\\&|A\r{line}\r"), path.parse::<Path>().unwrap());
            let segment = Message::parse(&text).unwrap().segments().nth(1).unwrap();
            assert_eq!(
                segment.value_at(segment.field(path.field).part(1), &path).decoded(),
                expected,
                "{line}"
            );
        }
    }
}
