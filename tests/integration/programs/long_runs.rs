//! Runs that change as they go, that outlast what is kept of them, or that share a name.

use std::collections::BTreeMap;
use std::time::Duration;

use accel_exporter::explain::{Cause, Note, OngoingSlowdowns, Report, Shape, SlowedBy};
use accel_exporter::model::{Event, ProgramId, Time};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::report::text;
use accel_exporter::simulation::{Scenario, Simulation};
use accel_exporter::timeline::Join;

use super::script::{FLAT_OUT, Script, Step, Then};

fn whole(frames: u64, seed: u64, step: impl Fn(u64, f64) -> Step) -> Report {
    let pipeline = Pipeline::whole_run(None);
    Script { seed, ..Script::new(frames) }.play(&pipeline, step);
    pipeline.finish().explain()
}

fn named(names: u32) -> Step {
    Step { names, kernel: 6.0 * f64::from(1 + names), reads: true, ..FLAT_OUT }
}

#[test]
fn frames_go_on_when_their_kernels_change_names() {
    for changes in [&[100][..], &[300], &[520], &[200, 400]] {
        let report = whole(600, 1, |frame, _| named(changes.iter().filter(|&&at| frame >= at).count() as u32));
        let mut onsets: Vec<_> =
            report.slowdowns.iter().map(|found| (found.first_frame, found.causes[0].cause)).collect();
        onsets.sort();
        let planted: Vec<_> = changes.iter().map(|&at| (at, Cause::MoreWork)).collect();
        assert_eq!((report.frames.count, onsets), (600, planted));
    }
}

#[test]
fn live_frames_go_on_too() {
    let pipeline = Pipeline::live(None);
    Script::new(2000).play(&pipeline, |frame, _| named(u32::from(frame >= 1000)));
    let frames = pipeline.with_timeline(|timeline| timeline.programs()[&ProgramId(1)].frames().to_vec());
    assert!(frames.len() > 1900, "{}", frames.len());
}

#[test]
fn frames_that_leave_much_of_the_loop_out_are_said_to_be_a_guess() {
    let report = whole(900, 1, |frame, _| if frame / 100 % 3 == 1 { Step { names: 1, ..FLAT_OUT } } else { FLAT_OUT });
    assert_eq!(report.notes, [Note::FramesInDoubt], "{:?}", report.frames);
}

#[test]
fn merged_frames_keep_their_quantiles_and_their_hitches() {
    let pipeline = Pipeline::live(None);
    Script::new(130_000).play(&pipeline, |frame, drawn| match frame {
        5_000 => Step { cpu: 100.0, kernel: 1.0, ..FLAT_OUT },
        9_000 => Step { cpu: 1.0, kernel: 60.0, ..FLAT_OUT },
        _ => Step { cpu: 1.0, kernel: if drawn < 0.7 { 1.0 } else { 2.0 }, ..FLAT_OUT },
    });
    let subject = pipeline.subject(None).unwrap();
    assert!(subject.program.as_ref().unwrap().frames().len() < 50_000);
    let Report { frames, hitches, .. } = subject.explain();
    let near = |seconds: Option<f64>, milliseconds: f64| (seconds.unwrap() * 1e3 / milliseconds - 1.0).abs() < 0.025;
    assert!(near(frames.p50_seconds, 2.55) && near(frames.p99_seconds, 3.72), "{frames:?}");
    let listed: Vec<_> = hitches.iter().map(|hitch| (hitch.frame, hitch.causes[0].cause)).collect();
    assert_eq!(listed, [(4_999, Cause::HostWork), (9_000, Cause::KernelWork)]);
    assert_eq!(frames.max_seconds, Some(hitches[0].seconds));
}

#[test]
fn an_episode_in_a_long_run_is_found() {
    for (cpu, frames) in [(7.0, 1260), (16.0, 230)] {
        let slow = 4000..4000 + frames;
        let report =
            whole(12_000, 1, |frame, _| if slow.contains(&frame) { Step { cpu, ..FLAT_OUT } } else { FLAT_OUT });
        let [found] = report.slowdowns.as_slice() else { panic!("{:#?}", report.slowdowns) };
        assert!(found.first_frame.abs_diff(slow.start) <= 3 && found.last_frame.abs_diff(slow.end) <= 3, "{found:#?}");
    }
}

#[test]
fn a_drift_ends_where_and_as_high_as_it_did() {
    for (seed, (top, end, frames)) in
        (0..).zip([(3000, 3000, 3000), (2000, 3000, 3000), (3000, 3000, 5000), (2000, 3500, 5000)])
    {
        let cpu = |frame: u64| 3.0 + 10.0 * (frame.clamp(1000, top) - 1000) as f64 / (top - 1000) as f64;
        let report = whole(frames, seed, |frame, _| Step { cpu: cpu(if frame < end { frame } else { 0 }), ..FLAT_OUT });
        let [found] = report.slowdowns.as_slice() else { panic!("{:#?}", report.slowdowns) };
        assert!(found.shape == Shape::Drift && found.last_frame.abs_diff(end) <= 5, "{found:#?}");
        assert!((0.018_7..0.019_6).contains(&found.after_seconds), "{found:#?}");
    }
}

