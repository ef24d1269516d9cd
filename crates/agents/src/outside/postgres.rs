//! An outside database, asked with the user's query.

use std::collections::BTreeMap;
use std::time::Duration;

use heptad_config::agents::{Agent, Field, Postgres};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, ConnectOptions, PgPool};

use super::row::{Reader, Row, field_named};
use super::{Lookup, MAX_ITEMS, check_count};
use crate::{Answer, SourceError};

const CONNECT_WITHIN: Duration = Duration::from_secs(5);

type Columns = BTreeMap<String, Option<String>>;

pub(super) struct Database {
    pool: PgPool,
    query: String,
    timeout: Duration,
    mapping: BTreeMap<Field, String>,
    source: String,
    reader: Reader,
}

impl Database {
    pub fn new(settings: &Postgres, agent: &Agent, reader: Reader) -> Result<Self, SourceError> {
        let options = settings.url.expose().trim().parse::<PgConnectOptions>();
        let options =
            options.map_err(|_| SourceError::Unusable("`url` is not a valid Postgres URL".to_owned()))?;
        let options = options.application_name("heptad agent").disable_statement_logging();
        // Postgres writes each value as text: numbers with all their digits, and times in ISO 8601.
        let query = format!(
            "SELECT (SELECT jsonb_object_agg(lower(key), value) FROM jsonb_each_text(to_jsonb(found.*)))
             FROM ({}\n) found LIMIT {}",
            settings.query.trim().trim_end_matches(';'),
            MAX_ITEMS + 1
        );
        Ok(Self {
            source: format!(
                "database {} at {}",
                options.get_database().unwrap_or_default(),
                options.get_host()
            ),
            pool: PgPoolOptions::new()
                .max_connections(agent.concurrency)
                .acquire_timeout(CONNECT_WITHIN)
                .connect_lazy_with(options),
            query,
            timeout: agent.timeout.0,
            mapping: settings.columns.clone(),
            reader,
        })
    }

    async fn query(&self, number: &str) -> Result<Vec<Json<Columns>>, sqlx::Error> {
        let milliseconds = self.timeout.as_millis().min(i32::MAX as u128);
        let begin = format!("BEGIN READ ONLY; SET LOCAL statement_timeout = {milliseconds}");
        let mut transaction = self.pool.begin_with(AssertSqlSafe(begin)).await?;
        let rows =
            sqlx::query_scalar(AssertSqlSafe(&*self.query)).bind(number).fetch_all(&mut *transaction).await?;
        transaction.rollback().await?;
        Ok(rows)
    }

    fn row(&self, columns: &Columns) -> Result<Row, SourceError> {
        let missing = |column: &str| SourceError::Unusable(format!("the query gives no column `{column}`"));
        let mut row = Row::default();
        for (name, value) in columns {
            field_named(name)
                .into_iter()
                .for_each(|field| row.set(field, value.as_deref().unwrap_or_default()));
        }
        for (field, column) in &self.mapping {
            let value = columns.get(&column.to_lowercase()).ok_or_else(|| missing(column))?;
            row.set(*field, value.as_deref().unwrap_or_default());
        }
        // Nothing else shows that the query has found the right patient.
        if row.has(Field::Patient) { Ok(row) } else { Err(missing("patient")) }
    }
}

#[tonic::async_trait]
impl Lookup for Database {
    async fn find(&self, number: &str, answer: &mut Answer) -> Result<(), SourceError> {
        let rows = self.query(number).await.map_err(classify)?;
        check_count(rows.len())?;
        for Json(columns) in &rows {
            answer.add(self.reader.read(&self.row(columns)?, number, &self.source));
        }
        Ok(())
    }
}

fn classify(error: sqlx::Error) -> SourceError {
    let refusal = match &error {
        sqlx::Error::Database(refusal) => refusal,
        sqlx::Error::PoolTimedOut => return SourceError::Away("cannot connect to the database".to_owned()),
        sqlx::Error::Io(_) => return SourceError::Away(error.to_string()),
        _ => return SourceError::Unusable(error.to_string()),
    };
    let code = refusal.code().unwrap_or_default();
    match code.get(..2) {
        // Connection, rollback, resources, operator.
        Some("08" | "40" | "53" | "57") => SourceError::Away(refusal.message().to_owned()),
        // Unsupported, read-only, sign-in, no such database, syntax and names.
        Some("0A" | "25" | "28" | "3D" | "42") => SourceError::Unusable(refusal.message().to_owned()),
        _ => SourceError::Unusable(format!(
            "the query failed with error {code}, whose text may quote a patient"
        )),
    }
}
