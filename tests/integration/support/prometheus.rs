//! A real Prometheus on a free port.

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{Process, eventually, free_port, get};

pub struct Prometheus {
    pub process: Process,
    /// `127.0.0.1:PORT`
    pub address: String,
    _folder: TempDir,
}

impl Prometheus {
    /// Scrapes `target` every second as job `accel-exporter`.
    pub fn scraping(target: &str, flags: &[&str]) -> Self {
        let job = format!("{{job_name: accel-exporter, static_configs: [{{targets: ['{target}']}}]}}");
        Self::start(&format!("global: {{scrape_interval: 1s}}\nscrape_configs: [{job}]\n"), flags)
    }

    pub fn start(configuration: &str, flags: &[&str]) -> Self {
        Self::start_program("prometheus", configuration, flags)
    }

    pub fn start_program(program: &str, configuration: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("prometheus.yml"), configuration).unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new(program);
        command.current_dir(folder.path()).args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        let process = Process::start(command.arg(format!("--web.listen-address={address}")).args(flags));
        eventually("Prometheus", || get(&format!("http://{address}/-/ready")));
        Self { process, address, _folder: folder }
    }

    /// The `data` of a successful call to `/api/v1/PATH`.
    pub fn api(&self, path: &str, parameters: &[(&str, &str)]) -> Option<Value> {
        let escaped = |text: &str| text.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>();
        let query: Vec<_> =
            parameters.iter().map(|(key, value)| format!("{}={}", escaped(key), escaped(value))).collect();
        let body = get(&format!("http://{}/api/v1/{path}?{}", self.address, query.join("&")))?;
        Some(serde_json::from_str::<Value>(&body).unwrap()["data"].take())
    }

    /// The first value of an instant query.
    pub fn query(&self, expression: &str) -> Option<f64> {
        self.api("query", &[("query", expression)])?["result"][0]["value"][1].as_str()?.parse().ok()
    }
}
