//! What scripts can read that may change: `state`, databases and web services.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use serde::Deserialize;
use uuid::Uuid;

/// Values of `state` as JSON, by key. `None` deletes one.
pub type Changes = BTreeMap<String, Option<String>>;

/// Its calls may block.
pub trait World {
    /// An error is an outage.
    fn state(&self, key: &str) -> Result<Option<String>, String>;

    /// Later runs see these changes.
    fn keep(&self, changes: Changes);

    /// The answer is JSON: `{rows, count}` or `{status, headers, text}`.
    fn ask(&self, receipt: Uuid, connection: &str, request: &Request) -> Result<String, Unanswered>;
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// `parameters` is JSON: an object for `:name`, or a list for `$1`.
    Sql {
        statement: String,
        parameters: String,
    },
    Http {
        method: String,
        path: String,
        headers: BTreeMap<String, String>,
        body: Option<String>,
    },
}

#[derive(Debug, Clone)]
pub enum Unanswered {
    /// The request is at fault, and the script gets an error. It may quote a value.
    Refused(String),
    /// The message must wait. It is fit for logs.
    Down(String),
}

/// A world for trying rules out, whose `state` is in memory.
#[derive(Default)]
pub struct Offline {
    pub state: RefCell<Changes>,
    /// By connection, in the order of the calls. The last one is given again and again.
    pub answers: RefCell<BTreeMap<String, VecDeque<String>>>,
    /// Takes the calls that have no answer here.
    pub connections: Option<Rc<dyn World>>,
}

impl World for Offline {
    fn state(&self, key: &str) -> Result<Option<String>, String> {
        Ok(self.state.borrow().get(key).cloned().flatten())
    }

    fn keep(&self, changes: Changes) {
        self.state.borrow_mut().extend(changes);
    }

    fn ask(&self, receipt: Uuid, connection: &str, request: &Request) -> Result<String, Unanswered> {
        let mut answers = self.answers.borrow_mut();
        let given = answers
            .get_mut(connection)
            .and_then(|all| if all.len() > 1 { all.pop_front() } else { all.front().cloned() });
        match (given, &self.connections) {
            (Some(answer), _) => Ok(answer),
            (None, Some(real)) => real.ask(receipt, connection, request),
            (None, None) => Err(Unanswered::Down(format!(
                "connection `{connection}` is not called offline; give its `answers` in a test, or use `heptad route --connect`"
            ))),
        }
    }
}
