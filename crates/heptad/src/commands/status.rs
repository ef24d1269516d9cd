//! `heptad status`

use anyhow::{Result, bail};
use heptad_client as client;
use heptad_config::Config;
use heptad_proto::time::timestamp;
use heptad_proto::v1::StatusResponse;
use heptad_runtime::{Causes, Service};
use serde::Serialize;

use crate::invocation::Invocation;
use crate::output::Table;

/// What the whole engine says of itself.
#[derive(Serialize)]
pub struct Status {
    /// Every service answers, and none waits for a server.
    ready: bool,
    /// One for each replica that answered.
    services: Vec<StatusResponse>,
    /// Everything that is wrong, each as a sentence.
    pub problems: Vec<String>,
}

pub async fn run(invocation: &Invocation) -> Result<()> {
    let (config, fault) = invocation.config_despite_faults()?;
    let (mut status, consoles) =
        tokio::join!(Status::ask(&config), client::statuses(&config, Service::Console));
    // Messages move without the console, so only its alerts count, and not its absence.
    consoles.into_iter().flatten().for_each(|console| status.add(console));
    fault.iter().for_each(|fault| crate::output::note(format_args!("warning: {fault}")));
    let is_told = |fault: &String| status.problems.iter().any(|problem| problem.contains(fault));
    let fault = fault.filter(|fault| !is_told(fault));
    status.problems.extend(fault.map(|fault| format!("configuration: {fault}")));
    invocation.answer(&status, Status::for_people)?;
    if !status.ready {
        bail!("the engine is not ready");
    }
    Ok(())
}

impl Status {
    pub async fn ask(config: &Config) -> Self {
        let answers =
            futures::future::join_all(Service::ALL.map(|service| client::statuses(config, service)));
        let mut status = Self { ready: true, services: Vec::new(), problems: Vec::new() };
        for answer in answers.await.into_iter().flatten() {
            match answer {
                Ok(replica) => status.add(replica),
                Err(error) => {
                    status.ready = false;
                    status.problems.push(Causes(&error).to_string());
                }
            }
        }
        status
    }

    /// The messages that a service's replicas have handled since they started.
    pub fn handled(&self, service: Service) -> u64 {
        let replicas = self.services.iter().filter(|replica| replica.service == service.name());
        replicas.map(|replica| replica.handled).sum()
    }

    /// Whether each service has a replica that answered.
    pub fn is_complete(&self) -> bool {
        Service::ALL
            .iter()
            .all(|service| self.services.iter().any(|replica| replica.service == service.name()))
    }

    fn add(&mut self, replica: StatusResponse) {
        self.ready &= replica.waiting_for.is_empty();
        for problem in replica.troubles.iter().map(|trouble| trouble.sentence(&replica.service)) {
            if !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        }
        self.services.push(replica);
    }

    fn for_people(&self) -> String {
        let mut services = Table::new(["SERVICE", "INSTANCE", "STATE", "STARTED", "HANDLED", "BACKLOG"]);
        let mut parts = Table::new(["KIND", "NAME", "SERVICE", "DETAIL"]);
        for replica in &self.services {
            services.row([
                replica.service.clone(),
                replica.instance.clone(),
                if replica.waiting_for.is_empty() { "ready" } else { "waiting" }.to_owned(),
                timestamp(replica.started_at).map(|started| format!("{started:.0}")).unwrap_or_default(),
                replica.handled.to_string(),
                replica.backlog.map_or("unknown".to_owned(), |backlog| backlog.to_string()),
            ]);
            for part in &replica.parts {
                parts.row([&part.kind, &part.name, &replica.service, &part.detail]);
            }
        }
        let problems = match self.problems.as_slice() {
            [] => "No problems.".to_owned(),
            problems => format!("Problems:\n  {}", problems.join("\n  ")),
        };
        let tables = [services, parts].into_iter().filter(|table| !table.is_empty());
        tables.map(|table| table.to_string()).chain([problems]).collect::<Vec<_>>().join("\n")
    }
}
