//! The one program: a subcommand for each service, `up` to run them all, and the operator's commands.

mod allocator;
mod commands;
mod invocation;
mod output;
mod signals;
mod urls;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: allocator::BySize = allocator::BySize;

/// An open HL7 v2 integration engine. To begin: `heptad init`, then `heptad up`.
#[derive(Parser)]
#[command(name = "heptad", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    invocation: invocation::Invocation,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Arguments { command, invocation } = Arguments::parse();
    match Box::pin(command.run(&invocation)).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output::report(&error),
    }
}
