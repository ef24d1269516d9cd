//! A query's rows as a table, as CSV and as JSON. Every value arrives as Postgres's own text for it.

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{Column, Row, TypeInfo};

use crate::output::{Table, counted};

pub struct Statement {
    pub rows: Vec<PgRow>,
    /// The rows returned or changed.
    pub count: u64,
}

pub fn for_people(statements: &[Statement]) -> String {
    let describe = |statement: &Statement| {
        let count = format!("({})\n", counted(statement.count as usize, "row"));
        let Some(first) = statement.rows.first() else { return count };
        let mut table = Table::new(names(first));
        statement.rows.iter().for_each(|row| table.row(texts(row).map(Option::unwrap_or_default)));
        format!("{table}{count}")
    };
    statements.iter().map(describe).collect::<Vec<_>>().join("\n")
}

pub fn csv(statements: &[Statement]) -> Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for Statement { rows, .. } in statements {
        if let Some(first) = rows.first() {
            csv.write_record(names(first))?;
        }
        for row in rows {
            csv.write_record(texts(row).map(Option::unwrap_or_default))?;
        }
    }
    Ok(csv.into_inner()?)
}

/// An array with an object for each row of each statement.
pub fn json(statements: &[Statement]) -> impl Serialize {
    statements.iter().flat_map(|statement| &statement.rows).map(JsonRow).collect::<Vec<_>>()
}

struct JsonRow<'a>(&'a PgRow);

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.columns().iter().zip(texts(self.0)).map(|(column, text)| {
            (column.name(), text.map_or(Value::Null, |text| json_value(column.type_info().name(), text)))
        }))
    }
}

/// `numeric` stays text, because a JSON number would round it.
fn json_value(sql_type: &str, text: &str) -> Value {
    match sql_type {
        "BOOL" => Value::Bool(text == "t"),
        "INT2" | "INT4" | "INT8" | "FLOAT4" | "FLOAT8" | "JSON" | "JSONB" => {
            serde_json::from_str(text).unwrap_or_else(|_| text.into())
        }
        _ => text.into(),
    }
}

fn names(row: &PgRow) -> impl Iterator<Item = &str> {
    row.columns().iter().map(Column::name)
}

fn texts(row: &PgRow) -> impl Iterator<Item = Option<&str>> {
    (0..row.len()).map(|column| row.get_unchecked(column))
}
