//! One channel, while it is turned into entries of the configuration.

mod destinations;
mod responses;
mod source;
mod step;
mod types;

use std::collections::BTreeMap;

pub(crate) use self::step::Step;
use crate::element::Element;
use crate::report::{Note, Place, State};
use crate::scripts::Script;
use crate::site::Context;
use crate::yaml::{Map, Yaml};

/// In the order in which they are written.
pub(crate) const SECTIONS: [&str; 7] =
    ["sources", "bins", "destinations", "links", "connections", "schemas", "lookups"];

pub(crate) struct Entry {
    pub section: &'static str,
    pub name: String,
    pub value: Yaml,
}

impl Entry {
    pub fn new(section: &'static str, name: &str, value: Map) -> Self {
        Self { section, name: name.to_owned(), value: value.into() }
    }
}

pub(crate) struct Draft<'a> {
    pub context: &'a Context<'a>,
    pub channel: &'a Element,
    /// The name of its source, its file and its folder.
    pub source: String,
    /// From Mirth's names to ours.
    pub destinations: BTreeMap<String, String>,
    pub entries: Vec<Entry>,
    /// Scripts and templates, by path.
    pub files: BTreeMap<String, String>,
    pub notes: Vec<Note>,
    /// What a note is about, unless it says otherwise.
    pub place: Place,
    /// The other channels' sources that it hands messages to.
    pub targets: Vec<(Place, String)>,
    pub kept_days: Option<u64>,
    /// Whether it has destinations that Mirth has not, which send.
    pub sends_more: bool,
    /// Whether rules are sure to find HL7 in what its source gives.
    pub gives_plain_hl7: bool,
}

impl<'a> Draft<'a> {
    pub fn of(context: &'a Context<'a>, index: usize) -> Self {
        let (channel, source) = (&context.export.channels[index], context.sources[index].clone());
        let mut draft = Self {
            context,
            channel,
            place: Place::Entry("sources", source.clone()),
            source,
            destinations: BTreeMap::new(),
            entries: Vec::new(),
            files: BTreeMap::new(),
            notes: Vec::new(),
            targets: Vec::new(),
            kept_days: None,
            sends_more: false,
            gives_plain_hl7: true,
        };
        let version = Some(&*channel.version)
            .filter(|version| !version.is_empty())
            .unwrap_or_else(|| channel.text("version"));
        match channel.find("sourceConnector").filter(|_| version.starts_with(['3', '4'])) {
            Some(connector) => source::add(&mut draft, connector),
            None => draft.note(
                State::Unsupported,
                format!("It is from Mirth {version}. Import it into Mirth 3 or 4, and export it from there"),
            ),
        }
        if draft.state() == State::Unsupported {
            context.places.borrow_mut().retain(|_, owner| *owner != draft.source);
        }
        draft
    }

    pub fn state(&self) -> State {
        self.notes.iter().map(|note| note.state).max().unwrap_or(State::Ready)
    }

    pub fn file(&self) -> String {
        format!(
            "{}/{}.yaml",
            if self.state() == State::Unsupported { "unsupported" } else { "channels" },
            self.source
        )
    }

    /// Its name and description, and where its entries with passwords are.
    pub fn heading(&self, passwords: &str) -> String {
        let secret = self.entries.iter().filter(|entry| entry.value.has_secret());
        let elsewhere = String::from_iter(
            secret.map(|entry| format!("\n`{}` of `{}` is in {passwords}.", entry.name, entry.section)),
        );
        let text =
            format!("{}\n{}\n{elsewhere}", self.channel.text("name"), self.channel.text("description"));
        let lines = text.split(|c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}'));
        lines.map(str::trim_end).filter(|line| !line.is_empty()).map(|line| format!("# {line}\n")).collect()
    }

    pub fn note(&mut self, state: State, words: impl Into<String>) {
        self.notes.push(Note { place: self.place.clone(), state, words: words.into() });
    }

    pub fn attend(&mut self, words: impl Into<String>) {
        self.note(State::Attention, words);
    }

    pub fn note_on_source(&mut self, state: State, words: String) {
        self.notes.push(Note { place: Place::Entry("sources", self.source.clone()), state, words });
    }

    pub fn add(&mut self, section: &'static str, name: &str, value: Map) {
        self.entries.push(Entry::new(section, name, value));
    }

    /// Each enabled destination that has `after`, with the one that it names.
    pub fn followers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().filter_map(|entry| match &entry.value {
            Yaml::Map(keys) if keys.get("enabled").is_none() => match keys.get("after")? {
                Yaml::Text(earlier) => Some((&*entry.name, &**earlier)),
                _ => None,
            },
            _ => None,
        })
    }

    /// A name for an entry of this channel that no other has.
    pub fn claim(&self, suffix: &str) -> String {
        let name = format!("{:.40}-{suffix:.30}", self.source);
        self.context.names.borrow_mut().claim(name.trim_end_matches('-'))
    }

    pub fn path(&self, file: &str) -> String {
        format!("channels/{}/{file}", self.source)
    }

    pub fn script(&self, stem: &str, text: &str) -> Option<Script> {
        Script::new(self.path(&format!("{stem}.js")), text)
    }

    pub fn global_script(&self, kind: &str) -> Option<Script> {
        Script::new(
            format!("global-scripts/{}.js", kind.to_lowercase()),
            self.context.export.global_scripts.get(kind)?,
        )
    }

    /// The source that stands for the channel with this id or name.
    pub fn target(&mut self, key: &str) -> String {
        let source = self
            .context
            .source_of(key)
            .map_or_else(|| format!("channel-{}", crate::names::slug(key)), str::to_owned);
        self.targets.push((self.place.clone(), source.clone()));
        source
    }
}
