//! A channel's source, with the scripts and settings of the channel as a whole.

use super::step::{self, Step};
use super::{Draft, destinations, responses, types};
use crate::connectors;
use crate::element::Element;
use crate::report::{Note, State};
use crate::scripts::{rules, steps};
use crate::yaml::{Map, Yaml};

/// A filter and a transformer: as rules where that can be, and otherwise in the script.
#[derive(Default)]
pub(super) struct Work {
    pub tests: Option<Map>,
    pub steps: Vec<Map>,
}

impl Work {
    /// `may_match` says whether a match would come at the filter's turn.
    pub fn of(draft: &mut Draft, stem: &str, connector: &Element, step: &mut Step, may_match: bool) -> Self {
        let nothing = Element::default();
        let [filter, transformer] =
            ["filter", "transformer"].map(|key| connector.find(key).unwrap_or(&nothing));
        let is_plain = types::Types::of(draft, transformer).is_plain_hl7()
            && draft.gives_plain_hl7
            && types::outbound_template(transformer).is_none();
        let tests = rules::filter(filter).filter(|_| is_plain && may_match);
        if tests.is_none() {
            step.filter(draft, stem, filter);
        }
        // A script that follows would see the rules' work in its raw message.
        let steps = rules::transformer(transformer, inherits(draft)).filter(|_| is_plain && step.is_idle());
        if steps.is_none() {
            step.transformer(draft, stem, transformer);
        }
        step.types(draft, stem, transformer);
        let work = Self { tests, steps: steps.unwrap_or_default() };
        // Mirth writes the message anew whenever it has a rule or a step, and so `ZXX` becomes `ZXX|`.
        let rewrites = ["filter", "transformer"].iter().any(|key| step.keys.get(key).is_some());
        step.keys
            .set("rewrite", (!rewrites && (work.tests.is_some() || !work.steps.is_empty())).then_some(true));
        work
    }
}

pub(super) fn add(draft: &mut Draft, connector: &Element) {
    let channel = draft.channel;
    let mut step = Step::default();
    let mut intake = connectors::source(draft, connector, &mut step);
    if intake.get("timer").is_none() {
        connectors::deploy(draft, &mut step);
    }
    step.stage(
        "preprocessor",
        [
            draft.global_script("Preprocessor"),
            draft.script("preprocessor", channel.text("preprocessingScript")),
        ],
    );
    if step.keys.get("preprocessor").is_some() && intake.get("format").is_none() {
        read_for_preprocessor(draft, connector, &mut intake);
    }
    if intake.get("format").is_none() && !is_batch(connector) && !has_rules_or_steps(channel) {
        intake.set("take", "as_sent");
    }
    let mut ending = Step::default();
    ending.stage(
        "postprocessor",
        [
            draft.script("postprocessor", channel.text("postprocessingScript")),
            draft.global_script("Postprocessor"),
        ],
    );
    if ending.review(draft).calls("getRawData") {
        step.keys.set("hands_on", vec!["raw"]);
    }
    let response = responses::Response::of(draft, connector);

    // A bin comes after the source's steps, and takes a message from the postprocessor and the response too.
    let has_steps =
        connector.find("transformer").is_some_and(|transformer| !steps::enabled(transformer).is_empty());
    let has_ending = !ending.is_idle() || response.is_made_by_scripts();
    let may_match = step.is_idle() && !has_steps && !has_ending;
    let work = Work::of(draft, "source", connector, &mut step, may_match);
    let gives_hl7 =
        connector.text("transformer/outboundDataType") == "HL7V2" && step.keys.get("outbound").is_none();
    draft.gives_plain_hl7 = gives_hl7 && step.keys.get("preprocessor").is_none();
    let review = step.review(draft);
    let has_filter = step.keys.get("filter").is_some();
    let keeps_filtered = has_filter && (has_ending || step::routes(&review));
    let chooses = keeps_filtered || review.first_use(&["destinationSet"]).is_some();
    let numbers = channel
        .items("destinationConnectors")
        .iter()
        .map(|each| (each.text("name").to_owned(), each.number("metaDataId").into()));
    step.keys.set("destinations", Map(numbers.collect()).nonempty().filter(|_| chooses));
    step.keys.set("keeps_filtered", keeps_filtered.then_some(true));
    let (script, routes) = (!step.is_idle()).then(|| step.finish_routing(draft)).unzip();
    let transform =
        Vec::from_iter(work.steps.into_iter().chain(script.map(|script| Map::of("script", script))));

    let name = draft.source.clone();
    if let Some(tests) = work.tests {
        draft.add(
            "bins",
            &format!("{name}-filtered"),
            Map::of("sources", vec![&name]).with("match", Map::of("not", tests)),
        );
    }
    step::add_routes(draft, routes.unwrap_or_default(), None);
    let last = destinations::add_all(draft, chooses, &response);
    draft.place = crate::report::Place::Entry("sources", name.clone());
    response.add(draft, connector, &mut intake, ending, last.as_deref());
    let keys = settings(draft);
    let source = match batch(draft, connector, &intake) {
        Some(script) => add_batches(draft, connector, intake.and(keys.clone()), script),
        None => intake,
    };
    draft.add("sources", &name, source.and(keys).with("transform", transform));
}

/// Without any, Mirth never writes a message anew, and so adds no line end to its last segment.
fn has_rules_or_steps(channel: &Element) -> bool {
    let connectors =
        channel.find("sourceConnector").into_iter().chain(channel.items("destinationConnectors"));
    connectors
        .flat_map(|connector| ["filter", "transformer"].map(|part| connector.find(part)))
        .flatten()
        .any(|part| !steps::enabled(part).is_empty())
}

