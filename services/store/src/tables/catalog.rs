//! Which table each column of a schema is in, and where a new one would go.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use heptad_hl7::SegmentName;
use sqlx::PgConnection;

use super::{Column, Schema, standard};
use crate::Error;

/// With the two keys, 300. A row of about 345 short values would overflow a page.
pub(super) const TABLE_WIDTH: usize = 298;
/// `_A` to `_Z`.
const MAX_TABLES_PER_SEGMENT: usize = 26;
/// Past this many, only standard segments get new tables, so that junk cannot crowd them out.
const MAX_SEGMENT_NAMES: usize = 700;
const MAX_TABLES: usize = 2_000;

/// The columns that some messages have values for, by segment.
pub(crate) type Needs = HashMap<SegmentName, HashSet<Column>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Counted from 0, which is `_A`.
    Table(u8),
    /// It can be added.
    Missing,
    /// A limit has been reached, so its values stay in the message alone.
    NoRoom,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Catalog {
    /// Shared, so that a copy of the catalog is cheap.
    segments: HashMap<SegmentName, Arc<SegmentTables>>,
    tables: usize,
    /// What `heptad_stamp` gave for each table, by its name in lower case.
    stamps: Arc<HashMap<String, String>>,
}

/// A type other than text, which a user has given a field's column.
#[derive(Debug, Clone)]
pub(crate) struct ColumnType {
    /// As SQL, such as `numeric(4,1)`.
    pub name: String,
    /// Behind a domain, and without a length.
    pub base: String,
}

#[derive(Debug, Clone, Default)]
struct SegmentTables {
    widths: Vec<usize>,
    columns: HashMap<Column, u8>,
    types: HashMap<Column, ColumnType>,
}

/// A table's name and stamp, and its columns. Each has its name and, unless it is text, its type and base type.
type Described = (String, String, Vec<(String, Option<String>, Option<String>)>);

/// The loader writes these in binary, each as `schema.sql` has it.
fn require_own_types((table, _, columns): &Described) -> Result<(), Error> {
    let definitions = include_str!("schema.sql").to_ascii_lowercase();
    for (name, _, base) in columns {
        let defined = definitions.lines().find_map(|line| line.strip_prefix(&format!("    {name} ")));
        let Some(defined) = defined.and_then(|rest| rest.split([' ', ',']).find(|word| !word.is_empty()))
        else {
            continue;
        };
        let found = match base.as_deref() {
            None | Some("text" | "character varying") => "text",
            Some("timestamp with time zone") => "timestamptz",
            Some(other) => other,
        };
        if found != defined {
            return Err(Error::Retyped(format!("{name} of {table} has the type {found}, not {defined}")));
        }
    }
    Ok(())
}

impl Catalog {
    /// Reads the tables of one segment, or of all, as Postgres has them now.
    pub(super) async fn refresh(
        &mut self,
        connection: &mut PgConnection,
        schema: &Schema,
        segment: Option<SegmentName>,
    ) -> Result<(), Error> {
        let tails = segment.map_or_else(
            || "(segment_[a-z][a-z0-9]{2}_[a-z]|hl7data|hl7history|messagemanifest)".to_owned(),
            |segment| format!("segment_{segment}_[a-z]"),
        );
        let pattern = format!("^{}_{tails}$", schema.prefix).to_ascii_lowercase();
        let tables: Vec<Described> = sqlx::query_as(
            "SELECT relname::text, heptad_stamp(pg_class), array(
                 SELECT (attname::text, CASE WHEN is_other THEN format_type(atttypid, atttypmod) END, CASE WHEN is_other THEN
                     (SELECT format_type(coalesce(nullif(typbasetype, 0), oid), NULL) FROM pg_type WHERE oid = atttypid) END)
                 FROM pg_attribute, LATERAL (SELECT atttypid NOT IN (0, 'text'::regtype) AS is_other) kind
                 WHERE attrelid = pg_class.oid AND attnum > 0)
             FROM pg_class
             WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
               AND relkind IN ('r', 'p') AND relname ~ $1
             ORDER BY relname",
        )
        .bind(&pattern)
        // Planned for this very pattern, it finds the names by their index.
        .persistent(false)
        .fetch_all(&mut *connection)
        .await?;
        sqlx::query("SELECT heptad_note_tables($1)").bind(&pattern).execute(connection).await?;

