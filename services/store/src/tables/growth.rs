//! Makes tables and columns. Replicas take turns by an advisory lock, and look again once they have it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashSet;
use heptad_hl7::SegmentName;
use sqlx::{AssertSqlSafe, Executor, PgConnection, PgPool, Postgres, Transaction};

use super::{Catalog, Column, Needs, Placement, Schema, standard, views};
use crate::Error;

impl Schema {
    /// Makes whatever `needs` calls for and the limits allow. A new schema also gets its common segments.
    ///
    /// Adding a column waits for the table's readers, so this may fail on a lock. It then keeps what it made.
    pub async fn grow(&self, pool: &PgPool, needs: &Needs) -> Result<Arc<Catalog>, Error> {
        if let Some(catalog) = self.catalog().filter(|catalog| catalog.covers(needs)) {
            return Ok(catalog);
        }
        let _turn = self.growing.lock().await;
        let mut catalog = self.open(pool).await?;
        let mut segments: Vec<_> = needs.iter().collect();
        segments.sort_by_key(|(segment, _)| segment.as_str());
        for (&segment, columns) in segments {
            if catalog.lacks(segment, columns) {
                // One transaction for each, since a transaction can hold only so many locks.
                let mut transaction = self.begin(pool).await?;
                let mut grown = Catalog::clone(&catalog);
                grown.refresh(&mut transaction, self, Some(segment)).await?;
                self.grow_segment(&mut transaction, &mut grown, segment, columns).await?;
                grown.refresh(&mut transaction, self, Some(segment)).await?;
                transaction.commit().await?;
                catalog = self.remember(grown);
            }
        }
        Ok(catalog)
    }

    /// Reads the catalog. A schema that exists is not touched, so no user's lock is in the way.
    async fn open(&self, pool: &PgPool) -> Result<Arc<Catalog>, Error> {
        let mut transaction = self.begin(pool).await?;
        let mut catalog = Catalog::default();
        catalog.refresh(&mut transaction, self, None).await?;

        for segment in catalog.without_first_table(self) {
            let mut sql = String::new();
            write_table(&mut sql, &self.segment_table(segment, 0), true, segment, &[]);
            transaction.execute(AssertSqlSafe(sql)).await?;
            catalog.refresh(&mut transaction, self, Some(segment)).await?;
        }
        let is_whole: bool =
            sqlx::query_scalar("SELECT count(to_regclass(name)) = 3 FROM unnest($1::text[]) name")
                .bind(self.own_tables())
                .fetch_one(&mut *transaction)
                .await?;
        if !is_whole {
            let tables = include_str!("schema.sql").replace("{P}", self.prefix.as_str());
            transaction.execute(AssertSqlSafe(tables)).await?;
            sqlx::query("INSERT INTO heptad_schemas VALUES ($1) ON CONFLICT DO NOTHING")
                .bind(self.prefix.as_str())
                .execute(&mut *transaction)
                .await?;
            for segment in standard::common_segments() {
                self.grow_segment(&mut transaction, &mut catalog, segment, &HashSet::default()).await?;
            }
            catalog.refresh(&mut transaction, self, None).await?;
            tracing::info!("made the tables of schema {}", self.prefix);
        }
        transaction.commit().await?;
        Ok(self.remember(catalog))
    }

    async fn begin(&self, pool: &PgPool) -> Result<Transaction<'static, Postgres>, Error> {
        let mut transaction = pool.begin().await?;
        // Another replica may take a while over a new schema. A user's lock is waited for only briefly,
        // since every writer of that table queues up behind this one.
        let lock = format!(
            "SET LOCAL lock_timeout = '4s';
             SELECT pg_advisory_xact_lock(hashtextextended('heptad ' || current_schema() || ' {}', 0));
             SET LOCAL lock_timeout = '400ms'",
            self.prefix
        );
        transaction.execute(AssertSqlSafe(lock)).await?;
        Ok(transaction)
    }

    async fn grow_segment(
        &self,
        connection: &mut PgConnection,
        catalog: &mut Catalog,
        segment: SegmentName,
        needed: &HashSet<Column>,
    ) -> Result<(), Error> {
        let existing = catalog.table_count(segment);
        let mut added: BTreeMap<u8, Vec<Column>> = BTreeMap::new();
        let mut standard = Vec::new();
        if catalog.place_segment(segment) == Placement::Missing {
            catalog.add_segment(segment);
            added.insert(0, Vec::new());
            standard = standard::columns(segment);
        }
        let mut needed: Vec<Column> = needed.iter().copied().collect();
        needed.sort_unstable();
        for &column in standard.iter().chain(&needed) {
            if let Some(table) = catalog.add_column(segment, column) {
                added.entry(table).or_default().push(column);
            }
        }

        let mut sql = String::new();
        for (table, mut columns) in added {
            columns.sort_unstable();
            write_table(&mut sql, &self.segment_table(segment, table), table >= existing, segment, &columns);
        }
        if !standard.is_empty() {
            standard.sort_unstable();
            sql += &views::definition(self, catalog, segment, &standard);
        }
        connection.execute(AssertSqlSafe(sql)).await?;
        Ok(())
    }

    fn remember(&self, catalog: Catalog) -> Arc<Catalog> {
        self.catalog.lock().insert(Arc::new(catalog)).clone()
    }
}

fn write_table(sql: &mut String, table: &str, is_new: bool, segment: SegmentName, columns: &[Column]) {
    let names = columns.iter().map(|column| column.name(segment));
    let _ = if is_new {
        let columns: String = names.map(|name| format!("{name} text, ")).collect();
        writeln!(
            sql,
            "CREATE TABLE {table} (MessageID uuid, IDX integer, {columns}PRIMARY KEY (MessageID, IDX));"
        )
    } else {
        let additions: Vec<String> = names.map(|name| format!("ADD {name} text")).collect();
        writeln!(sql, "ALTER TABLE {table} {};", additions.join(", "))
    };
    for &column in columns {
        if let Some(comment) = standard::comment(segment, column) {
            let comment = comment.replace('\'', "''");
            let _ = writeln!(sql, "COMMENT ON COLUMN {table}.{} IS '{comment}';", column.name(segment));
        }
    }
}
