//! What surrounds one message while the rules work on it.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use heptad_formats::{Document, Value};
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::transform::Cause;
use crate::world::{Changes, Offline, Request, Unanswered, World};

const MAX_LOG_LINES: usize = 200;
const MAX_LOG_BYTES: usize = 2_000;

/// How a message came. It gives the same clock and the same chance to every run on that message.
#[derive(Debug, Clone)]
pub struct Arrival {
    pub source: String,
    pub origin: String,
    pub accepted_at: Timestamp,
    pub receipt: Uuid,
}

impl Arrival {
    /// For a message that is only tried out.
    pub fn now(source: &str, origin: &str) -> Self {
        Self {
            source: source.to_owned(),
            origin: origin.to_owned(),
            accepted_at: Timestamp::now(),
            receipt: Uuid::now_v7(),
        }
    }
}

/// What a script logged. It may name a patient.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LogLine {
    /// Empty for a source's transform and for bins.
    pub destination: String,
    pub text: String,
}

/// Clones share one run.
#[derive(Clone)]
pub struct Run(Rc<Shared>);

struct Shared {
    arrival: Arrival,
    world: Rc<dyn World>,
    draws: Cell<u64>,
    notes: RefCell<Notes>,
    changes: RefCell<Changes>,
    logs: RefCell<Vec<LogLine>>,
    /// Of a script within a match, which itself can only hold or not.
    failure: RefCell<Option<Cause>>,
    outage: RefCell<Option<String>>,
    is_unrepeatable: Cell<bool>,
    is_forgiving: Cell<bool>,
}

/// What a source's transform leaves for each destination to start from.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    pub variables: Option<Rc<Value>>,
    /// What `$` paths read: the message's last form that was not HL7.
    pub document: Option<Rc<Document>>,
}

impl Run {
    pub fn new(arrival: Arrival, world: Rc<dyn World>) -> Self {
        Self(Rc::new(Shared {
            arrival,
            world,
            draws: Cell::default(),
            notes: RefCell::default(),
            changes: RefCell::default(),
            logs: RefCell::default(),
            failure: RefCell::default(),
            outage: RefCell::default(),
            is_unrepeatable: Cell::default(),
            is_forgiving: Cell::default(),
        }))
    }

    pub(crate) fn detached(source: &str) -> Self {
        Self::new(Arrival::now(source, ""), Rc::new(Offline::default()))
    }

    /// For a trial, which cannot wait: an outage is then only an error of the script that meets it.
    pub fn forgiving(self) -> Self {
        self.0.is_forgiving.set(true);
        self
    }

    pub fn arrival(&self) -> &Arrival {
        &self.0.arrival
    }

    /// The next of this receipt's random numbers.
    pub fn draw(&self) -> u128 {
        let count = self.0.draws.replace(self.0.draws.get() + 1);
        xxh3_128_with_seed(self.0.arrival.receipt.as_bytes(), count)
    }

    /// Keeps this run's random numbers apart from those of another on the same receipt.
    pub fn skip_draws(&self, count: u64) {
        self.0.draws.set(count);
    }

    pub fn uuid(&self) -> Uuid {
        uuid::Builder::from_random_bytes(self.draw().to_be_bytes()).into_uuid()
    }

    /// As JSON, or empty if there are none.
    pub fn variables(&self) -> String {
        self.notes().variables.as_ref().map(ToString::to_string).unwrap_or_default()
    }

    pub fn set_variables(&self, variables: Value) {
        self.0.notes.borrow_mut().variables = Some(Rc::new(variables));
    }

    /// Takes what [`Run::variables`] gave.
    pub fn start_with(&self, variables: &str) {
        if let Some(Ok(variables)) = (!variables.is_empty()).then(|| Value::from_json(variables)) {
            self.set_variables(variables);
        }
    }

    /// Sets one of them, and keeps the others.
    pub fn set_variable(&self, name: &str, value: Value) {
        let mut variables = self.notes().variables.as_deref().cloned().unwrap_or_default();
        variables.insert(name, value);
        self.set_variables(variables);
    }

