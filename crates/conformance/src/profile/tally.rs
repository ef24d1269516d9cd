//! Counts values in bounded memory.

use foldhash::HashMap;

/// Up to this many different values, every count is exact.
const CAPACITY: usize = 1_000;

/// When it is full, the rarer half is forgotten. A count may then be too low, and never too high.
#[derive(Debug, Default)]
pub(super) struct Tally {
    counts: HashMap<Box<str>, u64>,
    has_forgotten: bool,
}

impl Tally {
    /// Whether the value is one that it does not remember.
    pub fn add(&mut self, value: &str) -> bool {
        if let Some(count) = self.counts.get_mut(value) {
            *count += 1;
            return false;
        }
        if self.counts.len() == CAPACITY {
            let mut counts = Vec::from_iter(self.counts.values().copied());
            let median = *counts.select_nth_unstable(CAPACITY / 2).1;
            self.counts.retain(|_, count| *count > median);
            self.has_forgotten = true;
        }
        self.counts.insert(value.into(), 1);
        true
    }

    /// How many different values there are, if that is known.
    pub fn distinct(&self) -> Option<usize> {
        (!self.has_forgotten).then_some(self.counts.len())
    }

    pub fn contains(&self, value: &str) -> bool {
        self.counts.contains_key(value)
    }

    /// The commonest first, and equals by name.
    pub fn commonest(&self) -> Vec<(&str, u64)> {
        let mut values = Vec::from_iter(self.counts.iter().map(|(value, count)| (&**value, *count)));
        values.sort_unstable_by_key(|&(value, count)| (std::cmp::Reverse(count), value));
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_value_outlasts_any_number_of_rare_ones() {
        let mut tally = Tally::default();
        for number in 0..20 * CAPACITY {
            tally.add(&number.to_string());
            if number % 100 == 0 {
                tally.add("common");
            }
        }
        assert_eq!((tally.commonest()[0], tally.distinct()), (("common", 200), None));
        assert!(tally.counts.len() <= CAPACITY);
    }
}
