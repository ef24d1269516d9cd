//! What a source answers, the postprocessor that may make it, and response transformers.

use std::sync::LazyLock;

use heptad_e4x::Value;
use regex::Regex;

use super::step::{self, Step};
use super::{Draft, types};
use crate::connectors;
use crate::element::Element;
use crate::names::slug;
use crate::report::{Note, State};
use crate::scripts::{Review, steps};
use crate::yaml::{Map, Yaml};

static IN_TEMPLATE: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\$!?\{?(d\d+|responseMap)\b"));

const TOO_EARLY: &str = "This reads a destination's response, but scripts run before anything is sent. Hand the answer to a source with its link's `answer.to`, and do the rest there";

pub(super) enum Response<'a> {
    /// The source has no sender that waits.
    Unheard,
    Silence,
    Ack,
    /// That destination's receiver answers.
    Receiver(&'a Element),
    /// By its key in `responseMap`.
    Variable(&'a str),
}

impl<'a> Response<'a> {
    pub fn of(draft: &Draft<'a>, source: &'a Element) -> Self {
        let paths = ["sourceConnectorProperties", "responseConnectorProperties"]
            .map(|group| format!("properties/{group}/responseVariable"));
        let key = paths.iter().map(|path| source.text(path)).find(|key| !key.is_empty()).unwrap_or("None");
        let is_it = |each: &&Element| {
            key == format!("d{}", each.text("metaDataId")) && connectors::writer_code(each).is_none()
        };
        match draft.channel.items("destinationConnectors").iter().find(is_it) {
            _ if !matches!(source.text("transportName"), "TCP Listener" | "HTTP Listener") => Self::Unheard,
            Some(destination) => Self::Receiver(destination),
            None if key == "None" => Self::Silence,
            None if key.starts_with("Auto-generate") => Self::Ack,
            None => Self::Variable(key),
        }
    }

    pub fn is_made_by_scripts(&self) -> bool {
        matches!(self, Self::Variable(_))
    }

    pub fn is_from(&self, destination: &Element) -> bool {
        matches!(self, Self::Variable(key) if *key == format!("d{}", destination.text("metaDataId")))
    }

    /// Completes the source's keys. `ending` has the postprocessor, which follows the destination `last`.
    pub fn add(
        &self,
        draft: &mut Draft,
        source: &Element,
        keys: &mut Map,
        mut ending: Step,
        last: Option<&str>,
    ) {
        let (mut from, mut scripts) = (None, Vec::new());
        match self {
            Self::Variable(key) => ending.keys.set("response", *key),
            Self::Receiver(destination) => {
                from = answering(draft, destination);
                let stem = slug(destination.text("name"));
                scripts.extend(from.as_ref().and_then(|_| transformer(draft, destination, &stem, "reply")));
            }
            Self::Unheard | Self::Silence | Self::Ack => {}
        }
        let is_made = self.is_made_by_scripts();
        let shaping = connectors::http_response(
            draft,
            source,
            is_made || from.is_some(),
            is_made.then_some(&mut ending),
        );
        scripts.extend(shaping.map(|code| Map::of("code", code)));
        if !ending.is_idle() {
            from = Some(add_ending(draft, ending, last)).filter(|_| is_made).or(from);
        }
        if let Some(Yaml::Map(mllp)) = keys.get("mllp").cloned() {
            let options = source
                .find("transformer/inboundProperties/responseGenerationProperties")
                .filter(|_| matches!(self, Self::Ack));
            let is_as_asked = options.is_some_and(|options| options.is("msh15ACKAccept"));
            keys.set(
                "mllp",
                mllp.with(
                    "ack",
                    if matches!(self, Self::Silence) {
                        Some("none")
                    } else {
                        (!is_as_asked).then_some("original")
                    },
                ),
            );
            keys.set("acknowledge", options.and_then(acknowledgement));
        }
        let steps = Vec::from_iter(scripts.into_iter().map(|script| Map::of("script", script)));
        keys.set("reply", Map::of("from", from).with("transform", steps).nonempty());
    }
}

/// A destination of its own runs the postprocessor. Its link gives the response back, as a receiver would.
fn add_ending(draft: &mut Draft, ending: Step, last: Option<&str>) -> String {
    let name = draft.claim(if ending.scripts.is_empty() { "response" } else { "postprocessor" });
    for script in &ending.scripts {
        let words = "A postprocessor runs before anything is sent, and not at all once a script has failed. Its `message` has only the source's connector message. Check that this will do";
        draft.notes.push(Note::at(script.weight(), &script.path, 1, words.to_owned()));
    }
    let responds = ending.keys.get("response").is_some();
    draft.sends_more |= responds;
    let matters = responds || ending.scripts.iter().any(|script| script.weight() != State::Ready);
    if matters
        && draft
            .channel
            .items("destinationConnectors")
            .iter()
            .skip(1)
            .any(|each| each.is_not("waitForPrevious") && !each.is_not("enabled"))
    {
        draft.attend("The postprocessor and the response see only the maps of the last chain of destinations. Check that they need no others");
    }
    let (script, routes) = ending.finish_routing(draft);
    let destination = Map::of("sources", vec![&draft.source])
        .with("after", last)
        .with("transform", vec![Map::of("script", script)]);
    draft.add("destinations", &name, destination.with("link", &name));
    draft.add("links", &name, Map::of("script", Map::of("code", "return msg")));
    step::add_routes(draft, routes, Some(&name));
    name
}

/// Its name here, if its receiver answers.
fn answering(draft: &mut Draft, destination: &Element) -> Option<String> {
    let (name, kind) = (destination.text("name"), destination.text("transportName"));
    let own = draft.destinations.get(name).filter(|_| gets_answers(destination)).cloned();
    if own.is_none() {
        draft.attend(format!("Mirth answered with the response of \"{name}\", a {kind}. Here the sender gets an ACK. If it needs more, give the source a `reply`"));
    }
    own
}

fn gets_answers(destination: &Element) -> bool {
    matches!(destination.text("transportName"), "TCP Sender" | "HTTP Sender" | "Web Service Sender")
}

/// Steps for a positive ACK's own code and text.
fn acknowledgement(options: &Element) -> Option<Map> {
    let changes = [("successfulACKMessage", "", "MSA-3"), ("successfulACKCode", "AA", "MSA-1")];
    let changed = changes.into_iter().filter(|(key, usual, _)| !["", usual].contains(&options.text(key)));
    let steps = changed.map(|(key, _, path)| {
        Map::of("when", Map::of("MSA-1", "AA"))
            .with("set", Map::of("path", path).with("value", options.text(key)))
    });
    Map::of("transform", Vec::from_iter(steps)).nonempty()
}

/// The script that judges a link's answers.
pub(super) fn judge(draft: &mut Draft, destination: &Element, stem: &str) -> Option<Map> {
    let script = transformer(draft, destination, stem, "judge")?;
    let has_answers = gets_answers(destination);
    draft.attend(match has_answers {
        true => "The response transformer runs at delivery, and can set `responseStatus`. What it puts in `channelMap` or `responseMap` reaches no other script. Check that this will do",
        false => "The response transformer does not run, since this link gets no answer. Its script is beside the others. Move what is needed",
    });
    has_answers.then_some(script)
}

fn transformer(draft: &mut Draft, destination: &Element, stem: &str, purpose: &str) -> Option<Map> {
    let transformer = destination.find("responseTransformer")?;
    if steps::enabled(transformer).is_empty() && types::outbound_template(transformer).is_none() {
        return None;
    }
    let (mut step, stem) = (Step::of(destination), format!("{stem}-response"));
    step.keys.set("answer", purpose);
    step.transformer(draft, &stem, transformer);
    step.types(draft, &stem, transformer);
    Some(step.finish(draft))
}

/// Notes where a script or a template reads what a receiver answered.
pub(super) fn check_uses(draft: &mut Draft, review: &Review, templates: &str) {
    let destinations = draft.channel.items("destinationConnectors");
    let is_destination = |key: &str| {
        destinations
            .iter()
            .any(|each| key == each.text("name") || key == format!("d{}", each.text("metaDataId")))
    };
    for (script, call) in review.references() {
        let reads = match (&*call.path, call.arguments.as_deref()) {
            ("$" | "$r" | "responseMap.get", Some([Value::Text(key, _)])) => is_destination(key),
            ("$r" | "responseMap.get", Some([_])) => true,
            _ => false,
        };
        draft
            .notes
            .extend(reads.then(|| Note::at(State::Attention, &script.path, call.line, TOO_EARLY.to_owned())));
    }
    if IN_TEMPLATE.is_match(templates) {
        draft.attend(TOO_EARLY);
    }
}
