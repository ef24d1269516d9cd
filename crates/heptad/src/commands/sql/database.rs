//! Reaches the engine's database: the configured one, that of a running `up`, or one started for the moment.

use std::time::Duration;

use anyhow::{Context, Result};
use heptad_config::Config;
use heptad_servers::{DataDir, Error, Kind, Purpose, Server};
use sqlx::{Connection, PgConnection};
use tokio::time::{Instant, sleep, timeout};

use crate::{output, urls};

const CONNECT_WITHIN: Duration = Duration::from_secs(15);
/// A shorter wait is not worth a word.
const QUIET_WAIT: Duration = Duration::from_secs(2);
/// How long the private server of a running `up` may take to start, or to recover from a crash.
const ENGINE_PATIENCE: Duration = Duration::from_secs(120);

pub struct Database {
    pub connection: PgConnection,
    pub url: String,
    started: Option<(Server, DataDir)>,
}

impl Database {
    pub async fn open(config: &Config) -> Result<Self> {
        if let Some(url) = urls::configured(config, Kind::Postgres) {
            return Self::at(url).await;
        }
        let began = Instant::now();
        let mut has_spoken = false;
        loop {
            let owner = match DataDir::claim(&config.data_dir, Purpose::Query) {
                Ok(data_dir) => return Self::start(data_dir).await,
                Err(Error::InUse { owner, .. }) => owner,
                Err(error) => return Err(error.into()),
            };
            // Another query's server is not joined, since it stops as soon as that query ends.
            if owner.is_engine()
                && let Some(url) = urls::find(config, Kind::Postgres)?
            {
                let opened = Self::at(&url).await;
                if opened.is_ok() || began.elapsed() > ENGINE_PATIENCE {
                    return opened;
                }
            }
            if !has_spoken && began.elapsed() > QUIET_WAIT {
                output::note(format_args!("waiting for the database, which is in the hands of {owner}"));
                has_spoken = true;
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    pub async fn close(self) {
        let _ = self.connection.close().await;
        if let Some((mut server, _data_dir)) = self.started {
            server.stop().await;
        }
    }

    async fn start(data_dir: DataDir) -> Result<Self> {
        let server = Server::start(&data_dir, Kind::Postgres).await?;
        let database = Self::at(server.url()).await?;
        Ok(Self { started: Some((server, data_dir)), ..database })
    }

    async fn at(url: &str) -> Result<Self> {
        let mut connection = timeout(CONNECT_WITHIN, PgConnection::connect(url))
            .await
            .context("Postgres does not answer")?
            .context("cannot connect to Postgres")?;
        sqlx::raw_sql(heptad_store::SESSION_SETTINGS).execute(&mut connection).await?;
        Ok(Self { connection, url: url.to_owned(), started: None })
    }
}
