//! Binds the names in the rules, and collects what is wrong with them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::sync::Arc;

use heptad_hl7::Path;

use crate::lookup::Table;
use crate::script::Inline;
use crate::{
    Bin, Code, Destination, Engine, Lookup, Lookups, Named, RefusalRule, Role, Script, ScriptSource, Stage,
    Steps, unknown_name,
};

/// Bounds what lists that use lists can expand to.
const MAX_USES: usize = 100_000;

/// The sections of the configuration that make up the rules.
#[derive(Debug, Clone, Copy)]
pub struct Definitions<'a> {
    pub lookups: &'a Named<Lookup>,
    pub transforms: &'a Named<Steps>,
    pub bins: &'a Named<Bin>,
    pub destinations: &'a Named<Destination>,
}

/// Given the keys of a script that stands in the configuration, and its code: the file, and the code's first line.
type Locate<'a> = &'a dyn Fn(&[String], &str) -> (String, usize);
type ReadFile<'a> = &'a mut dyn FnMut(&str) -> std::io::Result<Vec<u8>>;

/// What runs scripts, and the scripts and steps that stand outside the [`Definitions`], by source or link.
#[derive(Default)]
pub struct Scripting<'a> {
    pub engine: Option<(&'a dyn Engine, Locate<'a>)>,
    pub sources: Vec<(&'a str, &'a Steps)>,
    pub links: Vec<(&'a str, &'a ScriptSource)>,
    pub timers: Vec<(&'a str, &'a ScriptSource)>,
    pub refusals: Vec<(&'a str, &'a [RefusalRule])>,
    pub stages: Vec<(Stage, &'a str, StageSteps<'a>)>,
    /// For the step and the function `fhir`.
    pub fhir: Arc<heptad_fhir::Settings>,
}

#[derive(Debug, Clone, Copy)]
pub enum StageSteps<'a> {
    Transform(&'a Steps),
    Script(&'a ScriptSource),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Fault,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// The keys that lead to it from the top of the file. A list item's key is its index from 0.
    pub keys: Vec<String>,
    /// The line itself, for a fault within a script that stands there.
    pub line: Option<usize>,
    pub severity: Severity,
    pub cause: String,
}

pub(crate) struct Compiler<'a> {
    transforms: &'a Named<Steps>,
    engine: Option<(&'a dyn Engine, Locate<'a>)>,
    read: ReadFile<'a>,
    tables: Lookups,
    pub fhir: Arc<heptad_fhir::Settings>,
    slots: HashMap<Path, usize>,
    /// Where in the file the compiler is.
    keys: Vec<String>,
    /// The named lists that it is inside, outermost first.
    open_lists: Vec<String>,
    used_lists: BTreeSet<String>,
    uses: usize,
    findings: BTreeSet<Finding>,
}

impl<'a> Compiler<'a> {
    pub fn new(definitions: Definitions<'a>, scripting: &Scripting<'a>, read: ReadFile<'a>) -> Self {
        let mut compiler = Self {
            transforms: definitions.transforms,
            engine: scripting.engine,
            read,
            tables: Lookups::default(),
            fhir: scripting.fhir.clone(),
            slots: HashMap::new(),
            keys: Vec::new(),
            open_lists: Vec::new(),
            used_lists: BTreeSet::new(),
            uses: 0,
            findings: BTreeSet::new(),
        };
        let mut tables = BTreeMap::new();
        for (name, lookup) in definitions.lookups.iter() {
            let table = lookup.load(compiler.read).unwrap_or_else(|cause| {
                compiler.at("lookups", |compiler| compiler.at(name, |compiler| compiler.fault(cause)));
                Table::default()
            });
            tables.insert(name.to_owned(), Arc::new(table));
        }
        Self { tables: Lookups(Arc::new(tables)), ..compiler }
    }

    pub fn script(&mut self, script: &mut Script, role: Role) {
        script.fhir = self.fhir.clone();
        let Some((engine, locate)) = self.engine else { return self.fault("scripts cannot run here") };
        let code = match &script.source {
            ScriptSource::Code(Inline::Mirth(_)) if role == Role::Match => {
                return self.fault("a `mirth` script is a step; its `filter` does what a match does");
            }
            ScriptSource::Code(Inline::Mirth(mirth)) => {
                let connector = mirth.load(self.read);
                return match connector
                    .and_then(|it| engine.compile_mirth(&it, role).map_err(|error| error.to_string()))
                {
                    Ok(program) => script.compiled = Some((program, self.tables.clone())),
                    Err(cause) => self.fault(cause),
                };
            }
            ScriptSource::Code(Inline::JavaScript(text)) => {
                let (file, line) = locate(&self.keys, text);
                Code { file, line, text: text.clone() }
            }
            ScriptSource::File(file) => match Code::read(file, self.read) {
                Ok(code) => code,
                Err(cause) => return self.fault(cause),
            },
        };
        match engine.compile(code, role) {
            Ok(program) => script.compiled = Some((program, self.tables.clone())),
            Err(error) if matches!(script.source, ScriptSource::File(_)) => self.fault(error.to_string()),
            Err(error) => {
                self.findings.insert(Finding {
                    keys: self.keys.clone(),
                    line: error.line,
                    severity: Severity::Fault,
                    cause: error.reason,
                });
            }
        }
    }

