//! The real binary against simulated firmware.

use super::firmware::{
    DDR_READ_BYTES, DDR_WRITE_BYTES, Firmware, HWA_MICROSECONDS, HWA_PIXELS, HWA_SHARE, LATE_LOAD, Mood,
    SINCE_BOOT_LOAD, Sdk,
};
use super::kernel::Board;
use super::{assert_value, load};
use crate::support::{Scrape, Server, eventually};

const SDK_7_3: Sdk = Sdk { tasks: 260, heaps: 172, hwas: 352 };
const SDK_8_2: Sdk = Sdk { tasks: 388, heaps: 172, hwas: 256 };
const SDK_9_0: Sdk = Sdk { tasks: 388, heaps: 200, hwas: 256 };
const SDK_11_1: Sdk = Sdk { tasks: 392, heaps: 228, hwas: 256 };
const SDK_11_2: Sdk = Sdk { tasks: 392, heaps: 256, hwas: 256 };

const C7X_1: &str = "64800000.dsp";
const C7X_2: &str = "65800000.dsp";
const MCU2_0: &str = "5c00000.r5f";
const MCU2_1: &str = "5d00000.r5f";

fn success(scrape: &Scrape) -> Option<f64> {
    scrape.value("accel_collector_success", &[("collector", "ti")])
}

/// Scrapes until `ready`, and checks that no figure that must be discarded ever shows.
#[track_caller]
fn watch(server: &Server, what: &str, ready: impl Fn(&Scrape) -> bool) -> Scrape {
    server.scrape_until(what, |scrape| {
        for series in scrape.series.iter().filter(|series| series.name == super::LOAD) {
            assert!(
                ![SINCE_BOOT_LOAD, LATE_LOAD].map(|load| f64::from(load) / 1e4).contains(&series.value),
                "{series:?}"
            );
        }
        ready(scrape)
    })
}

/// Waits for two scrapes that are one sample apart, so that `counter` has grown by one `step`. Gives the second, and the
/// seconds between the two samples by the exporter's own clock, which show in the busy time of `core`.
fn one_sample_on(server: &Server, core: &str, counter: &str, step: f64) -> (Scrape, f64) {
    let totals = |scrape: &Scrape| {
        let busy = scrape.value("accel_device_busy_seconds_total", &[("device", core)])?;
        Some((scrape.value(counter, &[])?, busy / load(scrape, core)?)).filter(|_| success(scrape) == Some(1.0))
    };
    let mut last = None;
    eventually(counter, || {
        let scrape = server.scrape();
        let now = totals(&scrape);
        let (before, after) = std::mem::replace(&mut last, now).zip(now)?;
        (after.0 - before.0 == step).then_some((scrape, after.1 - before.1))
    })
}

/// `cores` are platform devices with their names. The core at `hwa.0` drives the accelerator `hwa.1`, called `hwa.2`.
fn reads_everything(
    mut board: Board,
    sdk: Sdk,
    cores: &[(&str, &str)],
    hwa: (usize, usize, &str),
    ddr: usize,
) -> Scrape {
    for (index, (device, _)) in cores.iter().enumerate() {
        let mut firmware = Firmware::new(sdk, 7_100 + index as u32);
        (firmware.hwa, firmware.counts_ddr) = ((index == hwa.0).then_some(hwa.1), index == ddr);
        firmware.task_count = [30, 24, 3][index % 3];
        board.add(device, firmware);
    }
    let server = board.exporter(&["--ti.model-gmacs=10", "--ti.current-fps=60.05", "--ti.wanted-fps=60"]);
    let scrape = watch(&server, "every reading", |scrape| {
        cores.iter().all(|(_, core)| load(scrape, core).is_some()) && success(scrape) == Some(1.0)
    });
    for (index, (_, core)) in cores.iter().enumerate() {
        let device = ("device", *core);
        assert_eq!(load(&scrape, core), Some((7_100 + index) as f64 / 1e4));
        assert!(scrape.value("accel_device_busy_seconds_total", &[device]).unwrap() > 0.0);
        assert_value(&scrape, "accel_ti_heap_used_bytes", &[device], 400_000.0);
        assert_value(&scrape, "accel_ti_task_utilization_ratio", &[device, ("task", "IPC_TEST_TX")], 0.02);
        assert_value(&scrape, "accel_ti_interrupt_utilization_ratio", &[device, ("interrupt", "hardware")], 0.0004);
    }
    let readable_tasks = if sdk.tasks == 392 { 30 } else { sdk.tasks / 16 };
    assert_value(&scrape, "accel_ti_task_utilization_ratio", &[("device", "c7x_1")], readable_tasks as f64 / 100.0);
    assert_value(&scrape, "accel_ti_ddr_peak_bytes_per_second", &[("direction", "write")], 11_877e6);
    assert_value(&scrape, "accel_ti_max_frames_per_second", &[("device", "c7x_1")], 84.58);
    assert_value(&scrape, "accel_ti_delivered_operations_per_second", &[], 1.201e12);
    assert_value(&scrape, "accel_ti_remoteproc_state", &[("state", "running")], cores.len() as f64 - 1.0);
    assert_eq!(scrape.matching("accel_device_info", &[]).len(), cores.len() + 1);

    let pixels = HWA_PIXELS as f64;
    let (latest, seconds) = one_sample_on(&server, cores[hwa.0].1, "accel_ti_pixels_total", pixels);
    assert_value(&latest, super::LOAD, &[("device", hwa.2)], HWA_MICROSECONDS as f64 / 1e6 / seconds);
    assert_value(&latest, "accel_ti_pixels_per_second", &[], pixels / seconds);
    let (reads, writes) = (f64::from(DDR_READ_BYTES), f64::from(DDR_WRITE_BYTES));
    let (latest, seconds) = one_sample_on(&server, cores[ddr].1, "accel_ti_ddr_bytes_total", reads + writes);
    assert_value(&latest, "accel_ti_ddr_bytes_per_second", &[("direction", "read")], reads / seconds);
    assert_value(&latest, "accel_ti_ddr_bytes_per_second", &[("direction", "write")], writes / seconds);

    let resets = || board.cores[0].firmware.lock().commands.iter().filter(|command| **command == 1).count();
    let refusals = board.cores[0].firmware.lock().refusals;
    let so_far = resets();
    eventually("another sample", || (resets() > so_far).then_some(()));
    assert_eq!(board.cores[0].firmware.lock().refusals, refusals, "sizes are probed only once");
    board.assert_no_offence();
    scrape
}

