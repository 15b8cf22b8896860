//! A frame is work plus slack.

use accel_exporter::explain::{Bound, Cause, Evidence, Measure, OngoingSlowdowns, Report, SpreadPlace};
use accel_exporter::model::{Sample, Time};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::report::verdict;
use accel_exporter::timeline::Join;

use super::script::{Script, Step, Then, USUAL};

const FRAMES: u64 = 600;

fn play(pipeline: &Pipeline, seed: u64, step: impl Fn(u64, f64) -> Step) -> Time {
    Script { seed, ..Script::new(FRAMES) }.play(pipeline, step)
}

/// The reports of several seeds, of a program that changes midway.
fn reports(before: impl Fn(f64) -> Step, after: impl Fn(f64) -> Step) -> impl Iterator<Item = Report> {
    (0..8).map(move |seed| {
        let pipeline = Pipeline::whole_run(None);
        play(&pipeline, seed, |frame, drawn| if frame < FRAMES / 2 { before(drawn) } else { after(drawn) });
        pipeline.finish().explain()
    })
}

#[track_caller]
fn assert_found(report: &Report, cause: Cause, milliseconds: f64) {
    let [slowdown] = report.slowdowns.as_slice() else { panic!("{:#?}", report.slowdowns) };
    assert_eq!(slowdown.causes[0].cause, cause, "{slowdown:#?}");
    assert!((slowdown.causes[0].seconds * 1e3 / milliseconds - 1.0).abs() < 0.15, "{slowdown:#?}");
    assert!(slowdown.first_frame.abs_diff(FRAMES / 2) <= 2, "{slowdown:#?}");
}

fn gap(mean: f64, drawn: f64) -> Then {
    Then::Sleep(-mean * (1.0 - drawn).ln())
}

#[test]
fn work_that_grows_within_the_pace_or_overruns_it_is_blamed_and_idleness_is_not() {
    for (kernel, waits_in_a_call) in [(18.0, true), (18.0, false), (45.0, true)] {
        let usual = Step { waits_in_a_call, ..USUAL };
        for report in reports(|_| usual, |_| Step { kernel, ..usual }) {
            assert_found(&report, Cause::KernelWork, kernel - USUAL.kernel);
            assert_eq!(
                (report.slowdowns[0].measure, report.slowdowns[0].causes[0].kernel()),
                (Measure::Work, Some("k1"))
            );
            assert!((report.frames.pace_seconds.unwrap() - 0.037).abs() < 0.000_4);
        }
    }
}

/// One tick in ten, of 27 a second, is lost in the last case.
#[test]
fn the_rate_is_said_to_hold_through_a_freeze_but_not_while_ticks_are_missed() {
    let holds = "It still holds 27 fps.";
    for (every, kernel, said) in [(1, 18.0, holds), (450, 900.0, holds), (9, 45.0, "It fell from 27 fps to 24 fps.")] {
        let pipeline = Pipeline::whole_run(None);
        play(&pipeline, 1, |frame, _| match frame {
            _ if frame < FRAMES / 2 => USUAL,
            _ => Step { kernel: if frame % every == 0 { kernel } else { 18.0 }, ..USUAL },
        });
        let verdict = verdict::of_report(&pipeline.finish().explain());
        assert!(verdict.contains(said), "{verdict}");
    }
}

#[test]
fn a_wait_that_overruns_the_pace_is_blocked_time() {
    for report in reports(|_| USUAL, |_| Step { then: Then::Sleep(60.0), ..USUAL }) {
        assert_eq!(report.slowdowns[0].causes[0].cause, Cause::HostBlocked);
    }
}

