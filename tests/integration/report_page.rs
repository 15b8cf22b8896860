//! The HTML report, from the real binary and in a real browser.

use std::fs::File;

use accel_exporter::model::units::Celsius;
use accel_exporter::model::{Event, Input, Readings, Sample, Time, WallClock, quantities as q};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::simulation::{Scenario, Simulation};
use accel_protocol::{OperationKind, Record};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Browser, Client, Server, binary, eventually, read_json, require};

const MARKUP: &str = "</title></style></svg><img src=x onerror=\"document.title='run'\"><script>1</script>&amp;'";
const MILLISECOND: u64 = 1_000_000;

/// Writes `report.html` and `report.json` in a new folder.
fn explain(inputs: impl Iterator<Item = Input>) -> TempDir {
    let pipeline = Pipeline::whole_run(None).starting(WallClock::now(), true);
    inputs.for_each(|input| pipeline.add(&input));
    pipeline.finish();
    let folder = TempDir::new().unwrap();
    let mut file = File::create(folder.path().join("run")).unwrap();
    pipeline.take_recording().iter().for_each(|chunk| chunk.write_to(&mut file).unwrap());
    let output = binary()
        .current_dir(folder.path())
        .args(["explain", "run", "--html=report.html", "--json=report.json"])
        .output()
        .unwrap();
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

fn url(folder: &TempDir) -> String {
    format!("file://{}/report.html", folder.path().display())
}

/// Frames of one kernel, that take so many milliseconds each and end now.
fn program(server: &Server, app: &str, frames: &[u64]) -> Client {
    let mut client = Client::start(&server.probe_address, app, &["work"]);
    let mut at = Time::now().0 - (frames.iter().sum::<u64>() + 1) * MILLISECOND;
    for length in frames.iter().map(|frame| frame * MILLISECOND) {
        client.send([Record::FrameMark { at }]);
        client.launch(0, at + 1000, length - 2000);
        at += length;
    }
    client.send([Record::FrameMark { at }]);
    client
}

fn report_of(server: &Server, query: &str) -> Option<Value> {
    serde_json::from_str(&server.get(&format!("/report.json{query}"))?).ok()
}

#[test]
fn a_phone_shows_the_story_offline_and_names_stay_text() {
    if !require(&["chromium"]) {
        return;
    }
    let folder = explain(phone_story(75, 160).map(with_markup));
    let mut browser = Browser::phone();
    browser.open(&url(&folder));
    browser.tap(0.8);
    browser.wait_for_text("#details", MARKUP);

    assert_eq!(browser.eval("document.title"), format!("{MARKUP}: accel-exporter report"));
    assert!(browser.texts(".kernel h3").contains(&MARKUP.into()) && browser.text("#charts").contains(MARKUP));
    assert_eq!(browser.texts("img, [onerror], script:not(#pack, [type=module])"), [""; 0]);
    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0);
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 360);
    let injected = "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'})); self.ran";
    assert_eq!(browser.eval(injected), Value::Null, "the policy lets no other script run");

    assert!(browser.text("h1").starts_with("Frames slowed from 6"));
    assert_eq!(browser.text(".cause code"), "cap");
    let hardware =
        ["CPU clocks", "Cores kept busy by the program", "Device load", "Device clock", "Power", "Temperatures"];
    assert_eq!(browser.texts(".chart h3"), [&["Frame time", "The frame's parts"][..], &hardware].concat());
    let edges = "[...document.querySelectorAll('.u-over, .strip')].map(plot => plot.getBoundingClientRect())";
    assert_eq!(browser.eval(&format!("new Set({edges}.map(box => `${{box.left}} ${{box.right}}`)).size")), 1);
    assert_eq!(browser.texts(".kernel path").len(), browser.texts(".kernel h3").len());

    browser.swipe(0.3, 0.6);
    browser.wait_until("location.hash.includes('from=')");
    let light = browser.pictures();
    browser
        .call("Emulation.setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}));
    eventually("charts in dark colours", || (browser.pictures() != light).then_some(()));
}

