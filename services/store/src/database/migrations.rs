//! Checks that a database will do, and brings the engine's own tables up to date.

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{PgConnection, Row, SqlSafeStr};

use super::{APPLICATION, Database, require_writable};
use crate::Error;

/// Released migrations never change: their checksums are recorded.
const MIGRATIONS: &[(&str, &str)] = &[
    ("journal", include_str!("../../migrations/0001_journal.sql")),
    ("functions", include_str!("../../migrations/0002_functions.sql")),
    ("records", include_str!("../../migrations/0003_records.sql")),
    ("oversight", include_str!("../../migrations/0004_oversight.sql")),
    ("identity", include_str!("../../migrations/0005_identity.sql")),
    ("continuation", include_str!("../../migrations/0006_continuation.sql")),
    ("reconciliation", include_str!("../../migrations/0007_reconciliation.sql")),
    ("scripts", include_str!("../../migrations/0008_scripts.sql")),
    ("contexts", include_str!("../../migrations/0009_contexts.sql")),
    ("workbench", include_str!("../../migrations/0010_workbench.sql")),
];

impl Database {
    /// Applies the migrations that are missing, under a lock that other replicas wait for.
    pub async fn migrate(&self) -> Result<(), Error> {
        let mut connection = self.connect(APPLICATION).await?;
        self.require_own_session(&mut connection).await?;
        require_suitable(&mut connection).await?;
        require_writable(&mut connection).await?;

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

    /// Behind a transaction pooler, two connections take turns on one session, and settings and locks go astray.
    async fn require_own_session(&self, connection: &mut PgConnection) -> Result<(), Error> {
        let mut other = self.connect(APPLICATION).await?;
        let mut sessions = Vec::new();
        for _ in 0..3 {
            sessions.push([session_of(connection).await?, session_of(&mut other).await?]);
        }
        if sessions.iter().all(|pair| *pair == sessions[0] && pair[0] != pair[1]) {
            return Ok(());
        }
        let advice =
            "it is behind a transaction pooler; connect directly, or give PgBouncer `pool_mode = session`";
        Err(Error::Unsuitable(advice.to_owned()))
    }
}

async fn session_of(connection: &mut PgConnection) -> Result<i32, Error> {
    Ok(sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(connection).await?.try_get(0)?)
}

async fn require_suitable(connection: &mut PgConnection) -> Result<(), Error> {
    let query =
        "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')";
    let (version, encoding): (i32, String) = sqlx::query_as(query).fetch_one(connection).await?;
    Err(Error::Unsuitable(match (version, &*encoding) {
        (14.., "UTF8") => return Ok(()),
        (14.., _) => format!("its encoding is {encoding}; create it with ENCODING 'UTF8'"),
        _ => format!("it is Postgres {version}, and 14 or later is needed"),
    }))
}
