use accel_exporter::explain::{Cause, Component, Evidence, Missing, Note, Report, Shape, SpreadPlace};
use accel_exporter::model::{
    Definition, Event, Input, ProgramId, Readings, Sample, ThrottleReason, Time, quantities as q,
};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::recording::MAGIC;
use accel_exporter::report::text;
use accel_exporter::simulation::{Fault, Rhythm, Scenario, Simulation, score};
use accel_protocol::{DeviceKind, OperationKind, Record};

use crate::support::{assert_golden, binary, project_file};

#[test]
fn planted_causes_are_named() {
    let (mut runs, mut right, mut steps, mut on_time) = (0, 0, 0, 0);
    for (row, plant) in (0..).zip(Fault::all()) {
        let score = score(plant, Rhythm::FlatOut, row * 100..row * 100 + 10);
        assert!(score.right_cause >= 8, "{plant:?}: {score:?}");
        (runs, right) = (runs + score.runs, right + score.right_cause);
        if plant.shape() == Shape::Step {
            (steps, on_time) = (steps + score.runs, on_time + score.right_onset);
        }
    }
    assert!(right * 100 >= runs * 95 && on_time * 100 >= steps * 95, "{right} of {runs}; {on_time} of {steps}");
}

#[test]
fn steady_runs_report_nothing() {
    let score = score(Fault::Nothing, Rhythm::FlatOut, 0..200);
    assert!(score.reported <= 2, "{score:?}");
}

#[test]
fn the_hardware_is_blamed_however_the_app_is_paced_or_waits() {
    for rhythm in [Rhythm::Callback, Rhythm::Paced, Rhythm::Requests] {
        let rows = (0..).zip(Fault::of_hardware()).map(|(row, fault)| score(fault, rhythm, row * 100..row * 100 + 7));
        let misses: Vec<u64> = rows.flat_map(|score| score.misses).collect();
        assert!(misses.len() <= 2, "{rhythm:?}: {misses:?}");
        let steady = score(Fault::Nothing, rhythm, 0..40);
        assert!(steady.reported <= 1, "{rhythm:?}: {steady:?}");
    }
}

#[test]
fn the_phone_story_is_told_in_plain_words_and_its_causes_add_up() {
    let report = Scenario::phone_story(75, 160).subject().explain();
    let [slowdown] = report.slowdowns.as_slice() else { panic!("{report:?}") };
    let causes: Vec<_> =
        slowdown.causes.iter().map(|finding| (finding.cause.name(), finding.component.as_str())).collect();
    assert_eq!(causes, [("cap", "policy7"), ("migration", "policy0"), ("governor", "mali0")]);
    assert_eq!(slowdown.first_frame, 75);
    assert!(
        (slowdown.causes.iter().map(|finding| finding.seconds).sum::<f64>() - slowdown.added_seconds()).abs() < 1e-12
    );
    assert_golden(&project_file("tests/reports/phone.txt"), &text::render(&report));
}

#[test]
fn a_run_that_was_throttled_from_the_start_is_reported_as_such() {
    let report = Scenario::phone_story(0, 160).subject().explain();
    assert!(report.slowdowns.is_empty());
    assert!(
        matches!(report.throttles.as_slice(), [throttle] if throttle.throughout && throttle.reason == ThrottleReason::Cap)
    );
    assert!(text::render(&report).contains("Throttled nearly throughout (cap): The Cortex-X3 was capped"));
}

fn largest_cause_without(scenario: &Scenario, hidden: &[&Definition]) -> (Cause, Vec<Evidence>) {
    let pipeline = Pipeline::whole_run(None);
    for mut input in Simulation::new(scenario.clone(), Time(1_000_000_000)).flatten() {
        if let Input::Hardware(sample) = &mut input {
            let mut shown = Readings::default();
            let kept = sample.readings.as_slice().iter().filter(|reading| !hidden.contains(&reading.key.definition()));
            kept.for_each(|reading| shown.put_number(&reading.key, reading.value));
            sample.readings = shown;
        }
        pipeline.add(&input);
    }
    let largest = pipeline.finish().explain().slowdowns.remove(0).causes.remove(0);
    (largest.cause, largest.evidence)
}

#[test]
fn the_governor_is_not_blamed_where_a_throttle_could_not_have_been_seen() {
    let (load, busy) = (&q::DEVICE_UTILIZATION.definition, &q::DEVICE_BUSY.definition);
    let (device_limit, cpu_limit) = (&q::DEVICE_FREQUENCY_LIMIT.definition, &q::CPU_FREQUENCY_LIMIT.definition);
    for seed in 0..8 {
        let scenario = Scenario::random(Fault::One(Cause::Governor, Shape::Step), seed);
        // As on an NVIDIA card, which has throttle reasons but no limit.
        assert_eq!(largest_cause_without(&scenario, &[load, busy, device_limit]).0, Cause::Governor, "{seed}");
        let hidden = [load, busy, device_limit, cpu_limit, &q::THROTTLED.definition];
        let (cause, evidence) = largest_cause_without(&scenario, &hidden);
        assert!(cause == Cause::Unexplained && evidence.contains(&Evidence::LimitsUnread), "{evidence:?}");
    }
}

