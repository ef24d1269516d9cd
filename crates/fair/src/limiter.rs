//! A limited number of places, given out by priority.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use heptad_config::Priority;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::FairQueue;

/// Lets a limited number of tasks work at once. When more want to, their keys share the places by weight.
///
/// ```text
/// let mut slot = limiter.slot();
/// loop {
///     let batch = slot.idle(next_batch()).await;
///     slot.enter(key, priority).await;
///     …work…
///     slot.charge(batch.len());
/// }
/// ```
///
/// A task keeps its place from one turn to the next `enter`, where it competes for it anew. If it left in
/// between, two busy tasks would simply alternate, whatever their weights.
#[derive(Clone)]
pub struct Limiter<K>(Arc<Mutex<Places<K>>>);

struct Places<K> {
    count: usize,
    seats_made: u64,
    taken: HashSet<u64>,
    waiting: Vec<Waiter<K>>,
    fair_queue: FairQueue<K>,
}

struct Waiter<K> {
    slot: u64,
    key: K,
    admit: oneshot::Sender<()>,
}

/// One task's way through a limiter. Dropping it gives up its place.
pub struct Slot<K: Ord + Clone> {
    limiter: Limiter<K>,
    id: u64,
    turn: Option<(K, Priority)>,
}

impl<K: Ord + Clone> Limiter<K> {
    pub fn new(places: usize) -> Self {
        Self(Arc::new(Mutex::new(Places {
            count: places,
            seats_made: 0,
            taken: HashSet::new(),
            waiting: Vec::new(),
            fair_queue: FairQueue::default(),
        })))
    }

    pub fn resize(&self, count: usize) {
        let mut places = self.0.lock();
        places.count = count;
        places.admit();
    }

    pub fn slot(&self) -> Slot<K> {
        let mut places = self.0.lock();
        places.seats_made += 1;
        Slot { limiter: self.clone(), id: places.seats_made, turn: None }
    }
}

impl<K: Ord + Clone> Places<K> {
    fn vacate(&mut self, slot: u64) {
        self.taken.remove(&slot);
        self.waiting.retain(|waiter| waiter.slot != slot);
    }

    fn admit(&mut self) {
        while self.taken.len() < self.count
            && let Some(key) = self.fair_queue.choose(self.waiting.iter().map(|waiter| &waiter.key))
            && let Some(first) = self.waiting.iter().position(|waiter| waiter.key == *key)
        {
            let waiter = self.waiting.remove(first);
            if waiter.admit.send(()).is_ok() {
                self.taken.insert(waiter.slot);
            }
        }
    }
}

impl<K: Ord + Clone> Slot<K> {
    /// Waits for a turn. Tasks with one key share one share. After cancelling it, leave or drop the slot.
    pub async fn enter(&mut self, key: K, priority: Priority) {
        let (admit, admitted) = oneshot::channel();
        self.turn = Some((key.clone(), priority));
        {
            let mut places = self.limiter.0.lock();
            places.vacate(self.id);
            places.waiting.push(Waiter { slot: self.id, key, admit });
            places.admit();
        }
        admitted.await.expect("only its own slot withdraws a waiter");
    }

    /// Counts the turn's messages against its key. A turn costs at least one.
    pub fn charge(&mut self, messages: usize) {
        if let Some((key, priority)) = &self.turn {
            self.limiter.0.lock().fair_queue.charge(key, *priority, messages.max(1));
        }
    }

    pub fn leave(&mut self) {
        if self.turn.take().is_some() {
            let mut places = self.limiter.0.lock();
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

impl<K: Ord + Clone> Drop for Slot<K> {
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
        let limiter = Limiter::new(1);
        let handled = Mutex::new([0; 2]);
        let work = async |key: usize, number, batch| {
            let mut slot = limiter.slot();
            while handled.lock().iter().sum::<usize>() < 25_000 {
                slot.idle(async {}).await;
                slot.enter(key, priority(number)).await;
                tokio::task::yield_now().await;
                handled.lock()[key] += batch;
                slot.charge(batch);
            }
        };
        tokio::join!(work(0, 100, 10), work(1, 50, 50));
        let [high, low] = *handled.lock();
        assert!((high as f64 / low as f64 - 201.0 / 51.51).abs() < 0.1, "{high} : {low}");
    }

    #[tokio::test]
    async fn a_place_is_free_again_when_its_holder_idles_or_a_waiter_gives_up() {
        let limiter = Limiter::new(1);
        let (mut first, mut second, mut third) = (limiter.slot(), limiter.slot(), limiter.slot());
        first.enter("a", priority(50)).await;
        assert!(second.enter("b", priority(50)).now_or_never().is_none());
        assert!(first.idle(std::future::pending::<()>()).now_or_never().is_none());
        assert!(third.enter("c", priority(50)).now_or_never().is_some());
        drop(third);
        assert!(second.enter("b", priority(50)).now_or_never().is_some());
    }
}
