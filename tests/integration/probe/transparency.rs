//! What a program could notice. `run_unchanged` compares its output and status with a run without the probe.

use accel_protocol::LossReason;

use super::lab::{ALL, Lab, Running};
use super::receiver::{Receiver, private_address};
use crate::support::eventually;

#[test]
fn forced_profiling_is_hidden() {
    let Some(lab) = Lab::pocl() else { return };
    assert_eq!(lab.run_unchanged("./on_pocl queue_properties").counts(), [("first", 7, 7)]);
}

#[test]
fn failed_calls_give_the_same_errors_and_are_not_counted() {
    let Some(lab) = Lab::pocl() else { return };
    assert_eq!(lab.run_unchanged("./on_pocl errors").counts(), []);
}

#[test]
fn user_events_hold_and_fail_commands_as_before() {
    let Some(lab) = Lab::pocl() else { return };
    let heard = lab.run_unchanged("./on_pocl user_events");
    assert_eq!((heard.counts(), heard.lost(LossReason::Unfinished)), (vec![("first", 3, 3), ("second", 2, 1)], 1));
}

#[test]
fn recordable_extension_and_switched_queues() {
    let Some(lab) = Lab::fake() else { return };
    assert_eq!(lab.run_unchanged("./on_fake special_queues").counts(), [("[copy]", 1, 1), ("first", 3, 3)]);
}

#[test]
fn a_driver_that_refuses_profiling_gets_the_programs_own_request() {
    let Some(lab) = Lab::fake() else { return };
    assert_eq!(lab.run_unchanged("FAKE_NO_PROFILING=1 ./on_fake simple").counts(), [("first", 10, 0)]);
}

#[test]
fn without_forcing_only_the_programs_profiling_queues_are_timed() {
    let Some(lab) = Lab::fake() else { return };
    assert_eq!(lab.run(&["--no-force-profiling"], "./on_fake two_devices").1.counts(), [("first", 8, 3)]);
}

#[test]
fn a_driver_that_flushes_on_a_status_query_gets_none() {
    let Some(lab) = Lab::fake() else { return };
    assert_eq!(lab.run_unchanged("FAKE_DEVICE=intel ./on_fake simple").counts(), [("first", 10, 10)]);
}

#[test]
fn a_forked_child_reports_only_its_own_launches() {
    let Some(lab) = Lab::fake() else { return };
    let heard = lab.run_unchanged("./on_fake forks");
    assert_eq!((heard.counts(), heard.apps.len()), (vec![("first", 4, 4), ("second", 10, 10)], 3));
    let (outcome, heard) = lab.run(&["--timed-per-second", "0"], "./on_fake forks_while_busy");
    assert_eq!((outcome.status, heard.launches("second")), (Some(0), 40));
}

#[test]
fn exit_makes_no_driver_call_and_keeps_its_status() {
    let Some(lab) = Lab::fake() else { return };
    let heard = lab.run_unchanged("./on_fake exits_with_work_in_flight");
    assert_eq!((heard.counts(), heard.lost(LossReason::Unfinished)), (vec![("first", 3, 2)], 1));
}

#[test]
fn a_launch_from_a_late_destructor_is_counted() {
    let Some(lab) = Lab::fake() else { return };
    lab.build("opener.c", "opener", &[]);
    lab.build("plug_in.c", "plug_in.so", &["-shared", "-lvendor", "-Wl,-rpath,$ORIGIN"]);
    // Preloading the layer as well puts its destructor before the plug-in's.
    for order in ["", "LD_PRELOAD=$LD_PRELOAD:$OPENCL_LAYERS"] {
        let heard = lab.run_unchanged(&format!("LAUNCH_AT_UNLOAD=1 {order} ./opener plug-in ./plug_in.so"));
        assert_eq!(heard.counts(), [("first", 10, 10), ("second", 1, 0)], "{order}");
    }
}

#[test]
fn the_probes_thread_takes_no_signal() {
    let Some(lab) = Lab::fake() else { return };
    assert_eq!(lab.run_unchanged("./on_fake waits_for_a_signal").launches("first"), 1);
}

#[test]
fn a_descriptor_that_the_program_reuses_is_left_alone() {
    let Some(lab) = Lab::fake() else { return };
    let mut receiver = Receiver::bind(&private_address());
    let mut program = Running::start(lab.probed("", ALL, &receiver.address, "./on_fake closes_descriptors"));
    eventually("the first launch", || (receiver.poll().heard().launches("first") == 1).then_some(()));
    program.say("go on");
    let outcome = program.finish(&mut [&mut receiver]);
    assert_eq!(outcome.text.matches("open 1, status.st_size: 0").count(), 4, "{outcome:?}");
    assert_eq!(receiver.heard().launches("second"), 30);
}

#[test]
fn errno_is_left_alone_when_threads_come_and_go() {
    let Some(lab) = Lab::pocl() else { return };
    lab.run_unchanged("./on_pocl passing_threads");
}
