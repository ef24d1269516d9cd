//! One message put through the rules, with nothing sent.

use std::fmt;

use anyhow::Result;
use heptad_hl7::{Charset, Message};
use heptad_rules::{
    Change, Decision, Destination, MatchResult, Original, Output, Prepared, Reason, Rules, diff,
};
use serde::Serialize;

use crate::output::safe;

/// Values are cut to this many characters for people. JSON has them whole.
const SHOWN_CHARACTERS: usize = 120;
const SHOWN_VALUES: usize = 8;

#[derive(Serialize)]
pub struct Trial {
    #[serde(rename = "type")]
    pub kind: String,
    pub control_id: String,
    pub state: State,
    /// The bin that takes it.
    pub bin: Option<String>,
    pub bins: Vec<Judged>,
    pub destinations: Vec<Tried>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Matched,
    Binned,
    Unmatched,
}

#[derive(Serialize)]
pub struct Judged {
    pub name: String,
    pub matches: bool,
    pub reasons: Vec<Reason>,
}

#[derive(Serialize)]
pub struct Tried {
    #[serde(flatten)]
    pub judged: Judged,
    pub link: String,
    pub queue: String,
    /// Empty unless it matches, no bin does, and every step succeeds.
    pub sent: Vec<Sent>,
    /// Why the copy is parked.
    pub parked: Option<String>,
}

#[derive(Serialize)]
pub struct Sent {
    pub text: String,
    #[serde(serialize_with = "charset_name")]
    pub charset: Charset,
    /// Whether the bytes are those received.
    pub unchanged: bool,
    pub changes: Vec<Change>,
}

fn charset_name<S: serde::Serializer>(charset: &Charset, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(charset.name())
}

impl Trial {
    pub fn new(rules: &Rules, source: &str, bytes: &[u8], charset: Charset) -> Result<Self> {
        let text = charset.decode(bytes)?;
        let message = Message::parse_in(&text, charset)?;
        let original = Original { bytes, charset, message: &message };
        let (state, bin) = match rules.route(source, &message) {
            Decision::Binned(bin) => (State::Binned, Some(bin.name.clone())),
            Decision::Unmatched => (State::Unmatched, None),
            Decision::Matched(_) => (State::Matched, None),
        };
        let explanation = rules.explain(source, &message);
        let destinations = explanation.destinations.into_iter().map(|(destination, result)| {
            let goes = result.holds && state == State::Matched;
            Tried::new(destination, result, goes.then_some(original))
        });
        Ok(Self {
            kind: message.header().field(9).raw().to_owned(),
            control_id: message.header().field(10).value().into(),
            state,
            bin,
            bins: explanation.bins.into_iter().map(|(bin, result)| Judged::new(&bin.name, result)).collect(),
            destinations: destinations.collect::<Result<_>>()?,
        })
    }

    /// The destinations that get a copy, parked or not.
    pub fn reached(&self) -> impl Iterator<Item = &Tried> {
        self.destinations.iter().filter(|tried| tried.judged.matches && self.state == State::Matched)
    }

    /// Such as `goes to emr, billing`.
    pub fn summary(&self) -> String {
        let name = |tried: &Tried| {
            format!("{}{}", tried.judged.name, tried.parked.as_ref().map_or("", |_| " (parked)"))
        };
        match (&self.bin, self.state) {
            (Some(bin), _) => format!("is binned by {bin}"),
            (None, State::Matched) => {
                format!("goes to {}", self.reached().map(name).collect::<Vec<_>>().join(", "))
            }
            (None, _) => "is unmatched".to_owned(),
        }
    }
}

impl Judged {
    fn new(name: &str, result: MatchResult) -> Self {
        Self { name: name.to_owned(), matches: result.holds, reasons: result.reasons }
    }

