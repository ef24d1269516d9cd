//! Steps that change a destination's copy of a message.

mod actions;
mod building;
mod dates;
mod draft;
mod editable;
mod failure;
mod repetitions;
mod reports;
mod segments;
mod split;
mod template;
mod text;
mod values;
mod whole;

use std::str::FromStr;

use heptad_hl7::{Charset, Message, Path, PathError, SegmentPath};
use schemars::JsonSchema;
use serde::Deserialize;

use self::actions::{Action, Remake, StepKeys};
pub(crate) use self::dates::Format as TimeFormat;
pub use self::dates::convert_time;
use self::draft::Draft;
pub use self::editable::{Editable, Place, SegmentId};
pub(crate) use self::failure::Cause;
pub use self::failure::Failure;
pub use self::reports::embedded_documents;
use self::reports::{Extract, Report};
pub use self::template::LinkTemplate;
use crate::compiler::Compiler;
use crate::matching::Match;
use crate::outline::Outline;
use crate::view::{Focus, View};
use crate::{Content, Role, Run, Script};

/// Segments that come several to a message so often that a step on only the first is probably a slip.
const OFTEN_REPEATED: [&str; 7] = ["OBX", "NTE", "NK1", "IN1", "DG1", "AL1", "FT1"];

/// Each change to a repetition rewrites its segment, so the time grows with the square of their number.
const MAX_REPETITIONS: usize = 5_000;

/// Steps, which run in order.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Steps(#[schemars(with = "Option<crate::OneOrMore<Step>>")] Vec<Step>);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "StepKeys")]
#[schemars(with = "StepKeys")]
struct Step {
    /// The user's name for it, or else its place and action.
    name: String,
    /// The key that names the action.
    #[serde(skip)]
    key: &'static str,
    for_each: Option<Loop>,
    when: Match,
    action: Action,
}

/// An action that changes a message in place.
trait Edit {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause>;

    /// The fields that it writes, or `None` if it works on whole segments.
    fn targets(&self) -> Option<Vec<Path>>;

    fn compile(&mut self, _compiler: &mut Compiler, _in_loop: bool) {}
}

/// What `for_each` goes over.
#[derive(Debug, Clone, Copy)]
enum Loop {
    Segments(SegmentPath),
    Repetitions(Path),
}

