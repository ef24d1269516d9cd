//! SQL in one line. Every value is Postgres's text for it, and NULL is `NULL`.

use sqlx::{AssertSqlSafe, Row};

use crate::{Engine, eventually};

impl Engine {
    /// Runs one or more statements. Each row comes as its values joined by `|`.
    pub async fn sql(&self, query: &str) -> Vec<String> {
        self.try_sql(query).await.unwrap_or_else(|error| panic!("{query}: {error}"))
    }

    pub async fn try_sql(&self, query: &str) -> sqlx::Result<Vec<String>> {
        let rows = sqlx::raw_sql(AssertSqlSafe(query)).fetch_all(self.pool()).await?;
        let line = |row: &sqlx::postgres::PgRow| {
            let value = |column| row.get_unchecked::<Option<&str>, _>(column).unwrap_or("NULL");
            (0..row.len()).map(value).collect::<Vec<_>>().join("|")
        };
        Ok(rows.iter().map(line).collect())
    }

    /// Waits until the query gives these rows. Its tables need not exist yet.
    pub async fn wait_for_rows(&self, query: &str, expected: &[impl AsRef<str>]) {
        let expected: Vec<&str> = expected.iter().map(AsRef::as_ref).collect();
        let what = format!("`{query}` to give {:.500}", format!("{expected:?}"));
        eventually(&what, async || match self.try_sql(query).await {
            Ok(rows) if rows == expected => Ok(()),
            seen => Err(seen),
        })
        .await;
    }

    /// Waits until `select count(*) from {rows}` gives `count`.
    pub async fn wait_for_count(&self, rows: &str, count: usize) {
        self.wait_for_rows(&format!("select count(*) from {rows}"), &[count.to_string()]).await;
    }
}
