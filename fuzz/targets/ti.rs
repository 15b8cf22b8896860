//! The text of TI's tools, to the answer on TOPS; and the firmware's replies.
#![no_main]

use accel_exporter::model::units::PerSecond;
use accel_exporter::text::each_line;
use accel_exporter::ti::capacity::Goal;
use accel_exporter::ti::report::TiLog;
use accel_exporter::ti::rpmsg::protocol::{self, Request};
use accel_fuzz::{check_text, project_file, seed};

libfuzzer_sys::fuzz_target!(init: seed("ti", logs()), |bytes: &[u8]| {
    let mut log = TiLog::default();
    let _may_be_refused = each_line(bytes, |line| log.line(line));
    for wanted_rate in [None, Some(PerSecond(30.0))] {
        if let Some(answer) = log.answer(&Goal { wanted_rate, ..Goal::default() }) {
            answer.json();
            check_text(&answer.to_string());
            assert!(!answer.html().contains("<script"));
        }
    }

    let reply = &bytes[..bytes.len().min(protocol::BUFFER_BYTES)];
    let _ = (Request::second_page_of_tasks().payload_of(reply), protocol::heaps(reply), protocol::hwas(reply));
    let _ = (protocol::load(reply), protocol::tasks(reply), protocol::ddr_peaks(reply), protocol::ddr_accesses(reply));
});

fn logs() -> [Vec<u8>; 2] {
    ["console.txt", "export.md"]
        .map(|end| std::fs::read(project_file(&format!("tests/fixtures/ti/j721s2-{end}"))).unwrap())
}