#[test]
fn j721s2_with_sdk_9_0() {
    let cores = [(C7X_1, "c7x_1"), (C7X_2, "c7x_2"), (MCU2_0, "mcu2_0"), (MCU2_1, "mcu2_1")];
    let scrape = reads_everything(Board::new("J721S2"), SDK_9_0, &cores, (2, 3, "msc0"), 3);
    assert_value(&scrape, "accel_device_info", &[("device", "c7x_1"), ("kind", "npu"), ("model", "C7x+MMA")], 1.0);
    assert_value(&scrape, "accel_device_info", &[("device", "c7x_2"), ("kind", "dsp"), ("model", "C7x")], 1.0);
    assert_value(&scrape, "accel_ti_peak_operations_per_second", &[], 8e12);
}

#[test]
fn j721e_with_old_sdks_and_an_old_kernel() {
    let cores = [(C7X_1, "c7x_1"), ("4d81800000.dsp", "c6x_2"), (MCU2_0, "mcu2_0"), (MCU2_1, "mcu2_1")];
    for (sdk, ddr_core) in [(SDK_7_3, 2), (SDK_8_2, 3)] {
        let mut board = Board::new("J721E");
        board.old_kernel = true;
        reads_everything(board, sdk, &cores, (3, 6, "sde"), ddr_core);
    }
}

#[test]
fn j784s4_with_its_second_vpac() {
    let cores = [(C7X_1, "c7x_1"), ("67800000.dsp", "c7x_4"), ("5900000.r5f", "mcu4_0"), (MCU2_1, "mcu2_1")];
    let scrape = reads_everything(Board::new("J784S4"), Sdk { hwas: 416, ..SDK_11_2 }, &cores, (2, 9, "ldc_1"), 3);
    assert_value(&scrape, "accel_ti_peak_operations_per_second", &[("device", "c7x_4")], 8e12);
}

#[test]
fn j722s() {
    let cores = [("7e000000.dsp", "c7x_1"), ("7e200000.dsp", "c7x_2"), ("78400000.r5f", "mcu2_0")];
    reads_everything(Board::new("J722S"), SDK_11_1, &cores, (2, 0, "viss"), 2);
}

#[test]
fn am62a_on_either_port() {
    for (service, echo) in [(14, 21), (21, 14)] {
        let mut board = Board::new("AM62AX");
        (board.service_port, board.echo_port) = (service, Some(echo));
        reads_everything(board, SDK_11_1, &[("7e000000.dsp", "c7x_1"), ("78000000.r5f", "mcu1_0")], (1, 2, "nf"), 1);
    }
}

fn two_c7x() -> Board {
    let mut board = Board::new("J721S2");
    board.add(C7X_1, Firmware::new(SDK_11_1, 7_100));
    board.add(C7X_2, Firmware::new(SDK_11_1, 3_800));
    board
}

fn has_both(scrape: &Scrape) -> bool {
    (load(scrape, "c7x_1"), load(scrape, "c7x_2"), success(scrape)) == (Some(0.71), Some(0.38), Some(1.0))
}

