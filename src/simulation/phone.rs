//! The simulated hardware and app, and how long a frame's parts take on them.

use crate::model::ThrottleReason;

pub struct PhoneCluster {
    pub policy: &'static str,
    pub core: &'static str,
    pub cpus: std::ops::Range<u32>,
    pub capacity: f64,
    pub max_hertz: f64,
}

pub const CLUSTERS: [PhoneCluster; 3] = [
    PhoneCluster { policy: "policy0", core: "Cortex-A510", cpus: 0..4, capacity: 0.28, max_hertz: 2.0e9 },
    PhoneCluster { policy: "policy4", core: "Cortex-A715", cpus: 4..7, capacity: 0.85, max_hertz: 3.0e9 },
    PhoneCluster { policy: "policy7", core: "Cortex-X3", cpus: 7..8, capacity: 1.0, max_hertz: 3.05e9 },
];
pub const LITTLE: usize = 0;
pub const MIDDLE: usize = 1;
pub const PRIME: usize = 2;

pub const GPU: &str = "mali0";
pub const GPU_MODEL: &str = "Mali-G715";
pub const GPU_MAX_HERTZ: f64 = 981e6;
pub const APP: &str = "camera";

pub fn cluster_of(cpu: u32) -> usize {
    CLUSTERS.iter().position(|cluster| cluster.cpus.contains(&cpu)).unwrap_or(LITTLE)
}

/// A clock as a share of its highest, and the throttle that holds it there, if any.
#[derive(Clone, Copy, Debug)]
pub struct PhoneClock {
    pub share: f64,
    pub throttle: Option<ThrottleReason>,
}

impl PhoneClock {
    pub const FULL: Self = Self { share: 1.0, throttle: None };
}

/// The state of the phone and the app during one frame.
#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    pub clusters: [PhoneClock; 3],
    pub gpu: PhoneClock,
    /// The CPU of each thread; the first is the main one.
    pub placement: [u32; 4],
    /// In CPUs.
    pub quota: Option<f64>,
    /// Seconds that a thread waits for a CPU for each second that it runs.
    pub cpu_rivalry: f64,
    /// Seconds that another app keeps the GPU before each of the frame's two submissions.
    pub gpu_rivalry: f64,
    /// Times the usual image size.
    pub size: f64,
    pub extra_host_work: f64,
    pub extra_sleep: f64,
    pub compiling: f64,
    /// A slowing of kernels that no sensor shows.
    pub hidden_drag: f64,
    /// The same for one kernel alone.
    pub denoise_drag: f64,
}

impl Conditions {
    pub const NORMAL: Self = Self {
        clusters: [PhoneClock::FULL; 3],
        gpu: PhoneClock::FULL,
        placement: [7, 4, 5, 6],
        quota: None,
        cpu_rivalry: 0.0,
        gpu_rivalry: 0.0,
        size: 1.0,
        extra_host_work: 0.0,
        extra_sleep: 0.0,
        compiling: 0.0,
        hidden_drag: 1.0,
        denoise_drag: 1.0,
    };
}

/// Seconds a frame under normal conditions.
#[derive(Clone, Copy, Debug)]
pub struct CameraApp {
    pub serial: f64,
    pub parallel: f64,
    pub kernels: f64,
    pub transfer: f64,
    pub sleep: f64,
    /// The share of its time that depends on the clock; the rest waits for memory.
    pub clock_bound: f64,
    /// Launches of its middle kernel in each frame, and how many each timed one stands for.
    pub passes: u32,
    pub sampling: u32,
}

/// Seconds a frame.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub serial: f64,
    pub parallel: f64,
    pub kernels: f64,
    pub transfer: f64,
    pub sleep: f64,
}

impl Demand {
    pub fn cpu(&self) -> f64 {
        self.serial + 4.0 * self.parallel
    }

    pub fn total(&self) -> f64 {
        self.serial + self.parallel + self.kernels + self.transfer + self.sleep
    }
}

impl CameraApp {
    pub fn demand(&self, conditions: &Conditions) -> Demand {
        let slowness = |clock: PhoneClock| self.clock_bound / clock.share + 1.0 - self.clock_bound;
        let speed = |cpu: u32, conditions: &Conditions| {
            CLUSTERS[cluster_of(cpu)].capacity / slowness(conditions.clusters[cluster_of(cpu)])
        };
        let pool =
            |conditions: &Conditions| conditions.placement.iter().map(|&cpu| speed(cpu, conditions)).sum::<f64>();
        Demand {
            serial: (self.serial + conditions.extra_host_work) / speed(conditions.placement[0], conditions),
            parallel: self.parallel * conditions.size * pool(&Conditions::NORMAL) / pool(conditions),
            kernels: self.kernels * conditions.size * slowness(conditions.gpu) * conditions.hidden_drag,
            transfer: self.transfer * conditions.size,
            sleep: self.sleep + conditions.extra_sleep,
        }
    }
}
