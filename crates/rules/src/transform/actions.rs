//! The keys of a step: one action, and what qualifies it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::building::{Build, Convert, Let};
use super::dates::Date;
use super::repetitions::{AddRepetition, FilterRepetitions, KeepFirstRepetition};
use super::reports::{Extract, Report};
use super::segments::{AddSegment, DeleteSegments, KeepSegments, Renumber, ReorderSegments};
use super::split::Split;
use super::text::{Ascii, Case, DropTrailingDelimiters, Pad, Replace, Trim, Truncate};
use super::values::{Clear, CopyField, Map, Set};
use super::whole::{Deidentify, Fhir};
use super::{Edit, Loop, Step, Steps};
use crate::matching::Match;
use crate::written::given;
use crate::{Parsed, Script};

#[derive(Debug, Clone)]
pub(super) enum Action {
    Edit(Box<AnyEdit>),
    Remake(Box<Remake>),
    Let(Let),
    Steps(Steps),
    /// `steps` is filled in by the compiler.
    Use {
        list: String,
        steps: Steps,
    },
}

/// An action that makes new messages from the whole of one.
#[derive(Debug, Clone)]
pub(super) enum Remake {
    Split(Split),
    Report(Report),
    Extract(Extract),
    Template(Build),
    Convert(Convert),
    Fhir(Fhir),
    Deidentify(Deidentify),
    Script(Script),
}

impl Remake {
    pub fn needs_hl7(&self) -> bool {
        !matches!(self, Self::Template(_) | Self::Convert(_) | Self::Script(_))
    }
}