#[test]
fn a_fixed_wait_is_not_idleness() {
    let usual = Step { then: Then::Sleep(12.0), ..USUAL };
    for report in reports(|_| usual, |_| Step { kernel: 12.0, ..usual }) {
        assert_found(&report, Cause::KernelWork, 6.0);
        assert_eq!((report.slowdowns[0].measure, report.frames.phase_seconds["idle"]), (Measure::Interval, 0.0));
    }
    for report in reports(|_| usual, |drawn| Step { then: gap(60.0, drawn), ..usual }) {
        assert_eq!(report.slowdowns[0].causes[0].cause, Cause::HostBlocked, "gaps that turn irregular");
    }
}

#[test]
fn requests_that_thin_out_are_no_slowdown_and_costlier_ones_are() {
    let usual = |drawn| Step { then: gap(30.0, drawn), ..USUAL };
    for report in reports(usual, |drawn| Step { then: gap(120.0, drawn), ..USUAL }) {
        assert!(report.slowdowns.is_empty() && report.hitches.is_empty(), "{:#?}", report.slowdowns);
        assert_eq!(report.frames.bound_by, Some(Bound::Demand));
    }
    reports(usual, |drawn| Step { kernel: 12.0, ..usual(drawn) })
        .for_each(|report| assert_found(&report, Cause::KernelWork, 6.0));
}

#[test]
fn hitches_are_listed_and_counted_with_their_causes() {
    let pipeline = Pipeline::live(None);
    play(&pipeline, 1, |frame, _| match frame {
        100 => Step { then: Then::Sleep(900.0), ..USUAL },
        301 => Step { cpu: 150.0, ..USUAL },
        _ => USUAL,
    });
    let subject = pipeline.subject(None).unwrap();
    let listed: Vec<_> = subject.explain().hitches.iter().map(|hitch| (hitch.frame, hitch.causes[0].cause)).collect();
    assert_eq!(listed, [(100, Cause::HostBlocked), (300, Cause::HostWork)]);
    let (program, mut ongoing) = (subject.program.unwrap(), OngoingSlowdowns::default());
    (0..2).for_each(|_| ongoing.update(&Join::new(&subject.history), &program));
    let counted = program.app.frames.lock().clone().unwrap().hitches;
    assert_eq!(counted, [("host_blocked", 1), ("host_work", 1)].into());
}

#[test]
fn the_live_slowdown_is_recent_work_less_the_baseline_until_frames_stop() {
    let (pipeline, mut ongoing) = (Pipeline::live(None), OngoingSlowdowns::default());
    let end = play(&pipeline, 1, |frame, _| Step { kernel: [6.0, 12.0, 20.0][frame as usize / 200], ..USUAL });
    let mut added = || {
        let subject = pipeline.subject(None).unwrap();
        ongoing.update(&Join::new(&subject.history), &subject.program.unwrap());
        ongoing.seconds_by_cause().values().sum::<f64>()
    };
    assert!((added() - 0.014).abs() < 0.000_5);
    pipeline.add_sample(&Sample::stale_marker("clock".into(), end + std::time::Duration::from_secs(11)));
    assert_eq!(added(), 0.0);
}

#[test]
fn a_frame_can_be_several_launches_of_the_named_kernel() {
    let pipeline = Pipeline::whole_run(Some("k1:3".into()));
    play(&pipeline, 1, |_, _| USUAL);
    let report = pipeline.finish().explain();
    assert_eq!((report.frames.count, report.notes.len()), (FRAMES / 3, 0));
}

#[test]
fn a_wait_that_begins_is_not_idleness_however_early_or_even_it_is() {
    let flat_out = Step { then: Then::Sleep(0.0), ..USUAL };
    for (onset, then) in [(24, Then::Sleep(30.0)), (75, Then::Sleep(30.0)), (300, Then::NextTick(50.0))] {
        let pipeline = Pipeline::whole_run(None);
        play(&pipeline, 1, |frame, _| {
            if frame < onset { Step { kernel: 30.0, ..flat_out } } else { Step { kernel: 30.0, then, ..USUAL } }
        });
        let report = pipeline.finish().explain();
        assert_eq!(report.frames.phase_seconds["idle"], 0.0, "{onset}");
        assert!(onset < 30 || report.slowdowns[0].causes[0].cause == Cause::HostBlocked, "{onset}");
    }
}

