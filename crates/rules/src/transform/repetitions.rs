//! Steps on the repetitions of a field.

use std::str::FromStr;

use heptad_hl7::Path;
use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::Draft;
use super::values::Set;
use super::{Cause, Edit};
use crate::Parsed;
use crate::compiler::Compiler;
use crate::matching::Match;
use crate::view::View;
use crate::written::OneOrMore;

/// A path that names a whole field.
#[derive(Debug, Clone, Copy)]
pub(super) struct Field(pub Path);

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<Path>().map_err(|error| error.to_string())? {
            path @ Path { repetition: None, component: None, .. } => Ok(Self(path)),
            path => Err(format!("expected a whole field, such as {}-{}", path.segment, path.field)),
        }
    }
}

impl Field {
    /// Keeps the repetitions for which `keep`, given each one's number and a view on it, is true.
    fn retain(self, draft: &mut Draft, keep: impl Fn(usize, View) -> bool) -> Result<(), Cause> {
        let (view, path) = (draft.view(), self.0);
        let Some((index, narrowed)) = view.locate(&path) else { return Ok(()) };
        if narrowed.repetition.is_some() {
            return Err(Cause::OwnLoop(path));
        }
        let repetitions =
            view.segment(index).field(path.field).parts().zip(view.each_repetition(index, path.field));
        let kept = (1..).zip(repetitions).filter(|(number, (_, view))| keep(*number, *view));
        let kept: Vec<_> = kept.map(|(_, (repetition, _))| repetition.raw()).collect();
        let raw = kept.join(&String::from_iter(draft.syntax.delimiters.repetition));
        Ok(draft.editor.set_raw_at(index, &path, &raw)?)
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct AddRepetition(Set);

impl Edit for AddRepetition {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let raw = self.0.raw(draft)?;
        let view = draft.view();
        let field = view.locate(&self.0.path).map(|(index, path)| view.segment(index).field(path.field));
        let present = field.filter(|field| !field.is_empty()).map_or(0, |field| field.parts().count());
        draft.write(&Path { repetition: Some(present + 1), ..self.0.path }, &raw)
    }

    fn targets(&self) -> Option<Vec<Path>> {
        self.0.targets()
    }

    fn compile(&mut self, compiler: &mut Compiler, in_loop: bool) {
        self.0.compile(compiler, in_loop);
        if self.0.path.repetition.is_some() {
            compiler.fault("the new repetition comes last, so its path has no [n]");
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FilterRepetitions {
    /// The field, such as PID-3.
    path: Parsed<Field>,
    /// What a repetition must pass to stay.
    keep: Match,
}

impl Edit for FilterRepetitions {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        self.path.retain(draft, |_, view| self.keep.holds(view))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![self.path.0.0])
    }

    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        compiler.at("keep", |compiler| self.keep.compile(compiler));
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct KeepFirstRepetition(OneOrMore<Parsed<Field>>);

impl Edit for KeepFirstRepetition {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        self.0.iter().try_for_each(|field| field.retain(draft, |number, _| number == 1))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(self.0.iter().map(|field| field.0.0).collect())
    }
}
