//! Who should own what. Replicas that see the same members and units reach the same answer.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// For each unit, the index of its member. Shares differ by one at most.
///
/// Each unit prefers members in an order of its own, so few units move when a member comes or goes.
pub(crate) fn assign(units: &[&str], members: &[&str]) -> Vec<usize> {
    let (share, mut spare) = (units.len() / members.len(), units.len() % members.len());
    let mut loads = vec![0; members.len()];
    let choose = |unit: &&str| {
        let seed = xxh3_64(unit.as_bytes());
        let chosen = (0..members.len())
            .filter(|&member| loads[member] < share + usize::from(spare > 0))
            .max_by_key(|&member| xxh3_64_with_seed(members[member].as_bytes(), seed))
            .expect("the shares add up to the units");
        loads[chosen] += 1;
        spare -= usize::from(loads[chosen] > share);
        chosen
    };
    units.iter().map(choose).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMBERS: [&str; 5] = ["a", "b", "c", "d", "e"];

    fn assigned(units: usize, members: usize) -> Vec<usize> {
        let names: Vec<String> = (0..units).map(|unit| format!("unit {unit}")).collect();
        assign(&names.iter().map(String::as_str).collect::<Vec<_>>(), &MEMBERS[..members])
    }

    #[test]
    fn shares_differ_by_one_at_most() {
        for units in 0..40 {
            for members in 1..=MEMBERS.len() {
                let owners = assigned(units, members);
                let loads =
                    (0..members).map(|member| owners.iter().filter(|owner| **owner == member).count());
                assert!(loads.clone().max().unwrap() - loads.min().unwrap() <= 1, "{units} over {members}");
            }
        }
    }

    #[test]
    fn most_units_stay_when_a_member_joins() {
        let moved = assigned(500, 4).iter().zip(assigned(500, 5)).filter(|(old, new)| *old != new).count();
        assert!(moved < 150, "{moved} moved");
    }
}
