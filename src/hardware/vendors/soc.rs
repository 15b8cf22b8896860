//! What the GPUs and NPUs of phones and boards have in common. A driver supplies only the reading of its own files;
//! devfreq fills in what they leave open.

use std::time::Duration;

use crate::hardware::clock::lowest;
use crate::hardware::{
    Attribute, Clock, ClockState, Devfreq, Engine, Host, Node, SleepGuard, SleepState, Source, ThrottleState, Throttles,
};
use crate::model::ThrottleReason::{Cap, Thermal};
use crate::model::quantities::{DEVICE_BUSY, DEVICE_INFO, DEVICE_UTILIZATION};
use crate::model::units::{Present, Ratio, Seconds};
use crate::model::{Readings, Signal, ThrottleReason, Time};

/// These devices nap between frames. Only a longer sleep means that the last load and throttle no longer hold.
const LONGEST_NAP: Duration = Duration::from_secs(1);

/// `37`, or `37 %`. Above 100 is a fault of the driver's.
pub fn parse_percent(text: &str) -> Option<Ratio> {
    share(text.split(['%', ' ']).next()?, 100)
}

pub fn parse_per_mille(text: &str) -> Option<Ratio> {
    share(text, 1000)
}

fn share(text: &str, whole: u16) -> Option<Ratio> {
    text.parse::<u16>().ok().filter(|part| *part <= whole).map(|part| Ratio(f64::from(part) / f64::from(whole)))
}

/// A node under devfreq, and the device that it scales.
pub struct ScaledDevice {
    pub node: Node,
    /// The node itself where the link is hidden; the two have the same name.
    pub device: Node,
}

impl ScaledDevice {
    /// Where the folder may not be listed, `usual_names` are tried.
    pub fn find(host: &Host, usual_names: &[&str], is_wanted: impl Fn(&Self) -> bool) -> Option<Self> {
        let folder = host.sys("class/devfreq");
        let mut nodes = folder.children();
        if folder.path().read_dir().is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied) {
            nodes
                .extend(usual_names.iter().map(|name| folder.join(name)).filter(|node| node.open("cur_freq").exists()));
        }
        // Qualcomm has dozens of nodes for its buses, and every link followed here is followed again every few seconds.
        nodes.retain(|node| !["bw", "-lat", "llcc", "bus"].iter().any(|mark| node.name().contains(mark)));
        let scaled = |node: Node| Self { device: node.join("device").resolve().unwrap_or_else(|| node.clone()), node };
        nodes.into_iter().map(scaled).find(is_wanted)
    }
}

/// A vendor's own control of the clock.
pub trait Scaling: Send {
    /// Every reason that `read` can state, besides heat.
    fn further_reasons(&self) -> &'static [ThrottleReason] {
        &[]
    }

    /// The clock, and the reason that the driver gives for its limit. `idle` allows costly reads to be put off.
    fn read(&mut self, idle: bool) -> (ClockState, Option<ThrottleReason>);
}

type ReadFn<U> = Box<dyn FnMut() -> Option<U> + Send>;

pub struct SocDevice {
    pub id: String,
    info: Signal<Present>,
    sleep: SleepGuard,
    last_awake: Option<Time>,
    gauge: Option<ReadFn<Ratio>>,
    busy_time: Option<ReadFn<Seconds>>,
    engine: Engine,
    utilization: Signal<Ratio>,
    busy: Signal<Seconds>,
    scaling: Option<Box<dyn Scaling>>,
    pub devfreq: Option<Devfreq>,
    clock: Clock,
    throttles: Throttles,
}

impl SocDevice {
    /// Claims the device. Its folder need not exist, since Android can hide it and yet show the vendor's files.
    pub fn new(device: &Node, kind: &str, driver: &str, model: &str) -> Self {
        device.claim();
        let id = device.device_id();
        Self {
            info: DEVICE_INFO.of([&id, kind, driver, model]),
            sleep: SleepGuard::with_delay(device, None),
            last_awake: None,
            gauge: None,
            busy_time: None,
            engine: Engine::new(&id, "core"),
            utilization: DEVICE_UTILIZATION.of([&id, "core"]),
            busy: DEVICE_BUSY.of([&id, "core"]),
            scaling: None,
            devfreq: Devfreq::of_device(device),
            clock: Clock::new(&id, "core"),
            throttles: Throttles::new(&id, &[Thermal, Cap]),
            id,
        }
    }

