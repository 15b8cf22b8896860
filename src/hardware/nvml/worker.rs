//! The sampler's end of one GPU's thread: it asks, waits a little, and notices when no answer comes.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use nvml_wrapper::error::NvmlError;

use super::cached;
use super::reader::{Reader, Reply, Request};
use crate::hardware::Host;
use crate::model::{Readings, Time};
use crate::vital;

/// Until then its last readings stand.
pub const HUNG_AFTER: Duration = Duration::from_secs(3);
/// Each try to open a broken GPU can write to the kernel's log.
const RETRY_PERIOD: Duration = Duration::from_secs(2);

pub struct Worker {
    /// The GPU that it last opened.
    pub id: Option<String>,
    pub last: Reply,
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    asked_at: Option<Instant>,
    /// Whether that was in this sample. A late GPU is not waited for again.
    is_awaited: bool,
    /// Decided once a sample, so that its readings and its state agree.
    is_hung: bool,
    holds_library: bool,
    retry_at: Time,
}

impl Worker {
    pub fn start(index: u32, host: &Host) -> std::io::Result<Self> {
        let ((requests, requested), (reply, replies)) = (mpsc::channel(), mpsc::channel());
        let reader = Reader::new(index, host);
        vital::spawn(&format!("nvml-{index}"), move || reader.serve(&requested, &reply))?;
        let (id, last, asked_at, is_awaited, is_hung, holds_library, retry_at) = Default::default();
        Ok(Self { id, last, requests, replies, asked_at, is_awaited, is_hung, holds_library, retry_at })
    }

    pub fn ask(&mut self, request: Request, now: Time) {
        if self.asked_at.is_none() && (self.last.error.is_none() || now >= self.retry_at) {
            self.holds_library = matches!(request, Request::Read(..));
            (self.asked_at, self.is_awaited, self.retry_at) = (Some(Instant::now()), true, now + RETRY_PERIOD);
            let _ = self.requests.send(request);
        }
    }

    /// Its readings end, and it lets go of the library once its call has returned.
    pub fn close(&mut self) {
        self.last.readings.clear();
        if std::mem::take(&mut self.holds_library) {
            let _ = self.requests.send(Request::Close);
        }
    }

    /// Puts its readings, and says whether they are new.
    pub fn collect(&mut self, deadline: Instant, out: &mut Readings) -> bool {
        let patience = deadline.saturating_duration_since(Instant::now());
        let patience = if std::mem::take(&mut self.is_awaited) { patience } else { Duration::ZERO };
        let is_new =
            self.replies.recv_timeout(patience).map(|reply| (self.last, self.asked_at) = (reply, None)).is_ok();
        self.is_hung = self.asked_at.is_some_and(|at| at.elapsed() >= HUNG_AFTER);
        if !self.is_hung {
            cached::copy(&self.last.readings, out, is_new);
        }
        is_new
    }

    /// Whether it is too soon to tell which GPU this is, or that it is lost.
    pub fn is_starting(&self) -> bool {
        self.id.is_none() && self.last.error.is_none() && !self.is_hung
    }

    /// A GPU that a cgroup keeps from this process is not lost.
    pub fn is_refused(&self) -> bool {
        self.id.is_none() && matches!(self.last.error, Some(NvmlError::NoPermission))
    }

    /// Why the GPU is down.
    pub fn fault(&self) -> Option<String> {
        let error = self.last.error.as_ref().filter(|_| !self.is_refused());
        if self.is_hung { Some("it does not answer".into()) } else { error.map(ToString::to_string) }
    }
}
