//! The probe's events outlive nothing that they belong to, and its memory is bounded.

use accel_protocol::LossReason;

use super::{ON_THE_PATH, lab, run_unchanged};

#[test]
fn a_context_that_is_destroyed_reset_or_released_takes_its_events_along() {
    let Some(heard) = run_unchanged("./linked lifetimes") else { return };
    let expected = [("afterwards", 2, 2), ("first", 1, 1), ("kept", 1, 1), ("second", 1, 1), ("slow", 4, 0)];
    assert_eq!((heard.counts(), heard.lost(LossReason::Unfinished)), (expected.to_vec(), 4));
    assert_eq!(heard.operations["second"].devices, ["0000:3b:00.0"]);
}

#[test]
fn a_context_that_gets_a_dying_ones_handle_gets_none_of_its_events() {
    let Some(lab) = lab("CURRENT") else { return };
    for kind in ["primary", "created"] {
        let heard = lab.run_unchanged_after(ON_THE_PATH, &format!("./linked reborn {kind}"));
        assert_eq!(heard.counts(), [("afterwards", 1, 1), ("before", 1, 1), ("meanwhile", 1, 0)], "{kind}");
    }
}

#[test]
fn threads_collect_while_another_destroys_contexts() {
    let Some(heard) = run_unchanged("./linked threads") else { return };
    assert_eq!((heard.launches("brief"), heard.launches("shared")), (200, 800));
    assert!(heard.operations["shared"].timings.len() > 700);
}

#[test]
fn a_sticky_error_reaches_the_program_and_timing_resumes_after_a_reset() {
    let Some(heard) = run_unchanged("./linked sticky_error") else { return };
    assert_eq!(heard.counts(), [("afterwards", 1, 1), ("faulty", 1, 0), ("slow", 1, 0)]);
}

#[test]
fn a_forked_data_loader_touches_nothing_and_reports_nothing() {
    let Some(heard) = run_unchanged("CUDA_VISIBLE_DEVICES=1 ./linked forked_loader") else { return };
    assert_eq!((heard.counts(), heard.apps.len()), (vec![("step", 1, 1)], 1));
}

#[test]
fn millions_of_launches_are_all_counted_in_little_memory() {
    let Some(lab) = lab("CURRENT") else { return };
    let (outcome, heard) = lab.run_after(ON_THE_PATH, &[], "./linked many_launches");
    assert_eq!(heard.launches("tiny"), 2_000_000);
    assert!(outcome.value("peak") < 8 << 10 && outcome.value("growth") < 1 << 10, "{outcome:?}");
    assert!(outcome.value("events") <= 1000, "{outcome:?}");
    assert!(outcome.value("capture queries") < 200_000, "only a timed launch needs to ask: {outcome:?}");
}

#[test]
fn a_symbol_that_nests_or_doubles_without_end_fits_a_small_stack() {
    let deep = format!("_Z1fI{}iEvv", "P".repeat(10_000));
    let doubling: String =
        "0123456789ABCDEFGHIJKLMNOPQRSTUV".chars().map(|last| format!("S_IS{last}_S{last}_E")).collect();
    let line = format!("ulimit -s 256; ./linked symbols {deep} _Z1fIS_IiE{doubling}Evv");
    let Some(heard) = run_unchanged(&line) else { return };
    assert!(heard.operations.len() == 2 && heard.operations.keys().all(|name| name.starts_with("_Z1fI")), "{heard:?}");
}
