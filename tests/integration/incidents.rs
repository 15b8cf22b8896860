//! Incidents: through the real binary, and on a made-up clock where minutes must pass.

use std::path::Path;
use std::sync::Arc;

use accel_exporter::explain::Trouble;
use accel_exporter::incidents::{Folder, Keeper, replay};
use accel_exporter::model::{Event, Input, ProgramId, Sample, Time};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::simulation::{Scenario, Simulation};
use accel_protocol::Record;
use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Browser, Client, Server, binary, eventually, require};

const MILLISECOND: u64 = 1_000_000;

fn serve(folder: &Path, more: &[&str]) -> Server {
    let dir = format!("--incidents.dir={}", folder.display());
    Server::start([&dir, "--collector.disable-defaults"].iter().chain(more))
}

fn list(server: &Server, query: &str) -> Value {
    serde_json::from_str(&server.get(&format!("/incidents.json{query}")).unwrap()).unwrap()
}

/// 300 frames of 10 ms, and 150 of 30 ms that end now.
pub fn slow_down(server: &Server, app: &str) -> Client {
    let mut client = Client::start(&server.probe_address, app, &["blur"]);
    let mut at = Time::now().0 - 7500 * MILLISECOND;
    for frame in 0..450 {
        let length = if frame < 300 { 10 } else { 30 } * MILLISECOND;
        client.send([Record::FrameMark { at }]);
        client.launch(0, at + 1000, length - 2000);
        at += length;
    }
    client
}

#[test]
fn an_incident_outlives_a_kill_and_opens_everywhere_with_one_verdict() {
    let (folder, app) = (TempDir::new().unwrap(), "../<b>cam\u{1b}");
    let mut server = serve(folder.path(), &[]);
    let _running = slow_down(&server, app);
    eventually("an incident", || list(&server, "")["incidents"].get(0).cloned());
    server.process.signal(Signal::KILL);
    server.process.wait();
    let [partial, foreign] = [".partial-incident-x", "mine.rec"].map(|name| folder.path().join(name));
    [&partial, &foreign].into_iter().for_each(|path| std::fs::write(path, "accel-exporter recording\n").unwrap());

    let server = serve(folder.path(), &[]);
    let listed = list(&server, "")["incidents"].take();
    let [incident] = &listed.as_array().unwrap()[..] else { panic!("{listed}") };
    assert!(incident["app"] == app && incident["kind"] == "slowdown", "{incident}");
    assert!(!partial.exists() && foreign.exists());
    let id = incident["id"].as_str().unwrap();
    let explained = binary().arg("explain").arg(folder.path().join(format!("{id}.rec"))).output().unwrap();
    let text = String::from_utf8(explained.stdout).unwrap();
    let headline = text.lines().next().unwrap();
    assert!(headline.starts_with("Frames slowed from 10.0 ms to 30.0 ms") && !text.contains("cut short"), "{text}");
    assert!(incident["verdict"].as_str().unwrap().starts_with(headline), "{incident}");
    assert_eq!(server.get(&format!("/incidents/{id}.txt")).unwrap(), text);
    assert!(server.get(&format!("/incidents/{id}")).unwrap().contains("Frames slowed from 10.0"));

    let page = server.get("/incidents").unwrap();
    assert!(page.contains(headline) && page.contains(&format!("\"incidents/{id}.rec\"")), "{page}");
    assert!(!page.contains("simulated") && incident["simulated"] == false);
    assert!(!page.contains("<b>cam") && !page.contains('\u{1b}'));
    assert_eq!(list(&server, "?app=other")["incidents"], serde_json::json!([]));
    let name = folder.path().file_name().unwrap().to_str().unwrap();
    for path in ["mine.rec", "", &format!("../{name}/{id}.rec"), &format!("{}/{id}", folder.path().display())] {
        assert_eq!(server.get(&format!("/incidents/{path}")), None, "{path}");
    }

    if !require(&["chromium"]) {
        return;
    }
    let mut browser = Browser::phone();
    browser.call("Emulation.setTimezoneOverride", serde_json::json!({"timezoneId": "Asia/Tokyo"}));
    browser.load(&format!("http://{}/incidents", server.address));
    browser.wait_for_text("li time", "GMT+9");
    browser.open(&format!("http://{}/incidents/{id}", server.address));
}

