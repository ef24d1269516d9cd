//! What an import tells its user: each channel's state and notes, and REPORT.md.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};

const DIFFERENCES: &str = include_str!("differences.md");

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// All of it was understood.
    Ready,
    /// It runs, and a person must check what the notes say.
    Attention,
    /// It is left out of the site.
    Unsupported,
}

impl State {
    pub const ALL: [Self; 3] = [Self::Ready, Self::Attention, Self::Unsupported];
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Ready => "ready",
            Self::Attention => "attention",
            Self::Unsupported => "unsupported",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Line(String, usize),
    /// An entry of the channel's YAML, by its section and name. It has a line once that file is written.
    Entry(&'static str, String),
}

/// One whose state is `Ready` asks for nothing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Note {
    pub place: Place,
    pub state: State,
    pub words: String,
}

impl Note {
    pub fn at(state: State, file: &str, line: usize, words: String) -> Self {
        Self { place: Place::Line(file.to_owned(), line), state, words }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Place::Line(file, line) => write!(f, "{file}:{line}: {}.", self.words),
            Place::Entry(_, name) => write!(f, "{name}: {}.", self.words),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct ChannelReport {
    pub name: String,
    pub state: State,
    /// Its source in the configuration.
    pub source: String,
    /// From Mirth's names to those in the configuration.
    pub destinations: BTreeMap<String, String>,
    #[serde(serialize_with = "asking")]
    pub(crate) notes: Vec<Note>,
    pub file: String,
    /// How many route tests were made from its messages.
    pub tests: usize,
}

fn asking<S: Serializer>(notes: &[Note], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(notes.iter().filter(|note| note.state != State::Ready).map(Note::to_string))
}

/// Names from an export stay text, and on one line.
fn inert(text: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    words.replace('<', "&lt;").replace('|', "\\|").replace("](", "]\\(").replace(char::is_control, "")
}

pub(crate) fn markdown(channels: &[ChannelReport], left_out: &[String]) -> String {
    let counts = State::ALL
        .map(|state| format!("{} {state}", channels.iter().filter(|channel| channel.state == state).count()));
    let mut text = format!(
        "# Channels: {}\n\n\
         | State | Means |\n|---|---|\n\
         | ready | All of it was understood |\n\
         | attention | It runs, and a person must check what its notes say |\n\
         | unsupported | It is in `unsupported/`, which `heptad.yaml` does not include |\n\n\
         **The site has Mirth's own addresses and folders.** Started as it is, it takes Mirth's files and sends to Mirth's\n\
         receivers. The guide \"Come from Mirth\" (docs/mirth.md) shows how to try it first.\n\n\
         | Channel | State | File | Tests |\n|---|---|---|---|\n",
        counts.join(", ")
    );
    let mut sorted = Vec::from_iter(channels);
    sorted.sort_by_key(|channel| std::cmp::Reverse(channel.state));
    for ChannelReport { name, state, file, tests, .. } in &sorted {
        text += &format!("| {} | {state} | {file} | {tests} |\n", inert(name));
    }
    if channels.iter().all(|channel| channel.tests == 0) {
        text += "\n**Nothing is compared with Mirth yet.** Import Mirth's messages too, and `heptad test` checks that the same is sent.\n";
    }
    for channel in sorted.iter().filter(|channel| !channel.notes.is_empty()) {
        text += &format!("\n## {}: {}\n", inert(&channel.name), channel.state);
        for (state, heading) in [
            (State::Unsupported, "Why it is left out"),
            (State::Attention, "To do"),
            (State::Ready, "To know"),
        ] {
            let items = channel
                .notes
                .iter()
                .filter(|note| note.state == state)
                .map(|note| format!("- {}\n", inert(&note.to_string())));
            text.extend(
                Some(String::from_iter(items))
                    .filter(|items| !items.is_empty())
                    .map(|items| format!("\n{heading}:\n\n{items}")),
            );
        }
    }
    if !left_out.is_empty() {
        text += &format!(
            "\n## Not imported\n\n{}",
            String::from_iter(left_out.iter().map(|what| format!("- {}\n", inert(what))))
        );
    }
    format!("{text}\n{DIFFERENCES}")
}
