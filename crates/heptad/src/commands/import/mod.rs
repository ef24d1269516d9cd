//! `heptad import`

mod mirth;

use anyhow::Result;

use crate::invocation::Invocation;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    engine: Engine,
}

#[derive(clap::Subcommand)]
enum Engine {
    /// Write heptad.yaml, its scripts and REPORT.md from Mirth's exports
    Mirth(mirth::Arguments),
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    match arguments.engine {
        Engine::Mirth(arguments) => mirth::run(&arguments, invocation),
    }
}
