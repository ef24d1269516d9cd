//! The options that every command takes.

use std::path::PathBuf;

use anyhow::{Result, bail};
use heptad_config::Config;
use serde::Serialize;

use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Invocation {
    /// The configuration file; relative paths in it start at its folder
    #[arg(long = "config", value_name = "FILE", global = true)]
    #[arg(env = "HEPTAD_CONFIG", default_value = "heptad.yaml")]
    pub config_path: PathBuf,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
}

impl Invocation {
    pub fn config(&self) -> Result<Config> {
        if self.config_path.try_exists().is_ok_and(|exists| !exists) {
            bail!(
                "there is no {}; write one with `heptad init`, or name one with --config",
                self.config_path.display()
            );
        }
        Ok(Config::load(&self.config_path)?)
    }

    /// For a command that only talks to the engine. It must work while the file has a fault, as the engine does.
    pub fn addresses(&self) -> Result<Config> {
        let (config, fault) = self.config_despite_faults()?;
        fault.inspect(|fault| output::note(format_args!("warning: {fault}")));
        Ok(config)
    }

    /// The whole configuration, or else where the engine is and what is wrong with the rest.
    pub fn config_despite_faults(&self) -> Result<(Config, Option<String>)> {
        self.config().map(|config| (config, None)).or_else(|fault| {
            match Config::load_addresses(&self.config_path) {
                Ok(config) => Ok((config, Some(fault.to_string()))),
                Err(_) => Err(fault),
            }
        })
    }

    /// Prints a command's answer: `value` under `--json`, and otherwise what `for_people` makes of it.
    pub fn answer<T: Serialize>(&self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json { output::print_json(value) } else { output::print(for_people(value)) }
    }
}