#[test]
fn the_demos_incidents_are_marked_as_simulated() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(["demo", &format!("--incidents.dir={}", folder.path().display())]);
    let incident = eventually("an incident", || list(&server, "")["incidents"].get(0).cloned());
    assert_eq!(incident["simulated"], true);
    assert!(server.get("/incidents").unwrap().contains("This run is simulated"));
}

#[test]
fn a_disk_that_fails_costs_no_scrape_and_no_later_incident() {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("incidents");
    let server = serve(&folder, &[]);
    std::fs::remove_dir(&folder).unwrap();
    std::fs::write(&folder, "in the way").unwrap();
    let _running = slow_down(&server, "lost");
    server.scrape_until("the failure", |scrape| {
        scrape.value("accel_limit_refusals_total", &[("limit", "incident_storage")]) >= Some(1.0)
    });
    eventually("its reason", || server.get("/incidents").filter(|page| page.contains("An incident was not kept")));

    std::fs::remove_file(&folder).unwrap();
    drop(slow_down(&server, "kept"));
    eventually("recovery", || {
        Some(list(&server, "?app=kept")).filter(|list| list["incidents"][0].is_object() && list["error"].is_null())
    });
}

#[test]
fn wrong_flags_are_refused_and_none_keeps_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let dir = format!("--incidents.dir={}", file.path().display());
    for (flags, message) in [
        (&[&*dir][..], "cannot keep incidents in"),
        (&[&dir, "--incidents.max-bytes=1 parsec"], "must be a size"),
        (&["--incidents.max-bytes=1GiB"], "--incidents.dir"),
    ] {
        let probes = format!("--probe.listen-address=@accel-test-{:x}", fastrand::u64(..));
        let output = binary().args(flags).args(["--web.listen-address=127.0.0.1:0", &probes]).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
    assert_eq!(list(&serve(file.path(), &["--incidents.dir="]), "")["enabled"], false);
}

struct Rig {
    pipeline: Arc<Pipeline>,
    folder: Arc<Folder>,
    keeper: Keeper,
    now: Time,
    path: TempDir,
}

impl Rig {
    fn new(max_bytes: u64) -> Self {
        let (pipeline, path) = (Arc::new(Pipeline::live(None)), TempDir::new().unwrap());
        let folder = Arc::new(Folder::open(path.path(), max_bytes).unwrap());
        Self { keeper: Keeper::new(pipeline.clone(), folder.clone()), pipeline, folder, now: Time::now(), path }
    }

    /// Frames of these many milliseconds, with a look at every hundredth.
    fn play(&mut self, app: &str, frames: impl IntoIterator<Item = u64>) {
        let id = ProgramId::fresh();
        // Far enough from the last that its recording has none of that time.
        self.now.0 += 100_000 * MILLISECOND;
        self.pipeline.add_sample(&Sample::stale_marker("clock".into(), self.now));
        self.pipeline.add_events(id, &[Event::Started { app: app.into() }]);
        for (index, milliseconds) in frames.into_iter().enumerate() {
            self.now.0 += milliseconds * MILLISECOND;
            self.pipeline.add_sample(&Sample::stale_marker("clock".into(), self.now));
            self.pipeline.add_events(id, &[Record::FrameMark { at: self.now.0 }.into()]);
            if index % 100 == 0 {
                self.keeper.look(false);
            }
        }
        self.pipeline.add_events(id, &[Event::Ended]);
        self.keeper.look(false);
    }

    fn apps(&self) -> Vec<String> {
        self.folder.list().into_iter().map(|incident| incident.summary.app).collect()
    }
}

fn with_a_hitch(milliseconds: u64) -> impl Iterator<Item = u64> {
    (0..200).map(move |frame| if frame == 120 { milliseconds } else { 20 })
}

#[test]
fn a_lasting_slowdown_is_one_incident_with_the_time_before_and_after() {
    let mut rig = Rig::new(u64::MAX);
    let mut simulation = Simulation::new(Scenario::phone_story(2000, 2900), rig.now);
    for (frame, inputs) in simulation.by_ref().enumerate() {
        inputs.iter().for_each(|input: &Input| rig.pipeline.add(input));
        if frame % 50 == 0 {
            rig.keeper.look(false);
        }
    }
    rig.keeper.look(true);
    // The phone hitches now and then, too.
    let mut listed = rig.folder.list();
    listed.retain(|incident| incident.summary.kind == Trouble::Slowdown);
    let [incident] = &listed[..] else { panic!("{listed:#?}") };
    let report = replay(&rig.folder.read(&incident.id).unwrap()).unwrap().explain();
    let (live, kept) = (rig.pipeline.subject(None).unwrap().explain().slowdowns.remove(0), &report.slowdowns[0]);
    assert_eq!((kept.causes[0].cause, &*incident.summary.cause), (live.causes[0].cause, "cap"));
    assert!((kept.added_seconds() / live.added_seconds() - 1.0).abs() < 0.05, "{kept:?} {live:?}");
    let (before, after) = (kept.at_seconds, report.frames.seconds - kept.at_seconds);
    assert!((58.0..62.0).contains(&before) && (28.0..40.0).contains(&after), "{before} {after}");
}

