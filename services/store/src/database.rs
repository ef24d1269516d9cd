//! Connections to Postgres.

mod migrations;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Executor, PgConnection, PgPool};
use tokio_util::sync::CancellationToken;

use crate::Error;

const APPLICATION: &str = "heptad store";
const CONNECT_WITHIN: Duration = Duration::from_secs(5);
/// Work that takes this long has Postgres asked whether it is on it. Two noes in a row end the work.
const ASK_AFTER: Duration = Duration::from_secs(10);

/// The driver asks for UTC, but users' procedures and triggers expect the zone that their own sessions have.
/// The server's own setting cannot be read once a client has overridden it; `initdb` gives `log_timezone` the same.
///
/// The keepalives free the locks of a store whose host has vanished.
pub const SESSION_SETTINGS: &str = "
    SELECT set_config('TimeZone', coalesce(
        (SELECT substr(setting, 10) FROM pg_db_role_setting, unnest(setconfig) setting
         WHERE setting ILIKE 'timezone=%'
           AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
           AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
         ORDER BY setrole = 0, setdatabase = 0 LIMIT 1),
        current_setting('log_timezone')), false);
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 60000";

/// A commit must be on disk before its batch is settled, whatever the server's default.
///
/// Writers find every row by an index. A plan that was cached while a table was small must not scan it.
const WRITER_SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
    SET lock_timeout = '750ms'; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = '60s';
    SET enable_seqscan = off; SET enable_mergejoin = off; SET enable_hashjoin = off; SET jit = off";
/// Its statements are long, so none is planned twice. Many lanes wait for one, so it hardly waits for a lock.
const EXPRESS_SETTINGS: &str = "SET plan_cache_mode = force_generic_plan; SET lock_timeout = '100ms'";
/// The plan of one takes about a megabyte of the server's memory.
const EXPRESS_STATEMENTS: usize = 50;
const READER_SETTINGS: &str = "
    SET lock_timeout = '5s'; SET statement_timeout = '60s'; SET plan_cache_mode = force_custom_plan; SET jit = off";

/// For each pool, once a rush is over.
const IDLE_CONNECTIONS: usize = 2;

pub(crate) struct Database {
    options: PgConnectOptions,
    pools: Mutex<Arc<Pools>>,
}

/// The driver sets no deadline on a socket, and cannot free a connection that has fallen silent. So after any
/// doubt about the server, all pools are replaced together.
struct Pools {
    writers: PgPool,
    readers: PgPool,
    records: PgPool,
    replaced: CancellationToken,
}

impl Pools {
    fn new(options: &PgConnectOptions) -> Arc<Self> {
        let pool = |connections, settings: &'static str| {
            PgPoolOptions::new()
                .max_connections(connections)
                .after_connect(move |connection, _| {
                    Box::pin(async move { set_up(connection, &[settings]).await })
                })
                .connect_lazy_with(options.clone())
        };
        Arc::new(Self {
            writers: pool(12, WRITER_SETTINGS),
            readers: pool(4, READER_SETTINGS),
            records: pool(6, WRITER_SETTINGS),
            replaced: CancellationToken::new(),
        })
    }
}

impl Database {
    /// Connects only when asked to.
    pub fn new(url: &str) -> Result<Self, Error> {
        let options = url.parse::<PgConnectOptions>().map_err(Error::Url)?;
        // PgBouncer refuses `extra_float_digits`, which has had no use since Postgres 12.
        let options =
            options.application_name(APPLICATION).extra_float_digits(None).disable_statement_logging();
        Ok(Self { pools: Mutex::new(Pools::new(&options)), options })
    }

    /// For the path that messages take. These give up on a lock within a second.
    pub fn writers(&self) -> PgPool {
        self.pools.lock().writers.clone()
    }

    /// For questions, so that a slow one takes no connection from a load.
    pub fn readers(&self) -> PgPool {
        self.pools.lock().readers.clone()
    }

    /// Like `writers`, for agents, so that a run takes no connection from a load or a question.
    pub fn records(&self) -> PgPool {
        self.pools.lock().records.clone()
    }

