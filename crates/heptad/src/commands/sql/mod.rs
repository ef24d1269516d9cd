//! `heptad sql`

mod database;
mod results;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use futures::TryStreamExt;
use sqlx::postgres::PgDatabaseError;
use sqlx::{AssertSqlSafe, Either, PgConnection};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};
use url::Url;

use self::database::Database;
use self::results::Statement;
use crate::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// One or more statements. Without it they are read from standard input, or psql opens on a terminal
    #[arg(allow_hyphen_values = true)]
    query: Option<String>,
    /// Print the rows as CSV, under a line of column names
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print the database's URL, with its password, for another SQL client
    #[arg(long, conflicts_with_all = ["query", "csv"])]
    url: bool,
    /// Run a file through psql, such as a dump to restore. It is one transaction, which the first error undoes
    #[arg(long, conflicts_with_all = ["query", "csv", "url", "json"])]
    file: Option<PathBuf>,
}

pub async fn run(Arguments { query, csv, url, file }: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.addresses()?;
    let query = match query {
        None if !url && file.is_none() && !io::stdin().is_terminal() => {
            let text = io::read_to_string(io::stdin()).context("cannot read the query")?;
            Some(text.trim_start_matches('\u{feff}').to_owned())
        }
        query => query,
    };

    let mut database = Database::open(&config).await?;
    let outcome = match query {
        Some(query) => execute(&mut database.connection, query).await.map(Some),
        None if url => invocation.answer(&database.url, String::clone).map(|()| None),
        None => run_psql(&database.url, file.as_deref()).await.map(|()| None),
    };
    // Closed first, so that a slow reader of the output does not keep `up` from starting.
    database.close().await;

    match outcome? {
        None => Ok(()),
        Some(statements) if csv => output::write(&results::csv(&statements)?),
        Some(statements) if invocation.json => output::print_json(&results::json(&statements)),
        Some(statements) => output::print(results::for_people(&statements)),
    }
}

async fn execute(connection: &mut PgConnection, query: String) -> Result<Vec<Statement>> {
    let mut answers = sqlx::raw_sql(AssertSqlSafe(query)).fetch_many(connection);
    let (mut statements, mut rows) = (Vec::new(), Vec::new());
    while let Some(answer) = answers.try_next().await.map_err(explain)? {
        match answer {
            Either::Right(row) => rows.push(row),
            Either::Left(done) => {
                // Postgres gives no count for SHOW and EXPLAIN.
                let count = done.rows_affected().max(rows.len() as u64);
                statements.push(Statement { rows: std::mem::take(&mut rows), count });
            }
        }
    }
    Ok(statements)
}

/// Postgres's own words, with the detail and the hint that sqlx leaves out.
fn explain(error: sqlx::Error) -> anyhow::Error {
    match error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>()) {
        Some(said) => {
            let lines: Vec<_> =
                [Some(said.message()), said.detail(), said.hint()].into_iter().flatten().collect();
            anyhow!(lines.join("\n"))
        }
        None => error.into(),
    }
}

async fn run_psql(url: &str, file: Option<&Path>) -> Result<()> {
    let mut psql = Command::new(heptad_servers::psql()?);
    if let Some(file) = file {
        psql.args(["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=on", "--file"]).arg(file);
    }
    let mut url = Url::parse(url).context("database_url is not a URL")?;
    // Other users can read a command line, but not an environment.
    if let Some(password) = url.password() {
        psql.env("PGPASSWORD", &*percent_encoding::percent_decode_str(password).decode_utf8_lossy());
        let _ = url.set_password(None);
    }
    // Ctrl-C is for psql, where it cancels a query.
    let _interrupts = signal(SignalKind::interrupt())?;
    let status = psql.arg(url.as_str()).status().await.context("cannot run psql")?;
    if !status.success() {
        bail!("psql ended with {status}");
    }
    Ok(())
}
