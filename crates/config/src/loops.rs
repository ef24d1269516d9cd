//! Finds destinations that feed the engine's own sources in a circle.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Component, Path, PathBuf};

use heptad_rules::Destination;
use url::Url;

use crate::links::{Link, LinkKind};
use crate::sources::{Source, SourceKind};
use crate::{Address, Config, Findings};

/// A destination, and a source that reads what it sends.
#[derive(Clone, Copy)]
struct Hop<'a> {
    destination: &'a Destination,
    source: &'a str,
    /// By a `source` link, and so within the engine.
    is_direct: bool,
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    let mut hops = Vec::new();
    for destination in config.rules.destinations() {
        let Some(link) = config.links.get(&destination.link) else { continue };
        for (name, source) in config.sources.iter().filter(|(_, source)| source.enabled && link.enabled) {
            let is_direct = link.source.as_ref() == Some(name);
            if is_direct || link.answer.to.as_ref() == Some(name) || feeds(link, source) {
                hops.push(Hop { destination, source: name, is_direct });
            }
        }
    }
    for &hop in &hops {
        let Some(circle) = shortest_circle(hop, &hops) else { continue };
        let keys = ["destinations", &hop.destination.name, "link"];
        let way: String = circle
            .iter()
            .map(|hop| format!("`{}` → source `{}` → ", hop.destination.name, hop.source))
            .collect();
        let way = format!("{way}`{}`", hop.destination.name);
        if circle.iter().all(|hop| hop.is_direct) {
            findings.fault(
                &keys,
                format!("a `source` link must not lead back to itself: {way}; limit it with `sources`"),
            );
        } else if is_endless(config, &circle) {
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
    link.kinds().zip(source.kind()).any(|(to, from)| {
        let is_read = |written: &Path, read: &Path| {
            to.writing().zip(from.reading()).is_some_and(|(writing, reading)| {
                let usual = format!("20260102.{}", writing.extension_for(source.format));
                let file = written.join(writing.name.as_deref().unwrap_or(usual.trim_end_matches('.')));
                let is_inside =
                    if reading.recursive { file.starts_with(read) } else { file.parent() == Some(read) };
                is_inside && file.file_name().is_some_and(|name| reading.takes(name))
            })
        };
        match (to, from) {
            (LinkKind::Folder(to), SourceKind::Folder(from)) => is_read(&real(&to.path), &real(&from.path)),
            (LinkKind::Sftp(_), SourceKind::Sftp(_)) | (LinkKind::S3(_), SourceKind::S3(_)) => {
                is_read(to.address().as_ref(), from.address().as_ref())
            }
            (LinkKind::Mllp(to), SourceKind::Mllp(from)) => {
                let dials = [(&to.address, &from.listen), (&from.connect, &to.listen)];
                dials
                    .iter()
                    .any(|ends| matches!(ends, (Some(address), Some(listen)) if reaches(address, listen)))
            }
            (LinkKind::Http(to), SourceKind::Http(from)) => Url::parse(to.url_template()).is_ok_and(|url| {
                from.takes(url.path())
                    && Address::of_url(&url, 80).is_some_and(|to| reaches(&to, &from.listen))
            }),
            (LinkKind::Database(to), SourceKind::Database(from)) => {
                let reads = |table: &str| {
                    from.query
                        .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.')
                        .any(|word| word.eq_ignore_ascii_case(table))
                };
                to.url.to_string() == from.url.to_string()
                    && to.statement.iter().filter_map(|sql| inserted_table(sql)).any(reads)
            }
            // Each kind feeds only its own. A script's and an e-mail's way is not known.
            (
                LinkKind::Folder(_)
                | LinkKind::Sftp(_)
                | LinkKind::S3(_)
                | LinkKind::Mllp(_)
                | LinkKind::Http(_),
                _,
            )
            | (LinkKind::Database(_) | LinkKind::Script(_) | LinkKind::Email(_) | LinkKind::Source(_), _) => {
                false
            }
        }
    })
}

fn inserted_table(statement: &str) -> Option<&str> {
    let mut words = statement.split(|c: char| c.is_whitespace() || c == '(').filter(|word| !word.is_empty());
    words.find(|word| word.eq_ignore_ascii_case("into")).and_then(|_| words.next())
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
    // A row or an answer is not the message that was sent.
    let comes_back_whole = |hop: &Hop| {
        config
            .links
            .get(&hop.destination.link)
            .is_some_and(|link| link.database.is_none() && link.answer.to.is_none())
    };
    matches.len() <= 1
        && (circle.iter().all(comes_back_whole)
            || matches.is_empty() && circle.iter().all(|hop| config.sources[hop.source].database.is_none()))
        && !circle.iter().any(|hop| hop.destination.is_opaque() || config.rules.has_transform(hop.source))
        && bins.iter().all(|bin| bin.sources().is_empty())
        && !tested.any(|path| circle.iter().any(|hop| hop.destination.may_change(&path)))
}
