//! Which table each column of a schema is in, and where a new one would go.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use heptad_hl7::SegmentName;
use sqlx::PgConnection;

use super::{Column, Schema, standard};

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
}

#[derive(Debug, Clone, Default)]
struct SegmentTables {
    widths: Vec<usize>,
    columns: HashMap<Column, u8>,
}

impl Catalog {
    /// Reads the tables of one segment, or of all, as Postgres has them now.
    pub(super) async fn refresh(
        &mut self,
        connection: &mut PgConnection,
        schema: &Schema,
        segment: Option<SegmentName>,
    ) -> Result<(), sqlx::Error> {
        let names = segment.as_ref().map_or("[a-z][a-z0-9]{2}", SegmentName::as_str);
        let tables: Vec<(String, Vec<String>)> = sqlx::query_as(
            "SELECT right(relname, 5), array(
                 SELECT attname::text FROM pg_attribute WHERE attrelid = pg_class.oid AND attnum > 0)
             FROM pg_class
             WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
               AND relkind IN ('r', 'p') AND relname ~ $1
             ORDER BY relname",
        )
        .bind(format!("^{}_segment_{names}_[a-z]$", schema.prefix).to_ascii_lowercase())
        // Planned for this very pattern, it finds the names by their index.
        .persistent(false)
        .fetch_all(connection)
        .await?;

        self.segments.retain(|name, _| segment.is_some_and(|segment| segment != *name));
        for (tail, columns) in tables {
            let Ok(name) = tail[..3].parse() else { continue };
            let table = tail.as_bytes()[4] - b'a';
            let found = Arc::make_mut(self.segments.entry(name).or_default());
            // A table that a user dropped from the middle leaves a letter that is not used again.
            found.widths.resize(table.into(), TABLE_WIDTH);
            found.widths.push(columns.len().saturating_sub(2));
            found.columns.extend(columns.iter().filter_map(|name| Some((Column::from_name(name)?, table))));
        }
        self.tables = self.segments.values().map(|segment| segment.widths.len()).sum();
        Ok(())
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
