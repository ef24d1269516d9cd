//! A view for each standard segment, such as `ABC_PID`, with names such as `patient_name_family`.

use std::collections::{BTreeSet, HashSet};

use heptad_hl7::SegmentName;

use super::{Catalog, Column, Placement, Schema, standard};

/// Postgres cuts a longer name without a word.
const MAX_NAME: usize = 63;

/// `columns` are the standard ones, which `catalog` has placed.
pub(super) fn definition(
    schema: &Schema,
    catalog: &Catalog,
    segment: SegmentName,
    columns: &[Column],
) -> String {
    let mut taken = HashSet::new();
    let mut further_tables = BTreeSet::new();
    let mut selected = String::new();
    for &column in columns {
        let (Some(mut name), Placement::Table(table)) =
            (readable_name(segment, column), catalog.place(segment, column))
        else {
            continue;
        };
        if name.len() > MAX_NAME || !taken.insert(name.clone()) {
            let place = format!("_f{}_c{}", column.field, column.component);
            name.truncate(MAX_NAME - place.len());
            name += &place;
        }
        further_tables.extend((table > 0).then_some(table));
        selected += &format!(", {} AS \"{name}\"", column.name(segment));
    }
    // Postgres leaves out a join whose columns a query does not use.
    let joins: String = (further_tables.into_iter())
        .map(|table| format!(" LEFT JOIN {} USING (MessageID, IDX)", schema.segment_table(segment, table)))
        .collect();
    let (view, first_table) = (format!("{}_{segment}", schema.prefix), schema.segment_table(segment, 0));
    // The name is short enough for a user to have taken it, and then stays theirs.
    format!(
        "DO $$ BEGIN CREATE VIEW {view} AS SELECT MessageID, IDX{selected} FROM {first_table}{joins};
         EXCEPTION WHEN duplicate_table THEN NULL; END $$;"
    )
}

/// The field's words, then those of the component that add something.
fn readable_name(segment: SegmentName, column: Column) -> Option<String> {
    let (field, component) = standard::titles(segment, column)?;
    let mut name = words(field);
    // As in "Set ID - PID".
    name.pop_if(|word| word.eq_ignore_ascii_case(segment.as_str()));
    match (component, column.component) {
        _ if column == Column::RESULT_DATA => {}
        // The code of a coded field is the field itself.
        (Some("Identifier"), 1) => {}
        (Some(component), _) => {
            let added: Vec<String> =
                words(component).into_iter().filter(|word| !name.contains(word)).collect();
            name.extend(added);
        }
        (None, 0) => name.push("raw".to_owned()),
        (None, 1) => {}
        (None, number) => name.push(number.to_string()),
    }
    Some(name.join("_"))
}

fn words(title: &str) -> Vec<String> {
    let title = title.to_ascii_lowercase().replace('\'', "");
    title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_an_analyst_would_say_them() {
        let name =
            |field, component| readable_name("PID".parse().unwrap(), Column { field, component }).unwrap();
        assert_eq!(
            [name(5, 1), name(5, 2), name(5, 0), name(7, 1), name(8, 1), name(11, 3)],
            [
                "patient_name_family",
                "patient_name_given",
                "patient_name_raw",
                "date_time_of_birth",
                "administrative_sex",
                "patient_address_city"
            ]
        );
    }
}
