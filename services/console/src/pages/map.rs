//! What flows where: for each group, its sources joined to the links that they reach.

use axum::extract::Query;
use heptad_client::survey::Survey;
use heptad_client::words::{clipped, counted};
use heptad_rules::Destination;
use maud::{Markup, html};

use super::overview::{link_has_trouble, source_has_trouble};
use crate::web::widgets::{empty, pill};
use crate::web::{Context, Filter, Reply, Section, link};

const ROW: usize = 30;
const BOX_WIDTH: usize = 220;
const WIDTH: usize = 720;
const LABEL_BYTES: usize = 28;
/// With more sources than this, a group without trouble starts closed.
const OPEN_SOURCES: usize = 30;

struct Node<'a> {
    name: &'a str,
    has_trouble: bool,
}

struct Graph<'a> {
    sources: Vec<Node<'a>>,
    links: Vec<Node<'a>>,
    /// A source's row, a link's row, and the destination that joins them.
    ways: Vec<(usize, usize, &'a str)>,
}

pub async fn page(context: Context, Query(filter): Query<Filter>) -> Reply {
    let (survey, groups) = (context.survey().await, context.config.groups());
    let (destinations, feeds) = (filter.destinations(&context), filter.feeds(&context));
    let is_shown = |source: &&String| {
        let is_named = filter.admits([*source]) || destinations.iter().any(|it| it.takes_from(source));
        context.feeds.has_source(source) && feeds.has_source(source) && is_named
    };
    let graphs = groups
        .iter()
        .map(|(group, sources)| (*group, Graph::of(sources.iter().filter(is_shown), &destinations, &survey)));
    let mut graphs = Vec::from_iter(graphs.filter(|(_, graph)| !graph.sources.is_empty()));
    graphs.sort_by_key(|(group, graph)| (graph.troubles() == 0, group.is_empty()));
    let is_small = graphs.len() == 1
        || graphs.iter().map(|(_, graph)| graph.sources.len()).sum::<usize>() <= OPEN_SOURCES;
    let content = html! {
        (filter.form(&context, "/map"))
        @if graphs.is_empty() { (empty("Nothing to show", "No source has this name, or none is set up yet.")) }
        @for (group, graph) in &graphs {
            details.card.map open[is_small || graph.troubles() > 0] {
                summary {
                    strong { (match *group { "" if groups.len() > 1 => "In no group", "" => "All feeds", name => name }) }
                    " " (counted(graph.sources.len() as u64, "source")) " to " (counted(graph.links.len() as u64, "link")) " "
                    @if graph.troubles() > 0 { (pill("warning")) }
                }
                .scroll { (graph.drawn()) }
            }
        }
    };
    Ok(context.page(Section::Map, "Map", content))
}

impl<'a> Graph<'a> {
    /// Feeds in trouble come first, and each link stands near the first source that reaches it.
    fn of(
        sources: impl Iterator<Item = &'a String>,
        destinations: &[&'a Destination],
        survey: &Survey,
    ) -> Self {
        let link = |name: &'a str| Node {
            name,
            has_trouble: survey.links().any(|link| link.name == name && link_has_trouble(link)),
        };
        let taking = |source: &'a str| destinations.iter().filter(move |it| it.takes_from(source));
        let mut sources =
            Vec::from_iter(sources.map(|name| Node { name, has_trouble: source_has_trouble(survey, name) }));
        sources.sort_by_cached_key(|source| {
            !source.has_trouble && !taking(source.name).any(|it| link(&it.link).has_trouble)
        });
        let (mut links, mut ways) = (Vec::<Node>::new(), Vec::new());
        for (from, source) in sources.iter().enumerate() {
            for destination in taking(source.name) {
                let to = links.iter().position(|known| known.name == destination.link).unwrap_or(links.len());
                if to == links.len() {
                    links.push(link(&destination.link));
                }
                ways.push((from, to, &*destination.name));
            }
        }
        Self { sources, links, ways }
    }

    fn troubles(&self) -> usize {
        self.sources.iter().chain(&self.links).filter(|node| node.has_trouble).count()
    }

    fn drawn(&self) -> Markup {
        let middle = |row: usize| row * ROW + ROW / 2;
        let (right, bend, height) =
            (WIDTH - BOX_WIDTH, WIDTH / 2, self.sources.len().max(self.links.len()) * ROW);
        let column = |nodes: &[Node], x: usize| {
            html! { @for (row, Node { name, has_trouble }) in nodes.iter().enumerate() {
                @let (label, is_cut) = clipped(name, LABEL_BYTES);
                a.bad[*has_trouble] href=(link("/queues", &[("name", name)])) {
                    title { (name) @if *has_trouble { ", in trouble" } }
                    rect x=(x + 1) y=(row * ROW + 3) width=(BOX_WIDTH - 2) height=(ROW - 6) rx="6" {}
                    text x=(x + 10) y=(middle(row) + 4) { @if *has_trouble { "⚠ " } (label) @if is_cut { "…" } }
                }
            } }
        };
        html! { svg viewBox={ "0 0 " (WIDTH) " " (height) } width=(WIDTH) height=(height) {
            @for &(from, to, destination) in &self.ways {
                path.bad[self.links[to].has_trouble] d={ "M" (BOX_WIDTH) "," (middle(from)) "C" (bend) "," (middle(from)) " " (bend) "," (middle(to)) " " (right) "," (middle(to)) } {
                    title { (destination) }
                }
            }
            (column(&self.sources, 0))
            (column(&self.links, right))
        } }
    }
}
