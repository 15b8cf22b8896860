//! The C header: programs that were compiled with it, and programs that are compiled again.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{binary, project_file, read_json, released, require, require_native, require_pocl};

/// Compiles `marks.c` with the header in `include`, and runs it by each of the shell's `lines`.
fn assert_marks_frames(include: &Path, lines: &[&str]) {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", "-o", "marks", "-I"]).arg(include).arg(released("marks.c")).arg("-ldl");
    assert!(cc.current_dir(&folder).status().unwrap().success());
    for line in lines {
        let mut run = binary();
        run.args(["run", "--json=report.json", "--exporter-address=none.sock", "--", "sh", "-c", line]);
        let output = run.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        let frames = &read_json(&folder.path().join("report.json"))["frames"];
        assert_eq!((&frames["source"], &frames["count"]), (&"marks".into(), &10.into()), "{line}");
    }
}

#[test]
fn the_released_header_and_todays_mark_frames() {
    if require_native() && require(&["cc"]) {
        assert_marks_frames(&released("include"), &["./marks"]);
        assert_marks_frames(&project_file("include"), &["./marks"]);
    }
}

/// With nothing preloaded, the header looks for the probe by its libraries' names.
#[test]
fn the_released_header_finds_the_layer_and_the_drop_in() {
    if require_native() && require(&["cc"]) && require_pocl() {
        let lines = [
            "unset LD_PRELOAD LD_LIBRARY_PATH; ./marks libOpenCL.so.1",
            "unset LD_PRELOAD OPENCL_LAYERS; ./marks libOpenCL.so.1",
            "unset LD_PRELOAD OPENCL_LAYERS; ./marks libOpenCL.so",
        ];
        assert_marks_frames(&released("include"), &lines);
    }
}
