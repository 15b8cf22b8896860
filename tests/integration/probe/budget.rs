//! What sampling keeps, and what the probe may cost.

use accel_protocol::LossReason;

use super::lab::{ALL, Lab, Running};
use super::receiver::{Operation, Receiver, private_address};

fn weight(total: &Operation) -> u64 {
    total.timings.iter().map(|timing| u64::from(timing.weight)).sum()
}

fn quantile(total: &Operation, fraction: f64) -> Option<u64> {
    let mut timings = total.timings.clone();
    timings.sort_by_key(|timing| timing.duration);
    let mut left = weight(total) as f64 * fraction;
    let reached = timings.iter().find(|timing| {
        left -= f64::from(timing.weight);
        left <= 0.0
    });
    reached?.duration
}

#[test]
fn a_sample_has_the_quantiles_of_the_whole_and_keeps_rare_and_long_kernels() {
    let Some(lab) = Lab::fake() else { return };
    let [whole, sample] = [ALL, &[]].map(|flags| lab.run(flags, "./on_fake mix").1);
    let [all, some] = [&whole, &sample].map(|heard| &heard.operations["common"]);
    assert_eq!((all.launches, some.launches), (240_000, 240_000));
    assert!(some.timings.len() < all.timings.len() / 3, "{}", some.timings.len());
    for (fraction, duration) in [(0.5, 7000), (0.995, 800_000)] {
        assert_eq!([all, some].map(|total| quantile(total, fraction)), [Some(duration); 2]);
    }
    assert!((216_000..264_000).contains(&weight(some)), "{}", weight(some));
    for name in ["rare", "long"] {
        let total = &sample.operations[name];
        assert_eq!(total.timings.len() as u64, total.launches, "{name}");
    }
    assert_eq!(sample.operations["rare"].stamps, 600);
}

#[test]
fn an_untimed_launch_allocates_nothing() {
    let Some(lab) = Lab::fake() else { return };
    let (outcome, heard) = lab.run(&["--no-force-profiling"], "./on_fake allocates");
    assert_eq!((outcome.value("allocations - before"), heard.launches("first")), (0, 300_001));
}

#[test]
fn held_events_are_bounded() {
    let Some(lab) = Lab::fake() else { return };
    let (outcome, heard) = lab.run(ALL, "./on_fake never_finishing");
    assert_eq!((outcome.value("fake_most_events()"), heard.launches("stuck")), (4096, 10_000));
    assert_eq!(heard.losses, [(LossReason::TooManyPending, 10_000 - 4096), (LossReason::Unfinished, 4096)].into());
}

#[test]
fn with_everything_full_it_adds_under_four_megabytes() {
    let Some(lab) = Lab::fake() else { return };
    let peak = |command| Running::start(command).finish(&mut []).value("peak KiB");
    let plain = peak(lab.shell("./on_fake hoards"));
    let stalled = [(); 2].map(|()| Receiver::bind(&private_address()));
    for [first, second] in
        [stalled.each_ref().map(|receiver| receiver.address.clone()), [(); 2].map(|()| private_address())]
    {
        let line = format!("ACCEL_EXPORTER_RUN_ADDRESS={second} ./on_fake hoards");
        let added = (peak(lab.probed("", ALL, &first, &line)) - plain) * 1024;
        assert!(added < 4_000_000, "{added} bytes");
        eprintln!("the probe added {added} bytes");
    }
}

#[test]
fn kernels_past_the_limit_of_names_are_still_counted() {
    let Some(lab) = Lab::fake() else { return };
    let (_, heard) = lab.run(&[], "./on_fake hoards");
    assert_eq!((heard.operations.len(), heard.launches("(other kernels)")), (1025, (3000 - 1024) * 40 + 10_000));
}
