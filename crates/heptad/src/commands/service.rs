//! `heptad ingest`, `store`, `router`, `scheduler` and `console`

use std::time::Duration;

use anyhow::Result;
use heptad_config::{Address, Config};
use heptad_exporters::{self as telemetry, Telemetry};
use heptad_runtime::{Process, Servers, Service};
use heptad_servers::Kind;

use crate::invocation::Invocation;
use crate::urls;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to serve gRPC, in place of `services.NAME.listen`
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<Address>,
    /// Set by `heptad up`, which has shown the configuration's warnings
    #[arg(long, hide = true)]
    supervised: bool,
}

pub async fn run(service: Service, arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let Arguments { listen, supervised } = arguments;
    let config = invocation.config()?;
    let mut servers = Servers::default();
    if service != Service::Console {
        servers.nats_url = wait_for_url(&config, Kind::Nats).await?;
    }
    if service == Service::Store {
        servers.database_url = wait_for_url(&config, Kind::Postgres).await?;
    }

    let process = Process::new(service, config, servers, listen);
    let telemetry = Telemetry::start(&process).await?;
    if !supervised {
        process.config().warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    }
    let ended = serve(process).await;
    telemetry.finish().await;
    ended
}

async fn serve(process: Process) -> Result<()> {
    match process.service() {
        Service::Ingest => Ok(Box::pin(heptad_ingest::run(process)).await?),
        Service::Store => Ok(Box::pin(heptad_store::run(process)).await?),
        Service::Router => Ok(Box::pin(heptad_router::run(process)).await?),
        Service::Scheduler => Ok(Box::pin(heptad_scheduler::run(process)).await?),
        Service::Console => Ok(Box::pin(heptad_console::run(process)).await?),
    }
}

/// A private server has no URL until `up` has started it once.
async fn wait_for_url(config: &Config, kind: Kind) -> Result<String> {
    if urls::find(config, kind)?.is_none() {
        let _logs = tracing::subscriber::set_default(telemetry::plain_logs());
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
