//! `heptad rules`

use anyhow::{Result, ensure};
use heptad_client::versions;
use heptad_client::words::local;
use heptad_config::Config;
use heptad_config::editing::{Editor, Revision};
use heptad_proto::v1::RuleVersion;
use serde::Serialize;

use super::refusal;
use crate::invocation::Invocation;
use crate::output::{self, Table, safe};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the versions that have run, newest first (the default)
    List,
    /// Show what a version changed
    Show {
        /// As `heptad rules` lists it
        version: String,
    },
    /// Put a version's rules, scripts and lookups back into the files
    Restore {
        /// As `heptad rules` lists it
        version: String,
        #[command(flatten)]
        saving: Saving,
    },
    /// Add an entry to a lookup
    Add {
        /// The lookup's name
        lookup: String,
        /// What a message has
        key: String,
        /// What it becomes
        value: String,
        #[command(flatten)]
        saving: Saving,
    },
}

#[derive(clap::Args)]
struct Saving {
    /// Print the change as a patch, and save nothing
    #[arg(long, conflicts_with = "json")]
    patch: bool,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    version: RuleVersion,
    diff: String,
}

#[derive(Serialize)]
struct Saved<'a> {
    version: &'a str,
    runs: bool,
}

pub async fn run(Arguments { action }: Arguments, invocation: &Invocation) -> Result<()> {
    match action.unwrap_or(Action::List) {
        Action::List => {
            let listed = versions::list(&invocation.addresses()?).await.map_err(refusal)?;
            invocation.answer(&listed, |listed| table(listed))
        }
        Action::Show { version } => {
            let config = invocation.addresses()?;
            let version = versions::get(&config, &version).await.map_err(refusal)?;
            let diff = versions::changes(&config, &version).await.map_err(refusal)?;
            invocation.answer(&Shown { version, diff }, |Shown { version, diff }| {
                format!(
                    "{}\n{}",
                    table(std::slice::from_ref(version)),
                    Vec::from_iter(diff.lines().map(safe)).join("\n")
                )
            })
        }
        Action::Restore { version, saving } => {
            let config = invocation.config()?;
            let earlier = versions::get(&config, &version).await.map_err(refusal)?;
            let revision = config.restore(&earlier.texts)?;
            if revision.config.rules_version != earlier.version {
                output::note(
                    "warning: settings that are not kept with a version have changed since, and stay as they are",
                );
            }
            saving.finish(&config, &revision, invocation).await
        }
        Action::Add { lookup, key, value, saving } => {
            let config = invocation.config()?;
            saving
                .finish(&config, &config.add_to_lookup(&lookup, &key, &value, Editor::Admin)?, invocation)
                .await
        }
    }
}

impl Saving {
    async fn finish(self, config: &Config, revision: &Revision, invocation: &Invocation) -> Result<()> {
        if self.patch {
            return output::write(revision.patch().as_bytes());
        }
        ensure!(revision.can_be_saved(), "the files are read-only; --patch prints the change");
        let runs = versions::apply(config, revision).await.map_err(refusal)?;
        invocation.answer(&Saved { version: &revision.config.rules_version, runs }, |_| {
            versions::summary(revision, runs)
        })
    }
}

fn table(versions: &[RuleVersion]) -> String {
    let mut table = Table::new(["VERSION", "SINCE", "AUTHOR"]);
    for RuleVersion { version, started_at, author, .. } in versions {
        table.row([version, &local(*started_at, "%F %T"), author]);
    }
    table.to_string()
}
