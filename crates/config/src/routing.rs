//! Compiles the rules, and checks them against the sources and links.

use std::collections::BTreeMap;
use std::sync::Arc;

use heptad_rules::{Definitions, Destination, Rules, Severity};
use xxhash_rust::xxh3::Xxh3;

use crate::queues::QueueName;
use crate::yaml::Document;
use crate::{Config, Findings};

impl Config {
    pub(crate) fn compile_rules(&mut self, document: &Document, findings: &mut Findings) {
        let mut digest = Xxh3::new();
        document.digest(&["lookups", "transforms", "bins", "destinations"], &mut digest);
        let mut files = Vec::new();
        let mut read = |file: &str| {
            let path = self.folder().join(file);
            let bytes = std::fs::read(&path)?;
            digest.update(&bytes);
            files.push(path);
            Ok(bytes)
        };
        let Self { lookups, transforms, bins, destinations, .. } = &*self;
        let (rules, found) =
            Rules::compile(Definitions { lookups, transforms, bins, destinations }, &mut read);
        for finding in found {
            match finding.severity {
                Severity::Fault => findings.fault(&finding.keys, finding.cause),
                Severity::Warning => findings.warn(&finding.keys, finding.cause),
            }
        }
        self.rules = Arc::new(rules);
        self.rules_version = format!("{:012x}", digest.digest() >> 16);
        self.lookup_files = files;
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let bins = config.rules.bins().iter().map(|bin| ("bins", &bin.name, bin.sources()));
    let destinations = config.rules.destinations().iter().map(|d| ("destinations", &d.name, d.sources()));
    for (section, name, sources) in bins.chain(destinations) {
        for (index, source) in sources.iter().enumerate() {
            let keys = [section, name, "sources", &index.to_string()];
            findings.require_known(&keys, "source", source, config.sources.keys());
        }
    }

    let mut by_link: BTreeMap<&str, Vec<&Destination>> = BTreeMap::new();
    for destination in config.rules.destinations() {
        let Destination { name, link, queue, .. } = destination;
        findings.require_known(&["destinations", name, "link"], "link", link, config.links.keys());
        if let Err(cause) = QueueName::try_from(queue.clone()) {
            findings.fault(&["destinations", name, "queue"], cause);
        }
        let earlier = by_link.entry(link).or_default();
        warn_of_second_queue(config, destination, earlier, findings);
        earlier.push(destination);
    }
}

/// `earlier` are the destinations before this one on its link. Each further queue is warned of once.
fn warn_of_second_queue(
    config: &Config,
    destination: &Destination,
    earlier: &[&Destination],
    findings: &mut Findings,
) {
    let Destination { name, link, queue, .. } = destination;
    for source in config.sources.keys().filter(|source| destination.takes_from(source)) {
        let others: Vec<_> = earlier.iter().filter(|other| other.takes_from(source)).collect();
        if let Some(other) = others.first().filter(|_| others.iter().all(|other| other.queue != *queue)) {
            let cause = format!(
                "source `{source}` reaches link `{link}` through queue `{queue}` here and `{}` in `{}`; \
                 order holds only within a queue, so its messages may overtake each other",
                other.queue, other.name
            );
            return findings.warn(&["destinations", name, "queue"], cause);
        }
    }
}

#[cfg(test)]
mod tests;
