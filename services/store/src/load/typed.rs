//! Writes a segment table in which a user has given columns another type than text.

use std::collections::BTreeMap;

use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::copy::column;
use crate::tables::{ColumnType, Schema};

const EXPLICIT_NULL: &str = "\"\"";

/// The rows for one table, by column.
pub(super) struct TypedRows {
    table: String,
    ids: Vec<Uuid>,
    indexes: Vec<i32>,
    columns: Vec<Values>,
}

struct Values {
    name: String,
    /// `None` for text.
    kind: Option<ColumnType>,
    values: Vec<Option<String>>,
}

impl TypedRows {
    pub fn new(table: String, columns: impl IntoIterator<Item = (String, Option<ColumnType>)>) -> Self {
        let columns =
            columns.into_iter().map(|(name, kind)| Values { name, kind, values: Vec::new() }).collect();
        Self { table, ids: Vec::new(), indexes: Vec::new(), columns }
    }

    /// With a value for each column.
    pub fn add<'a>(&mut self, id: Uuid, index: i32, values: impl Iterator<Item = Option<&'a [u8]>>) {
        self.ids.push(id);
        self.indexes.push(index);
        for (column, value) in self.columns.iter_mut().zip(values) {
            let value = value.map(|value| String::from_utf8_lossy(value).into_owned());
            column.values.push(value.filter(|value| column.kind.is_none() || value != EXPLICIT_NULL));
        }
    }

    /// A value that does not fit its column is left out, and is a warning on its message.
    pub async fn send(mut self, connection: &mut PgConnection, schema: &Schema) -> Result<(), sqlx::Error> {
        let mut warnings = BTreeMap::<Uuid, Vec<String>>::new();
        for Values { name, kind, values } in &mut self.columns {
            let Some(kind) = kind else { continue };
            let fit = "SELECT heptad_fitted(value, $2, $3) FROM unnest($1::text[]) WITH ORDINALITY given (value, position) ORDER BY position";
            let fit = sqlx::query_scalar(fit).bind(&*values).bind(&kind.name).bind(&kind.base);
            let fitted: Vec<Option<String>> = fit.fetch_all(&mut *connection).await?;
            for (row, id) in self.ids.iter().enumerate() {
                if values[row].is_some() && fitted[row].is_none() {
                    let warning = format!(
                        "{name} of segment {} does not fit the type {}",
                        self.indexes[row], kind.name
                    );
                    warnings.entry(*id).or_default().push(warning);
                }
            }
            *values = fitted;
        }
        self.insert(connection).await?;
        warn(connection, schema, Vec::from_iter(warnings)).await
    }

    async fn insert(&self, connection: &mut PgConnection) -> Result<(), sqlx::Error> {
        let names = String::from_iter(self.columns.iter().map(|column| format!(", {}", column.name)));
        // Postgres itself has written the type's name, with whatever quotes it needs.
        let value = |(column, number): (&Values, usize)| {
            format!(", unnest(${number}::text[])::{}", column.kind.as_ref().map_or("text", |kind| &kind.name))
        };
        let values = String::from_iter(self.columns.iter().zip(3..).map(value));
        let insert = format!(
            "INSERT INTO {} (MessageID, IDX{names}) SELECT unnest($1::uuid[]), unnest($2::int[]){values}",
            self.table
        );
        let insert = sqlx::query(AssertSqlSafe(insert)).persistent(false).bind(&self.ids).bind(&self.indexes);
        self.columns
            .iter()
            .fold(insert, |insert, column| insert.bind(&column.values))
            .execute(connection)
            .await
            .map(drop)
    }
}

async fn warn(
    connection: &mut PgConnection,
    schema: &Schema,
    warnings: Vec<(Uuid, Vec<String>)>,
) -> Result<(), sqlx::Error> {
    const MOST_NAMED: usize = 10;
    let update = format!(
        "UPDATE {} SET Warnings = Warnings + count, StatusMessage = concat_ws('; ', StatusMessage, warning)
         FROM unnest($1::uuid[], $2::int[], $3::text[]) misfit (id, count, warning) WHERE MessageID = id",
        schema.data_table()
    );
    if !warnings.is_empty() {
        sqlx::query(AssertSqlSafe(update))
            .bind(column(&warnings, |(id, _)| *id))
            .bind(column(&warnings, |(_, texts)| texts.len() as i32))
            .bind(column(&warnings, |(_, texts)| texts[..texts.len().min(MOST_NAMED)].join("; ")))
            .execute(connection)
            .await?;
    }
    Ok(())
}
