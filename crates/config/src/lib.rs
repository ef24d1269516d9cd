//! Reads and checks heptad.yaml.
//!
//! Each section is a plain serde type in a module of its own. What one value can get wrong is refused by
//! its type; what takes several values to see is found by the section's `check`, which reports to
//! [`Findings`] by key path. Either way the user gets the file, the line and the cause.

pub mod access;
pub mod agents;
pub mod alerts;
pub mod broker;
pub mod console;
pub mod editing;
mod error;
mod feeds;
pub mod files;
mod findings;
mod json_schema;
pub mod links;
mod loops;
pub mod patients;
mod patterns;
pub mod queues;
pub mod route_tests;
mod routing;
pub mod schemas;
pub mod scripts;
pub mod search;
pub mod services;
pub mod sources;
pub mod specs;
mod traps;
mod values;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use heptad_rules::{Bin, Destination, Lookup, Named, Rules, Steps};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::editing::{Kind, Originals, Read};
pub use crate::error::{ConfigError, Problem};
pub use crate::feeds::{Feeds, OutsideFeeds};
pub use crate::findings::Findings;
pub use crate::values::{
    Address, Auth, ByteSize, DatabaseUrl, Dialect, HexBytes, LocalPath, Network, Priority, Secret, TimeSpan,
    Tls,
};
use crate::yaml::Document;

/// The whole of heptad.yaml. Every section may be left out.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file that this was read from, as an absolute path.
    #[serde(skip)]
    pub path: PathBuf,
    /// What is allowed but probably not meant.
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// `lookups`, `transforms`, `bins` and `destinations`, compiled.
    #[serde(skip)]
    pub rules: Arc<Rules>,
    /// Changes with the rules, their scripts and their lookup files, and not with comments or layout.
    #[serde(skip)]
    pub rules_version: String,
    #[serde(skip)]
    other_files: Vec<PathBuf>,
    #[serde(skip)]
    originals: Originals,
    /// Whether a match or a step is a script.
    #[serde(skip)]
    pub routes_by_script: bool,
    /// Whether such a script seems to use `state` or a connection.
    #[serde(skip)]
    pub routes_by_world: bool,

    /// More files with the same sections, or patterns such as feeds/*.yaml.
    include: Vec<String>,
    /// Scripts' libraries and limits.
    pub scripts: scripts::Scripts,
    /// The databases and web services that scripts may call, by name.
    pub connections: BTreeMap<String, scripts::Connection>,

    /// Where the private Postgres and NATS keep their files. Default: `data`.
    pub data_dir: LocalPath,
    /// The Postgres to use in place of a private one.
    pub database_url: Option<Secret>,
    /// The NATS to use in place of a private one.
    pub nats_url: Option<Secret>,
    pub broker: broker::Broker,
    pub services: services::Services,
    pub console: console::Console,
    /// How services and people sign in.
    pub access: access::Access,
    pub alerts: alerts::Alerts,
    /// Settings of each set of tables, by prefix.
    #[serde(deserialize_with = "values::distinct")]
    pub schemas: BTreeMap<schemas::Prefix, schemas::Schema>,
    /// Where messages come from, by name.
    pub sources: BTreeMap<String, sources::Source>,
    /// Where messages go, by name.
    pub links: BTreeMap<String, links::Link>,
    /// Priorities, by queue name.
    pub queues: BTreeMap<queues::QueueName, queues::Queue>,
    /// What holds for all links.
    pub scheduler: links::Scheduler,
    /// What keeps patients' records in step with their sources, by name.
    pub agents: BTreeMap<String, agents::Agent>,
    pub patients: patients::Patients,
    /// What messages are found by, beside the usual fields.
    pub search: search::Search,
    pub fhir: heptad_fhir::Settings,
    /// What messages are checked against, by name.
    pub specs: BTreeMap<String, specs::SpecFile>,
    /// Tables for `map` and `in`, by name.
    lookups: Named<Lookup>,
    /// Lists of steps for `use`, by name.
    transforms: Named<Steps>,
    /// What goes nowhere, by name.
    bins: Named<Bin>,
    /// What goes where, by name.
    destinations: Named<Destination>,
    /// The cases that `heptad test` runs, by name.
    pub tests: Named<route_tests::Case>,
}

