//! A process that sends what a probe would, with no OpenCL behind it: 50 frames a second, each of four kernels in
//! turn and a read-back. Like a probe it never waits, tries again when refused, and reports what it had to drop.

use std::io::{ErrorKind, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::{Duration, Instant};

use accel_protocol::{DeviceKind, Direction, HEADER, LossReason, OperationKind, Record};
use rustix::time::{ClockId, clock_gettime};

const KERNELS: [&str; 4] = ["to_rgb", "denoise", "tone_map", "sharpen"];
const READ_BACK: u32 = KERNELS.len() as u32;
const FRAME: Duration = Duration::from_millis(20);
const FRAMES_PER_SEND: u32 = 5;
const RETRY: Duration = Duration::from_millis(250);
const BUFFER_BYTES: usize = 256 << 10;

/// Gives how many timings it made.
pub fn run(app: &str, rate: u32, address: &str, length: Duration) -> u64 {
    let commands = (f64::from(rate) * FRAME.as_secs_f64()).round() as u32;
    let (start, since_boot) =
        (Instant::now(), Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default());
    let mut random = fastrand::Rng::with_seed(std::process::id().into());
    let mut link = Link { app, address, stream: None, retry_at: start, outgoing: Vec::new(), dropped: 0 };
    let frames = length.div_duration_f64(FRAME) as u32;
    for frame in 0..frames {
        if frame % FRAMES_PER_SEND == 0 {
            std::thread::sleep((start + FRAME * (frame + FRAMES_PER_SEND)).saturating_duration_since(Instant::now()));
            link.connect();
        }
        if link.stream.is_some() && link.outgoing.len() < BUFFER_BYTES {
            let at = (since_boot + FRAME * frame).as_nanos() as u64;
            write_frame(at, commands, &mut random, &mut link.outgoing);
        } else {
            link.dropped += u64::from(commands);
        }
        if (frame + 1) % FRAMES_PER_SEND == 0 {
            link.send();
        }
    }
    link.finish();
    u64::from(frames) * u64::from(commands)
}

fn write_frame(start: u64, commands: u32, random: &mut fastrand::Rng, out: &mut Vec<u8>) {
    let step = FRAME.as_nanos() as u64 / u64::from(commands);
    Record::FrameMark { at: start }.encode(out);
    for index in 0..commands {
        let operation = if index + 1 == commands { READ_BACK } else { index % READ_BACK };
        let (at, work) = (start + u64::from(index) * step, 1 << 20);
        Record::Launches { operation, at, exact: true, count: 1, work }.encode(out);
        let (wait, duration) = (Some(random.u64(2_000..20_000)), Some(random.u64(step / 8..step / 2)));
        Record::Timing { operation, enqueued_at: at, wait, duration, device_start: Some(at), weight: 1, work }
            .encode(out);
        if (index + 1) % (commands / 5) == 0 {
            Record::Host { at: at + step, waiting: 1_000_000, cpu: 2_000_000 }.encode(out);
        }
    }
}

struct Link<'a> {
    app: &'a str,
    address: &'a str,
    stream: Option<UnixStream>,
    retry_at: Instant,
    outgoing: Vec<u8>,
    dropped: u64,
}

impl Link<'_> {
    fn connect(&mut self) {
        if self.stream.is_some() || Instant::now() < self.retry_at {
            return;
        }
        self.retry_at = Instant::now() + RETRY;
        let address = SocketAddr::from_abstract_name(self.address.trim_start_matches('@'));
        let stream = address.and_then(|address| UnixStream::connect_addr(&address));
        self.stream = stream.ok().filter(|stream| stream.set_nonblocking(true).is_ok());

        self.outgoing = HEADER.to_vec();
        Record::Hello { pid: std::process::id(), app: self.app.into() }.encode(&mut self.outgoing);
        let (name, vendor) = ("Simulated GPU".into(), "Simulated".into());
        Record::Device { id: 0, name, vendor, kind: DeviceKind::Gpu, pci: None }.encode(&mut self.outgoing);
        let kernels = KERNELS.into_iter().map(|name| OperationKind::Kernel(name.into()));
        for (id, kind) in (0..).zip(kernels.chain([OperationKind::Transfer(Direction::Read)])) {
            Record::Operation { id, device: 0, kind }.encode(&mut self.outgoing);
        }
    }

    fn send(&mut self) {
        let Some(stream) = &mut self.stream else { return };
        if self.dropped > 0 {
            let count = std::mem::take(&mut self.dropped);
            Record::Losses { reason: LossReason::BufferFull, count }.encode(&mut self.outgoing);
        }
        match stream.write(&self.outgoing) {
            Ok(sent) => drop(self.outgoing.drain(..sent)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.stream = None,
        }
    }

    /// Waits for the exporter to take the rest, so that the books can be balanced.
    fn finish(mut self) {
        let deadline = Instant::now() + Duration::from_secs(30);
        self.send();
        while self.stream.is_some() && !self.outgoing.is_empty() && Instant::now() < deadline {
            std::thread::sleep(FRAME * FRAMES_PER_SEND);
            self.send();
        }
    }
}
