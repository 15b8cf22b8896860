//! What happens in a simulated run, and when.

use fastrand::Rng;

use super::phone::{CameraApp, Conditions, LITTLE, MIDDLE, PRIME, PhoneClock};
use crate::explain::{Cause, Shape};
use crate::model::ThrottleReason::{self, Cap, Power, Quota, Thermal, Voltage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Nothing,
    One(Cause, Shape),
    /// The fastest core is capped, threads move to the slowest, and the GPU's governor follows.
    PhoneStory,
}

/// How the app runs its loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rhythm {
    /// As fast as it can, waiting for the GPU in the driver's calls.
    FlatOut,
    /// The same, but waiting on a semaphore that a callback posts.
    Callback,
    /// To a timer whose period is two and a half times its usual work.
    Paced,
    /// With random gaps, twice its usual work long, which grow threefold at the onset.
    Requests,
}

impl Rhythm {
    pub const ALL: [Self; 4] = [Self::FlatOut, Self::Callback, Self::Paced, Self::Requests];
}

/// Things that happen and must not be blamed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decoys {
    /// The idle cluster is throttled at the onset.
    pub idle_cluster: bool,
    /// From this frame on, well before the onset, the GPU says that it is throttled but keeps its clock.
    pub early_throttle: Option<u64>,
    /// The same from the onset.
    pub free_throttle: bool,
    /// A sensor climbs close to its trip point.
    pub warm: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Noise {
    /// The standard deviation of each part of each frame, as a share of it.
    pub jitter: f64,
    /// The same for a slow wander that all parts share.
    pub wander: f64,
    /// For each frame, the chance of a stall, and of a short burst of other programs' work beginning.
    pub stalls: f64,
    pub bursts: f64,
    pub warm_up_frames: u64,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub frames: u64,
    /// The first slow frame, from 0.
    pub onset: u64,
    /// Whether the run begins again after its last frame, for ever.
    pub looping: bool,
    pub rhythm: Rhythm,
    pub(super) app: CameraApp,
    pub(super) noise: Noise,
    pub(super) decoys: Decoys,
    fault: Fault,
    /// The planted state at its full strength.
    slow: Conditions,
    /// The length of a drift, or the period of spikes.
    length: u64,
}

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low + random.f64() * (high - low)
}

impl Scenario {
    /// 65 ms frames that take about 150 ms from frame `onset` on.
    pub fn phone_story(onset: u64, frames: u64) -> Self {
        let app = CameraApp {
            serial: 0.028,
            parallel: 0.020,
            kernels: 0.014,
            transfer: 0.001_5,
            sleep: 0.001,
            clock_bound: 0.95,
            passes: 3,
            sampling: 1,
        };
        Self {
            seed: 1,
            frames,
            onset,
            looping: false,
            rhythm: Rhythm::FlatOut,
            app,
            noise: Noise { jitter: 0.025, wander: 0.005, stalls: 0.003, bursts: 0.0, warm_up_frames: 3 },
            decoys: Decoys::default(),
            fault: Fault::PhoneStory,
            slow: phone_story(1.30 / 3.05, 3, 390.0 / 981.0),
            length: 1,
        }
    }

    /// The same story at 60 frames a second, with the slowdown in the last minutes.
    pub fn hours_at_60_fps(hours: u64) -> Self {
        let story = Self::phone_story((hours * 216_000).saturating_sub(6_000), hours * 216_000);
        let app = CameraApp {
            serial: 0.007,
            parallel: 0.005,
            kernels: 0.003_5,
            transfer: 0.000_5,
            sleep: 0.000_3,
            ..story.app
        };
        Self { app, ..story }
    }

