use std::io::{Read, Write};
use std::net::TcpStream;

use super::client::{ask, connect, exchange};
use crate::support::Server;

const NO_FLAGS: [&str; 0] = [];

fn refusals(server: &Server, limit: &str) -> f64 {
    server.scrape().value("accel_limit_refusals_total", &[("limit", limit)]).unwrap()
}

fn is_closed(stream: &mut TcpStream) -> bool {
    stream.read(&mut [0]).map_or_else(|error| error.kind() == std::io::ErrorKind::ConnectionReset, |read| read == 0)
}

#[test]
fn large_headers_are_refused_and_counted() {
    let server = Server::start(NO_FLAGS);
    let cookie = |bytes| format!("Cookie: {}", "x".repeat(bytes));
    assert_eq!(ask(&server.address, "GET /", &[&cookie(15_000)]).status, 200);
    assert_eq!(refusals(&server, "http_header_size"), 0.0);
    assert_eq!(ask(&server.address, "GET /", &[&cookie(17_000)]).status, 431);
    crate::support::eventually("the count", || (refusals(&server, "http_header_size") == 1.0).then_some(()));
}

#[test]
fn silent_connections_give_way_to_a_scraper() {
    let server = Server::start(NO_FLAGS);
    let mut silent: Vec<_> = (0..200).map(|_| connect(&server.address)).collect();
    assert!(refusals(&server, "http_connections") >= 73.0);
    assert!(is_closed(&mut silent[0]));
    assert_eq!(exchange(&mut silent[199], "GET /metrics", &[]).status, 200);
}

#[test]
fn a_slow_request_is_cut_off_but_a_pause_between_scrapes_is_not() {
    let server = Server::start(NO_FLAGS);
    let [mut scraper, mut slow_later] = [(); 2].map(|()| connect(&server.address));
    exchange(&mut scraper, "GET /metrics", &[]);
    exchange(&mut slow_later, "GET /metrics", &[]);
    slow_later.write_all(b"GET /metrics HTTP/1.1\r\n").unwrap();
    let mut silent = connect(&server.address);
    assert!(is_closed(&mut silent) && is_closed(&mut slow_later));
    assert_eq!(refusals(&server, "http_slow_client"), 2.0);
    assert_eq!(exchange(&mut scraper, "GET /metrics", &[]).status, 200);
}
