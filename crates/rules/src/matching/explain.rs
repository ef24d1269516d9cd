//! Why a match holds or does not.

use serde::Serialize;

use super::check::list;
use super::{Clause, Match, Same};
use crate::view::View;

#[derive(Debug, Clone, Serialize)]
pub struct MatchResult {
    pub holds: bool,
    /// The tests that decided it.
    pub reasons: Vec<Reason>,
}

/// One test with what it saw, which may be patient data.
#[derive(Debug, Clone, Serialize)]
pub struct Reason {
    pub path: String,
    pub test: String,
    pub seen: Vec<String>,
    pub passed: bool,
}

impl MatchResult {
    pub(crate) fn of_source(source: &str, sources: &[String]) -> Self {
        let passed = sources.iter().any(|known| known == source);
        let reason =
            Reason { path: "source".to_owned(), test: list(sources), seen: vec![source.to_owned()], passed };
        Self { holds: passed, reasons: vec![reason] }
    }

    pub(crate) fn all(results: impl IntoIterator<Item = Self>) -> Self {
        Self::first_that(false, results)
    }

    fn any(results: impl IntoIterator<Item = Self>) -> Self {
        Self::first_that(true, results)
    }

    /// The first result that settles the matter, or else all of them together.
    fn first_that(holds: bool, results: impl IntoIterator<Item = Self>) -> Self {
        let mut reasons = Vec::new();
        for result in results {
            if result.holds == holds {
                return result;
            }
            reasons.extend(result.reasons);
        }
        Self { holds: !holds, reasons }
    }
}

impl Match {
    pub fn explain(&self, view: View) -> MatchResult {
        MatchResult::all(self.0.iter().map(|(_, clause)| clause.explain(view)))
    }
}

impl Clause {
    fn explain(&self, view: View) -> MatchResult {
        match self {
            Self::Path { path, check, .. } => {
                let passed = self.holds(view, None);
                let mut shown = view.locate(path).map_or(*path, |(_, narrowed)| narrowed);
                if let (Some(_), [index]) = (view.focus, view.occurrences(path.segment, path.occurrence)) {
                    shown.occurrence = view.outline.path_of(*index).occurrence;
                }
                let seen = view.values(path).map(String::from).collect();
                let reason = Reason { path: shown.to_string(), test: check.to_string(), seen, passed };
                MatchResult { holds: passed, reasons: vec![reason] }
            }
            Self::Any(options) => MatchResult::any(options.iter().map(|option| option.explain(view))),
            Self::All(parts) => MatchResult::all(parts.iter().map(|part| part.explain(view))),
            Self::Not(opposite) => {
                let mut result = opposite.explain(view);
                result.holds ^= true;
                for reason in &mut result.reasons {
                    reason.test.insert_str(0, "not ");
                    reason.passed ^= true;
                }
                result
            }
            Self::Same(list) => MatchResult::all(list.iter().map(|same| same.explain(view))),
        }
    }
}

impl Same {
    fn explain(&self, view: View) -> MatchResult {
        MatchResult::any(self.views(view).map(|view| {
            MatchResult::all(self.groups.iter().map(|(field, group)| {
                MatchResult::any(self.repetitions(view, *field).map(|view| group.explain(view)))
            }))
        }))
    }
}
