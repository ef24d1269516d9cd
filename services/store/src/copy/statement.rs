//! One statement that inserts into many tables. Each column is bound as an array, so its text does not depend on
//! the number of rows, and Postgres plans it once.

use std::fmt::Write;

use bytes::{Buf, BufMut};
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgArguments, PgRow, PgTypeInfo};
use sqlx::{Arguments, AssertSqlSafe, Encode, FromRow, PgConnection, Postgres, Type};

use super::{Kind, NULL, Rows, SIGNATURE};

#[derive(Default)]
pub(crate) struct Statement {
    steps: Vec<String>,
    arguments: PgArguments,
}

/// Rows that have been bound, and the SQL for each column's value in one of them.
pub(crate) struct Insert {
    table: String,
    columns: String,
    values: Vec<String>,
    count: String,
}

impl Statement {
    /// Gives the parameter's name.
    pub fn bind<'q>(&mut self, value: impl Encode<'q, Postgres> + Type<Postgres>) -> String {
        self.arguments.add(value).expect("only a value over 2 GiB cannot be bound");
        format!("${}", self.arguments.len())
    }

    /// Adds `name AS (sql)` to its WITH.
    pub fn step(&mut self, name: &str, sql: &str) {
        self.steps.push(format!("{name} AS ({sql})"));
    }

    /// `None` if there are no rows.
    pub fn bind_rows(&mut self, rows: Rows) -> Option<Insert> {
        let count = (rows.count > 0).then(|| self.bind(rows.count as i32))?;
        let value = |(array, kind): (Array, &Kind)| match kind {
            Kind::Bigints => self.bind(array) + "[n]::bigint[]",
            _ => self.bind(array) + "[n]",
        };
        let values = arrays_of(&rows).into_iter().zip(&rows.kinds).map(value).collect();
        Some(Insert { table: rows.table, columns: rows.columns, values, count })
    }

    /// `rest` follows the rows in FROM, and may be a join or a WHERE.
    pub fn insert(&mut self, Insert { table, columns, values, count }: Insert, rest: &str) {
        let values = values.join(", ");
        let sql = format!(
            "INSERT INTO {table} ({columns}) SELECT {values} FROM generate_series(1, {count}) n {rest}"
        );
        self.step(&format!("into_{table}"), &sql);
    }

    /// Runs the steps, and `query` over them.
    pub async fn fetch<T>(self, query: &str, connection: &mut PgConnection) -> Result<Vec<T>, sqlx::Error>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let sql = format!("WITH {} {query}", self.steps.join(", "));
        sqlx::query_as_with(AssertSqlSafe(sql), self.arguments).fetch_all(connection).await
    }
}

impl Insert {
    /// The SQL of a column's value, which the caller may change.
    pub fn value(&mut self, column: &str) -> &mut String {
        let position = self.columns.split(',').position(|name| name.trim() == column);
        &mut self.values[position.expect("the rows have that column")]
    }
}

/// A column's values. An array's elements have the same binary form as the fields of a COPY.
struct Array {
    kind: Kind,
    count: usize,
    elements: Vec<u8>,
}

fn arrays_of(rows: &Rows) -> Vec<Array> {
    // Arrays do not nest, so a value that is one goes as text.
    let element = |kind| if kind == Kind::Bigints { Kind::Text } else { kind };
    let array = |&kind: &Kind| Array { kind: element(kind), count: rows.count, elements: Vec::new() };
    let mut arrays = Vec::from_iter(rows.kinds.iter().map(array));
    let copy = Vec::from_iter(rows.pieces.iter().map(|piece| &piece[..]).chain([&rows.buffer[..]])).concat();
    let mut rest = &copy[SIGNATURE.len()..];
    while rest.try_get_i16().is_ok() {
        for (Array { elements, .. }, kind) in arrays.iter_mut().zip(&rows.kinds) {
            let Ok(length) = usize::try_from(rest.get_i32()) else {
                elements.put_i32(NULL);
                continue;
            };
            let spelled = (*kind == Kind::Bigints).then(|| spell_bigints(&rest[..length]));
            let value = spelled.as_ref().map_or(&rest[..length], String::as_bytes);
            elements.put_i32(value.len() as i32);
            elements.put_slice(value);
            rest.advance(length);
        }
    }
    arrays
}

/// After five words of header, each element is its length and eight bytes.
fn spell_bigints(array: &[u8]) -> String {
    let mut numbers = String::new();
    for element in array[20..].chunks(12) {
        let _ = write!(numbers, ",{}", (&element[4..]).get_i64());
    }
    format!("{{{}}}", numbers.trim_start_matches(','))
}

impl Type<Postgres> for Array {
    /// [`Encode::produces`] gives the real one.
    fn type_info() -> PgTypeInfo {
        <Vec<String> as Type<Postgres>>::type_info()
    }
}

impl Encode<'_, Postgres> for Array {
    fn produces(&self) -> Option<PgTypeInfo> {
        Some(PgTypeInfo::with_oid(Oid(match self.kind {
            Kind::Boolean => 1000,
            Kind::Bytes => 1001,
            Kind::Integer => 1007,
            Kind::Text | Kind::Bigints => 1009,
            Kind::Bigint => 1016,
            Kind::Time => 1185,
            Kind::Uuid => 2951,
        })))
    }

    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        // One dimension, which may have NULLs; the element type, the length, the first index.
        for word in [1, 1, self.kind as i32, self.count as i32, 1] {
            buffer.put_i32(word);
        }
        buffer.put_slice(&self.elements);
        Ok(IsNull::No)
    }
}
