//! The `match` language, which `when` and `where` share.

mod check;
mod explain;
mod loose;
mod ranges;
mod syntax;

use std::cell::OnceCell;

use heptad_hl7::{Path, SegmentName};

use self::check::{Check, Seen};
pub use self::explain::{MatchResult, Reason};
use crate::compiler::Compiler;
use crate::reading::Reading;
use crate::view::View;
use crate::written::OneOrMore;
use crate::{Place, Returned, Role, Script};

/// Clauses that must all hold, each with its key as typed.
#[derive(Debug, Clone, Default)]
pub(crate) struct Match(Vec<(String, Clause)>);

#[derive(Debug, Clone)]
enum Clause {
    Path {
        path: Path,
        slot: usize,
        check: Check,
    },
    /// Of anything but one HL7 path.
    Other(Reading, Check),
    Script(Script),
    Any(OneOrMore<Match>),
    All(OneOrMore<Match>),
    Not(Match),
    Same(OneOrMore<Same>),
}

/// Clauses that one occurrence of a segment must pass together.
#[derive(Debug, Clone, serde::Deserialize)]
#[serde(try_from = "Match")]
struct Same {
    segment: SegmentName,
    /// With the field, where one repetition of it must pass them together.
    groups: Vec<(Option<usize>, Match)>,
}

/// One message's values by slot, each read when a test first asks.
pub(crate) struct Cache<'v>(Vec<OnceCell<Vec<Seen<'v>>>>);

impl Cache<'_> {
    pub fn new(slots: usize) -> Self {
        Self(std::iter::repeat_with(OnceCell::new).take(slots).collect())
    }
}

impl Match {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn holds(&self, view: View) -> bool {
        self.holds_with(view, None)
    }

    /// A cache serves only a view of the unchanged message that has no focus.
    pub fn holds_with<'v>(&self, view: View<'v>, cache: Option<&Cache<'v>>) -> bool {
        self.0.iter().all(|(_, clause)| clause.holds(view, cache))
    }

    pub fn compile(&mut self, compiler: &mut Compiler) {
        for (key, clause) in &mut self.0 {
            compiler.at(key, |compiler| clause.compile(compiler));
        }
    }

    /// Whether it tests more than HL7 paths.
    pub fn is_opaque(&self) -> bool {
        self.0.iter().any(|(_, clause)| match clause {
            Clause::Other(..) | Clause::Script(_) => true,
            Clause::Path { .. } | Clause::Same(_) => false,
            Clause::Any(matches) | Clause::All(matches) => matches.iter().any(Self::is_opaque),
            Clause::Not(opposite) => opposite.is_opaque(),
        })
    }

    pub fn paths(&self) -> Vec<Path> {
        self.0.iter().flat_map(|(_, clause)| clause.paths()).collect()
    }
}

