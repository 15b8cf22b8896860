//! Other people's programs under `run`, on PoCL.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::lab::Lab;
use super::receiver::private_address;
use crate::support::{available, binary, project_file, require, require_pocl};

struct Run {
    output: String,
    report: String,
    kernels: Vec<Value>,
}

impl Run {
    fn of(lab: &Lab, program: &[&str]) -> Self {
        let json = lab.path("report.json");
        let mut command = binary();
        command.args(["run", "--collector.disable-defaults", "--json"]).arg(&json).arg("--").args(program);
        command.env("ACCEL_EXPORTER_ADDRESS", private_address()).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let done = command.env("XDG_DATA_HOME", lab.path("")).current_dir(lab.path("")).output().unwrap();
        let [output, report] = [done.stdout, done.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(done.status.success(), "{output}{report}");
        let json: Value = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
        Self { output, report, kernels: json["kernels"].as_array().unwrap().clone() }
    }

    /// Of the kernel whose name starts so, which must also have been timed.
    fn launches(&self, name: &str) -> u64 {
        let kernel = self.kernels.iter().find(|kernel| kernel["name"].as_str().unwrap().starts_with(name));
        let kernel = kernel.unwrap_or_else(|| panic!("no {name} in {}", self.report));
        assert!((1e-8..100.0).contains(&kernel["p50_seconds"].as_f64().unwrap()), "{kernel}");
        kernel["launches"].as_u64().unwrap()
    }
}

fn lab_with(tools: &[&str]) -> Option<Lab> {
    Lab::empty().filter(|_| require_pocl() && require(tools))
}

#[test]
fn clpeak() {
    let Some(lab) = lab_with(&["clpeak"]) else { return };
    let run = Run::of(&lab, &["clpeak", "--kernel-latency"]);
    assert!(run.output.contains("Kernel launch latency :"), "{}", run.output);
    assert!(run.launches("global_bandwidth") >= 1000);
}

#[test]
fn clblast() {
    let has_headers = || available(Path::new("/usr/include/clblast_c.h").exists(), "CLBlast's headers");
    let Some(lab) = lab_with(&[]).filter(|_| has_headers()) else { return };
    lab.build("gemm.c", "gemm", &["-lclblast", "-lOpenCL"]);
    let run = Run::of(&lab, &["./gemm"]);
    assert_eq!((run.output.as_str(), run.launches("Xgemm")), ("ones[SIDE]: 161\n", 5));
}

#[test]
fn hashcat() {
    let Some(lab) = lab_with(&["hashcat"]) else { return };
    let run = Run::of(&lab, &["hashcat", "--benchmark", "--hash-type=900", "--workload-profile=1", "--force"]);
    assert!(run.output.contains("Speed.#1"), "{}", run.output);
    assert!(run.launches("m00900") > 1);
}

#[test]
fn pyopencl() {
    let works =
        || Command::new("python3").args(["-c", "import pyopencl"]).output().is_ok_and(|done| done.status.success());
    let Some(lab) = lab_with(&[]).filter(|_| available(works(), "pyopencl")) else { return };
    let run = Run::of(&lab, &["python3", project_file("tests/probe/saxpy.py").to_str().unwrap()]);
    assert_eq!((run.output.as_str(), run.launches("saxpy")), ("sum 20951040, queue properties 0\n", 20));
    assert_eq!(run.kernels[0]["app"], "saxpy.py");
}

#[test]
fn a_silent_program_is_explained() {
    let Some(lab) = Lab::empty() else { return };
    std::fs::write(lab.path("main.c"), "int main(void) { return 0; }").unwrap();
    assert!(lab.shell("cc -static main.c -o static && cc main.c -o dynamic").status().unwrap().success());
    for (program, reason) in [("./static", "linked statically"), ("./dynamic", "does not use OpenCL")] {
        let report = Run::of(&lab, &[program]).report.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(report.contains(reason), "{report}");
    }
}