#[test]
fn only_a_bad_hitch_is_an_incident() {
    let mut rig = Rig::new(u64::MAX);
    rig.play("steady", with_a_hitch(20));
    rig.play("slight", with_a_hitch(60));
    rig.play("bad", with_a_hitch(400));
    assert_eq!(rig.apps(), ["bad"]);
    let summary = rig.folder.list().remove(0).summary;
    assert!(summary.kind == Trouble::Hitch && summary.verdict.contains("took 400 ms"), "{summary:?}");
}

#[test]
fn the_oldest_go_but_a_flapping_program_displaces_only_its_own() {
    let mut measure = Rig::new(u64::MAX);
    measure.play("flap", with_a_hitch(400));
    let max_bytes = measure.folder.list()[0].bytes * 9 / 2;
    let mut rig = Rig::new(max_bytes);
    ["rare"].into_iter().chain(["flap"; 8]).for_each(|app| rig.play(app, with_a_hitch(400)));
    assert_eq!(rig.apps(), ["flap", "flap", "flap", "rare"]);
    ["new1", "new2", "new3"].into_iter().for_each(|app| rig.play(app, with_a_hitch(400)));
    assert_eq!(rig.apps(), ["new3", "new2", "new1", "flap"]);
    let sizes = rig.path.path().read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() <= max_bytes);
    assert_eq!(Folder::open(rig.path.path(), max_bytes / 2).unwrap().list().len(), 2);
}

#[test]
fn apps_that_are_long_gone_leave_room_for_several_incidents_of_another() {
    let mut old = Rig::new(u64::MAX);
    ["old1", "old2", "old3"].into_iter().for_each(|app| old.play(app, with_a_hitch(400)));
    let mut rig = Rig::new(old.folder.list()[0].bytes * 9 / 2);
    for incident in old.folder.list() {
        // The year is in the gzip header's comment, which has no checksum.
        let mut bytes = old.folder.read(&incident.id).unwrap();
        let year = bytes.windows(incident.summary.time.len()).position(|at| at == incident.summary.time.as_bytes());
        bytes[year.unwrap()..][..4].copy_from_slice(b"2020");
        std::fs::write(rig.path.path().join(incident.id + ".rec"), bytes).unwrap();
    }
    (0..3).for_each(|_| rig.play("new", with_a_hitch(400)));
    assert_eq!(rig.apps(), ["new", "new", "new", "old3"]);
}

#[test]
fn a_flapping_program_with_large_recordings_displaces_no_small_ones() {
    let long_run = || with_a_hitch(400).chain((0..1200).map(|frame| 19 + frame % 3));
    let mut measure = Rig::new(u64::MAX);
    measure.play("large", long_run());
    measure.play("small", with_a_hitch(400));
    let [small, large] = [0, 1].map(|index| measure.folder.list()[index].bytes);
    assert!(large > 4 * small, "{small} {large}");
    let mut rig = Rig::new(4 * small + large * 5 / 2);
    (0..4).for_each(|_| rig.play("small", with_a_hitch(400)));
    (0..5).for_each(|_| rig.play("large", long_run()));
    assert_eq!(rig.apps(), [&["large"; 2][..], &["small"; 4]].concat());
}

#[test]
fn a_bad_hitch_is_kept_after_more_and_longer_ones_than_a_report_lists() {
    let mut rig = Rig::new(u64::MAX);
    let storm = (0..1000).map(|frame| if frame % 40 == 39 { 400 } else { 10 });
    rig.play("game", [10; 300].into_iter().chain(storm).chain([10; 1500]).chain([200]).chain([10; 100]));
    let listed = rig.folder.list();
    assert!(listed[0].summary.verdict.contains("took 200 ms"), "{listed:#?}");
}
