//! Why a match holds or does not.

use serde::Serialize;

use super::check::list;
use super::{Clause, Match, Same};
use crate::view::View;

#[derive(Debug, Clone, Default, Serialize)]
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
        Self::of_test("source", list(sources), vec![source.to_owned()], passed)
    }

    pub(crate) fn of_disabled() -> Self {
        Self::of_test("enabled", "true", vec!["false".to_owned()], false)
    }

    fn of_test(path: impl ToString, test: impl ToString, seen: Vec<String>, passed: bool) -> Self {
        Self {
            holds: passed,
            reasons: vec![Reason { path: path.to_string(), test: test.to_string(), seen, passed }],
        }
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
                MatchResult::of_test(shown, check, seen, passed)
            }
            Self::Other(reading, check) => {
                let seen = reading.values(view).into_iter().map(String::from).collect();
                MatchResult::of_test(reading, check, seen, self.holds(view, None))
            }
            Self::Script(_) => {
                let passed = self.holds(view, None);
                MatchResult::of_test("script", "true", vec![passed.to_string()], passed)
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
