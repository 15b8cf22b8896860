//! What is counted and timed, and under which names.

use accel_protocol::Record;

use super::{ON_THE_PATH, assert_lasts, lab, run_unchanged};

#[test]
fn every_kind_of_command_is_counted_with_its_work_unless_it_is_refused() {
    let Some(heard) = run_unchanged("CUDA_VISIBLE_DEVICES=0 ./linked commands") else { return };
    let each = heard.operations.iter().map(|(name, total)| (name.as_str(), total.launches, total.work));
    let transfers = [("[copy]", 1, 4000), ("[fill]", 1, 2000), ("[read]", 2, 2030), ("[write]", 2, 1070)];
    let kernels = [("cooperative", 1, 21), ("extended", 1, 120), ("plain", 1, 8)];
    assert_eq!(each.collect::<Vec<_>>(), [&transfers[..], &kernels].concat());
    assert!(heard.counts().iter().all(|(_, launches, timed)| *launches == *timed as u64) && heard.losses.is_empty());
}

#[test]
fn so_are_the_oldest_launches_and_copies_in_three_dimensions_or_in_batches() {
    let Some(heard) = run_unchanged("./linked rarer_commands") else { return };
    let each = heard.operations.iter().map(|(name, total)| (name.as_str(), total.launches, total.work));
    let transfers = [("[copy]", 1, 7), ("[migrate]", 1, 300), ("[read]", 1, 12_000), ("[write]", 2, 324)];
    assert_eq!(each.collect::<Vec<_>>(), [&transfers[..], &[("both", 2, 10), ("grid", 1, 15)]].concat());
    assert_eq!(heard.operations["both"].devices.len(), 2);
}

#[test]
fn captured_commands_run_nothing_and_each_graph_is_timed_whole() {
    let Some(heard) = run_unchanged("./linked captures") else { return };
    let graphs = [("(graph 1)", 5, 5), ("(graph 2)", 5, 5), ("(graph 3)", 5, 5)];
    assert_eq!(heard.counts(), [&graphs[..], &[("before", 3, 3), ("beside", 3, 0)]].concat());
    for (name, microseconds) in [("(graph 1)", 2000), ("(graph 2)", 4000), ("(graph 3)", 6000)] {
        assert_lasts(&heard, name, microseconds);
    }
}

#[test]
fn no_event_goes_into_a_recapture_or_a_graphics_command_buffer() {
    let Some(heard) = run_unchanged("./linked later_captures") else { return };
    assert_eq!(heard.counts(), [("afterwards", 1, 1), ("drawn", 1, 0)]);
}

#[test]
fn a_program_that_makes_a_graph_for_each_step_does_not_use_up_the_names() {
    let Some(heard) = run_unchanged("./linked short_lived_graphs") else { return };
    assert_eq!((heard.operations.len(), heard.launches("(graph 8)")), (8, 493));
}

#[test]
fn a_gpu_is_known_by_its_address_whatever_its_ordinal() {
    for (visible, addresses) in [("0,1", ["0000:3a:00.0", "0000:3b:00.0"]), ("1,0", ["0000:3b:00.0", "0000:3a:00.0"])] {
        let Some(heard) = run_unchanged(&format!("CUDA_VISIBLE_DEVICES={visible} ./linked two_gpus")) else { return };
        assert_eq!(heard.counts(), [("first", 5, 5), ("second", 2, 2)]);
        assert_eq!(["first", "second"].map(|name| heard.operations[name].devices.join(" ")), addresses);
    }
}

#[test]
fn each_rank_of_a_job_reports_its_own_gpu() {
    let line = "for rank in 0 1; do CUDA_VISIBLE_DEVICES=$rank ./linked symbols rank$rank & done; wait";
    let Some(heard) = run_unchanged(line) else { return };
    let devices = ["rank0", "rank1"].map(|name| heard.operations[name].devices.join(" "));
    assert_eq!(devices, ["0000:3a:00.0", "0000:3b:00.0"]);
}

#[test]
fn names_are_demangled_and_follow_a_handle_that_is_reused() {
    for release in ["OLD", "CURRENT"] {
        let Some(lab) = lab(release) else { return };
        let line = "./linked symbols _Z3addPf _ZN2ns5scaleIfEEvPT_ _Z3addPi _Z3addPf";
        let heard = lab.run_unchanged_after(ON_THE_PATH, line);
        let [("add", 2, 2), (overload, 1, 1), ("ns::scale<float>", 1, 1)] = heard.counts()[..] else {
            panic!("{heard:?}")
        };
        assert!(overload.starts_with("add~"));
    }
}

#[test]
fn spinning_is_not_work_in_a_call_a_copy_a_poll_or_a_launch() {
    let Some(lab) = lab("CURRENT") else { return };
    let ways = ["call", "copy", "copies", "free", "poll", "never"].map(|way| ("FAKE_SHORT_QUEUE=1", way));
    let blocking =
        ["all", "0"].map(|budget| format!("CUDA_LAUNCH_BLOCKING=1 ACCEL_EXPORTER_TIMED_PER_SECOND={budget}"));
    for (variables, way) in ways.into_iter().chain(blocking.iter().map(|variables| (variables.as_str(), "blocking"))) {
        let heard = lab.run_unchanged_after(ON_THE_PATH, &format!("{variables} ./linked waits {way}"));
        let cpu: u64 =
            heard.others.iter().map(|record| if let Record::Host { cpu, .. } = record { *cpu } else { 0 }).sum();
        assert!(cpu < 200_000_000, "{variables} {way}: {cpu} ns of half a second's spinning were taken for work");
    }
}
