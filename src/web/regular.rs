//! Has a scrape ready for a client that comes at a steady interval, as Prometheus does.

use std::cell::RefCell;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// Two intervals that differ by no more than this are a habit.
const TOLERANCE: Duration = Duration::from_millis(5);
/// The answer is ready this long before it is expected to be asked for, and is kept as long after.
const MARGIN: Duration = Duration::from_millis(10);
/// A client that comes more often wants what is newest.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);

/// One connection's habit of asking for `K`.
pub struct Regular<K, V> {
    visit: RefCell<Option<Visit<K>>>,
    prepared: RefCell<Option<V>>,
    visited: Notify,
}

#[derive(Clone, Copy)]
struct Visit<K> {
    key: K,
    at: Instant,
    interval: Duration,
    next: Option<Instant>,
}

impl<K: Copy + PartialEq, V> Regular<K, V> {
    pub fn new() -> Self {
        Self { visit: RefCell::default(), prepared: RefCell::default(), visited: Notify::new() }
    }

    /// Notes a request, and gives its answer if that was foreseen.
    pub fn visit(&self, key: K) -> Option<V> {
        let (at, last) = (Instant::now(), self.visit.take().filter(|last| last.key == key));
        let interval = last.map_or(Duration::ZERO, |last| at - last.at);
        let is_steady = last.is_some_and(|last| last.interval.abs_diff(interval) <= TOLERANCE);
        let next = (is_steady && interval >= SHORTEST_INTERVAL).then(|| at + interval);
        self.visit.replace(Some(Visit { key, at, interval, next }));
        self.visited.notify_one();
        self.prepared.take().filter(|_| last.and_then(|last| last.next).is_some_and(|due| at <= due + MARGIN))
    }

    /// Runs for as long as the connection lasts.
    pub async fn keep_ahead(&self, work: impl AsyncFn(K) -> V) -> ! {
        let mut took = Duration::ZERO;
        loop {
            let expected = self.visit.borrow().and_then(|visit| Some((visit.key, visit.next?)));
            if let Some((key, due)) = expected {
                if timeout_at(due - MARGIN - took, self.visited.notified()).await.is_ok() {
                    continue;
                }
                let began = Instant::now();
                tokio::select! {
                    biased;
                    () = self.visited.notified() => continue,
                    answer = work(key) => self.prepared.replace(Some(answer)),
                };
                took = began.elapsed().min(SHORTEST_INTERVAL / 4);
                if timeout_at(due + MARGIN, self.visited.notified()).await.is_ok() {
                    continue;
                }
                self.prepared.take();
            }
            self.visited.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::{Duration, Instant, Regular};

    /// After each pause in milliseconds asks for the key. Gives the ages of the answers, and how many were made.
    async fn ages(visits: &[(u64, char)]) -> (Vec<Option<u128>>, u32) {
        let (regular, made, mut ages) = (Regular::<char, (char, Instant)>::new(), Cell::new(0), Vec::new());
        let client = async {
            for &(pause, key) in visits {
                tokio::time::sleep(Duration::from_millis(pause)).await;
                let answer = regular.visit(key).inspect(|answer| assert_eq!(answer.0, key));
                ages.push(answer.map(|(_, at)| at.elapsed().as_millis()));
            }
            tokio::time::sleep(Duration::from_secs(100)).await;
            assert!(regular.prepared.borrow().is_none());
        };
        let work = async |key| {
            made.set(made.get() + 1);
            (key, Instant::now())
        };
        tokio::select! {
            () = client => {}
            _ = regular.keep_ahead(work) => {}
        }
        (ages, made.get())
    }

    #[tokio::test(start_paused = true)]
    async fn a_steady_client_gets_answers_that_are_a_moment_old() {
        let visits = [0, 1000, 1000, 1000, 1004, 1000].map(|pause| (pause, 'a'));
        assert_eq!(ages(&visits).await, (vec![None, None, None, Some(10), Some(14), Some(6)], 4));
    }

    #[tokio::test(start_paused = true)]
    async fn one_that_is_early_or_late_or_asks_for_something_else_gets_none() {
        for (last, made) in [((900, 'a'), 0), ((1011, 'a'), 1), ((1000, 'b'), 1)] {
            assert_eq!(ages(&[(0, 'a'), (1000, 'a'), (1000, 'a'), last]).await, (vec![None; 4], made), "{last:?}");
        }
        assert_eq!(ages(&[(100, 'a'); 6]).await, (vec![None; 6], 0));
    }
}
