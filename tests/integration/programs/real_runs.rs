//! Runs that the analysis was tuned on, most from `bench/accuracy`. Onsets are where each change was planted.
//! A program that waits by callback leaves its last frame untimed, and so uncounted.

use serde_json::Value;

use super::recordings::{explain, only_slowdown};

#[test]
fn planted_causes_are_named_in_programs_of_every_shape() {
    for (name, frames, onset, cause) in [
        ("v2-pocl-stages-cpu", 1000, 647, "host_work"),
        ("v2-pocl-double-cpu", 820, 502, "host_work"),
        ("v2-pocl-paced-callback-build", 145, 121, "compilation"),
        ("v2-pocl-parked-requests-iterations", 223, 101, "kernel_work"),
        ("v2-pocl-opencv-edges-sleep", 579, 431, "host_blocked"),
        ("v2-pocl-ffmpeg-unsharp-quota", 285, 180, "quota"),
        ("v2-h200-spin-rival", 806, 456, "device_contention"),
        ("v2-h200-pool-sleep", 1384, 761, "host_blocked"),
        ("v2-h200-vulkan-range", 196, 122, "more_work"),
        ("v2-h200-vulkan-cpu", 190, 122, "host_work"),
        ("v1-pocl-paced-hot", 227, 120, "thermal"),
        ("v1-pocl-tg-bigger", 1334, 790, "more_work"),
    ] {
        let report = explain(name, frames);
        let slowdown = only_slowdown(&report);
        assert_eq!(slowdown["causes"][0]["cause"], cause, "{name}: {slowdown:#}");
        // The rival takes up to half a second to start.
        let lateness = slowdown["first_frame"].as_u64().unwrap().abs_diff(onset);
        assert!(lateness <= if cause == "device_contention" { 55 } else { 8 }, "{name}: {slowdown:#}");
    }
}

#[test]
fn the_stage_that_limits_a_pipeline_is_named() {
    let report = explain("v2-pocl-stages-cpu", 1000);
    assert!(only_slowdown(&report)["causes"][0]["evidence"].to_string().contains("The thread loader ("));
}

/// Three workers fall into step, so every third frame is long. Nothing else used the GPU.
#[test]
fn a_pools_uneven_frames_neither_hide_a_step_nor_pass_for_a_rival() {
    let slowdowns = &explain("v2-h200-pool-cpu", 1331)["slowdowns"];
    assert_eq!(slowdowns[0]["causes"][0]["cause"], "host_work", "{slowdowns:#}");
    assert!(slowdowns[0]["first_frame"].as_u64().unwrap().abs_diff(814) <= 8, "{slowdowns:#}");
    assert!(!slowdowns.to_string().contains("device_contention"), "{slowdowns:#}");
}

#[test]
fn a_lull_a_passing_neighbour_and_the_end_of_set_up_are_no_slowdown() {
    for (name, frames) in
        [("v1-pocl-requests-lull", 208), ("v1-pocl-ff-nlmeans-none", 120), ("v2-h200-vulkan-none", 258)]
    {
        assert_eq!(explain(name, frames)["slowdowns"], Value::Array(Vec::new()), "{name}");
    }
}

#[test]
fn vsync_is_found_where_a_busy_host_wakes_frames_late() {
    assert_eq!(explain("v2-scripted-vsync-busy-host", 200)["frames"]["bound_by"], "pace");
}

#[test]
fn a_videos_planes_of_two_sizes_are_no_wander() {
    let mut command = crate::support::binary();
    command.arg("explain").arg(crate::support::project_file("tests/recordings/v2-pocl-ffmpeg-unsharp-none.rec"));
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(text.starts_with("Frames did not get lastingly slower") && !text.contains("wanders"), "{text}");
}
