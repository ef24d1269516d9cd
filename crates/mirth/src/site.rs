//! Puts the channels together into the files of a site.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use heptad_script::Dialect;
use regex::Regex;

use crate::channel::{Draft, Entry, SECTIONS};
use crate::element::Element;
use crate::export::CodeTemplate;
use crate::names::{Names, slug};
use crate::report::{self, ChannelReport, Note, Place, State};
use crate::scripts::{self, Script};
use crate::yaml::{Map, Yaml, scalar};
use crate::{Export, proof};

const PASSWORDS: &str = "passwords.yaml";
const PASSWORDS_HEADING: &str =
    "# The entries that hold a password. Keep this file out of version control.\n";

/// A text that is given to a name or a key such as `password`.
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(r#"(?i)(passw(or)?d|pwd|secret|api_?key)(\s*[:=]|['"]\s*[:,])\s*['"][^'"]+['"]"#)
});

/// An entry, with the index of its channel if it has one.
type Owned = (Option<usize>, Entry);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SiteFile {
    pub text: String,
    /// It holds passwords or patients' data.
    pub is_private: bool,
}

/// What the configuration's own check found wrong with an earlier attempt.
#[derive(Debug, Clone)]
pub struct Fault {
    /// The index in [`Site::channels`].
    pub channel: usize,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct Site {
    /// By path within the site.
    pub files: BTreeMap<String, SiteFile>,
    pub channels: Vec<ChannelReport>,
    /// By file and first line, the channel that each entry belongs to.
    owners: BTreeMap<(String, usize), usize>,
}

/// What all channels of one import share.
pub(crate) struct Context<'a> {
    pub export: &'a Export,
    pub templates: Vec<(&'a CodeTemplate, Script)>,
    pub dialect: Dialect,
    /// The name of each channel's source.
    pub sources: Vec<String>,
    /// Of destinations, links and further sources.
    pub names: RefCell<Names>,
    /// By script, the places of the passwords in it.
    pub passwords: RefCell<BTreeMap<String, BTreeSet<(usize, usize)>>>,
    /// By port or folder, the channel that has it.
    pub places: RefCell<BTreeMap<String, String>>,
    connections: RefCell<Vec<(String, Yaml)>>,
}

impl Context<'_> {
    /// The name of the connection with this URL, which is added if it is new.
    pub fn connection(&self, name: &str, url: Yaml) -> String {
        let mut connections = self.connections.borrow_mut();
        if let Some((known, _)) = connections.iter().find(|(_, own)| *own == url) {
            return known.clone();
        }
        let name = self.names.borrow_mut().claim(&format!("{name}-database"));
        connections.push((name.clone(), url));
        name
    }

    /// The source of the channel that has this id or name.
    pub fn source_of(&self, key: &str) -> Option<&str> {
        let is_it = |channel: &Element| channel.text("id") == key || channel.text("name") == key;
        self.export.channels.iter().position(is_it).map(|index| &*self.sources[index])
    }
}

impl Site {
    /// A channel that has one of the `faults` is left out. The same export gives the same files.
    pub fn new(export: &Export, faults: &[Fault]) -> Result<Self, String> {
        let mut names = Names::default();
        let context = Context {
            export,
            templates: scripts::code_templates(export),
            dialect: Dialect::new().map_err(|error| error.to_string())?,
            sources: export.channels.iter().map(|channel| names.claim(&slug(channel.text("name")))).collect(),
            names: RefCell::new(names),
            passwords: RefCell::default(),
            places: RefCell::default(),
            connections: RefCell::default(),
        };
        let mut drafts = Vec::from_iter((0..export.channels.len()).map(|index| Draft::of(&context, index)));
        for Fault { channel, cause } in faults {
            drafts[*channel]
                .note_on_source(State::Unsupported, format!("`heptad check` refuses it: {cause}"));
        }
        let mut shared = shared_entries(&context, &mut drafts);
        let (mut site, mut left_out) = (Self::default(), export.left_out.clone());
        let tests = proof::add_tests(&context, &drafts, &mut site, &mut left_out);

        // Each file's heading, and its entries with their channels.
        let mut documents: BTreeMap<String, (String, Vec<Owned>)> = BTreeMap::new();
        for (index, draft) in drafts.iter_mut().enumerate() {
            let passwords = if draft.state() == State::Unsupported {
                format!("unsupported/{PASSWORDS}")
            } else {
                PASSWORDS.to_owned()
            };
            documents.insert(draft.file(), (draft.heading(&passwords), Vec::new()));
            for entry in std::mem::take(&mut draft.entries) {
                let file = if entry.value.has_secret() { passwords.clone() } else { draft.file() };
                documents
                    .entry(file)
                    .or_insert((PASSWORDS_HEADING.to_owned(), Vec::new()))
                    .1
                    .push((Some(index), entry));
            }
        }
        for entry in shared.extract_if(.., |entry| entry.value.has_secret()) {
            documents
                .entry(PASSWORDS.to_owned())
                .or_insert((PASSWORDS_HEADING.to_owned(), Vec::new()))
                .1
                .push((None, entry));
        }
        let mut included = vec!["channels/*.yaml"];
        included.extend(documents.contains_key(PASSWORDS).then_some(PASSWORDS));
        included.extend(tests.iter().any(|count| *count > 0).then_some("tests/*.yaml"));
        let heading = format!(
            "# Imported from Mirth. REPORT.md says what is left to do.\n{}",
            Map::of("include", included).document()
        );
        documents.insert(
            "heptad.yaml".to_owned(),
            (heading, shared.into_iter().map(|entry| (None, entry)).collect()),
        );

        let mut places = BTreeMap::new();
        for (file, (heading, entries)) in documents {
            site.add_document(&file, heading, &entries, &mut places);
        }
        site.add_scripts(&context, &drafts);
        drafts.iter_mut().for_each(|draft| site.note_passwords(draft));
        site.channels =
            drafts.into_iter().zip(tests).map(|(draft, tests)| report_of(draft, tests, &places)).collect();
        site.add("REPORT.md", report::markdown(&site.channels, &left_out), false);
        site.add(".gitignore", format!("{PASSWORDS}\ntests/\ndata/\n"), false);
        Ok(site)
    }

