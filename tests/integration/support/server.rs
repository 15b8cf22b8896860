//! The exporter, serving on a free port with a probe socket of its own.

use std::ffi::OsStr;
use std::process::Command;

use super::{Process, Scrape, binary, eventually, get};

pub struct Server {
    pub process: Process,
    /// `127.0.0.1:PORT`
    pub address: String,
    /// The value for a program's `ACCEL_EXPORTER_ADDRESS`.
    pub probe_address: String,
}

impl Server {
    /// Returns once the exporter is ready.
    pub fn start<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Self {
        let server = Self::launch(binary().args(arguments));
        eventually("readiness", || server.get("/-/ready"));
        server
    }

    /// Returns once the exporter listens.
    pub fn launch(command: &mut Command) -> Self {
        let probe_address = format!("@accel-test-{:x}", fastrand::u64(..));
        command.arg("--web.listen-address=127.0.0.1:0").env("ACCEL_EXPORTER_ADDRESS", &probe_address);
        let mut process = Process::start(command);
        let port = process.wait_for_line("listening on 127.0.0.1:");
        let port: String = port.chars().take_while(char::is_ascii_digit).collect();
        Self { process, address: format!("127.0.0.1:{port}"), probe_address }
    }

    pub fn get(&self, path: &str) -> Option<String> {
        get(&format!("http://{}{path}", self.address))
    }

    pub fn scrape(&self) -> Scrape {
        Scrape::parse(self.get("/metrics").expect("a scrape"))
    }

    /// Scrapes until `ready` holds.
    #[track_caller]
    pub fn scrape_until(&self, what: &str, mut ready: impl FnMut(&Scrape) -> bool) -> Scrape {
        eventually(what, || Some(self.scrape()).filter(&mut ready))
    }
}