    /// Leaves every connection, and ends the work under [`Database::until_reconnected`].
    pub fn reconnect(&self) {
        std::mem::replace(&mut *self.pools.lock(), Pools::new(&self.options)).replaced.cancel();
    }

    /// Drops `work` when its connections are left. That is as safe as a crash.
    pub fn until_reconnected(
        &self,
        work: impl Future<Output = Result<(), Error>>,
    ) -> impl Future<Output = Result<(), Error>> {
        let work = self.pools.lock().replaced.clone().run_until_cancelled_owned(Box::pin(work));
        async { work.await.unwrap_or(Ok(())) }
    }

    /// Closes a spare connection of each pool. A pool uses its connections in turn, so none ever times out.
    pub fn close_spares(&self) {
        let pools = self.pools.lock().clone();
        for pool in [&pools.writers, &pools.readers, &pools.records] {
            if pool.num_idle() > IDLE_CONNECTIONS
                && let Some(mut spare) = pool.try_acquire()
            {
                spare.close_on_drop();
            }
        }
    }

    /// Reconnects if `work` waits for an answer that Postgres is not working on, or meets a standby.
    pub fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        // Transactions make large futures, and each layer around one would hold a copy on the stack.
        self.watch(Box::pin(work))
    }

    async fn watch<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let silence = async {
            let mut noes = 0;
            while noes < 2 {
                tokio::time::sleep(ASK_AFTER).await;
                let answer = tokio::time::timeout(2 * CONNECT_WITHIN, self.has_long_statement()).await;
                noes = if matches!(answer, Ok(Ok(true))) { 0 } else { noes + 1 };
            }
        };
        let done = tokio::select! {
            biased;
            done = work => done,
            () = Box::pin(silence) => Err(Error::Silent),
        };
        if let Some(error) = done.as_ref().err().filter(|error| error.needs_new_connections()) {
            tracing::warn!("connecting anew: {error}");
            self.reconnect();
        }
        done
    }

    async fn has_long_statement(&self) -> Result<bool, Error> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM pg_stat_activity
                 WHERE application_name LIKE 'heptad %' AND datname = current_database() AND state = 'active'
                   AND wait_event_type IS DISTINCT FROM 'Client' AND xact_start < now() - interval '3 seconds')",
        );
        Ok(query.fetch_one(&mut self.connect("heptad store watch").await?).await?)
    }

    /// Such as `db.example.org:5432`.
    pub fn address(&self) -> String {
        format!("{}:{}", self.options.get_host(), self.options.get_port())
    }

    /// A connection with the server's own settings. Unlike a pool, it says at once why it failed.
    pub async fn connect(&self, application: &str) -> Result<PgConnection, Error> {
        open(self.options.clone().application_name(application), &[]).await
    }

    /// A pool would test it before and after each statement, which is two more round trips.
    pub async fn connect_for_express(&self) -> Result<PgConnection, Error> {
        open(
            self.options.clone().statement_cache_capacity(EXPRESS_STATEMENTS),
            &[WRITER_SETTINGS, EXPRESS_SETTINGS],
        )
        .await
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
        Ok(!ended.bind(APPLICATION).fetch_all(&self.writers()).await?.is_empty())
    }
}

async fn open(options: PgConnectOptions, settings: &[&'static str]) -> Result<PgConnection, Error> {
    let connect = async {
        let mut connection = options.connect().await?;
        set_up(&mut connection, settings).await?;
        Ok(connection)
    };
    tokio::time::timeout(CONNECT_WITHIN, connect).await.unwrap_or(Err(Error::Silent))
}

async fn set_up(connection: &mut PgConnection, settings: &[&'static str]) -> Result<(), sqlx::Error> {
    for &settings in [SESSION_SETTINGS].iter().chain(settings) {
        connection.execute(settings).await?;
    }
    Ok(())
}

/// Fails on a standby, or on what was the primary before a failover.
pub(crate) async fn require_writable(connection: &mut PgConnection) -> Result<(), Error> {
    let is_read_only = sqlx::query_scalar("SELECT current_setting('transaction_read_only')::boolean");
    if is_read_only.fetch_one(connection).await? { Err(Error::ReadOnly) } else { Ok(()) }
}