    /// A run whose app, noise, decoys and size of slowdown are all drawn from `seed`.
    pub fn random(fault: Fault, seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let scale = between(random, 0.008f64.ln(), 0.08f64.ln()).exp();
        let sampled = random.u8(..3) == 0;
        let app = CameraApp {
            serial: scale * between(random, 0.15, 0.4),
            parallel: scale * between(random, 0.15, 0.35),
            kernels: scale * between(random, 0.25, 0.5),
            transfer: scale * between(random, 0.01, 0.05),
            sleep: scale * between(random, 0.0, 0.1),
            clock_bound: between(random, 0.6, 1.0),
            passes: if sampled { 24 } else { random.u32(1..8) },
            sampling: if sampled { 8 } else { 1 },
        };
        let frames = random.u64(160..400).max((6.0 / scale) as u64);
        let onset = (frames as f64 * between(random, 0.3, 0.6)) as u64;
        let noise = Noise {
            jitter: between(random, 0.01, 0.08),
            wander: between(random, 0.0, 0.02),
            stalls: between(random, 0.0, 0.03),
            bursts: between(random, 0.0, 0.006),
            warm_up_frames: random.u64(0..15),
        };
        let on_gpu = random.bool();
        let hidden = matches!(fault, Fault::One(Cause::Unexplained, _));
        let decoys = Decoys {
            idle_cluster: random.bool() && !matches!(fault, Fault::PhoneStory | Fault::One(Cause::Migration, _)),
            early_throttle: (random.u8(..3) == 0).then(|| random.u64(..onset / 3)),
            free_throttle: random.u8(..3) == 0,
            warm: random.bool(),
        };
        let (slow, length) = match fault {
            Fault::Nothing => (Conditions::NORMAL, 1),
            Fault::PhoneStory => {
                (phone_story(between(random, 0.35, 0.7), random.usize(1..=3), between(random, 0.35, 0.7)), 1)
            }
            Fault::One(cause, shape) => {
                // Causes that leave no trace but the timings are planted larger, as they must be to count.
                let traceless = hidden
                    || matches!(cause, Cause::CpuContention | Cause::KernelWork | Cause::HostWork | Cause::HostBlocked);
                let added = scale
                    * if shape == Shape::Spikes {
                        between(random, 1.5, 4.0)
                    } else {
                        between(random, if traceless { 0.4 } else { 0.12 }, 1.0)
                    };
                let length = if shape == Shape::Drift {
                    ((frames - onset) as f64 * between(random, 0.5, 1.0)) as u64
                } else {
                    random.u64(7..15)
                };
                (planted(cause, &app, added, on_gpu), length)
            }
        };
        // A GPU that says it is throttled while its clock falls is throttled.
        let decoys =
            if slow.gpu.share < 1.0 { Decoys { early_throttle: None, free_throttle: false, ..decoys } } else { decoys };
        Self { seed, frames, onset, looping: false, rhythm: Rhythm::FlatOut, app, noise, decoys, fault, slow, length }
    }

    pub(super) fn conditions(&self, frame: u64) -> Conditions {
        let frame = if self.looping { frame % self.frames } else { frame };
        let mut conditions = match (frame.checked_sub(self.onset), self.fault) {
            (None, _) => Conditions::NORMAL,
            (Some(since), Fault::One(_, Shape::Spikes)) if since % self.length != 0 => Conditions::NORMAL,
            (Some(since), Fault::One(_, Shape::Drift)) => {
                partly(&self.slow, ((since + 1) as f64 / self.length as f64).min(1.0))
            }
            // A governor needs a moment to notice.
            (Some(0), Fault::PhoneStory) => Conditions { gpu: PhoneClock::FULL, ..self.slow },
            (Some(_), _) => self.slow,
        };
        let Decoys { idle_cluster, early_throttle, free_throttle, .. } = self.decoys;
        if idle_cluster && frame >= self.onset {
            conditions.clusters[LITTLE] = PhoneClock { share: 0.5, throttle: Some(Thermal) };
        }
        if early_throttle.is_some_and(|from| frame >= from) || (free_throttle && frame >= self.onset) {
            conditions.gpu.throttle = Some(Power);
        }
        conditions
    }

