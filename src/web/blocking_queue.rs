//! Work that is too slow for the thread that answers scrapes.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::{JoinError, spawn_blocking};

/// Runs one job at a time, so that it takes one core at most, with a bounded queue.
pub struct BlockingQueue {
    places: Semaphore,
    turn: Arc<Semaphore>,
}

impl BlockingQueue {
    pub fn new(places: usize) -> Self {
        Self { places: Semaphore::new(places), turn: Arc::new(Semaphore::new(1)) }
    }

    /// `None` at once when the queue is full.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<Result<T, JoinError>> {
        let _place = self.places.try_acquire().ok()?;
        let turn = Arc::clone(&self.turn).acquire_owned().await.ok()?;
        // The job holds the turn itself, as it runs on after its client has left.
        let job = move || {
            let _turn = turn;
            job()
        };
        Some(spawn_blocking(job).await)
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_job_that_panics_fails_alone() {
        let queue = super::BlockingQueue::new(1);
        assert!(queue.run(|| panic!("on purpose")).await.unwrap().is_err());
        assert_eq!(queue.run(|| 7).await.unwrap().unwrap(), 7);
    }
}
