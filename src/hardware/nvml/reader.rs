//! The thread that makes all of one GPU's calls, so that a call which hangs stops no other GPU's.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use nvml_wrapper::enums::event::XidError;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, EventSet, Nvml};

use super::gpm::Gpm;
use super::gpu::NvmlGpu;
use super::health::{Health, Reset};
use super::identity::{Identity, pci_address};
use super::mig::Mig;
use crate::hardware::Host;
use crate::model::{Readings, Time};

/// In one sample. The rest of a storm waits for the next.
const MOST_EVENTS: usize = 64;
/// NVML's own code for it.
const UNKNOWN_XID: u64 = 999;

pub enum Request {
    /// The library is the same until `Close`.
    Read(Arc<Nvml>, Time),
    Asleep(Time),
    /// It has no reply.
    Close,
}

#[derive(Default)]
pub struct Reply {
    /// Given when the GPU has just been opened.
    pub identity: Option<Identity>,
    pub readings: Readings,
    pub xids: Vec<u64>,
    pub is_busy: bool,
    pub reset: Reset,
    pub error: Option<NvmlError>,
}

pub struct Reader {
    index: u32,
    host: Host,
    gpu: Option<NvmlGpu>,
    has_failed: bool,
}

/// What lasts only while the library is open.
struct Session<'nvml> {
    events: Option<EventSet<'nvml>>,
    health: Health,
    gpm: Option<Gpm<'nvml>>,
    mig: Mig<'nvml>,
}

impl Reader {
    pub fn new(index: u32, host: &Host) -> Self {
        Self { index, host: host.clone(), gpu: None, has_failed: false }
    }

    /// Until the sender of `requests` is dropped.
    pub fn serve(mut self, requests: &Receiver<Request>, replies: &Sender<Reply>) {
        let mut next = requests.recv().ok();
        while let Some(request) = next {
            next = match request {
                Request::Read(library, mut now) => {
                    let mut session = None;
                    loop {
                        let _ = replies.send(self.read(&library, &mut session, now));
                        match requests.recv() {
                            Ok(Request::Read(_, later)) => now = later,
                            other => break other.ok(),
                        }
                    }
                }
                Request::Asleep(now) => {
                    let mut reply = Reply::default();
                    self.gpu.iter_mut().for_each(|gpu| gpu.put_asleep(&mut reply.readings, now));
                    let _ = replies.send(reply);
                    requests.recv().ok()
                }
                Request::Close => requests.recv().ok(),
            };
        }
    }

    fn read<'nvml>(&mut self, library: &'nvml Nvml, session: &mut Option<Session<'nvml>>, now: Time) -> Reply {
        // First, since a GPU that has fallen off the bus says so with an Xid, and answers nothing after.
        let mut reply = Reply { xids: session.iter().flat_map(Session::xids).collect(), ..Reply::default() };
        reply.error = self.read_device(library, session, now, &mut reply).err();
        if matches!(reply.error, Some(NvmlError::ResetRequired)) {
            reply.reset = Reset::Now;
        }
        // What was asked of it while it was failing is asked again.
        if std::mem::replace(&mut self.has_failed, reply.error.is_some()) && reply.error.is_none() {
            *session = None;
            self.gpu = None;
        }
        reply
    }

    fn read_device<'nvml>(
        &mut self,
        library: &'nvml Nvml,
        session: &mut Option<Session<'nvml>>,
        now: Time,
        reply: &mut Reply,
    ) -> Result<(), NvmlError> {
        let device = library.device_by_index(self.index)?;
        let (gpu, session) = match (&mut self.gpu, session) {
            (Some(gpu), Some(session)) => (gpu, session),
            (gpu, session) => {
                // The indices can change while the library is closed.
                let id = pci_address(&device)?;
                let known = gpu.take().filter(|gpu| gpu.identity.id == id);
                let gpu = gpu.insert(known.unwrap_or_else(|| NvmlGpu::new(&device, id, &self.host)));
                reply.identity = Some(gpu.identity.clone());
                let session = session.insert(Session::open(&device, &gpu.identity.id, &self.host));
                (gpu, session)
            }
        };
        let out = &mut reply.readings;
        if !reply.xids.is_empty() {
            session.health = Health::default();
        }
        session.health.put(&device, &gpu.identity.id, out, now);
        reply.reset = session.health.reset;
        reply.is_busy = gpu.put(&device, out, now)?;
        session.gpm.iter_mut().for_each(|gpm| gpm.put(&device, out, now));
        session.mig.put(&device, &gpu.identity.id, &self.host, out, now);
        Ok(())
    }
}

impl<'nvml> Session<'nvml> {
    fn open(device: &Device<'nvml>, id: &str, host: &Host) -> Self {
        let events = listen_for_xids(device).inspect_err(|error| {
            let problem = format!("the Xid errors of {id} cannot be counted: {error}");
            host.advise(problem, "look for them in the kernel's log: journalctl -k -g Xid");
        });
        let (health, mig) = Default::default();
        Self { events: events.ok(), health, gpm: Gpm::new(device, id, None, host), mig }
    }

    fn xids(&self) -> impl Iterator<Item = u64> {
        let events = std::iter::from_fn(|| self.events.as_ref()?.wait(0).ok()).take(MOST_EVENTS);
        events.filter_map(|event| event.event_data).map(|xid| match xid {
            XidError::Value(code) => code,
            XidError::Unknown => UNKNOWN_XID,
        })
    }
}

#[cfg(target_os = "linux")]
fn listen_for_xids<'nvml>(device: &Device<'nvml>) -> Result<EventSet<'nvml>, NvmlError> {
    let xids = nvml_wrapper::bitmasks::event::EventTypes::CRITICAL_XID_ERROR;
    device.register_events(xids, device.nvml().create_event_set()?).map_err(|error| error.error)
}

/// The wrapper has no events for Android.
#[cfg(not(target_os = "linux"))]
fn listen_for_xids<'nvml>(_: &Device<'nvml>) -> Result<EventSet<'nvml>, NvmlError> {
    Err(NvmlError::NotSupported)
}