impl Clause {
    fn holds<'v>(&self, view: View<'v>, cache: Option<&Cache<'v>>) -> bool {
        match self {
            Self::Path { path, slot, check } => {
                let read = || view.values(path).map(Seen::new).collect::<Vec<_>>();
                match cache {
                    Some(cache) => check.holds(cache.0[*slot].get_or_init(read), view),
                    None => check.holds(&read(), view),
                }
            }
            Self::Other(reading, check) => {
                check.holds(&Vec::from_iter(reading.values(view).into_iter().map(Seen::new)), view)
            }
            Self::Script(script) => view.run.is_some_and(|run| {
                let focus = view.focus.map(Place::of).unwrap_or_default();
                let returned = script.run(Some(view.content()), focus, view.outline.message.charset(), run);
                matches!(returned.map_err(|cause| run.fail(cause)), Ok(Returned::Holds(true)))
            }),
            Self::Any(options) => options.iter().any(|option| option.holds_with(view, cache)),
            Self::All(parts) => parts.iter().all(|part| part.holds_with(view, cache)),
            Self::Not(opposite) => !opposite.holds_with(view, cache),
            Self::Same(list) => list.iter().all(|same| {
                (cache.is_none() || same.may_hold(view, cache))
                    && same.views(view).any(|view| same.holds_on(view))
            }),
        }
    }

    fn compile(&mut self, compiler: &mut Compiler) {
        match self {
            Self::Path { path, slot, check } => {
                *slot = compiler.slot(*path);
                check.compile(Some(path), compiler);
            }
            Self::Other(_, check) => check.compile(None, compiler),
            Self::Script(script) => compiler.script(script, Role::Match),
            Self::Any(matches) | Self::All(matches) => {
                for (index, inner) in matches.0.iter_mut().enumerate() {
                    compiler.at(index, |compiler| inner.compile(compiler));
                }
            }
            Self::Not(opposite) => opposite.compile(compiler),
            Self::Same(list) => {
                for (index, same) in list.0.iter_mut().enumerate() {
                    compiler.at(index, |compiler| {
                        same.groups.iter_mut().for_each(|group| group.1.compile(compiler))
                    });
                }
            }
        }
    }

    fn paths(&self) -> Vec<Path> {
        match self {
            Self::Path { path, .. } => vec![*path],
            Self::Other(Reading::Range(paths), _) => paths.0.clone(),
            Self::Other(..) | Self::Script(_) => Vec::new(),
            Self::Any(matches) | Self::All(matches) => matches.iter().flat_map(Match::paths).collect(),
            Self::Not(opposite) => opposite.paths(),
            Self::Same(list) => {
                list.iter().flat_map(|same| &same.groups).flat_map(|group| group.1.paths()).collect()
            }
        }
    }

    /// The one field of `segment` that this clause reads, if it reads nothing else.
    fn sole_field(&self, segment: SegmentName) -> Option<usize> {
        let paths = self.paths();
        let field = paths.first()?.field;
        paths.iter().all(|path| path.segment == segment && path.field == field).then_some(field)
    }
}

impl Same {
    /// A view on each occurrence. Without one, there is the view that finds the segment blank.
    fn views<'v>(&self, view: View<'v>) -> impl Iterator<Item = View<'v>> {
        let absent = view.occurrences(self.segment, None).is_empty().then_some(view);
        view.each_segment(self.segment, None).map(move |focus| view.on(focus)).chain(absent)
    }

    /// A test that no occurrence passes rules them all out, and the cache tells that without reading any.
    fn may_hold<'v>(&self, view: View<'v>, cache: Option<&Cache<'v>>) -> bool {
        self.groups.iter().flat_map(|(_, group)| &group.0).all(|(_, clause)| match clause {
            Clause::Path { path, check: Check::AnyPasses(_), .. } if path.segment == self.segment => {
                clause.holds(view, cache)
            }
            _ => true,
        })
    }

    fn holds_on(&self, view: View) -> bool {
        self.groups.iter().all(|(field, group)| self.repetitions(view, *field).any(|view| group.holds(view)))
    }

    fn repetitions<'v>(&self, view: View<'v>, field: Option<usize>) -> impl Iterator<Item = View<'v>> {
        let focus = view.focus.filter(|focus| view.outline.name(focus.segment) == self.segment);
        let open =
            focus.zip(field).filter(|(focus, field)| focus.repetition.is_none_or(|(held, _)| held != *field));
        let each =
            open.into_iter().flat_map(move |(focus, field)| view.each_repetition(focus.segment, field));
        each.chain(open.is_none().then_some(view))
    }
}

impl TryFrom<Match> for Same {
    type Error = &'static str;

    fn try_from(clauses: Match) -> Result<Self, Self::Error> {
        let segment = clauses.paths().first().ok_or("`same` needs paths to test")?.segment;
        let mut groups: Vec<(Option<usize>, Match)> = Vec::new();
        for (key, clause) in clauses.0 {
            let field = clause.sole_field(segment);
            match groups.iter_mut().find(|group| group.0 == field) {
                Some((_, group)) => group.0.push((key, clause)),
                None => groups.push((field, Match(vec![(key, clause)]))),
            }
        }
        // A field that is named once keeps its usual meaning, so that `not` still speaks of all repetitions.
        for (field, group) in &mut groups {
            *field = field.filter(|_| group.paths().len() > 1);
        }
        Ok(Self { segment, groups })
    }
}