/// Declares each edit once, for the enum, the keys and the JSON Schema.
macro_rules! edits {
    ($($(#[$doc:meta])* $key:ident: $edit:ident,)*) => {
        #[derive(Debug, Clone)]
        pub(super) enum AnyEdit {
            $($edit($edit),)*
        }

        impl AnyEdit {
            pub fn get(&self) -> &dyn Edit {
                match self { $(Self::$edit(edit) => edit,)* }
            }

            pub fn get_mut(&mut self) -> &mut dyn Edit {
                match self { $(Self::$edit(edit) => edit,)* }
            }
        }

        /// One action, perhaps with `name`, `for_each` and `when`.
        #[derive(Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub(super) struct StepKeys {
            /// What a parked copy calls this step.
            name: String,
            /// Runs the step on every occurrence of a segment (OBX) or repetition of a field (PID-3).
            #[serde(deserialize_with = "given")]
            for_each: Option<Parsed<Loop>>,
            /// Runs the step only if this holds.
            #[serde(deserialize_with = "given")]
            when: Option<Match>,
            $($(#[$doc])* #[serde(deserialize_with = "given")] $key: Option<$edit>,)*
            /// Makes one message for each group.
            #[serde(deserialize_with = "given")]
            split: Option<Split>,
            /// Lays a report out as one OBX a line, as repetitions or with \.br\, and wraps it.
            #[serde(deserialize_with = "given")]
            report: Option<Report>,
            /// Sends the documents that are embedded in the message, decoded.
            #[serde(deserialize_with = "given")]
            extract: Option<Extract>,
            /// Builds JSON, XML, CSV, text or HL7 from a template.
            #[serde(deserialize_with = "given")]
            template: Option<Build>,
            /// Turns HL7 into its XML encoding and back, or any message into JSON.
            #[serde(deserialize_with = "given")]
            convert: Option<Convert>,
            /// Turns HL7 into a FHIR R4 transaction Bundle. Write `fhir: {}`.
            #[serde(deserialize_with = "given")]
            fhir: Option<Fhir>,
            /// Puts invented people in place of the real ones.
            #[serde(deserialize_with = "given")]
            deidentify: Option<Deidentify>,
/// Runs JavaScript.
            #[serde(deserialize_with = "given")]
            script: Option<Script>,
            /// Sets variables, each from a template.
            #[serde(rename = "let", deserialize_with = "given")]
            variables: Option<Let>,
/// Runs several steps under one `when` or `for_each`.
            #[serde(deserialize_with = "given")]
            steps: Option<Steps>,
            /// Runs a list from `transforms`.
            #[serde(rename = "use", deserialize_with = "given")]
            list: Option<String>,
        }

        impl StepKeys {
            fn take_edits(&mut self) -> Vec<(&'static str, Option<Action>)> {
                vec![$((stringify!($key), self.$key.take().map(|edit| Action::Edit(Box::new(AnyEdit::$edit(edit))))),)*]
            }
        }
    };
}

edits! {
    /// Replaces the whole of a path.
    set: Set,
    /// Copies one path to another, with its components.
    copy: CopyField,
    /// Empties one or more paths.
    clear: Clear,
    /// Translates a value through a lookup table.
    map: Map,
    /// Replaces what a regular expression finds.
    replace: Replace,
    /// Removes the spaces around the values at one or more paths.
    trim: Trim,
    /// Changes letter case.
    case: Case,
    /// Fills a value up to a width.
    pad: Pad,
    /// Cuts a value down to a length.
    truncate: Truncate,
    /// Replaces accented and other letters by ASCII: in `all`, in segments of a name, or at paths.
    ascii: Ascii,
    /// Drops the separators that nothing follows: in `all` segments, or in those of a name.
    drop_trailing_delimiters: DropTrailingDelimiters,
/// Changes a time's format or zone.
    date: Date,
    /// Adds a segment.
    add_segment: AddSegment,
    /// Deletes segments, perhaps with those under them.
    delete_segments: DeleteSegments,
    /// Deletes all segments but MSH and these.
    keep_segments: KeepSegments,
    /// Puts these segments in this order, each with those under it.
    reorder_segments: ReorderSegments,
    /// Numbers the set ids of these segments from 1.
    renumber: Renumber,
    /// Adds a repetition to a field.
    add_repetition: AddRepetition,
    /// Keeps the repetitions of a field that pass a match.
    filter_repetitions: FilterRepetitions,
    /// Drops all but the first repetition of one or more fields.
    keep_first_repetition: KeepFirstRepetition,
}

impl TryFrom<StepKeys> for Step {
    type Error = String;

    fn try_from(mut keys: StepKeys) -> Result<Self, String> {
        let mut actions = keys.take_edits();
        let remakes = [
            ("split", keys.split.map(Remake::Split)),
            ("report", keys.report.map(Remake::Report)),
            ("extract", keys.extract.map(Remake::Extract)),
            ("template", keys.template.map(Remake::Template)),
            ("convert", keys.convert.map(Remake::Convert)),
            ("fhir", keys.fhir.map(Remake::Fhir)),
            ("deidentify", keys.deidentify.map(Remake::Deidentify)),
            ("script", keys.script.map(Remake::Script)),
        ];
        actions.extend(remakes.map(|(key, remake)| (key, remake.map(Box::new).map(Action::Remake))));
        actions.extend([
            ("let", keys.variables.map(Action::Let)),
            ("steps", keys.steps.map(Action::Steps)),
            ("use", keys.list.map(|list| Action::Use { list, steps: Steps::default() })),
        ]);
        let mut given = actions.into_iter().filter_map(|(key, action)| Some((key, action?)));
        let (key, action) =
            given.next().ok_or("a step needs an action, such as `set`, beside `when` or `for_each`")?;
        if let Some((other, _)) = given.next() {
            return Err(format!("`{key}` and `{other}` are two steps; start each with its own `-`"));
        }
        if keys.when.as_ref().is_some_and(Match::is_empty) {
            return Err("`when` has no condition".to_owned());
        }
        let for_each = keys.for_each.map(|each| each.0);
        Ok(Self { name: keys.name, key, for_each, when: keys.when.unwrap_or_default(), action })
    }
}
