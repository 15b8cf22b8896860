use std::time::Duration;

use accel_exporter::model::{Event, ProgramId, Sample, Time};
use accel_exporter::pipeline::Pipeline;
use accel_protocol::{HEADER, Record};

use crate::support::{Client, FixtureHost, Scrape, Server};

const LAUNCHES: &str = "accel_kernel_launches_total";

fn refusals(scrape: &Scrape, limit: &str) -> f64 {
    scrape.value("accel_limit_refusals_total", &[("limit", limit)]).unwrap()
}

fn launch_each_of(server: &Server, app: &str, kernels: u32) -> Client {
    let names: Vec<String> = (0..kernels).map(|index| format!("k{index}")).collect();
    let mut client = Client::start(&server.probe_address, app, &names);
    (0..kernels).for_each(|operation| client.launch(operation, 1, 1000));
    client
}

#[test]
fn kernels_past_an_apps_limit_share_one_series() {
    let host = FixtureHost::new("");
    let server = host.serve();
    let _client = launch_each_of(&server, "app", 260);
    let scrape = server.scrape_until("every launch", |scrape| scrape.value(LAUNCHES, &[]) == Some(260.0));
    assert_eq!(scrape.matching(LAUNCHES, &[]).len(), 201);
    assert_eq!(scrape.value(LAUNCHES, &[("kernel", "(other)")]), Some(60.0));
    assert_eq!(refusals(&scrape, "app_series"), 60.0);
}

#[test]
fn apps_that_use_up_all_series_leave_a_newcomer_its_own() {
    let host = FixtureHost::new("");
    let server = host.serve();
    (0..11).for_each(|app| {
        let _client = launch_each_of(&server, &format!("noisy{app}"), 200);
        let all_came = |text: String| text.contains(&format!("accel_kernel_timed_total{{app=\"noisy{app}\""));
        if app % 3 == 2 {
            crate::support::eventually("its connection to be read", || {
                server.get("/metrics").map(all_came)?.then_some(())
            });
        }
    });
    server.scrape_until("the noisy ones", |scrape| scrape.value(LAUNCHES, &[]) == Some(2200.0));
    let _quiet = launch_each_of(&server, "quiet", 3);
    let scrape = server.scrape_until("the newcomer", |scrape| scrape.value(LAUNCHES, &[("app", "quiet")]) == Some(3.0));
    assert_eq!(scrape.value(LAUNCHES, &[("app", "quiet"), ("kernel", "k2")]), Some(1.0));
    assert!(refusals(&scrape, "total_series") > 0.0 && scrape.matching(LAUNCHES, &[]).len() < 2040);
}

#[test]
fn garbage_and_silence_cost_only_their_own_connections() {
    let host = FixtureHost::new("");
    let server = host.serve();
    let mut good = Client::start(&server.probe_address, "good", &["k"]);
    let _silent = Client::connect(&server.probe_address);
    let oversized = [HEADER, &[1, 0xff, 0xff, 0xff, 0x7f]].concat();
    for (done, bytes) in (1..).zip([b"GET / HTTP/1.1\r\nHost: x\r\n\r\n".as_slice(), &oversized]) {
        Client::connect(&server.probe_address).write(bytes).unwrap();
        server.scrape_until("the refusal", |scrape| refusals(scrape, "probe_protocol") >= f64::from(done));
    }
    good.launch(7, 1, 1000);
    good.launch(0, u64::MAX - 5000, 1000);
    let scrape = server.scrape_until("the silent one to go", |scrape| {
        refusals(scrape, "probe_protocol") == 3.0 && scrape.value(LAUNCHES, &[]) == Some(1.0)
    });
    assert_eq!(refusals(&scrape, "probe_operations"), 2.0);
}

#[test]
fn one_process_cannot_take_all_connections() {
    let host = FixtureHost::new("");
    let server = host.serve();
    let _held: Vec<Client> = (0..4).map(|_| Client::start(&server.probe_address, "app", &["k"])).collect();
    let _refused: Vec<Client> = (0..6).map(|_| Client::connect(&server.probe_address)).collect();
    server.scrape_until("the refusals", |scrape| refusals(scrape, "probe_connections") == 6.0);
}

#[test]
fn an_app_that_has_gone_expires_and_one_that_idles_does_not() {
    let pipeline = Pipeline::live(None);
    let start = |app: &str| Event::Started { app: app.into() };
    pipeline.add_events(ProgramId(1), &[start("gone"), Event::from(Record::FrameMark { at: 1 }), Event::Ended]);
    pipeline.add_events(ProgramId(2), &[start("idle")]);
    let apps_after = |minutes| {
        pipeline.add_sample(&Sample::stale_marker("clock".into(), Time(0) + Duration::from_secs(60) * minutes));
        pipeline
            .with_timeline(|timeline| timeline.totals().apps())
            .iter()
            .map(|app| app.name.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(apps_after(9), ["gone", "idle"]);
    assert_eq!(apps_after(11), ["idle"]);
}

#[test]
fn an_ended_app_makes_way_though_its_report_is_still_kept() {
    let pipeline = Pipeline::live(None);
    for id in 0..300 {
        pipeline.add_events(ProgramId(id), &[Event::Started { app: format!("app{id}").as_str().into() }]);
        pipeline.add_events(ProgramId(id), &Vec::from_iter((id < 100).then_some(Event::Ended)));
    }
    let apps = pipeline.with_timeline(|timeline| timeline.totals().apps());
    let has = |name: &str| apps.iter().any(|app| &*app.name == name);
    assert_eq!((apps.len(), ["app0", "app99", "app299", "(other)"].map(has)), (256, [false, true, true, false]));
}
