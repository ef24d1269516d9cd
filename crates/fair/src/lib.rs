//! Sharing by priority, with the weights of HLO, the messaging system of VistA.

mod limiter;

use std::collections::BTreeMap;

use heptad_config::Priority;

pub use self::limiter::{Limiter, Slot};

/// What a message costs at a weight of 1. It is large, so that dividing it loses next to nothing.
const UNIT_COST: u128 = 1 << 48;

/// `min(1, (P+1)/100) × (2P+1)`, in hundredths: 861, 5,151 and 20,100 for 20, 50 and 100.
pub fn weight(priority: Priority) -> u32 {
    let priority = u32::from(priority.get());
    (priority + 1).min(100) * (2 * priority + 1)
}

/// Decides whose turn it is, so that busy keys get messages in proportion to their weights.
///
/// This is start-time fair queueing: each key has a clock, which runs faster the lower its weight, and
/// the earliest clock is served. No clock is let fall behind the last one served, so idling earns nothing.
#[derive(Debug)]
pub struct FairQueue<K> {
    now: u128,
    clocks: BTreeMap<K, u128>,
}

impl<K> Default for FairQueue<K> {
    fn default() -> Self {
        Self { now: 0, clocks: BTreeMap::new() }
    }
}

impl<K: Ord + Clone> FairQueue<K> {
    /// Picks among the keys that have work; the first wins a tie. Until it is charged, it stays the pick.
    pub fn choose<'a>(&mut self, busy: impl IntoIterator<Item = &'a K>) -> Option<&'a K> {
        let clock = |key| self.clocks.get(key).map_or(self.now, |clock| self.now.max(*clock));
        let (key, now) = busy.into_iter().map(|key| (key, clock(key))).min_by_key(|(_, clock)| *clock)?;
        self.now = now;
        *self.clock(key) = now;
        Some(key)
    }

    pub fn charge(&mut self, key: &K, priority: Priority, messages: usize) {
        *self.clock(key) += messages as u128 * (UNIT_COST / u128::from(weight(priority)));
    }

    fn clock(&mut self, key: &K) -> &mut u128 {
        self.clocks.entry(key.clone()).or_insert(self.now)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn priority(number: u32) -> Priority {
        number.try_into().unwrap()
    }

    /// Serves `turns` single messages, with the keys `0..priorities.len()` all busy.
    fn serve(fair_queue: &mut FairQueue<usize>, priorities: &[u32], turns: usize) -> Vec<usize> {
        let keys: Vec<usize> = (0..priorities.len()).collect();
        let turn = |_| {
            let key = *fair_queue.choose(&keys).unwrap();
            fair_queue.charge(&key, priority(priorities[key]), 1);
            key
        };
        (0..turns).map(turn).collect()
    }

    fn assert_shares(served: &[usize], priorities: &[u32]) {
        let weights: Vec<f64> = priorities.iter().map(|number| weight(priority(*number)).into()).collect();
        for (key, weight) in weights.iter().enumerate() {
            let due = served.len() as f64 * weight / weights.iter().sum::<f64>();
            let got = served.iter().filter(|served| **served == key).count() as f64;
            assert!((got - due).abs() <= weights.len() as f64, "key {key} got {got}, not {due}");
        }
    }

    #[test]
    fn the_weights_are_those_of_hlo() {
        assert_eq!([20, 50, 100].map(|number| weight(priority(number))), [861, 5151, 20100]);
        assert!((20..100).all(|number| weight(priority(number)) < weight(priority(number + 1))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn shares_follow_the_weights(priorities in vec(20..=100u32, 1..6), turns in 1..2000usize) {
            assert_shares(&serve(&mut FairQueue::default(), &priorities, turns), &priorities);
        }

        #[test]
        fn an_idle_key_saves_up_no_credit(priorities in vec(20..=100u32, 2..6), idle in 1..2000usize) {
            let mut fair_queue = FairQueue::default();
            serve(&mut fair_queue, &priorities, 10);
            serve(&mut fair_queue, &priorities[..priorities.len() - 1], idle);
            assert_shares(&serve(&mut fair_queue, &priorities, 300), &priorities);
        }

        #[test]
        fn no_key_starves(priorities in vec(20..=100u32, 1..6)) {
            // The heaviest weight is less than 24 times the lightest.
            let longest_wait = 24 * priorities.len();
            for stretch in serve(&mut FairQueue::default(), &priorities, 600).windows(longest_wait) {
                prop_assert!((0..priorities.len()).all(|key| stretch.contains(&key)));
            }
        }

        #[test]
        fn whoever_has_work_alone_is_served_whatever_it_owes(charges in vec((0..4usize, 0..5000usize), 1..50)) {
            let mut fair_queue = FairQueue::default();
            for (key, messages) in charges {
                prop_assert_eq!(fair_queue.choose([&key]), Some(&key));
                fair_queue.charge(&key, priority(20), messages);
            }
        }
    }
}