    /// Takes the devfreq node from `node`, if none was found below the device.
    pub fn or_devfreq(&mut self, node: &Node) {
        if self.devfreq.is_none() {
            node.claim();
            self.devfreq = Devfreq::new(node, &self.id);
        }
    }

    /// For a gauge whose read restarts the device's idle timer.
    pub fn pause_when_idle(&mut self, device: &Node) {
        self.sleep = SleepGuard::new(device);
    }

    pub fn has_load(&self) -> bool {
        self.gauge.is_some() || self.busy_time.is_some()
    }

    /// Takes utilization from `file`, if that opens.
    pub fn gauge_file(&mut self, file: Attribute, parse: fn(&str) -> Option<Ratio>) {
        if let Some(mut file) = file.found() {
            self.gauge(move || parse(file.text()?));
        }
    }

    pub fn gauge(&mut self, read: impl FnMut() -> Option<Ratio> + Send + 'static) {
        self.gauge = Some(Box::new(read));
    }

    /// `read` gives the busy time since its last call.
    pub fn busy_time(&mut self, read: impl FnMut() -> Option<Seconds> + Send + 'static) {
        self.busy_time = Some(Box::new(read));
    }

    pub fn scaling(&mut self, scaling: impl Scaling + 'static) {
        self.throttles = Throttles::new(&self.id, &[&[Thermal, Cap], scaling.further_reasons()].concat());
        self.scaling = Some(Box::new(scaling));
    }

    /// Also tells whether the device is known to be idle.
    fn put_load(&mut self, out: &mut Readings, now: Time, asleep: bool, paused: bool) -> bool {
        let gauge = self.gauge.as_mut().filter(|_| !paused);
        let share = gauge.and_then(|read| if asleep { Some(Ratio(0.0)) } else { read() });
        if share > Some(Ratio(0.0)) {
            self.sleep.note_busy(now);
        }
        match (share, self.busy_time.as_mut().and_then(|read| read())) {
            (Some(share), Some(busy)) => {
                out.put(&self.utilization, share);
                out.put(&self.busy, busy);
            }
            (None, Some(busy)) => self.engine.put_busy(out, now, Some(busy)),
            (share, None) => self.engine.put_utilization(out, now, share),
        }
        asleep || share == Some(Ratio(0.0))
    }

    fn read_clock(&mut self, idle: bool) -> (ClockState, ThrottleState) {
        let (own, stated) = self.scaling.as_mut().map(|scaling| scaling.read(idle)).unwrap_or_default();
        let Some(devfreq) = &mut self.devfreq else { return (own, own.throttle_state(stated)) };
        let generic = devfreq.read();
        let limit = lowest([own.limit, generic.limit]);
        let state = ClockState { now: own.now.or(generic.now), limit, max: own.max.or(generic.max) };
        // A vendor's limiter that names no cause may be passing on a cooling device's.
        let has_cause = stated.is_some_and(|reason| reason != Cap);
        (state, if has_cause { state.throttle_state(stated) } else { devfreq.throttle_state(state) })
    }
}

impl Source for SocDevice {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        let sleep = self.sleep.put(out, now);
        if sleep != SleepState::Asleep {
            self.last_awake = Some(now);
        }
        let asleep = self.last_awake.is_none_or(|last| now.since(last) >= LONGEST_NAP);
        let idle = self.put_load(out, now, asleep, sleep == SleepState::Idle);
        let (state, throttle) = self.read_clock(idle);
        self.clock.put(out, state);
        self.throttles.put(out, throttle.unless_asleep(asleep));
        Ok(())
    }
}