#[test]
fn only_a_long_first_frame_may_run_off_the_scale() {
    if !require(&["chromium"]) {
        return;
    }
    // How far up the first chart its line is near the right edge. Nothing else there has a colour.
    let height = "(() => {
        const canvas = document.querySelector('.chart canvas');
        const { data } = canvas.getContext('2d').getImageData(canvas.width - 40, 0, 1, canvas.height);
        const top = data.findIndex((red, at) => at % 4 == 0 && data[at + 3] > 99 && Math.abs(red - data[at + 2]) > 50);
        return top < 0 ? null : 1 - top / 4 / canvas.height;
    })()";
    let (server, mut browser) = (Server::start(["--collector.disable-defaults"]), Browser::desktop());
    for (app, long, heights) in [("first", 0, 0.7..1.0), ("later", 100, 0.0..0.3)] {
        program(&server, app, &Vec::from_iter((0..300).map(|frame| if frame == long { 900 } else { 10 }))).end();
        let query = format!("?app={app}");
        eventually("its frames", || report_of(&server, &query).filter(|report| report["frames"]["count"] == 300));
        browser.open(&format!("http://{}/report{query}", server.address));
        let found = browser.eval(height).as_f64().unwrap();
        assert!(heights.contains(&found), "{app}: {found}");
    }
}

#[test]
fn the_charts_zoom_together_and_the_url_holds_the_view() {
    if !require(&["chromium"]) {
        return;
    }
    let folder = explain(phone_story(75, 160));
    let mut browser = Browser::desktop();
    browser.open(&url(&folder));
    let clock = ".chart:has([aria-label^='CPU clocks']) .key";
    browser.hover(0.1);
    assert!(browser.text(clock).ends_with("GHz") && browser.text(clock).contains(" 3.0"), "{}", browser.text(clock));
    assert_eq!(browser.texts(".row b.on").len(), 0);
    browser.hover(0.8);
    assert!(browser.text(clock).ends_with("1.30 GHz"), "{}", browser.text(clock));
    assert_eq!(browser.texts(".row b.on").len(), 1);
    assert!(browser.texts(".chart .key b").iter().all(|value| value.starts_with(|first: char| first.is_ascii_digit())));

    let whole = browser.pictures();
    browser.drag(0.25, 0.3);
    let zoomed = browser.pictures();
    assert!(whole.len() == 8 && whole.iter().zip(&zoomed).all(|(whole, zoomed)| whole != zoomed));

    browser.drag(0.9, 0.9);
    let number = |title: String| title.split([' ', ':']).nth(1).unwrap().parse::<u64>().unwrap();
    let clicked = number(browser.text("#details h3"));
    ["ArrowRight", "Enter"].into_iter().for_each(|key| browser.press(key));
    assert_eq!(number(browser.text("#details h3")), clicked + 1);
    let details = browser.text("#details");
    assert!(["CPU work", "denoise", "read (transfer)", "throttled (cap)"].iter().all(|part| details.contains(part)));

    let (link, seen) = (browser.eval("location.href"), browser.pictures());
    browser.open(link.as_str().unwrap());
    assert!(browser.text("#details") == details && browser.pictures() == seen, "{link}");
    browser.eval("document.getElementById('charts').focus()");
    ["Escape", "0"].into_iter().for_each(|key| browser.press(key));
    assert!(browser.eval("location.hash") == "" && browser.pictures() == whole);

    let report = read_json(&folder.path().join("report.json"));
    let start = browser.eval(&format!("new Date({}).toTimeString().slice(0, 8)", report["started_at"]));
    browser.open(&url(&folder));
    assert!(browser.text("#moment").contains(&format!(" s in · {}", start.as_str().unwrap())));
}

