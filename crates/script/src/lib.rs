//! The JavaScript sandbox, and what scripts can call.
//!
//! Making a context costs far more than a run, so contexts are pooled and shared by all scripts. Their built-ins are
//! frozen, new globals are deleted after each run, and a library starts afresh in each run that uses it. A script that
//! extends a built-in gets a context of its own for each run.

mod budget;
mod failure;
mod host;
mod mirth;
mod sandbox;
mod session;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use heptad_rules::{Call, Code, Connector, Engine, Program, Returned, Role, ScriptError};
use parking_lot::Mutex;
use regex::Regex;

use crate::mirth::Assembly;
pub use crate::mirth::Dialect;
use crate::sandbox::{Flavour, Sandbox};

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
static NAMES_WORLD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|[^.\w])(state\b|(db|http|\$gc?)\s*\(|global(Channel)?Map\b|DatabaseConnectionFactory\b)")
        .expect("a valid pattern")
});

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
    /// By flavour.
    idle: [Mutex<Vec<Sandbox>>; 2],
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
    /// Of a `mirth` script, whose `code` it is.
    assembly: Option<Assembly>,
}

impl JavaScript {
    /// A library with a fault is left out.
    pub fn new(libraries: Vec<Code>, limits: Limits) -> (Self, Vec<ScriptError>) {
        let (mut pool, mut faults) =
            (Pool { libraries: Vec::new(), limits, idle: Default::default() }, Vec::new());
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

    /// `key` tells it from every other script of its role.
    fn add(
        &self,
        key: Code,
        code: Code,
        role: Role,
        is_expression: bool,
        assembly: Option<Assembly>,
    ) -> Arc<dyn Program> {
        let mut programs = self.programs.borrow_mut();
        let extends_built_in = EXTENDS_BUILT_IN.is_match(&code.text)
            || self.pool.libraries.iter().any(|library| library.extends_built_in);
        let (pool, id) = (self.pool.clone(), programs.len());
        let compiled =
            || Arc::new(Compiled { pool, id, code, role, is_expression, extends_built_in, assembly });
        programs.entry((key, role)).or_insert_with(compiled).clone()
    }
}

impl Engine for JavaScript {
    fn compile(&self, code: Code, role: Role) -> Result<Arc<dyn Program>, ScriptError> {
        if let Some(known) = self.programs.borrow().get(&(code.clone(), role)) {
            return Ok(known.clone());
        }
        let sandbox = Sandbox::bare(self.pool.limits)?;
        let is_expression = role == Role::Match && sandbox.check(&code, true).is_ok();
        sandbox.check(&code, is_expression)?;
        Ok(self.add(code.clone(), code, role, is_expression, None))
    }

    fn compile_mirth(&self, connector: &Connector, role: Role) -> Result<Arc<dyn Program>, ScriptError> {
        let sandbox = Sandbox::bare(self.pool.limits)?;
        let assembly = Assembly::new(connector, |code| sandbox.check(code, false))?;
        let code = assembly.code.clone();
        sandbox.check(&code, false).map_err(|error| assembly.locate(error))?;
        let key = Code { file: assembly.settings.clone(), ..code.clone() };
        Ok(self.add(key, code, role, false, Some(assembly)))
    }
}

impl Program for Compiled {
    fn run(&self, call: Call) -> Result<Returned, ScriptError> {
        let Pool { libraries, limits, idle } = &*self.pool;
        let flavour = if self.assembly.is_some() { Flavour::Mirth } else { Flavour::Standard };
        let (idle, is_shared) = (&idle[flavour as usize], !self.extends_built_in);
        let pooled = is_shared.then(|| idle.lock().pop()).flatten();
        let mut sandbox = pooled.map_or_else(|| Sandbox::new(libraries, *limits, flavour, is_shared), Ok)?;
        let (returned, is_clean) = sandbox.run(self, call);
        let mut idle = idle.lock();
        if is_shared && is_clean && idle.len() < KEPT_SANDBOXES {
            idle.push(sandbox);
        }
        match &self.assembly {
            Some(assembly) => returned.map_err(|error| assembly.locate(error)),
            None => returned,
        }
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.code.file, self.code.line)
    }
}
