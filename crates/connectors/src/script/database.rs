//! A script's SQL on Postgres.
//!
//! JavaScript has few types, so each parameter goes as text and is cast to the type that Postgres expects in its place.
//! Rows come back as JSON.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::TryStreamExt;
use heptad_config::scripts::DatabaseConnection;
use heptad_formats::Value;
use heptad_rules::Unanswered;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Executor, PgConnection, PgPool, Row, SqlSafeStr, Statement};

const MAX_ANSWER_BYTES: usize = 16 << 20;
const KEPT_PLANS: usize = 256;

/// Strings, names, comments and casts, which are passed over, or else a parameter.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)\b[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\$\$.*?\$\$|::|\w:\w|:([A-Za-z_]\w*)|\$(\d+)"#).expect("a valid pattern")
});

pub(super) struct Database {
    pool: PgPool,
    timeout: Duration,
    plans: Mutex<HashMap<String, Arc<Plan>>>,
}

struct Plan {
    sql: String,
    /// Each parameter's name or number, and whether its type is an array.
    parameters: Vec<(String, bool)>,
    has_rows: bool,
}

impl Database {
    pub fn new(settings: &DatabaseConnection) -> Result<Self, String> {
        let timeout = settings.timeout.0;
        let options = PgPoolOptions::new()
            .max_connections(settings.pool)
            .acquire_timeout(timeout)
            .after_connect(move |connection, _| {
                let limit = sqlx::query("SELECT set_config('statement_timeout', $1, false)")
                    .bind(timeout.as_millis().to_string());
                Box::pin(async move { limit.execute(connection).await.map(drop) })
            });
        let pool = options.connect_lazy(settings.url.expose()).map_err(|_| "its URL cannot be used")?;
        Ok(Self { pool, timeout, plans: Mutex::default() })
    }

    pub async fn run(&self, statement: &str, parameters: &str) -> Result<String, Unanswered> {
        let began = tokio::time::Instant::now();
        let mut connection = self.pool.acquire().await.map_err(|error| match unanswered(error) {
            Unanswered::Refused(reason) | Unanswered::Down(reason) => Unanswered::Down(reason),
        })?;
        let answer = tokio::time::timeout_at(
            began + self.timeout,
            self.answer(&mut connection, statement, parameters),
        )
        .await;
        let answer =
            answer.unwrap_or_else(|_| Err(Unanswered::Down(format!("no answer within {:?}", self.timeout))));
        if answer.is_err() {
            connection.close_on_drop();
            self.plans.lock().remove(statement);
        }
        answer
    }

