//! Postgres tells the type that it expects for each parameter, and the text is cast to that.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use heptad_config::{DatabaseUrl, Dialect};
use heptad_formats::Value;
use sqlx::{AssertSqlSafe, Connection, Either, Executor, PgConnection, Row, SqlSafeStr, Statement};

use super::columns::{Kind, Plan, Plans, spell};
use super::{Blame, Error, Output, Session, value_of};

pub struct Postgres {
    connection: PgConnection,
    plans: Plans,
}

impl Postgres {
    pub async fn connect(url: &DatabaseUrl, limit: Option<Duration>) -> Result<Self, Error> {
        let mut connection = PgConnection::connect(url.expose().as_str()).await.map_err(blame)?;
        if let Some(limit) = limit {
            let set = "SELECT set_config('statement_timeout', $1, false), set_config('idle_in_transaction_session_timeout', $1, false)";
            sqlx::query(set)
                .bind(limit.as_millis().to_string())
                .execute(&mut connection)
                .await
                .map_err(blame)?;
        }
        Ok(Self { connection, plans: Plans::default() })
    }

    async fn plan(&mut self, statement: &str) -> Result<Arc<Plan>, Error> {
        if let Some(plan) = self.plans.get(statement) {
            return Ok(plan);
        }
        // Each use is a parameter of its own, since one name may go into columns of two types.
        let plain = super::columns::plan(Dialect::Postgres, statement, &[], |number| format!("${number}"));
        let prepared =
            self.connection.prepare(AssertSqlSafe(plain.sql).into_sql_str()).await.map_err(blame)?;
        let oids = Vec::from_iter(
            prepared.parameters().and_then(|types| types.left()).into_iter().flatten().map(|kind| kind.oid()),
        );
        let types = "SELECT format_type(oid, -1) FROM unnest($1::oid[]) WITH ORDINALITY given (oid, place) ORDER BY place";
        let types: Vec<String> =
            sqlx::query_scalar(types).bind(oids).fetch_all(&mut self.connection).await.map_err(blame)?;
        let cast = |number: usize| {
            format!("(${number}::text::{})", types.get(number - 1).map_or("text", String::as_str))
        };
        let Plan { sql, parameters } = super::columns::plan(Dialect::Postgres, statement, &[], cast);
        let plan = Plan {
            sql: match prepared.columns() {
                [] => sql,
                _ => format!("WITH heptad_row AS ({sql}\n) SELECT to_json(heptad_row)::text FROM heptad_row"),
            },
            parameters: parameters
                .into_iter()
                .zip(&types)
                .map(|((name, _), own)| (name, kind_of(own)))
                .collect(),
        };
        Ok(self.plans.keep(statement, plan))
    }
}

#[async_trait::async_trait]
impl Session for Postgres {
    async fn run<'a>(
        &'a mut self,
        statement: &str,
        values: &Value,
    ) -> Result<BoxStream<'a, Result<Output, Error>>, Error> {
        let plan = self.plan(statement).await?;
        let mut query = sqlx::query(AssertSqlSafe(plan.sql.clone()));
        for (name, kind) in &plan.parameters {
            query = query.bind(spell(value_of(values, name)?, *kind));
        }
        let outputs = self.connection.fetch_many(query).map(|step| match step.map_err(blame)? {
            Either::Left(done) => Ok(Output::Changed(done.rows_affected())),
            Either::Right(row) => row.try_get(0).map(Output::Row).map_err(blame),
        });
        Ok(outputs.boxed())
    }

    async fn command(&mut self, sql: &'static str) -> Result<(), Error> {
        self.connection.execute(sql).await.map(drop).map_err(blame)
    }

    /// Rights are checked only with a plan, which a procedure's call does not have.
    async fn check(&mut self, statement: &str) -> Result<(), Error> {
        let plan = self.plan(statement).await?;
        if plan.sql.get(..4).is_some_and(|verb| verb.eq_ignore_ascii_case("call")) {
            return Ok(());
        }
        let explain = sqlx::query(AssertSqlSafe(format!("EXPLAIN {}", plan.sql)));
        let explain = plan.parameters.iter().fold(explain, |query, _| query.bind(None::<String>));
        explain.execute(&mut self.connection).await.map(drop).map_err(blame)
    }
}

fn kind_of(name: &str) -> Kind {
    match name {
        "text" | "character varying" | "bpchar" | "name" | "citext" => Kind::Text,
        "timestamp without time zone" => Kind::DateTime,
        "timestamp with time zone" => Kind::Instant,
        "date" => Kind::Date,
        "time without time zone" => Kind::Time,
        _ if name.ends_with("[]") => Kind::Array,
        _ => Kind::Other,
    }
}

/// By SQLSTATE (appendix A of its manual).
fn blame(error: sqlx::Error) -> Error {
    /// Connection, read-only, rollback, resources, lock, operator and system errors.
    const PASSING: [&str; 7] = ["08", "25006", "40", "53", "55P03", "57", "58"];
    let Some(answer) = error.as_database_error() else { return Error::of_driver(&error) };
    let code = answer.code().unwrap_or_default();
    let is_among = |classes: &[&str]| classes.iter().any(|class| code.starts_with(class));
    let blame = match () {
        () if is_among(&PASSING) => {
            return Error::new(Blame::Server, format_args!("{} (SQLSTATE {code})", answer.message()));
        }
        () if is_among(&["28", "3D"]) => Blame::Login,
        () if is_among(&["42501"]) => Blame::Permission,
        () if is_among(&["42", "0A", "3F"]) => Blame::Statement,
        () => Blame::Values,
    };
    Error::new(blame, answer.message())
}
