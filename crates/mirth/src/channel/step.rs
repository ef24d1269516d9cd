//! A `mirth` script of the configuration, while its keys are gathered.

use super::{Draft, types};
use crate::element::Element;
use crate::report::{Note, Place, State};
use crate::scripts::{Review, Script, steps};
use crate::yaml::Map;

const ROUTING: [&str; 2] = ["routeMessage", "routeMessageByChannelId"];

#[derive(Default)]
pub(crate) struct Step {
    /// Those that only say who it is and what it reads.
    pub about: Map,
    /// Those that make it do something.
    pub keys: Map,
    /// Templates for the link, by the name of their variable.
    pub values: Map,
    pub scripts: Vec<Script>,
    /// The text of all its templates.
    pub templates: String,
}

impl Step {
    pub fn of(connector: &Element) -> Self {
        let number = connector.number("metaDataId").filter(|number| *number > 0);
        Self {
            about: Map::of("connector", number.map(|_| connector.text("name"))).with("number", number),
            ..Self::default()
        }
    }

    pub fn is_idle(&self) -> bool {
        self.keys.is_empty() && self.values.is_empty()
    }

    pub fn stage(&mut self, key: &str, scripts: impl IntoIterator<Item = Option<Script>>) {
        let scripts = Vec::from_iter(scripts.into_iter().flatten());
        match &scripts[..] {
            [only] => self.keys.set(key, &only.path),
            _ => self.keys.set(key, Vec::from_iter(scripts.iter().map(|script| &script.path))),
        }
        self.scripts.extend(scripts);
    }

    /// Adds a filter's script. `stem` starts the file's name.
    pub fn filter(&mut self, draft: &mut Draft, stem: &str, filter: &Element) {
        let mut writer = steps::Writer::default();
        let code = writer.filter(filter);
        // A rule with no code turns every message away.
        let script = draft.script(&format!("{stem}-filter"), &code);
        let script = script.or_else(|| {
            draft
                .script(&format!("{stem}-filter"), &format!("{code}return false;"))
                .filter(|_| !code.is_empty())
        });
        refuse_unknown(draft, &writer, script.as_ref());
        self.stage("filter", [script]);
    }

    pub fn transformer(&mut self, draft: &mut Draft, stem: &str, transformer: &Element) {
        let mut writer = steps::Writer::default();
        let code = writer.transformer(transformer);
        let script = draft.script(&format!("{stem}-transformer"), &code);
        self.keys.set("rewrite", (script.is_none() && !code.is_empty()).then_some(true));
        refuse_unknown(draft, &writer, script.as_ref());
        self.stage("transformer", [script]);
    }

    /// Adds a transformer's data types and outbound template.
    pub fn types(&mut self, draft: &mut Draft, stem: &str, transformer: &Element) {
        let types = types::Types::of(draft, transformer);
        if let Some((text, extension)) = types::outbound_template(transformer) {
            let path = draft.path(&format!("{stem}-outbound.{extension}"));
            self.keys.set("outbound_template", &path);
            draft.files.insert(path, text);
        }
        let keys = if types.change_the_message { &mut self.keys } else { &mut self.about };
        keys.set("inbound", types.inbound);
        keys.set("outbound", types.outbound);
    }

    /// Adds the template of what is sent, unless that is just the message.
    pub fn content(&mut self, draft: &mut Draft, stem: &str, template: &str) {
        if template != "${message.encodedData}" {
            let path = draft.path(&format!("{stem}-template.vm"));
            self.keys.set("template", &path);
            self.check_template(draft, template, Place::Line(path.clone(), 1));
            draft.files.insert(path, template.to_owned());
        }
    }

    /// Has a template filled in for the link, and gives the name of the variable that then holds it.
    pub fn value(&mut self, draft: &mut Draft, template: &str) -> String {
        if let Some((known, _)) = self.values.0.iter().find(|(_, own)| *own == template.into()) {
            return known.clone();
        }
        let mut name = format!("link_{:.24}", crate::names::slug(template).replace('-', "_"));
        if self.values.get(&name).is_some() {
            name += &format!("_{}", self.values.0.len());
        }
        self.values.set(&name, template);
        self.check_template(draft, template, draft.place.clone());
        name
    }

