//! A limited number of places, given out by priority.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use heptad_config::Priority;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Chooser;

/// Lets a limited number of tasks work at once. When more want to, their keys share the places by weight.
///
/// ```text
/// let mut seat = gate.seat();
/// loop {
///     let batch = seat.idle(next_batch()).await;
///     seat.enter(key, priority).await;
///     …work…
///     seat.charge(batch.len());
/// }
/// ```
///
/// A task keeps its place from one turn to the next `enter`, where it competes for it anew. If it left in
/// between, two busy tasks would simply alternate, whatever their weights.
#[derive(Clone)]
pub struct Gate<K>(Arc<Mutex<Places<K>>>);

struct Places<K> {
    count: usize,
    seats_made: u64,
    taken: HashSet<u64>,
    waiting: Vec<Waiter<K>>,
    chooser: Chooser<K>,
}

struct Waiter<K> {
    seat: u64,
    key: K,
    admit: oneshot::Sender<()>,
}

/// One task's way through a gate. Dropping it gives up its place.
pub struct Seat<K: Ord + Clone> {
    gate: Gate<K>,
    id: u64,
    turn: Option<(K, Priority)>,
}

impl<K: Ord + Clone> Gate<K> {
    pub fn new(places: usize) -> Self {
        Self(Arc::new(Mutex::new(Places {
            count: places,
            seats_made: 0,
            taken: HashSet::new(),
            waiting: Vec::new(),
            chooser: Chooser::default(),
        })))
    }

    pub fn resize(&self, count: usize) {
        let mut places = self.0.lock();
        places.count = count;
        places.admit();
    }

    pub fn seat(&self) -> Seat<K> {
        let mut places = self.0.lock();
        places.seats_made += 1;
        Seat { gate: self.clone(), id: places.seats_made, turn: None }
    }
}

impl<K: Ord + Clone> Places<K> {
    fn vacate(&mut self, seat: u64) {
        self.taken.remove(&seat);
        self.waiting.retain(|waiter| waiter.seat != seat);
    }

    fn admit(&mut self) {
        while self.taken.len() < self.count
            && let Some(key) = self.chooser.choose(self.waiting.iter().map(|waiter| &waiter.key))
            && let Some(first) = self.waiting.iter().position(|waiter| waiter.key == *key)
        {
            let waiter = self.waiting.remove(first);
            if waiter.admit.send(()).is_ok() {
                self.taken.insert(waiter.seat);
            }
        }
    }
}

impl<K: Ord + Clone> Seat<K> {
    /// Waits for a turn. Tasks with one key share one share. After cancelling it, leave or drop the seat.
    pub async fn enter(&mut self, key: K, priority: Priority) {
        let (admit, admitted) = oneshot::channel();
        self.turn = Some((key.clone(), priority));
        {
            let mut places = self.gate.0.lock();
            places.vacate(self.id);
            places.waiting.push(Waiter { seat: self.id, key, admit });
            places.admit();
        }
        admitted.await.expect("only its own seat withdraws a waiter");
    }

    /// Counts the turn's messages against its key. A turn costs at least one.
    pub fn charge(&mut self, messages: usize) {
        if let Some((key, priority)) = &self.turn {
            self.gate.0.lock().chooser.charge(key, *priority, messages.max(1));
        }
    }

    pub fn leave(&mut self) {
        if self.turn.take().is_some() {
            let mut places = self.gate.0.lock();
            places.vacate(self.id);
            places.admit();
        }
    }

    /// Awaits `future`, and leaves unless it is ready at once. Wrap in it whatever may wait for long.
    pub async fn idle<T>(&mut self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        if let Poll::Ready(value) = futures::poll!(&mut future) {
            return value;
        }
        self.leave();
        future.await
    }
}

impl<K: Ord + Clone> Drop for Seat<K> {
    fn drop(&mut self) {
        self.leave();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::super::tests::priority;
    use super::*;

    #[tokio::test]
    async fn busy_tasks_share_a_place_by_weight_whatever_their_batch_sizes() {
        let gate = Gate::new(1);
        let handled = Mutex::new([0; 2]);
        let work = async |key: usize, number, batch| {
            let mut seat = gate.seat();
            while handled.lock().iter().sum::<usize>() < 25_000 {
                seat.idle(async {}).await;
                seat.enter(key, priority(number)).await;
                tokio::task::yield_now().await;
                handled.lock()[key] += batch;
                seat.charge(batch);
            }
        };
        tokio::join!(work(0, 100, 10), work(1, 50, 50));
        let [high, low] = *handled.lock();
        assert!((high as f64 / low as f64 - 201.0 / 51.51).abs() < 0.1, "{high} : {low}");
    }

    #[tokio::test]
    async fn a_place_is_free_again_when_its_holder_idles_or_a_waiter_gives_up() {
        let gate = Gate::new(1);
        let (mut first, mut second, mut third) = (gate.seat(), gate.seat(), gate.seat());
        first.enter("a", priority(50)).await;
        assert!(second.enter("b", priority(50)).now_or_never().is_none());
        assert!(first.idle(std::future::pending::<()>()).now_or_never().is_none());
        assert!(third.enter("c", priority(50)).now_or_never().is_some());
        drop(third);
        assert!(second.enter("b", priority(50)).now_or_never().is_some());
    }
}
