//! What the targets share: their first inputs, and what must hold of any output.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use accel_exporter::explain::Subject;
use accel_exporter::explain::compare::{Run, RunComparison};
use accel_exporter::hardware::fixture::{self, Step};
use accel_exporter::model::{AppId, BusyThread, Event, Input, Owner, ProgramId, ThreadUsage, Time};
use accel_exporter::report::{self, trace::Trace};
use accel_exporter::simulation::{Scenario, Simulation};
use accel_protocol::{DeviceKind, Message, OperationKind, Record, SUBMISSION};

pub const START: Time = Time(1_000_000_000);

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Puts well-formed inputs in a target's corpus.
pub fn seed(target: &str, inputs: impl IntoIterator<Item = Vec<u8>>) {
    let folder = project_file("fuzz/corpus").join(target);
    std::fs::create_dir_all(&folder).unwrap();
    for (index, input) in inputs.into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{index}")), input).unwrap();
    }
}

/// An empty folder.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/scratch").join(name);
    let _absent_at_first = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// Each one's name and first state, in a fixed order.
pub fn fixture_hosts() -> impl Iterator<Item = (OsString, Step)> {
    let entries = ["tests/hosts", "fuzz/hosts"].into_iter().flat_map(|folder| project_file(folder).read_dir().unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "host"));
    paths.sort();
    paths.into_iter().map(|path| {
        (path.file_name().unwrap().into(), fixture::parse(&std::fs::read_to_string(&path).unwrap()).unwrap().remove(0))
    })
}

/// Runs of the simulated phone, from a few frames to enough for a slowdown, and a game's of either kind of frame.
pub fn seed_runs() -> impl Iterator<Item = Vec<Input>> {
    let phone = |frames| Simulation::new(Scenario::phone_story(frames / 2, frames), START).flatten().collect();
    [4, 24, 50].map(phone).into_iter().chain([true, false].map(game))
}

/// It has the messages and entries that the phone lacks. Its frames go from 10 to 20 ms.
fn game(presents: bool) -> Vec<Input> {
    let kernel = |id, name: &str| Record::Operation { id, device: 0, kind: OperationKind::Kernel(name.into()) };
    let mut events = vec![
        Event::Started { app: AppId::new("game", &Owner::from_values(["ml", "pod", "main", "7"])) },
        Record::Device { id: 0, name: "GPU".into(), vendor: "A".into(), kind: DeviceKind::Gpu, pci: None }.into(),
        Event::Probe(Message::Api {
            device: 0,
            name: if presents { "vulkan" } else { "cuda" }.into(),
            timing_error: 9,
        }),
        Event::Probe(Message::Notice { text: "A notice.".into() }),
        kernel(0, SUBMISSION).into(),
        kernel(1, "ncclAllReduce").into(),
        Event::Probe(Message::BetweenDevices { operation: 1 }),
    ];
    let mut at = START.0;
    for length in [[10_000_000; 24], [20_000_000; 24]].concat() {
        let (end, part) = (at + length, length / 4);
        let range = Message::Range { at, name: "step".into(), chosen: 4, shared: 0 };
        events.push(Event::Probe(if presents { Message::Present { at, vsync: true } } else { range }));
        for operation in [0, 1] {
            let (wait, duration, device_start) = (Some(9), Some(part), Some(at + 9));
            events.push(Record::Launches { operation, at, exact: true, count: 1, work: 64 }.into());
            events.push(
                Record::Timing { operation, enqueued_at: at, wait, duration, device_start, weight: 1, work: 64 }.into(),
            );
        }
        let messages = [
            Message::Compilation { at: end, duration: part },
            Message::RangeEnd { at: end, began_at: at },
            Message::SubmitterCpu { cpu: part },
            Record::Host { at: end, waiting: part, cpu: part }.into(),
        ];
        events.extend(messages.map(Event::Probe));
        at = end;
    }
    let busiest = vec![BusyThread { id: 1, name: "render".into(), cpu: Duration::from_millis(90) }];
    events.push(Event::Threads(ThreadUsage { since: START, at: Time(at), busiest, ..ThreadUsage::default() }));
    vec![Input::Program(ProgramId(1), events)]
}

/// Every form of the report is made, the causes add up, a run is no slower than itself, and no name reaches a terminal or a
/// page as code.
pub fn check_report(subject: &Subject) {
    let report = subject.explain();
    for slowdown in &report.slowdowns {
        let added = slowdown.after_seconds - slowdown.before_seconds;
        let explained: f64 = slowdown.causes.iter().map(|cause| cause.seconds).sum();
        assert!((explained - added).abs() <= 1e-6 * added.abs().max(1.0), "{explained} s of {added} s");
    }
    report::json::render(&report);
    check_text(&report::text::render(&report));
    assert_eq!(report::html::render(&report, subject).matches("<script").count(), 2, "its data and its code");
    Trace::new(io::sink()).unwrap().finish(&report, subject).unwrap();
    report::csv::write(subject, io::sink()).unwrap();
    let Some(program) = &subject.program else { return };
    let run = Run { report: &report, program, history: &subject.history };
    if let Some(comparison) = RunComparison::of(run, run, 0.05) {
        assert!(!comparison.is_regression(), "against itself");
        check_text(&report::compare::text::render(&comparison));
    }
}

pub fn check_text(text: &str) {
    assert!(!text.contains(|letter: char| letter.is_control() && letter != '\n'), "{text:?}");
}

/// Each line of a text scrape is a comment, or a series of its own with a finite value.
pub fn check_scrape(scrape: &[u8]) {
    let mut seen = HashSet::new();
    for line in str::from_utf8(scrape).unwrap().split_terminator('\n').filter(|line| !line.starts_with("# ")) {
        let (series, value) = line.rsplit_once(' ').expect(line);
        assert!(series.starts_with("accel_") && value.parse::<f64>().is_ok_and(f64::is_finite), "{line}");
        assert!(seen.insert(series), "twice: {series}");
    }
}
