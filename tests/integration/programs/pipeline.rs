//! The server, `run` and `explain` make the same of the same input.

use std::process::Stdio;

use accel_exporter::model::{Event, Input, ProgramId, Sample, Time, WallClock};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::report;
use accel_exporter::simulation::{Fault, Scenario, Simulation};
use accel_protocol::{DeviceKind, LossReason, OperationKind, Record};
use serde_json::Value;

use crate::support::{Client, FixtureHost, Process, binary, eventually, free_port};

const SECOND: u64 = 1_000_000_000;

fn undated(json: &str) -> Value {
    let mut report: Value = serde_json::from_str(json).unwrap();
    report["started_at"].take();
    report
}

/// The one report that all three give.
fn report_of(inputs: impl IntoIterator<Item = Input>) -> Value {
    let (live, run) = (Pipeline::live(None), Pipeline::whole_run(None).starting(WallClock::now(), true));
    inputs.into_iter().for_each(|input| [&live, &run].map(|pipeline| pipeline.add(&input))[0]);
    let (from_run, mut file) = (run.finish(), Vec::new());
    run.take_recording().iter().for_each(|chunk| chunk.write_to(&mut file).unwrap());
    let subjects = [live.subject(None).unwrap(), from_run, Pipeline::replay(&file[..], None).unwrap()];
    let [live, run, replayed] = subjects.map(|subject| undated(&report::json::render(&subject.explain())));
    assert_eq!(live, run);
    assert_eq!(run, replayed);
    run
}

/// Launches each of the kernels 0 to 2 fifty times a second, for the seconds given.
fn stages(stages: &[(u32, u64)]) -> Vec<Input> {
    let kernel = |id| Record::Operation { id, device: 0, kind: OperationKind::Kernel(format!("k{id}")) };
    let device = Record::Device { id: 0, name: "GPU".into(), vendor: "".into(), kind: DeviceKind::Gpu, pci: None };
    let records =
        [device, kernel(0), kernel(1), kernel(2), Record::Losses { reason: LossReason::BufferFull, count: 3 }];
    let program = |events: Vec<Event>| Input::Program(ProgramId(1), events);
    let mut inputs =
        vec![program(vec![Event::Started { app: "app".into() }]), program(records.map(Event::from).into())];
    let launches = stages.iter().flat_map(|&(operation, seconds)| (0..seconds * 50).map(move |_| operation));
    for (at, operation) in (SECOND..).step_by(SECOND as usize / 50).zip(launches) {
        let launch = Record::Launches { operation, at, exact: true, count: 1, work: 1 };
        let wait = Record::Host { at: at + SECOND / 100, waiting: SECOND / 100, cpu: 0 };
        inputs.push(program([launch, wait].map(Event::from).into()));
        inputs.push(Input::Hardware(Sample::stale_marker("clock".into(), Time(at))));
    }
    inputs.push(program(vec![Event::Ended]));
    inputs
}

#[test]
fn every_planted_cause_gives_one_report() {
    let slowdowns = (0..).zip(Fault::all()).map(|(seed, plant)| {
        let report = report_of(Simulation::new(Scenario::random(plant, seed), Time(SECOND)).flatten());
        report["slowdowns"].as_array().unwrap().len()
    });
    assert!(slowdowns.sum::<usize>() >= Fault::all().len() - 1);
}

#[test]
fn a_pattern_that_changes_gives_one_report() {
    let frames = |script: &[(u32, u64)]| {
        let report = report_of(stages(script));
        assert_eq!(report["lost_records"]["buffer_full"], 3);
        (report["frames"]["source"].as_str().unwrap().to_owned(), report["frames"]["count"].as_u64().unwrap())
    };
    assert_eq!(frames(&[(0, 10), (1, 8)]), ("kernel:k1".into(), 400), "a new pattern, from its first launch");
    assert_eq!(frames(&[(0, 40), (1, 8)]), ("kernel:k0".into(), 1999), "a tear-down");
    assert_eq!(
        frames(&[(0, 10), (1, 8), (0, 10)]),
        ("kernel:k0".into(), 1000),
        "a pattern that comes back, after one long frame"
    );
    assert_eq!(frames(&[(0, 40), (1, 8), (2, 8)]), ("kernel:k0".into(), 1999), "two tear-downs");
}

#[test]
fn the_binary_gives_one_report_as_a_server_from_run_and_from_the_recording() {
    let host = FixtureHost::new("");
    // Over a Unix socket each would also sample this process's threads, at times of its own.
    let [served, address] = [(); 2].map(|()| format!("tcp:127.0.0.1:{}", free_port()));
    let server = host.serve_with(&format!("--probe.listen-address={served}"));
    let mut command = binary();
    command.current_dir(host.root()).args([
        "run",
        "--json=run.json",
        "--record=run.rec",
        "--collector.disable-defaults",
    ]);
    command.args(["--probe.listen-address", &address, "--", "sh", "-c", "echo ready; exec sleep 60"]);
    let mut run = Process::start(command.stdin(Stdio::null()));
    run.wait_for_line("ready");
    for address in [&served, &address] {
        let mut client = Client::start(address, "app", &["draw"]);
        (0..200).for_each(|frame| client.launch(0, SECOND + frame * frame * 1000 + frame * 5_000_000, 4_000_000));
    }
    let live = eventually("all frames, and the device", || {
        let report = undated(&server.get("/report.json")?);
        (report["frames"]["count"] == 200 && report["kernels"][0]["device_model"] == "Test GPU").then_some(report)
    });
    run.signal(rustix::process::Signal::TERM);
    run.wait();
    let replayed = binary().current_dir(host.root()).args(["explain", "run.rec", "--json=-"]).output().unwrap().stdout;
    let from_run = std::fs::read_to_string(host.path("run.json")).unwrap();
    assert_eq!(from_run.as_bytes(), replayed);
    assert_eq!(undated(&from_run), live);
}

#[test]
fn timings_that_come_frames_late_count_in_their_own_frames() {
    const QUEUED: u64 = 3;
    let pipeline = Pipeline::whole_run(None);
    stages(&[])[..2].iter().for_each(|input| pipeline.add(input));
    let duration = |frame: u64| SECOND / 2 + frame * 1000;
    for frame in 0..40 + QUEUED {
        let at = (frame + 1) * 2 * SECOND;
        let launch = (frame < 40).then_some(Record::Launches { operation: 0, at, exact: true, count: 1, work: 1 });
        let timing = frame.checked_sub(QUEUED).map(|done| Record::Timing {
            operation: 0,
            enqueued_at: (done + 1) * 2 * SECOND,
            wait: None,
            duration: Some(duration(done)),
            device_start: None,
            weight: 1,
            work: 1,
        });
        pipeline.add_events(ProgramId(1), &launch.into_iter().chain(timing).map(Event::from).collect::<Vec<_>>());
        (0..4)
            .for_each(|tick| pipeline.add_sample(&Sample::stale_marker("clock".into(), Time(at + tick * SECOND / 2))));
    }
    let program = pipeline.finish().program.unwrap();
    assert_eq!(program.frames().len(), 40);
    for frame in program.frames() {
        assert_eq!(frame.spent.unwrap().kernels, (duration(frame.number) as f64 / 1e9) as f32, "{}", frame.number);
    }
}
