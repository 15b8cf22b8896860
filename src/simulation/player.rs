//! Plays a scenario frame by frame, as the inputs of a timeline.

use std::time::Duration;

use accel_protocol::{DeviceKind, Direction, Message, OperationKind, Record};
use fastrand::Rng;

use super::phone::{APP, Conditions, GPU_MODEL};
use super::sensors::{PERIOD, PhoneSensors, WorkDone};
use super::{Rhythm, Scenario};
use crate::model::{Event, Input, ProgramId, Time};

const PIXELS: f64 = 1920.0 * 1080.0;
const QUOTA_PERIOD_SECONDS: f64 = 0.1;
const LAUNCH_SECONDS: f64 = 10e-6;
const LATENCY_SECONDS: f64 = 100e-6;

#[derive(Clone, Copy)]
enum CameraCommand {
    BuildTables,
    ToRgb,
    Denoise,
    Sharpen,
    Read,
}

/// Each item is all that happened in one frame; the first is the app's start, and the last its end.
pub struct Simulation {
    scenario: Scenario,
    random: Rng,
    program: ProgramId,
    /// `None` before the app has started.
    frame: Option<u64>,
    now: Time,
    sensors: PhoneSensors,
    sampled_at: Time,
    /// Since the last sample.
    activity: WorkDone,
    /// CPU time that the probe has not yet reported, and that used in the quota's current period.
    unreported_cpu: f64,
    quota_used: (u64, f64),
    wander: f64,
    burst_frames: u64,
    inputs: Vec<Input>,
    events: Vec<Event>,
}

impl Simulation {
    pub fn new(scenario: Scenario, start: Time) -> Self {
        Self {
            random: Rng::with_seed(!scenario.seed),
            sensors: PhoneSensors::new(scenario.decoys.warm),
            scenario,
            program: ProgramId::fresh(),
            frame: None,
            now: start,
            sampled_at: start,
            activity: WorkDone::default(),
            unreported_cpu: 0.0,
            quota_used: (0, 0.0),
            wander: 0.0,
            burst_frames: 0,
            inputs: Vec::new(),
            events: Vec::new(),
        }
    }

    /// When the last item ended.
    pub fn now(&self) -> Time {
        self.now
    }

    fn start(&mut self) {
        self.pass(0.3, WorkDone::default(), &Conditions::NORMAL);
        let device = Record::Device {
            id: 0,
            name: format!("{GPU_MODEL} r0p0"),
            vendor: "ARM".into(),
            kind: DeviceKind::Gpu,
            pci: None,
        };
        let kernels = ["build_tables", "to_rgb", "denoise", "sharpen"].map(|name| OperationKind::Kernel(name.into()));
        let kinds = kernels.into_iter().chain([OperationKind::Transfer(Direction::Read)]);
        let operations = (0..).zip(kinds).map(|(id, kind)| Record::Operation { id, device: 0, kind });
        self.events = [Event::Started { app: APP.into() }]
            .into_iter()
            .chain([device].into_iter().chain(operations).map(Event::from))
            .collect();
        self.submit(&[(CameraCommand::BuildTables, 0.04)], &Conditions::NORMAL);
    }

    fn play(&mut self, frame: u64) {
        let (app, noise) = (self.scenario.app, self.scenario.noise);
        let mut conditions = self.scenario.conditions(frame);
        self.wander = 0.95 * self.wander + 0.31 * noise.wander * self.normal();
        self.burst_frames =
            if self.random.f64() < noise.bursts { self.random.u64(3..15) } else { self.burst_frames.saturating_sub(1) };
        conditions.cpu_rivalry += 0.02 + if self.burst_frames > 0 { 1.0 } else { 0.0 };
        let warm_up = 1.0 + noise.warm_up_frames.saturating_sub(frame) as f64 / 10.0;
        let demand = app.demand(&conditions);
        let stall =
            if self.random.f64() < noise.stalls { demand.total() * (0.5 + 2.5 * self.random.f64()) } else { 0.0 };

        let first = [(CameraCommand::ToRgb, self.noisy(0.4 * demand.kernels))];
        self.submit(&first, &conditions);
        let (serial, parallel) = (self.noisy(demand.serial * warm_up), self.noisy(demand.parallel));
        self.compute(serial, &conditions.placement[..1], &conditions);
        self.compute(parallel, &conditions.placement, &conditions);
        if conditions.compiling > 0.0 {
            let (began, seconds) = (self.now, self.noisy(conditions.compiling));
            self.compute(seconds, &conditions.placement[..1], &conditions);
            self.events.push(Event::Probe(Message::Compilation { at: self.now.0, duration: self.now.0 - began.0 }));
        }
        let sleep = self.noisy(demand.sleep) + stall;
        self.pass(sleep, WorkDone::default(), &conditions);
        let each_pass = self.noisy(0.3 * demand.kernels * conditions.denoise_drag / f64::from(app.passes));
        let mut second: Vec<_> = (0..app.passes).map(|_| (CameraCommand::Denoise, self.noisy(each_pass))).collect();
        second.extend([
            (CameraCommand::Sharpen, self.noisy(0.3 * demand.kernels)),
            (CameraCommand::Read, self.noisy(demand.transfer)),
        ]);
        self.submit(&second, &conditions);
        let usual = app.demand(&Conditions::NORMAL).total();
        let idle = match self.scenario.rhythm {
            Rhythm::FlatOut | Rhythm::Callback => 0.0,
            Rhythm::Paced => (-self.now.seconds_since(Time(0))).rem_euclid(2.5 * usual),
            Rhythm::Requests => {
                -(1.0 - self.random.f64()).ln() * usual * if frame < self.scenario.onset { 2.0 } else { 6.0 }
            }
        };
        self.pass(idle, WorkDone::default(), &conditions);
    }

