//! Steps that put a value in a place: `set`, `copy`, `clear` and `map`.

use std::sync::Arc;

use heptad_hl7::Path;
use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::{Draft, is_blank_or_null};
use super::template::Template;
use super::{Cause, Edit};
use crate::compiler::Compiler;
use crate::lookup::Table;
use crate::view::as_one_value;
use crate::written::{OneOrMore, Text, given};
use crate::{Named, Parsed, Paths, traps};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "SetKeys")]
#[schemars(with = "SetKeys")]
pub(super) struct Set {
    pub path: Path,
    content: Content,
}

#[derive(Debug, Clone)]
enum Content {
    Value(Template),
    Template(Template),
    Components(Vec<Template>),
    Hl7(Template),
}

/// A path with one of `value`, `template`, `components` and `hl7`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SetKeys {
    /// Where to write, such as PID-5.1.
    path: Parsed<Path>,
    /// Text, written as it is.
    #[serde(default, deserialize_with = "given")]
    value: Option<Text>,
    /// Text with paths in braces, such as "{PID-5.1}, {PID-5.2}".
    template: Option<Parsed<Template>>,
    /// A template for each component.
    components: Option<OneOrMore<Parsed<Template>>>,
    /// A template in which ^~&\ are HL7's delimiters, such as '{PID-3.1}^^^NORTH&2.999.1&ISO'.
    hl7: Option<Parsed<Template>>,
}

impl TryFrom<SetKeys> for Set {
    type Error = &'static str;

    fn try_from(keys: SetKeys) -> Result<Self, Self::Error> {
        let content = match (keys.value, keys.template, keys.components, keys.hl7) {
            (Some(value), None, None, None) if names_a_path(&value) => {
                return Err("`value` is written as it is; use `template` to fill in paths");
            }
            (Some(value), None, None, None) => Content::Value(Template::literal(&value)),
            (None, Some(template), None, None) => Content::Template(template.0),
            (None, None, Some(_), None) if keys.path.component.is_some() => {
                return Err("`components` needs a field's path");
            }
            (None, None, Some(list), None) => {
                Content::Components(list.0.into_iter().map(|template| template.0).collect())
            }
            (None, None, None, Some(template)) => Content::Hl7(template.0),
            _ => return Err("give one of `value`, `template`, `components` and `hl7`"),
        };
        Ok(Self { path: *keys.path, content })
    }
}

fn names_a_path(text: &str) -> bool {
    text.split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
        .any(|(inside, _)| inside.parse::<Path>().is_ok())
}

impl Set {
    pub fn raw(&self, draft: &Draft) -> Result<String, Cause> {
        let components = match &self.content {
            Content::Value(template) | Content::Template(template) => return template.value(draft),
            Content::Hl7(template) => return template.hl7(draft),
            Content::Components(components) => components,
        };
        let values: Vec<_> = components.iter().map(|part| part.value(draft)).collect::<Result<_, _>>()?;
        let separator = draft.syntax.delimiters.component;
        Ok(values.join(&separator.to_string()).trim_end_matches(separator).to_owned())
    }
}

impl Edit for Set {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        draft.write(&self.path, &self.raw(draft)?)
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![self.path])
    }

    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        let in_template = |template: &Template, path: Path| {
            template.texts().find_map(|text| traps::in_written(text, &path))
        };
        let (key, trap) = match &self.content {
            Content::Value(value) => {
                ("value", traps::in_literal(value.opening()).or(in_template(value, self.path)))
            }
            Content::Template(template) => ("template", in_template(template, self.path)),
            Content::Components(all) => {
                let in_component =
                    |(number, template)| in_template(template, Path { component: Some(number), ..self.path });
                ("components", (1..).zip(all).find_map(in_component))
            }
            Content::Hl7(template) => {
                let Path { repetition, component, subcomponent, .. } = self.path;
                let reach =
                    [(Some(1), '|'), (repetition.or(component), '~'), (component, '^'), (subcomponent, '&')];
                let spills = |(level, separator): &(Option<usize>, char)| {
                    level.is_some() && template.texts().any(|text| text.contains(*separator))
                };
                if let Some((_, separator)) = reach.into_iter().find(spills) {
                    compiler.fault(format!("`{separator}` would reach beyond {}", self.path));
                }
                return;
            }
        };
        compiler.at(key, |compiler| compiler.warn_of(trap));
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CopyField {
    /// The path to read.
    pub from: Parsed<Path>,
    /// The path to write.
    pub to: Parsed<Path>,
}

