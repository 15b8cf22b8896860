//! Lets requests that queued up together share one piece of work.
//!
//! One thread renders every scrape, so without this a client that floods it makes Prometheus wait for each of its requests.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

type Results<K, V> = RefCell<Vec<(K, V)>>;

/// This is no cache: a batch closes before its work begins, so nobody gets a result older than their request.
pub struct Batches<K, V> {
    open: RefCell<Weak<Results<K, V>>>,
}

impl<K: PartialEq, V: Clone> Batches<K, V> {
    pub fn new() -> Self {
        Self { open: RefCell::default() }
    }

    pub async fn share(&self, key: K, work: impl FnOnce() -> V) -> V {
        let batch = self.open.borrow().upgrade().unwrap_or_default();
        self.open.replace(Rc::downgrade(&batch));
        tokio::task::yield_now().await;
        self.open.take();

        let mut results = batch.borrow_mut();
        if let Some((_, done)) = results.iter().find(|(known, _)| *known == key) {
            return done.clone();
        }
        let done = work();
        results.push((key, done.clone()));
        done
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    #[tokio::test]
    async fn only_those_who_wait_together_for_the_same_thing_share() {
        let (batches, runs) = (super::Batches::new(), Cell::new(0));
        let ask = |key| batches.share(key, || runs.replace(runs.get() + 1));
        let (first, other, same) = tokio::join!(ask('a'), ask('b'), ask('a'));
        assert!(first == same && first != other);
        assert_eq!(ask('a').await, 2);
    }
}
