use heptad_proto::v1::Place;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn copy(lane: &str, serial: u64) -> Queued {
    Queued {
        lane: lane.to_owned(),
        place: Some(Place { stored_at: serial as i64, serial }),
        ..Queued::default()
    }
}

fn buffer(reads: &[&[Queued]]) -> SendBuffer<usize> {
    let mut buffer = SendBuffer::after(&BTreeMap::new());
    for (mark, copies) in reads.iter().enumerate() {
        buffer.add(copies.to_vec(), mark, Span::none());
    }
    buffer
}

fn take(buffer: &mut SendBuffer<usize>, most: usize) -> Vec<Queued> {
    buffer.take(most, Round::both(Instant::now())[0]).0
}

#[test]
fn what_is_finished_or_already_in_line_is_a_repeat() {
    let mut buffer = SendBuffer::after(&[("a".to_owned(), position(&copy("a", 2)))].into());
    buffer.add(vec![copy("a", 1), copy("a", 2)], 0, Span::none());
    assert_eq!((buffer.len(), buffer.finished_up_to()), (0, Some(0)));

    let second_copy = Queued { number: 1, ..copy("a", 2) };
    buffer.add(vec![second_copy.clone(), copy("b", 1)], 1, Span::none());
    buffer.add(vec![copy("b", 1), copy("a", 3)], 2, Span::none());
    assert_eq!(take(&mut buffer, 9), [second_copy, copy("b", 1), copy("a", 3)]);
}

#[test]
fn a_resting_lane_holds_up_no_other_but_keeps_its_read_on_the_broker() {
    let mut buffer = buffer(&[&[copy("b", 1)], &[copy("a", 1), copy("a", 2)], &[copy("b", 2)]]);
    buffer.rest(&copy("a", 1), "refused".to_owned(), Duration::ZERO, Duration::from_secs(60)).rests_until +=
        Duration::from_secs(60);
    assert_eq!(buffer.head().unwrap().0, &copy("a", 1));
    for copy in take(&mut buffer, 9) {
        assert_eq!(copy.lane, "b");
        buffer.finish(&copy);
    }
    assert_eq!((buffer.has_ready(Round::both(Instant::now())[1]), buffer.finished_up_to()), (false, Some(0)));

    buffer.wake();
    take(&mut buffer, 9).iter().for_each(|copy| buffer.finish(copy));
    assert_eq!((buffer.bytes(), buffer.finished_up_to()), (0, Some(2)));
}

#[test]
fn a_message_whose_tries_are_slow_gives_way_to_others_for_a_while() {
    let mut buffer = buffer(&[&[copy("a", 1), copy("b", 1)]]);
    buffer.rest(&copy("a", 1), "silence".to_owned(), Duration::from_secs(30), Duration::from_secs(1));
    let in_seconds = |seconds| Round::both(Instant::now() + Duration::from_secs(seconds));
    assert_eq!(buffer.take(9, in_seconds(60)[0]).0, [copy("b", 1)]);
    assert_eq!(in_seconds(60).map(|round| buffer.has_ready(round)), [false, true]);
    assert_eq!(in_seconds(271).map(|round| buffer.has_ready(round)), [true, true]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn each_lane_finishes_once_and_in_order_whatever_overlaps_or_fails(
        lanes in vec(0..4u8, 1..40),
        steps in vec((any::<bool>(), any::<bool>(), any::<usize>()), 0..200),
    ) {
        let copies: Vec<Queued> = lanes.iter().zip(1..).map(|(lane, serial)| copy(&lane.to_string(), serial)).collect();
        let mut buffer = buffer(&[&copies[..copies.len() / 2], &copies]);
        let (mut in_flight, mut finished) = (Vec::new(), Vec::new());
        let to_the_end = std::iter::repeat_n([(true, true, 0), (false, true, 0)], 2 * copies.len()).flatten();
        for (starts, succeeds, which) in steps.into_iter().chain(to_the_end) {
            if starts {
                in_flight.extend(take(&mut buffer, 1));
            } else if !in_flight.is_empty() {
                let copy = in_flight.swap_remove(which % in_flight.len());
                if succeeds {
                    buffer.finish(&copy);
                    finished.push(copy);
                } else {
                    buffer.put_back(&copy);
                }
            }
            prop_assert_eq!(buffer.finished_up_to() == Some(1), finished.len() == copies.len());
        }
        let by_lane = |mut copies: Vec<Queued>| {
            copies.sort_by(|a, b| a.lane.cmp(&b.lane));
            copies
        };
        prop_assert_eq!(by_lane(finished), by_lane(copies));
    }
}
