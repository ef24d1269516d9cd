//! Calls a schema's `after_load` procedure for each message, in order.
//!
//! A call and the removal of its row from `heptad_calls` are one transaction, so it happens once. Only a
//! procedure that commits by itself runs outside one, and may then be called again after a crash.

use std::collections::BTreeMap;
use std::time::Duration;

use heptad_bus::Lease;
use heptad_runtime::Causes;
use sqlx::postgres::{PgDatabaseError, PgSeverity};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use uuid::Uuid;

use crate::tables::Schema;
use crate::{Error, Store};

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// What `Processed` becomes when the call fails.
pub(crate) const FAILED: i32 = 999;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct AfterLoad {
    pub procedure: String,
    pub timeout: Duration,
}

struct Call {
    id: i64,
    message_id: Uuid,
}

pub(crate) async fn run(
    store: &Store,
    schema: &Schema,
    after_load: &AfterLoad,
    lease: &Lease,
) -> Result<(), Error> {
    let index = async {
        let indexed = async {
            Ok::<_, Error>(index_failures(&mut store.database.connect("heptad index").await?, schema).await?)
        };
        if let Err(error) = indexed.await {
            tracing::info!("failed calls of schema {} have no index yet: {}", schema.prefix, Causes(&error));
        }
        std::future::pending().await
    };
    tokio::select! {
        done = call_all(store, schema, after_load, lease) => done,
        never = index => never,
    }
}

async fn call_all(
    store: &Store,
    schema: &Schema,
    after_load: &AfterLoad,
    lease: &Lease,
) -> Result<(), Error> {
    let mut caller = Caller::connect(store, schema, after_load).await?;
    lease.part().clear_problem();
    lease.part().set_detail(format_args!("calls {}", after_load.procedure));
    let mut any_unmarked = true;
    while !lease.is_over() {
        any_unmarked = any_unmarked && mark_failures(store, schema).await?;
        let due = store.database.in_time(caller.due()).await?;
        if due.is_empty() {
            lease.unless_ended(tokio::time::sleep(LOOK_EVERY)).await;
            continue;
        }
        let statement = caller.statement().await?;
        for call in due.iter().take_while(|_| !lease.is_over()) {
            let outcome = match &statement {
                Ok(statement) => store.database.in_time(caller.call(statement, call)).await?,
                Err(failure) => Err(failure.clone()),
            };
            match outcome {
                Ok(()) => lease.part().clear_problem(),
                Err(failure) => {
                    caller.record_failure(call, &failure).await?;
                    any_unmarked = mark_failures(store, schema).await?;
                    lease.part().set_problem(format_args!(
                        "the last call failed; StatusMessage says why in the rows with Processed = {FAILED}"
                    ));
                }
            }
        }
    }
    Ok(())
}

struct Caller<'a> {
    connection: PgConnection,
    schema: &'a Schema,
    after_load: &'a AfterLoad,
}

impl<'a> Caller<'a> {
    async fn connect(store: &Store, schema: &'a Schema, after_load: &'a AfterLoad) -> Result<Self, Error> {
        let mut connection = store.database.connect("heptad after_load").await?;
        // A frozen owner's open call ends, and is then made by the next owner.
        let settings = format!(
            "SET statement_timeout = {}; SET idle_in_transaction_session_timeout = '10s'",
            after_load.timeout.as_millis().clamp(1, i32::MAX as u128)
        );
        connection.execute(AssertSqlSafe(settings)).await?;
        Ok(Self { connection, schema, after_load })
    }

    /// The next calls, up to a message that lacks its cells.
    async fn due(&mut self) -> Result<Vec<Call>, Error> {
        let rows: Vec<(i64, Uuid, bool)> = sqlx::query_as(
            "SELECT id, message_id, EXISTS (SELECT FROM heptad_unfilled unfilled WHERE unfilled.message_id = due.message_id)
             FROM heptad_calls due WHERE schema = $1 AND failure IS NULL ORDER BY id LIMIT 200",
        )
        .bind(self.schema.prefix.as_str())
        .fetch_all(&mut self.connection)
        .await?;
        let ready = rows.into_iter().take_while(|&(.., is_unfilled)| !is_unfilled);
        Ok(ready.map(|(id, message_id, _)| Call { id, message_id }).collect())
    }