#[test]
fn a_small_rise_counts_if_it_misses_ticks_and_not_if_it_is_lost_in_the_slack() {
    let at = |kernel| move |_| Step { cpu: 1.0, kernel, ..USUAL };
    reports(at(30.0), at(35.5)).for_each(|report| assert_found(&report, Cause::KernelWork, 5.5));
    let tiny = |kernel| move |_| Step { cpu: 0.1, kernel, then: Then::NextTick(100.0 / 3.0), ..USUAL };
    reports(tiny(0.1), tiny(0.4)).for_each(|report| assert!(report.slowdowns.is_empty()));
}

#[test]
fn a_kernel_that_grows_within_a_long_frame_is_told_of_by_itself() {
    let at = |kernel| move |_| Step { cpu: 30.0, kernel, then: Then::Sleep(0.0), ..USUAL };
    for report in reports(at(1.5), at(4.5)) {
        assert_found(&report, Cause::KernelWork, 3.0);
        assert_eq!((report.slowdowns[0].measure, report.slowdowns[0].kernel.as_deref()), (Measure::Kernel, Some("k1")));
    }
}

#[test]
fn host_work_that_grows_at_an_unchanged_interval_shows_the_pace() {
    for (period, warm_up) in [(33.0, 0), (40.0 / 3.0 + 10.0, 0), (100.0 / 3.0, 20)] {
        let pipeline = Pipeline::whole_run(None);
        play(&pipeline, 1, |frame, _| Step {
            cpu: if frame < FRAMES / 2 { 0.5 } else { 12.5 },
            kernel: 0.5,
            then: if frame < warm_up { Then::Sleep(0.0) } else { Then::NextTick(period) },
            ..USUAL
        });
        assert_found(&pipeline.finish().explain(), Cause::HostWork, 12.0);
    }
}

#[test]
fn a_service_may_warm_up_first_and_gaps_that_come_later_are_told_with_a_doubt() {
    for (warm_up, slowdowns) in [(60, 0), (300, 1)] {
        let pipeline = Pipeline::whole_run(None);
        play(&pipeline, 1, |frame, drawn| Step { then: gap(if frame < warm_up { 0.0 } else { 30.0 }, drawn), ..USUAL });
        let report = pipeline.finish().explain();
        let doubted =
            report.slowdowns.iter().filter(|found| found.causes[0].evidence.contains(&Evidence::IrregularGaps));
        assert_eq!((report.slowdowns.len(), doubted.count()), (slowdowns, slowdowns));
    }
}

#[test]
fn idleness_is_no_spread_on_the_host() {
    let place = |step: fn(f64) -> Step| {
        let kernels = reports(step, step).next().unwrap().kernels;
        kernels.iter().find(|kernel| kernel.name == "k1").unwrap().spread.unwrap().mostly
    };
    assert_eq!(place(|drawn| Step { kernel: 6.0 + 3.0 * drawn, then: gap(30.0, drawn), ..USUAL }), SpreadPlace::Device);
    assert_eq!(place(|drawn| Step { cpu: 3.0 + 9.0 * drawn, ..USUAL }), SpreadPlace::Host);
}

#[test]
fn a_kernel_with_a_fixed_range_has_more_work_only_if_it_grew_as_a_real_share_of_the_frame_did() {
    for (before, after, cause) in
        [(3.0, 6.0, Cause::MoreWork), (3.0, 12.0, Cause::KernelWork), (9.0, 18.0, Cause::KernelWork)]
    {
        for report in reports(|_| Step { kernel: before, ..USUAL }, |_| Step { kernel: after, items: 2, ..USUAL }) {
            assert_found(&report, cause, after - before);
        }
    }
}
