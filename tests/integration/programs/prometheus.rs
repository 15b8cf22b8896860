use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{FixtureHost, Prometheus, binary, camera_pipeline, eventually, require, require_pocl};

#[test]
fn an_unmodified_programs_latencies_come_back_through_promql() {
    if !require(&["prometheus", "promtool"]) || !require_pocl() {
        return;
    }
    let host = FixtureHost::named("phone");
    let server = host.serve();
    let classic = Prometheus::scraping(&server.address, &[]);
    let native = Prometheus::scraping(&server.address, &["--enable-feature=native-histograms"]);

    let lines = binary()
        .args(["env", "--timed-per-second=all", "--exporter-address", &server.probe_address])
        .output()
        .unwrap()
        .stdout;
    let lines = String::from_utf8(lines).unwrap();
    let mut program = Command::new(camera_pipeline());
    program
        .args(["--frames=40", "--width=160", "--height=120"])
        .envs(lines.lines().map(|line| line.split_once('=').unwrap()));
    assert!(program.output().unwrap().status.success());

    let kernel = r#"{app="camera_pipeline",kernel="sharpen"}"#;
    let expect = |prometheus: &Prometheus, query: String| {
        eventually(&query, || prometheus.query(&query).filter(|value| *value == 40.0))
    };
    expect(&classic, format!("accel_kernel_launches_total{kernel}"));
    expect(&classic, format!("accel_kernel_duration_seconds_count{kernel}"));
    expect(&native, format!("histogram_count(accel_kernel_duration_seconds{kernel})"));
    expect(&classic, "sum(accel_frame_duration_seconds_count)".into());
    let mean = classic.query(&format!("accel_kernel_duration_seconds_sum{kernel} / 40")).unwrap();
    let quantiles = |share: f64| {
        let of_classic =
            classic.query(&format!("histogram_quantile({share}, accel_kernel_duration_seconds_bucket{kernel})"));
        (
            of_classic.unwrap(),
            native.query(&format!("histogram_quantile({share}, accel_kernel_duration_seconds{kernel})")).unwrap(),
        )
    };
    // Classic buckets are up to 2.5 times wide, and native ones 1.09.
    let (of_classic, of_native) = quantiles(0.5);
    assert!((0.36..2.8).contains(&(of_classic / of_native)), "{of_classic} against {of_native}");
    assert!(
        quantiles(0.0001).1 <= mean * 1.01 && mean <= quantiles(1.0).1 && (1e-6..1.0).contains(&of_native),
        "{mean}"
    );

    let mut check = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    check.stdin.take().unwrap().write_all(server.scrape().text.as_bytes()).unwrap();
    let verdict = check.wait_with_output().unwrap();
    assert!(verdict.status.success(), "{}", String::from_utf8_lossy(&verdict.stderr));
}