/// A preprocessor is often there to mend what is not yet HL7.
fn read_for_preprocessor(draft: &mut Draft, connector: &Element, intake: &mut Map) {
    if intake.get("mllp").is_some() || is_batch(connector) {
        draft.attend("The preprocessor gets each message once it has been read as HL7, with CR after each segment. If it mends what is not HL7, set `format: text`");
    } else {
        draft.note(State::Ready, "It has `format: text`, so that the preprocessor gets each message as it came. Such messages fill no segment tables");
        intake.set("format", "text");
    }
}

/// Whether another source hands it messages.
fn inherits(draft: &Draft) -> bool {
    let mut writers =
        draft.context.export.channels.iter().flat_map(|channel| channel.items("destinationConnectors"));
    draft
        .channel
        .find("sourceConnector")
        .is_some_and(|source| source.text("transportName") == "Channel Reader" || is_batch(source))
        || writers.any(|writer| {
            writer.find("properties/channelId").is_some_and(|id| id.value() == draft.channel.text("id"))
        })
}

fn is_batch(connector: &Element) -> bool {
    ["properties/sourceConnectorProperties/processBatch", "properties/processBatch"]
        .iter()
        .any(|path| connector.is(path))
}

fn settings(draft: &mut Draft) -> Map {
    let channel = draft.channel;
    let metadata =
        channel.find("exportData/metadata").or(draft.context.export.metadata.get(channel.text("id")));
    let pruning =
        metadata.and_then(|metadata| metadata.find("pruningSettings")).or(channel.find("properties"));
    let days = pruning
        .and_then(|pruning| pruning.number("pruneContentDays").or(pruning.number("pruneMetaDataDays")));
    draft.kept_days = days.map(|days| days.max(1));

    let handler = channel.text("properties/attachmentProperties/type");
    if !matches!(handler, "" | "None") {
        draft.note(State::Unsupported, format!("Heptad has no attachment handlers, and this has one: {handler}. Its messages are stored whole, so try it without"));
    }
    if channel.is("properties/encryptData") {
        draft.attend("Mirth encrypted its stored messages. Heptad leaves that to the disk or the database, so see to it there");
    }
    let storage = channel.text("properties/messageStorageMode");
    if matches!(storage, "DISABLED" | "METADATA") || channel.is("properties/removeContentOnCompletion") {
        draft.attend("Mirth did not keep its messages, and Heptad does. If they must go soon, give it a `schema` with a short `keep`");
    }
    let undeploy = ["undeployScript", "shutdownScript"]
        .into_iter()
        .find_map(|key| draft.script("undeploy", channel.text(key)));
    for script in undeploy.into_iter().chain(draft.global_script("Undeploy")) {
        draft.notes.push(Note::at(
            script.weight(),
            &script.path,
            1,
            "An undeploy script never runs here. Check that nothing needs it".to_owned(),
        ));
        draft.files.insert(script.path, script.text);
    }
    let is_off = metadata.unwrap_or(channel).is_not("enabled")
        || matches!(channel.text("properties/initialState"), "STOPPED" | "PAUSED");
    if is_off {
        draft.note(
            State::Ready,
            "It is disabled or does not start in Mirth, so its source has `enabled: false`",
        );
    }
    Map::of("enabled", is_off.then_some(false))
        .with("schema", draft.kept_days.map(|days| format!("KEEP{days}")))
}

/// The script that cuts a batch into messages, unless the source does that itself.
fn batch(draft: &mut Draft, connector: &Element, intake: &Map) -> Option<Map> {
    let options =
        connector.find("transformer/inboundProperties/batchProperties").filter(|_| is_batch(connector))?;
    let (kind, way) = (connector.text("transformer/inboundDataType"), options.text("splitType"));
    if matches!(way, "MSH_Segment" | "") && kind == "HL7V2" {
        return None;
    }
    if way == "XPath_Query" {
        draft.note(
            State::Unsupported,
            "Heptad cannot cut a batch by an XPath query. Use the element's name or its level",
        );
    }
    if intake.get("reply").is_some() {
        draft.note(
            State::Unsupported,
            "Heptad cannot answer a batch with the response to one of its messages. Choose another response",
        );
    }
    let mut inbound =
        types::options(draft, kind, connector.find("transformer/inboundProperties/serializationProperties"));
    for option in options
        .children
        .iter()
        .filter(|option| option.name != "batchScript" && !matches!(option.value(), "" | "false"))
    {
        inbound.set(&option.name, option.value());
    }
    let mut step = Step {
        keys: Map::of("batch", true).with("inbound", types::written(kind, inbound)),
        ..Step::default()
    };
    step.stage(
        "batch_script",
        [draft.script("batch", options.text("batchScript")).filter(|_| way == "JavaScript")],
    );
    if way == "JavaScript" {
        draft.attend("A batch script has only `reader.readLine()` here, and no header is skipped for it. Check that it needs no more");
    }
    Some(step.finish(draft))
}

/// Each batch is a message of a source of its own, which hands the parts to the channel's. Gives the keys of the latter.
fn add_batches(draft: &mut Draft, connector: &Element, mut intake: Map, script: Map) -> Map {
    let name = draft.claim("batches");
    intake.0.retain(|(key, _)| key != "take");
    draft.add("sources", &name, intake.with("format", "text"));
    let transform: Yaml = vec![Map::of("script", script)].into();
    draft.add(
        "destinations",
        &name,
        Map::of("sources", vec![&name]).with("transform", transform).with("link", &name),
    );
    draft.add("links", &name, Map::of("source", &draft.source));
    connectors::format(connector)
}
