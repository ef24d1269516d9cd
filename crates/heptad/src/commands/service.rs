//! `heptad ingest`, `store`, `router` and `scheduler`

use std::time::Duration;

use anyhow::Result;
use heptad_config::{Address, Config};
use heptad_runtime::{Process, Servers, Service, telemetry};
use heptad_servers::Kind;

use crate::invocation::Invocation;
use crate::urls;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to serve gRPC, in place of `services.NAME.listen`
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<Address>,
}

pub async fn run(service: Service, Arguments { listen }: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.config()?;
    telemetry::init();
    let mut servers = Servers { nats_url: wait_for_url(&config, Kind::Nats).await?, ..Servers::default() };
    if service == Service::Store {
        servers.database_url = wait_for_url(&config, Kind::Postgres).await?;
    }

    let process = Process::new(service, config, servers, listen);
    match service {
        Service::Ingest => Ok(heptad_ingest::run(process).await?),
        Service::Store => Ok(heptad_store::run(process).await?),
        Service::Router => Ok(heptad_router::run(process).await?),
        Service::Scheduler => Ok(heptad_scheduler::run(process).await?),
    }
}

/// A private server has no URL until `up` has started it once.
async fn wait_for_url(config: &Config, kind: Kind) -> Result<String> {
    if urls::find(config, kind)?.is_none() {
        tracing::warn!(
            "waiting for {kind}: set {}, or start a private one with `heptad up`",
            urls::key(kind)
        );
    }
    loop {
        if let Some(url) = urls::find(config, kind)? {
            return Ok(url);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
