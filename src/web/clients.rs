//! The open connections, what each is doing, and which to close.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::JoinHandle;

use super::limits;
use crate::limits::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpPhase {
    /// In the TLS handshake, or part of the way through a request.
    Receiving,
    Answering,
    Sending,
    /// The client has yet to make room for the rest of a response.
    Unread,
    Idle,
}

impl HttpPhase {
    fn allowance(self) -> Duration {
        match self {
            Self::Receiving => limits::REQUEST_TIME,
            Self::Answering => Duration::MAX,
            Self::Sending | Self::Unread => limits::RESPONSE_TIME,
            Self::Idle => limits::IDLE_TIME,
        }
    }
}

/// A connection's phase and when it began, shared by its task and [`HttpClients`].
#[derive(Clone)]
pub struct PhaseTracker(Rc<Cell<(HttpPhase, Instant)>>);

impl PhaseTracker {
    pub fn new() -> Self {
        Self(Rc::new(Cell::new((HttpPhase::Receiving, Instant::now()))))
    }

    pub fn enter(&self, phase: HttpPhase) {
        self.0.set((phase, Instant::now()));
    }

    fn phase(&self) -> HttpPhase {
        self.0.get().0
    }

    fn since(&self) -> Instant {
        self.0.get().1
    }
}

struct HttpClient {
    progress: PhaseTracker,
    task: JoinHandle<()>,
}

#[derive(Default)]
pub struct HttpClients {
    open: Vec<HttpClient>,
}

impl HttpClients {
    /// At a limit the connection that has kept us waiting longest gives way, so that stalled ones cannot lock a
    /// scraper out. False if every one is being answered.
    pub fn make_room(&mut self) -> bool {
        self.open.retain(|client| !client.task.is_finished());
        self.close_excess_unread();
        if self.open.len() < limits::CONNECTIONS {
            return true;
        }
        Limit::HttpConnections.refuse(1);
        self.close_oldest(|phase| phase != HttpPhase::Answering)
    }

    pub fn add(&mut self, progress: PhaseTracker, task: JoinHandle<()>) {
        self.open.push(HttpClient { progress, task });
    }

    pub fn close_overdue(&mut self, now: Instant) {
        self.open.retain(|HttpClient { progress, task }| {
            if task.is_finished() {
                return false;
            }
            let overdue = now.saturating_duration_since(progress.since()) > progress.phase().allowance();
            if overdue {
                task.abort();
                if progress.phase() != HttpPhase::Idle {
                    Limit::HttpSlowClient.refuse(1);
                }
            }
            !overdue
        });
        self.close_excess_unread();
    }

    /// Waits for the responses that are under way.
    pub async fn finish(self) {
        for client in self.open.into_iter().filter(|client| client.progress.phase() != HttpPhase::Receiving) {
            let _ended_either_way = client.task.await;
        }
    }

    fn close_excess_unread(&mut self) {
        let unread = self.open.iter().filter(|client| client.progress.phase() == HttpPhase::Unread).count();
        for _ in limits::UNREAD_RESPONSES..unread {
            Limit::HttpSlowClient.refuse(1);
            self.close_oldest(|phase| phase == HttpPhase::Unread);
        }
    }

    fn close_oldest(&mut self, eligible: impl Fn(HttpPhase) -> bool) -> bool {
        let candidates = self.open.iter().enumerate().filter(|(_, client)| eligible(client.progress.phase()));
        let oldest = candidates.min_by_key(|(_, client)| client.progress.since()).map(|(index, _)| index);
        oldest.map(|index| self.open.swap_remove(index).task.abort()).is_some()
    }
}

/// A stream that keeps its [`PhaseTracker`] up to date. hyper's own header timeout cannot tell a slow request from the
/// pause between two scrapes, and it has none for responses.
pub struct TrackedStream<S> {
    pub stream: S,
    pub progress: PhaseTracker,
}

impl<S> TrackedStream<S> {
    fn note_stall<T>(&self, outcome: Poll<T>) -> Poll<T> {
        if outcome.is_pending() && matches!(self.progress.phase(), HttpPhase::Sending | HttpPhase::Idle) {
            self.progress.enter(HttpPhase::Unread);
        }
        outcome
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for TrackedStream<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.stream).poll_read(cx, buffer);
        if outcome.is_ready() && self.progress.phase() == HttpPhase::Idle {
            self.progress.enter(HttpPhase::Receiving);
        }
        outcome
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for TrackedStream<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.note_stall(outcome)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.stream).poll_flush(cx);
        if outcome.is_ready() && matches!(self.progress.phase(), HttpPhase::Sending | HttpPhase::Unread) {
            self.progress.enter(HttpPhase::Idle);
        }
        self.note_stall(outcome)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::time::{Duration, Instant};

    use tokio::io::{AsyncWriteExt, duplex};
    use tokio::time::timeout;

    use super::{HttpClients, HttpPhase, PhaseTracker, TrackedStream, limits};

    fn clients_in(phases: impl IntoIterator<Item = HttpPhase>) -> HttpClients {
        let mut clients = HttpClients::default();
        for phase in phases {
            let progress = PhaseTracker::new();
            progress.enter(phase);
            clients.add(progress, tokio::spawn(pending()));
        }
        clients
    }

    #[tokio::test]
    async fn each_phase_has_its_own_deadline() {
        let mut clients = clients_in([HttpPhase::Answering, HttpPhase::Idle, HttpPhase::Unread, HttpPhase::Receiving]);
        for (seconds, left) in [(0, 4), (11, 3), (31, 2), (361, 1)] {
            clients.close_overdue(Instant::now() + Duration::from_secs(seconds));
            assert_eq!(clients.open.len(), left, "after {seconds} s");
        }
        assert_eq!(clients.open[0].progress.phase(), HttpPhase::Answering);
    }

    #[tokio::test]
    async fn unread_responses_are_bounded() {
        let mut clients = clients_in([HttpPhase::Unread; 40].into_iter().chain([HttpPhase::Idle]));
        assert!(clients.make_room());
        assert_eq!(clients.open.len(), limits::UNREAD_RESPONSES + 1);
    }

    #[tokio::test]
    async fn a_write_that_blocks_marks_the_response_unread() {
        let (stream, _reader) = duplex(8);
        let mut watched = TrackedStream { stream, progress: PhaseTracker::new() };
        watched.progress.enter(HttpPhase::Sending);
        assert!(timeout(Duration::ZERO, watched.write_all(&[0; 9])).await.is_err());
        assert_eq!(watched.progress.phase(), HttpPhase::Unread);
        watched.flush().await.unwrap();
        assert_eq!(watched.progress.phase(), HttpPhase::Idle);
    }
}
