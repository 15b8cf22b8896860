//! Every way that a program gets at OpenCL leads through the probe, once.

use accel_protocol::Record;

use super::lab::{ALL, Lab};
use super::receiver::Heard;

const TEN: [(&str, u64, usize); 1] = [("first", 10, 10)];

fn is_on_fake_device(heard: &Heard) -> bool {
    heard.count(|record| matches!(record, Record::Device { name, .. } if name == "Fake GPU")) == 1
}

fn marks(heard: &Heard) -> usize {
    heard.count(|record| matches!(record, Record::FrameMark { .. }))
}

fn with_opener(lab: Option<Lab>) -> Option<Lab> {
    lab.inspect(|lab| lab.build("opener.c", "opener", &[]))
}

#[test]
fn a_linked_loader_by_all_routes_or_any_one() {
    let Some(lab) = Lab::pocl() else { return };
    for unset in ["NOTHING", "LD_PRELOAD LD_LIBRARY_PATH", "OPENCL_LAYERS LD_LIBRARY_PATH", "OPENCL_LAYERS LD_PRELOAD"]
    {
        let heard = lab.run_unchanged(&format!("unset {unset}; ./on_pocl simple"));
        assert_eq!((heard.counts(), &heard.apps), (TEN.to_vec(), &vec!["on_pocl".to_owned()]), "without {unset}");
    }
}

#[test]
fn an_opened_loader_that_is_closed_and_opened_again() {
    let Some(lab) = with_opener(Lab::pocl()) else { return };
    for unset in ["NOTHING", "LD_PRELOAD LD_LIBRARY_PATH"] {
        let heard = lab.run_unchanged(&format!("unset {unset}; ./opener library libOpenCL.so libOpenCL.so.1"));
        assert_eq!((heard.counts(), marks(&heard)), (vec![("first", 20, 20)], 20), "without {unset}");
    }
}

#[test]
fn a_directly_linked_runtime_also_with_a_loader_behind_it() {
    let Some(lab) = Lab::fake() else { return };
    lab.build("on_fake.c", "both", &["-lvendor", "-Wl,-rpath,$ORIGIN,--no-as-needed", "-lOpenCL"]);
    for program in ["./on_fake", "./both"] {
        assert_eq!(lab.run_unchanged(&format!("{program} simple")).counts(), TEN);
    }
}