        self.segments.retain(|name, _| segment.is_some_and(|segment| segment != *name));
        for described in &tables {
            let (table, stamp, columns) = described;
            Arc::make_mut(&mut self.stamps).insert(table.clone(), stamp.clone());
            let Some(tail) = table[schema.prefix.as_str().len()..].strip_prefix("_segment_") else {
                require_own_types(described)?;
                continue;
            };
            let Ok(name) = tail[..3].parse() else { continue };
            let table = tail.as_bytes()[4] - b'a';
            let found = Arc::make_mut(self.segments.entry(name).or_default());
            // A table that a user dropped from the middle leaves a letter that is not used again.
            found.widths.resize(table.into(), TABLE_WIDTH);
            found.widths.push(columns.len().saturating_sub(2));
            for (name, kind, base) in columns {
                let Some(column) = Column::from_name(name) else { continue };
                found.columns.insert(column, table);
                found.types.extend(
                    kind.clone().zip(base.clone()).map(|(name, base)| (column, ColumnType { name, base })),
                );
            }
        }
        self.tables = self.segments.values().map(|segment| segment.widths.len()).sum();
        Ok(())
    }

    /// Fails with [`Error::StaleCatalog`] if a column of these tables was added or changed since they were read.
    pub async fn confirm(&self, connection: &mut PgConnection, tables: &[String]) -> Result<(), Error> {
        let stamps = Vec::from_iter(tables.iter().map(|table| self.stamps.get(&table.to_ascii_lowercase())));
        let query = sqlx::query_scalar(
            "SELECT bool_and(stamp IS NOT DISTINCT FROM (SELECT heptad_stamp(pg_class) FROM pg_class WHERE oid = to_regclass(name)))
             FROM unnest($1::text[], $2::text[]) known (name, stamp)",
        );
        let is_current: Option<bool> = query.bind(tables).bind(stamps).fetch_one(connection).await?;
        if is_current == Some(false) { Err(Error::StaleCatalog) } else { Ok(()) }
    }

    /// The segments whose `_A` a user has dropped, and whose further tables are still there.
    pub(super) fn without_first_table(&self, schema: &Schema) -> Vec<SegmentName> {
        let lacks = |segment: &SegmentName| {
            !self.stamps.contains_key(&schema.segment_table(*segment, 0).to_ascii_lowercase())
        };
        self.segments.keys().copied().filter(lacks).collect()
    }

    pub(super) fn table_names(&self) -> Vec<String> {
        self.stamps.keys().cloned().collect()
    }

    /// `None` for text.
    pub fn type_of(&self, segment: SegmentName, column: Column) -> Option<&ColumnType> {
        self.segments.get(&segment)?.types.get(&column)
    }

    pub fn table_count(&self, segment: SegmentName) -> u8 {
        self.segments.get(&segment).map_or(0, |tables| tables.widths.len() as u8)
    }

    /// Where the segment's row goes, whatever its cells.
    pub fn place_segment(&self, segment: SegmentName) -> Placement {
        if self.segments.contains_key(&segment) {
            Placement::Table(0)
        } else if standard::is_standard(segment)
            || (self.segments.len() < MAX_SEGMENT_NAMES && self.tables < MAX_TABLES)
        {
            Placement::Missing
        } else {
            Placement::NoRoom
        }
    }

    pub fn place(&self, segment: SegmentName, column: Column) -> Placement {
        let Some(tables) = self.segments.get(&segment) else { return self.place_segment(segment) };
        match tables.columns.get(&column) {
            Some(&table) => Placement::Table(table),
            None if self.table_with_room(tables).is_some() => Placement::Missing,
            None => Placement::NoRoom,
        }
    }

    pub fn lacks(&self, segment: SegmentName, columns: &HashSet<Column>) -> bool {
        self.place_segment(segment) == Placement::Missing
            || columns.iter().any(|&column| self.place(segment, column) == Placement::Missing)
    }

    pub fn covers(&self, needs: &Needs) -> bool {
        !needs.iter().any(|(&segment, columns)| self.lacks(segment, columns))
    }

    pub fn has_room_for(&self, needs: &Needs) -> bool {
        needs.iter().all(|(&segment, columns)| {
            self.place_segment(segment) != Placement::NoRoom
                && columns.iter().all(|&column| self.place(segment, column) != Placement::NoRoom)
        })
    }

    /// Whether every value has a column, and that of the type text.
    pub fn has_text_columns_for(&self, needs: &Needs) -> bool {
        needs.iter().all(|(segment, columns)| {
            self.segments.get(segment).is_some_and(|tables| {
                columns
                    .iter()
                    .all(|column| tables.columns.contains_key(column) && !tables.types.contains_key(column))
            })
        })
    }

    /// Whether the tables are as they were read, and an INSERT into them runs nothing of the user's.
    pub async fn is_plain(&self, connection: &mut PgConnection) -> Result<bool, sqlx::Error> {
        let (names, stamps): (Vec<&String>, Vec<&String>) = self.stamps.iter().unzip();
        let query = sqlx::query_scalar::<_, Option<bool>>(
            "SELECT bool_and(stamp IS NOT DISTINCT FROM (
                 SELECT heptad_stamp(pg_class) FROM pg_class
                 WHERE oid = to_regclass(name) AND NOT (relhastriggers OR relhasrules OR relrowsecurity)))
             FROM unnest($1::text[], $2::text[]) known (name, stamp)",
        );
        Ok(query.bind(names).bind(stamps).fetch_one(connection).await? == Some(true))
    }

    /// Gives the segment its first table, which has no columns yet.
    pub(super) fn add_segment(&mut self, segment: SegmentName) {
        self.segments
            .insert(segment, Arc::new(SegmentTables { widths: vec![0], ..SegmentTables::default() }));
        self.tables += 1;
    }

    /// Puts a missing column in the first table with room, which may be a new one, and returns that.
    pub(super) fn add_column(&mut self, segment: SegmentName, column: Column) -> Option<u8> {
        let tables = self.segments.get(&segment).filter(|tables| !tables.columns.contains_key(&column))?;
        let table = self.table_with_room(tables)?;
        let tables = Arc::make_mut(self.segments.get_mut(&segment)?);
        if table == tables.widths.len() {
            tables.widths.push(0);
            self.tables += 1;
        }
        tables.widths[table] += 1;
        tables.columns.insert(column, table as u8);
        Some(table as u8)
    }

    fn table_with_room(&self, tables: &SegmentTables) -> Option<usize> {
        let may_add = tables.widths.len() < MAX_TABLES_PER_SEGMENT && self.tables < MAX_TABLES;
        tables.widths.iter().position(|&width| width < TABLE_WIDTH).or(may_add.then_some(tables.widths.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_column() -> impl Iterator<Item = Column> {
        (1..=Column::MAX_FIELD)
            .flat_map(|field| (0..=20).filter_map(move |component| Column::new(field, component)))
    }

    #[test]
    fn a_wide_segment_goes_on_in_further_tables_up_to_z() {
        let (mut catalog, segment) = (Catalog::default(), "ZZZ".parse().unwrap());
        catalog.add_segment(segment);
        let tables: Vec<_> = every_column().map(|column| catalog.add_column(segment, column)).collect();
        assert_eq!(tables[TABLE_WIDTH - 1..=TABLE_WIDTH], [Some(0), Some(1)]);
        assert_eq!(tables.iter().flatten().count(), 26 * TABLE_WIDTH);
        assert_eq!(catalog.place(segment, every_column().last().unwrap()), Placement::NoRoom);
    }

    #[test]
    fn junk_names_run_out_but_standard_ones_do_not() {
        let mut catalog = Catalog::default();
        for number in 0..2_600 {
            let junk =
                format!("{}{:02}", char::from(b'A' + (number / 100) as u8), number % 100).parse().unwrap();
            if catalog.place_segment(junk) == Placement::Missing {
                catalog.add_segment(junk);
            }
        }
        assert_eq!(catalog.segments.len(), MAX_SEGMENT_NAMES);
        assert_eq!(catalog.place_segment("ZZZ".parse().unwrap()), Placement::NoRoom);
        assert_eq!(catalog.place_segment("RXE".parse().unwrap()), Placement::Missing);
    }
}
