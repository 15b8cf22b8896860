use std::io::Write;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use accel_protocol::{HEADER, Record};
use serde_json::Value;

use super::client::ask;
use crate::support::{Server, eventually};

#[test]
fn the_live_report_is_of_the_app_that_is_asked_for() {
    let server = Server::start(["--collector.disable-defaults"]);
    let app_in = |path: &str| Some(serde_json::from_str::<Value>(&server.get(path)?).unwrap()["app"].take());
    assert_eq!(app_in("/report.json"), Some(Value::Null));

    let address = SocketAddr::from_abstract_name(&server.probe_address[1..]).unwrap();
    let _programs = ["plain", "<b>a&b é</b>"].map(|app| {
        let mut bytes = HEADER.to_vec();
        Record::Hello { pid: 0, app: app.into() }.encode(&mut bytes);
        let mut stream = UnixStream::connect_addr(&address).unwrap();
        stream.write_all(&bytes).unwrap();
        stream
    });
    let query = "?other=1&app=%3Cb%3Ea%26b+%C3%A9%3C/b%3E";
    assert_eq!(eventually("the app", || app_in(&format!("/report.json{query}"))), "<b>a&b é</b>");
    assert_eq!(eventually("the other app", || app_in("/report.json?app=plain")), "plain");

    let text = ask(&server.address, "GET /report.txt?app=plain", &[]);
    assert_eq!(text.header("content-type"), Some("text/plain; charset=utf-8"));
    assert!(text.text().starts_with("No kernel was launched"), "{}", text.text());

    let page = ask(&server.address, &format!("GET /report{query}"), &[]);
    assert_eq!((page.status, page.header("content-type")), (200, Some("text/html; charset=utf-8")));
    assert!(!page.text().contains("<b>a&"));
    assert_eq!(ask(&server.address, "GET /report?app=", &[]).status, 200);
    assert_eq!(ask(&server.address, "GET /report?app=unknown", &[]).status, 404);
}