#[test]
fn a_hitch_among_many_frames_is_drawn_whole_and_opens() {
    if !require(&["chromium"]) {
        return;
    }
    let server = Server::start(["--collector.disable-defaults"]);
    program(&server, "game", &[&[5; 2000][..], &[400], &[5; 2000]].concat()).end();
    eventually("the frames", || report_of(&server, "").filter(|report| report["frames"]["count"] == 4001));
    let mut browser = Browser::desktop();
    browser.open(&format!("http://{}/report", server.address));
    // How far up the chart the line's blue reaches, with the hitch in view and without: the scale follows it.
    let top = "(canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data
        .findIndex((blue, at, all) => at % 4 == 2 && blue > all[at - 2] + 100) / 4 / canvas.width)
        (document.querySelector('.main canvas'))";
    let row = browser.eval(top).as_f64().unwrap();
    assert!((25.0..40.0).contains(&row), "the peak is under the plot's top, at 20, and not cut off by it: {row}");

    browser.eval("document.querySelector('.hitches a').click()");
    browser.wait_for_text("#details", "Frame 2001: 400 ms");
    assert!(browser.text("#details").contains("the usual frame took 5.00 ms"));
    assert_eq!(browser.texts("#details table:last-child td"), ["work", "400 ms", "1"]);
    browser.eval("document.getElementById('next').click()");
    assert_eq!(browser.texts("#details table:last-child td"), ["work", "5.00 ms", "1"]);
    assert_eq!(browser.eval("location.search"), "?app=game");
}

#[test]
fn the_live_page_updates_pauses_and_says_when_the_exporter_is_gone() {
    if !require(&["chromium"]) {
        return;
    }
    let mut server = Server::start(["demo"]);
    assert_eq!(report_of(&server, "").unwrap()["slowdowns"][0]["causes"][0]["cause"], "cap", "from the first moment");
    let mut browser = Browser::desktop();
    browser.open(&format!("http://{}/report", server.address));
    let wait_for_update = |browser: &mut Browser| {
        let shown = browser.text("#introduction");
        eventually("an update", || (browser.text("#introduction") != shown).then_some(()));
    };
    browser.drag(0.4, 0.5);
    browser.hover(0.5);
    let moment = browser.text("#moment");
    wait_for_update(&mut browser);
    assert_eq!(browser.text("#moment").split(" · ").last(), moment.split(" · ").last(), "the view stays");

    browser.eval("document.getElementById('pause').click()");
    let shown = browser.text("#introduction");
    browser.wait_until("/^Paused · updated ([6-9]|\\d\\d)/.test(document.getElementById('age').textContent)");
    assert_eq!(browser.text("#introduction"), shown);
    browser.eval("document.getElementById('pause').click()");
    wait_for_update(&mut browser);

    server.process.signal(Signal::TERM);
    server.process.wait();
    browser.wait_for_text("#freshness.gone", "The exporter is not answering");
    assert_eq!(browser.pictures().len(), 8);
}

#[test]
fn the_slow_program_comes_first_and_ended_ones_stay() {
    let server = Server::start(["--collector.disable-defaults"]);
    program(&server, "early", &[5; 100]).end();
    let _healthy = program(&server, "fast and healthy", &[2; 5000]);
    let _ponderous = program(&server, "long frames", &[100; 100]);
    let _slow = program(&server, "slowed", &[[10; 300], [30; 300]].concat());
    eventually("the slow program", || report_of(&server, "").filter(|report| report["app"] == "slowed"));
    for run in 0..200 {
        program(&server, &format!("job {}", run % 20), &[5; 30]).end();
    }
    program(&server, "last", &[5; 30]).end();
    eventually("the last job", || server.get("/report?app=last").filter(|page| page.contains(", ended ")));
    assert_eq!(report_of(&server, "?app=early").unwrap()["frames"]["count"], 100);

    if !require(&["chromium"]) {
        return;
    }
    let mut browser = Browser::phone();
    browser.load(&format!("http://{}/report?app=unknown", server.address));
    assert!(browser.text("h1").starts_with("No program of that name") && browser.text(".program a") == "slowed");
    browser.load(&format!("http://{}/", server.address));
    assert!(browser.text(".program p").starts_with("Frames slowed from 10.0\u{a0}ms to 30.0\u{a0}ms"));
    let _newcomer = program(&server, "newcomer", &[5; 30]);
    browser.wait_for_text("main", "newcomer");
}

/// What `/`, `top` and a plain `/report` each put first.
fn first_everywhere(server: &Server) -> Option<String> {
    let app = report_of(server, "")?["app"].as_str()?.to_owned();
    let status: Value = serde_json::from_str(&server.get("/status.json")?).ok()?;
    let is_listed_first = server.get("/")?.split_once("report?app=")?.1.starts_with(&app);
    (is_listed_first && status["programs"][0]["app"] == app).then_some(app)
}

