//! The last few minutes of rates and backlogs, for the overview's charts.

use std::collections::{BTreeMap, VecDeque};

use heptad_client::survey::Survey;

pub const POINTS: usize = 90;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Series {
    Received,
    Delivered,
    Waiting,
    Source(String),
    Link(String),
}

#[derive(Default)]
pub struct History {
    series: BTreeMap<Series, VecDeque<f64>>,
    /// By source: its count of accepted messages, and when that was read.
    counts: BTreeMap<String, (u64, i64)>,
}

impl History {
    pub fn add(&mut self, survey: &Survey) {
        let mut points =
            BTreeMap::from([Series::Received, Series::Delivered, Series::Waiting].map(|s| (s, 0.0)));
        let mut add = |series, value: f64| *points.entry(series).or_default() += value;
        let mut counts = BTreeMap::new();
        for (name, source) in survey.sources.iter().flatten() {
            let rate = self.counts.get(name).map_or(0.0, |&(count, at)| {
                source.accepted.saturating_sub(count) as f64 * 1e6 / (survey.taken_at - at).max(1) as f64
            });
            counts.insert(name.clone(), (source.accepted, survey.taken_at));
            add(Series::Source(name.clone()), rate);
            add(Series::Received, rate);
        }
        for link in survey.links() {
            let rate = link.condition.as_ref().map_or(0.0, |condition| condition.rate);
            add(Series::Link(link.name.clone()), rate);
            add(Series::Delivered, rate);
        }
        for waiting in survey.all_queues().filter_map(|queue| queue.waiting) {
            add(Series::Waiting, waiting.depth as f64);
        }

        self.counts = counts;
        self.series.retain(|series, _| points.contains_key(series));
        for (series, point) in points {
            let kept = self.series.entry(series).or_default();
            if kept.len() == POINTS {
                kept.pop_front();
            }
            kept.push_back(point);
        }
    }

    /// Oldest first.
    pub fn of(&self, series: &Series) -> Vec<f64> {
        self.series.get(series).into_iter().flatten().copied().collect()
    }
}
