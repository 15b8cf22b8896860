//! What `run` makes of Vulkan programs. The analysis under vsync has tests of its own, with no clock in them.

use serde_json::{Value, json};

use super::{SCRIPTED, SUBMISSION, lab};
use crate::probe::lab::Lab;

fn frames(lab: &Lab, line: &str) -> Value {
    let frames = &lab.report(SCRIPTED, line).1["frames"];
    json!([frames["source"], frames["count"]])
}

#[test]
fn each_present_is_a_frame_through_new_swapchains_and_beside_another() {
    let Some(lab) = lab(&["fake_driver", "loop"]) else { return };
    for options in ["", "recreate=7", "tools=3", "tools=1 recreate=1000", "reuse=1 in_flight=2 fifo=0"] {
        let line = format!("run --record run.rec -- ./loop frames=100 groups=500 images=3 {options}");
        assert_eq!([frames(&lab, &line), frames(&lab, "explain run.rec")], [(); 2].map(|()| json!(["present", 100])));
    }
}

#[test]
fn without_presents_frames_come_from_submissions_or_labels() {
    let Some(lab) = lab(&["fake_driver", "loop", "scenarios"]) else { return };
    let line = "run -- ./loop frames=100 dispatches=4 groups=2000";
    assert_eq!(frames(&lab, line), json!([format!("kernel:{SUBMISSION}"), 100]));
    assert_eq!(
        frames(&lab, "run --frame-range step --record run.rec -- ./scenarios labels"),
        json!(["range:step", 30])
    );
    assert_eq!(frames(&lab, "explain --frame-range pass run.rec"), json!(["range:pass", 60]));
}

#[test]
fn a_larger_dispatch_is_more_work_and_is_named_where_it_was_timed() {
    let Some(lab) = lab(&["fake_driver", "loop"]) else { return };
    for (reuse, kernel) in [(0, "filter"), (1, SUBMISSION)] {
        let line =
            format!("run -- ./loop frames=120 dispatches=2 groups=5000 images=3 change=range at=60 reuse={reuse}");
        let (text, json) = lab.report(SCRIPTED, &line);
        let cause = &json["slowdowns"][0]["causes"][0];
        assert_eq!(json!([cause["cause"], cause["kernel"]]), json!(["more_work", kernel]), "{text}");
        assert_eq!(json!([json["kernels"][0]["api"], json["frames"]["bound_by"]]), json!(["vulkan", "device"]));
    }
}

#[test]
fn a_compile_is_blamed_only_on_the_frames_thread() {
    let Some(lab) = lab(&["fake_driver", "loop"]) else { return };
    let line = "run -- ./loop frames=100 groups=8000 images=3 at=40 size=30";
    let (text, json) = lab.report(SCRIPTED, &format!("{line} change=hitch"));
    let hitch = json["hitches"].as_array().unwrap().iter().find(|hitch| hitch["frame"] == 40).expect(&text);
    assert_eq!(hitch["causes"][0]["cause"], "compilation", "{text}");
    let (text, json) = lab.report(SCRIPTED, &format!("{line} change=background"));
    assert_eq!(json["frames"]["phase_seconds"]["compilation"], 0.0, "{text}");
}

#[test]
fn vsync_is_idle_whichever_call_waits_for_it() {
    let Some(lab) = lab(&["fake_driver", "loop"]) else { return };
    for soon in [0, 1] {
        let setup = format!("{SCRIPTED} FAKE_HZ=31 FAKE_ACQUIRES_SOON={soon}");
        let (text, json) = lab.report(&setup, "run -- ./loop frames=200 groups=2000 host_ms=1 images=3 in_flight=2");
        let frames = &json["frames"];
        assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").contains("bound by vsync, at 31 fps"), "{text}");
        assert!(frames["phase_seconds"]["idle"].as_f64() > Some(0.02) && frames["bound_by"] == "pace", "{text}");
    }
}