#[test]
fn a_loader_without_layers_wherever_the_program_would_have_found_it() {
    let Some(lab) = with_opener(Lab::empty()) else { return };
    lab.build_driver("cuda/libOpenCL.so.1");
    lab.build("opener.c", "with_run_path", &["-Wl,--enable-new-dtags,-rpath,$ORIGIN/cuda"]);
    lab.build("on_fake.c", "with_rpath", &["cuda/libOpenCL.so.1", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/cuda"]);
    for (setup, line) in [
        ("export LD_LIBRARY_PATH=$PWD/cuda", "./opener library libOpenCL.so.1"),
        ("", "./with_run_path library libOpenCL.so.1"),
        ("", "./with_rpath simple"),
    ] {
        let heard = lab.run_unchanged_after(setup, line);
        assert!(heard.counts() == TEN && is_on_fake_device(&heard), "{line}: {heard:?}");
    }
    let (_, heard) = lab.run(ALL, "ACCEL_EXPORTER_OPENCL_LIBRARY=cuda/libOpenCL.so.1 ./opener library libOpenCL.so");
    assert!(heard.counts() == TEN && is_on_fake_device(&heard), "{heard:?}");
}

#[test]
fn a_plug_in_keeps_its_private_runtime() {
    let Some(lab) = with_opener(Lab::empty()) else { return };
    lab.build_driver("libOpenCL-1a2b.so");
    lab.build("plug_in.c", "plug_in.so", &["-shared", "libOpenCL-1a2b.so", "-Wl,-rpath,$ORIGIN"]);
    let heard = lab.run_unchanged("./opener plug-in ./plug_in.so");
    assert!(heard.counts() == TEN && is_on_fake_device(&heard), "{heard:?}");
}

#[test]
fn a_loader_that_knows_only_the_new_layer_entry_point() {
    let Some(lab) = with_opener(Lab::fake()) else { return };
    let heard = lab.run_unchanged("unset LD_PRELOAD LD_LIBRARY_PATH; ./opener layer ./libvendor.so");
    assert_eq!((heard.counts(), marks(&heard)), (TEN.to_vec(), 10));
}

#[test]
fn two_loaders_in_one_process() {
    let Some(lab) = with_opener(Lab::pocl()) else { return };
    let copy = "cp -L $(ldd on_pocl | awk '/libOpenCL/ { print $3 }') bundled.so";
    let heard = lab.run_unchanged_after(copy, "./opener library libOpenCL.so.1 ./bundled.so");
    assert_eq!(heard.counts(), [("first", 20, 20)]);
}

#[test]
fn of_several_copies_of_the_probe_one_holds_the_state() {
    let Some(lab) = with_opener(Lab::pocl()) else { return };
    lab.build_driver("libvendor.so");
    let copy = "rm -rf copy; cp -r ${OPENCL_LAYERS%/*} copy; other=$PWD/copy/libaccel_probe.so";
    // The frame marks go by way of the preloaded library, and the launches by way of the layers.
    for mixed in [
        "OPENCL_LAYERS=$other ./opener library libOpenCL.so.1",
        "OPENCL_LAYERS=$other:$OPENCL_LAYERS ./opener library libOpenCL.so.1",
        "LD_PRELOAD=$PWD/copy/libaccel_preload.so ./opener library libOpenCL.so.1",
        "LD_PRELOAD=$other ./opener layer ./libvendor.so",
    ] {
        let (outcome, heard) = lab.run(ALL, &format!("{copy}; {mixed}"));
        // A copy with state of its own has its own thread, which connects and says hello.
        assert_eq!((outcome.status, heard.apps.len()), (Some(0), 1), "{mixed}");
        assert_eq!((heard.counts(), marks(&heard)), (TEN.to_vec(), 10), "{mixed}");
    }
}

#[test]
fn with_no_real_library_there_is_no_platform() {
    let Some(lab) = with_opener(Lab::empty()) else { return };
    for real in ["/nonexistent", "${OPENCL_LAYERS%/*}/libOpenCL.so.1"] {
        let (outcome, _) = lab.run(ALL, &format!("ACCEL_EXPORTER_OPENCL_LIBRARY={real} ./opener library libOpenCL.so"));
        assert_eq!((outcome.status, outcome.text.as_str()), (Some(3), "no platform: -1001\n"));
    }
}

#[test]
fn the_drop_in_exports_all_that_the_systems_loader_does() {
    let Some(lab) = Lab::pocl() else { return };
    let list = "nm -D --defined-only $(ldd on_pocl | awk '/libOpenCL/ { print $3 }') | awk '/ cl/ { print $3 }' | sort";
    assert!(lab.shell(&format!("{list} > real; test $(wc -l < real) -gt 100")).status().unwrap().success());
    let (outcome, _) = lab.run(ALL, &format!("{list} > ours; comm -13 ours real; grep -c clImportMemoryARM ours"));
    assert_eq!(outcome.text, "1\n");
}

#[test]
fn a_program_built_with_address_sanitizer_still_starts() {
    let Some(lab) = Lab::fake() else { return };
    lab.build("opener.c", "sanitized", &["-fsanitize=address"]);
    let heard = lab.run_unchanged_after("export ASAN_OPTIONS=detect_leaks=0", "./sanitized layer ./libvendor.so");
    assert_eq!(heard.counts(), TEN);
}

#[test]
fn a_program_without_opencl_is_left_alone() {
    let Some(lab) = Lab::empty() else { return };
    assert!(lab.run_unchanged("grep Threads /proc/self/status; ls /proc/self/fd; exit 5").apps.is_empty());
}
