//! MySQL and MariaDB.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use chrono::{NaiveDate, NaiveDateTime};
use futures::StreamExt;
use futures::stream::BoxStream;
use heptad_config::{DatabaseUrl, Dialect};
use heptad_formats::Value;
use sqlx::mysql::types::MySqlTime;
use sqlx::mysql::{MySqlConnectOptions, MySqlDatabaseError, MySqlRow};
use sqlx::{
    AssertSqlSafe, Column, ConnectOptions, Either, Executor, MySqlConnection, Row, SqlSafeStr, Statement,
    TypeInfo, ValueRef,
};

use super::columns::{self, Kind, Plan, Plans, spell};
use super::{Blame, Error, Output, Session, value_of};

/// Without it, a value that does not fit is cut or made 0, with only a warning.
const BE_STRICT: &str = "SET SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')";

pub struct MySql {
    connection: MySqlConnection,
    plans: Plans,
}

impl MySql {
    /// The session keeps the server's own zone and its meaning of `||`, so that a user's SQL does what it does elsewhere.
    pub async fn connect(url: &DatabaseUrl) -> Result<Self, Error> {
        let mut options = MySqlConnectOptions::from_url(url.expose()).map_err(blame)?.pipes_as_concat(false);
        if !url.expose().query_pairs().any(|(key, _)| key.replace('-', "") == "timezone") {
            options = options.timezone(None);
        }
        let mut session =
            Self { connection: options.connect().await.map_err(blame)?, plans: Plans::default() };
        session.command(BE_STRICT).await?;
        Ok(session)
    }

    async fn plan(&mut self, statement: &str) -> Result<Arc<Plan>, Error> {
        if let Some(plan) = self.plans.get(statement) {
            return Ok(plan);
        }
        let mut known = Vec::new();
        if let Some((names, query)) = columns::targets(Dialect::MySql, statement) {
            match self.connection.prepare(AssertSqlSafe(query).into_sql_str()).await.map_err(blame) {
                Ok(prepared) => known.extend(
                    names.into_iter().zip(prepared.columns().iter().map(|it| kind_of(it.type_info().name()))),
                ),
                Err(error) if error.blame == Blame::Server => return Err(error),
                // The user may lack the right to select. The text then goes as it is.
                Err(_) => {}
            }
        }
        Ok(self.plans.keep(statement, columns::plan(Dialect::MySql, statement, &known, |_| "?".to_owned())))
    }
}

#[async_trait::async_trait]
impl Session for MySql {
    async fn run<'a>(
        &'a mut self,
        statement: &str,
        values: &Value,
    ) -> Result<BoxStream<'a, Result<Output, Error>>, Error> {
        let plan = self.plan(statement).await?;
        let mut query = sqlx::query(AssertSqlSafe(plan.sql.clone()));
        for (name, kind) in &plan.parameters {
            query = match value_of(values, name)? {
                Value::Literal(word) if word == "true" || word == "false" => query.bind(word == "true"),
                // LIMIT takes no text.
                Value::Literal(digits) if let (Kind::Text, Ok(number)) = (kind, digits.parse::<i64>()) => {
                    query.bind(number)
                }
                value => query.bind(spell(value, *kind).map(|text| with_boolean_as_digit(text, *kind))),
            };
        }
        let outputs = self.connection.fetch_many(query).map(|step| match step.map_err(blame)? {
            Either::Left(done) => Ok(Output::Changed(done.rows_affected())),
            Either::Right(row) => as_json(&row).map(Output::Row).map_err(blame),
        });
        Ok(outputs.boxed())
    }

    async fn command(&mut self, sql: &'static str) -> Result<(), Error> {
        self.connection.execute(sql).await.map(drop).map_err(blame)
    }

    async fn check(&mut self, statement: &str) -> Result<(), Error> {
        let sql = self.plan(statement).await?.sql.clone();
        self.connection.prepare(AssertSqlSafe(sql).into_sql_str()).await.map(drop).map_err(blame)
    }
}

/// Its booleans are numbers.
fn with_boolean_as_digit(text: String, kind: Kind) -> String {
    match &*text.to_ascii_lowercase() {
        "true" | "y" | "yes" if kind == Kind::Boolean => "1".to_owned(),
        "false" | "n" | "no" if kind == Kind::Boolean => "0".to_owned(),
        _ => text,
    }
}