    pub fn log(&self, text: &str) {
        let mut logs = self.0.logs.borrow_mut();
        let text = match logs.len() {
            ..MAX_LOG_LINES => &text[..text.floor_char_boundary(MAX_LOG_BYTES)],
            MAX_LOG_LINES => "(later lines are left out)",
            _ => return,
        };
        logs.push(LogLine { destination: String::new(), text: text.to_owned() });
    }

    /// A value of `state`, as JSON.
    pub fn state(&self, key: &str) -> Result<Option<String>, String> {
        self.note_unrepeatable();
        let changed = self.0.changes.borrow().get(key).cloned();
        changed.map_or_else(|| self.0.world.state(key).map_err(|reason| self.wait_for(reason)), Ok)
    }

    pub fn set_state(&self, key: &str, json: Option<String>) {
        self.note_unrepeatable();
        self.0.changes.borrow_mut().insert(key.to_owned(), json);
    }

    /// The answer as JSON, or an error for the script to throw.
    pub fn ask(&self, connection: &str, request: &Request) -> Result<String, String> {
        self.note_unrepeatable();
        if let Some(outage) = self.outage() {
            return Err(outage);
        }
        self.0.world.ask(self.0.arrival.receipt, connection, request).map_err(|unanswered| match unanswered {
            Unanswered::Refused(reason) => reason,
            Unanswered::Down(reason) => self.wait_for(reason),
        })
    }

    /// Voids the run, whatever a script catches. The message is to be tried again later.
    pub fn wait_for(&self, reason: String) -> String {
        if self.0.is_forgiving.get() {
            reason
        } else {
            self.0.outage.borrow_mut().get_or_insert(reason).clone()
        }
    }

    pub fn outage(&self) -> Option<String> {
        self.0.outage.borrow().clone()
    }

    pub fn note_unrepeatable(&self) {
        self.0.is_unrepeatable.set(true);
    }

    /// Whether a second run could come to another result, so that this one's must be recorded before it is acted on.
    pub fn is_unrepeatable(&self) -> bool {
        self.0.is_unrepeatable.get()
    }

    /// Hands the changes of `state` to the world and gives the logs, unless an outage voided the run.
    pub fn finish(&self) -> Result<Vec<LogLine>, String> {
        self.outage().map_or(Ok(()), Err)?;
        self.0.world.keep(self.0.changes.take());
        Ok(self.0.logs.take())
    }

    /// If the work fails, `state` is as it was before, so that no counter skips.
    pub(crate) fn undoing_failure<T, E>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let before = self.0.changes.borrow().clone();
        work().inspect_err(|_| drop(self.0.changes.replace(before)))
    }

    /// For work that is done only to explain something.
    pub(crate) fn undoing<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.0.changes.borrow().clone();
        let result = work();
        self.0.changes.replace(before);
        result
    }

    /// Does one destination's work, and puts its name on what that logs.
    pub(crate) fn attempt<T, E>(
        &self,
        destination: &str,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let logged = self.0.logs.borrow().len();
        let result = self.undoing_failure(work);
        self.0.logs.borrow_mut()[logged..]
            .iter_mut()
            .for_each(|line| destination.clone_into(&mut line.destination));
        result
    }

    pub(crate) fn notes(&self) -> Ref<'_, Notes> {
        self.0.notes.borrow()
    }

    pub(crate) fn start_from(&self, notes: &Notes) {
        self.0.notes.replace(notes.clone());
    }

    pub(crate) fn read_from(&self, document: &Rc<Document>) {
        self.0.notes.borrow_mut().document = Some(document.clone());
    }

    pub(crate) fn fail(&self, cause: Cause) {
        self.0.failure.borrow_mut().get_or_insert(cause);
    }

    /// Call after each match.
    pub(crate) fn check(&self) -> Result<(), Cause> {
        self.0.failure.take().map_or(Ok(()), Err)
    }
}
