//! Real programs on a real driver, with Khronos's validation layer beneath the probe. It prints what it finds.

use std::path::Path;
use std::process::Command;

use super::{SUBMISSION, lab};
use crate::probe::lab::{ALL, Lab, Outcome};
use crate::support::{available, project_file, require};

const VALIDATED: &str = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation \
    VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT";

/// With the commands that choose the driver, and turn on the validation layer.
fn on_lavapipe(programs: &[&str]) -> Option<(Lab, String)> {
    let driver = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    let layer = "/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";
    [&driver, layer].iter().all(|file| available(Path::new(file).exists(), file)).then_some(())?;
    Some((lab(programs)?, format!("export VK_DRIVER_FILES={driver} XDG_RUNTIME_DIR=$PWD {VALIDATED}")))
}

/// `text` has what the loader prints under `VK_LOADER_DEBUG=layer`.
#[track_caller]
fn assert_is_beneath_the_probe(layer: &str, text: &str) {
    let chain = text.split_once("vkCreateDevice layer callstack").expect(text).1;
    assert!(chain.find("VK_LAYER_ACCEL_probe").expect(text) < chain.find(layer).expect(text), "{text}");
}

#[test]
fn the_validation_layer_is_beneath_the_probe_and_speaks_up() {
    let Some((lab, setup)) = on_lavapipe(&["scenarios"]) else { return };
    let Outcome { status, text } = lab.run_after(&setup, ALL, "VK_LOADER_DEBUG=layer ./scenarios racing").0;
    assert_is_beneath_the_probe("VK_LAYER_KHRONOS_validation", &text);
    assert!(status == Some(0) && text.contains("SYNC-HAZARD"), "{text}");
}

#[test]
fn results_and_pixels_are_the_same_and_nothing_is_invalid() {
    let Some((lab, setup)) = on_lavapipe(&["scenarios"]) else { return };
    for (scenario, expected) in [
        ("once", &[(SUBMISSION, 30, 30), ("first", 30, 29), ("second", 30, 29)][..]),
        // Had the probe asked lavapipe for a result, that would wait for the semaphore which comes last.
        ("reused", &[(SUBMISSION, 60, 60), ("first", 60, 0), ("second", 120, 0)]),
        ("labels", &[(SUBMISSION, 60, 60), ("first", 60, 59)]),
        ("pixels", &[(SUBMISSION, 30, 30)]),
    ] {
        let plain = lab.shell(&format!("{setup}\n./scenarios {scenario} 2>&1")).output().unwrap();
        let (outcome, heard) = lab.run_after(&setup, ALL, &format!("./scenarios {scenario}"));
        assert_eq!((outcome.status, &*outcome.text), (Some(0), &*String::from_utf8_lossy(&plain.stdout)));
        assert!(!outcome.text.contains("Validation") && (scenario != "pixels" || outcome.value("drawn") > 16_000));
        assert_eq!((heard.counts(), heard.losses.len()), (expected.to_vec(), 0), "{heard:?}");
    }
}

#[test]
fn vkcube_has_each_frame_counted_also_beside_mangohud() {
    let Some((lab, setup)) = on_lavapipe(&[]).filter(|_| require(&["vkcube", "xvfb-run", "mangohud"])) else { return };
    for overlay in ["MANGOHUD=0", "MANGOHUD=1 VK_INSTANCE_LAYERS= VK_LOADER_DEBUG=layer"] {
        let (text, json) = lab.report(&setup, &format!("run -- xvfb-run -a env {overlay} vkcube --c 120"));
        if overlay.contains("MANGOHUD=1") {
            assert_is_beneath_the_probe("VK_LAYER_MANGOHUD", &text);
        }
        assert!(json["frames"]["source"] == "present" && json["frames"]["count"] == 120, "{text}");
        assert!(
            !text.contains("Validation") && text.contains("GPU work") && json["frames"]["low_1_percent_fps"].is_f64(),
            "{text}"
        );
        // One more sets up its texture.
        assert!(json["kernels"][0]["launches"] == 121 && json["kernels"][0]["timed"].as_u64() > Some(0), "{text}");
    }
}

#[test]
fn a_timing_on_the_cpu_counts_as_ten() {
    let Some((lab, setup)) = on_lavapipe(&["loop"]) else { return };
    // 400 commands a second at most, which on a GPU would all be timed.
    // So short a dispatch is drawn about once a second, so it takes some seconds to be sure of one.
    let heard = lab.run_after(&setup, &[], "VK_INSTANCE_LAYERS= ./loop frames=1200 dispatches=2 groups=1 pace=100").1;
    let (_, launches, timed) = heard.counts().into_iter().find(|(name, ..)| *name == "filter").unwrap();
    assert!(launches == 2400 && (1..300).contains(&timed), "{:?}", heard.counts());
}

#[test]
fn wgpu() {
    let works = Command::new("python3").args(["-c", "import wgpu"]).output().is_ok_and(|done| done.status.success());
    let Some((lab, setup)) = on_lavapipe(&[]).filter(|_| available(works, "wgpu")) else { return };
    let line = format!("WGPU_BACKEND_TYPE=Vulkan python3 {}", project_file("tests/probe/vulkan/doubling.py").display());
    let (outcome, heard) = lab.run_after(&setup, ALL, &line);
    assert!(outcome.value("total") == 1 << 30 && !outcome.text.contains("Validation"), "{outcome:?}");
    let twice = heard.counts().into_iter().find(|(name, ..)| name.starts_with("twice~"));
    assert!(twice.is_some_and(|(_, launches, timed)| launches == 20 && timed > 0), "{:?}", heard.counts());
}