fn kind_of(name: &str) -> Kind {
    match name {
        "DATETIME" => Kind::DateTime,
        "TIMESTAMP" => Kind::Instant,
        "DATE" => Kind::Date,
        "TIME" => Kind::Time,
        "BOOLEAN" => Kind::Boolean,
        "FLOAT" | "DOUBLE" | "DECIMAL" | "YEAR" => Kind::Other,
        _ if name.contains("INT") => Kind::Other,
        _ => Kind::Text,
    }
}

/// Numbers keep their digits, times are ISO 8601, and bytes that are not UTF-8 are Base64.
fn as_json(row: &MySqlRow) -> sqlx::Result<String> {
    let cell = |column: &sqlx::mysql::MySqlColumn| {
        let (at, name) = (column.ordinal(), column.type_info().name());
        let value = match name {
            _ if row.try_get_raw(at)?.is_null() => Value::Null,
            "DATETIME" | "TIMESTAMP" => {
                Value::Text(format!("{:?}", row.try_get_unchecked::<NaiveDateTime, _>(at)?))
            }
            "DATE" => Value::Text(row.try_get_unchecked::<NaiveDate, _>(at)?.to_string()),
            "TIME" => Value::Text(format!("{:0>8}", row.try_get_unchecked::<MySqlTime, _>(at)?.to_string())),
            "FLOAT" => Value::Literal(row.try_get_unchecked::<f32, _>(at)?.to_string()),
            "DOUBLE" => Value::Literal(row.try_get_unchecked::<f64, _>(at)?.to_string()),
            "DECIMAL" => Value::Literal(without_fill(row.try_get_unchecked(at)?)),
            "YEAR" | "BIT" => Value::Literal(row.try_get_unchecked::<u64, _>(at)?.to_string()),
            _ if name.ends_with("UNSIGNED") => {
                Value::Literal(row.try_get_unchecked::<u64, _>(at)?.to_string())
            }
            _ if name.ends_with("INT") || name == "BOOLEAN" => {
                Value::Literal(row.try_get_unchecked::<i64, _>(at)?.to_string())
            }
            _ => match String::from_utf8(row.try_get_unchecked(at)?) {
                Ok(text) => {
                    Value::from_json(&text).ok().filter(|_| name == "JSON").unwrap_or(Value::Text(text))
                }
                Err(bytes) => Value::Text(BASE64_STANDARD.encode(bytes.as_bytes())),
            },
        };
        Ok((column.name().to_owned(), value))
    };
    Ok(Value::Object(row.columns().iter().map(cell).collect::<sqlx::Result<_>>()?).to_string())
}

/// JSON allows none of the zeros of ZEROFILL.
fn without_fill(number: &str) -> String {
    let bare = number.trim_start_matches('0');
    if bare.is_empty() || bare.starts_with('.') { format!("0{bare}") } else { bare.to_owned() }
}

/// By error number, since many have the one SQLSTATE HY000. What is not known to be the message's fault waits.
fn blame(error: sqlx::Error) -> Error {
    let Some(answer) = error.as_database_error().and_then(|it| it.try_downcast_ref::<MySqlDatabaseError>())
    else {
        return Error::of_driver(&error);
    };
    let blame = match (answer.number(), answer.code().and_then(|code| code.get(..2)).unwrap_or_default()) {
        (1044 | 1045 | 1049 | 1130 | 1251 | 1698, _) => Blame::Login,
        (1142 | 1143 | 1227 | 1370, _) => Blame::Permission,
        (1203 | 1226, _) => Blame::Server,
        (1052 | 1136 | 1364, _) | (_, "42") => Blame::Statement,
        (1265 | 1366 | 1411 | 1525 | 1644 | 3819 | 3988 | 4025, _) | (_, "21" | "22" | "23" | "45") => {
            Blame::Values
        }
        // Its words might quote a value.
        (number, _) if answer.message().contains('\'') && ![1021, 1114, 1290].contains(&number) => {
            return Error::new(Blame::Server, format_args!("the database answered with error {number}"));
        }
        _ => Blame::Server,
    };
    Error::new(blame, answer.message())
}