    async fn answer(
        &self,
        connection: &mut PgConnection,
        statement: &str,
        parameters: &str,
    ) -> Result<String, Unanswered> {
        let (plan, given) = (
            self.plan(connection, statement).await?,
            Value::from_json(parameters).map_err(|fault| Unanswered::Refused(fault.0))?,
        );
        let mut query = sqlx::query(AssertSqlSafe(plan.sql.clone()));
        for (name, is_array) in &plan.parameters {
            let value = match &given {
                Value::Object(entries) => entries.iter().find(|(key, _)| key == name).map(|(_, value)| value),
                Value::List(items) => {
                    name.parse::<usize>().ok().and_then(|number| items.get(number.checked_sub(1)?))
                }
                _ => None,
            };
            query = query.bind(as_text(
                value.ok_or_else(|| Unanswered::Refused(format!("the parameter `{name}` is not given")))?,
                *is_array,
            ));
        }
        if !plan.has_rows {
            return Ok(format!(
                r#"{{"rows":[],"count":{}}}"#,
                query.execute(connection).await.map_err(unanswered)?.rows_affected()
            ));
        }
        let (mut stream, mut rows, mut bytes) = (query.fetch(connection), Vec::<String>::new(), 0);
        while let Some(row) = stream.try_next().await.map_err(unanswered)? {
            rows.push(row.try_get(0).map_err(unanswered)?);
            bytes += rows[rows.len() - 1].len();
            if bytes > MAX_ANSWER_BYTES {
                return Err(Unanswered::Refused(format!(
                    "the rows are more than {} MiB",
                    MAX_ANSWER_BYTES >> 20
                )));
            }
        }
        Ok(format!(r#"{{"rows":[{}],"count":{}}}"#, rows.join(","), rows.len()))
    }

    async fn plan(&self, connection: &mut PgConnection, statement: &str) -> Result<Arc<Plan>, Unanswered> {
        if let Some(plan) = self.plans.lock().get(statement) {
            return Ok(plan.clone());
        }
        let (bare, mut names) = (statement.trim().trim_end_matches(';'), Vec::new());
        let first_word =
            bare.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_ascii_lowercase();
        if ["begin", "start", "set"].contains(&&*first_word) {
            return Err(Unanswered::Refused(
                "each statement is a transaction of its own, on a session that others share".to_owned(),
            ));
        }
        let numbered = with_parameters(bare, &mut names, |index| format!("${}", index + 1));
        let prepared =
            connection.prepare(AssertSqlSafe(numbered).into_sql_str()).await.map_err(unanswered)?;
        let oids = Vec::from_iter(
            prepared.parameters().and_then(|types| types.left()).into_iter().flatten().map(|kind| kind.oid()),
        );
        let types = sqlx::query_scalar(
            "SELECT format_type(oid, -1) FROM unnest($1::oid[]) WITH ORDINALITY given (oid, place) ORDER BY place",
        );
        let types: Vec<String> = types.bind(oids).fetch_all(connection).await.map_err(unanswered)?;
        let cast = with_parameters(bare, &mut names, |index| {
            format!("(${}::text::{})", index + 1, types.get(index).map_or("text", String::as_str))
        });
        let has_rows = !prepared.columns().is_empty();
        let plan = Arc::new(Plan {
            sql: if has_rows {
                format!("WITH heptad_row AS ({cast}\n) SELECT to_json(heptad_row)::text FROM heptad_row")
            } else {
                cast
            },
            parameters: names.into_iter().zip(types.iter().map(|kind| kind.ends_with("[]"))).collect(),
            has_rows,
        });
        let mut plans = self.plans.lock();
        if plans.len() >= KEPT_PLANS {
            plans.clear();
        }
        plans.insert(statement.to_owned(), plan.clone());
        Ok(plan)
    }
}

/// Writes each parameter by its index in `names`, where new ones are added.
fn with_parameters(statement: &str, names: &mut Vec<String>, write: impl Fn(usize) -> String) -> String {
    let replace = |token: &Captures| {
        let Some(name) = token.get(1).or(token.get(2)).map(|name| name.as_str().to_owned()) else {
            return token[0].to_owned();
        };
        write(names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        }))
    };
    TOKEN.replace_all(statement, replace).into_owned()
}

fn as_text(value: &Value, is_array: bool) -> Option<String> {
    let quoted = |item| {
        as_text(item, false).map_or("NULL".to_owned(), |text| {
            format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
        })
    };
    match value {
        Value::Null => None,
        Value::List(items) if is_array => {
            Some(format!("{{{}}}", Vec::from_iter(items.iter().map(quoted)).join(",")))
        }
        Value::Literal(text) | Value::Text(text) => Some(text.clone()),
        Value::List(_) | Value::Object(_) => Some(value.to_string()),
    }
}

/// By SQLSTATE: connection, read-only, sign-in, no such database, rollback, resources, lock, operator and system errors wait.
fn unanswered(error: sqlx::Error) -> Unanswered {
    const WAITING: [&str; 9] = ["08", "25006", "28", "3D", "40", "53", "55P03", "57", "58"];
    match error.as_database_error().map(|error| (error.code().unwrap_or_default(), error.message())) {
        Some((code, _)) if WAITING.iter().any(|class| code.starts_with(class)) => {
            Unanswered::Down(format!("the database answered SQLSTATE {code}"))
        }
        Some((_, message)) => Unanswered::Refused(message.to_owned()),
        None if matches!(error, sqlx::Error::PoolTimedOut) => {
            Unanswered::Down("no session could be had in time".to_owned())
        }
        None => Unanswered::Down(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_stands_outside_strings_and_comments_is_a_parameter() {
        let mut names = Vec::new();
        let sql = with_parameters("select ':a', x::int, :b, \"$1\" -- :c\n, :b+:d", &mut names, |index| {
            format!("${index}")
        });
        assert_eq!(
            (&*sql, names),
            ("select ':a', x::int, $0, \"$1\" -- :c\n, $0+$1", vec!["b".to_owned(), "d".to_owned()])
        );
    }
}