#[test]
fn a_steady_program_displaces_none_that_hitched_recovered_or_ended_slow() {
    let server = Server::start(["--collector.disable-defaults"]);
    let comes_first = |app: &str| eventually(app, || first_everywhere(&server).filter(|first| first == app));
    let _steady = program(&server, "steady", &[100; 100]);
    comes_first("steady");
    let _hitched = program(&server, "hitched", &[&[5; 200][..], &[100], &[5; 200]].concat());
    comes_first("hitched");
    program(&server, "ended", &[[10; 300], [30; 300]].concat()).end();
    comes_first("ended");
    let _recovered = program(&server, "recovered", &[[10; 300], [20; 300], [10; 300]].concat());
    comes_first("recovered");
}

#[test]
fn more_steady_programs_than_top_shows_displace_no_slow_one() {
    // One process may make only four connections to a Unix socket.
    let probe_address = format!("tcp:127.0.0.1:{}", crate::support::free_port());
    let mut server = Server::start(["--collector.disable-defaults", "--probe.listen-address", &probe_address]);
    server.probe_address = probe_address;
    let _steady = Vec::from_iter((0..20).map(|number| program(&server, &format!("steady {number}"), &[5; 30])));
    program(&server, "was_slow", &[[10; 300], [30; 300]].concat()).end();
    eventually("one order", || first_everywhere(&server).filter(|first| first == "was_slow"));
    assert!(!server.get("/report").unwrap().contains("?app=steady"), "their links would hide the verdict");
}

#[test]
fn a_slowdown_that_began_before_the_history_is_no_all_clear() {
    let server = Server::start(["--collector.disable-defaults"]);
    let mut client = Client::start(&server.probe_address, "server", &["work"]);
    let mut at = 1;
    let mut play = |count, milliseconds: u64| {
        for _ in 0..count {
            client.send([Record::FrameMark { at }]);
            client.launch(0, at + 1000, milliseconds * MILLISECOND - 2000);
            at += milliseconds * MILLISECOND;
        }
    };
    play(300, 100);
    play(200, 400);
    server.scrape_until("the slowdown", |scrape| {
        scrape.value("accel_slowdown_seconds", &[("cause", "kernel_work")]) > Some(0.2)
            || scrape.value("accel_slowdown_seconds", &[("cause", "unexplained")]) > Some(0.2)
    });
    play(2500, 400);
    let _steady = program(&server, "ponderous", &[500; 30]);
    let words = "and are still slow: 400 ms of work, against 100 ms.";
    eventually("the verdict", || server.get("/report.txt").filter(|text| text.replace('\n', " ").contains(words)));
    assert_eq!(eventually("one order", || first_everywhere(&server)), "server");
    assert!(server.get("/status.json").unwrap().contains(words));
    play(200, 100);
    eventually("its end", || server.get("/report.txt?app=server").filter(|text| !text.contains("still")));
}

#[test]
fn the_words_need_no_script() {
    if !require(&["chromium"]) {
        return;
    }
    let folder = explain(phone_story(75, 160));
    let mut browser = Browser::phone();
    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.load(&url(&folder));
    let seen = browser.eval("document.body.innerText");
    let seen = seen.as_str().unwrap();
    for words in ["Frames slowed from 6", "Cortex-X3: clock capped", "denoise", "The charts need scripts"] {
        assert!(seen.contains(words) && !seen.contains("Show all"), "{seen}");
    }
}

#[test]
fn a_frame_adds_few_bytes_to_the_page() {
    let size = |frames| explain(phone_story(frames / 2, frames)).path().join("report.html").metadata().unwrap().len();
    let (short, long) = (size(1_000), size(5_000));
    assert!(short < 300_000 && (long - short) / 4_000 < 200, "{short} and {long} bytes");
}

#[test]
fn a_run_with_no_program_shows_the_hardware() {
    let folder = explain(phone_story(20, 40).filter(|input| matches!(input, Input::Hardware(_))));
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.contains("<h3>CPU clocks</h3>") && page.contains("Cortex-X3: clock capped"));
    let (markup, _scripts) = page.split_once("<script").unwrap();
    assert!(!markup.contains("Frame time") && !markup.contains("NaN"));
}
