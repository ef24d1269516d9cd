//! What one version of the standard asks of each field: the dictionary's types, with usage and tables.
//!
//! Usage and tables come from hl7apy (MIT, CRS4): see the `standard` folder.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use heptad_hl7::SegmentName;
use heptad_hl7::dictionary::{self, VERSIONS, rows};

use crate::Format;

const USAGE: &str = include_str!("../standard/usage.tsv");
const TABLES: &str = include_str!("../standard/tables.tsv");
/// The depth of a field's shape: it has components, and they have subcomponents.
const FIELD_DEPTH: usize = 2;

pub(crate) struct Standard {
    pub version: &'static str,
    segments: HashMap<SegmentName, Vec<Field>>,
    /// For OBX-5, by the name in OBX-2.
    value_types: HashMap<&'static str, Shape>,
    tables: HashMap<&'static str, Table>,
}

pub(crate) struct Field {
    pub is_required: bool,
    pub repeats: bool,
    pub shape: Shape,
}

/// What may stand in a repetition, a component or a subcomponent.
pub(crate) struct Shape {
    pub data_type: &'static str,
    pub format: Option<Format>,
    /// The number of the table that its code is from.
    pub table: Option<&'static str>,
    /// None if it is a single value.
    pub parts: Vec<Shape>,
}

#[derive(Default)]
pub(crate) struct Table {
    /// Whether sites define it, and the standard only suggests codes.
    pub is_suggested: bool,
    pub codes: HashSet<&'static str>,
    pub codes_of_any_version: HashSet<&'static str>,
}

/// The flags and the table of each field (kind F) and component (kind C), by kind, owner and position.
type Usage = HashMap<(&'static str, &'static str, usize), [&'static str; 2]>;

impl Standard {
    /// For MSH-12. An unknown version counts as the nearest earlier one, or else as the newest.
    pub fn of(version: &str) -> &'static Self {
        static LOADED: [OnceLock<Standard>; VERSIONS.len()] = [const { OnceLock::new() }; _];
        let index = dictionary::version_index(version);
        LOADED[index].get_or_init(|| Self::load(VERSIONS[index]))
    }

    /// Field 1 comes first.
    pub fn fields(&self, segment: SegmentName) -> Option<&[Field]> {
        self.segments.get(&segment).map(Vec::as_slice)
    }

    pub fn value_type(&self, name: &str) -> Option<&Shape> {
        self.value_types.get(name)
    }

    pub fn table(&self, number: &str) -> Option<&Table> {
        self.tables.get(number)
    }

    fn load(version: &'static str) -> Self {
        let usage: Usage = rows::<6>(USAGE)
            .take_while(|[since, ..]| *since <= version)
            .filter_map(|[_, kind, owner, at, flags, table]| {
                Some(((kind, owner, at.parse().ok()?), [flags, table]))
            })
            .collect();
        let fields = |name: SegmentName| {
            let described = dictionary::segment_in(version, name)?.fields.iter().zip(1..);
            let fields = described.map(|(field, number)| {
                let [flags, table] = lookup(&usage, "F", name.as_str(), number);
                let shape = Shape::new(version, &usage, field.data_type, table, FIELD_DEPTH);
                Field { is_required: flags.contains('R'), repeats: flags.contains('*'), shape }
            });
            Some((name, fields.collect()))
        };
        let tables = load_tables(version);
        let value_types = tables.get("0125").into_iter().flat_map(|table| &table.codes_of_any_version);
        let value_types = value_types.map(|&name| (name, Shape::new(version, &usage, name, "", FIELD_DEPTH)));
        Self {
            version,
            segments: dictionary::segment_names().filter_map(fields).collect(),
            value_types: value_types.collect(),
            tables,
        }
    }
}

impl Shape {
    fn new(version: &str, usage: &Usage, data_type: &'static str, table: &'static str, depth: usize) -> Self {
        let format = Format::of_type(data_type);
        let is_split = depth > 0 && format.is_none() && table.is_empty();
        let components = if is_split { dictionary::components_in(version, data_type) } else { &[] };
        let parts = components.iter().zip(1..).map(|(component, number)| {
            let [_, table] = lookup(usage, "C", data_type, number);
            Self::new(version, usage, component.data_type, table, depth - 1)
        });
        Self { data_type, format, table: Some(table).filter(|it| !it.is_empty()), parts: parts.collect() }
    }
}

fn lookup(
    usage: &HashMap<(&str, &str, usize), [&'static str; 2]>,
    kind: &str,
    owner: &str,
    at: usize,
) -> [&'static str; 2] {
    usage.get(&(kind, owner, at)).copied().unwrap_or_default()
}

/// A version that is older than a table's first listing takes that one.
fn load_tables(version: &str) -> HashMap<&'static str, Table> {
    let mut tables: HashMap<_, Table> = HashMap::default();
    for [since, number, defined_by, codes] in rows(TABLES) {
        let table = tables.entry(number).or_default();
        table.is_suggested = defined_by == "site";
        table.codes_of_any_version.extend(codes.split(' '));
        if since <= version || table.codes.is_empty() {
            table.codes = codes.split(' ').collect();
        }
    }
    tables
}
