//! One QuickJS runtime with its context. It has no loader, and nothing that reaches the system but [`crate::host`].

use std::collections::HashSet;
use std::fmt::Write;

use bytesize::ByteSize;
use heptad_rules::{Call, Code, Returned, Role, ScriptError};
use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::{Context, Ctx, FromJs, Function, Object, Runtime};

use crate::failure::describe;
use crate::session::Session;
use crate::{Compiled, Library, Limits, budget, host, mirth};

/// Well within the 2 MiB of a runtime thread.
const STACK_BYTES: usize = 768 << 10;
/// Garbage with cycles is collected once there is this much, or a quarter of the limit.
const GARBAGE_BYTES: usize = 4 << 20;

/// Each is a function that adds to one object, in this order.
const PRELUDE: [&str; 3] =
    [include_str!("../js/values.js"), include_str!("../js/messages.js"), include_str!("../js/globals.js")];
/// The last of the prelude, which makes globals of all that came before.
const REALM: &str = include_str!("../js/realm.js");
const NAMES: &str = include_str!("../js/names.js");

type Intrinsics = (
    intrinsic::Date,
    intrinsic::Eval,
    intrinsic::RegExpCompiler,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    Standard,
    /// With Mirth's library too.
    Mirth,
}

pub(crate) struct Sandbox {
    context: Context,
    limits: Limits,
    /// What it takes before any run.
    own_bytes: usize,
    /// The scripts that it has compiled.
    known: HashSet<usize>,
}

/// The code keeps its line numbers.
fn evaluate<'js, T: FromJs<'js>>(
    ctx: &Ctx<'js>,
    code: &Code,
    before: &str,
    after: &str,
) -> rquickjs::Result<T> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(code.file.clone()));
    ctx.eval_with_options(format!("{}{before}{}\n{after}", "\n".repeat(code.line - 1), code.text), options)
}

fn as_function<'js>(ctx: &Ctx<'js>, code: &Code, is_expression: bool) -> rquickjs::Result<Function<'js>> {
    match is_expression {
        true => evaluate(
            ctx,
            &Code { text: code.text.trim_end().trim_end_matches(';').to_owned(), ..code.clone() },
            "(() => !!(",
            "))",
        ),
        false => evaluate(ctx, code, "(() => {", "})"),
    }
}

fn own_code(text: &str) -> Code {
    Code { file: "<heptad>".to_owned(), line: 1, text: text.to_owned() }
}

impl Sandbox {
    /// For checking syntax.
    pub fn bare(limits: Limits) -> Result<Self, ScriptError> {
        let context = Runtime::new().and_then(|runtime| {
            runtime.set_max_stack_size(STACK_BYTES);
            runtime.set_interrupt_handler(Some(Box::new(budget::is_spent)));
            Context::custom::<Intrinsics>(&runtime)
        });
        let context = context.map_err(|error| ScriptError {
            file: "<heptad>".to_owned(),
            line: None,
            reason: error.to_string(),
        })?;
        Ok(Self { context, limits, own_bytes: 0, known: HashSet::new() })
    }

    pub fn new(
        libraries: &[Library],
        limits: Limits,
        flavour: Flavour,
        is_frozen: bool,
    ) -> Result<Self, ScriptError> {
        let mut sandbox = Self::bare(limits)?;
        sandbox.prepare(&own_code(""), |ctx| {
            let heptad = Object::new(ctx.clone())?;
            heptad.set("host", host::functions(ctx)?)?;
            let load = |part| evaluate::<Function>(ctx, &own_code(part), "'use strict';", "");
            PRELUDE.iter().try_for_each(|part| load(part)?.call((heptad.clone(),)))?;
            if flavour == Flavour::Mirth {
                let methods = Vec::from_iter(heptad_e4x::METHODS.split_whitespace());
                let library: Object = load(mirth::START)?.call((heptad.clone(), methods))?;
                mirth::LIBRARY.iter().try_for_each(|part| load(part)?.call((library.clone(),)))?;
            }
            load(REALM)?.call::<_, ()>((heptad.clone(),))?;
            for Library { code, names, extends_built_in } in libraries {
                // One closure reads and writes all of a library's variables, so starting it costs little.
                let mut opening =
                    "(($expose) => { $expose(($index, $sets, $value) => { switch ($index) {".to_owned();
                for (index, name) in names.iter().enumerate() {
                    let _ = write!(opening, "case {index}: return $sets ? ({name} = $value) : {name};");
                }
                let start: Function = evaluate(ctx, code, &(opening + "} });"), "})")?;
                heptad.get::<_, Function>("addLibrary")?.call::<_, ()>((
                    start,
                    names.clone(),
                    *extends_built_in,
                ))?;
            }
            heptad.get::<_, Function>("seal")?.call::<_, ()>((is_frozen,))?;
            ctx.store_userdata(heptad).map_err(|_| rquickjs::Error::Unknown).map(drop)
        })?;
        sandbox.measure();
        Ok(sandbox)
    }

