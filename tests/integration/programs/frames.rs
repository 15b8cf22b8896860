use std::time::Duration;

use accel_exporter::explain::{Cause, OngoingSlowdowns, Subject};
use accel_exporter::model::{Event, Input, ProgramId, Sample, ThrottleReason, Time};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::simulation::{Fault, Scenario, Simulation};
use accel_exporter::timeline::Join;
use accel_protocol::{DeviceKind, OperationKind, Record};

use crate::support::{Client, FixtureHost, Scrape};

fn story(frame_kernel: Option<&str>, mut extra: impl FnMut(Time) -> Option<Record>) -> Subject {
    let pipeline = Pipeline::whole_run(frame_kernel.map(String::from));
    let mut simulation = Simulation::new(Scenario::phone_story(75, 160), Time(1));
    while let Some(inputs) = simulation.next() {
        inputs.iter().for_each(|input| pipeline.add(input));
        let program: ProgramId = pipeline.with_timeline(|timeline| *timeline.programs().keys().next().unwrap());
        pipeline.add(&Input::Program(program, extra(simulation.now()).map(Event::from).into_iter().collect()));
    }
    pipeline.finish()
}

#[test]
fn a_named_kernel_beats_marks_which_beat_inference() {
    let source = |subject: Subject| {
        let report = subject.explain();
        (report.frames.source.unwrap().to_string(), report.frames.count, report.notes.len())
    };
    let mark = |now: Time| Some(Record::FrameMark { at: now.0 });
    assert_eq!(source(story(None, |_| None)), ("kernel:to_rgb".into(), 160, 0));
    assert_eq!(source(story(None, mark)), ("marks".into(), 160, 0));
    assert_eq!(source(story(Some("sharpen"), mark)), ("kernel:sharpen".into(), 160, 0));
    assert_eq!(source(story(Some("misspelt"), |_| None)), ("kernel:to_rgb".into(), 160, 1));
}

#[test]
fn the_parts_add_up_to_each_frame_also_when_launches_are_sampled() {
    let mut sampled = 0;
    for seed in 0..8 {
        let subject = Scenario::random(Fault::Nothing, seed).subject();
        let report = subject.explain();
        sampled += report.kernels.iter().filter(|kernel| kernel.timed * 4 < kernel.launches).count();
        for frame in subject.program.unwrap().frames() {
            let phases = frame.phases().unwrap();
            assert!(
                (phases.iter().sum::<f64>() - frame.duration()).abs() < 1e-9 && phases.iter().all(|part| *part >= 0.0)
            );
        }
        let in_kernels: f64 = report
            .kernels
            .iter()
            .filter(|kernel| kernel.launches > 1)
            .map(|kernel| kernel.launches as f64 * kernel.mean_seconds.unwrap())
            .sum();
        let phase = report.frames.phase_seconds["kernels"] * report.frames.count as f64;
        assert!((phase / in_kernels - 1.0).abs() < 0.05, "seed {seed}: {phase} against {in_kernels}");
    }
    assert!(sampled > 0);
}

#[test]
fn a_slowdown_stands_after_its_start_has_left_the_bounded_history() {
    let pipeline = Pipeline::live(None);
    let mut simulation = Simulation::new(Scenario::phone_story(300, 6000), Time(1));
    let (mut ongoing, mut frame) = (OngoingSlowdowns::default(), 0);
    while let Some(inputs) = simulation.next().filter(|_| frame < 5999) {
        inputs.iter().for_each(|input| pipeline.add(input));
        frame += 1;
        if frame % 100 == 0 {
            let subject = pipeline.subject(None).unwrap();
            ongoing.update(&Join::new(&subject.history), &subject.program.unwrap());
            let cap = ongoing.seconds_by_cause()[&Cause::Throttle(ThrottleReason::Cap)];
            assert_eq!(cap > 0.02, frame > 300, "{cap} at frame {frame}");
        }
    }
    let program = pipeline.subject(None).unwrap().program.unwrap();
    let kept = program.frames();
    assert!(kept[0].number > 300 && kept[kept.len() - 1].span.end.since(kept[0].span.start) < Duration::from_secs(700));
}