impl Edit for CopyField {
    /// Copies as much structure as the target can hold.
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let view = draft.view();
        let narrowed = |path: &Path| view.locate(path).map_or(*path, |(_, path)| path);
        let (from, to, delimiters) = (narrowed(&self.from), narrowed(&self.to), draft.syntax.delimiters);
        let raw = match (view.part(&from), from.component.is_some(), to.component.is_some()) {
            (None, ..) => String::new(),
            (Some(part), ..) if from.is_delimiters() => delimiters.escape(part.raw())?.into(),
            (Some(part), false, false) if from.repetition.is_none() && to.repetition.is_some() => {
                part.part(1).raw().into()
            }
            (Some(part), false, false) => part.raw().into(),
            (Some(part), true, false) if view.value(&from).is_some_and(|value| value.raw() == part.raw()) => {
                as_one_value(part, &delimiters)?
            }
            (Some(part), true, false) => {
                let subcomponents: Vec<_> = part.parts().map(|part| part.raw()).collect();
                subcomponents.join(&delimiters.component.to_string())
            }
            (Some(part), true, true) if to.subcomponent.is_none() => part.raw().into(),
            (Some(part), _, true) => as_one_value(view.value(&from).unwrap_or(part), &delimiters)?,
        };
        draft.write(&to, &raw)
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![*self.to])
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Clear(PathList);

/// Paths and ranges of them.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(from = "OneOrMore<Parsed<Paths>>")]
#[schemars(with = "OneOrMore<Parsed<Paths>>")]
pub(super) struct PathList(pub Vec<Path>);

impl From<OneOrMore<Parsed<Paths>>> for PathList {
    fn from(typed: OneOrMore<Parsed<Paths>>) -> Self {
        Self(typed.0.into_iter().flat_map(|paths| paths.0.0).collect())
    }
}

impl Edit for Clear {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        self.0.0.iter().try_for_each(|path| draft.write(path, ""))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(self.0.0.clone())
    }

    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        let repetition = self.0.0.iter().find(|path| path.repetition.is_some() && path.component.is_none());
        compiler.warn_of(repetition.map(|path| {
            format!("clearing {path} leaves its `~` if others follow; `filter_repetitions` drops repetitions")
        }));
    }
}

/// It has `lookup` or `values`, and `missing` or `default`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Map {
    /// The value to translate.
    path: Parsed<Path>,
    /// The name of a table under `lookups`.
    lookup: Option<String>,
    /// A table written in place.
    values: Option<Named<Text>>,
    /// Where the result goes. Default: in the value's place.
    to: Option<Parsed<Path>>,
    /// What becomes of a value that is no key of the table.
    missing: Option<Missing>,
    /// The result for a value that is no key of the table.
    #[serde(default, deserialize_with = "given")]
    default: Option<Text>,
    /// Whether ^~&\ in a result are HL7's delimiters. It then replaces the whole of the path.
    #[serde(default)]
    hl7: bool,
    #[serde(skip)]
    table: Arc<Table>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Missing {
    /// Change nothing.
    Keep,
    Clear,
    /// Park the copy.
    Fail,
}

impl Edit for Map {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        let key = draft.view().value(&self.path).map(|value| value.decoded()).unwrap_or_default();
        let result = match (self.table.get(&key), &self.default, self.missing) {
            (Some(value), ..) => value,
            _ if is_blank_or_null(&key) => return Ok(()),
            (None, Some(default), _) => default,
            (None, None, Some(Missing::Keep)) => return Ok(()),
            (None, None, Some(Missing::Clear)) => "",
            (None, None, _) => {
                let lookup = self.lookup.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default();
                return Err(Cause::NotInTable(*self.path, format!("{lookup}: '{key:.100}'").into()));
            }
        };
        match self.to {
            _ if self.hl7 => {
                draft.write(&self.to.unwrap_or(self.path), &Template::literal(result).hl7(draft)?)
            }
            Some(to) => draft.write_text(&to, result),
            None if result == key || draft.view().locate(&self.path).is_none() => Ok(()),
            None => draft.write_text(&draft.first_place(&self.path), result),
        }
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![*self.to.unwrap_or(self.path)])
    }

    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        match (&self.lookup, &self.values) {
            (Some(name), None) => self.table = compiler.at("lookup", |compiler| compiler.table(name)),
            (None, Some(values)) => self.table = Arc::new(Table::inline(values)),
            _ => compiler.fault("give one of `lookup` and `values`"),
        }
        let target = *self.to.unwrap_or(self.path);
        let results =
            self.table.entries().map(|(_, value)| value).chain(self.default.as_deref().map(String::as_str));
        let in_result = |result| traps::in_written(result, &target).map(|_| result);
        compiler.warn_of(results.filter(|_| !self.hl7).filter_map(in_result).min().map(|result| {
            format!(
                "the result `{result}` is sent as text, escaped; add `hl7: true` if its `^~&\\` are HL7's"
            )
        }));
        compiler.warn_of(self.table.trap_in_keys(&self.path));
        if self.table.keys_only {
            compiler.fault("this lookup has only keys; name its column of values with `value`");
        }
        if self.missing.is_some() == self.default.is_some() {
            compiler.fault(
                "say what a missing key gives: either `missing: keep`, `clear` or `fail`, or a `default`",
            );
        }
    }
}
