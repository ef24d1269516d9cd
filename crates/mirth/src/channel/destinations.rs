//! A channel's destinations, each with its link.

use super::Draft;
use super::responses::{self, Response};
use super::source::Work;
use super::step::{self, Step};
use crate::connectors;
use crate::element::Element;
use crate::names::{Names, slug};
use crate::report::{Place, State};
use crate::yaml::Map;

/// What a writer does that later destinations, or the source's response, can see.
const SHARED: [&str; 6] = [
    "channelMap.put",
    "channelMap.remove",
    "responseMap.put",
    "router",
    "VMRouter",
    "connectorMessage.getChannelMap",
];

/// Destinations that wait for each other.
#[derive(Default)]
struct Chain {
    /// The one that the next follows. None while none so far can fail or leave anything.
    last: Option<String>,
}

/// With `is_chosen`, the source's script may leave destinations out. Gives the end of the last chain.
pub(super) fn add_all(draft: &mut Draft, is_chosen: bool, response: &Response) -> Option<String> {
    let (mut chain, mut stems) = (Chain::default(), Names::default());
    stems.claim("source");
    for connector in draft.channel.items("destinationConnectors") {
        let (stem, is_enabled) = (stems.claim(&slug(connector.text("name"))), !connector.is_not("enabled"));
        if is_enabled && connector.is_not("waitForPrevious") {
            chain = Chain::default();
        }
        let (name, notes, entries, targets) =
            (draft.claim(&stem), draft.notes.len(), draft.entries.len(), draft.targets.len());
        let does_work = add(draft, connector, (&name, &stem), &chain, is_chosen, response);
        if is_enabled {
            chain.last = Some(name.clone()).filter(|_| does_work || chain.last.is_some());
        } else {
            // What is wrong with a disabled destination stops nothing.
            let is_left_out = draft.notes[notes..].iter().any(|note| note.state == State::Unsupported)
                || draft.targets.len() > targets;
            draft.notes[notes..].iter_mut().for_each(|note| note.state = State::Ready);
            if is_left_out {
                draft.entries.truncate(entries);
                draft.targets.truncate(targets);
                draft.note_on_source(
                    State::Ready,
                    format!("The disabled destination \"{}\" is left out", connector.text("name")),
                );
                continue;
            }
        }
        draft.destinations.insert(connector.text("name").to_owned(), name);
    }
    chain.last
}

/// Says whether it has steps.
fn add(
    draft: &mut Draft,
    connector: &Element,
    (name, stem): (&str, &str),
    chain: &Chain,
    is_chosen: bool,
    response: &Response,
) -> bool {
    let is_enabled = !connector.is_not("enabled");
    let mut step = Step::of(connector);
    draft.place = Place::Entry("links", name.to_owned());
    let (mut link, charset) = match connectors::writer_code(connector) {
        Some(code) => (writer(draft, connector, stem, code, &mut step, response), None),
        None => connectors::link(draft, connector, stem, &mut step),
    };
    link.set("answer", responses::judge(draft, connector, stem).map(|script| Map::of("script", script)));
    link.set("enabled", (!is_enabled).then_some(false));

    draft.place = Place::Entry("destinations", name.to_owned());
    // Steps cannot become rules where the link needs the message as it was before them.
    let mut own = Step::of(connector);
    if ["rawData", "RawData"].iter().any(|name| step.templates.contains(name)) || !step.scripts.is_empty() {
        own.keys = std::mem::take(&mut step.keys);
    }
    let work = Work::of(draft, stem, connector, &mut own, true);
    own.scripts.extend(step.scripts);
    let step = Step { keys: own.keys.and(step.keys), scripts: own.scripts, about: own.about, ..step };
    let (script, routes) = (is_chosen || !step.is_idle()).then(|| step.finish_routing(draft)).unzip();
    let transform =
        Vec::from_iter(work.steps.into_iter().chain(script.map(|script| Map::of("script", script))));
    let does_work = !transform.is_empty();
    let destination = Map::of("sources", vec![&draft.source])
        .with("enabled", (!is_enabled).then_some(false))
        .with("after", chain.last.as_ref())
        .with("match", work.tests)
        .with("transform", transform)
        .with("charset", charset);
    draft.add("destinations", name, destination.with("link", name));
    draft.add("links", name, link);
    step::add_routes(draft, routes.filter(|_| is_enabled).unwrap_or_default(), Some(name));
    does_work
}

/// A writer's script is its link. Where others need what it does, it runs with the destination's steps instead.
fn writer(
    draft: &mut Draft,
    connector: &Element,
    stem: &str,
    code: &str,
    step: &mut Step,
    response: &Response,
) -> Map {
    let script = draft.script(&format!("{stem}-writer"), code);
    let mut own = Step::of(connector);
    own.stage("writer", [script.clone()]);
    let review = own.review(draft);
    let puts_briefly = review.references().any(|(_, call)| {
        ["$c", "$r"].contains(&&*call.path) && call.arguments.as_ref().is_some_and(|all| all.len() > 1)
    });
    let runs_at_once = review.first_use(&SHARED).is_some() || puts_briefly || response.is_from(connector);
    if runs_at_once {
        step.stage("writer", [script]);
        if review.calls("executeUpdate") {
            draft.attend("Others need what this writer does, so it runs while the message is routed. If that is cut off, its database writes happen again. Make them safe to repeat");
        }
    }
    let kept = [
        ("maps", true),
        ("raw", review.calls("getRawData")),
        ("transformed", review.calls("getTransformedData")),
    ];
    step.keys
        .set("hands_on", Vec::from_iter(kept.iter().filter(|(_, is_used)| *is_used).map(|(name, _)| *name)));
    connectors::note_writer_options(draft, connector);
    Map::of("script", if runs_at_once { own.written(draft, &review) } else { own.finish(draft) })
}
