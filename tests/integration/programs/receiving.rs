use accel_protocol::{DeviceKind, Direction, LossReason, OperationKind, PciAddress, Record};

use crate::support::{Client, FixtureHost, Scrape, Server, binary};

const LAUNCHES: &str = "accel_kernel_launches_total";

fn launches(scrape: &Scrape, app: &str) -> Option<f64> {
    scrape.value(LAUNCHES, &[("app", app)])
}

#[test]
fn every_launch_is_counted_and_timings_are_weighted() {
    let host = FixtureHost::new("");
    let server = host.serve();
    let mut client = Client::start(&server.probe_address, "app", &["blur"]);
    let timing = |operation, nanoseconds, weight| {
        let (wait, duration) = (Some(2_000), Some(nanoseconds));
        Record::Timing { operation, enqueued_at: 1, wait, duration, device_start: None, weight, work: 1 }
    };
    client.send([
        Record::Operation { id: 1, device: 0, kind: OperationKind::Transfer(Direction::Read) },
        Record::Launches { operation: 0, at: 1, exact: true, count: 1000, work: 1 },
        Record::Launches { operation: 1, at: 1, exact: true, count: 2, work: 4096 },
        timing(0, 20_000, 999),
        timing(0, 30_000_000_000, 1),
        timing(1, 1_000_000, 2),
        Record::Losses { reason: LossReason::BadTimestamp, count: 3 },
    ]);
    let lost = |scrape: &Scrape, reason| scrape.value("accel_probe_lost_records_total", &[("reason", reason)]);
    let scrape = server.scrape_until("the last record", |scrape| lost(scrape, "bad_timestamp") == Some(3.0));
    assert_eq!(lost(&scrape, "buffer_full"), Some(0.0));
    assert_eq!(scrape.value(LAUNCHES, &[("app", "app"), ("device", "Test GPU"), ("kernel", "blur")]), Some(1000.0));
    assert_eq!(scrape.value("accel_kernel_timed_total", &[]), Some(2.0));
    let up_to = |bound: f64| {
        let buckets = scrape.matching("accel_kernel_duration_seconds_bucket", &[]);
        buckets.iter().find(|series| series.labels["le"].parse() == Ok(bound)).unwrap().value
    };
    assert_eq!([1e-6, 1e-5, 2.5e-5, 25.0, 50.0, 100.0].map(up_to), [0.0, 0.0, 999.0, 999.0, 1000.0, 1000.0]);
    assert_eq!(scrape.value("accel_kernel_wait_seconds_sum", &[]).map(|sum| (sum * 1e6).round()), Some(2000.0));
    assert_eq!(scrape.value("accel_transfer_bytes_total", &[("direction", "read")]), Some(4096.0));
    assert_eq!(scrape.value("accel_transfer_duration_seconds_sum", &[]), Some(0.002));
}

#[test]
fn counters_carry_on_when_a_program_restarts() {
    let host = FixtureHost::new("");
    let server = host.serve();
    for run in [1.0, 2.0, 3.0] {
        Client::start(&server.probe_address, "app", &["blur"]).launch(0, 1, 1000);
        server.scrape_until("the run to end", |scrape| {
            launches(scrape, "app") == Some(run) && scrape.value("accel_probe_programs", &[]) == Some(0.0)
        });
    }
}

#[test]
fn names_stay_text() {
    let name = "a\"b\\c\n} 1\n<script>\u{1b}[2J";
    let host = FixtureHost::new("");
    let server = host.serve();
    Client::start(&server.probe_address, name, &[name]).launch(0, 1, 1000);
    server.scrape_until("the name", |scrape| scrape.value(LAUNCHES, &[("app", name), ("kernel", name)]) == Some(1.0));
}

#[test]
fn a_boards_gpu_has_one_id_and_a_device_with_no_driver_gets_busy_time_from_its_kernels() {
    let host = FixtureHost::named("mali-mediatek");
    let server = host.serve();
    let gpu = server.scrape().matching("accel_device_info", &[("kind", "gpu")])[0].labels["device"].clone();
    let mut client = Client::start(&server.probe_address, "app", &["on_gpu"]);
    let pci = Some(PciAddress { domain: 0, bus: 0x3b, device: 0, function: 0 });
    client.send([
        Record::Device { id: 1, name: "Stratix V".into(), vendor: "Intel".into(), kind: DeviceKind::Fpga, pci },
        Record::Operation { id: 1, device: 1, kind: OperationKind::Kernel("on_fpga".into()) },
        Record::Temperature { device: 1, millicelsius: 61_500 },
    ]);
    client.launch(0, 1_000_000_000, 1_000_000);
    // Two commands that overlap by half keep the device busy for 0.3 s.
    client.launch(1, 1_000_000_000, 200_000_000);
    client.launch(1, 1_100_000_000, 200_000_000);
    let fpga = [("device", "0000:3b:00.0"), ("engine", "opencl")];
    let busy = |scrape: &Scrape| scrape.value("accel_device_busy_seconds_total", &fpga).unwrap_or(0.0);
    let scrape = server.scrape_until("busy time", |scrape| busy(scrape) > 0.299);
    assert!(busy(&scrape) < 0.301);
    assert_eq!(scrape.value(LAUNCHES, &[("device", &gpu), ("kernel", "on_gpu")]), Some(1.0));
    assert_eq!(scrape.matching("accel_device_info", &[("device", &gpu)]).len(), 1);
    assert_eq!(scrape.value("accel_device_busy_seconds_total", &[("device", &gpu), ("engine", "opencl")]), None);
    assert_eq!(scrape.value("accel_device_info", &[fpga[0], ("kind", "fpga"), ("model", "Stratix V")]), Some(1.0));
    assert_eq!(scrape.value("accel_temperature_celsius", &[("name", "Stratix V")]), Some(61.5));
}

#[test]
fn a_path_left_by_a_crash_is_reused_and_tcp_is_there_when_asked_for() {
    let host = FixtureHost::new("");
    let path = host.path("probe.sock").display().to_string();
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let addresses = [format!("--probe.listen-address={path}"), "--probe.listen-address=tcp:127.0.0.1:0".into()];
    let mut server = Server::start(host.flags().iter().chain(&addresses));
    let tcp = format!("tcp:{}", server.process.wait_for_line("report to tcp:"));
    Client::start(&path, "by-path", &["k"]).launch(0, 1, 1000);
    Client::start(&tcp, "by-tcp", &["k"]).launch(0, 1, 1000);
    server.scrape_until("both", |scrape| scrape.value(LAUNCHES, &[]) == Some(2.0));

    let second = binary().arg("--web.listen-address=127.0.0.1:0").arg(&addresses[0]).output().unwrap();
    let message = String::from_utf8(second.stderr).unwrap();
    assert!(!second.status.success() && message.contains("cannot listen for probes"), "{message}");
    Client::start(&path, "by-path", &["k"]).launch(0, 1, 1000);
    server.scrape_until("the first exporter to keep its socket", |scrape| launches(scrape, "by-path") == Some(2.0));
}