    /// The cause that adds most. Of several, each gets its mean addition over all the orders that they could come in.
    pub fn largest_cause(&self) -> Option<Cause> {
        let (normal, slow) = (Conditions::NORMAL, self.slow);
        let time = |capped: bool, moved: bool, governed: bool| {
            let (cap, moves, governor) = (
                [normal, slow][usize::from(capped)],
                [normal, slow][usize::from(moved)],
                [normal, slow][usize::from(governed)],
            );
            self.app
                .demand(&Conditions { clusters: cap.clusters, placement: moves.placement, gpu: governor.gpu, ..normal })
                .total()
        };
        let (neither, capped, moved, both) =
            (time(false, false, false), time(true, false, false), time(false, true, false), time(true, true, false));
        let shares = [
            (Cause::Throttle(Cap), (capped - neither + both - moved) / 2.0),
            (Cause::Migration, (moved - neither + both - capped) / 2.0),
            (Cause::Governor, time(false, false, true) - neither),
        ];
        match self.fault {
            Fault::Nothing => None,
            Fault::One(cause, _) => Some(cause),
            Fault::PhoneStory => shares.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(cause, _)| cause),
        }
    }
}

fn phone_story(prime_share: f64, moved_threads: usize, gpu_share: f64) -> Conditions {
    let mut slow = Conditions { gpu: PhoneClock { share: gpu_share, throttle: None }, ..Conditions::NORMAL };
    slow.clusters[PRIME] = PhoneClock { share: prime_share, throttle: Some(Cap) };
    (1..=moved_threads).for_each(|thread| slow.placement[thread] = thread as u32);
    slow
}

/// Conditions under which `cause` adds about `added` seconds to each frame.
fn planted(cause: Cause, app: &CameraApp, added: f64, on_gpu: bool) -> Conditions {
    let mut slow = Conditions::NORMAL;
    let host = app.serial + app.parallel;
    let normal = app.demand(&slow);
    let mut lower = |throttle: Option<ThrottleReason>, on_gpu: bool| {
        let part = if on_gpu { app.kernels } else { host };
        let clock = PhoneClock { share: (1.0 / (1.0 + added / (part * app.clock_bound))).max(0.25), throttle };
        if on_gpu {
            slow.gpu = clock;
        } else {
            (slow.clusters[MIDDLE], slow.clusters[PRIME]) = (clock, clock);
        }
    };
    match cause {
        Cause::Throttle(Quota) => slow.quota = Some(normal.cpu() / (normal.total() + added)),
        Cause::Throttle(reason) => lower(Some(reason), on_gpu && reason != Voltage),
        Cause::Governor => lower(None, on_gpu),
        Cause::Migration => slow.placement = if added > host { [0, 1, 2, 3] } else { [7, 1, 2, 3] },
        Cause::CpuContention => slow.cpu_rivalry = added / host,
        Cause::DeviceContention => slow.gpu_rivalry = added / 2.0,
        Cause::MoreWork => slow.size = 1.0 + added / (app.parallel + app.kernels + app.transfer),
        Cause::KernelWork => slow.denoise_drag = 1.0 + added / (0.3 * app.kernels),
        Cause::HostWork => slow.extra_host_work = added,
        Cause::HostBlocked => slow.extra_sleep = added,
        Cause::Compilation => slow.compiling = added,
        // The simulated phone has no peer, and shows the clocks that it asks for.
        Cause::Communication | Cause::Firmware => {}
        Cause::Unexplained => slow.hidden_drag = 1.0 + added / app.kernels,
    }
    slow
}

/// `progress` of the way from normal to `slow`, in what can change by degrees.
fn partly(slow: &Conditions, progress: f64) -> Conditions {
    let clock = |clock: PhoneClock| PhoneClock { share: 1.0 + (clock.share - 1.0) * progress, ..clock };
    Conditions {
        clusters: slow.clusters.map(clock),
        gpu: clock(slow.gpu),
        size: 1.0 + (slow.size - 1.0) * progress,
        extra_host_work: slow.extra_host_work * progress,
        ..*slow
    }
}