#[test]
fn the_demo_tells_one_story_however_long_it_runs() {
    let (pipeline, mut scenario) = (Pipeline::live(None), Scenario::phone_story(900, 1300));
    scenario.looping = true;
    let (mut simulation, mut due) = (Simulation::new(scenario, Time(1)), Time(1) + Duration::from_secs(70));
    while simulation.now() < Time(1) + Duration::from_secs(1500) {
        simulation.next().unwrap().iter().for_each(|input| pipeline.add(input));
        if simulation.now() >= due {
            due = due + Duration::from_secs(23);
            let slowdowns = pipeline.subject(None).unwrap().explain().slowdowns;
            let told: Vec<_> = slowdowns.iter().map(|found| (found.shape, found.causes[0].cause.name())).collect();
            assert!(
                !told.is_empty() && told.iter().all(|each| *each == (Shape::Step, "cap")),
                "{due:?}: {slowdowns:#?}"
            );
        }
    }
}

#[test]
fn the_wait_for_the_last_of_the_work_is_no_hitch() {
    let report = whole(100, 1, |frame, _| Step { kernel: if frame % 50 == 49 { 200.0 } else { 6.0 }, ..FLAT_OUT });
    assert_eq!(report.hitches.iter().map(|hitch| hitch.frame).collect::<Vec<_>>(), [49]);
}

#[test]
fn of_processes_with_one_name_the_report_is_of_the_slow_one() {
    let pipeline = Pipeline::live(None);
    for (program, frames, kernel) in [(1, 900, 6.0), (2, 300, 20.0), (3, 600, 9.0)] {
        Script { program: ProgramId(program), starts_at_milliseconds: program as f64 * 1e4, ..Script::new(frames) }
            .play(&pipeline, |_, _| Step { kernel, ..FLAT_OUT });
    }
    let launches = |slowed_by: &BTreeMap<_, _>| {
        pipeline.subject_of_worst(&Default::default(), slowed_by).unwrap().explain().kernels[0].launches
    };
    assert_eq!(
        (launches(&BTreeMap::new()), launches(&[(ProgramId(3), SlowedBy { share: 0.3, old: None })].into())),
        (300, 600)
    );
}

#[test]
fn a_live_report_has_none_of_an_earlier_run() {
    let pipeline = Pipeline::live(None);
    Script::new(500).play(&pipeline, |_, _| Step { names: 1, ..FLAT_OUT });
    Script { program: ProgramId(2), ..Script::new(200) }
        .play(&pipeline, |_, _| Step { then: Then::Sleep(1.0), ..FLAT_OUT });
    [1, 2].into_iter().for_each(|program| pipeline.add_events(ProgramId(program), &[Event::Ended]));
    let script = Script { program: ProgramId(3), starts_at_milliseconds: 9000.0, ..Script::new(300) };
    script.play(&pipeline, |_, _| Step { kernel: 12.0, ..FLAT_OUT });
    let kernels = pipeline.subject(None).unwrap().explain().kernels;
    assert_eq!(
        kernels.iter().map(|kernel| (&*kernel.name, kernel.launches)).collect::<Vec<_>>(),
        [("k1", 300), ("k0", 300)]
    );
    assert!((kernels[0].mean_seconds.unwrap() - 0.012).abs() < 0.000_2);
}

#[test]
fn a_kernel_wanders_only_if_its_times_differ_by_chance() {
    let first_line = |kernel: fn(u64, f64) -> f64| {
        let pipeline = Pipeline::whole_run(Some("k1:3".into()));
        Script::new(900).play(&pipeline, |launch, drawn| Step { kernel: kernel(launch, drawn), ..FLAT_OUT });
        text::render(&pipeline.finish().explain())
    };
    assert!(first_line(|_, drawn| 4.0 + 4.0 * drawn).contains("k1 wanders"));
    assert!(!first_line(|launch, _| [8.0, 2.0, 2.0][launch as usize % 3]).contains("wanders"));
}

#[test]
fn frames_that_double_early_in_a_long_run_have_slowed() {
    let report = whole(2000, 1, |frame, _| Step { cpu: if frame < 75 { 58.0 } else { 143.0 }, ..FLAT_OUT });
    assert!(report.slowdowns[0].first_frame.abs_diff(75) <= 1);
}

#[test]
fn another_stage_of_a_program_is_not_its_loop_under_other_names() {
    assert!(whole(600, 1, |frame, _| named(if frame < 300 { 0 } else { 3 })).slowdowns.is_empty());
}

/// The live gauge, looked at after each of `looks` frames of one run, and the report at the last.
fn live(looks: &[u64], step: impl Fn(u64) -> Step) -> (BTreeMap<Cause, f64>, Report) {
    let mut ongoing = OngoingSlowdowns::default();
    let look = |&frames: &u64| {
        let pipeline = Pipeline::live(None);
        Script::new(frames).play(&pipeline, |frame, _| step(frame));
        let mut subject = pipeline.subject(None).unwrap();
        ongoing.update(&Join::new(&subject.history), subject.program.as_ref().unwrap());
        subject.notes.extend(ongoing.slowed_by().old.map(Note::StillSlower));
        (ongoing.seconds_by_cause(), subject.explain())
    };
    looks.iter().map(look).collect::<Vec<_>>().pop().unwrap()
}