impl Config {
    /// Reads and checks a file. `${NAME}` is taken from this process's environment.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|source| ConfigError::unreadable(path, source))?;
        Self::parse(path, bytes)
    }

    /// Reads only the sections that say where the engine is, so that a fault elsewhere stops no command.
    pub fn load_addresses(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        const SECTIONS: [&str; 6] = ["data_dir", "database_url", "nats_url", "services", "access", "broker"];
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|source| ConfigError::unreadable(path, source))?;
        // By lines, since the fault may be one that no parser gets past.
        let mut is_wanted = false;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let lines = text.split_inclusive(['\r', '\n']).filter(|line| {
            if line.starts_with(|first: char| !first.is_whitespace() && !"#}]".contains(first)) {
                is_wanted = line
                    .split(':')
                    .next()
                    .is_some_and(|key| SECTIONS.contains(&key.trim_matches([' ', '"', '\''])));
            }
            is_wanted
        });
        Self::parse(path, String::from_iter(lines))
    }

    /// Checks `content` as if it had been read from `path`.
    pub fn parse(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        Self::parse_with(path.as_ref(), content.as_ref(), &|name| std::env::var(name).ok())
    }

    fn parse_with(path: &Path, content: &[u8], variables: yaml::Variables) -> Result<Self, ConfigError> {
        Self::assemble(path, content, variables, &|_, file| std::fs::read(file))
    }

    fn assemble(
        path: &Path,
        content: &[u8],
        variables: yaml::Variables,
        read: Read,
    ) -> Result<Self, ConfigError> {
        let absolute = std::path::absolute(path).map_err(|source| ConfigError::unreadable(path, source))?;
        let folder = absolute.parent().unwrap_or(&absolute).to_owned();
        let mut document = Document::parse(path, content, variables)?;
        let (mut included, mut watched) = (vec![absolute.clone()], Vec::new());
        let mut originals = Originals::default();
        originals.add(Kind::Settings, &absolute, content);
        for (index, pattern) in document.texts("include").iter().enumerate() {
            let keys = ["include".to_owned(), index.to_string()];
            let fault =
                |document: &Document, cause| document.problem(miette::Severity::Error, &keys, None, cause);
            for file in
                patterns::expand(&folder, pattern, &mut watched).map_err(|cause| fault(&document, cause))?
            {
                if !included.contains(&folder.join(&file)) {
                    included.push(folder.join(&file));
                    let content = read(Kind::Settings, &folder.join(&file));
                    let content = content.map_err(|error| {
                        fault(&document, format!("cannot read {}: {error}", file.display()))
                    })?;
                    originals.add(Kind::Settings, &folder.join(&file), &content);
                    document.include(&path.with_file_name("").join(file), &content, variables)?;
                }
            }
        }

        let (mut config, path_warnings): (Self, _) = document.deserialize(&folder)?;
        config.path = absolute;
        config.other_files = [&included[1..], &watched].concat();
        sources::fill_in(&mut config, &document);
        links::fill_in(&mut config, &document);
        config.fhir.placeholders = config.patients.placeholders();
        if config.data_dir.as_os_str().is_empty() {
            config.data_dir = folder.join("data").into();
        }

        let mut findings = Findings::default();
        config.compile_rules(&document, &mut findings, &mut |file| {
            read(Kind::Rules, file).inspect(|content| originals.add(Kind::Rules, file, content))
        });
        config.originals = originals;
        specs::load(&mut config, &mut findings);
        config.check(&mut findings);
        config.warnings = [findings.locate(&document)?, path_warnings, document.traps_in_requests()].concat();
        config.warnings.sort_by_key(|warning| warning.line);
        Ok(config)
    }

    /// The folder at which relative paths start.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Whether it moves no message at all.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.links.is_empty() && self.rules.destinations().is_empty()
    }

    /// Every file whose change is a change of the configuration.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.path).chain(&self.other_files).map(PathBuf::as_path)
    }

    fn check(&self, findings: &mut Findings) {
        agents::check(self, findings);
        broker::check(self, findings);
        services::check(self, findings);
        console::check(self, findings);
        access::check(self, findings);
        alerts::check(self, findings);
        schemas::check(self, findings);
        scripts::check(self, findings);
        search::check(self, findings);
        sources::check(self, findings);
        links::check(self, findings);
        queues::check(self, findings);
        routing::check(self, findings);
        loops::check(self, findings);
        route_tests::check(self, findings);
    }
}

#[cfg(test)]
mod tests;
