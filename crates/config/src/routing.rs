//! Compiles the rules, and checks them against the sources and links.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use heptad_rules::{Code, Definitions, Destination, Rules, Scripting, Stage, StageSteps};
use heptad_script::{JavaScript, Limits};
use xxhash_rust::xxh3::Xxh3;

use crate::queues::QueueName;
use crate::yaml::Document;
use crate::{Config, Findings, patterns};

impl Config {
    pub(crate) fn compile_rules(
        &mut self,
        document: &Document,
        findings: &mut Findings,
        read_file: &mut dyn FnMut(&Path) -> std::io::Result<Vec<u8>>,
    ) {
        let mut digest = Xxh3::new();
        document.digest(
            &["lookups", "transforms", "bins", "destinations", "scripts", "fhir", "patients"],
            &mut digest,
        );
        for name in self.sources.keys() {
            for key in ["transform", "refuse", "acknowledge", "reply"] {
                document.digest_at(&["sources", name, key], &mut digest);
            }
            document.digest_at(&["sources", name, "timer", "script"], &mut digest);
        }
        for name in self.links.keys() {
            document.digest_at(&["links", name, "script"], &mut digest);
            document.digest_at(&["links", name, "answer"], &mut digest);
        }
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        let mut read = |file: &str| {
            let path = self.folder().join(file);
            let bytes = read_file(&path)?;
            digest.update(&bytes);
            files.push(path);
            Ok(bytes)
        };
        let mut libraries = Vec::new();
        for pattern in &self.scripts.library {
            let found = patterns::expand(self.folder(), pattern, &mut folders);
            let codes = found.and_then(|files| {
                files.iter().map(|file| Code::read(&file.to_string_lossy(), &mut read)).collect()
            });
            libraries.extend::<Vec<_>>(
                codes.inspect_err(|cause| findings.fault(&["scripts", "library"], cause)).unwrap_or_default(),
            );
        }
        let limits = Limits {
            time: self.scripts.timeout.0,
            memory_bytes: self.scripts.memory.0.try_into().unwrap_or(usize::MAX),
        };
        let (engine, faults) = JavaScript::new(libraries, limits);
        faults.iter().for_each(|fault| findings.fault(&["scripts", "library"], fault.to_string()));

        let Self { lookups, transforms, bins, destinations, sources, links, .. } = &*self;
        let locate = |keys: &[String], code: &str| document.locate(keys, code);
        let scripting = Scripting {
            engine: Some((&engine, &locate)),
            sources: sources.iter().map(|(name, source)| (&**name, &*source.transform.0)).collect(),
            links: links.iter().filter_map(|(name, link)| Some((&**name, link.script.as_ref()?))).collect(),
            timers: sources
                .iter()
                .filter_map(|(name, source)| Some((&**name, &source.timer.as_ref()?.script)))
                .collect(),
            refusals: sources.iter().map(|(name, source)| (&**name, &source.refuse.0[..])).collect(),
            stages: self.stages().collect(),
            fhir: Arc::new(self.fhir.clone()),
        };
        let (rules, found) = Rules::compile_with(
            Definitions { lookups, transforms, bins, destinations },
            scripting,
            &mut read,
        );
        found.into_iter().for_each(|finding| findings.add(finding));
        (self.routes_by_script, self.routes_by_world) = (engine.routes(), engine.routes_by_world());
        self.rules = Arc::new(rules);
        self.rules_version = format!("{:012x}", digest.digest() >> 16);
        self.other_files.extend(files.into_iter().chain(folders));
    }

    fn stages(&self) -> impl Iterator<Item = (Stage, &str, StageSteps<'_>)> {
        let of_sources = self.sources.iter().flat_map(|(name, source)| {
            let reply = source.reply.as_ref().and_then(|reply| reply.steps());
            [(Stage::Ack, name, source.acknowledge.steps()), (Stage::Reply, name, reply)]
        });
        let links = self.links.iter();
        let of_links = links
            .map(|(name, link)| (Stage::Answer, name, link.answer.script.as_ref().map(StageSteps::Script)));
        of_sources.chain(of_links).filter_map(|(stage, name, steps)| Some((stage, &**name, steps?)))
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
    for (index, destination) in config.rules.destinations().iter().enumerate() {
        let Destination { name, link, queue, .. } = destination;
        if let Some(after) = &destination.after {
            let above = config.rules.destinations()[..index].iter().map(|it| &it.name);
            findings.require_known(&["destinations", name, "after"], "earlier destination", after, above);
        }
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