    /// Enqueues commands that take so many seconds each, and waits for them.
    fn submit(&mut self, commands: &[(CameraCommand, f64)], conditions: &Conditions) {
        let nanoseconds = |seconds: f64| (seconds * 1e9) as u64;
        let mut ahead = self.noisy(LATENCY_SECONDS + conditions.gpu_rivalry);
        let mut own_gpu = 0.0;
        for &(command, seconds) in commands {
            let (operation, at) = (command as u32, self.now.0);
            let work =
                (PIXELS * conditions.size * if matches!(command, CameraCommand::Read) { 4.0 } else { 1.0 }) as u64;
            self.events.push(Event::from(Record::Launches { operation, at, exact: true, count: 1, work }));
            let weight = if matches!(command, CameraCommand::Denoise) { self.scenario.app.sampling } else { 1 };
            if self.random.u32(..weight) == 0 {
                let (wait, duration, device_start) =
                    (nanoseconds(ahead), nanoseconds(seconds), at + nanoseconds(ahead));
                let (wait, duration, device_start) = (Some(wait), Some(duration), Some(device_start));
                self.events.push(Event::from(Record::Timing {
                    operation,
                    enqueued_at: at,
                    wait,
                    duration,
                    device_start,
                    weight,
                    work,
                }));
            }
            self.pass(LAUNCH_SECONDS, WorkDone::default(), conditions);
            self.unreported_cpu += LAUNCH_SECONDS;
            (ahead, own_gpu) = ((ahead + seconds - LAUNCH_SECONDS).max(0.0), own_gpu + seconds);
        }
        self.pass(ahead, WorkDone { own_gpu, rival_gpu: conditions.gpu_rivalry, ..WorkDone::default() }, conditions);
        let cpu = nanoseconds(std::mem::take(&mut self.unreported_cpu));
        let waiting = if self.scenario.rhythm == Rhythm::Callback { 0 } else { nanoseconds(ahead) };
        self.events.push(Event::from(Record::Host { at: self.now.0, waiting, cpu }));
    }

    /// Runs a thread on each of `cpus` for `seconds`, stopping whenever the quota is used up.
    fn compute(&mut self, mut seconds: f64, cpus: &[u32], conditions: &Conditions) {
        let threads = cpus.len() as f64;
        while seconds > 1e-9 {
            let period = (self.now.0 as f64 / 1e9 / QUOTA_PERIOD_SECONDS) as u64;
            let used = if self.quota_used.0 == period { self.quota_used.1 } else { 0.0 };
            let slice =
                conditions.quota.map_or(seconds, |quota| seconds.min((quota * QUOTA_PERIOD_SECONDS - used) / threads));
            if slice < 1e-9 {
                let pause = (period + 1) as f64 * QUOTA_PERIOD_SECONDS - self.now.0 as f64 / 1e9 + 1e-6;
                self.pass(
                    pause,
                    WorkDone { run_queue: pause * threads, over_quota: pause, ..WorkDone::default() },
                    conditions,
                );
                continue;
            }
            let queued = slice * conditions.cpu_rivalry * threads;
            let mut activity = WorkDone { run_queue: queued, rival_cpu: 2.0 * queued, ..WorkDone::default() };
            cpus.iter().for_each(|&cpu| activity.own_cpus[cpu as usize] += slice);
            self.pass(slice * (1.0 + conditions.cpu_rivalry), activity, conditions);
            self.quota_used = (period, used + slice * threads);
            self.unreported_cpu += slice * threads;
            seconds -= slice;
        }
    }

    /// Lets time pass with `activity` spread evenly over it, and takes the samples that fall due.
    fn pass(&mut self, seconds: f64, activity: WorkDone, conditions: &Conditions) {
        let end = self.now + Duration::from_secs_f64(seconds);
        while self.now < end {
            let next = end.min(self.sampled_at + PERIOD);
            self.activity.add(&activity, next.seconds_since(self.now) / seconds);
            self.now = next;
            if next == self.sampled_at + PERIOD {
                let activity = std::mem::take(&mut self.activity);
                self.inputs.push(Input::Hardware(self.sensors.read(next, conditions, &activity, &mut self.random)));
                self.events.push(Event::Threads(activity.threads(next)));
                self.sampled_at = next;
            }
        }
    }

    fn noisy(&mut self, seconds: f64) -> f64 {
        seconds * (self.wander + self.scenario.noise.jitter * self.normal()).exp()
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.random.f64()).ln()).sqrt() * (std::f64::consts::TAU * self.random.f64()).cos()
    }
}

impl Iterator for Simulation {
    type Item = Vec<Input>;

    fn next(&mut self) -> Option<Vec<Input>> {
        match self.frame {
            None => self.start(),
            Some(frame) if frame < self.scenario.frames || self.scenario.looping => self.play(frame),
            Some(frame) if frame == self.scenario.frames => self.events.push(Event::Ended),
            Some(_) => return None,
        }
        self.frame = Some(self.frame.map_or(0, |frame| frame + 1));
        self.inputs.push(Input::Program(self.program, std::mem::take(&mut self.events)));
        Some(std::mem::take(&mut self.inputs))
    }
}
