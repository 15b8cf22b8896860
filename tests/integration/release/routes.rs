//! Routes, their statuses and their content types.

use super::{Facts, assert_kept};
use crate::support::{PATIENCE, Server};

const PROTOBUF: &str = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited";

fn answer(server: &Server, method: &str, path: &str, (name, value): (&str, &str)) -> String {
    let settings = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
    let agent: ureq::Agent = settings.timeout_global(Some(PATIENCE)).build().into();
    let request = ureq::http::Request::builder().method(method).uri(format!("http://{}{path}", server.address));
    let response = agent.run(request.header(name, value).body(()).unwrap()).unwrap();
    let headers = ["content-type", "content-encoding"].into_iter().filter_map(|name| response.headers().get(name));
    let headers: Vec<_> = headers.map(|header| header.to_str().unwrap()).collect();
    format!("{method} {path} with {name}: {value} gives {} {}", response.status().as_u16(), headers.join(", "))
}

#[test]
fn routes_keep_their_statuses_and_content_types() {
    let (demo, moved) = (Server::start(["demo"]), Server::start(["demo", "--web.telemetry-path=/moved"]));
    let anything = ("Accept", "*/*");
    let mut facts = Facts::from([answer(&moved, "GET", "/moved", anything)]);
    for path in ["/", "/metrics", "/-/healthy", "/-/ready", "/report", "/report.json"] {
        facts.extend(["GET", "HEAD"].map(|method| answer(&demo, method, path, anything)));
    }
    let scrape = demo.scrape();
    let app = &scrape.matching("accel_kernel_launches_total", &[])[0].labels["app"];
    for path in ["/report", "/report.json"] {
        facts.extend([app, "", "absent"].map(|app| answer(&demo, "GET", &format!("{path}?app={app}"), anything)));
    }
    let forms = [
        ("Accept", "text/plain;version=0.0.4"),
        ("Accept", "application/openmetrics-text;version=1.0.0"),
        ("Accept", PROTOBUF),
        ("Accept-Encoding", "gzip"),
    ];
    facts.extend(forms.map(|header| answer(&demo, "GET", "/metrics", header)));
    assert_kept("routes.txt", &facts);
}
