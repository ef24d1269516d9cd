use sqlx::migrate::MigrateError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`database_url` is not valid")]
    Url(#[source] sqlx::Error),
    #[error(
        "the database has version {0} of Heptad's tables, which is newer than this program knows; \
         run the newer Heptad, or restore a backup from before the upgrade"
    )]
    NewerDatabase(i64),
    #[error("the database will not do: {0}")]
    Unsuitable(String),
    #[error("cannot bring Heptad's tables up to date")]
    Migration(#[from] MigrateError),
    #[error("Postgres failed: {}", safe_text(.0))]
    Postgres(sqlx::Error),
    #[error("Postgres does not answer")]
    Silent,
    #[error("Postgres is read-only, as a standby is")]
    ReadOnly,
    #[error("{0}; only the columns of fields may change their type, so change it back")]
    Retyped(String),
    #[error("the tables have changed since they were read")]
    StaleCatalog,
    #[error("Postgres refuses even the record of a parked receipt")]
    Unparkable,
    #[error("an earlier batch was not stored")]
    Predecessor,
    #[error("a task of the store failed")]
    Task(#[from] tokio::task::JoinError),
    #[error(transparent)]
    Bus(#[from] heptad_bus::Error),
    #[error(transparent)]
    Serve(#[from] heptad_runtime::ServeError),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Postgres(error)
    }
}

/// What a failed transaction calls for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The server is away, full or refusing everyone: wait.
    Outage,
    /// Another transaction was first: try again.
    Race,
    /// Someone holds a lock: write less, and the rest later.
    Locked,
    /// A table or column is not there: read the catalog anew. If it stays so, a user's trigger names it.
    Missing(String),
    /// Postgres refuses one of the rows: find it, and park it. The text may quote a patient's data.
    Refused(String),
}

impl Error {
    /// Whether the connections in hand may lead nowhere, or to the wrong server.
    pub(crate) fn needs_new_connections(&self) -> bool {
        match self {
            Self::Postgres(sqlx::Error::Database(error)) => error.code().is_some_and(|code| code == "25006"),
            other => matches!(other, Self::Silent | Self::ReadOnly),
        }
    }
    pub(crate) fn fault(&self) -> Fault {
        match self {
            Self::Postgres(error) => classify(error),
            Self::StaleCatalog => Fault::Missing(self.to_string()),
            _ => Fault::Outage,
        }
    }
}

fn classify(error: &sqlx::Error) -> Fault {
    let sqlx::Error::Database(error) = error else { return Fault::Outage };
    let code = error.code().unwrap_or_default();
    let is_ours = |constraint: &str| {
        constraint == "heptad_receipts_pkey" || constraint.ends_with("_hl7data_duplicates")
    };
    match &*code {
        "55P03" => Fault::Locked,
        "40001" | "40P01" => Fault::Race,
        "23505" if error.constraint().is_some_and(is_ours) => Fault::Race,
        "42P01" | "42703" => Fault::Missing(error.message().to_owned()),
        // Read-only, an idle transaction ended, no privilege, no such database or schema, not accepting connections.
        "25006" | "25P03" | "42501" | "3D000" | "3F000" | "55000" => Fault::Outage,
        // Connection, sign-in, resources, operator, system and internal errors.
        _ if matches!(code.get(..2), Some("08" | "28" | "53" | "57" | "58" | "XX")) => Fault::Outage,
        _ => Fault::Refused(error.message().to_owned()),
    }
}

/// Text that is fit for a log.
fn safe_text(error: &sqlx::Error) -> String {
    match (error.as_database_error(), classify(error)) {
        (Some(refusal), Fault::Refused(_)) => format!("error {}", refusal.code().unwrap_or_default()),
        (Some(other), _) => other.message().to_owned(),
        (None, _) => error.to_string(),
    }
}
