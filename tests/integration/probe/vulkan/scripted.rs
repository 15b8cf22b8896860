//! Counts, times and failures. The driver prints any harm, and its totals, so that the output would differ.

use accel_protocol::{LossReason, Record};

use super::{SCRIPTED, SUBMISSION, durations, lab};
use crate::probe::lab::{ALL, exporter};
use crate::probe::receiver::Heard;

#[track_caller]
fn run_unchanged(line: &str) -> Option<Heard> {
    Some(lab(&["fake_driver", "scenarios"])?.run_unchanged_after(SCRIPTED, line))
}

/// The first submission resets the queries, and so its dispatches have none. Its own timestamps wrap.
#[test]
fn submissions_and_lone_dispatches_are_counted_and_timed() {
    let Some(heard) = run_unchanged("./scenarios once") else { return };
    assert_eq!(heard.counts(), [(SUBMISSION, 30, 30), ("first", 30, 29), ("second", 30, 29)]);
    for (name, microseconds) in [(SUBMISSION, 400), ("first", 100), ("second", 300)] {
        assert!(durations(&heard, name).iter().all(|each| *each == microseconds), "{heard:?}");
        assert_eq!(heard.operations[name].work, 30 * microseconds);
        assert_eq!(heard.operations[name].devices, ["0000:3a:00.0"]);
    }
    assert!(heard.losses.is_empty(), "{heard:?}");
}

#[test]
fn dispatches_with_no_barrier_between_them_have_no_time_of_their_own() {
    let Some(heard) = run_unchanged("./scenarios side_by_side") else { return };
    assert_eq!(heard.counts(), [(SUBMISSION, 30, 30), ("first", 30, 0), ("second", 90, 58)]);
    assert_eq!((durations(&heard, "second"), heard.losses.len()), (vec![20; 58], 0));
}

#[test]
fn reused_and_secondary_buffers_count_at_each_submission() {
    let Some(heard) = run_unchanged("./scenarios reused") else { return };
    assert_eq!(heard.counts(), [(SUBMISSION, 60, 60), ("first", 60, 0), ("second", 120, 0)]);
    assert_eq!(durations(&heard, SUBMISSION), [700; 60]);
}

#[test]
fn what_is_never_submitted_is_not_counted_and_keeps_no_query() {
    let Some(heard) = run_unchanged("./scenarios unsubmitted") else { return };
    assert_eq!((heard.counts(), heard.losses.len()), (vec![(SUBMISSION, 2, 2), ("first", 2, 1)], 0));
}

#[test]
fn a_pipeline_goes_by_its_latest_name_or_else_by_a_hash_that_every_run_gives() {
    let Some(heard) = run_unchanged("./scenarios names && ./scenarios names") else { return };
    let (mut hashed, named): (Vec<_>, Vec<_>) =
        heard.counts().into_iter().map(|(name, count, _)| (count, name)).partition(|each| each.1.starts_with("main~"));
    hashed.sort_unstable();
    assert_eq!(hashed.iter().map(|(count, name)| (*count, name.len())).collect::<Vec<_>>(), [(2, 13), (6, 13)]);
    assert_eq!(named, [(12, SUBMISSION), (2, "first"), (2, "renamed \u{fffd}")]);
}

#[test]
fn threads_use_several_queues_and_gpus() {
    let Some(heard) = run_unchanged("./scenarios queues") else { return };
    assert_eq!((heard.launches(SUBMISSION), heard.operations["no timestamps"].timings.len()), (1200, 0));
    assert_eq!(heard.launches("no timestamps"), 300);
    for (name, gpu) in [("queue 0", "0000:3a:00.0"), ("queue 1", "0000:3a:00.0"), ("other gpu", "0000:5b:00.0")] {
        let times = durations(&heard, name);
        assert!(!times.is_empty() && times.iter().all(|each| *each == 100), "{name}: {times:?}");
        assert_eq!((heard.launches(name), &heard.operations[name].devices[..]), (300, &[gpu.to_owned()][..]));
    }
}