fn sleeping(milliseconds: f64, is_now: bool, step: Step) -> Step {
    Step { then: Then::Sleep(if is_now { milliseconds } else { 0.0 }), ..step }
}

#[test]
fn neither_a_pause_nor_spikes_are_charged_to_a_lasting_cause() {
    for (every, milliseconds) in [(1950, 5000.0), (50, 40.0)] {
        let (gauge, _) = live(&[2000], |frame| match frame {
            ..1000 => FLAT_OUT,
            _ => sleeping(milliseconds, frame % every == 0, Step { kernel: 9.0, ..FLAT_OUT }),
        });
        assert!((gauge[&Cause::KernelWork] - 0.003).abs() < 0.000_3, "{gauge:?}");
    }
}

#[test]
fn spikes_among_merged_frames_cost_what_they_do_among_whole_ones() {
    let (gauge, _) =
        live(&[120_000], |frame| sleeping(20.0, frame % 200 == 0, Step { cpu: 0.5, kernel: 1.0, ..FLAT_OUT }));
    assert!((gauge[&Cause::HostBlocked] - 0.000_1).abs() < 0.000_02, "{gauge:?}");
}

#[test]
fn an_old_slowdown_outlives_a_moment_of_fast_frames_and_is_not_hidden_by_spikes() {
    let (gauge, report) = live(&[4000, 20_000, 20_130, 24_000], |frame| match frame {
        ..1000 | 20_000..20_130 => Step { cpu: 13.0, ..FLAT_OUT },
        _ => sleeping(150.0, frame > 22_000 && frame % 50 == 0, Step { cpu: 43.0, ..FLAT_OUT }),
    });
    assert!((gauge[&Cause::HostWork] - 0.03).abs() < 0.002, "{gauge:?}");
    assert!(report.slowdowns.iter().any(|found| found.shape == Shape::Spikes && found.ongoing));
    assert_eq!(report.slowed_by(), Some(Cause::HostWork));
    assert!(text::render(&report).lines().next().unwrap().contains("ago (host_work)"));
}

#[test]
fn a_tenfold_slowdown_outlives_four_seconds_of_fast_frames() {
    let cpu = |frame| if frame < 1000 || (10_000..10_400).contains(&frame) { 3.0 } else { 93.0 };
    let (gauge, _) = live(&[2500, 10_000, 10_400, 11_000], |frame| Step { cpu: cpu(frame), ..FLAT_OUT });
    assert!((gauge[&Cause::HostWork] - 0.09).abs() < 0.005, "{gauge:?}");
}

#[test]
fn a_cured_cause_is_not_blamed_for_a_slowdown_that_follows_at_once() {
    let step = |frame| match frame {
        1000..20_000 => Step { cpu: 43.0, ..named(0) },
        22_500.. => Step { cpu: 13.0, kernel: 36.0, ..named(1) },
        _ => Step { cpu: 13.0, ..named(0) },
    };
    // Whether or not a look falls between the two.
    for looks in [&[4000, 20_000, 22_500, 24_000][..], &[4000, 20_000, 24_000]] {
        let (gauge, _) = live(looks, step);
        assert!(gauge[&Cause::HostWork] < 0.001 && gauge[&Cause::MoreWork] > 0.028, "{gauge:?}");
    }
}

#[test]
fn stalls_that_keep_coming_count_in_the_gauge() {
    let (gauge, _) = live(&[4010], |frame| match frame {
        ..1000 => FLAT_OUT,
        _ => sleeping(200.0, frame % 50 == 0, Step { kernel: 8.0, ..FLAT_OUT }),
    });
    assert!((gauge[&Cause::KernelWork] - 0.002).abs() < 0.000_3, "{gauge:?}");
}

#[test]
fn an_old_slowdown_is_forgotten_once_frames_stay_fast() {
    let cpu = |frame| if (1000..20_000).contains(&frame) || frame > 23_000 { 43.0 } else { 13.0 };
    let step = |frame| Step { cpu: cpu(frame), ..FLAT_OUT };
    assert!(live(&[4000, 19_999], step).1.old_slowdown().is_some());
    assert!(live(&[4000, 19_999, 22_000, 24_000], step).1.old_slowdown().is_none());
}

#[test]
fn cheap_spikes_that_began_first_do_not_lead_a_large_step() {
    let step = |frame| Step { kernel: if frame < 1000 { 6.0 } else { 14.0 }, ..FLAT_OUT };
    let report = whole(4000, 1, |frame, _| sleeping(20.0, frame % 100 == 99, step(frame)));
    assert_eq!(report.slowdowns.iter().map(|found| found.shape).collect::<Vec<_>>(), [Shape::Step, Shape::Spikes]);
}
