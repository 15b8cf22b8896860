//! The HTML report, from the real binary and in a real browser.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use accel_exporter::model::units::Celsius;
use accel_exporter::model::{Event, Input, Readings, Sample, Time, WallClock, quantities as q};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::simulation::{Scenario, Simulation};
use accel_protocol::{OperationKind, Record};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Process, binary, require};

const MARKUP: &str = "</title></style></svg><img src=x onerror=\"document.title='run'\"><script>1</script>&amp;'";
const PHONE_WIDTH: u32 = 360;

/// Shows the page as wide as a phone, and says what the browser made of it.
const INSPECTOR: &str = r#"<!doctype html><meta charset="utf-8"><script>
function inspect(page) {
  const texts = (selector) => [...page.querySelectorAll(selector)].map((element) => element.textContent);
  const drawn = (selector) => [...page.querySelectorAll(selector)].filter((path) => path.getBBox().width > 0).length;
  const onsets = [...page.querySelectorAll("line.onset")].map((line) => Math.round(line.getBoundingClientRect().x));
  const found = {
    title: page.title, first: page.querySelector("main").firstElementChild.firstElementChild.textContent,
    causes: texts(".cause code"), charts: texts("figure:not(.kernel) h3"), keys: texts(".key"), kernels: texts(".kernel h3"),
    distributions: drawn(".kernel path"), shaded: drawn(".shading .cap"), onsets,
    active: page.querySelectorAll("img, script, [onerror]").length,
    fetched: page.defaultView.performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  };
  document.body.textContent = "found " + [...new TextEncoder().encode(JSON.stringify(found))].join(" ") + "\n";
}
</script><iframe src="report.html" width="WIDTH" onload="inspect(this.contentDocument)"></iframe>"#;

/// Writes `report.html` in a new folder.
fn explain(inputs: impl Iterator<Item = Input>) -> TempDir {
    let pipeline = Pipeline::whole_run(None).starting(WallClock::now(), true);
    inputs.for_each(|input| pipeline.add(&input));
    pipeline.finish();
    let folder = TempDir::new().unwrap();
    let mut file = File::create(folder.path().join("run")).unwrap();
    pipeline.take_recording().iter().for_each(|chunk| chunk.write_to(&mut file).unwrap());
    let output =
        binary().current_dir(folder.path()).args(["explain", "run", "--html", "report.html"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

fn phone_story(onset: u64, frames: u64) -> impl Iterator<Item = Input> {
    Simulation::new(Scenario::phone_story(onset, frames), Time(1_000_000_000)).flatten()
}

/// Puts markup in the names of the app, the frame's kernel, the device, the cores and a sensor.
fn with_markup(mut input: Input) -> Input {
    match &mut input {
        Input::Program(_, events) => events.iter_mut().for_each(|event| match event {
            Event::Started { app } => *app = MARKUP.into(),
            Event::Probe(accel_protocol::Message::Record(Record::Operation {
                kind: OperationKind::Kernel(name),
                ..
            })) if name == "to_rgb" => {
                *name = MARKUP.into();
            }
            _ => {}
        }),
        Input::Hardware(Sample { readings, .. }) => {
            let mut renamed = Readings::default();
            for reading in readings.as_slice() {
                let key = &reading.key;
                let core = key.labels_as(&q::CPU_INFO);
                let core = core.map(|[cpu, policy, core]| q::CPU_INFO.of([cpu, policy, &format!("{core}{MARKUP}")]));
                let device = key.labels_as(&q::DEVICE_INFO).map(|[device, kind, driver, model]| {
                    q::DEVICE_INFO.of([device, kind, driver, &format!("{model} {MARKUP}")])
                });
                renamed.put_number(core.or(device).as_ref().map_or(key, |signal| signal.key()), reading.value);
            }
            renamed.put(&q::TEMPERATURE.of(["odd", MARKUP]), Celsius(40.0));
            *readings = renamed;
        }
    }
    input
}

fn inspect_in_chromium(folder: &Path) -> Value {
    std::fs::write(folder.join("inspector.html"), INSPECTOR.replace("WIDTH", &PHONE_WIDTH.to_string())).unwrap();
    let mut command = Command::new("chromium");
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"]);
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", folder.join("profile").display()));
    let mut chromium = Process::start(command.arg("--dump-dom").arg(folder.join("inspector.html")));
    let bytes: Vec<u8> = chromium.wait_for_line("<body>found ").split(' ').map(|byte| byte.parse().unwrap()).collect();
    assert!(chromium.wait().success());
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn a_browser_shows_the_story_and_names_stay_text() {
    if !require(&["chromium"]) {
        return;
    }
    let folder = explain(phone_story(75, 160).map(with_markup));
    let page = inspect_in_chromium(folder.path());
    let list = |name: &str| page[name].as_array().unwrap();

    assert_eq!(page["title"], format!("{MARKUP}: accel-exporter report"));
    assert!(list("kernels").contains(&json!(MARKUP)) && list("keys").contains(&json!(MARKUP)), "{page}");
    assert_eq!([&page["active"], &page["fetched"], &page["overflow"]], [0, 0, 0], "{page}");

    assert!(page["first"].as_str().unwrap().starts_with("Frames slowed from 6"), "{page}");
    assert_eq!(page["causes"][0], "cap");
    let hardware = ["CPU clocks", "Cores kept busy by the program", "Device load", "Device clock", "Temperatures"];
    let charts = [&["Throttles", "Frame time", "The frame's parts"][..], &hardware].concat();
    assert_eq!(page["charts"], json!(charts));
    assert_eq!(page["shaded"], charts.len() - 1);
    assert_eq!(page["onsets"], json!(vec![&page["onsets"][0]; charts.len() - 1]), "the charts share one time axis");
    assert_eq!(page["distributions"], list("kernels").len());
}

#[test]
fn the_page_does_not_grow_with_the_run() {
    let size = |frames| explain(phone_story(frames / 2, frames)).path().join("report.html").metadata().unwrap().len();
    let (short, long) = (size(1_000), size(5_000));
    assert!(long < short * 5 / 4 && long < 150_000, "{short} and {long} bytes");
}

#[test]
fn a_run_with_no_program_shows_the_hardware() {
    let folder = explain(phone_story(20, 40).filter(|input| matches!(input, Input::Hardware(_))));
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.contains("<h3>CPU clocks</h3>") && page.contains("Cortex-X3: clock capped"));
    assert!(!page.contains("Frame time") && !page.contains("NaN"));
}
