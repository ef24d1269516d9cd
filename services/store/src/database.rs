//! Connections to Postgres, and the engine's own tables there.

use std::time::Duration;

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool, SqlSafeStr};

use crate::Error;

/// Released migrations never change: their checksums are recorded.
const MIGRATIONS: &[(&str, &str)] = &[
    ("journal", include_str!("../migrations/0001_journal.sql")),
    ("functions", include_str!("../migrations/0002_functions.sql")),
    ("records", include_str!("../migrations/0003_records.sql")),
    ("oversight", include_str!("../migrations/0004_oversight.sql")),
    ("identity", include_str!("../migrations/0005_identity.sql")),
    ("continuation", include_str!("../migrations/0006_continuation.sql")),
];

const APPLICATION: &str = "heptad store";
const CONNECT_WITHIN: Duration = Duration::from_secs(5);

/// A commit must be on disk before its batch is settled, whatever the server's default.
///
/// Writers find every row by an index. A plan that was cached while a table was small must not scan it.
const WRITER_SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
    SET lock_timeout = '750ms'; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = '60s';
    SET enable_seqscan = off; SET enable_mergejoin = off; SET enable_hashjoin = off; SET jit = off";

const READER_SETTINGS: &str = "
    SET lock_timeout = '5s'; SET statement_timeout = '60s'; SET plan_cache_mode = force_custom_plan; SET jit = off";

pub(crate) struct Database {
    options: PgConnectOptions,
    /// For the path that messages take. These give up on a lock within a second.
    pub writers: PgPool,
    /// For questions, so that a slow one takes no connection from a load.
    pub readers: PgPool,
    /// Like `writers`, for agents, so that a run takes no connection from a load or a question.
    pub records: PgPool,
}

impl Database {
    /// Connects only when asked to.
    pub fn new(url: &str) -> Result<Self, Error> {
        let options = url.parse::<PgConnectOptions>().map_err(Error::Url)?;
        let options = options.application_name(APPLICATION).disable_statement_logging();
        let pool = |connections, settings: &'static str| {
            PgPoolOptions::new()
                .max_connections(connections)
                .after_connect(move |connection, _| {
                    Box::pin(async move { connection.execute(settings).await.map(drop) })
                })
                .connect_lazy_with(options.clone())
        };
        Ok(Self {
            writers: pool(12, WRITER_SETTINGS),
            readers: pool(4, READER_SETTINGS),
            records: pool(6, WRITER_SETTINGS),
            options,
        })
    }

    /// Such as `db.example.org:5432`.
    pub fn address(&self) -> String {
        format!("{}:{}", self.options.get_host(), self.options.get_port())
    }

    /// A connection with the server's own settings. Unlike a pool, it says at once why it failed.
    pub async fn connect(&self, application: &str) -> Result<PgConnection, Error> {
        let options = self.options.clone().application_name(application);
        let connection = tokio::time::timeout(CONNECT_WITHIN, PgConnection::connect_with(&options)).await;
        Ok(connection.unwrap_or_else(|elapsed| Err(sqlx::Error::Io(elapsed.into())))?)
    }

    /// Applies the migrations that are missing, under a lock that other replicas wait for.
    pub async fn migrate(&self) -> Result<(), Error> {
        let mut connection = self.connect(APPLICATION).await?;
        let (version, encoding): (i32, String) = sqlx::query_as(
            "SELECT current_setting('server_version_num')::int, current_setting('server_encoding')",
        )
        .fetch_one(&mut connection)
        .await?;
        if version < 140_000 {
            return Err(Error::Unsuitable(format!(
                "it is Postgres {}, and 14 or later is needed",
                version / 10_000
            )));
        }
        if encoding != "UTF8" {
            return Err(Error::Unsuitable(format!(
                "its encoding is {encoding}; create it with ENCODING 'UTF8'"
            )));
        }

        let migrations = (1..).zip(MIGRATIONS).map(|(version, &(name, sql))| {
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        let mut migrator = Migrator::with_migrations(migrations.collect());
        migrator.dangerous_set_table_name("heptad_migrations");
        match migrator.run_direct(None, &mut connection, false).await {
            Err(MigrateError::VersionMissing(version)) => Err(Error::NewerDatabase(version)),
            Err(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)) => Err(error.into()),
            done => Ok(done?),
        }
    }

    /// Ends the transactions of frozen replicas, which would keep their locks, and says whether there were any.
    ///
    /// `idle_in_transaction_session_timeout` misses one that froze in the middle of a COPY. A replica that
    /// was only slow loses nothing but the transaction, which it repeats.
    pub async fn evict_frozen(&self) -> Result<bool, Error> {
        let ended = sqlx::query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
             WHERE application_name = $1 AND datname = current_database() AND usename = current_user
               AND wait_event_type = 'Client' AND xact_start IS NOT NULL
               AND state_change < clock_timestamp() - interval '3 seconds'",
        );
        Ok(!ended.bind(APPLICATION).fetch_all(&self.writers).await?.is_empty())
    }
}
