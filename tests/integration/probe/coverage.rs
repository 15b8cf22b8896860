//! What the probe reports.

use accel_protocol::{DeviceKind, LossReason, Record};

use super::lab::Lab;
use super::receiver::Timing;

#[test]
fn every_transfer_with_its_bytes() {
    let Some(lab) = Lab::pocl() else { return };
    let heard = lab.run_unchanged("./on_pocl transfers");
    let totals: Vec<_> =
        heard.operations.iter().map(|(name, total)| (name.as_str(), total.launches, total.work)).collect();
    let expected = [
        ("[copy]", 6, 1 + 2 + 4 + 8 + 16 + 32),
        ("[fill]", 3, 1024 + 2048 + 4096),
        ("[map]", 3, 64 + 256 + 512),
        ("[migrate]", 2, 2 * 65536 + 128),
        ("[read]", 3, 8 + 32 + 128),
        ("[unmap]", 3, 0),
        ("[write]", 3, 1 + 4 + 16),
    ];
    assert_eq!(totals, expected);
    assert!(heard.counts().iter().all(|(_, launches, timed)| *launches == *timed as u64), "{heard:?}");
}

#[test]
fn tasks_clones_native_kernels_and_reused_handles() {
    let Some(lab) = Lab::pocl() else { return };
    let heard = lab.run_unchanged("./on_pocl kernels");
    let expected = [("(native kernel)", 1, 1), ("[read]", 1, 1), ("add", 2, 2), ("first", 6, 6), ("second", 6, 6)];
    assert_eq!((heard.counts(), heard.operations["first"].work), (expected.to_vec(), 5 * 8 + 1));
    assert_eq!(lab.run_unchanged("./on_pocl command_buffer").launches("(command buffer)"), 1);
}

#[test]
fn threads_and_queues_are_counted_exactly_at_any_budget() {
    let Some(lab) = Lab::pocl() else { return };
    for budget in ["0", "1000", "all"] {
        let (outcome, heard) = lab.run(&["--timed-per-second", budget], "./on_pocl threads");
        let total = &heard.operations["first"];
        assert_eq!((outcome.status, total.launches, total.work), (Some(0), 15_000, 15_000 * 8));
        assert_eq!(total.timings.is_empty(), budget == "0");
        assert_eq!(heard.count(|record| matches!(record, Record::Device { .. })), 1, "a sub-device is its parent");
    }
}

#[test]
fn a_trace_tells_a_programs_queues_apart() {
    let Some((lab, perfetto)) = Lab::pocl().zip(crate::support::Perfetto::find()) else { return };
    lab.report("", "run --timed-per-second all --trace trace ./on_pocl threads");
    let queues = ("substr(name, 1, 7)", "track WHERE name GLOB 'Queue *' GROUP BY substr(name, 1, 7)");
    let [queues] = perfetto.rows(&std::fs::read(lab.path("trace")).unwrap(), [queues]);
    assert_eq!(queues, serde_json::json!([["Queue 1"], ["Queue 2"]]));
}

#[test]
fn a_program_that_only_polls() {
    let Some(lab) = Lab::pocl() else { return };
    assert_eq!(lab.run_unchanged("./on_pocl polls").counts(), [("first", 5, 5)]);
}

#[test]
fn identical_cards_are_told_apart_by_their_bus() {
    let Some(lab) = Lab::fake() else { return };
    let heard = lab.run_unchanged("./on_fake two_devices");
    let bus =
        |record: &Record| if let Record::Device { pci, .. } = record { pci.map(|pci| pci.to_string()) } else { None };
    assert_eq!(heard.others.iter().filter_map(bus).collect::<Vec<_>>(), ["0000:3b:00.0", "0000:5e:00.0"]);
    assert_eq!(heard.operations["first"].timings, [Timing { wait: Some(300), duration: Some(7000), weight: 1 }; 8]);
}

