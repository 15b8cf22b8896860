use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::client::{ask, connect, exchange};
use super::site::{Site, users};
use crate::support::{Scrape, Server, eventually};

fn basic(credentials: &str) -> String {
    format!("Authorization: Basic {}", BASE64_STANDARD.encode(credentials))
}

fn status(server: &Server, credentials: &str) -> u16 {
    ask(&server.address, "GET /metrics", &[&basic(credentials)]).status
}

fn scrape(server: &Server, credentials: &str) -> Scrape {
    Scrape::parse(ask(&server.address, "GET /metrics", &[&basic(credentials)]).text().to_owned())
}

#[test]
fn every_route_needs_the_password() {
    let site = Site::new();
    let server = site.serve(users("reader", "secret"));
    let reports = ["/report", "/report.json", "/report.txt", "/incidents", "/incidents.json", "/incidents/any.rec"];
    for path in ["/", "/metrics", "/-/healthy", "/-/ready", "/status.json", "/other"].into_iter().chain(reports) {
        let reply = ask(&server.address, &format!("GET {path}"), &[]);
        assert_eq!((reply.status, reply.header("www-authenticate")), (401, Some("Basic realm=\"accel-exporter\"")));
    }
    // The second round meets the remembered password.
    for _ in 0..2 {
        for wrong in ["reader:Secret", "reader:", "reader", "stranger:secret", ":secret", ""] {
            assert_eq!(status(&server, wrong), 401, "{wrong}");
        }
        assert_eq!(ask(&server.address, "GET /metrics", &["Authorization: Basic !"]).status, 401);
        assert_eq!(status(&server, "reader:secret"), 200);
    }
}

#[test]
fn a_changed_password_applies_to_open_connections_too() {
    let site = Site::new();
    let server = site.serve(users("reader", "old"));
    let mut open = connect(&server.address);
    assert_eq!(exchange(&mut open, "GET /metrics", &[&basic("reader:old")]).status, 200);
    site.configure(users("reader", "new"));
    eventually("the new password", || (status(&server, "reader:new") == 200).then_some(()));
    assert_eq!(status(&server, "reader:old"), 401);
    assert_eq!(open.read(&mut [0]).unwrap(), 0);
}

#[test]
fn an_emptied_file_does_not_open_the_door() {
    let site = Site::new();
    let mut server = site.serve(users("reader", "secret"));
    site.configure("");
    assert!(server.process.wait_for_line("keeping the previous web configuration").contains("takes a restart"));
    assert_eq!(ask(&server.address, "GET /metrics", &[]).status, 401);
    assert_eq!(scrape(&server, "reader:secret").value("accel_web_config_last_reload_successful", &[]), Some(0.0));
}

#[test]
fn slow_password_checks_do_not_hold_up_a_known_scraper() {
    let site = Site::new();
    // At cost 31 a check outlasts the test.
    let endless = users("slow", "unused").replace("$04$", "$31$").replace("basic_auth_users:\n", "");
    let server = site.serve(users("reader", "secret") + &endless);
    assert_eq!(status(&server, "reader:secret"), 200);
    let _waiting = [(); 20].map(|()| {
        let mut stream = connect(&server.address);
        write!(stream, "GET / HTTP/1.1\r\n{}\r\n\r\n", basic("slow:guess")).unwrap();
        stream
    });
    eventually("the refusal of all but 16", || {
        let refused =
            scrape(&server, "reader:secret").value("accel_limit_refusals_total", &[("limit", "http_password_checks")]);
        (refused == Some(4.0)).then_some(())
    });
    assert_eq!(status(&server, "reader:wrong"), 429);
}
