//! `--cuda-timing cupti`, on a scripted CUPTI.

use super::{ON_THE_PATH, lab, report};
use crate::probe::lab::Lab;

const CUPTI: &[&str] = &["--cuda-timing", "cupti"];

fn with_cupti() -> Option<Lab> {
    lab("CURRENT").inspect(|lab| lab.build("cuda/fake_cupti.c", "driver/libcupti.so.13", &["-shared"]))
}

#[test]
fn kernels_have_its_times_and_those_in_graphs_are_counted_too() {
    let Some(lab) = with_cupti() else { return };
    let (outcome, heard) = lab.run_after(ON_THE_PATH, CUPTI, "./linked forked_loader");
    assert!(!outcome.text.contains("HARM"), "{outcome:?}");
    let durations =
        |name: &str| heard.operations[name].timings.iter().map(|timing| timing.duration).collect::<Vec<_>>();
    // One flush after the wait, and one at the exit.
    assert_eq!((durations("step"), durations("inside")), (vec![Some(1234); 2], vec![Some(777); 4]));
    assert_eq!((heard.launches("step"), heard.launches("inside"), heard.operations["inside"].work), (1, 4, 20));
    let (_, json) = report(&lab, "", "run --cuda-timing cupti -- ./linked waits call");
    assert!(json["kernels"].as_array().unwrap().iter().all(|kernel| kernel["too_short"] == false), "{json}");
}

#[test]
fn a_buffer_that_is_held_back_is_not_another_profiler() {
    let Some(lab) = with_cupti() else { return };
    let (text, json) = report(&lab, "export FAKE_CUPTI=busy", "run --cuda-timing cupti -- ./linked long_run");
    assert!(!json["notes"].to_string().contains("CUPTI") && text.contains("inside"), "{text}");
}

#[test]
fn events_take_over_and_the_report_says_why() {
    let Some(lab) = with_cupti() else { return };
    for (setup, line, why) in [
        ("export FAKE_CUPTI=taken", "waits call", "another profiler has CUPTI"),
        ("export FAKE_CUPTI=silent", "long_run", "CUPTI fell silent"),
        ("echo 'int x;' | cc -shared -x c - -o driver/libcupti.so.13", "waits call", "CUPTI has no \"cupti"),
    ] {
        let (_, json) = report(&lab, setup, &format!("run --cuda-timing cupti -- ./linked {line}"));
        assert!(json["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(why)), "{json}");
        assert!(json["kernels"][0]["timed"].as_u64() > Some(0), "{json}");
    }
}
