//! The columns that a standard segment has from the start, and what they are called.
//!
//! Users' queries name tables, so which table a standard column is in must be the same in every
//! database and every release. A test pins it.

use heptad_hl7::SegmentName;
use heptad_hl7::dictionary::{self, ComponentInfo, FieldInfo};

use super::Column;

/// These have their tables before any message arrives.
const COMMON_SEGMENTS: [&str; 23] = [
    "MSH", "EVN", "PID", "PD1", "NK1", "PV1", "PV2", "MRG", "AL1", "DG1", "PR1", "GT1", "IN1", "ORC", "OBR",
    "OBX", "NTE", "SPM", "RXA", "SCH", "TXA", "FT1", "MSA",
];

/// Later versions give most coded fields 22 components, which feeds leave empty and which would crowd
/// the ones in use out of `_A`. They get their columns when a message fills them.
const BASE_VERSION: &str = "2.5.1";

/// For a field that is newer than the base version, or whose type varies, as that of OBX-5 does.
const FEW_COMPONENTS: usize = 6;

pub(super) fn common_segments() -> impl Iterator<Item = SegmentName> {
    COMMON_SEGMENTS.iter().map(|name| name.parse().expect("the list holds segment names"))
}

pub(super) fn is_standard(segment: SegmentName) -> bool {
    dictionary::segment(segment).is_some()
}

/// The most useful first: every field's `_C0` and `_C1`, then all second components, and so on.
pub(super) fn columns(segment: SegmentName) -> Vec<Column> {
    let in_base = dictionary::segment_in(BASE_VERSION, segment).map_or(0, |info| info.fields.len());
    let mut columns: Vec<Column> = Vec::new();
    for (number, field) in (1..).map_while(|number| Some((number, field(segment, number)?))) {
        let components = match field.components.len() {
            _ if field.data_type.eq_ignore_ascii_case("varies") => FEW_COMPONENTS,
            count if number > in_base && in_base > 0 => count.clamp(1, FEW_COMPONENTS),
            count => count.max(1),
        };
        columns.extend((0..=components).filter_map(|component| Column::new(number, component)));
    }
    columns.extend((segment == SegmentName::OBX).then_some(Column::RESULT_DATA));
    columns.sort_by_key(|column| (column.component, column.field));
    columns
}

/// Such as "Patient Name: Family Name".
pub(super) fn comment(segment: SegmentName, column: Column) -> Option<String> {
    Some(match (titles(segment, column)?, column) {
        (_, Column::RESULT_DATA) => {
            "The whole of OBX-5, decoded, with a line break between repetitions".to_owned()
        }
        ((field, _), Column { component: 0, .. }) => {
            format!("{field}: as sent, when it repeats or has subcomponents")
        }
        ((field, Some(component)), _) => format!("{field}: {component}"),
        ((field, None), Column { component: 1, .. }) => field.to_owned(),
        ((field, None), Column { component, .. }) => format!("{field}: component {component}"),
    })
}

/// The field's title, and the component's if the field has named ones.
pub(super) fn titles(segment: SegmentName, column: Column) -> Option<(&'static str, Option<&'static str>)> {
    if column == Column::RESULT_DATA {
        return Some(("Result Data", None));
    }
    let number = usize::from(column.field);
    let base = field(segment, number).filter(|field| !field.title.is_empty())?;
    let newest = dictionary::segment(segment)?.fields.get(number - 1)?;
    let index = usize::from(column.component).checked_sub(1);
    let component: Option<&ComponentInfo> = match index {
        // A time is the field itself, although the base version gives it a second component.
        Some(0) if base.data_type == "TS" || base.components.is_empty() => None,
        Some(index) => base.components.get(index).or(newest.components.get(index)),
        None => None,
    };
    Some((base.title, component.map(|component| component.title).filter(|title| !title.is_empty())))
}

fn field(segment: SegmentName, number: usize) -> Option<&'static FieldInfo> {
    let of = |info: Option<&'static dictionary::SegmentInfo>| info?.fields.get(number.checked_sub(1)?);
    of(dictionary::segment_in(BASE_VERSION, segment)).or_else(|| of(dictionary::segment(segment)))
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::Xxh3Default;

    use super::super::catalog::TABLE_WIDTH;
    use super::*;

    fn every_segment() -> impl Iterator<Item = SegmentName> {
        let symbols = || ('A'..='Z').chain('0'..='9');
        let names = symbols()
            .flat_map(move |a| symbols().flat_map(move |b| symbols().map(move |c| format!("{a}{b}{c}"))));
        names.filter_map(|name| name.parse().ok()).filter(|&segment| is_standard(segment))
    }

    #[test]
    fn every_fields_first_component_is_in_the_first_table() {
        for segment in every_segment() {
            assert!(
                columns(segment).iter().skip(TABLE_WIDTH).all(|column| column.component > 1),
                "{segment}"
            );
        }
    }

    #[test]
    fn the_released_layout_stays() {
        let mut layout = Xxh3Default::new();
        for segment in every_segment() {
            columns(segment).iter().for_each(|column| layout.update(column.name(segment).as_bytes()));
        }
        assert_eq!(
            layout.digest(),
            8_602_757_138_516_342_747,
            "users' queries name the tables that these columns are in"
        );
    }
}
