//! Builds the probe for the binary to embed, so that installing the one file is enough.
//!
//! `ACCEL_EXPORTER_EMBED_PROBE=0` embeds none. Nor does a build for Android, where apps bundle their own.
//! `ACCEL_EXPORTER_PROBE_LINKER` names a C compiler for the probe alone, whose glibc is the oldest that it then runs on.
//! `ACCEL_EXPORTER_PROBE_FEATURES` lists features of the probe's crate, for benchmarks.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const SWITCH: &str = "ACCEL_EXPORTER_EMBED_PROBE";
const LINKER: &str = "ACCEL_EXPORTER_PROBE_LINKER";
const FEATURES: &str = "ACCEL_EXPORTER_PROBE_FEATURES";
const LIBRARIES: [&str; 2] = ["layer", "shim"];

fn main() {
    for name in [SWITCH, LINKER, FEATURES] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    for input in ["probe/src", "probe/Cargo.toml", "probe/layer.map", "probe/shim.map", "protocol/src"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    if env::var(SWITCH).as_deref() == Ok("0") || variable("CARGO_CFG_TARGET_OS") != "linux" {
        for library in LIBRARIES {
            fs::write(out.join(format!("{library}.so")), []).expect("OUT_DIR is writable");
        }
        return;
    }
    let archive = compile(&out.join("probe"));
    for library in LIBRARIES {
        link(&archive, library, &out);
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// Always optimized, and with none of the binary's own flags: a static exporter still needs a dynamic probe.
fn compile(folder: &Path) -> PathBuf {
    let target = variable("TARGET");
    run(Command::new(variable("CARGO"))
        .args(["rustc", "--quiet", "--package", "accel-probe", "--profile", "probe", "--crate-type", "staticlib"])
        .args(["--features", &env::var(FEATURES).unwrap_or_default()])
        .args(["--target", &target, "--target-dir"])
        .arg(folder)
        .env("CARGO_BUILD_BUILD_DIR", folder)
        .env("CARGO_ENCODED_RUSTFLAGS", sysroot_flags().join("\x1f"))
        .env_remove("RUSTC_WORKSPACE_WRAPPER"));
    folder.join(target).join("probe/libaccel_probe.a")
}

/// A cross build may keep the target's standard library outside the toolchain.
fn sysroot_flags() -> Vec<String> {
    let flags = variable("CARGO_ENCODED_RUSTFLAGS").replace("--sysroot\x1f", "--sysroot=");
    let sysroot = flags.split('\x1f').filter(|flag| flag.starts_with("--sysroot="));
    sysroot.chain(["-Ctarget-feature=-crt-static"]).map(str::to_owned).collect()
}

/// With the C compiler, because rustc cannot give a library's symbols versions.
fn link(archive: &Path, library: &str, out: &Path) {
    let mut linker = Command::new(env::var_os(LINKER).or(env::var_os("RUSTC_LINKER")).unwrap_or_else(|| "cc".into()));
    linker.args(["-shared", "-s", "-static-libgcc", "-o"]).arg(out.join(format!("{library}.so")));
    linker.arg(format!("-Wl,--version-script=probe/{library}.map"));
    if library == "layer" {
        // The shim has none: it takes the name of each file that it is installed as.
        linker.arg("-Wl,-soname,libaccel_probe.so");
    }
    // The probe's thread and exit code must outlive a dlclose, and its calls must bind to its own functions.
    linker.arg("-Wl,-z,nodelete,-z,defs,-z,now,-z,relro,-Bsymbolic,--gc-sections,--as-needed");
    run(linker.arg("-Wl,--undefined=accel_probe_frame_mark").arg(archive).args(["-ldl", "-lpthread", "-lrt"]));
}

fn run(command: &mut Command) {
    let status = command.status();
    assert!(
        status.as_ref().is_ok_and(|status| status.success()),
        "could not build the probe ({SWITCH}=0 builds without it): {command:?} gave {status:?}"
    );
}