    /// The channel whose entry is at this line of a file.
    pub fn channel_at(&self, file: &str, line: usize) -> Option<usize> {
        self.owners
            .range((file.to_owned(), 0)..=(file.to_owned(), line))
            .next_back()
            .map(|(_, channel)| *channel)
    }

    pub(crate) fn add(&mut self, path: &str, text: String, is_private: bool) {
        self.files.insert(path.to_owned(), SiteFile { text, is_private });
    }

    /// Notes in `places` where each entry comes to stand.
    fn add_document(
        &mut self,
        file: &str,
        mut text: String,
        entries: &[Owned],
        places: &mut BTreeMap<Place, Place>,
    ) {
        for section in SECTIONS {
            let own = Vec::from_iter(entries.iter().filter(|(_, entry)| entry.section == section));
            let map = Map(own.iter().map(|(_, entry)| (entry.name.clone(), entry.value.clone())).collect());
            let above = text.lines().count();
            text += &Map::of(section, map.nonempty()).document();
            for (channel, Entry { name, .. }) in own {
                let key = format!("  {}:", scalar(name));
                let line = 1
                    + above
                    + text.lines().skip(above).position(|line| line.starts_with(&key)).unwrap_or_default();
                places.insert(Place::Entry(section, name.clone()), Place::Line(file.to_owned(), line));
                self.owners.extend(channel.map(|channel| ((file.to_owned(), line), channel)));
            }
        }
        self.add(file, text, file.ends_with(PASSWORDS));
    }

    /// Those that stay in a channel's scripts, since no call shows what they are for.
    fn note_passwords(&self, draft: &mut Draft) {
        let words =
            "This looks like a password. Move it to the lookup `configurationMap`, and read it with `$cfg`";
        for path in draft.files.keys().filter(|path| path.ends_with(".js")) {
            let lines = (1..).zip(self.files[path].text.lines()).filter(|(_, line)| PASSWORD.is_match(line));
            draft.notes.extend(lines.map(|(line, _)| Note::at(State::Ready, path, line, words.to_owned())));
        }
    }

    /// Every code template is written, used or not.
    fn add_scripts(&mut self, context: &Context, drafts: &[Draft]) {
        let templates = context.templates.iter().map(|(_, script)| (&script.path, &script.text));
        for (path, text) in templates.chain(drafts.iter().flat_map(|draft| &draft.files)) {
            let mut text = text.clone();
            let mut places = context.passwords.borrow().get(path).cloned().unwrap_or_default();
            places.extend(scripts::passwords_in(&text));
            for (start, end) in places.into_iter().rev() {
                text.replace_range(start..end, "''");
            }
            self.add(path, text, false);
        }
    }
}

/// What belongs to no one channel.
fn shared_entries(context: &Context, drafts: &mut [Draft]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let running = Vec::from_iter(
        drafts.iter().filter(|draft| draft.state() != State::Unsupported).map(|draft| draft.source.clone()),
    );
    let mut absent = BTreeSet::new();
    for draft in drafts.iter_mut().filter(|draft| running.contains(&draft.source)) {
        for (place, target) in
            draft.targets.clone().into_iter().filter(|(_, target)| !running.contains(target))
        {
            let words = format!(
                "Its channel is not in the site, so the source `{target}` in heptad.yaml only keeps the messages. Import both together"
            );
            draft.notes.push(Note { place, state: State::Attention, words });
            absent.insert(target);
        }
    }
    entries.extend(absent.into_iter().map(|name| Entry::new("sources", &name, Map::of("format", "text"))));
    for days in BTreeSet::from_iter(drafts.iter().filter_map(|draft| draft.kept_days)) {
        entries.push(Entry::new("schemas", &format!("KEEP{days}"), Map::of("keep", format!("{days}d"))));
    }
    for (name, url) in context.connections.take() {
        entries.push(Entry::new("connections", &name, Map::of("database", Map::of("url", url))));
    }
    // Any of its values may be a password.
    let values =
        context.export.configuration.iter().map(|(key, value)| (key.clone(), Yaml::Secret(value.clone())));
    entries.extend(
        Map(values.collect())
            .nonempty()
            .map(|values| Entry::new("lookups", "configurationMap", Map::of("values", values))),
    );
    entries
}

fn report_of(draft: Draft, tests: usize, places: &BTreeMap<Place, Place>) -> ChannelReport {
    let (state, file) = (draft.state(), draft.file());
    let located = |note: Note| Note { place: places.get(&note.place).cloned().unwrap_or(note.place), ..note };
    let mut notes = Vec::from_iter(draft.notes.into_iter().map(located));
    notes.sort();
    let mut said = BTreeSet::new();
    notes.retain(|note| match &note.place {
        Place::Line(file, line) => {
            said.insert((file.clone(), note.words.clone(), file.ends_with(".yaml").then_some(*line)))
        }
        Place::Entry(..) => true,
    });
    let name = draft.channel.text("name").to_owned();
    ChannelReport { name, state, source: draft.source, destinations: draft.destinations, notes, file, tests }
}
