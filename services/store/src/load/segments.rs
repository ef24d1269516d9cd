//! Writes and deletes the rows of the manifest and the segment tables.

use std::collections::BTreeMap;
use std::fmt::Write;

use foldhash::HashMap;
use heptad_hl7::SegmentName;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::Cells;
use super::cells::Cell;
use super::typed::TypedRows;
use crate::Error;
use crate::copy::{Rows, Shared};
use crate::tables::{Catalog, Column, Needs, Placement, Schema};

/// `catalog` covers `needs`, which has at least the messages' columns.
pub(crate) async fn write_cells(
    connection: &mut PgConnection,
    schema: &Schema,
    catalog: &Catalog,
    needs: &Needs,
    messages: &[(Uuid, &Cells)],
) -> Result<(), Error> {
    let (manifest, tables) = fill(schema, catalog, needs, messages);
    manifest.send(connection).await?;
    let mut written = schema.own_tables().to_vec();
    for table in tables {
        written.push(table.name);
        match table.rows {
            Writer::Copy(rows) => rows.send(connection).await?,
            Writer::Typed(rows) => rows.send(connection, schema).await?,
        }
    }
    // A binary COPY puts text into any type without a word. The tables are locked by now, so this is final.
    catalog.confirm(connection, &written).await
}

/// The rows that [`write_cells`] would write, unless a column has a type of the user's.
pub(super) fn text_rows(
    schema: &Schema,
    catalog: &Catalog,
    needs: &Needs,
    messages: &[(Uuid, &Cells)],
) -> Option<Vec<Rows>> {
    let (manifest, tables) = fill(schema, catalog, needs, messages);
    let rows = tables.into_iter().map(|table| match table.rows {
        Writer::Copy(rows) => Some(rows),
        Writer::Typed(_) => None,
    });
    [Some(manifest)].into_iter().chain(rows).collect()
}

/// The manifest, and the segments' tables by name.
fn fill(
    schema: &Schema,
    catalog: &Catalog,
    needs: &Needs,
    messages: &[(Uuid, &Cells)],
) -> (Rows, Vec<Table>) {
    let mut manifest = Rows::new(&schema.manifest_table(), "MessageID, SegmentIDX, ParentIDX, SegmentName");
    let mut tables: HashMap<SegmentName, Vec<Table>> = HashMap::default();
    for &(id, message) in messages {
        for (index, row, cells) in message.rows() {
            manifest.row().add(id).add(index).add(row.parent).add(row.segment.as_str());
            let of_segment =
                tables.entry(row.segment).or_insert_with(|| Table::all(schema, catalog, needs, row.segment));
            of_segment.iter_mut().for_each(|table| table.add(id, index, message, cells));
        }
    }
    let mut tables = Vec::from_iter(tables.into_values().flatten());
    tables.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    (manifest, tables)
}

/// One table's rows. It names only the columns in use, which makes a COPY much cheaper.
struct Table {
    name: String,
    is_first: bool,
    columns: Vec<Column>,
    rows: Writer,
}

enum Writer {
    Copy(Rows),
    Typed(TypedRows),
}

impl Table {
    fn all(schema: &Schema, catalog: &Catalog, needs: &Needs, segment: SegmentName) -> Vec<Self> {
        let mut by_table: BTreeMap<u8, Vec<Column>> = BTreeMap::new();
        if let Placement::Table(first) = catalog.place_segment(segment) {
            by_table.insert(first, Vec::new());
        }
        for &column in needs.get(&segment).into_iter().flatten() {
            if let Placement::Table(table) = catalog.place(segment, column) {
                by_table.entry(table).or_default().push(column);
            }
        }
        let table = |(table, mut columns): (u8, Vec<Column>)| {
            columns.sort_unstable();
            let name = schema.segment_table(segment, table);
            let rows = if columns.iter().any(|&column| catalog.type_of(segment, column).is_some()) {
                let typed =
                    |&column: &Column| (column.name(segment), catalog.type_of(segment, column).cloned());
                Writer::Typed(TypedRows::new(name.clone(), columns.iter().map(typed)))
            } else {
                let mut names = "MessageID, IDX".to_owned();
                for column in &columns {
                    let _ = write!(names, ", {}", column.name(segment));
                }
                Writer::Copy(Rows::new(&name, &names))
            };
            Self { name, is_first: table == 0, columns, rows }
        };
        by_table.into_iter().map(table).collect()
    }

    /// Every segment has a row in `_A`, but in a further table only when it has a value there.
    fn add(&mut self, id: Uuid, index: i32, message: &Cells, cells: &[Cell]) {
        if !self.is_first && !cells.iter().any(|cell| self.columns.binary_search(&cell.column).is_ok()) {
            return;
        }
        let mut cells = cells.iter().peekable();
        let values = self.columns.iter().map(|&column| {
            while cells.next_if(|cell| cell.column < column).is_some() {}
            cells.next_if(|cell| cell.column == column).map(|cell| message.value(cell))
        });
        match &mut self.rows {
            Writer::Copy(rows) => _ = values.fold(rows.row().add(id).add(index), Rows::add),
            Writer::Typed(rows) => {
                rows.add(id, index, values.map(|value| value.map(|Shared(bytes, range)| &bytes[range])))
            }
        }
    }
}

/// Says so if the schema has no room for some of the message.
pub(crate) fn placement_warning(catalog: &Catalog, message: &Cells) -> Option<String> {
    let no_room = |placement| placement == Placement::NoRoom;
    let left_out = message.rows().filter(|(_, row, cells)| {
        no_room(catalog.place_segment(row.segment))
            || cells.iter().any(|cell| no_room(catalog.place(row.segment, cell.column)))
    });
    let count = left_out.count();
    (count > 0).then(|| format!("the schema has no room for more tables, so {count} segment(s) lack cells"))
}

pub(crate) async fn delete_cells(
    connection: &mut PgConnection,
    schema: &Schema,
    ids: &[Uuid],
) -> Result<(), Error> {
    if ids.is_empty() {
        return Ok(());
    }
    // Postgres is asked for the tables, since another replica may have added one.
    let query = format!(
        "WITH gone AS (DELETE FROM {} WHERE MessageID = ANY ($1) RETURNING SegmentName)
         SELECT name FROM (SELECT DISTINCT SegmentName FROM gone) segments, generate_series(0, 25) letter,
             concat($2, '_Segment_', SegmentName, '_', chr(65 + letter)) name
         WHERE SegmentName ~ '^[A-Z0-9]{{3}}$' AND to_regclass(name) IS NOT NULL",
        schema.manifest_table()
    );
    let tables: Vec<String> = sqlx::query_scalar(AssertSqlSafe(query))
        .bind(ids)
        .bind(schema.prefix.as_str())
        .fetch_all(&mut *connection)
        .await?;
    for table in tables {
        let delete = format!("DELETE FROM {table} WHERE MessageID = ANY ($1)");
        sqlx::query(AssertSqlSafe(delete)).bind(ids).execute(&mut *connection).await?;
    }
    Ok(())
}