#[test]
fn bad_timestamps_are_rejected_one_interval_at_a_time() {
    let Some(lab) = Lab::fake() else { return };
    let heard = lab.run_unchanged("./on_fake bad_timestamps");
    let intervals = |name: &str| heard.operations[name].timings.first().map(|timing| (timing.wait, timing.duration));
    for name in ["reversed", "zero", "absurd"] {
        assert_eq!(intervals(name), Some((Some(300), None)), "{name}");
    }
    assert_eq!(intervals("unqueued"), Some((None, Some(7000))));
    assert_eq!((intervals("untouched"), intervals("failing")), (None, None));
    assert_eq!(intervals("good"), Some((Some(300), Some(7000))));
    assert_eq!(heard.losses, [(LossReason::BadTimestamp, 6), (LossReason::Unfinished, 1)].into());
}

#[test]
fn an_fpgas_channel_tasks_and_temperature() {
    let Some(lab) = Lab::fake() else { return };
    let heard = lab.run_unchanged("FAKE_DEVICE=fpga ./on_fake channels");
    assert_eq!(heard.counts(), [("read", 20, 20), ("write", 20, 20)]);
    assert!(heard.operations["read"].timings.iter().all(|timing| timing.duration == Some(7000)));
    assert_eq!(heard.count(|record| matches!(record, Record::Device { kind: DeviceKind::Fpga, .. })), 1);
    assert!(heard.others.contains(&Record::Temperature { device: 0, millicelsius: 61_000 }));
}

#[test]
fn launches_from_callbacks_inside_the_driver() {
    let Some(lab) = Lab::fake() else { return };
    assert_eq!(lab.run_unchanged("FAKE_DEVICE=fpga ./on_fake callbacks").counts(), [("first", 2, 2), ("second", 2, 2)]);
}

#[test]
fn a_stuck_command_hides_no_later_one_and_is_let_go_with_its_queue() {
    let Some(lab) = Lab::fake() else { return };
    let heard = lab.run_unchanged("./on_fake stuck_out_of_order");
    assert_eq!((heard.counts(), heard.lost(LossReason::Unfinished)), (vec![("first", 5, 5), ("stuck", 2, 0)], 2));
}

#[test]
fn frames_are_split_into_host_work_and_waiting() {
    let Some(lab) = Lab::fake() else { return };
    // An emulator's translating is CPU time of the process too: a fixed amount, which longer frames outweigh.
    let stretch = crate::support::emulator().map_or(1, |_| 10);
    let heard = lab.run_unchanged(&format!("STRETCH={stretch} ./on_fake frames"));
    assert_eq!(heard.count(|record| matches!(record, Record::FrameMark { .. })), 20);
    let (waiting, cpu) = heard.others.iter().fold((0, 0), |sum, record| match record {
        Record::Host { waiting, cpu, .. } => (sum.0 + waiting, sum.1 + cpu),
        _ => sum,
    });
    let (waiting, cpu) = (waiting / stretch, cpu / stretch);
    assert!(waiting >= 60_000_000, "{waiting}");
    assert!((36_000_000..80_000_000).contains(&cpu), "the driver's 60 ms of spinning are not the host's: {cpu}");
}

#[test]
fn the_frame_header_is_clean_in_old_c_and_in_cpp() {
    let Some(lab) = Lab::empty().filter(|_| crate::support::require(&["c++"])) else { return };
    std::fs::write(lab.path("use.c"), "#include <accel_frame.h>\nint main(void) { accel_frame_mark(); }\n").unwrap();
    let include = crate::support::project_file("include");
    for compiler in ["cc -std=c99", "c++ -x c++ -std=c++11"] {
        let line = format!("{compiler} -Wall -Wextra -Werror -pedantic -I\"$INCLUDE\" use.c -ldl && ./a.out");
        assert!(lab.shell(&line).env("INCLUDE", &include).status().unwrap().success(), "{compiler}");
    }
}