    pub fn refusals(&mut self, source: &str, rules: &[RefusalRule]) -> Vec<RefusalRule> {
        let mut rules = rules.to_vec();
        for (index, rule) in rules.iter_mut().enumerate() {
            self.under(&["sources", source, "refuse", &index.to_string()], |compiler| rule.compile(compiler));
        }
        rules
    }

    pub fn stage(&mut self, stage: Stage, name: &str, steps: StageSteps) -> Steps {
        let (section, key) = match stage {
            Stage::Ack => ("sources", "acknowledge"),
            Stage::Reply => ("sources", "reply"),
            Stage::Answer => ("links", "answer"),
        };
        match steps {
            StageSteps::Transform(steps) => {
                let mut steps = steps.clone();
                self.under(&[section, name, key, "transform"], |compiler| steps.compile(compiler, false));
                steps
            }
            StageSteps::Script(source) => {
                let mut script = Script::from(source.clone());
                self.under(&[section, name, key, "script"], |compiler| {
                    compiler.script(&mut script, Role::Transform)
                });
                Steps::of_script(script)
            }
        }
    }

    pub fn under(&mut self, keys: &[&str], inside: impl FnOnce(&mut Self)) {
        self.keys = keys.iter().map(|&key| key.to_owned()).collect();
        inside(self);
    }

    pub fn section<T: Clone>(
        &mut self,
        key: &str,
        items: &Named<T>,
        compile: fn(&mut T, &str, &mut Self),
    ) -> Vec<T> {
        let compiled = items.iter().map(|(name, item)| {
            let mut item = item.clone();
            self.keys = vec![key.to_owned(), name.to_owned()];
            compile(&mut item, name, self);
            item
        });
        compiled.collect()
    }

    /// The number of slots, and the findings.
    pub fn finish(mut self) -> (usize, Vec<Finding>) {
        for name in self.transforms.names() {
            if !self.used_lists.contains(name) {
                self.list(name, false);
            }
        }
        (self.slots.len(), self.findings.into_iter().collect())
    }

    pub fn at<T>(&mut self, key: impl Display, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.keys.push(key.to_string());
        let result = inside(self);
        self.keys.pop();
        result
    }

    pub fn fault(&mut self, cause: impl Into<String>) {
        self.findings.insert(Finding {
            keys: self.keys.clone(),
            line: None,
            severity: Severity::Fault,
            cause: cause.into(),
        });
    }

    pub fn warn(&mut self, cause: impl Into<String>) {
        self.findings.insert(Finding {
            keys: self.keys.clone(),
            line: None,
            severity: Severity::Warning,
            cause: cause.into(),
        });
    }

    /// Warns of the first of the traps, if any was found.
    pub fn warn_of(&mut self, traps: impl IntoIterator<Item = String>) {
        traps.into_iter().take(1).for_each(|cause| self.warn(cause));
    }

    /// Where a message's values at `path` are kept, so that they are read once for all the tests.
    pub fn slot(&mut self, path: Path) -> usize {
        let next = self.slots.len();
        *self.slots.entry(path).or_insert(next)
    }

    pub fn table(&mut self, name: &str) -> Arc<Table> {
        self.tables.0.get(name).cloned().unwrap_or_else(|| {
            self.fault(unknown_name(
                "lookup",
                name,
                &Vec::from_iter(self.tables.0.keys().map(String::as_str)),
            ));
            Arc::default()
        })
    }

    /// The name of the list under `transforms` that is being compiled, if one is.
    pub fn open_list(&self) -> Option<&str> {
        self.open_lists.last().map(String::as_str)
    }

    /// A named list of steps, compiled for the place that uses it.
    pub fn list(&mut self, name: &str, in_loop: bool) -> Steps {
        self.uses += 1;
        match self.transforms.get(name) {
            None => self.fault(unknown_name("transform", name, &self.transforms.names())),
            Some(_) if self.open_lists.iter().any(|open| open == name) => {
                self.fault(format!("`{name}` uses itself: {} → {name}", self.open_lists.join(" → ")));
            }
            Some(_) if self.uses > MAX_USES => {
                self.fault(format!("lists are used more than {MAX_USES} times"))
            }
            Some(steps) => {
                let mut steps = steps.clone();
                let user = std::mem::replace(&mut self.keys, vec!["transforms".to_owned(), name.to_owned()]);
                self.used_lists.insert(name.to_owned());
                self.open_lists.push(name.to_owned());
                steps.compile(self, in_loop);
                self.open_lists.pop();
                self.keys = user;
                return steps;
            }
        }
        Steps::default()
    }
}
