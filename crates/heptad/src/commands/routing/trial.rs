//! One message put through the rules, with nothing sent.

use std::fmt;

use std::rc::Rc;

use heptad_formats::Format;
use heptad_hl7::{Charset, Message};
use heptad_rules::{
    Addressed, Arrival, Body, Change, LogLine, MatchResult, Outgoing, Reason, Rules, Run, Scope, World, diff,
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
    pub logs: Vec<LogLine>,
}

/// Why no destination was even tried.
pub struct Rejection {
    pub reason: String,
    pub logs: Vec<LogLine>,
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
    pub format: Format,
    /// Whether `changes` says all that there is to say.
    #[serde(skip)]
    pub is_compared: bool,
}

fn charset_name<S: serde::Serializer>(charset: &Charset, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(charset.name())
}

impl Trial {
    /// A connection that cannot be called shows as the failure of the script that called it.
    pub fn new(
        rules: &Rules,
        arrival: Arrival,
        body: Body,
        world: &Rc<dyn World>,
    ) -> Result<Self, Rejection> {
        let run = Run::new(arrival, world.clone()).forgiving();
        let refusal = rules.refusal(body, &run).unwrap_or_else(|failure| {
            run.log(&format!("a rule under `refuse` failed, so the message is accepted: {failure}"));
            None
        });
        if let Some(refusal) = refusal {
            return Err(Rejection { reason: refusal.reason(), logs: run.finish().unwrap_or_default() });
        }
        let outcome = rules.apply(body, &run, Scope { only: None, explains: true });
        let logs = run.finish().unwrap_or_default();
        let outcome =
            outcome.map_err(|failure| Rejection { reason: failure.to_string(), logs: logs.clone() })?;
        let text = body.charset.decode_lossy(body.bytes);
        let message = Message::parse_in(&text, body.charset).ok().filter(|_| body.format == Format::Hl7);
        let state = match outcome.bin {
            Some(_) => State::Binned,
            None if outcome.destinations.iter().any(|addressed| addressed.matched.holds) => State::Matched,
            None => State::Unmatched,
        };
        Ok(Self {
            kind: message
                .as_ref()
                .map_or(body.format.name(), |message| message.header().field(9).raw())
                .to_owned(),
            control_id: message
                .as_ref()
                .map(|message| message.header().field(10).value().into())
                .unwrap_or_default(),
            state,
            bin: outcome.bin,
            bins: outcome.bins.into_iter().map(|(bin, result)| Judged::new(&bin.name, result)).collect(),
            destinations: outcome
                .destinations
                .into_iter()
                .map(|addressed| Tried::new(addressed, body, message.as_ref()))
                .collect(),
            logs,
        })
    }

    /// The destinations that get a copy, parked or not.
    pub fn reached(&self) -> impl Iterator<Item = &Tried> {
        self.destinations.iter().filter(|tried| tried.judged.matches && self.state == State::Matched)
    }

    /// Such as `goes to emr, billing`.
    pub fn summary(&self) -> String {
        let name = |tried: &Tried| {
            let fate = if tried.parked.is_some() {
                " (parked)"
            } else if tried.sent.is_empty() {
                " (dropped)"
            } else {
                ""
            };
            format!("{}{fate}", tried.judged.name)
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
    fn new(
        Addressed { destination, matched, copies }: Addressed,
        received: Body,
        original: Option<&Message>,
    ) -> Self {
        let sent = |Outgoing { format, changed, .. }: &Outgoing| {
            let (bytes, charset) = changed
                .as_ref()
                .map_or((received.bytes, received.charset), |output| (&output.bytes, output.charset));
            let text = charset.decode_lossy(bytes).into_owned();
            let copy = Message::parse_in(&text, charset).ok().filter(|_| *format == Format::Hl7);
            let changes = original.zip(copy).map(|(original, copy)| diff(original, &copy));
            let unchanged = bytes == received.bytes;
            Sent {
                is_compared: unchanged || changes.is_some() || *format == Format::Binary,
                changes: changes.unwrap_or_default(),
                format: *format,
                text,
                charset,
                unchanged,
            }
        };
        Self {
            judged: Judged::new(&destination.name, matched),
            link: destination.link.clone(),
            queue: destination.queue.clone(),
            sent: copies.iter().flatten().map(sent).collect(),
            parked: copies.err().map(|failure| failure.to_string()),
        }
    }
}

pub fn logged(logs: &[LogLine]) -> String {
    let line = |LogLine { destination, text }: &LogLine| {
        format!("  {}: {}\n", format!("log {destination}").trim_end(), safe(text))
    };
    logs.iter().map(line).collect()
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
        self.destinations.iter().try_for_each(|tried| judged("destination", &tried.judged, tried))?;
        f.write_str(&logged(&self.logs))
    }
}

/// What becomes of the copy.
impl fmt::Display for Tried {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(reason) = &self.parked {
            return writeln!(f, "    parked: {}", safe(reason));
        }
        if self.judged.matches && self.sent.is_empty() {
            return writeln!(f, "    not sent, since a bin takes it or a script drops it");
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
