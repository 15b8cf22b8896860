//! HTTP by hand, so that tests choose and see every byte.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::{self, PATIENCE};

pub struct Reply {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// `request` is a method and a path.
pub fn ask(address: &str, request: &str, headers: &[&str]) -> Reply {
    exchange(&mut connect(address), request, headers)
}

/// Leaves the connection open.
pub fn exchange(stream: &mut TcpStream, request: &str, headers: &[&str]) -> Reply {
    let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
    stream.write_all(format!("{request} HTTP/1.1\r\nHost: test\r\n{headers}\r\n").as_bytes()).unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.push(byte[0].into());
    }
    let mut reply = Reply { status: head[9..12].parse().unwrap(), head, body: Vec::new() };
    if !request.starts_with("HEAD") {
        reply.body.resize(reply.header("content-length").unwrap().parse().unwrap(), 0);
        stream.read_exact(&mut reply.body).unwrap();
    }
    reply
}

/// Starts the exporter, expects it to fail with one line, and gives that line.
#[track_caller]
pub fn failure_to_start(arguments: &[&str]) -> String {
    let mut process = support::Process::start(support::binary().args(arguments));
    let status = process.wait();
    let log = process.log();
    assert!(matches!(status.code(), Some(1 | 2)), "{status}: {log}");
    assert_eq!(log.lines().count(), 1, "{log}");
    log
}
