//! One module for each command.

mod access;
mod agents;
mod alerts;
mod check;
mod connection_test;
mod delivery;
mod fhir;
mod import;
mod init;
mod messages;
mod out_of_order;
mod problems;
mod report;
mod routing;
mod rules;
mod send;
mod service;
mod sources;
mod sql;
mod status;
mod up;
mod verify;
mod workbench;

use anyhow::{Context, Result};
use heptad_runtime::Service;

use crate::invocation::Invocation;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a commented heptad.yaml and sample messages
    Init(init::Arguments),
    /// Turn the exports of another engine into a site, offline
    Import(import::Arguments),
    /// Check the configuration, offline
    Check,
    /// Show where each message in these files would go, why, and what would be sent, offline
    Route(routing::route::Arguments),
    /// Run the cases under `tests` in the configuration, offline
    Test(routing::test::Arguments),
    /// Print each message in these files as a FHIR R4 Bundle, offline
    Fhir(fhir::Arguments),
    /// Print the JSON Schema of the configuration, for editors
    JsonSchema,
    /// Write heptad.d.ts, with which editors complete and check scripts
    ScriptTypes {
        /// Where to write it; - prints it
        #[arg(default_value = "heptad.d.ts")]
        file: std::path::PathBuf,
    },
    /// Route stored messages again, under today's rules
    Replay(routing::replay::Arguments),
    /// Show which segments, fields and values messages have
    Profile(workbench::profile::Arguments),
    /// Show where messages depart from the standard, or from a spec
    Validate(workbench::validate::Arguments),
    /// Copy files of messages, with invented people in place of the real ones
    Deidentify(workbench::deidentify::Arguments),
    /// Show what today's rules send that differs from what older ones sent
    Compare(workbench::compare::Arguments),
    /// Show the versions of the rules that have run, go back to one, or add to a lookup
    Rules(rules::Arguments),
    /// Show volumes, failures and delays for a period
    Report(report::Arguments),
    /// Print a script that completes these commands in a shell
    Completion {
        /// Your shell
        shell: clap_complete::Shell,
    },
    /// Run every service, with a private Postgres and NATS unless their URLs are set
    Up(up::Arguments),
    /// Show what each service is doing, and what is wrong
    Status,
    /// Check that every accepted message has ended or is on its way, and send those that are missing
    Verify(verify::Arguments),
    /// Send files of messages to the engine, or to any MLLP listener
    Send(send::Arguments),
    /// Show, pause and resume the sources
    Sources(sources::Arguments),
    /// Find stored messages, show their journeys, and resend or erase them
    Messages(Box<messages::Arguments>),
    /// Show and steer the queues: priorities, pauses and parked messages
    Queues(delivery::queues::Arguments),
    /// Show and steer the links
    Links(delivery::links::Arguments),
    /// Show rejected, parked and failed messages by cause, and retry or discard them
    Problems(problems::Arguments),
    /// Show the alerts that are up, or test their channels
    Alerts(alerts::Arguments),
    /// Make, list and revoke named credentials
    Tokens(access::tokens::Arguments),
    /// Show who searched, viewed, exported, edited, resent or changed what
    Audit(access::audit::Arguments),
    /// Show, run and pause the agents
    Jobs(agents::jobs::Arguments),
    /// Show and manage patients' records
    Records(agents::records::Arguments),
    /// Query the engine's database
    Sql(sql::Arguments),

    /// Run only the service that takes messages from folders and sockets
    Ingest(service::Arguments),
    /// Run only the service that loads messages into Postgres
    Store(service::Arguments),
    /// Run only the service that applies the rules
    Router(service::Arguments),
    /// Run only the service that delivers to links
    Scheduler(service::Arguments),
    /// Run only the web console and the alerts
    Console(service::Arguments),
}

impl Command {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        match self {
            Self::Init(arguments) => init::run(arguments, invocation),
            Self::Import(arguments) => import::run(arguments, invocation),
            Self::Check => check::run(invocation),
            Self::Route(arguments) => routing::route::run(arguments, invocation),
            Self::Test(arguments) => routing::test::run(arguments, invocation),
            Self::Fhir(arguments) => fhir::run(arguments, invocation),
            Self::Replay(arguments) => routing::replay::run(arguments, invocation).await,
            Self::Profile(arguments) => workbench::profile::run(arguments, invocation).await,
            Self::Validate(arguments) => workbench::validate::run(arguments, invocation).await,
            Self::Deidentify(arguments) => workbench::deidentify::run(arguments, invocation).await,
            Self::Compare(arguments) => workbench::compare::run(arguments, invocation).await,
            Self::Rules(arguments) => rules::run(arguments, invocation).await,
            Self::Report(arguments) => report::run(arguments, invocation).await,
            Self::JsonSchema => crate::output::print_json(&heptad_config::Config::json_schema()),
            Self::ScriptTypes { file } => write_script_types(&file),
            Self::Completion { shell } => print_completion(shell),
            Self::Up(arguments) => up::run(arguments, invocation).await,
            Self::Status => status::run(invocation).await,
            Self::Verify(arguments) => verify::run(arguments, invocation).await,
            Self::Send(arguments) => send::run(arguments, invocation).await,
            Self::Sources(arguments) => sources::run(arguments, invocation).await,
            Self::Messages(arguments) => messages::run(*arguments, invocation).await,
            Self::Queues(arguments) => delivery::queues::run(arguments, invocation).await,
            Self::Links(arguments) => delivery::links::run(arguments, invocation).await,
            Self::Problems(arguments) => problems::run(arguments, invocation).await,
            Self::Alerts(arguments) => alerts::run(arguments, invocation).await,
            Self::Tokens(arguments) => access::tokens::run(arguments, invocation).await,
            Self::Audit(arguments) => access::audit::run(arguments, invocation).await,
            Self::Jobs(arguments) => agents::jobs::run(arguments, invocation).await,
            Self::Records(arguments) => agents::records::run(arguments, invocation).await,
            Self::Sql(arguments) => sql::run(arguments, invocation).await,

            Self::Ingest(arguments) => service::run(Service::Ingest, arguments, invocation).await,
            Self::Store(arguments) => service::run(Service::Store, arguments, invocation).await,
            Self::Router(arguments) => service::run(Service::Router, arguments, invocation).await,
            Self::Scheduler(arguments) => service::run(Service::Scheduler, arguments, invocation).await,
            Self::Console(arguments) => service::run(Service::Console, arguments, invocation).await,
        }
    }
}

/// A service's answer, or its reason as the error.
fn answered<T>(answer: Result<tonic::Response<T>, tonic::Status>) -> Result<T> {
    answer.map(tonic::Response::into_inner).map_err(refusal)
}

fn refusal(status: tonic::Status) -> anyhow::Error {
    anyhow::anyhow!("{}", status.message())
}

fn write_script_types(file: &std::path::Path) -> Result<()> {
    if file.as_os_str() == "-" {
        return crate::output::write(heptad_script::DECLARATIONS.as_bytes());
    }
    std::fs::write(file, heptad_script::DECLARATIONS)
        .with_context(|| format!("cannot write {}", file.display()))?;
    crate::output::print(format_args!("Wrote {}.", file.display()))
}

fn print_completion(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut <crate::Arguments as clap::CommandFactory>::command(),
        "heptad",
        &mut script,
    );
    crate::output::write(&script)
}
