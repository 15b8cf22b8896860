use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};

use rustix::process::Signal;

use super::client::{ask, connect, exchange, failure_to_start};
use crate::support::{self, Prometheus, Scrape, Server};

const NO_FLAGS: [&str; 0] = [];

#[test]
fn pages_and_methods() {
    let server = Server::start(NO_FLAGS);
    let landing = ask(&server.address, "GET /", &[]);
    assert_eq!(landing.header("content-type"), Some("text/html; charset=utf-8"));
    assert!(landing.text().contains("href=\"./metrics\"") && landing.text().contains(env!("CARGO_PKG_VERSION")));
    for (request, status) in [
        ("GET /-/healthy", 200),
        ("GET /-/ready", 200),
        ("HEAD /metrics", 200),
        ("GET /metrics?name=value", 200),
        ("GET /other", 404),
        ("POST /metrics", 405),
    ] {
        assert_eq!(ask(&server.address, request, &[]).status, status, "{request}");
    }
}

#[test]
fn formats_follow_the_accept_header_on_one_connection() {
    let server = Server::start(NO_FLAGS);
    let mut stream = connect(&server.address);
    let text = exchange(&mut stream, "GET /metrics", &[]);
    assert_eq!(text.header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
    assert!(text.text().contains("# TYPE process_cpu_seconds_total counter\n") && !text.text().contains("# EOF"));

    let open =
        exchange(&mut stream, "GET /metrics", &["Accept: application/openmetrics-text", "Accept-Encoding: gzip"]);
    assert!(open.header("content-type").unwrap().starts_with("application/openmetrics-text; version=1.0.0"));
    assert_eq!(open.header("content-encoding"), Some("gzip"));
    let unpacked = std::io::read_to_string(flate2::read::GzDecoder::new(&open.body[..])).unwrap();
    assert!(unpacked.contains("# TYPE process_cpu_seconds counter\n") && unpacked.ends_with("# EOF\n"));
}

#[test]
fn prometheus_reads_openmetrics_and_protobuf() {
    if !support::require(&["prometheus"]) {
        return;
    }
    let server = Server::start(NO_FLAGS);
    // Native histograms make it ask for protobuf.
    let both =
        [&[][..], &["--enable-feature=native-histograms"]].map(|flags| Prometheus::scraping(&server.address, flags));
    let build = format!("accel_exporter_build_info{{version='{}'}}", env!("CARGO_PKG_VERSION"));
    for prometheus in both {
        assert_eq!(support::eventually("a scrape", || prometheus.query(&build)), 1.0);
        assert!(prometheus.query("process_cpu_seconds_total").unwrap() > 0.0);
    }
}

#[test]
fn a_client_that_closes_its_side_still_gets_its_answer() {
    let server = Server::start(NO_FLAGS);
    let mut stream = connect(&server.address);
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    assert!(std::io::read_to_string(stream).unwrap().contains("accel_exporter_build_info{"));
}

#[test]
fn process_metrics_follow_the_process() {
    let before = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let server = Server::start(NO_FLAGS);
    let value = |scrape: &Scrape, name| scrape.value(name, &[]).unwrap();
    let _held = [(); 20].map(|()| connect(&server.address));
    let folder = format!("/proc/{}/fd", server.process.id());
    let scrape = server.scrape_until("the count of descriptors", |scrape| {
        // The scrape's own connection may or may not be closed by now.
        let listed = std::fs::read_dir(&folder).unwrap().count() as f64;
        listed > 20.0 && (value(scrape, "process_open_fds") - listed).abs() <= 1.0
    });
    assert!((before - 1.0..before + 600.0).contains(&value(&scrape, "process_start_time_seconds")));
    assert!((1e6..1e9).contains(&value(&scrape, "process_resident_memory_bytes")));
    assert!(value(&scrape, "process_virtual_memory_bytes") > value(&scrape, "process_resident_memory_bytes"));
}

#[test]
fn several_addresses_and_another_path() {
    let server = Server::launch(support::binary().args(["--web.listen-address=:0", "--web.telemetry-path=/stats"]));
    let log = server.process.log();
    let (_, port) = log.lines().find(|line| line.contains("listening on")).unwrap().rsplit_once(':').unwrap();
    let mut addresses = vec![server.address.clone(), format!("127.0.0.1:{port}")];
    match TcpListener::bind("[::1]:0") {
        Ok(_) => addresses.push(format!("[::1]:{port}")),
        Err(_) => support::say_skipped("the IPv6 half, as this host has no IPv6"),
    }
    for address in addresses {
        assert!(ask(&address, "GET /stats", &[]).text().contains("accel_exporter_build_info"), "{address}");
        assert_eq!(ask(&address, "GET /metrics", &[]).status, 404);
    }
}

#[test]
fn signals_stop_it_cleanly_despite_open_connections() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = Server::start(NO_FLAGS);
        let (mut idle, mut stalled) = (connect(&server.address), connect(&server.address));
        stalled.write_all(b"GET /met").unwrap();
        exchange(&mut idle, "GET /metrics", &[]);
        server.process.signal(signal);
        assert_eq!(server.process.wait().code(), Some(0));
        assert_eq!(idle.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn a_busy_port_or_a_bad_flag_is_one_line() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let line = failure_to_start(&["--web.listen-address", &address]);
    assert!(line.contains(&address) && line.contains("in use"), "{line}");
    assert!(failure_to_start(&["--web.listen-address=21946"]).contains("such as :21946"));
    assert!(failure_to_start(&["--web.telemetry-path=/-/ready"]).contains("another page"));
    assert!(failure_to_start(&["--web.listen-adress=:1"]).contains("--web.listen-address"));
}
