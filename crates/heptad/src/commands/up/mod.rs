//! `heptad up`: the private servers and the services, each a child process.

mod drain;
mod progress;
mod worker;

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::future::try_join_all;
use heptad_config::Config;
use heptad_exporters as telemetry;
use heptad_runtime::{Backoff, Causes, Service};
use heptad_servers::{DataDir, Error, Kind, Purpose, Server};

use self::progress::Progress;
use self::worker::Worker;
use crate::invocation::Invocation;
use crate::signals::StopSignals;
use crate::{output, urls};

/// Intake ends first. The store goes last, to record what the others finish as they stop.
const STOP_ORDER: [Service; 4] = [Service::Ingest, Service::Router, Service::Scheduler, Service::Store];

#[derive(clap::Args)]
pub struct Arguments {
    /// Show progress, and exit once the folders are empty and everything is stored and delivered
    #[arg(long)]
    drain: bool,
}

pub async fn run(Arguments { drain }: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.config()?;
    config.warnings.iter().for_each(|warning| output::note(warning.report()));
    telemetry::init();
    let mut signals = StopSignals::catch()?;
    let stopped = || if drain { Err(anyhow!("stopped before everything was delivered")) } else { Ok(()) };

    let (_data_dir, mut servers) = tokio::select! {
        started = start_servers(&config) => started?,
        () = signals.next() => return stopped(),
    };
    let progress = drain.then(Progress::new);
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let start = |service| Worker::start(service, &program, &config.path, progress.clone());
    // The console stops before the others, so that it raises no alert about them. A drain has no use for it.
    let console = (!drain).then_some(Service::Console);
    let mut workers = console.into_iter().chain(STOP_ORDER).map(start).collect::<Result<Vec<_>>>()?;

    let until_drained = async {
        let Some(progress) = &progress else { return std::future::pending().await };
        let totals = drain::wait(&config, progress).await;
        progress.finish();
        super::verify::require_agreement(&config).await?;
        invocation.answer(&totals, |totals| format!("Drained: {totals}."))
    };
    let outcome = tokio::select! {
        drained = until_drained => drained,
        () = signals.next() => stopped(),
        Err(error) = try_join_all(workers.iter_mut().map(Worker::keep_running)) => Err(error),
        Err(error) = try_join_all(servers.iter_mut().map(keep_running)) => Err(error),
    };
    progress.inspect(Progress::finish);

    tokio::select! {
        () = stop(&mut workers, &mut servers) => outcome,
        () = signals.next() => Err(anyhow!("stopped at once; the next start takes up the unfinished work")),
    }
}

/// An engine with no private server leaves `data_dir` unclaimed, so that several can run side by side.
async fn start_servers(config: &Config) -> Result<(Option<DataDir>, Vec<Server>)> {
    let mut private = vec![Kind::Postgres, Kind::Nats];
    private.retain(|&kind| urls::configured(config, kind).is_none());
    if private.is_empty() {
        return Ok((None, Vec::new()));
    }
    let data_dir = claim(config).await?;
    if private.contains(&Kind::Nats) {
        data_dir.reserve_for_streams(config.broker.max_bytes.0.saturating_mul(4))?;
    }
    let servers = try_join_all(private.iter().map(|&kind| Server::start(&data_dir, kind))).await?;
    for kind in private {
        tracing::info!("the private {kind} is running in {}", data_dir.path().display());
    }
    Ok((Some(data_dir), servers))
}

/// Refuses to run beside another `up`, but waits for a `heptad sql` to end.
async fn claim(config: &Config) -> Result<DataDir> {
    let mut last_owner = None;
    loop {
        match DataDir::claim(&config.data_dir, Purpose::Engine) {
            Err(Error::InUse { owner, .. }) if !owner.is_engine() => {
                if last_owner.replace(owner) != Some(owner) {
                    tracing::info!("waiting for {owner} to end");
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            claimed => return Ok(claimed?),
        }
    }
}

/// Restarts the server whenever it dies. Meanwhile the services wait for it, so this never gives up.
async fn keep_running(server: &mut Server) -> Result<()> {
    loop {
        let status = server.exited().await;
        tracing::warn!("the private {} ended with {status}; starting it again", server.kind());
        let mut backoff = Backoff::up_to(Duration::from_secs(30));
        backoff.wait().await;
        while let Err(error) = server.restart().await {
            tracing::error!("{}", Causes(&error));
            backoff.wait().await;
        }
    }
}

async fn stop(workers: &mut [Worker], servers: &mut [Server]) {
    tracing::info!("stopping");
    for worker in workers {
        worker.stop().await;
    }
    futures::future::join_all(servers.iter_mut().map(Server::stop)).await;
}
