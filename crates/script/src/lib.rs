//! The JavaScript sandbox, and what scripts can call.
//!
//! Making a context costs far more than a run, so contexts are pooled and shared by all scripts. Their built-ins are
//! frozen, new globals are deleted after each run, and a library starts afresh in each run that uses it. A script that
//! extends a built-in gets a context of its own for each run.

mod budget;
mod failure;
mod host;
mod sandbox;
mod session;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use heptad_rules::{Call, Code, Engine, Program, Returned, Role, ScriptError};
use parking_lot::Mutex;
use regex::Regex;

use crate::sandbox::Sandbox;

/// What scripts can call, for editors.
pub const DECLARATIONS: &str = include_str!("../js/heptad.d.ts");

/// More are made while more scripts run at once, and dropped afterwards.
const KEPT_SANDBOXES: usize = 8;

static EXTENDS_BUILT_IN: LazyLock<Regex> = LazyLock::new(|| {
    let built_in =
        r"\b(Object|Array|String|Number|Boolean|Date|RegExp|Function|Math|JSON|Error|Map|Set)(\.prototype)?";
    Regex::new(&format!(
        r"{built_in}(\.\w+|\[[^\]]*\])\s*(\?\?|\|\|)?=[^=]|(definePropert\w+|assign)\(\s*{built_in}\s*,"
    ))
    .expect("a valid pattern")
});
static NAMES_WORLD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|[^.\w])(state\b|(db|http)\s*\()").expect("a valid pattern"));

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Of processor time, for one run.
    pub time: Duration,
    pub memory_bytes: usize,
}

/// Compiles one configuration's scripts. It makes no context until it is given a script or a library.
pub struct JavaScript {
    pool: Arc<Pool>,
    programs: RefCell<HashMap<(Code, Role), Arc<Compiled>>>,
}

struct Pool {
    libraries: Vec<Library>,
    limits: Limits,
    idle: Mutex<Vec<Sandbox>>,
}

struct Library {
    code: Code,
    /// What it declares at its top level.
    names: Vec<String>,
    extends_built_in: bool,
}

struct Compiled {
    pool: Arc<Pool>,
    /// Unique within the pool.
    id: usize,
    code: Code,
    role: Role,
    is_expression: bool,
    extends_built_in: bool,
}

impl JavaScript {
    /// A library with a fault is left out.
    pub fn new(libraries: Vec<Code>, limits: Limits) -> (Self, Vec<ScriptError>) {
        let (mut pool, mut faults) =
            (Pool { libraries: Vec::new(), limits, idle: Mutex::default() }, Vec::new());
        for code in libraries {
            match Sandbox::bare(limits).and_then(|sandbox| sandbox.names_in(&code)) {
                Ok(names) => pool.libraries.push(Library {
                    names,
                    extends_built_in: EXTENDS_BUILT_IN.is_match(&code.text),
                    code,
                }),
                Err(fault) => faults.push(fault),
            }
        }
        (Self { pool: Arc::new(pool), programs: RefCell::default() }, faults)
    }

    /// Whether a match or a step is a script.
    pub fn routes(&self) -> bool {
        self.programs.borrow().keys().any(|(_, role)| matches!(role, Role::Match | Role::Transform))
    }

    /// Whether one of those seems to use `state` or a connection. It is a hint: each run says what it really used.
    pub fn routes_by_world(&self) -> bool {
        let programs = self.programs.borrow();
        let scripts = programs
            .keys()
            .filter(|(_, role)| matches!(role, Role::Match | Role::Transform))
            .map(|(code, _)| code);
        self.routes()
            && scripts
                .chain(self.pool.libraries.iter().map(|library| &library.code))
                .any(|code| NAMES_WORLD.is_match(&code.text))
    }
}

impl Engine for JavaScript {
    fn compile(&self, code: Code, role: Role) -> Result<Arc<dyn Program>, ScriptError> {
        let mut programs = self.programs.borrow_mut();
        if let Some(known) = programs.get(&(code.clone(), role)) {
            return Ok(known.clone());
        }
        let sandbox = Sandbox::bare(self.pool.limits)?;
        let is_expression = role == Role::Match && sandbox.check(&code, true).is_ok();
        sandbox.check(&code, is_expression)?;
        let extends_built_in = EXTENDS_BUILT_IN.is_match(&code.text)
            || self.pool.libraries.iter().any(|library| library.extends_built_in);
        let compiled = Arc::new(Compiled {
            pool: self.pool.clone(),
            id: programs.len(),
            code: code.clone(),
            role,
            is_expression,
            extends_built_in,
        });
        programs.insert((code, role), compiled.clone());
        Ok(compiled)
    }
}

impl Program for Compiled {
    fn run(&self, call: Call) -> Result<Returned, ScriptError> {
        let Pool { libraries, limits, idle } = &*self.pool;
        let is_shared = !self.extends_built_in;
        let pooled = is_shared.then(|| idle.lock().pop()).flatten();
        let mut sandbox = pooled.map_or_else(|| Sandbox::new(libraries, *limits, is_shared), Ok)?;
        let (returned, is_clean) = sandbox.run(self, call);
        let mut idle = idle.lock();
        if is_shared && is_clean && idle.len() < KEPT_SANDBOXES {
            idle.push(sandbox);
        }
        returned
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.code.file, self.code.line)
    }
}