    /// A line for each test that decided it.
    pub fn reason_lines(&self) -> impl Iterator<Item = String> {
        self.reasons.iter().map(|Reason { path, test, seen, passed }| {
            let mut values: Vec<_> = seen.iter().take(SHOWN_VALUES).map(|value| quoted(value)).collect();
            values.extend(
                (seen.len() > SHOWN_VALUES).then(|| format!("and {} more", seen.len() - SHOWN_VALUES)),
            );
            format!(
                "{path} is {}, which {} {}",
                values.join(", "),
                if *passed { "passes" } else { "fails" },
                safe(test)
            )
        })
    }
}

impl Tried {
    fn new(destination: &Destination, result: MatchResult, original: Option<Original>) -> Result<Self> {
        let mut tried = Self {
            judged: Judged::new(&destination.name, result),
            link: destination.link.clone(),
            queue: destination.queue.clone(),
            sent: Vec::new(),
            parked: None,
        };
        let Some(original) = original else { return Ok(tried) };
        let outputs = match destination.prepare(original) {
            Ok(Prepared::Untouched) => {
                vec![Output { bytes: original.bytes.to_vec(), charset: original.charset }]
            }
            Ok(Prepared::Changed(outputs)) => outputs,
            Err(failure) => return Ok(Self { parked: Some(failure.to_string()), ..tried }),
        };
        for Output { bytes, charset } in outputs {
            let text = charset.decode(&bytes)?.into_owned();
            let changes = diff(original.message, &Message::parse_in(&text, charset)?);
            tried.sent.push(Sent { text, charset, unchanged: bytes == original.bytes, changes });
        }
        Ok(tried)
    }
}

/// Every bin and destination, indented under a heading that the caller writes.
impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut judged = |kind: &str, judged: &Judged, more: &dyn fmt::Display| {
            writeln!(f, "  {kind} {}: {}", judged.name, if judged.matches { "matches" } else { "no" })?;
            judged.reason_lines().try_for_each(|line| writeln!(f, "      {line}"))?;
            write!(f, "{more}")
        };
        self.bins.iter().try_for_each(|bin| judged("bin", bin, &""))?;
        self.destinations.iter().try_for_each(|tried| judged("destination", &tried.judged, tried))
    }
}

/// What becomes of the copy.
impl fmt::Display for Tried {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(reason) = &self.parked {
            return writeln!(f, "    parked: {reason}");
        }
        if self.judged.matches && self.sent.is_empty() {
            return writeln!(f, "    not sent, since a bin takes it");
        }
        for (number, sent) in (1..).zip(&self.sent) {
            let part = if self.sent.len() > 1 {
                format!("part {number} of {} ", self.sent.len())
            } else {
                String::new()
            };
            let how = if sent.unchanged { "unchanged".to_owned() } else { format!("in {}", sent.charset) };
            writeln!(f, "    {part}to link {}, queue {}, {how}", self.link, self.queue)?;
            for Change { path, before, after } in &sent.changes {
                match (before, after) {
                    (Some(before), Some(after)) => writeln!(f, "      {path}: {}", change(before, after))?,
                    (Some(text), None) => writeln!(f, "      {path} removed: {}", quoted(text))?,
                    (None, text) => {
                        writeln!(f, "      {path} added: {}", quoted(text.as_deref().unwrap_or_default()))?
                    }
                }
            }
        }
        Ok(())
    }
}

fn change(before: &str, after: &str) -> String {
    let (before, after) = contrasted(before, after);
    format!("{before} → {after}")
}

/// Two values, of which long ones are shown from shortly before the place where they part.
pub fn contrasted(a: &str, b: &str) -> (String, String) {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let show = |text: &str| match shared {
        ..SHOWN_CHARACTERS => quoted(text),
        _ => format!("…{}", quoted(&text.chars().skip(shared - SHOWN_CHARACTERS / 4).collect::<String>())),
    };
    (show(a), show(b))
}

pub fn quoted(value: &str) -> String {
    match value.char_indices().nth(SHOWN_CHARACTERS) {
        _ if value.is_empty() => "blank".to_owned(),
        Some((end, _)) => format!("'{}'…", safe(&value[..end])),
        None => format!("'{}'", safe(value)),
    }
}
