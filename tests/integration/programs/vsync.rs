//! Programs that present, on a model of a swapchain.

use accel_exporter::explain::{Bound, Cause, Measure, Report};
use accel_exporter::model::{Event, ProgramId, Sample, Time};
use accel_exporter::pipeline::Pipeline;
use accel_protocol::{DeviceKind, Message, OperationKind, Record, SUBMISSION};

const FRAMES: usize = 1200;

/// In milliseconds.
#[derive(Clone, Copy)]
struct Load {
    cpu: f64,
    gpu: f64,
    /// Before the GPU takes up the frame: the driver's latency, or another program's work.
    queued: f64,
}

#[derive(Clone, Copy)]
struct Game {
    /// `None` where vsync is asked for and not had.
    hertz: Option<f64>,
    images: usize,
}

const DOUBLE_BUFFERED: Game = Game { hertz: Some(60.0), images: 2 };
const TRIPLE_BUFFERED: Game = Game { images: 3, ..DOUBLE_BUFFERED };
const LIGHT: Load = Load { cpu: 4.0, gpu: 8.0, queued: 0.3 };

impl Game {
    fn play(self, seed: u64, load: impl Fn(usize) -> Load) -> Report {
        let (pipeline, program, mut random) = (Pipeline::whole_run(None), ProgramId(1), fastrand::Rng::with_seed(seed));
        let send = |message: Message| pipeline.add_events(program, &[Event::Probe(message)]);
        let nanoseconds = |milliseconds: f64| (milliseconds * 1e6) as u64;
        pipeline.add_events(program, &[Event::Started { app: "game".into() }]);
        send(Record::Device { id: 0, name: "GPU".into(), vendor: "".into(), kind: DeviceKind::Gpu, pci: None }.into());
        send(Message::Api { device: 0, name: "vulkan".into(), timing_error: 0 });
        for (id, name) in (0..).zip([SUBMISSION, "blur"]) {
            send(Record::Operation { id, device: 0, kind: OperationKind::Kernel(name.into()) }.into());
        }
        let (mut now, mut busy_until, mut shown) = (1000.0_f64, 0.0_f64, vec![0.0_f64; self.images]);
        send(Message::Present { at: nanoseconds(now), vsync: true });
        for frame in 0..FRAMES {
            let Load { cpu, gpu, queued } = load(frame);
            let work = nanoseconds(gpu);
            let [cpu, gpu, queued] = [cpu, gpu, queued].map(|usual| usual * (0.95 + 0.1 * random.f64()));
            // An image is free once the one after it is shown, and the thread takes a moment to wake.
            let waiting = (shown[shown.len() + 1 - self.images] - now).max(0.0) + 0.05 * random.f64();
            send(Record::Host { at: nanoseconds(now + waiting), waiting: nanoseconds(waiting), cpu: 0 }.into());
            now += waiting + cpu;
            let (at, start) = (nanoseconds(now), now.max(busy_until) + queued);
            pipeline.add_sample(&Sample::stale_marker("clock".into(), Time(at)));
            for (operation, length) in [(0, gpu), (1, gpu - 1.0)] {
                let (wait, duration) = (Some(nanoseconds(start - now)), Some(nanoseconds(length)));
                let (enqueued_at, device_start) = (at, Some(nanoseconds(start)));
                send(Record::Launches { operation, at, exact: true, count: 1, work }.into());
                send(Record::Timing { operation, enqueued_at, wait, duration, device_start, weight: 1, work }.into());
            }
            send(Record::Host { at: at + 1000, waiting: 0, cpu: nanoseconds(cpu) }.into());
            send(Message::Present { at: at + 1000, vsync: true });
            busy_until = start + gpu;
            let ready = busy_until.max(shown[shown.len() - 1] + 0.001);
            shown.push(self.hertz.map_or(ready, |hertz| (ready * hertz / 1e3).ceil() / hertz * 1e3));
        }
        pipeline.finish().explain()
    }

    fn changed_midway(self, before: Load, after: Load) -> impl Iterator<Item = Report> {
        (0..4).map(move |seed| self.play(seed, |frame| if frame < FRAMES / 2 { before } else { after }))
    }
}

#[track_caller]
fn assert_near(seconds: f64, milliseconds: f64) {
    assert!((seconds * 1e3 / milliseconds - 1.0).abs() < 0.1, "{seconds} s is not {milliseconds} ms");
}

