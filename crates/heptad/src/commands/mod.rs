//! One module for each command.

mod check;
mod delivery;
mod init;
mod messages;
mod routing;
mod send;
mod service;
mod sources;
mod sql;
mod status;
mod up;

use anyhow::Result;
use heptad_runtime::Service;

use crate::invocation::Invocation;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a commented heptad.yaml and sample messages
    Init(init::Arguments),
    /// Check the configuration, offline
    Check,
    /// Show where each message in these files would go, why, and what would be sent, offline
    Route(routing::route::Arguments),
    /// Run the cases under `tests` in the configuration, offline
    Test(routing::test::Arguments),
    /// Print the JSON Schema of the configuration, for editors
    JsonSchema,
    /// Route stored messages again, under the present rules
    Replay(routing::replay::Arguments),
    /// Run every service, with a private Postgres and NATS unless their URLs are set
    Up(up::Arguments),
    /// Show what each service is doing, and what is wrong
    Status,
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
}

impl Command {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        match self {
            Self::Init(arguments) => init::run(arguments, invocation),
            Self::Check => check::run(invocation),
            Self::Route(arguments) => routing::route::run(arguments, invocation),
            Self::Test(arguments) => routing::test::run(arguments, invocation),
            Self::Replay(arguments) => routing::replay::run(arguments, invocation).await,
            Self::JsonSchema => crate::output::print_json(&heptad_config::Config::json_schema()),
            Self::Up(arguments) => up::run(arguments, invocation).await,
            Self::Status => status::run(invocation).await,
            Self::Send(arguments) => send::run(arguments, invocation).await,
            Self::Sources(arguments) => sources::run(arguments, invocation).await,
            Self::Messages(arguments) => messages::run(*arguments, invocation).await,
            Self::Queues(arguments) => delivery::queues::run(arguments, invocation).await,
            Self::Links(arguments) => delivery::links::run(arguments, invocation).await,
            Self::Sql(arguments) => sql::run(arguments, invocation).await,

            Self::Ingest(arguments) => service::run(Service::Ingest, arguments, invocation).await,
            Self::Store(arguments) => service::run(Service::Store, arguments, invocation).await,
            Self::Router(arguments) => service::run(Service::Router, arguments, invocation).await,
            Self::Scheduler(arguments) => service::run(Service::Scheduler, arguments, invocation).await,
        }
    }
}
