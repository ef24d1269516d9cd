//! A segment as the cells of a table's row.

use std::borrow::Cow;

use crate::{Delimiters, Segment, SegmentName};

/// The column `_F{field}_C{component}` and its value, which is never empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell<'a> {
    /// Counted from 1.
    pub field: usize,
    /// 0 holds the whole field as sent, and is there only when it repeats or has subcomponents. The
    /// others hold the first subcomponent of that component of the first repetition, decoded.
    pub component: usize,
    /// Never empty.
    pub value: &'a str,
}

impl<'a> Segment<'a> {
    /// Visits the cells in order of field, then component. Only a value with an escape sequence allocates.
    pub fn cells(&self, mut visit: impl FnMut(Cell<'_>)) {
        let delimiters = &self.syntax.delimiters;
        let mut rest = self.text.get(3 + delimiters.field.len_utf8()..).unwrap_or_default();
        let mut field = 1;
        if self.name == SegmentName::MSH {
            for part in self.fields().take(2) {
                if !part.is_empty() {
                    visit(Cell { field, component: 1, value: part.raw() });
                }
                field += 1;
            }
            rest = rest.split_once(delimiters.field).map_or("", |(_, rest)| rest);
        }
        while !rest.is_empty() {
            let (raw, shape) = first_field(rest, delimiters);
            rest = rest.get(raw.len() + delimiters.field.len_utf8()..).unwrap_or_default();
            if !raw.is_empty() {
                self.field_cells(field, raw, shape, &mut visit);
            }
            field += 1;
        }
    }

    fn field_cells(&self, field: usize, raw: &str, shape: Shape, visit: &mut impl FnMut(Cell<'_>)) {
        let delimiters = &self.syntax.delimiters;
        let mut decode_and_visit = |component, value: &str| {
            let value =
                if shape.escaped && component > 0 { self.syntax.unescape(value) } else { value.into() };
            if !value.is_empty() {
                visit(Cell { field, component, value: &value });
            }
        };
        if shape.nested {
            decode_and_visit(0, raw);
            for (component, value) in
                (1..).zip(before(raw, delimiters.repetition).split(delimiters.component))
            {
                decode_and_visit(component, before(value, delimiters.subcomponent));
            }
        } else if shape.composite {
            // On values this short, comparing each character beats setting up a search.
            (1..)
                .zip(raw.split([delimiters.component]))
                .for_each(|(component, value)| decode_and_visit(component, value));
        } else {
            decode_and_visit(1, raw);
        }
    }

    /// `OBX_RESULTDATA`: the whole of OBX-5, decoded, with LF between repetitions. `None` when that is
    /// empty, and for other segments.
    pub fn result_data(&self) -> Option<Cow<'a, str>> {
        let field =
            (self.name == SegmentName::OBX).then(|| self.field(5)).filter(|field| !field.is_empty())?;
        field.parts().map(|repetition| repetition.decoded()).reduce(|mut whole, repetition| {
            whole.to_mut().extend(["\n", &repetition]);
            whole
        })
    }
}

/// Which delimiters a field holds.
#[derive(Clone, Copy, Default)]
struct Shape {
    composite: bool,
    nested: bool,
    escaped: bool,
}

fn first_field<'a>(text: &'a str, delimiters: &Delimiters) -> (&'a str, Shape) {
    let mut shape = Shape::default();
    for (at, character) in text.char_indices() {
        if character == delimiters.field {
            return (&text[..at], shape);
        }
        shape.composite |= character == delimiters.component;
        shape.nested |=
            Some(character) == delimiters.repetition || Some(character) == delimiters.subcomponent;
        shape.escaped |= Some(character) == delimiters.escape;
    }
    (text, shape)
}

fn before(text: &str, separator: Option<char>) -> &str {
    separator.and_then(|separator| text.split_once(separator)).map_or(text, |(first, _)| first)
}

#[cfg(test)]
mod tests {
    use crate::Message;

    #[test]
    fn cells_hold_first_values_and_the_whole_of_nested_fields() {
        let message = Message::parse("MSH|^~\\&|A\rOBX|1||a^^b\\T\\|\"\"|x\\S\\&y^z~w|F  \r").unwrap();
        let mut cells = Vec::new();
        for segment in message.segments() {
            segment.cells(|cell| cells.push(format!("{}.{}={}", cell.field, cell.component, cell.value)));
        }
        assert_eq!(
            cells.join(" "),
            r#"1.1=| 2.1=^~\& 3.1=A 1.1=1 3.1=a 3.3=b& 4.1="" 5.0=x\S\&y^z~w 5.1=x^ 5.2=z 6.1=F"#
        );
        let results: Vec<_> = message.segments().map(|segment| segment.result_data()).collect();
        assert_eq!(results, [None, Some("x^&y^z\nw".into())]);
    }
}
