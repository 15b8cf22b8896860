//! Signals, forks, exits, sandboxes, descriptors and foreign children: each program does what it does plain.

use super::lab::{Lab, Running};
use super::receiver::{Heard, private_address};
use crate::support::{project_file, require, require_native};

fn lab() -> Option<Lab> {
    let lab = Lab::empty().filter(|_| require_native())?;
    lab.build_driver("libvendor.so");
    lab.build("hazards.c", "hazards", &["-lvendor", "-rdynamic", "-Wl,-rpath,$ORIGIN"]);
    Some(lab)
}

/// Compares a plain run with one that has no exporter, and with one that has.
#[track_caller]
fn run_unharmed(lab: &Lab, variables: &str, scenario: &str) -> Heard {
    // A program that hangs on the probe's thread takes no other signal.
    let line = format!("{variables} timeout -s KILL 30 ./hazards {scenario}");
    let plain = Running::start(lab.shell(&line)).finish(&mut []);
    assert_eq!(Running::start(lab.probed("", &[], &private_address(), &line)).finish(&mut []), plain);
    lab.run_unchanged(&line)
}

#[test]
fn a_signal_handler_forks_inside_the_probe_and_both_processes_go_on() {
    let Some(lab) = lab() else { return };
    assert!(run_unharmed(&lab, "", "forks_in_a_handler").launches("first") >= 3);
}

#[test]
fn a_signal_handler_exits_inside_the_probe_and_an_exit_handler_calls_it_again() {
    let Some(lab) = lab() else { return };
    assert!(run_unharmed(&lab, "", "exits_in_a_handler").launches("first") > 0);
}

#[test]
fn the_process_ends_with_the_programs_last_thread() {
    let Some(lab) = lab() else { return };
    assert_eq!(run_unharmed(&lab, "", "ends_with_pthread_exit").counts(), [("first", 3, 3), ("second", 1, 1)]);
}

#[test]
fn a_new_seccomp_filter_ends_connecting_but_not_a_connection() {
    let Some(lab) = lab() else { return };
    assert_eq!(run_unharmed(&lab, "", "forbids_sockets").counts(), [("first", 3, 3)]);
    assert_eq!(run_unharmed(&lab, "CLOSE_ALL=1", "forbids_sockets").counts(), []);
}

#[test]
fn low_descriptors_are_the_programs_alone() {
    let Some(lab) = lab() else { return };
    assert_eq!(run_unharmed(&lab, "WATCH_SOCKETS=1", "reopens_descriptors").launches("first"), 1);
}

#[test]
fn a_shared_queues_properties_are_never_switched() {
    let Some(lab) = lab() else { return };
    let line = "./hazards shares_a_queue";
    let (probed, heard) = lab.run(&[], line);
    assert_eq!((probed, heard.launches("first")), (Running::start(lab.shell(line)).finish(&mut []), 50_000));
}

#[test]
fn a_child_built_for_musl_runs_and_keeps_its_own_opencl() {
    let Some(lab) = Lab::empty().filter(|_| require_native() && require(&["musl-gcc"])) else { return };
    let build = "musl-gcc -DLIBRARY -shared -fPIC -o libOpenCL.so.1 \"$SOURCE\" &&
        musl-gcc -o foreign \"$SOURCE\" -L. -l:libOpenCL.so.1 -Wl,-rpath,\"$PWD\"";
    let source = project_file("tests/probe/foreign.c");
    assert!(lab.shell(build).env("SOURCE", source).status().unwrap().success());
    lab.run_unchanged("./foreign");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_child_hears_no_complaint() {
    // The C library is a program too, which prints its version.
    let program = "/lib32/libc.so.6";
    let Some(lab) =
        Lab::empty().filter(|_| crate::support::available(std::path::Path::new(program).exists(), "libc6-i386"))
    else {
        return;
    };
    lab.run_unchanged(program);
}
