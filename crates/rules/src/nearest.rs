//! Suggestions for mistyped names.

use std::collections::HashSet;

/// Below this Jaro-Winkler similarity a suggestion misleads more often than it helps.
const SIMILAR: f64 = 0.8;
const MOST_LISTED: usize = 24;

/// Says that there is no `kind` called `name`, with the nearest of `known` or else all of them.
pub fn unknown_name(kind: &str, name: &str, known: &[&str]) -> String {
    let mut seen = HashSet::new();
    let known = Vec::from_iter(known.iter().copied().filter(|name| seen.insert(*name)));
    let typed = name.to_lowercase();
    let nearest = known
        .iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let similarity = strsim::jaro_winkler(&typed, &lower);
            // In a short name one slip is enough to lose most of the similarity.
            (similarity >= SIMILAR || strsim::osa_distance(&typed, &lower) == 1)
                .then_some((similarity, candidate))
        })
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let advice = match (nearest, known.len()) {
        (Some((_, nearest)), _) => format!("; did you mean `{nearest}`?"),
        (None, 0) => "; none is defined".to_owned(),
        (None, 1..=MOST_LISTED) => format!("; expected one of `{}`", known.join("`, `")),
        (None, _) => String::new(),
    };
    format!("unknown {kind} `{name}`{advice}")
}