#[test]
fn batches_that_cannot_take_timestamps_are_only_counted() {
    let Some(heard) = run_unchanged("./scenarios untimable") else { return };
    assert_eq!(heard.counts(), [(SUBMISSION, 3, 0)]);
}

#[test]
fn a_failing_driver_fails_the_program_no_more_than_it_would() {
    let Some(lab) = lab(&["fake_driver", "scenarios"]) else { return };
    for (fault, expected) in [
        ("FAKE_LOST_AT=11", [(SUBMISSION, 10, 10), ("first", 10, 9)]),
        ("FAKE_FULL_UNTIL=10", [(SUBMISSION, 30, 20), ("first", 30, 19)]),
        ("FAKE_NO_QUERIES=1", [(SUBMISSION, 30, 0), ("first", 30, 0)]),
    ] {
        assert_eq!(lab.run_unchanged_after(SCRIPTED, &format!("{fault} ./scenarios failing")).counts(), expected);
    }
}

#[test]
fn a_loader_may_unload_the_layer_and_a_gpu_stays_one_device() {
    let Some(heard) = run_unchanged("./scenarios again") else { return };
    assert_eq!((heard.counts(), heard.apps.len()), (vec![(SUBMISSION, 70, 70), ("first", 70, 0)], 1));
    assert_eq!(heard.count(|record| matches!(record, Record::Device { .. })), 1);
}

#[test]
fn over_the_budget_counts_stay_exact_and_a_sample_is_timed() {
    let Some(lab) = lab(&["fake_driver", "loop"]) else { return };
    let line = "FAKE_INSTANT=1 ./loop frames=50000 dispatches=20 in_flight=3 images=3";
    for (budget, timed) in [("100", 1..5000), ("0", 0..1)] {
        let (outcome, heard) = lab.run_after(SCRIPTED, &["--timed-per-second", budget], line);
        assert!(outcome.status == Some(0) && !outcome.text.contains("HARM"), "{outcome:?}");
        assert_eq!([SUBMISSION, "convert", "filter"].map(|name| heard.launches(name)), [50_000, 50_000, 1_000_000]);
        assert!(heard.operations.values().all(|each| timed.contains(&each.timings.len())), "{:?}", heard.counts());
        assert_eq!(heard.lost(LossReason::BadTimestamp), 0);
    }
}

/// Its results are read while the queries still hold those of an earlier frame, and its batches wait for their images.
#[test]
fn neither_a_stale_result_nor_a_wait_for_an_image_is_taken_for_gpu_time() {
    let Some(lab) = lab(&["fake_driver", "loop"]) else { return };
    let line = "FAKE_HZ=200 FAKE_ACQUIRES_SOON=1 ./loop frames=60 groups=800 in_flight=3 images=3 change=range at=40";
    let (outcome, heard) = lab.run_after(SCRIPTED, ALL, line);
    assert!(!outcome.text.contains("HARM"), "{outcome:?}");
    assert_eq!(durations(&heard, SUBMISSION), [[900; 40].as_slice(), &[1800; 20]].concat());
}

#[test]
fn it_is_off_unless_asked_for_and_there_once_however_often_it_is() {
    let Some(lab) = lab(&["fake_driver", "scenarios"]) else { return };
    assert_eq!(lab.run_unchanged_after(SCRIPTED, "ACCEL_EXPORTER_NO_VULKAN=1 ./scenarios once").apps.len(), 0);
    let copy = format!("{} env --probe-dir copy | sed -n 's/^XDG_CONFIG_DIRS=//p'", exporter());
    let heard = lab.run_after(SCRIPTED, ALL, &format!("XDG_DATA_DIRS=$({copy}) ./scenarios once")).1;
    assert_eq!((heard.launches(SUBMISSION), heard.apps.len()), (30, 1));
}