impl Steps {
    /// The script is compiled already.
    pub(crate) fn of_script(script: Script) -> Self {
        let action = Action::Remake(Box::new(Remake::Script(script)));
        Self(vec![Step {
            name: "script".to_owned(),
            key: "script",
            for_each: None,
            when: Match::default(),
            action,
        }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn compile(&mut self, compiler: &mut Compiler, in_loop: bool) {
        for (index, step) in self.0.iter_mut().enumerate() {
            if step.name.is_empty() {
                let list = compiler.open_list().map(|list| format!(" of `{list}`")).unwrap_or_default();
                step.name = format!("step {}{list} ({})", index + 1, step.key);
            } else {
                step.name = format!("step `{}`", step.name);
            }
            compiler.at(index, |compiler| step.compile(compiler, in_loop));
        }
    }

    pub(crate) fn may_change(&self, path: &Path) -> bool {
        let is_same_field = |target: &Path| (target.segment, target.field) == (path.segment, path.field);
        self.0.iter().any(|step| match &step.action {
            Action::Steps(steps) | Action::Use { steps, .. } => steps.may_change(path),
            Action::Remake(_) => true,
            Action::Let(_) => false,
            Action::Edit(edit) => {
                edit.get().targets().map_or(path.segment != "MSH", |all| all.iter().any(is_same_field))
            }
        })
    }

    pub(crate) fn is_opaque(&self) -> bool {
        self.0.iter().any(|step| match &step.action {
            Action::Steps(steps) | Action::Use { steps, .. } => steps.is_opaque(),
            Action::Remake(remake) => {
                !matches!(**remake, Remake::Split(_) | Remake::Report(_) | Remake::Deidentify(_))
            }
            Action::Edit(_) | Action::Let(_) => false,
        })
    }

    /// The message after all the steps, or its parts. `\Xhh\` escapes are in `charset`.
    pub(crate) fn run(&self, content: Content, charset: Charset, run: &Run) -> Result<Vec<Content>, Failure> {
        self.0.iter().try_fold(vec![content], |parts, step| {
            let (mut after, mut bytes) = (Vec::new(), 0);
            for part in parts {
                let made = step.run(part, charset, run);
                run.check().map_err(|cause| step.failure(cause))?;
                let made = made?;
                bytes += made.iter().map(|made| made.bytes().len()).sum::<usize>();
                after.extend(made);
                split::within_limits(after.len(), bytes).map_err(|cause| step.failure(cause))?;
            }
            Ok(after)
        })
    }
}

impl Step {
    fn compile(&mut self, compiler: &mut Compiler, in_loop: bool) {
        let in_loop = in_loop || self.for_each.is_some();
        compiler.at("when", |compiler| self.when.compile(compiler));
        compiler.at(self.key, |compiler| match &mut self.action {
            Action::Steps(steps) => steps.compile(compiler, in_loop),
            Action::Use { list, steps } => *steps = compiler.list(list, in_loop),
            Action::Remake(_) if in_loop => {
                compiler.fault(format!("`{}` cannot stand under `for_each`", self.key))
            }
            Action::Remake(remake) => match &mut **remake {
                Remake::Script(script) => compiler.script(script, Role::Transform),
                Remake::Report(Report { only, .. }) | Remake::Extract(Extract { only, .. }) => {
                    compiler.at("where", |compiler| only.compile(compiler))
                }
                Remake::Fhir(fhir) => fhir.settings = compiler.fhir.clone(),
                Remake::Split(_) | Remake::Template(_) | Remake::Convert(_) | Remake::Deidentify(_) => {}
            },
            Action::Let(_) => {}
            Action::Edit(edit) => {
                edit.get_mut().compile(compiler, in_loop);
                for target in edit.get().targets().unwrap_or_default() {
                    check_target(&target, compiler, in_loop);
                }
            }
        });
    }

    fn run(&self, content: Content, charset: Charset, run: &Run) -> Result<Vec<Content>, Failure> {
        let in_place = self.for_each.is_some() || matches!(self.action, Action::Edit(_));
        let needs_hl7 = in_place || matches!(&self.action, Action::Remake(remake) if remake.needs_hl7());
        let content = if needs_hl7 { content.into_hl7() } else { content };
        if let Content::Other(document) = &content {
            run.read_from(document);
        }
        // A script parses the message for itself.
        if let Action::Remake(remake) = &self.action
            && let Remake::Script(script) = &**remake
            && self.when.is_empty()
        {
            return script.transform(Some(content), charset, run).map_err(|cause| self.failure(cause));
        }
        let message =
            Message::parse_in(content.hl7_or_blank(), charset).map_err(|error| self.failure(error.into()))?;
        let outline = Outline::new(&message);
        let view = View::new(&outline, run);
        if in_place && matches!(content, Content::Hl7(_)) {
            let mut draft = Draft::new(&outline, Some(run));
            self.edit(&mut draft)?;
            return Ok(vec![Content::Hl7(draft.finish().map_err(|cause| self.failure(cause))?)]);
        }
        let holds = self.when.holds(view);
        run.check().map_err(|cause| self.failure(cause))?;
        let made = match &self.action {
            _ if !holds => Ok(vec![content]),
            _ if needs_hl7 && matches!(content, Content::Other(_)) => {
                Err(Cause::NotHl7(content.format().name()))
            }
            Action::Steps(steps) | Action::Use { steps, .. } => return steps.run(content, charset, run),
            Action::Let(variables) => {
                variables.set(view);
                Ok(vec![content])
            }
            Action::Remake(remake) => match &**remake {
                Remake::Split(split) => {
                    split.parts(&message, &outline).map(|parts| parts.into_iter().map(Content::Hl7).collect())
                }
                Remake::Report(report) => report.lay_out(view).map(|text| vec![Content::Hl7(text)]),
                Remake::Extract(extract) => extract.documents(view),
                Remake::Template(template) => template.build(view).map(|made| vec![made]),
                Remake::Convert(convert) => convert.apply(&content, &message).map(|made| vec![made]),
                Remake::Fhir(fhir) => fhir.apply(&message).map(|made| vec![made]),
                Remake::Deidentify(step) => Ok(vec![step.apply(&message)]),
                Remake::Script(script) => script.transform(Some(content), charset, run),
            },
            Action::Edit(_) => unreachable!("an edit is made in place"),
        };
        made.map_err(|cause| self.failure(cause))
    }

    fn edit(&self, draft: &mut Draft) -> Result<(), Failure> {
        let outer = draft.focus;
        let foci = self.for_each.map_or(Ok(vec![outer]), |each| each.foci(draft.view()));
        for focus in foci.map_err(|cause| self.failure(cause))? {
            draft.focus = focus;
            match &self.action {
                _ if !self.when.holds(draft.view()) => {}
                Action::Edit(edit) => edit.get().apply(draft).map_err(|cause| self.failure(cause))?,
                Action::Steps(steps) | Action::Use { steps, .. } => {
                    steps.0.iter().try_for_each(|step| step.edit(draft))?;
                }
                Action::Let(variables) => variables.set(draft.view()),
                Action::Remake(_) => unreachable!("it does not compile under `for_each`"),
            }
        }
        draft.focus = outer;
        Ok(())
    }

    fn failure(&self, cause: Cause) -> Failure {
        Failure::new(&self.name, cause)
    }
}

fn check_target(target: &Path, compiler: &mut Compiler, in_loop: bool) {
    let segment = target.segment;
    if target.is_delimiters() {
        compiler.fault("MSH-1 and MSH-2 are changed by the destination's `delimiters`");
    } else if !in_loop && target.occurrence.is_none() && OFTEN_REPEATED.contains(&segment.as_str()) {
        compiler.warn(format!(
            "this changes only the first {segment}; add `for_each: {segment}`, or write {segment}[1] if that is meant"
        ));
    }
}

impl Loop {
    fn foci(self, view: View) -> Result<Vec<Option<Focus>>, Cause> {
        let path = match self {
            Self::Segments(path) => {
                return Ok(view.each_segment(path.name, path.occurrence).map(Some).collect());
            }
            Self::Repetitions(path) => path,
        };
        let mut foci = Vec::new();
        for Focus { segment, .. } in view.each_segment(path.segment, path.occurrence) {
            let field = view.segment(segment).field(path.field);
            if field.parts().nth(MAX_REPETITIONS).is_some() {
                return Err(Cause::TooManyRepetitions { path, limit: MAX_REPETITIONS });
            }
            if !field.is_empty() {
                foci.extend(view.each_repetition(segment, path.field).map(|view| view.focus));
            }
        }
        Ok(foci)
    }
}

impl FromStr for Loop {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('-') {
            text.parse().map(|repetitions::Field(path)| Self::Repetitions(path))
        } else {
            text.parse().map(Self::Segments).map_err(|error: PathError| error.to_string())
        }
    }
}
