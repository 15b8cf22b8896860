//! The records of a program whose every frame is given.

use std::fs::File;
use std::path::Path;

use accel_exporter::model::{Event, ProgramId, Sample, Time, WallClock};
use accel_exporter::pipeline::Pipeline;
use accel_protocol::{DeviceKind, Direction, OperationKind, Record};

/// One frame, in milliseconds.
#[derive(Clone, Copy)]
pub struct Step {
    pub cpu: f64,
    pub kernel: f64,
    pub then: Then,
    pub waits_in_a_call: bool,
    /// Which pair of kernels it launches. The first three have names that differ only in a number.
    pub names: u32,
    pub reads: bool,
    /// The work items of the first of the pair, which takes 0.5 ms whatever they are.
    pub items: u64,
}

#[derive(Clone, Copy)]
pub enum Then {
    NextTick(f64),
    Sleep(f64),
}

pub const USUAL: Step =
    Step { cpu: 3.0, kernel: 6.0, then: Then::NextTick(37.0), waits_in_a_call: true, names: 0, reads: false, items: 1 };
pub const FLAT_OUT: Step = Step { then: Then::Sleep(0.0), ..USUAL };
const KERNELS: [&str; 8] = ["k0", "k1", "k2", "k3", "k4", "k5", "fill", "scan"];
const READ: u32 = KERNELS.len() as u32;

pub struct Script {
    pub program: ProgramId,
    pub frames: u64,
    pub seed: u64,
    pub starts_at_milliseconds: f64,
    pub is_timed: bool,
}

impl Script {
    pub fn new(frames: u64) -> Self {
        Self { program: ProgramId(1), frames, seed: 1, starts_at_milliseconds: 1000.0, is_timed: true }
    }

    /// `step` is given the frame's number, and a number drawn from 0 to 1.
    pub fn play(&self, pipeline: &Pipeline, step: impl Fn(u64, f64) -> Step) -> Time {
        let send = |record: Record| pipeline.add_events(self.program, &[record.into()]);
        pipeline.add_events(self.program, &[Event::Started { app: "app".into() }]);
        send(Record::Device { id: 0, name: "GPU".into(), vendor: "".into(), kind: DeviceKind::Gpu, pci: None });
        (0..READ).for_each(|id| {
            send(Record::Operation { id, device: 0, kind: OperationKind::Kernel(KERNELS[id as usize].into()) })
        });
        send(Record::Operation { id: READ, device: 0, kind: OperationKind::Transfer(Direction::Read) });
        let (mut random, mut now) = (fastrand::Rng::with_seed(self.seed), self.starts_at_milliseconds);
        let nanoseconds = |milliseconds: f64| (milliseconds * 1e6) as u64;
        for frame in 0..self.frames {
            let Step { cpu, kernel, then, waits_in_a_call, names, reads, items } = step(frame, random.f64());
            let [cpu, kernel] = [cpu, kernel].map(|milliseconds| milliseconds * (0.9 + 0.2 * random.f64()));
            now += cpu;
            let at = nanoseconds(now);
            pipeline.add_sample(&Sample::stale_marker("clock".into(), Time(at)));
            for (operation, duration) in
                [(2 * names, 0.5), (2 * names + 1, kernel)].into_iter().chain(reads.then_some((READ, 0.0)))
            {
                let (wait, duration, device_start) = (Some(0), Some(nanoseconds(duration)), None);
                let work = if operation == 2 * names { items } else { 1 };
                send(Record::Launches { operation, at, exact: true, count: 1, work });
                if self.is_timed {
                    send(Record::Timing { operation, enqueued_at: at, wait, duration, device_start, weight: 1, work });
                }
            }
            now += 0.5 + kernel;
            let waiting = if waits_in_a_call { nanoseconds(0.5 + kernel) } else { 0 };
            send(Record::Host { at: nanoseconds(now), waiting, cpu: nanoseconds(cpu) });
            now = match then {
                Then::NextTick(period) => (now / period).ceil() * period,
                Then::Sleep(milliseconds) => now + milliseconds,
            };
        }
        Time(nanoseconds(now))
    }
}

/// Writes a recording of what `play` gives a pipeline.
pub fn record(path: &Path, play: impl FnOnce(&Pipeline)) {
    let pipeline = Pipeline::whole_run(None).starting(WallClock::now(), true);
    play(&pipeline);
    pipeline.finish();
    let mut file = File::create(path).unwrap();
    pipeline.take_recording().iter().for_each(|chunk| chunk.write_to(&mut file).unwrap());
}