    fn check_template(&mut self, draft: &mut Draft, template: &str, place: Place) {
        self.templates += template;
        let faults = draft.context.dialect.template_faults(template);
        draft.notes.extend(faults.into_iter().map(|words| Note {
            place: place.clone(),
            state: State::Attention,
            words,
        }));
    }

    pub fn review(&self, draft: &mut Draft) -> Review {
        Review::new(&self.scripts, draft)
    }

    /// For a script that runs where no destination can follow it.
    pub fn finish(self, draft: &mut Draft) -> Map {
        let review = self.review(draft);
        for (script, line, _) in ROUTING.iter().flat_map(|method| review.calls_of(method)) {
            let words = "`router` works only in filters, transformers, writers and the pre- and postprocessor. Move this line to one";
            draft.notes.push(Note::at(State::Attention, &script.path, line, words.to_owned()));
        }
        self.written(draft, &review)
    }

    /// Gives the script, and the keys by which `router` names other channels there. Pass them to [`add_routes`].
    pub fn finish_routing(mut self, draft: &mut Draft) -> (Map, Vec<String>) {
        let (review, mut routes) = (self.review(draft), Vec::new());
        for (script, line, arguments) in ROUTING.iter().flat_map(|method| review.calls_of(method)) {
            match arguments.first().and_then(|target| review.text_of(script, target, draft)) {
                Some(target) => routes.extend(Some(target).filter(|target| !routes.contains(target))),
                None => {
                    let words = "The channel to route to is chosen when the script runs. For each, add it to `routes_to`, and add a destination with `routed_to`";
                    draft.notes.push(Note::at(State::Attention, &script.path, line, words.to_owned()));
                }
            }
            if script
                .text
                .lines()
                .nth(line - 1)
                .and_then(|text| text.split_once(".routeMessage"))
                .is_some_and(|(before, _)| before.contains(['=', '(']))
            {
                let words = "The other channel gets the message afterwards, so its response is always QUEUED and empty here. Check what relies on it";
                draft.notes.push(Note::at(State::Attention, &script.path, line, words.to_owned()));
            }
        }
        self.keys.set("routes_to", routes.clone());
        (self.written(draft, &review), routes)
    }

    pub fn written(self, draft: &mut Draft, review: &Review) -> Map {
        review.judge(draft);
        super::responses::check_uses(draft, review, &self.templates);
        let needs_id = review.first_use(&["channelId"]).is_some()
            || review.calls("getChannelId")
            || self.templates.contains("hannelId");
        let keys = Map::of("channel", draft.channel.text("name"))
            .with("channel_id", needs_id.then(|| draft.channel.text("id")))
            .and(self.about)
            .with("code_templates", review.template_paths())
            .and(self.keys)
            .with("values", self.values.nonempty())
            .with("databases", review.databases(draft).nonempty());
        draft.files.extend(self.scripts.into_iter().map(|script| (script.path, script.text)));
        Map::of("mirth", keys)
    }
}

pub(super) fn routes(review: &Review) -> bool {
    ROUTING.iter().any(|method| review.calls(method))
}

/// Adds a destination for each channel that a script routes to. `after` is the script's destination.
pub(super) fn add_routes(draft: &mut Draft, routes: Vec<String>, after: Option<&str>) {
    for key in routes {
        let name = draft.claim(&format!(
            "to-{}",
            draft.context.source_of(&key).map_or_else(|| crate::names::slug(&key), str::to_owned)
        ));
        let outer = std::mem::replace(&mut draft.place, Place::Entry("links", name.clone()));
        let script = Map::of("mirth", Map::of("channel", draft.channel.text("name")).with("routed_to", &key));
        let destination = Map::of("sources", vec![&draft.source])
            .with("after", after)
            .with("transform", vec![Map::of("script", script)]);
        draft.add("destinations", &name, destination.with("link", &name));
        let link = Map::of("source", draft.target(&key));
        draft.add("links", &name, link);
        (draft.place, draft.sends_more) = (outer, true);
    }
}

fn refuse_unknown(draft: &mut Draft, writer: &steps::Writer, script: Option<&Script>) {
    let Some(Script { path, text, .. }) = script else { return };
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.ends_with(" was not imported');"))
        .map(|(number, _)| number);
    for (what, line) in writer.unknown.iter().zip(lines) {
        draft.notes.push(Note::at(
            State::Unsupported,
            path,
            line,
            format!("Heptad cannot run {what}. Write it as JavaScript here"),
        ));
    }
}
