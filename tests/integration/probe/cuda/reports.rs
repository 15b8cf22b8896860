//! What `run` and `explain` make of CUDA programs.

use serde_json::json;

use super::{ON_THE_PATH, lab, report};
use crate::probe::lab::{ALL, Lab, Running};
use crate::support::FixtureHost;

#[test]
fn a_slow_collective_is_communication_and_frames_are_called_steps() {
    let Some(lab) = lab("CURRENT") else { return };
    let (text, json) = report(&lab, "", "run --record run.rec -- ./linked training nccl");
    let cause = &json["slowdowns"][0]["causes"][0];
    let expected = json!(["communication", "ncclDevKernel_AllReduce_Sum_bf16_RING_LL", "0000:3a:00.0"]);
    assert_eq!(json!([cause["cause"], cause["kernel"], cause["component"]]), expected, "{text}");
    assert!(text.starts_with("Steps slowed") && text.contains("--frame-kernel") && !text.contains(" frame"), "{text}");
    assert_eq!(json["frames"]["count"], 120);
    for kernel in json["kernels"].as_array().unwrap() {
        assert_eq!(json!([kernel["api"], kernel["too_short"]]), json!(["cuda", kernel["name"] == "tiny"]));
    }
    assert_eq!(report(&lab, "", "explain run.rec").1["kernels"], json["kernels"]);
}

#[test]
fn a_copy_is_communication_only_between_gpus() {
    let Some(lab) = lab("CURRENT") else { return };
    for (grows, cause) in [("local", "more_work"), ("peer", "communication")] {
        for line in [&format!("run --record {grows}.rec -- ./linked pipeline {grows}"), &format!("explain {grows}.rec")]
        {
            let (text, json) = report(&lab, "", line);
            assert_eq!(json["slowdowns"][0]["causes"][0]["cause"], cause, "{text}");
            let [copies] = &json["transfers"].as_array().unwrap()[..] else { panic!("{json}") };
            assert_eq!(json!([copies["count"], copies["bytes"]]), json!([240, 2_040_000_000_u64]));
        }
    }
}

#[test]
fn loading_modules_between_steps_is_compilation() {
    let Some(lab) = lab("CURRENT") else { return };
    let (text, json) = report(&lab, "", "run -- ./linked training modules");
    assert_eq!(json["slowdowns"][0]["causes"][0]["cause"], "compilation", "{text}");
}

#[test]
fn without_nvml_a_gpus_load_is_named_for_cuda() {
    let (Some(lab), host) = (lab("CURRENT"), FixtureHost::new("")) else { return };
    let server = host.serve();
    Running::start(lab.probed(ON_THE_PATH, ALL, &server.probe_address, "./linked waits call")).finish(&mut []);
    let (busy, gpu) = ("accel_device_busy_seconds_total", ("device", "0000:3a:00.0"));
    let scrape = server.scrape_until("its load", |scrape| scrape.value(busy, &[gpu, ("engine", "cuda")]) > Some(0.1));
    assert_eq!(scrape.value("accel_device_info", &[gpu, ("driver", "cuda")]), Some(1.0));
}

#[test]
fn a_jetsons_kernels_are_on_the_gpu_that_its_driver_reads() {
    let (Some(lab), host) = (lab("CURRENT"), FixtureHost::named("jetson")) else { return };
    let server = host.serve();
    let gpu = [("device", "17000000.ga10b")];
    server.scrape_until("the GPU", |scrape| scrape.value("accel_device_info", &gpu).is_some());
    let program = lab.probed(ON_THE_PATH, ALL, &server.probe_address, "FAKE_JETSON=1 ./linked symbols step");
    Running::start(program).finish(&mut []);
    server.scrape_until("its launch", |scrape| scrape.value("accel_kernel_launches_total", &gpu) == Some(1.0));
}

#[test]
fn a_run_with_no_times_says_why() {
    let Some(lab) = lab("CURRENT") else { return };
    std::fs::write(lab.path("train.py"), "# from torch import nn").unwrap();
    for (setup, line, why) in [
        ("ln -s /bin/sh python3", "-- ./python3 -u train.py", "The program knows CUDA but gave the GPU no command"),
        ("export ACCEL_EXPORTER_CUDA_LIBRARY=absent", "-- ./python3 train.py", "NVIDIA's driver was not found"),
        ("", "-- cat train.py", "does not use OpenCL, CUDA or Vulkan"),
        ("", "--timed-per-second 0 -- ./linked symbols step", "none was timed: --timed-per-second is 0"),
    ] {
        let notes = report(&lab, setup, &format!("run {line}")).1["notes"].to_string();
        assert!(notes.contains(why), "{notes}");
    }
    let (text, _) = report(&lab, "", "run --timed-per-second 0 -- ./linked symbols step");
    assert!(text.starts_with("No kernel was timed"), "{text}");
    assert!(!report(&lab, "", "run -- ./linked waits call").1["notes"].to_string().contains("none was timed"));
}

fn with_ranges() -> Option<Lab> {
    Lab::empty().inspect(|lab| lab.build("cuda/ranges.c", "ranges", &[]))
}

fn frames(lab: &Lab, setup: &str, line: &str) -> serde_json::Value {
    let frames = &report(lab, setup, line).1["frames"];
    json!([frames["source"], frames["count"]])
}

#[test]
fn each_outermost_range_with_the_prefix_is_a_frame_however_it_is_named() {
    let Some(lab) = with_ranges() else { return };
    for way in ["pushed", "wide", "extended", "registered"] {
        assert_eq!(frames(&lab, "", &format!("run --frame-range step -- ./ranges {way}")), json!(["range:step", 30]));
    }
}

#[test]
fn a_recording_keeps_its_prefix_and_takes_another() {
    let Some(lab) = with_ranges() else { return };
    report(&lab, "", "run --frame-range step --record named.rec -- ./ranges pushed");
    report(&lab, "", "run --record plain.rec -- ./ranges pushed");
    assert_eq!(frames(&lab, "", "explain named.rec"), json!(["range:step", 30]));
    assert_eq!(frames(&lab, "", "explain --frame-range step/ named.rec"), json!(["range:step/", 60]));
    assert_eq!(frames(&lab, "", "explain --frame-range step plain.rec"), json!(["range:step", 30]));
    assert_eq!(frames(&lab, "", "explain plain.rec"), json!(["none", 0]));
}

#[test]
fn another_tool_keeps_the_ranges_and_the_report_says_so() {
    let Some(lab) = with_ranges() else { return };
    let (text, _) =
        report(&lab, "export NVTX_INJECTION64_PATH=/its/own.so", "run --frame-range step -- ./ranges pushed");
    assert!(text.contains("No NVTX range whose name starts with step"), "{text}");
}

#[test]
fn doctor_names_the_driver() {
    let Some(lab) = lab("CURRENT") else { return };
    let mut doctor = crate::support::binary();
    let output = doctor.args(["doctor", "--collector.disable-defaults"]).env("LD_LIBRARY_PATH", lab.path("driver"));
    let text = String::from_utf8(output.output().unwrap().stdout).unwrap();
    assert!(
        text.lines().any(|line| line.starts_with("cuda          found") && line.ends_with("driver/libcuda.so.1")),
        "{text}"
    );
}
