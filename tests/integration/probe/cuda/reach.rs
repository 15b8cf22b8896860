//! How programs get to the driver, with the drop-in in between.

use super::{ON_THE_PATH, assert_lasts, build_driver, lab};
use crate::probe::lab::{ALL, exporter};

const RUNTIME: &str = "./runtime libcuda.so.1 0";

#[test]
fn the_runtimes_way_is_timed_on_either_default_stream_and_any_release() {
    for (release, flags) in [("OLD", 0), ("CURRENT", 2), ("NEWER", 0)] {
        let Some(lab) = lab(release) else { return };
        let heard = lab.run_unchanged_after(ON_THE_PATH, &format!("./runtime libcuda.so.1 {flags}"));
        assert_eq!(heard.counts(), [("spin", 9, 9)]);
        assert_lasts(&heard, "spin", 2000);
    }
}

#[test]
fn so_is_a_program_that_opens_the_development_name() {
    let Some(lab) = lab("CURRENT") else { return };
    let setup = format!("{ON_THE_PATH}; ln -sf libcuda.so.1 driver/libcuda.so");
    assert_eq!(lab.run_unchanged_after(&setup, "./runtime libcuda.so 0").launches("spin"), 9);
}

#[test]
fn a_program_may_be_linked_to_functions_that_the_probe_does_not_know() {
    let Some(lab) = lab("NEWER") else { return };
    let heard = lab.run_unchanged_after(ON_THE_PATH, "./linked future");
    assert_eq!(heard.counts(), [("before", 1, 1)]);
}

/// Builds take folders from the library path, and Triton keeps what it has built.
#[test]
fn what_is_linked_with_the_drop_in_runs_without_it() {
    let Some(lab) = lab("CURRENT") else { return };
    let (first, _) = lab.run_after(ON_THE_PATH, ALL, "eval echo ${LD_LIBRARY_PATH%%:*}");
    assert!(first.text.contains("/driver-"), "{first:?}");
    lab.build("cuda/linked.c", "linked", &["-Wl,--as-needed,--fatal-warnings", "-L", first.text.trim(), "-lcuda"]);
    assert_eq!(lab.run_unchanged_after(ON_THE_PATH, "./linked symbols built").counts(), [("built", 1, 1)]);
}

#[test]
fn the_driver_is_the_one_where_the_program_runs() {
    let Some(lab) = lab("OLD") else { return };
    build_driver(&lab, "container", "-DNEWER");
    let elsewhere = "rm -r driver; LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$PWD/container";
    let (outcome, heard) = lab.run_after(ON_THE_PATH, ALL, &format!("{elsewhere} {RUNTIME}"));
    assert_eq!(["by dlsym", "by name", "by an old name"].map(|label| outcome.value(label)), [1255; 3]);
    assert_eq!((outcome.value("has names"), heard.launches("spin")), (1, 9));
}

/// Scripts set the variable for their children, and the dynamic linker takes no notice.
#[test]
fn a_library_path_that_the_program_sets_does_not_choose_its_driver() {
    let Some(lab) = lab("CURRENT") else { return };
    build_driver(&lab, "compat", "-DOLD");
    assert_eq!(lab.run_unchanged_after(ON_THE_PATH, &format!("{RUNTIME} $PWD/compat")).launches("spin"), 9);
}

#[test]
fn a_driver_named_by_a_relative_path_is_found_from_another_folder() {
    let Some(lab) = lab("CURRENT") else { return };
    let setup = format!("{ON_THE_PATH} ACCEL_EXPORTER_CUDA_LIBRARY=driver/libcuda.so.1; mkdir -p sub; cp runtime sub");
    assert_eq!(lab.run_unchanged_after(&setup, &format!("cd sub; {RUNTIME}")).launches("spin"), 9);
}

#[test]
fn a_driver_beside_a_copy_of_the_probe_is_no_drop_in() {
    let Some(lab) = lab("CURRENT") else { return };
    let setup = format!("{ON_THE_PATH}; touch libaccel_probe.so");
    assert_eq!(lab.run_unchanged_after(&setup, RUNTIME).launches("spin"), 9);
}

#[test]
fn the_toolkits_stub_is_the_last_choice() {
    let Some(lab) = lab("CURRENT") else { return };
    build_driver(&lab, "stubs", "-DOLD");
    lab.build("cuda/runtime.c", "runtime", &["-Wl,--enable-new-dtags,-rpath,$ORIGIN/stubs:$ORIGIN/real"]);
    let (outcome, _) = lab.run_after(ON_THE_PATH, ALL, &format!("mv driver real; {RUNTIME}"));
    assert_eq!(outcome.value("has names"), 1);
}

#[test]
fn without_a_driver_programs_find_none() {
    let Some(lab) = lab("CURRENT") else { return };
    let absent = "export ACCEL_EXPORTER_CUDA_LIBRARY=$PWD/absent";
    let (outcome, _) = lab.run_after(absent, ALL, "echo $LD_LIBRARY_PATH");
    assert!(outcome.text.contains("accel-probe-") && !outcome.text.contains("driver-"), "{outcome:?}");
    // As in a container that was given the probe and no GPU.
    lab.build("cuda/linked.c", "linked_lazily", &["-Wl,-z,lazy", "driver/libcuda.so.1"]);
    let line = format!("{absent}; {RUNTIME}; ./linked commands; ./linked_lazily commands");
    assert_eq!(lab.run_after(ON_THE_PATH, ALL, &line).0.text, "no function\ncuInit: 100\ncuInit: 100\n");
}

#[test]
fn an_enclosing_run_leaves_one_drop_in() {
    let Some(lab) = lab("CURRENT") else { return };
    let again = format!("env $({} env --probe-dir inner) {RUNTIME}", exporter());
    assert_eq!(lab.run_after(ON_THE_PATH, ALL, &again).1.launches("spin"), 9);
}