#[test]
fn a_live_exporter_waits_to_see_slow_frames_before_it_takes_a_busy_kernel_for_them() {
    let pipeline = Pipeline::live(None);
    let device = Record::Device { id: 0, name: "GPU".into(), vendor: "".into(), kind: DeviceKind::Gpu, pci: None };
    let kernel = |id, name: &str| Record::Operation { id, device: 0, kind: OperationKind::Kernel(name.into()) };
    pipeline.add_events(ProgramId(1), &[Event::Started { app: "solver".into() }]);
    pipeline.add_events(ProgramId(1), &[device, kernel(0, "begin"), kernel(1, "step")].map(Event::from));
    for step in 0..1500 {
        let (operation, at) = (u32::from(step % 100 != 0), step * 10_000_000);
        pipeline.add_events(
            ProgramId(1),
            &[Event::from(Record::Launches { operation, at, exact: true, count: 1, work: 1 })],
        );
        if step % 50 == 0 {
            pipeline.add_sample(&Sample::stale_marker("clock".into(), Time(at)));
        }
    }
    assert_eq!(pipeline.subject(None).unwrap().program.unwrap().frame_source().unwrap().to_string(), "kernel:begin");
}

#[test]
fn live_frames_are_labelled_with_the_throttle_and_its_cost_is_exported() {
    let host = FixtureHost::new(
        "[sys/class/devfreq/fb000000.gpu]\ncur_freq = 800000000\nmax_freq = 800000000\navailable_frequencies = 400000000 800000000",
    );
    let server = host.serve();
    let mut client = Client::start(&server.probe_address, "app", &["draw"]);
    let mut at = Time::now();
    let mut play_until = |kernel: Duration, what: &str, done: &dyn Fn(&Scrape) -> bool| {
        server.scrape_until(what, |scrape| {
            while at + kernel < Time::now() {
                client.launch(0, at.0, kernel.as_nanos() as u64);
                at = at + kernel + Duration::from_millis(2);
            }
            done(scrape)
        })
    };
    let frames =
        |scrape: &Scrape, throttle| scrape.value("accel_frame_duration_seconds_count", &[("throttle", throttle)]);
    let added = |scrape: &Scrape, cause| scrape.value("accel_slowdown_seconds", &[("app", "app"), ("cause", cause)]);
    let steady = play_until(Duration::from_millis(10), "frames", &|scrape| {
        frames(scrape, "none") > Some(100.0) && added(scrape, "cap").is_some()
    });
    assert_eq!((frames(&steady, "cap"), steady.value("accel_slowdown_seconds", &[])), (Some(0.0), Some(0.0)));

    assert_eq!(frames(&steady, "voltage"), None, "nothing on this host reports it");

    host.change("[sys/class/devfreq/fb000000.gpu]\ncur_freq = 400000000\nmax_freq = 400000000");
    let slow = play_until(Duration::from_millis(20), "the cost", &|scrape| {
        frames(scrape, "cap") > Some(20.0) && added(scrape, "cap") > Some(0.0)
    });
    assert!((added(&slow, "cap").unwrap() - 0.010).abs() < 0.000_5, "{}", slow.text);
    let (parts, whole) =
        (slow.value("accel_frame_phase_seconds_total", &[]), slow.value("accel_frame_duration_seconds_sum", &[]));
    assert!((parts.unwrap() - whole.unwrap()).abs() < 1e-6);
}

#[test]
fn a_hitch_just_before_a_program_ends_is_counted() {
    let host = FixtureHost::new("");
    let server = host.serve();
    let (mut client, start) =
        (Client::start(&server.probe_address, "app", &["draw"]), Time::now() - Duration::from_secs(5));
    for frame in 0..400 {
        client.launch(0, start.0 + frame * 10_000_000 + if frame < 390 { 0 } else { 400_000_000 }, 4_000_000);
    }
    drop(client);
    server.scrape_until("the hitch", |scrape| scrape.value("accel_frame_hitches_total", &[]) == Some(1.0));
}
