//! Reads messages as a source would, and works out which source that is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use heptad_config::Config;
use heptad_formats::{Options, Splitter};
use heptad_hl7::Piece;
use heptad_rules::unknown_name;

/// Sources that neither the rules nor the reading tell apart.
pub struct Origin {
    /// Empty when the configuration has none.
    pub sources: Vec<String>,
    pub options: Options,
}

impl Origin {
    pub fn source(&self) -> &str {
        self.sources.first().map_or("", String::as_str)
    }
}

/// The named source, or else the one whose folder holds the file, or else all. Never empty.
pub fn origins(config: &Config, named: Option<&str>, file: Option<&Path>) -> Result<Vec<Origin>> {
    let names: Vec<&str> = config.sources.keys().map(String::as_str).collect();
    if let Some(name) = named.filter(|name| !names.contains(name)) {
        bail!(unknown_name("source", name, &names));
    }
    let chosen = named.or_else(|| source_holding(config, file?));
    // A file is tried with the sources of the format that its name suggests, if there are any, and else with those of HL7.
    let extension = file.and_then(Path::extension).unwrap_or_default();
    let formats = || config.sources.values().map(|source| source.format);
    let format =
        formats().find(|format| extension.eq_ignore_ascii_case(format.extension())).or(formats().min());
    let mut alike: BTreeMap<_, Origin> = BTreeMap::new();
    for (name, source) in config
        .sources
        .iter()
        .filter(|(name, source)| chosen.map_or(Some(source.format) == format, |chosen| chosen == *name))
    {
        let options = source.split_options();
        let bins = config.rules.bins().iter().map(|bin| bin.takes_from(name));
        let takers: Vec<bool> =
            bins.chain(config.rules.destinations().iter().map(|d| d.takes_from(name))).collect();
        let origin = alike.entry((
            takers,
            format!("{:?}", (options.read.charset, options.take, &source.csv)),
            config.rules.has_transform(name).then_some(name),
        ));
        origin.or_insert(Origin { sources: Vec::new(), options }).sources.push(name.clone());
    }
    let mut origins: Vec<_> = alike.into_values().collect();
    origins.sort_by(|a, b| a.sources.cmp(&b.sources));
    if origins.is_empty() {
        origins.push(Origin { sources: Vec::new(), options: Options::default() });
    }
    Ok(origins)
}

fn source_holding<'c>(config: &'c Config, file: &Path) -> Option<&'c str> {
    let folder = file.canonicalize().ok()?.parent()?.to_owned();
    let mut holders = config.sources.iter().filter(|(_, source)| {
        source.folder.as_ref().is_some_and(|own| own.path.canonicalize().is_ok_and(|path| path == folder))
    });
    holders.next().filter(|_| holders.next().is_none()).map(|(name, _)| name.as_str())
}

/// Gives `visit` each piece of a file of any size, in order.
pub fn read_file(path: &Path, options: Options, mut visit: impl FnMut(Piece) -> Result<()>) -> Result<()> {
    let failure = || format!("cannot read {}", path.display());
    let mut file = File::open(path).with_context(failure)?;
    let (mut splitter, mut chunk) = (Splitter::new(options), vec![0; 1 << 16]);
    loop {
        let length = match file.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read.with_context(failure)?,
        };
        if length == 0 {
            splitter.finish()
        } else {
            splitter.push(&chunk[..length])
        }
        std::iter::from_fn(|| splitter.pop()).try_for_each(&mut visit)?;
        if length == 0 {
            return Ok(());
        }
    }
}