fn has_only_the_second(scrape: &Scrape) -> bool {
    (load(scrape, "c7x_1"), load(scrape, "c7x_2")) == (None, Some(0.38))
}

fn costs_its_own_load_until_it_recovers(mood: Mood, expected_success: f64) -> Scrape {
    let board = two_c7x();
    let server = board.exporter(&[]);
    watch(&server, "both cores", has_both);
    board.cores[0].firmware.lock().mood = mood;
    let scrape =
        watch(&server, "one core", |scrape| has_only_the_second(scrape) && success(scrape) == Some(expected_success));
    board.cores[0].firmware.lock().mood = Mood::Healthy;
    watch(&server, "both cores again", has_both);
    board.assert_no_offence();
    scrape
}

#[test]
fn a_silent_core() {
    costs_its_own_load_until_it_recovers(Mood::Silent, 0.0);
}

#[test]
fn a_late_answer_never_passes_for_the_next() {
    costs_its_own_load_until_it_recovers(Mood::Late, 0.0);
}

#[test]
fn echo_firmware() {
    costs_its_own_load_until_it_recovers(Mood::Echo, 0.0);
}

#[test]
fn an_unwritten_or_underflowed_load_leaves_the_rest_of_the_core() {
    for mood in [Mood::SafeRtos, Mood::Underflow] {
        let scrape = costs_its_own_load_until_it_recovers(mood, 1.0);
        assert_value(&scrape, "accel_ti_heap_bytes", &[("device", "c7x_1")], 458_752.0);
    }
}

#[test]
fn rubbish_before_an_answer_is_passed_over() {
    let board = two_c7x();
    board.cores[0].firmware.lock().mood = Mood::Noisy;
    watch(&board.exporter(&[]), "both cores", has_both);
}

#[test]
fn a_crashed_core_is_reported_and_left_alone() {
    let board = two_c7x();
    let server = board.exporter(&[]);
    watch(&server, "both cores", has_both);
    board.cores[0].set_state("crashed");
    let crashed = |scrape: &Scrape| scrape.value("accel_ti_remoteproc_state", &[("state", "crashed")]) == Some(1.0);
    watch(&server, "the crash", |scrape| crashed(scrape) && has_only_the_second(scrape));
    eventually("its endpoint to be removed", || (board.cores[0].live_endpoints() == 0).then_some(()));
    board.cores[0].set_state("running");
    watch(&server, "both cores again", has_both);
}

#[test]
fn an_accelerator_that_stops_reads_zero() {
    let mut board = Board::new("J721S2");
    let core = board.add(MCU2_0, Firmware::new(SDK_11_1, 700));
    core.firmware.lock().hwa = Some(0);
    let server = board.exporter(&[]);
    watch(&server, "work", |scrape| load(scrape, "viss") > Some(0.0));
    core.firmware.lock().hwa_stopped = true;
    watch(&server, "rest", |scrape| load(scrape, "viss") == Some(0.0));
}

#[test]
fn beside_another_reader_it_can_leave_every_window_alone() {
    let mut board = Board::new("J721S2");
    let mut firmware = Firmware::new(SDK_11_1, 700);
    (firmware.hwa, firmware.counts_ddr, firmware.contested) = (Some(5), true, true);
    let core = board.add(MCU2_1, firmware);
    let server = board.exporter(&["--ti.no-reset"]);
    watch(&server, "loads", |scrape| (load(scrape, "mcu2_1"), load(scrape, "dof")) == (Some(0.07), Some(HWA_SHARE)));
    assert!(!core.firmware.lock().commands.iter().any(|command| matches!(command, 1 | 5 | 8)));
}

#[test]
fn a_second_exporter_is_refused_and_later_takes_over_the_endpoints() {
    let board = two_c7x();
    let first = board.exporter(&[]);
    watch(&first, "both cores", has_both);
    let mut second = board.exporter(&[]);
    second.process.wait_for_line("resource busy");
    drop(first);
    watch(&second, "both cores", has_both);
    assert_eq!(*board.cores[0].endpoints.lock(), [21]);
}

#[test]
fn a_feed_takes_the_place_of_rpmsg() {
    let board = two_c7x();
    let server = board.exporter(&["--ti.feed-command=echo 'CPU: c7x_1: TOTAL LOAD = 5. 5 %'"]);
    let has_state = |scrape: &Scrape| scrape.value("accel_ti_remoteproc_state", &[]) == Some(2.0);
    watch(&server, "the feed", |scrape| load(scrape, "c7x_1") == Some(0.0505) && has_state(scrape));
    assert!(board.cores.iter().all(|core| core.endpoints.lock().is_empty()));
}
