//! A site with its own Postgres and NATS, whose services the scenario starts and stops.

use std::ops::Deref;

use heptad_servers::{DataDir, Kind, Purpose, Server};
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio::sync::Mutex;

use crate::Site;

/// The servers are the private ones of `data_dir`, so the configuration needs no URLs.
pub struct Engine {
    pool: PgPool,
    postgres: Mutex<Server>,
    nats: Mutex<Server>,
    _data_dir: DataDir,
    site: Site,
}

impl Engine {
    /// Starts the servers, and no service. The YAML may be indented as a whole.
    pub async fn new(yaml: &str) -> Self {
        let site = Site::new(yaml);
        site.add_database().await;
        let data_dir = DataDir::claim(&site.path("data"), Purpose::Engine).unwrap();
        let (postgres, nats) =
            tokio::try_join!(Server::start(&data_dir, Kind::Postgres), Server::start(&data_dir, Kind::Nats))
                .unwrap_or_else(|error| panic!("{}", heptad_runtime::Causes(&error)));
        let pool = PgPoolOptions::new().max_connections(5).connect_lazy(postgres.url()).unwrap();
        Self { pool, postgres: Mutex::new(postgres), nats: Mutex::new(nats), _data_dir: data_dir, site }
    }

    /// Connects as the superuser, as the store does.
    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    pub fn url(&self, kind: Kind) -> String {
        kind.url_in(&self.path("data")).unwrap().unwrap()
    }

    pub async fn stop_server(&self, kind: Kind) {
        self.server(kind).lock().await.stop().await;
    }

    pub async fn crash_server(&self, kind: Kind) {
        self.server(kind).lock().await.abort().await;
    }

    /// Starts a server again at the same URL, after stopping it if it still runs.
    pub async fn restart_server(&self, kind: Kind) {
        self.server(kind).lock().await.restart().await.unwrap();
    }

    fn server(&self, kind: Kind) -> &Mutex<Server> {
        match kind {
            Kind::Postgres => &self.postgres,
            Kind::Nats => &self.nats,
        }
    }
}

impl Deref for Engine {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}