#[test]
fn waiting_for_a_display_of_any_rate_is_idle() {
    for hertz in [47.0, 59.94, 165.0, 360.0] {
        let tick = 1e3 / hertz;
        // Under the second load, the two fit in a refresh only side by side.
        for (cpu, gpu, work) in [(0.2, 0.5, 0.7), (0.6, 0.7, 0.7)] {
            let load = Load { cpu: cpu * tick, gpu: gpu * tick, queued: 0.1 };
            let report = Game { hertz: Some(hertz), images: 3 }.play(1, |_| load);
            let frames = &report.frames;
            assert_eq!((frames.count, frames.bound_by, frames.vsync), (FRAMES as u64, Some(Bound::Pace), true));
            assert_near(frames.pace_seconds.unwrap(), tick);
            assert_near(frames.work_seconds.unwrap(), work * tick);
            assert_near(frames.phase_seconds.values().sum(), tick);
            assert!(report.slowdowns.is_empty() && report.hitches.is_empty(), "{report:#?}");
        }
    }
}

#[test]
fn a_freeze_leaves_a_game_bound_by_its_display() {
    let frames = DOUBLE_BUFFERED.play(1, |frame| Load { cpu: if frame == 700 { 6000.0 } else { 4.0 }, ..LIGHT }).frames;
    assert_eq!((frames.bound_by, frames.hitch_count), (Some(Bound::Pace), 1));
}

#[test]
fn vsync_that_is_not_had_is_not_found() {
    for seed in 0..20 {
        let frames = Game { hertz: None, images: 2 }.play(seed, |_| Load { queued: 2.0, ..LIGHT }).frames;
        assert_eq!((frames.vsync, frames.phase_seconds["idle"]), (false, 0.0), "seed {seed}");
    }
}

#[test]
fn a_steady_wait_that_comes_midway_is_no_vsync() {
    let before = Load { cpu: 2.0, gpu: 4.0, queued: 2.0 };
    for report in (Game { hertz: None, images: 2 }).changed_midway(before, Load { queued: 10.0, ..before }) {
        assert!(!report.frames.vsync);
        assert_near(report.slowdowns[0].added_seconds(), 8.0);
    }
}

#[test]
fn a_frame_that_overruns_a_little_and_doubles_is_blamed_on_the_work_that_grew() {
    let before = Load { cpu: 5.0, gpu: 9.0, queued: 1.0 };
    for (after, cause, kernel) in [
        (Load { gpu: 11.5, ..before }, Cause::MoreWork, Some("blur")),
        (Load { cpu: 7.5, ..before }, Cause::HostWork, None),
    ] {
        for report in DOUBLE_BUFFERED.changed_midway(before, after) {
            let [slowdown] = report.slowdowns.as_slice() else { panic!("{:#?}", report.slowdowns) };
            assert_eq!((slowdown.measure, slowdown.causes[0].cause), (Measure::Work, cause));
            assert_eq!(slowdown.causes[0].kernel(), kernel);
            assert_near(slowdown.causes[0].seconds, 2.5);
            assert_near(slowdown.added_seconds(), 2.5);
            assert!(slowdown.interval.factor() > 1.9 && report.frames.bound_by == Some(Bound::Device));
        }
    }
}

#[test]
fn a_wait_past_the_refresh_is_not_idle() {
    for report in DOUBLE_BUFFERED.changed_midway(LIGHT, Load { queued: 12.0, ..LIGHT }) {
        assert!(report.slowdowns[0].added_seconds() > 0.01, "{:#?}", report.slowdowns);
    }
}

#[test]
fn of_the_cpu_and_the_gpu_side_by_side_the_longer_is_the_bound() {
    for (cpu, gpu, bound) in [(20.0, 25.0, Bound::Device), (25.0, 20.0, Bound::Host)] {
        let frames = Game { hertz: None, ..TRIPLE_BUFFERED }.play(1, |_| Load { cpu, gpu, ..LIGHT }).frames;
        assert_eq!((frames.bound_by, frames.vsync), (Some(bound), false));
    }
}

#[test]
fn the_lows_are_the_rates_of_the_slowest_frames() {
    let cpu = |frame| match frame {
        700 => 200.0,
        _ if frame % 100 == 50 => 40.0,
        _ => 10.0,
    };
    let frames = Game { hertz: None, images: 3 }.play(1, |frame| Load { cpu: cpu(frame), gpu: 2.0, ..LIGHT }).frames;
    assert_near(frames.low_0_1_percent_fps.unwrap().recip(), 200.0);
    assert_near(frames.low_1_percent_fps.unwrap().recip(), (200.0 + 11.0 * 40.0) / 12.0);
}
