//! Finds destinations that feed the engine's own sources in a circle.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Component, Path, PathBuf};

use heptad_rules::Destination;

use crate::links::{Link, LinkKind};
use crate::sources::{Source, SourceKind};
use crate::{Address, Config, Findings};

/// A destination, and a source that reads what it sends.
#[derive(Clone, Copy)]
struct Hop<'a> {
    destination: &'a Destination,
    source: &'a str,
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let mut hops = Vec::new();
    for destination in config.rules.destinations() {
        let Some(link) = config.links.get(&destination.link) else { continue };
        let fed =
            config.sources.iter().filter(|(_, source)| source.enabled && link.enabled && feeds(link, source));
        hops.extend(fed.map(|(source, _)| Hop { destination, source }));
    }
    for &hop in &hops {
        let Some(circle) = shortest_circle(hop, &hops) else { continue };
        let keys = ["destinations", &hop.destination.name, "link"];
        let way: String = circle
            .iter()
            .map(|hop| format!("`{}` → source `{}` → ", hop.destination.name, hop.source))
            .collect();
        let way = format!("{way}`{}`", hop.destination.name);
        if is_endless(config, &circle) {
            findings.fault(&keys, format!("messages would loop without end: {way}; limit it with `sources`"));
        } else {
            findings.warn(
                &keys,
                format!("messages can loop: {way}; make sure that they stop, or limit it with `sources`"),
            );
        }
    }
}

fn feeds(link: &Link, source: &Source) -> bool {
    // A link without a kind is a fault of its own.
    link.kinds().zip(source.kind()).any(|kinds| match kinds {
        (LinkKind::Folder(written), SourceKind::Folder(read)) => {
            let extension =
                if written.follows_format { source.format.extension() } else { &written.extension };
            read.takes(written.name.clone().unwrap_or_else(|| format!("20260102.{extension}")).as_ref())
                && real(&written.path) == real(&read.path)
        }
        (LinkKind::Mllp(to), SourceKind::Mllp(from)) => reaches(&to.address, &from.listen),
        (LinkKind::Mllp(_) | LinkKind::Http(_), SourceKind::Folder(_))
        | (LinkKind::Folder(_) | LinkKind::Http(_), SourceKind::Mllp(_))
        | (LinkKind::Script(_), _)
        | (_, SourceKind::Timer(_)) => false,
    })
}

fn reaches(address: &Address, listen: &Address) -> bool {
    let is_local = |host| matches!(host, "localhost" | "127.0.0.1" | "0.0.0.0");
    address.port() == listen.port()
        && (address.host() == listen.host()
            || is_local(address.host()) && (is_local(listen.host()) || listen.host() == "::"))
}

/// Without `..` and symbolic links, as far as the path exists yet.
fn real(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, component| {
        match component {
            Component::ParentDir => drop(real.pop()),
            name => real.push(name),
        }
        real.canonicalize().unwrap_or(real)
    })
}

fn shortest_circle<'a>(first: Hop<'a>, hops: &[Hop<'a>]) -> Option<Vec<Hop<'a>>> {
    let mut ways = VecDeque::from([vec![first]]);
    let mut reached = BTreeSet::from([first.source]);
    while let Some(way) = ways.pop_front() {
        let source = way.last()?.source;
        if first.destination.takes_from(source) {
            return Some(way);
        }
        for &hop in hops.iter().filter(|hop| hop.destination.takes_from(source) && reached.insert(hop.source))
        {
            ways.push_back([way.as_slice(), &[hop]].concat());
        }
    }
    None
}

/// Whether a message that goes round once must go round again, since nothing that is tested has changed.
fn is_endless(config: &Config, circle: &[Hop]) -> bool {
    let bins: Vec<_> = config
        .rules
        .bins()
        .iter()
        .filter(|bin| circle.iter().any(|hop| bin.takes_from(hop.source)))
        .collect();
    let matches: Vec<_> =
        circle.iter().map(|hop| hop.destination.tested_paths()).filter(|paths| !paths.is_empty()).collect();
    let mut tested = matches.iter().flatten().copied().chain(bins.iter().flat_map(|bin| bin.tested_paths()));
    // Two matches may exclude each other, and a bin may be meant for just what comes back.
    matches.len() <= 1
        && !circle.iter().any(|hop| hop.destination.is_opaque() || config.rules.has_transform(hop.source))
        && bins.iter().all(|bin| bin.sources().is_empty())
        && !tested.any(|path| circle.iter().any(|hop| hop.destination.may_change(&path)))
}