    pub fn check(&self, code: &Code, is_expression: bool) -> Result<(), ScriptError> {
        self.prepare(code, |ctx| as_function(ctx, code, is_expression).map(drop))
    }

    /// Calls a function of the prelude.
    pub fn ask<T: for<'js> FromJs<'js>>(&self, function: &str, text: &str) -> Result<T, ScriptError> {
        self.prepare(&own_code(""), |ctx| own(ctx, function)?.call((text,)))
    }

    /// What a library declares at its top level. None of it runs.
    pub fn names_in(&self, code: &Code) -> Result<Vec<String>, ScriptError> {
        self.check(code, false)?;
        self.prepare(code, |ctx| {
            let scope: Function = evaluate(
                ctx,
                code,
                "(($outside) => { with ($outside) return (() => { return ($word) => eval($word);",
                "})(); })",
            )?;
            evaluate::<Function>(ctx, &own_code(NAMES), "", "")?.call((code.text.as_str(), scope))
        })
    }

    /// For work in which no script runs, unless its braces break out of their wrapper.
    fn prepare<T>(
        &self,
        code: &Code,
        work: impl FnOnce(&Ctx) -> rquickjs::Result<T>,
    ) -> Result<T, ScriptError> {
        let limit = self.limits.time.max(std::time::Duration::from_secs(10));
        budget::within(limit, || {
            self.context.with(|ctx| work(&ctx).map_err(|error| describe(&ctx, &error, &[code])))
        })
        .0
    }

    fn measure(&mut self) {
        let runtime = self.context.runtime();
        self.own_bytes = runtime.memory_usage().malloc_size.try_into().unwrap_or_default();
        runtime.set_memory_limit(self.own_bytes.saturating_add(self.limits.memory_bytes));
    }

    /// Also says whether the sandbox is fit for another run.
    pub fn run(&mut self, script: &Compiled, call: Call) -> (Result<Returned, ScriptError>, bool) {
        let Compiled { id, code, role, is_expression, pool, assembly, .. } = script;
        if self.known.insert(*id) {
            if let Err(fault) = self.prepare(code, |ctx| match assembly {
                Some(assembly) => {
                    let make_scope: Function = evaluate(ctx, code, "", "")?;
                    own(ctx, "addConnector")?.call::<_, ()>((*id, &*assembly.settings, make_scope))
                }
                None => own(ctx, "addScript")?.call((*id, as_function(ctx, code, *is_expression)?)),
            }) {
                return (Err(fault), false);
            }
            self.measure();
        }
        let Limits { time, memory_bytes } = self.limits;
        self.context.runtime().set_gc_threshold(self.own_bytes + GARBAGE_BYTES.min(memory_bytes / 4));
        let (run, format) = (call.run.clone(), call.content.as_ref().map(|content| content.format().name()));
        let role_name = match role {
            Role::Match => "match",
            Role::Transform => "transform",
            Role::Link => "link",
            Role::Timer => "timer",
        };
        let work = |ctx: Ctx| {
            let finish = || {
                own(&ctx, "start")?.call::<_, ()>((*id, role_name, format))?;
                while ctx.drain_jobs().is_err() && !budget::is_spent() {}
                own(&ctx, "finish")?.call::<_, bool>(())
            };
            let result = finish().map_err(|error| {
                describe(
                    &ctx,
                    &error,
                    &Vec::from_iter(
                        std::iter::once(code).chain(pool.libraries.iter().map(|library| &library.code)),
                    ),
                )
            });
            // A script that failed may have left jobs, which must not run in the next one.
            let is_clean = ctx.drain_jobs().is_ok()
                && own(&ctx, "clean").and_then(|clean| clean.call(())).unwrap_or(false);
            (result, is_clean)
        };
        let (((result, is_clean), session), is_spent) =
            budget::within(time, || Session::new(call, memory_bytes).during(|| self.context.with(work)));

        let reason = result.as_ref().err().map_or("", |error| &error.reason);
        let overrun = match reason {
            _ if is_spent => format!("it ran for longer than `scripts.timeout` ({time:?})"),
            _ if session.is_full() || reason.contains("out of memory") => {
                format!("it needed more memory than `scripts.memory` ({})", ByteSize(memory_bytes as u64))
            }
            _ if reason.contains("Maximum call stack size") || reason.contains("stack overflow") => {
                "its recursion is too deep for the stack".to_owned()
            }
            _ => {
                return (
                    result.map(|holds| {
                        if *role == Role::Match {
                            Returned::Holds(holds)
                        } else {
                            Returned::Messages(session.sent)
                        }
                    }),
                    is_clean,
                );
            }
        };
        run.note_unrepeatable();
        let place = result.err().unwrap_or(ScriptError {
            file: code.file.clone(),
            line: None,
            reason: String::new(),
        });
        (Err(ScriptError { reason: overrun, ..place }), false)
    }
}

/// A function of the prelude, which no script can reach.
fn own<'js>(ctx: &Ctx<'js>, name: &str) -> rquickjs::Result<Function<'js>> {
    ctx.userdata::<Object>().ok_or(rquickjs::Error::Unknown)?.get(name)
}