    /// Postgres looks the name up and quotes it, so what the user typed is never run as SQL.
    async fn statement(&mut self) -> Result<Result<String, String>, Error> {
        let name = &self.after_load.procedure;
        let lookup = sqlx::query_scalar(
            "SELECT format('%s %s.%I($1)', CASE prokind WHEN 'p' THEN 'CALL' ELSE 'SELECT' END,
                 pronamespace::regnamespace, proname)
             FROM pg_proc WHERE oid = to_regprocedure($1 || '(uuid)')",
        );
        Ok(match lookup.bind(name).fetch_optional(&mut self.connection).await {
            Ok(found) => found.ok_or_else(|| format!("there is no procedure {name}(uuid)")),
            Err(error) => Err(blame(error)?),
        })
    }

    /// The inner error is the procedure's failure.
    async fn call(&mut self, statement: &str, call: &Call) -> Result<Result<(), String>, Error> {
        let prefix = self.schema.prefix.as_str();
        let invoke = || sqlx::query(AssertSqlSafe(statement)).bind(call.message_id);
        let remove = || {
            sqlx::query("DELETE FROM heptad_calls WHERE schema = $1 AND id = $2 AND failure IS NULL")
                .bind(prefix)
                .bind(call.id)
        };

        let mut transaction = self.connection.begin().await?;
        if remove().execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(Ok(()));
        }
        let mut outcome = match invoke().execute(&mut *transaction).await {
            Ok(_) => transaction.commit().await,
            Err(error) => transaction.rollback().await.and(Err(error)),
        };
        let commits_by_itself = |error: &sqlx::Error| {
            error.as_database_error().and_then(|e| e.code()).is_some_and(|c| c == "2D000")
        };
        if outcome.as_ref().is_err_and(commits_by_itself) {
            outcome = invoke().execute(&mut self.connection).await.map(drop);
            if outcome.is_ok() {
                remove().execute(&mut self.connection).await?;
            }
        }
        Ok(match outcome {
            Ok(()) => Ok(()),
            Err(error) => Err(blame(error)?),
        })
    }

    async fn record_failure(&mut self, call: &Call, failure: &str) -> Result<(), Error> {
        sqlx::query("UPDATE heptad_calls SET failure = $3 WHERE schema = $1 AND id = $2")
            .bind(self.schema.prefix.as_str())
            .bind(call.id)
            .bind(failure)
            .execute(&mut self.connection)
            .await?;
        Ok(())
    }
}

/// The procedure's error as text. An error that is the server's own is passed on, and the call is repeated.
fn blame(error: sqlx::Error) -> Result<String, Error> {
    let refusal = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
    // A full disk, a read-only server, and a lost race.
    let is_passing = |code| matches!(code, "53100" | "25006" | "40001" | "40P01");
    match refusal.filter(|refusal| refusal.severity() == PgSeverity::Error && !is_passing(refusal.code())) {
        Some(refusal) => Ok(refusal.message().to_owned()),
        None => Err(error.into()),
    }
}

/// By schema, how many messages' calls have failed and were not made again.
pub(crate) async fn count_failed(store: &Store) -> Result<BTreeMap<String, u64>, sqlx::Error> {
    let mut counts = BTreeMap::new();
    for (prefix, _) in store.process.config().schemas.iter().filter(|(_, schema)| schema.after_load.is_some())
    {
        let table = store.schemas.get(prefix).data_table();
        let query = format!(
            "SELECT count(*) FROM (SELECT FROM {table} WHERE Processed = {FAILED} LIMIT 1000) failed"
        );
        let count: i64 =
            sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&store.database.readers()).await?;
        counts.extend((count > 0).then(|| (prefix.to_string(), count.cast_unsigned())));
    }
    Ok(counts)
}

/// Lets [`count_failed`] read no other rows. Building it blocks no load, and a build that broke off is done anew.
async fn index_failures(connection: &mut PgConnection, schema: &Schema) -> Result<(), sqlx::Error> {
    let (table, index) = (schema.data_table(), format!("{}_failed", schema.data_table()));
    let is_valid = sqlx::query_scalar("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1)");
    if is_valid.bind(&index).fetch_optional(&mut *connection).await? != Some(true) {
        connection.execute(AssertSqlSafe(format!("DROP INDEX CONCURRENTLY IF EXISTS {index}"))).await?;
        let create =
            format!("CREATE INDEX CONCURRENTLY {index} ON {table} (DateLoaded) WHERE Processed = {FAILED}");
        connection.execute(AssertSqlSafe(create)).await?;
    }
    Ok(())
}

/// Moves failures to their rows, and says whether any is left because its row is locked.
async fn mark_failures(store: &Store, schema: &Schema) -> Result<bool, Error> {
    let data = schema.data_table();
    let statement = format!(
        "WITH failed AS (SELECT id, message_id, failure FROM heptad_calls WHERE schema = $1 AND failure IS NOT NULL),
         free AS (
             SELECT failed.* FROM failed JOIN {data} ON MessageID = message_id FOR NO KEY UPDATE OF {data} SKIP LOCKED),
         marked AS (
             UPDATE {data} SET Processed = {FAILED}, StatusMessage = failure FROM free WHERE MessageID = message_id),
         done AS (
             DELETE FROM heptad_calls WHERE schema = $1 AND id IN (
                 SELECT id FROM free
                 UNION ALL SELECT id FROM failed WHERE NOT EXISTS (SELECT FROM {data} WHERE MessageID = message_id))
             RETURNING id)
         SELECT (SELECT count(*) FROM done) < (SELECT count(*) FROM failed)"
    );
    let query = sqlx::query_scalar(AssertSqlSafe(statement)).bind(schema.prefix.as_str());
    Ok(query.fetch_one(&store.database.writers()).await?)
}