/// One kernel on an FPGA, launched 400 times; `times` gives its host, queue and device microseconds.
fn fpga_run(name: &str, waits_in_a_call: bool, mut times: impl FnMut(u64) -> [u64; 3]) -> Report {
    let mut records = vec![
        Record::Device { id: 0, name: "Stratix V".into(), vendor: "Intel".into(), kind: DeviceKind::Fpga, pci: None },
        Record::Operation { id: 0, device: 0, kind: OperationKind::Kernel(name.into()) },
    ];
    let mut now = 1;
    for launch in 0..400 {
        let [host, wait, duration] = times(launch).map(|microseconds| microseconds * 1000);
        let at = now + host;
        now = at + wait + duration;
        records.extend([
            Record::Launches { operation: 0, at, exact: true, count: 1, work: 1 },
            Record::Timing {
                operation: 0,
                enqueued_at: at,
                wait: Some(wait),
                duration: Some(duration),
                device_start: None,
                weight: 1,
                work: 1,
            },
            Record::Host { at: now, waiting: if waits_in_a_call { wait + duration } else { 0 }, cpu: 0 },
        ]);
    }
    let pipeline = Pipeline::whole_run(None);
    pipeline.add_events(ProgramId(1), &[Event::Started { app: "rodinia".into() }]);
    pipeline.add_events(ProgramId(1), &records.into_iter().map(Event::from).collect::<Vec<_>>());
    pipeline.add_sample(&Sample::stale_marker("clock".into(), Time(now)));
    pipeline.finish().explain()
}

#[test]
fn a_kernels_spread_is_placed_where_it_lies() {
    for (noisy, place) in
        [(0, SpreadPlace::Host), (1, SpreadPlace::Queueing), (2, SpreadPlace::Device), (3, SpreadPlace::Steady)]
    {
        let mut random = fastrand::Rng::with_seed(3);
        let report = fpga_run("nw", true, |_| {
            std::array::from_fn(|part| [200, 50, 5000][part] + random.u64(..if part == noisy { 2000 } else { 20 }))
        });
        assert_eq!(report.kernels[0].spread.unwrap().mostly, place);
        assert!(report.slowdowns.is_empty());
    }
}

/// Its kernel goes from 5 to 9 ms at launch 200.
fn uneven_fpga_run(waits_in_a_call: bool) -> Report {
    let mut random = fastrand::Rng::with_seed(4);
    fpga_run("nw\u{1b}[2J\nforged", waits_in_a_call, |launch| {
        [random.u64(0..6).pow(3) * 3000, 50, if launch < 200 { 5000 } else { 9000 } + random.u64(..50)]
    })
}

#[test]
fn uneven_launches_that_are_each_waited_for_are_frames_in_doubt_whose_slowdown_is_found() {
    let report = uneven_fpga_run(true);
    assert_eq!((report.frames.count, report.notes.as_slice()), (400, &[Note::FramesInDoubt][..]));
    let [slowdown] = report.slowdowns.as_slice() else { panic!("{:#?}", report.slowdowns) };
    assert!(
        slowdown.first_frame.abs_diff(200) <= 2 && (slowdown.added_seconds() - 0.004).abs() < 1e-4,
        "{slowdown:#?}"
    );
}

#[test]
fn with_no_pattern_a_kernels_own_slowdown_is_found_and_missing_readings_are_named() {
    let report = uneven_fpga_run(false);
    assert!(report.frames.source.is_none());
    let [slowdown] = report.slowdowns.as_slice() else { panic!("{report:?}") };
    assert!(
        slowdown.kernel.is_some()
            && slowdown.first_frame.abs_diff(200) <= 2
            && slowdown.causes[0].cause == Cause::Unexplained
    );
    let Some(Evidence::Unread(missing)) = slowdown.causes[0].evidence.last() else { panic!("{slowdown:?}") };
    assert!(missing.contains(&Missing::Clock(Component::Device("Stratix V".into()))));
    let text = text::render(&report);
    assert!(text.contains("no repeating pattern") && !text.contains('\u{1b}') && !text.contains("\nforged"), "{text}");
}

#[test]
fn files_that_cannot_be_explained_get_one_clear_line() {
    let folder = tempfile::tempdir().unwrap();
    let later = [MAGIC, &[200]].concat();
    for (bytes, cause) in [(&b""[..], "empty"), (&MAGIC[..9], "ends within its header"), (&later, "upgrade")] {
        std::fs::write(folder.path().join("file"), bytes).unwrap();
        let output = binary().current_dir(folder.path()).args(["explain", "file"]).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(cause) && message.lines().count() == 1, "{message}");
    }
    let output = binary().current_dir(folder.path()).args(["explain", "file", "--json", "./file"]).output().unwrap();
    assert!(!output.status.success() && std::fs::read(folder.path().join("file")).unwrap() == later);
}

#[test]
fn a_recording_cut_or_damaged_anywhere_gives_what_came_before() {
    let mut file = Vec::new();
    Scenario::phone_story(75, 160).record(&mut file).unwrap();
    let frames = |bytes: &[u8]| {
        Pipeline::replay(bytes, None).ok().map(|subject| (subject.notes.is_empty(), subject.explain().frames.count))
    };
    assert_eq!(frames(&file), Some((true, 160)));
    let mut most = 0;
    for place in (1..20).map(|part| file.len() * part / 20) {
        let (whole, count) = frames(&file[..place]).unwrap();
        assert!(!whole && count >= most);
        most = count;
        let mut damaged = file.clone();
        damaged[place..place + 20].fill(0x55);
        assert_eq!(frames(&damaged), Some((false, count)));
    }
    assert!(most > 140);
}
